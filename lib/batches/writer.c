/* Writing an image batch. Pixels stream to the file; labels and targets wait in memory. */
#include "container/writer.h"
#include "base/alloc.h"
#include "base/options.h"
#include "batches/batch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HELD_BYTES = 1 << 30, BLOCK = 1024 };

struct quern_images_writer {
    quern_images_options options;
    size_t values; /* of one image */
    uint64_t count;
    char *path;
    quern_output *output;
    struct quern_writer *file;
    bool holding;                /* with `narrow`: every pixel so far has been a byte */
    struct quern_buffer held;    /* those bytes */
    struct quern_buffer answers; /* the labels or the targets */
    struct quern_images_summary summary;
    bool closed; /* finished or failed */
};

void quern_images_options_init(quern_images_options *options, size_t size)
{
    quern_images_options defaults = {.channels = 1, .pixel_type = QUERN_PIXEL_F32};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static quern_status check_options(const quern_images_options *options, quern_error *err)
{
    uint64_t values = quern_image_values(options->channels, options->height, options->width);

    if (values == 0)
        return QUERN_FAIL(err, QUERN_EINVAL, "channels, height and width must each be at least 1");
    if (values > QUERN_IMAGE_MAX_VALUES || options->targets > QUERN_IMAGE_MAX_VALUES)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "an image may have at most %" PRIu32 " values, and as many targets",
                          QUERN_IMAGE_MAX_VALUES);
    if (options->pixel_type != QUERN_PIXEL_U8 && options->pixel_type != QUERN_PIXEL_F32)
        return QUERN_FAIL(err, QUERN_EINVAL, "a batch stores pixels as U8 or F32");
    if (options->labelled && options->targets)
        return QUERN_FAIL(err, QUERN_EINVAL, "images may have labels or targets, but not both");
    if (options->codec != QUERN_CODEC_NONE && options->codec != QUERN_CODEC_LZ4)
        return QUERN_FAIL(err, QUERN_EINVAL, "there is no codec %d", (int)options->codec);
    return QUERN_OK;
}

/* A compressed chunk is one image, so that a random sample expands nothing else. */
static quern_status begin_pixels(quern_images_writer *writer, quern_pixel_type type,
                                 quern_error *err)
{
    quern_codec codec = writer->options.codec;
    writer->summary.pixel_type = type;
    size_t chunk = codec == QUERN_CODEC_NONE ? QUERN_DEFAULT_CHUNK_BYTES
                                             : writer->values * quern_pixel_size(type);
    return quern_writer_begin(writer->file, "pixels", type == QUERN_PIXEL_U8 ? QUERN_U8 : QUERN_F32,
                              codec, (uint32_t)chunk, err);
}

quern_status quern_images_writer_create(const char *path, const quern_images_options *options,
                                        quern_images_writer **out, quern_error *err)
{
    quern_images_writer *writer;
    quern_status st;

    *out = NULL;
    QUERN_CHECK(QUERN_NEW(writer, 1, err));
    quern_images_options *own = &writer->options;
    quern_images_options_init(own, sizeof *own);
    QUERN_TRY(quern_struct_load(own, sizeof *own, options, err));
    QUERN_TRY(check_options(own, err));
    writer->values = quern_image_values(own->channels, own->height, own->width);
    writer->holding = own->narrow && own->pixel_type == QUERN_PIXEL_F32;
    if (path) {
        QUERN_TRY((writer->path = quern_copy_string(path, err)) ? QUERN_OK : QUERN_ENOMEM);
        QUERN_TRY(quern_output_create(path, &writer->output, err));
    }
    QUERN_TRY(quern_writer_create(QUERN_KIND_IMAGES, writer->output, 0, &writer->file, err));
    if (!writer->holding) QUERN_TRY(begin_pixels(writer, own->pixel_type, err));
    *out = writer;
    writer = NULL;
done:
    quern_images_writer_free(writer);
    return st;
}

void quern_images_writer_free(quern_images_writer *writer)
{
    if (!writer) return;
    quern_writer_free(writer->file);
    quern_output_free(writer->output);
    quern_free(writer->path);
    quern_free(writer->held.data);
    quern_free(writer->answers.data);
    quern_free(writer);
}

