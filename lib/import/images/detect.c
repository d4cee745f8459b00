/* Telling image formats apart by content, and sending each file to its parser. */
#include "base/sizes.h"
#include "import/images/array.h"
#include "import/images/importer.h"

#include <string.h>

/* Enough records to tell CIFAR-10 from CIFAR-100, and a long header followed by a row. */
enum { PEEK_BYTES = 256 * 1024 };

static bool starts_with(const unsigned char *start, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(start, magic, strlen(magic)) == 0;
}

/* What to say of a file that is known not to be one of ours, or NULL. */
static const char *foreign(const unsigned char *start, size_t size)
{
    static const char packed[] = "it is compressed or an archive; unpack it first";
    static const char picture[] = "it is one picture; gather the pictures into a .npy array";
    static const char pickle[] = "it is a Python pickle; use CIFAR's binary version, or numpy.save";
    static const struct {
        const char *magic, *advice;
    } kinds[] = {{"\x89QRN", "it is a .qrn file already"},
                 {"MATLAB", "it is a MATLAB file, which only the quern command reads"},
                 {"\x89HDF", "it is an HDF5 file; save its arrays with numpy.save"},
                 {"PAR1", "it is a Parquet file; save its images with numpy.save"},
                 {"\x1f\x8b", packed},
                 {"PK\x03\x04", packed},
                 {"BZh", packed},
                 {"\xfd\x37zXZ", packed},
                 {"\x89PNG", picture},
                 {"\xff\xd8\xff", picture},
                 {"\x80\x02", pickle},
                 {"\x80\x03", pickle},
                 {"\x80\x04", pickle},
                 {"\x80\x05", pickle}};

    for (size_t i = 0; i < QUERN_LENGTH(kinds); i++)
        if (starts_with(start, size, kinds[i].magic)) return kinds[i].advice;
    return NULL;
}

static bool is_text(const unsigned char *start, size_t size)
{
    size_t digits = 0;
    if (starts_with(start, size, "\xff\xfe") || starts_with(start, size, "\xfe\xff")) return true;
    for (size_t i = 0; i < size; i++) {
        if (start[i] < ' ' && (!start[i] || !strchr("\t\n\r\x1a", start[i]))) return false;
        digits += quern_is_digit((char)start[i]);
    }
    /* A tab or a line end could also be the label of a bright CIFAR image. */
    return size > 0 && (start[0] >= ' ' || size < 1024 || digits > size / 8);
}

/* LIBSVM has a colon between two numbers, outside comments. NULs are UTF-16's. */
static bool has_index(const unsigned char *start, size_t size)
{
    bool comment = false, numeric = true;
    unsigned char last = 0;

    for (size_t i = 0; i < size; i++) {
        unsigned char c = start[i];
        if (c == '\n' || c == '\r') comment = false, numeric = true;
        if (c == '#') comment = true;
        if (c == '"' || c == '/' || c == ';') numeric = false;
        if (c == ':' && !comment && numeric && quern_is_digit((char)last)) return true;
        if (c) last = c;
    }
    return false;
}

static quern_image_format format_of(const unsigned char *start, size_t size, bool whole)
{
    if (quern_is_npy(start, size)) return QUERN_IMAGE_FORMAT_NPY;
    if (quern_is_idx(start, size)) return QUERN_IMAGE_FORMAT_IDX;
    if (foreign(start, size)) return QUERN_IMAGE_FORMAT_AUTO;
    if (!is_text(start, quern_min(size, 4096))) return quern_cifar_format_of(start, size, whole);
    return has_index(start, size) ? QUERN_IMAGE_FORMAT_LIBSVM : QUERN_IMAGE_FORMAT_CSV;
}

quern_image_format quern_image_format_of(const void *start, size_t size)
{
    return format_of(start, size, false);
}

static quern_status detect(struct quern_feed *feed, quern_image_format *format, quern_error *err)
{
    const unsigned char *start;
    size_t size;

    QUERN_CHECK(quern_feed_peek(feed, PEEK_BYTES, &start, &size, err));
    if (size == 0) return QUERN_BAD_FILE(feed->stream.name, err, "the file is empty");
    if (!*format) *format = format_of(start, quern_min(size, PEEK_BYTES), size < PEEK_BYTES);
    if (*format) return QUERN_OK;
    const char *advice = foreign(start, size);
    return QUERN_BAD_FILE(feed->stream.name, err, "%s",
                          advice ? advice : "this is not IDX, .npy, CIFAR binary, LIBSVM or CSV");
}

static bool is_array(quern_image_format format)
{
    return format == QUERN_IMAGE_FORMAT_IDX || format == QUERN_IMAGE_FORMAT_NPY;
}

