/* What the parser of each image format hands its images to. A parser says what its file holds
 * with quern_importer_begin(). Then, for each image, it fills `row` and calls quern_importer_put().
 */
#ifndef QUERN_IMPORT_IMAGES_IMPORTER_H
#define QUERN_IMPORT_IMAGES_IMPORTER_H

#include "import/images/feed.h"

#include <quern/image_import.h>

/* A format, and the arguments for it. */
#define QUERN_SHAPE "%ux%ux%u"
#define QUERN_SHAPE_OF(shape) (shape).channels, (shape).height, (shape).width

/* The labels or targets of a file of their own, read whole. */
struct quern_answers {
    const char *name;           /* NULL if there is no such file */
    struct quern_buffer values; /* double[rows][width] */
    uint64_t rows, width;
    bool labels;
};

enum quern_pixel_source { QUERN_FROM_BYTES, QUERN_FROM_FLOATS, QUERN_FROM_NUMBERS };

struct quern_image_importer {
    quern_image_import_options options;
    quern_image_import_info report;
    char *path;
    quern_images_options batch;
    quern_images_writer *writer;
    bool failed;

    /* Of the file being read: */
    const char *name;
    const struct quern_feed *text; /* NULL unless it has lines */
    uint64_t images;
    struct quern_answers answers;

    size_t values;  /* of one image */
    double *row;    /* [values], in the order of report.layout */
    double *answer; /* the label or the targets, where the file itself has them */
    double *planar; /* [values] */
    void *pixels;
    float *targets;
};

/* Settles report.shape for rows of `values` pixels, from the options or as a square. */
quern_status quern_importer_shape_rows(quern_image_importer *importer, uint64_t values,
                                       quern_error *err);

/* Call it once report.shape and report.layout are set. `answered`: the file has labels or targets
 * of its own. */
quern_status quern_importer_begin(quern_image_importer *importer, enum quern_pixel_source source,
                                  bool answered, quern_error *err);
quern_status quern_importer_put(quern_image_importer *importer, quern_error *err);

static inline bool quern_importer_full(const quern_image_importer *importer)
{
    return importer->options.limit && importer->report.images == importer->options.limit;
}

/* Fails if a file of labels does not have `images` rows. */
quern_status quern_importer_match(const quern_image_importer *importer, uint64_t images,
                                  quern_error *err);

/* The parsers. */
quern_status quern_import_array(quern_image_importer *importer, const quern_array_source *array,
                                enum quern_pixel_source source, quern_error *err);
quern_status quern_import_cifar(quern_image_importer *importer, struct quern_feed *feed,
                                quern_error *err);
quern_status quern_import_csv(quern_image_importer *importer, struct quern_feed *feed,
                              quern_error *err);
quern_status quern_import_libsvm(quern_image_importer *importer, struct quern_feed *feed,
                                 quern_error *err);
quern_status quern_answers_from_array(struct quern_answers *answers,
                                      const quern_array_source *array, quern_error *err);
quern_status quern_answers_from_text(struct quern_answers *answers, struct quern_feed *feed,
                                     quern_error *err);

/* CIFAR10, CIFAR100 or AUTO. With `whole`, these are all the bytes of the file. */
quern_image_format quern_cifar_format_of(const unsigned char *start, size_t size, bool whole);

#endif
