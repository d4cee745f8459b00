/* Image batches give back what they were given, in every type, codec and order. */
#include "base/random.h"
#include "support.h"

#include <quern/images.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 150, VALUES = 3 * 13 * 17 };

static quern_images_options options_for(uint32_t channels, uint32_t height, uint32_t width)
{
    quern_images_options options;
    quern_images_options_init(&options, sizeof options);
    options.channels = channels;
    options.height = height;
    options.width = width;
    return options;
}

/* _i's bits choose floats, LZ4 and a file. Even images compress and odd ones do not. */
START_TEST(any_subset_comes_back_in_any_wider_type)
{
    static uint8_t bytes[COUNT][VALUES];
    static float floats[COUNT][VALUES], got_floats[COUNT][VALUES];
    static double got_doubles[COUNT][VALUES];
    int64_t labels[COUNT], got_labels[COUNT];
    uint64_t indices[COUNT];
    struct quern_random random = {7};
    bool real = _i & 1;

    for (int i = 0; i < COUNT; i++) {
        for (int v = 0; v < VALUES; v++) {
            bytes[i][v] = (uint8_t)quern_random_below(&random, i % 2 || v % 50 == 0 ? 256 : 1);
            floats[i][v] = real ? (float)bytes[i][v] / -7 : (float)bytes[i][v];
        }
        labels[i] = (int64_t[]){INT64_MAX, -1, 40}[i % 3];
        indices[i] = quern_random_below(&random, COUNT);
    }
    quern_images_options options = options_for(3, 13, 17);
    options.pixel_type = real ? QUERN_PIXEL_F32 : QUERN_PIXEL_U8;
    options.codec = _i & 2 ? QUERN_CODEC_LZ4 : QUERN_CODEC_NONE;
    options.labelled = true;
    quern_images_writer *writer;
    quern_images *images;
    ASSERT_OK(quern_images_writer_create(_i & 4 ? "a.qrn" : NULL, &options, &writer, &err));
    for (int i = 0; i < COUNT; i += 50)
        ASSERT_OK(quern_images_writer_add(writer, real ? (void *)floats[i] : bytes[i], labels + i,
                                          NULL, 50, &err));
    ASSERT_OK(quern_images_writer_finish(writer, &images, &err));
    quern_images_writer_free(writer);

    ASSERT_OK(quern_images_verify(images, NULL, NULL, &err));
    ck_assert_uint_eq(quern_images_describe(images)->count, COUNT);
    ck_assert_uint_eq(quern_images_describe(images)->classes, 3);
    ck_assert_mem_eq(quern_images_classes(images), ((int64_t[]){-1, 40, INT64_MAX}), 24);
    ASSERT_OK(quern_images_gather(images, indices, 0, COUNT, QUERN_PIXEL_F32, got_floats, &err));
    ASSERT_OK(quern_images_gather(images, indices, 0, COUNT, QUERN_PIXEL_F64, got_doubles, &err));
    ASSERT_OK(quern_images_gather_labels(images, indices, 0, COUNT, got_labels, &err));
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        wrong += got_labels[i] != labels[indices[i]];
        for (int v = 0; v < VALUES; v++)
            wrong += got_floats[i][v] != floats[indices[i]][v] ||
                     got_doubles[i][v] != floats[indices[i]][v];
    }
    ck_assert_int_eq(wrong, 0);
    if (real) {
        ASSERT_FAILS(quern_images_gather(images, NULL, 0, 1, QUERN_PIXEL_U8, got_floats, &err),
                     QUERN_EINVAL, "cannot hold");
    } else {
        ASSERT_OK(quern_images_gather(images, NULL, 100, 50, QUERN_PIXEL_U8, got_floats, &err));
        ck_assert_mem_eq(got_floats, bytes[100], 50 * sizeof *bytes);
    }
    quern_images_close(images);
}
END_TEST

