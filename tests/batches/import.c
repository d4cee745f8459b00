/* The image importers and the .npy reader and writer, on files spelled out here. */
#include "base/sizes.h"
#include "import/memory.h"
#include "support.h"

#include <quern/image_import.h>

#include <stdlib.h>

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

/* `length` is the dictionary's, as one byte. */
#define NPY(length, descr, order, shape)                                                           \
    "\x93NUMPY\1\0" length "\0{'descr':'" descr "','fortran_order':" order ",'shape':" shape "}"
#define IDX_2X2X2 "\0\0\x08\3\0\0\0\2\0\0\0\2\0\0\0\2"
#define PIXELS "\0\1\2\xff\5\0\0\x08"
#define IDX_LABELS "\0\0\x09\1\0\0\0\2\7\xff"
#define SQUARE .shape = {1, 2, 2}

struct sample {
    quern_id images, labels;
    quern_image_import_options options;
    const char *message;
};

static quern_status import(const struct sample *sample, quern_images **out)
{
    struct memory_text images = {sample->images.bytes, sample->images.length, 3};
    struct memory_text labels = {sample->labels.bytes, sample->labels.length, 3};
    quern_stream label_stream = {"y", read_memory, &labels};
    quern_image_import_options options = sample->options;
    quern_image_importer *importer;

    options.size = sizeof options;
    quern_status st = quern_image_importer_create("a.qrn", &options, &importer, &err);
    if (st == QUERN_OK)
        st = quern_image_importer_read(importer, &(quern_stream){"x", read_memory, &images},
                                       labels.bytes ? &label_stream : NULL, &err);
    if (st == QUERN_OK) st = quern_image_importer_finish(importer, out, &err);
    quern_image_importer_free(importer);
    return st;
}

/* Each holds the images {0, 1, 2, 255} and {5, 0, 0, 8}, labelled 7 and -1. */
static const struct sample spellings[] = {
    {BYTES(IDX_2X2X2 PIXELS), BYTES(IDX_LABELS)},
    {BYTES(IDX_2X2X2 PIXELS), BYTES("label\r\n7\r\n-1\r\n")},
    {BYTES(IDX_2X2X2 PIXELS), BYTES("id,label\na,7\nb,-1")},
    {BYTES(IDX_2X2X2 "\0\2\1\xff\5\0\0\x08"), BYTES("7\n-1"), {.layout = QUERN_IMAGE_LAYOUT_CWH}},
    {BYTES(NPY("\x33", "|u1", "False", "(2,4)") PIXELS), BYTES(IDX_LABELS)},
    {BYTES(NPY("\x34", "|u1", "True", "(2,2,2)") "\0\5\2\0\1\0\xff\x08"), BYTES(IDX_LABELS)},
    {BYTES(NPY("\x37", "|u1", "False", "(2,2,2,1)") PIXELS), BYTES(IDX_LABELS), {SQUARE}},
    {BYTES(NPY("\x35", ">i2", "False", "(2L,4L)") "\0\0\0\1\0\2\0\xff\0\5\0\0\0\0\0\x08"),
     BYTES(NPY("\x32", "<f2", "False", "(2,)") "\0\x47\0\xbc")},
    {BYTES("7,0,1,2,255\n-1,5,0,0,8\n")},
    {BYTES("7,0,1,2,255\r-1,5,0,0,8")},
    {BYTES("\xef\xbb\xbflabel,1x1,1x2,2x1,2x2\r\n7,0,1,2,255\r\n\r\n-1,5,0,0,8\r\n,,,,\r\n\x1a")},
    {BYTES("# from savetxt\n7.0e0 0.0 1.0\t2.0  2.55e2\n -1 5 0 0 8 \n")},
    {BYTES("sep=;\n7;0,0;1,00;2;255;\n-1;5;0;0;8;\n")},
    {BYTES("My images\n\n\"label\",\"a,b\",c,d,e\n\"+7\", 0, 1, 2, 255\n-1,\"5\",0,0,8\n")},
    {BYTES("pixel1,pixel2,pixel3,pixel4,class\n0,1,2,255,7\n5,0,0,8,-1\n")},
    {BYTES("\tlabel\t0\t1\t2\t3\n0\t7\t0\t1\t2\t255\n1\t-1\t5\t0\t0\t8\n")},
    {BYTES("0,1,2,255\n5,0,0,8\n"), BYTES("7\n-1\n")},
    {BYTES("7,0,1,2,255\n-1,5,0,0,8\nnever read"), .options = {.limit = 2}},
    {BYTES("\xff\xfe"
           "7\0,\0"
           "0\0,\0"
           "1\0,\0"
           "2\0,\0"
           "2\0"
           "5\0"
           "5\0\n\0"
           "-\0"
           "1\0,\0"
           "5\0,\0"
           "0\0,\0"
           "0\0,\0"
           "8\0")},
    {BYTES("+7 2:1 3:2 4:255 \n-1 1:5 4:8\n"), .options = {SQUARE}},
    {BYTES("7.0\tqid:1 4:255 2:1e0 3:2 # a remark\r\n\r\n-1 1:5 4:8"), .options = {SQUARE}},
    {BYTES("7 1:1 2:2 3:255\n-1 0:5 3:8\n"), .options = {SQUARE, .zero_based = true}},
    {BYTES("# Column indices are zero-based\n7 1:1 2:2 3:255\n-1 0:5 3:8\n"), .options = {SQUARE}},
};