/* Writes the held pixels as floats after all. */
static quern_status stop_holding(quern_images_writer *writer, quern_error *err)
{
    writer->holding = false;
    QUERN_CHECK(begin_pixels(writer, QUERN_PIXEL_F32, err));
    for (size_t at = 0; at < writer->held.size; at += BLOCK) {
        float block[BLOCK];
        size_t length = quern_min(BLOCK, writer->held.size - at);
        for (size_t i = 0; i < length; i++)
            block[i] = writer->held.data[at + i];
        QUERN_CHECK(quern_writer_append(writer->file, block, length * sizeof *block, err));
    }
    quern_free(writer->held.data);
    writer->held = (struct quern_buffer){0};
    return QUERN_OK;
}

/* Holds all of `pixels` as bytes, or none of them and stops holding. */
static quern_status hold(quern_images_writer *writer, const float *pixels, size_t count,
                         quern_error *err)
{
    struct quern_buffer *held = &writer->held;

    if (count > MOST_HELD_BYTES - held->size) return stop_holding(writer, err);
    QUERN_CHECK(QUERN_RESERVE(held->data, held->capacity, held->size + count, err));
    uint8_t *bytes = held->data + held->size;
    for (size_t i = 0; i < count; i++) {
        bytes[i] = pixels[i] >= 0 && pixels[i] <= UINT8_MAX ? (uint8_t)pixels[i] : 0;
        if ((float)bytes[i] != pixels[i]) return stop_holding(writer, err);
    }
    held->size += count;
    return QUERN_OK;
}

static quern_status check_finite(const quern_images_writer *writer, const float *values,
                                 size_t count, size_t width, const char *what, quern_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!quern_floats_finite(values + i * width, width))
            return QUERN_FAIL(err, QUERN_EINVAL, "image %" PRIu64 " has a %s that is not finite",
                              writer->count + i, what);
    return QUERN_OK;
}

static quern_status add(quern_images_writer *writer, const void *pixels, const int64_t *labels,
                        const float *targets, size_t count, quern_error *err)
{
    const quern_images_options *options = &writer->options;
    uint64_t values = quern_mul(count, writer->values);
    uint64_t bytes = quern_mul(values, quern_pixel_size(options->pixel_type));

    if (!pixels || bytes == UINT64_MAX)
        return QUERN_FAIL(err, QUERN_EINVAL, "there are no pixels for %zu images", count);
    if ((labels != NULL) != options->labelled || (targets != NULL) != (options->targets > 0))
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "pass labels or targets if, and only if, the options call for them");
    if (options->pixel_type == QUERN_PIXEL_F32)
        QUERN_CHECK(check_finite(writer, pixels, count, writer->values, "pixel", err));
    if (labels)
        QUERN_CHECK(
            quern_buffer_append(&writer->answers, labels, quern_mul(count, sizeof *labels), err));
    if (targets) {
        QUERN_CHECK(check_finite(writer, targets, count, options->targets, "target", err));
        QUERN_CHECK(quern_buffer_append(&writer->answers, targets,
                                        quern_mul(count, options->targets * sizeof *targets), err));
    }
    if (writer->holding) QUERN_CHECK(hold(writer, pixels, values, err));
    if (!writer->holding) QUERN_CHECK(quern_writer_append(writer->file, pixels, bytes, err));
    writer->count += count;
    return QUERN_OK;
}

static quern_status check_open(const quern_images_writer *writer, quern_error *err)
{
    if (!writer->closed) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL,
                      "this writer has finished or failed, and can only be freed");
}

quern_status quern_images_writer_add(quern_images_writer *writer, const void *pixels,
                                     const int64_t *labels, const float *targets, size_t count,
                                     quern_error *err)
{
    QUERN_CHECK(check_open(writer, err));
    quern_status st = count ? add(writer, pixels, labels, targets, count, err) : QUERN_OK;
    writer->closed = st != QUERN_OK;
    return st;
}

/* Returns how many are left. */
static size_t sort_distinct(int64_t *labels, size_t count)
{
    size_t distinct = 0;
    qsort(labels, count, sizeof *labels, quern_compare_int64);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || labels[i] != labels[distinct - 1]) labels[distinct++] = labels[i];
    return distinct;
}

