/* CIFAR's binary batches: records of one label (CIFAR-100: a coarse and a fine one) and 3x32x32
 * bytes, with no header. */
#include "import/images/importer.h"

#include <inttypes.h>

enum { SIDE = 32, PIXELS = 3 * SIDE * SIDE };

static bool labels_below(const unsigned char *start, size_t size, size_t first, size_t record,
                         unsigned bound)
{
    for (size_t at = first; at < size; at += record)
        if (start[at] >= bound) return false;
    return true;
}

quern_image_format quern_cifar_format_of(const unsigned char *start, size_t size, bool whole)
{
    if (size <= PIXELS) return QUERN_IMAGE_FORMAT_AUTO;
    if (whole && size % (PIXELS + 1) == 0) return QUERN_IMAGE_FORMAT_CIFAR10;
    if (whole && size % (PIXELS + 2) == 0) return QUERN_IMAGE_FORMAT_CIFAR100;
    if (labels_below(start, size, 0, PIXELS + 1, 10)) return QUERN_IMAGE_FORMAT_CIFAR10;
    if (labels_below(start, size, 0, PIXELS + 2, 20) &&
        labels_below(start, size, 1, PIXELS + 2, 100))
        return QUERN_IMAGE_FORMAT_CIFAR100;
    return QUERN_IMAGE_FORMAT_AUTO;
}

quern_status quern_import_cifar(quern_image_importer *importer, struct quern_feed *feed,
                                quern_error *err)
{
    const quern_image_import_options *options = &importer->options;
    size_t labels = importer->report.format == QUERN_IMAGE_FORMAT_CIFAR100 ? 2 : 1;

    if (options->targets > 1)
        return QUERN_BAD_FILE(importer->name, err, "a CIFAR image has one label, and no targets");
    QUERN_CHECK(quern_importer_shape_rows(importer, PIXELS, err));
    importer->report.shape_guessed = false;
    QUERN_CHECK(quern_importer_begin(importer, QUERN_FROM_BYTES, true, err));
    while (!quern_importer_full(importer)) {
        const unsigned char *record;
        size_t size;
        QUERN_CHECK(quern_feed_take(feed, labels + PIXELS, &record, &size, err));
        if (size == 0) break;
        if (size < labels + PIXELS)
            return QUERN_BAD_FILE(importer->name, err,
                                  "image %" PRIu64 " has %zu of a CIFAR record's %zu bytes; the "
                                  "file is cut short, or is not CIFAR",
                                  importer->images + 1, size, labels + PIXELS);
        importer->answer[0] = record[options->coarse ? 0 : labels - 1];
        for (size_t i = 0; i < PIXELS; i++)
            importer->row[i] = record[labels + i];
        QUERN_CHECK(quern_importer_put(importer, err));
    }
    return QUERN_OK;
}