START_TEST(every_spelling_gives_the_same_batch)
{
    quern_images *images;
    uint8_t pixels[8];
    int64_t labels[2];

    ASSERT_OK(import(&spellings[_i], &images));
    const quern_images_info *info = quern_images_describe(images);
    ck_assert(info->count == 2 && info->channels == 1 && info->height == 2 && info->width == 2);
    ASSERT_OK(quern_images_gather(images, NULL, 0, 2, QUERN_PIXEL_U8, pixels, &err));
    ASSERT_OK(quern_images_gather_labels(images, NULL, 0, 2, labels, &err));
    ck_assert_mem_eq(pixels, PIXELS, sizeof pixels);
    ck_assert(labels[0] == 7 && labels[1] == -1);
    quern_images_close(images);
}
END_TEST

static const struct sample faults[] = {
    {BYTES(""), .message = "x: the file is empty"},
    {BYTES("\1\2\3"), .message = "not IDX, .npy"},
    {BYTES("\x80\2}q"), .message = "pickle"},
    {BYTES("\0\0\x08\3\0\0\0\2\0"), .message = "cut short in its IDX header"},
    {BYTES(IDX_2X2X2 "\0\1\2\3\4"), .message = "holds 5 of the 8 values"},
    {BYTES(IDX_2X2X2 PIXELS "\0"), .message = "goes on after the 8 values"},
    {BYTES(IDX_2X2X2 PIXELS), BYTES("1\n2\n3\n"), .message = "x has 2 images, but y has 3 labels"},
    {BYTES(IDX_2X2X2 PIXELS), BYTES("cat\ndog\n"), .message = "y: it holds no numbers"},
    {BYTES(IDX_2X2X2 PIXELS), BYTES("1\n1e17\n"), .message = "y: image 2: the label 1e+17"},
    {BYTES(IDX_2X2X2 PIXELS), .options = {.shape = {1, 1, 4}}, .message = "1x2x2, not 1x1x4"},
    {BYTES(IDX_LABELS), .message = "name the images first"},
    {BYTES(IDX_LABELS), BYTES(IDX_2X2X2 PIXELS), .message = "name the images first"},
    {BYTES("\0\0\x08\3\0\0\0\0\0\0\0\2\0\0\0\2"), .message = "holds no images"},
    {BYTES("\0\0\x08\3\0\0\0\1\0\xff\xff\xff\0\xff\xff\xff"), .message = "not 1 to 67108864"},
    {BYTES("\0\0\x0d\2\0\0\0\1\0\0\0\1\x7f\xc0\0\0"), .message = "x: image 1: the value nan"},
    {BYTES(NPY("\x33", "<c8", "False", "(2,4)")), .message = "type '<c8'"},
    {BYTES(NPY("\x33", "|u1", "False", "(2;4)")), .message = "header is damaged"},
    {BYTES(NPY("\x44", "|u1", "True", "(9999999999,9999999999)")), .message = "more values than"},
    {BYTES("label,a,b,c,d\n"), .message = "holds no images"},
    {BYTES("7,0,x,2,3\n1,0,1,2,3\n"), .message = "x:1: column 3 is 'x'"},
    {BYTES("7,0,1,2,3\n\n1,0,,2,3\n"), .message = "x:3: column 3 is ''"},
    {BYTES("7,0,1,2,3\r\n1,0,1,2\r\n"),
     .message = "x:2: the line has 4 columns, but the first has 5"},
    {BYTES("7;0;1;2;1,234\n"), .message = "column 5 is '1,234'"},
    {BYTES("7,0,1,2,1e39\n"), .message = "x:1: the value 1e+39"},
    {BYTES("0.5,0,1,2,3\n"), .message = "x:1: the label 0.5"},
    {BYTES("7,1,2,3,4,5\n"), .message = "rows of 5 pixels are not square"},
    {BYTES("7,1,2,3\n"), .options = {SQUARE}, .message = "give `unlabelled`"},
    {BYTES("7 1:1\n"), .message = "`shape`"},
    {BYTES("7 1:1\n"), BYTES("7"), {SQUARE}, "labels of its own"},
    {BYTES("7 1:1\n7 0:1\n"), .options = {SQUARE}, .message = "x:2: indices start at 1"},
    {BYTES("7 5:1\n"), .options = {SQUARE}, .message = "index 5 is beyond the 4 values"},
    {BYTES("7 2:1 2:0\n"), .options = {SQUARE}, .message = "index 2 comes twice"},
    {BYTES("7 2:1 3:\n"), .options = {SQUARE}, .message = "'3:' is not an index"},
    {BYTES("2:1\n"), .options = {SQUARE}, .message = "not with a numeric label"},
};

