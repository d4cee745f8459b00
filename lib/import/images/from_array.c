/* Images from an array: working out what its dimensions mean. */
#include "base/sizes.h"
#include "import/images/importer.h"

#include <inttypes.h>

enum { MOST_INTERLEAVED_CHANNELS = 4, LEAST_PLAIN_SIDE = 8 };

/* `sizes` are one image's two or three dimensions. */
static quern_image_shape shape_in(quern_image_layout layout, const uint64_t *sizes, size_t count)
{
    uint32_t slow = (uint32_t)sizes[count - 2], fast = (uint32_t)sizes[count - 1];
    uint32_t first = count == 3 ? (uint32_t)sizes[0] : 1;

    if (layout == QUERN_IMAGE_LAYOUT_CWH) return (quern_image_shape){first, fast, slow};
    if (layout == QUERN_IMAGE_LAYOUT_HWC && count == 3)
        return (quern_image_shape){fast, first, slow};
    return (quern_image_shape){first, slow, fast};
}

static bool same_shape(quern_image_shape a, quern_image_shape b)
{
    return a.channels == b.channels && a.height == b.height && a.width == b.width;
}

/* Channels come last only if the given shape says so, or if nothing else is likely: 32x32x3 is not
 * a strip three pixels wide. */
static bool channels_come_last(quern_image_shape given, const uint64_t *sizes)
{
    if (given.channels)
        return !same_shape(given, shape_in(QUERN_IMAGE_LAYOUT_CHW, sizes, 3)) &&
               same_shape(given, shape_in(QUERN_IMAGE_LAYOUT_HWC, sizes, 3));
    return sizes[0] >= LEAST_PLAIN_SIDE && sizes[1] >= LEAST_PLAIN_SIDE &&
           sizes[2] <= MOST_INTERLEAVED_CHANNELS;
}

static quern_status settle_shape(quern_image_importer *importer, const quern_array_source *array,
                                 quern_error *err)
{
    quern_image_import_info *report = &importer->report;
    quern_image_shape given = importer->options.shape;
    const uint64_t *sizes = array->shape + 1;
    size_t count = array->dimensions - 1;
    uint64_t values = 1;

    for (size_t d = 0; d < count; d++)
        values = quern_mul(values, sizes[d]);
    if (values == 0 || values > QUERN_IMAGE_MAX_VALUES)
        return QUERN_BAD_FILE(array->name, err,
                              "its images have %" PRIu64 " values each, not 1 to %" PRIu32, values,
                              QUERN_IMAGE_MAX_VALUES);
    if (count == 1) return quern_importer_shape_rows(importer, values, err);
    if (count == 3 && !importer->options.layout && channels_come_last(given, sizes))
        report->layout = QUERN_IMAGE_LAYOUT_HWC;
    report->shape = shape_in(report->layout, sizes, count);
    if (!given.channels || same_shape(given, report->shape)) return QUERN_OK;
    return QUERN_BAD_FILE(array->name, err,
                          "its images are " QUERN_SHAPE ", not " QUERN_SHAPE
                          "; check the shape and `layout`",
                          QUERN_SHAPE_OF(report->shape), QUERN_SHAPE_OF(given));
}

quern_status quern_import_array(quern_image_importer *importer, const quern_array_source *array,
                                enum quern_pixel_source source, quern_error *err)
{
    if (array->dimensions == 1)
        return QUERN_BAD_FILE(array->name, err,
                              "it has one dimension, as labels do; name the images first");
    if (array->dimensions < 2 || array->dimensions > 4)
        return QUERN_BAD_FILE(
            array->name, err,
            "it has %zu dimensions; images need [count, channels, height, width], "
            "[count, height, width] or [count, values]",
            array->dimensions);
    QUERN_CHECK(settle_shape(importer, array, err));
    QUERN_CHECK(quern_importer_match(importer, array->shape[0], err));
    QUERN_CHECK(quern_importer_begin(importer, source, false, err));
    for (uint64_t i = 0; i < array->shape[0] && !quern_importer_full(importer); i++) {
        QUERN_CHECK(array->read(array->user, importer->row, importer->values, err));
        QUERN_CHECK(quern_importer_put(importer, err));
    }
    return QUERN_OK;
}