static quern_status open_array(struct quern_array *array, quern_image_format format,
                               quern_array_source *source, quern_error *err)
{
    QUERN_CHECK(format == QUERN_IMAGE_FORMAT_IDX ? quern_array_begin_idx(array, err)
                                                 : quern_array_begin_npy(array, err));
    *source = (quern_array_source){.name = array->feed->stream.name,
                                   .dimensions = array->info.dimensions,
                                   .read = quern_array_read,
                                   .user = array};
    memcpy(source->shape, array->info.shape, sizeof source->shape);
    return QUERN_OK;
}

static quern_status read_answers(struct quern_answers *answers, struct quern_feed *feed,
                                 quern_error *err)
{
    quern_image_format format = QUERN_IMAGE_FORMAT_AUTO;
    struct quern_array array = {.feed = feed};
    quern_array_source source;

    QUERN_CHECK(detect(feed, &format, err));
    if (format == QUERN_IMAGE_FORMAT_CSV) return quern_answers_from_text(answers, feed, err);
    if (!is_array(format))
        return QUERN_BAD_FILE(feed->stream.name, err, "labels must be IDX, .npy or one to a line");
    QUERN_CHECK(open_array(&array, format, &source, err));
    return quern_answers_from_array(answers, &source, err);
}

static quern_status read_images(quern_image_importer *importer, struct quern_feed *feed,
                                quern_error *err)
{
    quern_image_format format = importer->options.format;
    struct quern_array array = {.feed = feed};
    quern_array_source source;

    QUERN_CHECK(detect(feed, &format, err));
    importer->report.format = format;
    if (is_array(format)) {
        QUERN_CHECK(open_array(&array, format, &source, err));
        enum quern_pixel_source pixels =
            quern_element_of(array.info.type).kind == 'f' ? QUERN_FROM_FLOATS : QUERN_FROM_NUMBERS;
        return quern_import_array(importer, &source,
                                  array.info.type == QUERN_NPY_U8 ? QUERN_FROM_BYTES : pixels, err);
    }
    if (format == QUERN_IMAGE_FORMAT_CIFAR10 || format == QUERN_IMAGE_FORMAT_CIFAR100)
        return quern_import_cifar(importer, feed, err);
    QUERN_CHECK(quern_feed_begin_text(feed, err));
    importer->text = feed;
    return format == QUERN_IMAGE_FORMAT_CSV ? quern_import_csv(importer, feed, err)
                                            : quern_import_libsvm(importer, feed, err);
}

static quern_status begin_file(quern_image_importer *importer, const char *name, quern_error *err)
{
    quern_image_import_info *report = &importer->report;

    if (importer->failed)
        return QUERN_FAIL(err, QUERN_EINVAL, "this importer has failed, and can only be freed");
    importer->name = name;
    importer->images = 0;
    *report = (quern_image_import_info){
        .size = sizeof *report,
        .layout = importer->options.layout ? importer->options.layout : QUERN_IMAGE_LAYOUT_CHW,
        .images = report->images,
        .rounded = report->rounded};
    return QUERN_OK;
}

static quern_status end_file(quern_image_importer *importer, quern_status st, quern_error *err)
{
    if (st == QUERN_OK && importer->images == 0)
        st = QUERN_BAD_FILE(importer->name, err, "it holds no images");
    if (st == QUERN_OK && !quern_importer_full(importer))
        st = quern_importer_match(importer, importer->images, err);
    quern_free(importer->answers.values.data);
    importer->answers = (struct quern_answers){0};
    importer->text = NULL;
    importer->failed = st != QUERN_OK;
    return st;
}

quern_status quern_image_importer_read(quern_image_importer *importer, const quern_stream *images,
                                       const quern_stream *labels, quern_error *err)
{
    struct quern_feed image_feed = {.stream = *images}, label_feed = {0};
    quern_status st;

    if (quern_importer_full(importer)) return QUERN_OK;
    QUERN_TRY(begin_file(importer, images->name, err));
    if (labels) {
        label_feed.stream = *labels;
        QUERN_TRY(read_answers(&importer->answers, &label_feed, err));
    }
    QUERN_TRY(read_images(importer, &image_feed, err));
done:
    quern_feed_release(&image_feed);
    quern_feed_release(&label_feed);
    return end_file(importer, st, err);
}

quern_status quern_image_importer_read_arrays(quern_image_importer *importer,
                                              const quern_array_source *images,
                                              const quern_array_source *labels, quern_error *err)
{
    quern_error unused;
    quern_status st;

    if (quern_importer_full(importer)) return QUERN_OK;
    if (!err) err = &unused;
    QUERN_TRY(begin_file(importer, images->name, err));
    if (images->dimensions > QUERN_NPY_MAX_DIMENSIONS ||
        (labels && labels->dimensions > QUERN_NPY_MAX_DIMENSIONS))
        QUERN_TRY(QUERN_FAIL(err, QUERN_EINVAL, "an array has too many dimensions"));
    if (labels) QUERN_TRY(quern_answers_from_array(&importer->answers, labels, err));
    QUERN_TRY(quern_import_array(importer, images, QUERN_FROM_NUMBERS, err));
done:
    return end_file(importer, st, err);
}
