/* Taking parsed images into a batch: their shape, order, type and labels. */
#include "import/images/importer.h"

#include "base/options.h"
#include "batches/batch.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { IMAGES_BETWEEN_REPORTS = 64 };

void quern_image_import_options_init(quern_image_import_options *options, size_t size)
{
    quern_image_import_options defaults = {0};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static quern_status check_options(const quern_image_import_options *options, quern_error *err)
{
    quern_image_shape shape = options->shape;
    uint64_t values = quern_image_values(QUERN_SHAPE_OF(shape));

    if ((unsigned)options->format > QUERN_IMAGE_FORMAT_CSV ||
        (unsigned)options->layout > QUERN_IMAGE_LAYOUT_CWH)
        return QUERN_FAIL(err, QUERN_EINVAL, "there is no such image format or layout");
    if (values > QUERN_IMAGE_MAX_VALUES || options->targets > QUERN_IMAGE_MAX_VALUES)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "an image may have at most %" PRIu32 " values, and as many targets",
                          QUERN_IMAGE_MAX_VALUES);
    if (values == 0 && (shape.channels || shape.height || shape.width))
        return QUERN_FAIL(err, QUERN_EINVAL, "the shape " QUERN_SHAPE " is empty",
                          QUERN_SHAPE_OF(shape));
    return QUERN_OK;
}

quern_status quern_image_importer_create(const char *path,
                                         const quern_image_import_options *options,
                                         quern_image_importer **out, quern_error *err)
{
    quern_image_importer *importer;
    quern_status st;

    *out = NULL;
    QUERN_CHECK(QUERN_NEW(importer, 1, err));
    importer->report.size = sizeof importer->report;
    quern_image_import_options_init(&importer->options, sizeof importer->options);
    QUERN_TRY(quern_struct_load(&importer->options, sizeof importer->options, options, err));
    QUERN_TRY(check_options(&importer->options, err));
    if (path) QUERN_TRY((importer->path = quern_copy_string(path, err)) ? QUERN_OK : QUERN_ENOMEM);
    *out = importer;
    importer = NULL;
done:
    quern_image_importer_free(importer);
    return st;
}

void quern_image_importer_free(quern_image_importer *importer)
{
    if (!importer) return;
    quern_images_writer_free(importer->writer);
    quern_free(importer->path);
    quern_free(importer->row);
    quern_free(importer->answer);
    quern_free(importer->planar);
    quern_free(importer->pixels);
    quern_free(importer->targets);
    quern_free(importer);
}

const quern_image_import_info *quern_image_importer_describe(const quern_image_importer *importer)
{
    return &importer->report;
}

quern_status quern_image_importer_finish(quern_image_importer *importer, quern_images **out,
                                         quern_error *err)
{
    if (out) *out = NULL;
    if (importer->failed || !importer->writer)
        return QUERN_FAIL(err, QUERN_EINVAL, "the importer has failed, or has read no images");
    QUERN_CHECK(quern_images_writer_finish(importer->writer, out, err));

    struct quern_images_summary summary = quern_images_writer_summary(importer->writer);
    quern_image_import_info *report = &importer->report;
    report->pixel_type = summary.pixel_type;
    report->classes = summary.classes;
    report->targets = importer->batch.targets;
    report->least_label = summary.least_label;
    report->greatest_label = summary.greatest_label;
    return QUERN_OK;
}

quern_status quern_importer_shape_rows(quern_image_importer *importer, uint64_t values,
                                       quern_error *err)
{
    quern_image_import_info *report = &importer->report;

    report->shape = importer->options.shape;
    if (report->shape.channels) {
        if (quern_image_values(QUERN_SHAPE_OF(report->shape)) == values) return QUERN_OK;
        return QUERN_BAD_FILE(importer->name, err,
                              "its images have %" PRIu64 " values each, but the shape " QUERN_SHAPE
                              " has %" PRIu64,
                              values, QUERN_SHAPE_OF(report->shape),
                              quern_image_values(QUERN_SHAPE_OF(report->shape)));
    }
    /* No number is both a square and three times one. */
    for (uint32_t channels = 1; channels <= 3; channels += 2) {
        uint32_t side = (uint32_t)lround(sqrt((double)quern_min(values, UINT32_MAX) / channels));
        if (values && quern_image_values(channels, side, side) == values) {
            report->shape = (quern_image_shape){channels, side, side};
            report->shape_guessed = true;
            return QUERN_OK;
        }
    }
    return QUERN_BAD_FILE(importer->name, err,
                          "its rows of %" PRIu64 " pixels are not square images; give their shape "
                          "with `shape` CxHxW, or take a network's",
                          values);
}

