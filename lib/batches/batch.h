/* What the reader and the writer of image batches share. formats/images.md specifies the file. */
#ifndef QUERN_BATCHES_BATCH_H
#define QUERN_BATCHES_BATCH_H

#include "base/finite.h"
#include "base/sizes.h"
#include "container/reader.h"

#include <quern/images.h>

struct quern_images {
    quern_file *file;
    quern_images_info info;
    size_t values; /* of one image */
    const struct quern_column *pixels, *labels, *targets;
    const int64_t *classes;
};

static inline uint64_t quern_image_values(uint64_t channels, uint64_t height, uint64_t width)
{
    return quern_mul(quern_mul(channels, height), width);
}

static inline size_t quern_pixel_size(quern_pixel_type type)
{
    if (type == QUERN_PIXEL_U8) return sizeof(uint8_t);
    return type == QUERN_PIXEL_F32 ? sizeof(float) : sizeof(double);
}

/* What a finished writer found out, for a caller that cannot open its output, as with a pipe. */
struct quern_images_summary {
    quern_pixel_type pixel_type;
    uint32_t classes;
    int64_t least_label, greatest_label;
};
struct quern_images_summary quern_images_writer_summary(const quern_images_writer *writer);

/* Reads `file` as a batch, and owns it even if that fails. */
quern_status quern_images_adopt(quern_file *file, quern_images **out, quern_error *err);

/* What quern_images_verify() checks beyond the envelope. */
quern_status quern_images_verify_contents(const quern_images *images, quern_progress_fn progress,
                                          void *user, quern_error *err);

#endif
