/* The gradient of each sample on its own, from the derivatives by every layer's cells. */
#ifndef QUERN_CNN_ENGINE_SAMPLE_GRADIENTS_H
#define QUERN_CNN_ENGINE_SAMPLE_GRADIENTS_H

#include "cnn/engine/jacobian.h"

/* Where the pass's gradient has weight `k`, in PyTorch's order, of channel `c`. */
static size_t gradient_index(layer_plan *layer, size_t c, size_t k)
{
    return layer->rows + (layer->convolution && !layer->sparse ? k * layer->wide + c
                                                               : c * layer->row + layer->slots[k]);
}

static void clear_gradient(const struct quern_pass *pass, layer_plan *layer)
{
    memset((real *)pass->gradient + layer->rows, 0,
           (layer->biases + layer->wide - layer->rows) * sizeof(real));
}

static void write_gradient(const struct quern_pass *pass, size_t sample, void *out)
{
    const real *gradient = pass->gradient;
    for (layer_plan *layer = pass->plan->layers; layer <= last_layer(pass); layer++) {
        real *part = (real *)out + layer->info->first_parameter;
        if (!layer->convolution) {
            write_dense(pass, layer, sample, skip_planes(group_cells(pass, layer), sample), 1,
                        (struct quern_planes){part, 0});
            continue;
        }
        convolution_gradient(pass, layer, sample);
        for (size_t c = 0; c < layer->channels; c++)
            for (size_t k = 0; k < layer->fan_in; k++)
                *part++ = gradient[gradient_index(layer, c, k)];
        memcpy(part, gradient + layer->biases, layer->channels * sizeof(real));
        clear_gradient(pass, layer);
    }
}

static double square(const struct quern_pass *pass, const real *values, size_t count)
{
    return (double)kernels_of(pass)->dot(values, values, count);
}

static double convolution_square(const struct quern_pass *pass, layer_plan *layer, size_t sample)
{
    const real *gradient = pass->gradient;
    size_t filter = layer->info->filter;
    /* The filters' gradient lies in runs, with other values between them. */
    size_t runs = layer->sparse ? layer->channels * filter : layer->fan_in;
    size_t apart = layer->sparse ? layer->row / filter : layer->wide;
    convolution_gradient(pass, layer, sample);
    double sum = square(pass, gradient + layer->biases, layer->channels);
    for (size_t run = 0; run < runs; run++)
        sum += square(pass, gradient + layer->rows + run * apart, layer->info->weights / runs);
    clear_gradient(pass, layer);
    return sum;
}

static double gradient_square(const struct quern_pass *pass, size_t sample)
{
    double sum = 0;
    for (layer_plan *layer = pass->plan->layers; layer <= last_layer(pass); layer++)
        sum += layer->convolution
                   ? convolution_square(pass, layer, sample)
                   : square(pass, cells_of(pass, layer, sample), layer->cells) *
                         (square(pass, input_of(pass, layer, sample), layer->fan_in) + 1);
    return sum;
}

#endif