static quern_status start_batch(quern_image_importer *importer, const quern_images_options *batch,
                                quern_error *err)
{
    importer->batch = *batch;
    importer->values = quern_image_values(QUERN_SHAPE_OF(*batch));
    if (importer->values > QUERN_IMAGE_MAX_VALUES)
        return QUERN_BAD_FILE(importer->name, err,
                              "its images of " QUERN_SHAPE " exceed the limit of %" PRIu32
                              " values",
                              QUERN_SHAPE_OF(*batch), QUERN_IMAGE_MAX_VALUES);
    QUERN_CHECK(QUERN_NEW(importer->row, importer->values, err));
    QUERN_CHECK(QUERN_NEW(importer->planar, importer->values, err));
    QUERN_CHECK(QUERN_NEW(importer->answer, quern_max(1, batch->targets), err));
    QUERN_CHECK(QUERN_NEW(importer->targets, batch->targets, err));
    importer->pixels = quern_alloc_zeroed(importer->values, sizeof(float), err);
    if (!importer->pixels) return QUERN_ENOMEM;
    return quern_images_writer_create(importer->path, batch, &importer->writer, err);
}

static quern_status check_agreement(const quern_image_importer *importer,
                                    const quern_images_options *batch, quern_error *err)
{
    const quern_images_options *first = &importer->batch;

    if (batch->channels != first->channels || batch->height != first->height ||
        batch->width != first->width)
        return QUERN_BAD_FILE(importer->name, err,
                              "its images are " QUERN_SHAPE
                              ", but those before it are " QUERN_SHAPE,
                              QUERN_SHAPE_OF(*batch), QUERN_SHAPE_OF(*first));
    if (batch->labelled != first->labelled || batch->targets != first->targets)
        return QUERN_BAD_FILE(importer->name, err,
                              "it and the files before it differ in having labels or targets");
    if (first->pixel_type == QUERN_PIXEL_U8 && batch->pixel_type != QUERN_PIXEL_U8)
        return QUERN_BAD_FILE(importer->name, err,
                              "the files before it hold bytes and it may not; name it first");
    return QUERN_OK;
}

quern_status quern_importer_begin(quern_image_importer *importer, enum quern_pixel_source source,
                                  bool answered, quern_error *err)
{
    const struct quern_answers *answers = &importer->answers;
    uint32_t targets = importer->options.targets;
    quern_images_options batch;

    if (answers->name && answered)
        return QUERN_BAD_FILE(importer->name, err, "it has labels of its own, so leave out %s",
                              answers->name);
    if (answers->name && targets && answers->width != targets)
        return QUERN_BAD_FILE(answers->name, err,
                              "it has %" PRIu64 " values for each image, not %" PRIu32 " targets",
                              answers->width, targets);
    if (targets && !answers->name && !answered)
        return QUERN_BAD_FILE(importer->name, err, "it has no targets; name a file of them too");
    if (answers->name && !answers->labels) targets = (uint32_t)answers->width;

    quern_images_options_init(&batch, sizeof batch);
    batch.channels = importer->report.shape.channels;
    batch.height = importer->report.shape.height;
    batch.width = importer->report.shape.width;
    batch.pixel_type = source == QUERN_FROM_BYTES ? QUERN_PIXEL_U8 : QUERN_PIXEL_F32;
    batch.narrow = source == QUERN_FROM_NUMBERS;
    batch.labelled = !targets && (answered || answers->name);
    batch.targets = targets;
    batch.codec = importer->options.codec;
    return importer->writer ? check_agreement(importer, &batch, err)
                            : start_batch(importer, &batch, err);
}

quern_status quern_importer_match(const quern_image_importer *importer, uint64_t images,
                                  quern_error *err)
{
    const struct quern_answers *answers = &importer->answers;
    if (!answers->name || answers->rows == images) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "%s has %" PRIu64 " images, but %s has %" PRIu64
                      " labels; check that the two belong together",
                      importer->name, images, answers->name, answers->rows);
}

