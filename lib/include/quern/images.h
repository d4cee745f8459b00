/* Image batch files: images of one shape, each with a label, a vector of targets or neither.
 *
 * Pixels are in NCHW order throughout: image after image, channel after channel, row by row.
 * An open batch never changes, and any number of threads may read it at once. The caveats of
 * mapped files in quern/file.h apply. */
#ifndef QUERN_IMAGES_H
#define QUERN_IMAGES_H

#include <quern/core.h>
#include <quern/file.h>

QUERN_BEGIN_DECLS

/* The most values that one image, or one image's targets, may have. */
#define QUERN_IMAGE_MAX_VALUES (UINT32_C(1) << 26)

typedef struct quern_images quern_images;
typedef struct quern_images_writer quern_images_writer;

/* A file stores U8 or F32 pixels; they can be gathered as any type that holds them exactly. */
typedef enum quern_pixel_type {
    QUERN_PIXEL_U8 = 1,  /* uint8_t */
    QUERN_PIXEL_F32 = 2, /* float, finite */
    QUERN_PIXEL_F64 = 3  /* double */
} quern_pixel_type;

/* What a batch holds. At most one of `classes` and `targets` is not 0. */
typedef struct quern_images_info {
    size_t size;
    uint64_t count; /* images, at least 1 */
    uint32_t channels, height, width;
    uint32_t classes; /* distinct labels; 0 without labels */
    uint32_t targets; /* target values per image; 0 without targets */
    quern_pixel_type pixel_type;
    quern_codec codec;
} quern_images_info;

/* ---- Reading ---- */

/* Opens the batch at `path`. On QUERN_OK the caller owns *out and releases it with
 * quern_images_close(); otherwise *out is NULL and the errors are those of quern/file.h. */
quern_status quern_images_open(const char *path, const quern_open_options *options,
                               quern_images **out, quern_error *err);

/* The same for a file's bytes in memory, which must outlive the batch. */
quern_status quern_images_open_memory(const void *data, size_t size,
                                      const quern_open_options *options, quern_images **out,
                                      quern_error *err);

/* Releases a batch that no thread is using. Accepts NULL. */
void quern_images_close(quern_images *images);

/* The batch's envelope, which holds its name and bytes; valid until it is closed. Never fails. */
const quern_file *quern_images_file(const quern_images *images);

/* Checks every byte and what it means, as opening with `verify` does. `progress` may be NULL. Fails
 * with QUERN_ECORRUPT, QUERN_ENOMEM or QUERN_ECANCELLED. Threads may share `images`. */
quern_status quern_images_verify(const quern_images *images, quern_progress_fn progress, void *user,
                                 quern_error *err);

/* Writes the batch to `path`, replacing what is there only on success. Fails with QUERN_EIO or
 * QUERN_ENOMEM. Threads may share `images`. */
quern_status quern_images_save(const quern_images *images, const char *path, quern_error *err);

/* What the batch holds; valid until it is closed. Never fails. Threads may share `images`. */
const quern_images_info *quern_images_describe(const quern_images *images);

/* The `classes` distinct labels in rising order, or NULL without labels; valid until the batch is
 * closed. Never fails. Threads may share `images`. */
const int64_t *quern_images_classes(const quern_images *images);

/* The three calls below copy part of each of `count` images into the caller's `out`. They take
 * the images indices[0..count), in any order and with repeats, or when `indices` is NULL the run
 * that starts at `first`, which is otherwise ignored. They allocate nothing, and threads may
 * share `images`. They fail with QUERN_EINVAL if an image does not exist or the batch lacks what is
 * asked for, and with QUERN_ECORRUPT; `out` is then undefined. */

/* Pixels with their stored values, as `type`: out[count][channels][height][width]. */
quern_status quern_images_gather(const quern_images *images, const uint64_t *indices,
                                 uint64_t first, size_t count, quern_pixel_type type, void *out,
                                 quern_error *err);

/* Labels with their own values: out[count]. Each is one of quern_images_classes(). */
quern_status quern_images_gather_labels(const quern_images *images, const uint64_t *indices,
                                        uint64_t first, size_t count, int64_t *out,
                                        quern_error *err);

/* Targets: out[count][targets]. */
quern_status quern_images_gather_targets(const quern_images *images, const uint64_t *indices,
                                         uint64_t first, size_t count, float *out,
                                         quern_error *err);

/* ---- Writing ---- */

typedef struct quern_images_options {
    size_t size;
    uint32_t channels, height, width; /* no defaults but channels = 1 */
    quern_pixel_type pixel_type;      /* U8 or F32 (default) */
    bool narrow;   /* store F32 pixels as U8 if all are whole numbers from 0 to 255; up to 1 GiB of
                      them wait in memory for that to be known, and more are stored as F32 */
    bool labelled; /* each image has a label (default: no) */
    uint32_t targets;  /* or this many targets (default 0) */
    quern_codec codec; /* default: none */
} quern_images_options;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_images_options_init(quern_images_options *options, size_t size);

/* Builds a batch in memory from copies of `count` images; the arrays are as for
 * quern_images_writer_add(). On QUERN_OK the caller owns *out; otherwise it is NULL. Fails with
 * QUERN_EINVAL or QUERN_ENOMEM. */
quern_status quern_images_create(const quern_images_options *options, const void *pixels,
                                 const int64_t *labels, const float *targets, size_t count,
                                 quern_images **out, quern_error *err);

/* Starts a batch that is streamed to the file `path`, or built in memory when `path` is NULL.
 * On QUERN_OK the caller owns *out and releases it with quern_images_writer_free(); otherwise it
 * is NULL. Fails with QUERN_EINVAL, QUERN_EIO or QUERN_ENOMEM. One thread at a time may use a
 * writer, and after any failure it can only be freed. */
quern_status quern_images_writer_create(const char *path, const quern_images_options *options,
                                        quern_images_writer **out, quern_error *err);

/* Appends copies of `count` images: pixels[count][channels][height][width] of the options' type,
 * and labels[count] or targets[count][targets] if the options call for them, else NULL. Fails
 * with QUERN_EINVAL (a value that is not finite, too), QUERN_EIO or QUERN_ENOMEM. */
quern_status quern_images_writer_add(quern_images_writer *writer, const void *pixels,
                                     const int64_t *labels, const float *targets, size_t count,
                                     quern_error *err);

/* Completes the batch; only now does a file appear at the writer's path. `out` receives the open
 * batch, which the caller owns, and may be NULL when there is a path; pass NULL for a pipe or a
 * device. Fails with QUERN_EINVAL if no image was added, QUERN_EIO or QUERN_ENOMEM. The writer must
 * still be freed. */
quern_status quern_images_writer_finish(quern_images_writer *writer, quern_images **out,
                                        quern_error *err);

/* Releases a writer, discarding an unfinished batch. Accepts NULL. */
void quern_images_writer_free(quern_images_writer *writer);

QUERN_END_DECLS

#endif
