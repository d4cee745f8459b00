/* The sizes of a network's layers, from a config or a file. */
#ifndef QUERN_CNN_SHAPE_H
#define QUERN_CNN_SHAPE_H

#include "base/error.h"

#include <quern/network.h>

/* The kernels index one layer's values, and one convolution's weights, in 32 bits, after rounding
 * rows up to as many as 16 lanes. */
#define QUERN_LAYER_MAX_VALUES (UINT32_C(1) << 27)

struct quern_extent {
    uint32_t channels, height, width;
};

struct quern_shape {
    quern_network_info info;
    quern_layer_info layers[QUERN_NETWORK_MAX_LAYERS];
};

static inline size_t quern_extent_values(struct quern_extent extent)
{
    return (size_t)extent.channels * extent.height * extent.width;
}

/* What layer `layer` takes in: the image, or the pooled values of the layer before. With the number
 * of layers, the outputs. */
struct quern_extent quern_shape_input(const struct quern_shape *shape, uint32_t layer);

/* Given the image's size, the number of layers and each one's channels, filter, stride, padding and
 * pool, works out the rest. Fails with QUERN_EINVAL, naming the layer that cannot work. */
quern_status quern_shape_complete(struct quern_shape *shape, quern_error *err);

/* Fills a zeroed shape from a simpleNN config. Fails with QUERN_EINVAL. */
quern_status quern_shape_parse(const char *text, size_t length, const char *name,
                               struct quern_shape *shape, quern_error *err);

#endif