/* Puts the place of the present image, or of its label, in front of the message. */
static quern_status locate(const quern_image_importer *importer, bool answer, quern_error *err)
{
    bool apart = answer && importer->answers.name;
    if (importer->text && !apart)
        quern_feed_locate(importer->text, err);
    else
        quern_error_prefix(err, "%s: image %" PRIu64 ": ",
                           apart ? importer->answers.name : importer->name, importer->images + 1);
    return QUERN_EINPUT;
}

/* The row in channel, height, width order. */
static const double *arrange(quern_image_importer *importer)
{
    size_t channels = importer->batch.channels, height = importer->batch.height;
    size_t width = importer->batch.width;
    bool interleaved = importer->report.layout == QUERN_IMAGE_LAYOUT_HWC;
    double *out = importer->planar;

    if (importer->report.layout == QUERN_IMAGE_LAYOUT_CHW) return importer->row;
    for (size_t c = 0; c < channels; c++)
        for (size_t y = 0; y < height; y++)
            for (size_t x = 0; x < width; x++)
                *out++ = importer->row[interleaved ? (y * width + x) * channels + c
                                                   : (c * width + x) * height + y];
    return importer->planar;
}

/* Returns how many were rounded, or -1 after filling `err`. */
static int64_t to_floats(const double *values, size_t count, float *out, quern_error *err)
{
    int64_t rounded = 0;
    for (size_t i = 0; i < count; i++) {
        /* The margin lets FLT_MAX through however it was rounded for printing. */
        if (!islessequal(fabs(values[i]), FLT_MAX * (1 + 0x1p-26))) {
            quern_error_set(err, QUERN_EINPUT,
                            "the value %g is not a finite single-precision number; replace it",
                            values[i]);
            return -1;
        }
        out[i] = (float)values[i];
        rounded += out[i] != values[i];
    }
    return rounded;
}

static quern_status convert_pixels(quern_image_importer *importer, quern_error *err)
{
    const double *values = arrange(importer);
    size_t count = importer->values;

    if (importer->batch.pixel_type == QUERN_PIXEL_U8) {
        uint8_t *bytes = importer->pixels;
        for (size_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)values[i];
        return QUERN_OK;
    }
    int64_t rounded = to_floats(values, count, importer->pixels, err);
    if (rounded < 0) return locate(importer, false, err);
    if (!importer->text) importer->report.rounded += (uint64_t)rounded;
    return QUERN_OK;
}

static quern_status convert_answer(quern_image_importer *importer, int64_t *label, quern_error *err)
{
    const struct quern_answers *answers = &importer->answers;
    const double *answer = importer->answer;

    if (answers->name && importer->images == answers->rows) {
        quern_error_set(err, QUERN_EINPUT, "%s has no label for this image: it has only %" PRIu64,
                        answers->name, answers->rows);
        return locate(importer, false, err);
    }
    if (answers->name)
        answer =
            (const double *)(const void *)answers->values.data + importer->images * answers->width;
    if (to_floats(answer, importer->batch.targets, importer->targets, err) < 0)
        return locate(importer, true, err);
    if (!importer->batch.labelled) return QUERN_OK;
    if (!isless(fabs(*answer), 0x1p53) || *answer != floor(*answer)) {
        quern_error_set(err, QUERN_EINPUT,
                        "the label %g is not a whole number below 2^53; for real-valued targets "
                        "give `targets=1`",
                        *answer);
        return locate(importer, true, err);
    }
    *label = (int64_t)*answer;
    return QUERN_OK;
}

quern_status quern_importer_put(quern_image_importer *importer, quern_error *err)
{
    const quern_image_import_options *options = &importer->options;
    int64_t label = 0;

    if (importer->images % IMAGES_BETWEEN_REPORTS == 0)
        QUERN_CHECK(quern_report(options->progress, options->progress_user, "importing images",
                                 importer->report.images, 0, err));
    QUERN_CHECK(convert_pixels(importer, err));
    QUERN_CHECK(convert_answer(importer, &label, err));
    QUERN_CHECK(quern_images_writer_add(
        importer->writer, importer->pixels, importer->batch.labelled ? &label : NULL,
        importer->batch.targets ? importer->targets : NULL, 1, err));
    importer->images++;
    importer->report.images++;
    return QUERN_OK;
}
