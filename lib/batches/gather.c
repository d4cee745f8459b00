/* Copying pixels, labels and targets out of a batch, checking them on the way. */
#include "base/alloc.h"
#include "batches/batch.h"

#include <inttypes.h>
#include <string.h>

enum { WIDEN_BLOCK = 256, IMAGES_BETWEEN_REPORTS = 256 };

static quern_status choose(const quern_images *images, const uint64_t *indices, uint64_t first,
                           size_t position, uint64_t *index, quern_error *err)
{
    *index = indices ? indices[position] : quern_add(first, position);
    if (*index < images->info.count) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "%s has %" PRIu64 " images, so none has index %" PRIu64,
                      quern_file_name(images->file), images->info.count, *index);
}

/* The stored pixels of one image: in the file, or expanded into `scratch`. */
static quern_status find_image(const quern_images *images, uint64_t index, void *scratch,
                               const void **pixels, quern_error *err)
{
    const struct quern_column *column = images->pixels;
    size_t bytes = images->values * column->element_size, got = bytes;

    if (images->info.codec == QUERN_CODEC_NONE)
        QUERN_CHECK(quern_column_view(column, index * images->values, images->values, pixels, err));
    else
        QUERN_CHECK(quern_column_chunk(column, index, scratch, bytes, pixels, &got, err));
    if (got != bytes) return QUERN_DAMAGED(images->file, err, "image %" PRIu64 " is short", index);
    if (images->info.pixel_type == QUERN_PIXEL_F32 && !quern_floats_finite(*pixels, images->values))
        return QUERN_DAMAGED(images->file, err, "image %" PRIu64 " has a pixel that is not finite",
                             index);
    return QUERN_OK;
}

/* `in` may be the start of `out`: blocks go from last to first, each copied aside before it is
 * overwritten. Their fixed length lets the compiler vectorize. */
static void widen(const void *in, quern_pixel_type from, void *out, quern_pixel_type to,
                  size_t count)
{
    size_t in_size = quern_pixel_size(from), out_size = quern_pixel_size(to);
    union {
        uint8_t u8[WIDEN_BLOCK];
        float f32[WIDEN_BLOCK];
        double f64[WIDEN_BLOCK];
    } narrow = {.f32 = {0}}, wide;

    while (count) {
        size_t length = quern_min(count, WIDEN_BLOCK);
        count -= length;
        memcpy(&narrow, (const char *)in + count * in_size, length * in_size);
        if (to == QUERN_PIXEL_F32)
            for (size_t i = 0; i < WIDEN_BLOCK; i++)
                wide.f32[i] = narrow.u8[i];
        else if (from == QUERN_PIXEL_U8)
            for (size_t i = 0; i < WIDEN_BLOCK; i++)
                wide.f64[i] = narrow.u8[i];
        else
            for (size_t i = 0; i < WIDEN_BLOCK; i++)
                wide.f64[i] = narrow.f32[i];
        memcpy((char *)out + count * out_size, &wide, length * out_size);
    }
}

quern_status quern_images_gather(const quern_images *images, const uint64_t *indices,
                                 uint64_t first, size_t count, quern_pixel_type type, void *out,
                                 quern_error *err)
{
    quern_pixel_type stored = images->info.pixel_type;
    size_t bytes = images->values * quern_pixel_size(type);

    if (type < stored || type > QUERN_PIXEL_F64)
        return QUERN_FAIL(err, QUERN_EINVAL, "that pixel type cannot hold the pixels of %s",
                          quern_file_name(images->file));
    for (size_t i = 0; i < count; i++) {
        void *slot = (char *)out + i * bytes;
        const void *pixels;
        uint64_t index;
        QUERN_CHECK(choose(images, indices, first, i, &index, err));
        QUERN_CHECK(find_image(images, index, slot, &pixels, err));
        if (type != stored)
            widen(pixels, stored, slot, type, images->values);
        else if (pixels != slot)
            memcpy(slot, pixels, bytes);
    }
    return QUERN_OK;
}

static quern_status find_label(const quern_images *images, uint64_t index, int64_t *label,
                               quern_error *err)
{
    const void *stored;
    QUERN_CHECK(quern_column_view(images->labels, index, 1, &stored, err));
    uint32_t position = *(const uint32_t *)stored;
    if (position >= images->info.classes)
        return QUERN_DAMAGED(images->file, err, "the label of image %" PRIu64 " is not a class",
                             index);
    *label = images->classes[position];
    return QUERN_OK;
}

quern_status quern_images_gather_labels(const quern_images *images, const uint64_t *indices,
                                        uint64_t first, size_t count, int64_t *out,
                                        quern_error *err)
{
    if (!images->labels)
        return QUERN_FAIL(err, QUERN_EINVAL, "%s has no labels", quern_file_name(images->file));
    for (size_t i = 0; i < count; i++) {
        uint64_t index;
        QUERN_CHECK(choose(images, indices, first, i, &index, err));
        QUERN_CHECK(find_label(images, index, &out[i], err));
    }
    return QUERN_OK;
}

static quern_status find_targets(const quern_images *images, uint64_t index, const void **targets,
                                 quern_error *err)
{
    size_t width = images->info.targets;
    QUERN_CHECK(quern_column_view(images->targets, index * width, width, targets, err));
    if (quern_floats_finite(*targets, width)) return QUERN_OK;
    return QUERN_DAMAGED(images->file, err, "image %" PRIu64 " has a target that is not finite",
                         index);
}

quern_status quern_images_gather_targets(const quern_images *images, const uint64_t *indices,
                                         uint64_t first, size_t count, float *out, quern_error *err)
{
    size_t width = images->info.targets;

    if (!images->targets)
        return QUERN_FAIL(err, QUERN_EINVAL, "%s has no targets", quern_file_name(images->file));
    for (size_t i = 0; i < count; i++) {
        const void *targets;
        uint64_t index;
        QUERN_CHECK(choose(images, indices, first, i, &index, err));
        QUERN_CHECK(find_targets(images, index, &targets, err));
        memcpy(out + i * width, targets, width * sizeof *out);
    }
    return QUERN_OK;
}

quern_status quern_images_verify_contents(const quern_images *images, quern_progress_fn progress,
                                          void *user, quern_error *err)
{
    unsigned char *scratch = NULL;
    quern_status st;

    QUERN_TRY(QUERN_NEW(scratch, images->values * images->pixels->element_size, err));
    for (uint64_t i = 0; i < images->info.count; i++) {
        const void *values;
        int64_t label;
        if (i % IMAGES_BETWEEN_REPORTS == 0)
            QUERN_TRY(quern_report(progress, user, "checking images", i, images->info.count, err));
        QUERN_TRY(find_image(images, i, scratch, &values, err));
        if (images->labels) QUERN_TRY(find_label(images, i, &label, err));
        if (images->targets) QUERN_TRY(find_targets(images, i, &values, err));
    }
done:
    quern_free(scratch);
    return st;
}

quern_status quern_images_verify(const quern_images *images, quern_progress_fn progress, void *user,
                                 quern_error *err)
{
    QUERN_CHECK(quern_file_verify(images->file, progress, user, err));
    return quern_images_verify_contents(images, progress, user, err);
}
