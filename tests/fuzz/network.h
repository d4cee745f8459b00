/* What the fuzz targets do with a network that was accepted: run every pass, if it is small. */
#ifndef QUERN_TESTS_FUZZ_NETWORK_H
#define QUERN_TESTS_FUZZ_NETWORK_H

#include "cnn/shape.h"

#include <quern/network_evaluator.h>

#include <stdlib.h>

enum { SMALL_NETWORK = 1 << 14 };

static inline void require(quern_status status)
{
    if (status != QUERN_OK) abort();
}

static inline bool is_small(const struct quern_shape *shape)
{
    uint64_t work = shape->info.parameters * shape->info.outputs;
    if (shape->info.parameters > SMALL_NETWORK) return false;
    for (uint32_t m = 0; m < shape->info.convolutions; m++) {
        const quern_layer_info *layer = &shape->layers[m];
        struct quern_extent in = quern_shape_input(shape, m);
        in.height += 2 * layer->padding;
        in.width += 2 * layer->padding;
        work += quern_extent_values(in) + layer->weights * layer->height * layer->width / 16;
    }
    return work <= SMALL_NETWORK;
}

static inline quern_status discard(uint64_t first, size_t count, const void *values, size_t bytes,
                                   void *user, quern_error *err)
{
    (void)user, (void)first, (void)count, (void)values, (void)bytes, (void)err;
    return QUERN_OK;
}

static inline void exercise(const quern_network *network, quern_products products)
{
    static uint8_t pixels[2 * SMALL_NETWORK];
    static double vector[SMALL_NETWORK];
    quern_evaluator_options options;
    quern_evaluator *evaluator;
    quern_samples samples;
    for (size_t i = 0; i < sizeof pixels && !pixels[sizeof pixels - 1]; i++)
        pixels[i] = (uint8_t)(i * 37 % 251 + 1);
    quern_samples_init(&samples, sizeof samples, NULL);
    samples.count = 2;
    samples.pixels = pixels;
    samples.pixel_type = QUERN_PIXEL_U8;
    quern_evaluator_options_init(&options, sizeof options);
    options.threads = 1;
    options.products = products;
    require(quern_evaluator_create(network, &options, &evaluator, NULL));
    require(quern_evaluator_linearize(evaluator, &samples, NULL, NULL));
    require(quern_evaluator_gauss_newton(evaluator, quern_network_weights(network), vector, NULL));
    require(quern_evaluator_jacobian(evaluator, &samples, discard, NULL, NULL));
    quern_evaluator_free(evaluator);
}

#endif