START_TEST(a_fault_is_named_and_leaves_no_file)
{
    ASSERT_FAILS(import(&faults[_i], NULL), QUERN_EINPUT, faults[_i].message);
    ck_assert_int_eq(count_files(), 0);
}
END_TEST

static const struct sample with_targets[] = {
    {BYTES("0.5,-2,0,0.25,0,0\n"), .options = {.targets = 2}},
    {BYTES("0.5,-2 2:0.25\n"), .options = {SQUARE, .targets = 2}},
    {BYTES("pixel0,pixel1,pixel2,pixel3\n0,0.25,0,0\n"), BYTES("0.5,-2\n")},
};

START_TEST(targets_and_fractions_are_kept)
{
    quern_images *images;
    float pixels[4] = {0}, targets[2];

    ASSERT_OK(import(&with_targets[_i], &images));
    ASSERT_OK(quern_images_gather(images, NULL, 0, 1, QUERN_PIXEL_F32, pixels, &err));
    ASSERT_OK(quern_images_gather_targets(images, NULL, 0, 1, targets, &err));
    ck_assert(pixels[0] == 0 && pixels[1] == 0.25F && pixels[2] == 0 && pixels[3] == 0);
    ck_assert(targets[0] == 0.5F && targets[1] == -2);
    quern_images_close(images);
}
END_TEST

/* _i is CIFAR-10, CIFAR-100's fine labels or its coarse ones. There are more records than
 * detection looks at, so it cannot go by the file's size. */