static quern_status write_labels(quern_images_writer *writer, quern_error *err)
{
    const int64_t *labels = (const void *)writer->answers.data;
    int64_t *classes = NULL;
    uint32_t *positions = NULL;
    quern_status st;

    QUERN_TRY(QUERN_NEW(classes, writer->count, err));
    QUERN_TRY(QUERN_NEW(positions, writer->count, err));
    memcpy(classes, labels, writer->answers.size);
    size_t distinct = sort_distinct(classes, writer->count);
    if (distinct > UINT32_MAX)
        QUERN_TRY(QUERN_FAIL(err, QUERN_ELIMIT, "a batch has fewer than 2^32 distinct labels"));
    writer->summary.classes = (uint32_t)distinct;
    writer->summary.least_label = classes[0];
    writer->summary.greatest_label = classes[distinct - 1];
    for (uint64_t i = 0; i < writer->count; i++) {
        const int64_t *found =
            bsearch(&labels[i], classes, distinct, sizeof *classes, quern_compare_int64);
        positions[i] = (uint32_t)(found - classes);
    }
    QUERN_TRY(quern_writer_array(writer->file, "classes", QUERN_I64, classes, distinct, err));
    QUERN_TRY(quern_writer_array(writer->file, "labels", QUERN_U32, positions, writer->count, err));
done:
    quern_free(classes);
    quern_free(positions);
    return st;
}

static quern_status write_rest(quern_images_writer *writer, quern_error *err)
{
    const quern_images_options *options = &writer->options;
    struct quern_writer *file = writer->file;

    if (writer->holding) {
        QUERN_CHECK(begin_pixels(writer, QUERN_PIXEL_U8, err));
        QUERN_CHECK(quern_writer_append(file, writer->held.data, writer->held.size, err));
    }
    if (options->labelled) QUERN_CHECK(write_labels(writer, err));
    if (options->targets)
        QUERN_CHECK(quern_writer_array(file, "targets", QUERN_F32, writer->answers.data,
                                       writer->count * options->targets, err));
    QUERN_CHECK(quern_writer_integer(file, "images", (int64_t)writer->count, err));
    QUERN_CHECK(quern_writer_integer(file, "channels", options->channels, err));
    QUERN_CHECK(quern_writer_integer(file, "height", options->height, err));
    QUERN_CHECK(quern_writer_integer(file, "width", options->width, err));
    QUERN_CHECK(quern_writer_integer(file, "classes", writer->summary.classes, err));
    QUERN_CHECK(quern_writer_integer(file, "targets", options->targets, err));
    return quern_writer_finish(file, err);
}

quern_status quern_images_writer_finish(quern_images_writer *writer, quern_images **out,
                                        quern_error *err)
{
    if (out) *out = NULL;
    QUERN_CHECK(check_open(writer, err));
    writer->closed = true;
    if (writer->count == 0)
        return QUERN_FAIL(err, QUERN_EINVAL, "a batch needs at least one image");
    if (!writer->path && !out)
        return QUERN_FAIL(err, QUERN_EINVAL, "a batch in memory needs somewhere to be returned");
    QUERN_CHECK(write_rest(writer, err));
    if (writer->path) {
        QUERN_CHECK(quern_output_commit(writer->output, err));
        return out ? quern_images_open(writer->path, NULL, out, err) : QUERN_OK;
    }

    quern_file *file;
    size_t size;
    void *bytes = quern_writer_take(writer->file, &size);
    QUERN_CHECK(quern_file_adopt(bytes, size, "the batch in memory", &file, err));
    return quern_images_adopt(file, out, err);
}

struct quern_images_summary quern_images_writer_summary(const quern_images_writer *writer)
{
    return writer->summary;
}

quern_status quern_images_create(const quern_images_options *options, const void *pixels,
                                 const int64_t *labels, const float *targets, size_t count,
                                 quern_images **out, quern_error *err)
{
    quern_images_writer *writer;
    quern_status st;

    *out = NULL;
    QUERN_TRY(quern_images_writer_create(NULL, options, &writer, err));
    QUERN_TRY(quern_images_writer_add(writer, pixels, labels, targets, count, err));
    QUERN_TRY(quern_images_writer_finish(writer, out, err));
done:
    quern_images_writer_free(writer);
    return st;
}