START_TEST(targets_survive_saving_and_missing_parts_are_refused)
{
    const float pixels[] = {1, 2, 3}, targets[] = {0.5F, -1, 2, 3, 4, 5};
    quern_images_options options = options_for(1, 1, 1);
    quern_images *images;
    float got[4] = {0};
    int64_t label;

    options.targets = 2;
    ASSERT_OK(quern_images_create(&options, pixels, NULL, targets, 3, &images, &err));
    ASSERT_OK(quern_images_save(images, "a.qrn", &err));
    quern_images_close(images);
    ASSERT_OK(quern_images_open("a.qrn", NULL, &images, &err));
    ASSERT_OK(quern_images_gather_targets(images, (uint64_t[]){2, 0}, 0, 2, got, &err));
    ck_assert(got[0] == 4 && got[1] == 5 && got[2] == 0.5F && got[3] == -1);
    ck_assert_ptr_null(quern_images_classes(images));
    ASSERT_FAILS(quern_images_gather_labels(images, NULL, 0, 1, &label, &err), QUERN_EINVAL,
                 "no labels");
    ASSERT_FAILS(quern_images_gather_targets(images, NULL, 2, 2, got, &err), QUERN_EINVAL,
                 "none has index 3");
    ASSERT_FAILS(quern_images_gather(images, NULL, UINT64_MAX, 1, QUERN_PIXEL_F32, got, &err),
                 QUERN_EINVAL, "has 3 images");
    quern_images_close(images);
}
END_TEST

START_TEST(floats_are_narrowed_only_if_all_are_bytes)
{
    const float last = (float[]){255, 256, -1, 0.5F}[_i], pixels[] = {0, 7, 200, last};
    quern_images_options options = options_for(1, 1, 2);
    quern_images_writer *writer;
    quern_images *images;
    float got[4] = {0};

    options.narrow = true;
    ASSERT_OK(quern_images_writer_create(NULL, &options, &writer, &err));
    ASSERT_OK(quern_images_writer_add(writer, pixels, NULL, NULL, 1, &err));
    ASSERT_OK(quern_images_writer_add(writer, pixels + 2, NULL, NULL, 1, &err));
    ASSERT_OK(quern_images_writer_finish(writer, &images, &err));
    ck_assert_int_eq(quern_images_describe(images)->pixel_type,
                     _i == 0 ? QUERN_PIXEL_U8 : QUERN_PIXEL_F32);
    ASSERT_OK(quern_images_gather(images, NULL, 0, 2, QUERN_PIXEL_F32, got, &err));
    ck_assert(got[0] == 0 && got[1] == 7 && got[2] == 200 && got[3] == last);
    quern_images_close(images);
    quern_images_writer_free(writer);
}
END_TEST

START_TEST(a_misused_writer_leaves_no_file)
{
    quern_images_options options = options_for(1, 0, 1);
    quern_images_writer *writer;
    quern_images *images;

    ASSERT_FAILS(quern_images_writer_create("a.qrn", &options, &writer, &err), QUERN_EINVAL,
                 "at least 1");
    options = options_for(UINT32_MAX, UINT32_MAX, UINT32_MAX);
    ASSERT_FAILS(quern_images_writer_create("a.qrn", &options, &writer, &err), QUERN_EINVAL,
                 "at most");
    options = options_for(1, 1, 1);
    ASSERT_FAILS(quern_images_create(&options, NULL, NULL, NULL, 0, &images, &err), QUERN_EINVAL,
                 "at least one image");
    ASSERT_FAILS(quern_images_create(&options, &(float){1}, &(int64_t){1}, NULL, 1, &images, &err),
                 QUERN_EINVAL, "only if");
    ASSERT_OK(quern_images_writer_create("a.qrn", &options, &writer, &err));
    ASSERT_FAILS(quern_images_writer_add(writer, (float[]){1, NAN}, NULL, NULL, 2, &err),
                 QUERN_EINVAL, "image 1 has a pixel that is not finite");
    ASSERT_FAILS(quern_images_writer_finish(writer, NULL, &err), QUERN_EINVAL, "only be freed");
    quern_images_writer_free(writer);
    ck_assert_int_eq(count_files(), 0);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, any_subset_comes_back_in_any_wider_type, 0, 8);
    tcase_add_test(tests, targets_survive_saving_and_missing_parts_are_refused);
    tcase_add_loop_test(tests, floats_are_narrowed_only_if_all_are_bytes, 0, 4);
    tcase_add_test(tests, a_misused_writer_leaves_no_file);
}