START_TEST(cifar_is_told_by_its_labels)
{
    enum { IMAGES = 100, VALUES = 3072 };
    static char file[IMAGES * (VALUES + 2)];
    size_t record = VALUES + (_i ? 2 : 1);
    uint8_t pixels[VALUES];
    quern_images *images;
    int64_t label;

    for (size_t i = 0; i < sizeof file; i++)
        file[i] = (char)(i * 7);
    for (size_t i = 0; i < IMAGES; i++) {
        file[i * record] = (char)(i % 10);
        if (_i) file[i * record + 1] = (char)i;
    }
    struct sample sample = {{file, IMAGES * record}, .options = {.coarse = _i == 2}};
    ASSERT_OK(import(&sample, &images));
    ASSERT_OK(quern_images_gather(images, NULL, 99, 1, QUERN_PIXEL_U8, pixels, &err));
    ASSERT_OK(quern_images_gather_labels(images, NULL, 99, 1, &label, &err));
    ck_assert_mem_eq(pixels, file + IMAGES * record - VALUES, VALUES);
    ck_assert_int_eq(label, _i == 1 ? 99 : 9);
    quern_images_close(images);
    sample.images.length--;
    ASSERT_FAILS(import(&sample, NULL), QUERN_EINPUT, "image 100 has");
}
END_TEST

START_TEST(npy_is_written_as_numpy_writes_it_and_read_back)
{
    static const char header[] = "\x93NUMPY\1\0\x76\0"
                                 "{'descr': '<i8', 'fortran_order': False, 'shape': (3,), }  ";
    quern_output *output;
    quern_npy *npy;
    double got[3];
    size_t size;

    ASSERT_OK(quern_output_create("a.npy", &output, &err));
    ASSERT_OK(quern_npy_write(output, QUERN_NPY_I64, &(uint64_t){3}, 1, (int64_t[]){-5, 0, 1 << 30},
                              &err));
    ASSERT_OK(quern_output_commit(output, &err));
    quern_output_free(output);
    char *bytes = read_file("a.npy", &size);
    ck_assert_uint_eq(size, 128 + 24);
    ck_assert_mem_eq(bytes, header, sizeof header - 1);

    struct memory_text input = {bytes, size, 5};
    ASSERT_OK(quern_npy_open(&(quern_stream){"a.npy", read_memory, &input}, &npy, &err));
    ck_assert_uint_eq(quern_npy_describe(npy)->count, 3);
    ASSERT_OK(quern_npy_read(npy, got, 1, &err));
    ASSERT_OK(quern_npy_read(npy, got + 1, 2, &err));
    ck_assert(got[0] == -5 && got[1] == 0 && got[2] == 1 << 30);
    ASSERT_FAILS(quern_npy_read(npy, got, 1, &err), QUERN_EINVAL, "only 0 values left");
    quern_npy_close(npy);
    free(bytes);
}
END_TEST

START_TEST(a_later_libsvm_file_keeps_the_guessed_shape)
{
    static const char *const texts[] = {"1 1:5 16:2\n", "2 1:5 7:1\n"};
    quern_image_importer *importer;
    quern_images *images;

    ASSERT_OK(quern_image_importer_create(NULL, NULL, &importer, &err));
    for (size_t i = 0; i < QUERN_LENGTH(texts); i++) {
        struct memory_text text = {texts[i], strlen(texts[i]), 0};
        quern_stream stream = stream_of(&text);
        ASSERT_OK(quern_image_importer_read(importer, &stream, NULL, &err));
    }
    ASSERT_OK(quern_image_importer_finish(importer, &images, &err));
    ck_assert_uint_eq(quern_images_describe(images)->count, 2);
    ck_assert_uint_eq(quern_images_describe(images)->width, 4);
    quern_images_close(images);
    quern_image_importer_free(importer);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, a_later_libsvm_file_keeps_the_guessed_shape);
    tcase_add_loop_test(tests, every_spelling_gives_the_same_batch, 0, QUERN_LENGTH(spellings));
    tcase_add_loop_test(tests, a_fault_is_named_and_leaves_no_file, 0, QUERN_LENGTH(faults));
    tcase_add_loop_test(tests, targets_and_fractions_are_kept, 0, QUERN_LENGTH(with_targets));
    tcase_add_loop_test(tests, cifar_is_told_by_its_labels, 0, 3);
    tcase_add_test(tests, npy_is_written_as_numpy_writes_it_and_read_back);
}
