/* Working out the sizes of a network's layers, and refusing those that cannot work. */
#include "cnn/shape.h"

#include "base/sizes.h"

#include <quern/images.h>

#include <inttypes.h>

struct quern_extent quern_shape_input(const struct quern_shape *shape, uint32_t layer)
{
    if (layer == 0)
        return (struct quern_extent){shape->info.channels, shape->info.height, shape->info.width};
    const quern_layer_info *before = &shape->layers[layer - 1];
    uint32_t pool = before->pool ? before->pool : 1;
    return (struct quern_extent){before->channels, before->height / pool, before->width / pool};
}

static quern_status check_size(uint64_t a, uint64_t b, uint64_t c, const char *what,
                               quern_error *err)
{
    if (quern_mul(quern_mul(a, b), c) <= QUERN_LAYER_MAX_VALUES) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT, "it has more than %" PRIu32 " %s; make it smaller",
                      QUERN_LAYER_MAX_VALUES, what);
}

static quern_status complete_convolution(quern_layer_info *layer, struct quern_extent in,
                                         quern_error *err)
{
    uint64_t height = in.height + 2 * (uint64_t)layer->padding;
    uint64_t width = in.width + 2 * (uint64_t)layer->padding;
    if (layer->stride == 0 || layer->pool == 0)
        return QUERN_FAIL(err, QUERN_EINPUT, "its stride and pool must be at least 1");
    QUERN_CHECK(check_size(in.channels, height, width, "values in its padded input", err));
    if (layer->filter > height || layer->filter > width)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "the filter of %" PRIu32 " is larger than the padded input of %" PRIu64
                          "x%" PRIu64 "; use a smaller wd_filter or a larger wd_pad_added",
                          layer->filter, height, width);
    layer->height = (uint32_t)((height - layer->filter) / layer->stride + 1);
    layer->width = (uint32_t)((width - layer->filter) / layer->stride + 1);
    if (layer->pool > layer->height || layer->pool > layer->width)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "the pool of %" PRIu32 " is larger than the convolution's result of "
                          "%" PRIu32 "x%" PRIu32 "; use a smaller wd_subimage_pool (1 for none)",
                          layer->pool, layer->height, layer->width);
    layer->weights = (uint64_t)layer->channels * in.channels * layer->filter * layer->filter;
    return check_size(layer->weights, 1, 1, "weights", err);
}

static quern_status complete_layer(struct quern_shape *shape, uint32_t m, quern_error *err)
{
    quern_layer_info *layer = &shape->layers[m];
    struct quern_extent in = quern_shape_input(shape, m);
    if (layer->channels == 0) return QUERN_FAIL(err, QUERN_EINPUT, "it has no outputs");
    if (layer->filter == 0) {
        if (layer->stride || layer->padding || layer->pool)
            return QUERN_FAIL(err, QUERN_EINPUT, "a dense layer has no stride, padding or pool");
        layer->height = layer->width = 1;
        layer->weights = layer->channels * quern_extent_values(in);
    } else {
        if (m != shape->info.convolutions || m + 1 == shape->info.layers)
            return QUERN_FAIL(err, QUERN_EINPUT, "convolutions must come before the dense layers");
        QUERN_CHECK(complete_convolution(layer, in, err));
        shape->info.convolutions++;
    }
    QUERN_CHECK(check_size(layer->channels, layer->height, layer->width, "values", err));
    layer->size = sizeof *layer;
    layer->first_parameter = shape->info.parameters;
    shape->info.parameters += layer->weights + layer->channels;
    return QUERN_OK;
}

quern_status quern_shape_complete(struct quern_shape *shape, quern_error *err)
{
    quern_network_info *info = &shape->info;
    uint64_t pixels = quern_mul((uint64_t)info->height * info->width, info->channels);
    if (pixels == 0 || pixels > QUERN_IMAGE_MAX_VALUES)
        return QUERN_FAIL(err, QUERN_EINPUT, "an image must have from 1 to %" PRIu32 " values",
                          QUERN_IMAGE_MAX_VALUES);
    for (uint32_t m = 0; m < info->layers; m++) {
        if (complete_layer(shape, m, err) != QUERN_OK) {
            quern_error_prefix(err, "layer %" PRIu32 ": ", m + 1);
            return QUERN_EINPUT;
        }
    }
    info->size = sizeof *info;
    info->outputs = shape->layers[info->layers - 1].channels;
    return QUERN_OK;
}
