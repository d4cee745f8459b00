/* Making an image batch from files in outside formats. docs/images.md describes them.
 *
 * Values are kept as given: pixels are stored as bytes if they are whole numbers from 0 to 255 (and
 * not an array of floats), and otherwise as the nearest floats. Streams must be decompressed.
 *
 * One thread at a time may use an importer, and after any failure it can only be freed. Reading
 * fails with QUERN_EINPUT (naming the file and the place), QUERN_EIO, QUERN_ENOMEM,
 * QUERN_ECANCELLED or a stream's own status. */
#ifndef QUERN_IMAGE_IMPORT_H
#define QUERN_IMAGE_IMPORT_H

#include <quern/images.h>
#include <quern/npy.h>

QUERN_BEGIN_DECLS

typedef enum quern_image_format {
    QUERN_IMAGE_FORMAT_AUTO = 0, /* by content */
    QUERN_IMAGE_FORMAT_IDX = 1,
    QUERN_IMAGE_FORMAT_NPY = 2,
    QUERN_IMAGE_FORMAT_CIFAR10 = 3,
    QUERN_IMAGE_FORMAT_CIFAR100 = 4,
    QUERN_IMAGE_FORMAT_LIBSVM = 5,
    QUERN_IMAGE_FORMAT_CSV = 6
} quern_image_format;

/* The order of one image's values in the input: Channel, Height and Width, the last fastest. */
typedef enum quern_image_layout {
    QUERN_IMAGE_LAYOUT_AUTO = 0, /* CHW, unless an array's dimensions show HWC */
    QUERN_IMAGE_LAYOUT_CHW = 1,
    QUERN_IMAGE_LAYOUT_HWC = 2,
    QUERN_IMAGE_LAYOUT_CWH = 3 /* column by column, as in MATLAB */
} quern_image_layout;

typedef struct quern_image_shape {
    uint32_t channels, height, width;
} quern_image_shape;

typedef struct quern_image_import_options {
    size_t size;
    quern_image_format format;
    quern_image_shape shape; /* zeros: the file's, or else a square of 1 or 3 channels that fits */
    quern_image_layout layout;
    uint64_t limit;   /* stop after so many images; 0: no limit */
    uint32_t targets; /* each image has so many real targets in place of a label */
    bool unlabelled;  /* CSV rows hold pixels alone */
    bool zero_based;  /* LIBSVM indices start at 0 */
    bool coarse;      /* take CIFAR-100's 20 coarse labels */
    quern_codec codec;
    quern_progress_fn progress;
    void *progress_user;
} quern_image_import_options;

/* What the last input turned out to be, and the totals so far. */
typedef struct quern_image_import_info {
    size_t size;
    quern_image_format format; /* AUTO for a quern_array_source */
    quern_image_shape shape;
    quern_image_layout layout;
    bool shape_guessed;    /* from the number of values alone */
    bool header;           /* a CSV file had one */
    uint64_t label_column; /* of a CSV file, from 1; 0 for none */
    uint64_t images;
    uint64_t rounded; /* pixels of an array that no float holds exactly */

    /* Once the batch is finished; as in quern_images_info: */
    quern_pixel_type pixel_type;
    uint32_t classes, targets;
    int64_t least_label, greatest_label;
} quern_image_import_info;

/* An array in a format that the caller reads. */
typedef struct quern_array_source {
    const char *name; /* for messages */
    size_t dimensions;
    uint64_t shape[QUERN_NPY_MAX_DIMENSIONS]; /* the first counts the images */
    /* Stores the next `count` values, last index fastest, or fills `err` and fails. */
    quern_status (*read)(void *user, double *values, size_t count, quern_error *err);
    void *user;
} quern_array_source;

typedef struct quern_image_importer quern_image_importer;

/* Sets the defaults, which are all zero. Pass sizeof *options. */
void quern_image_import_options_init(quern_image_import_options *options, size_t size);

/* The format of data that starts with these bytes, or AUTO if they suit none. Pass a few thousand
 * if there are that many; the two CIFAR formats may take more to tell apart. Safe from any thread.
 */
quern_image_format quern_image_format_of(const void *start, size_t size);

/* Starts a batch for the file `path`, or in memory if that is NULL. The caller owns *out. Fails
 * with QUERN_EINVAL or QUERN_ENOMEM. */
quern_status quern_image_importer_create(const char *path,
                                         const quern_image_import_options *options,
                                         quern_image_importer **out, quern_error *err);

/* Appends the images of one file; all files must agree in shape. `labels` (may be NULL) is an IDX,
 * .npy or text file with a row for each image: one whole number is a label, and anything else is
 * targets. Neither stream is used after the call. */
quern_status quern_image_importer_read(quern_image_importer *importer, const quern_stream *images,
                                       const quern_stream *labels, quern_error *err);

/* The same for arrays of the caller's. */
quern_status quern_image_importer_read_arrays(quern_image_importer *importer,
                                              const quern_array_source *images,
                                              const quern_array_source *labels, quern_error *err);

/* Follows the reading, and is valid until the importer is freed. Cannot fail. */
const quern_image_import_info *quern_image_importer_describe(const quern_image_importer *importer);

/* Completes the batch as quern_images_writer_finish() does. */
quern_status quern_image_importer_finish(quern_image_importer *importer, quern_images **out,
                                         quern_error *err);

/* Discards an unfinished batch. Accepts NULL. */
void quern_image_importer_free(quern_image_importer *importer);

QUERN_END_DECLS
#endif
