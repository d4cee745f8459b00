/* A convolution's forward pass by kernels/winograd.h. */
#ifndef QUERN_CNN_ENGINE_WINOGRAD_H
#define QUERN_CNN_ENGINE_WINOGRAD_H

#include "base/sizes.h"
#include "cnn/engine/arrays.h"

/* What one filter's `row` of weights has at a point, for each input channel. */
static void transform_filter(layer_plan *layer, const real *row, const struct quern_point *y,
                             const struct quern_point *x, real *out, size_t lanes)
{
    size_t channels = layer->in.channels, line = layer->row / layer->info->filter;
    for (size_t k = 0; k < channels; k++)
        out[k * lanes] = 0;
    for (size_t i = 0; i < y->size; i++) {
        for (size_t j = 0; j < x->size; j++) {
            const real *weights = row + (y->first + i) * line + (x->first + j) * channels;
            real share = (real)(y->shares[i] * x->shares[j]);
            for (size_t k = 0; share != 0 && k < channels; k++)
                out[k * lanes] += share * weights[k];
        }
    }
}

static void pack_winograd(const struct quern_network_plan *plan, layer_plan *layer,
                          const real *rows, real *panels)
{
    const struct quern_winograd_plan *winograd = layer->winograd;
    size_t points = quern_points(layer->info->filter), lanes = plan->lanes;
    for (size_t k = 0; k < points * points; k++) {
        const struct quern_point *y = &winograd->points[k / points];
        const struct quern_point *x = &winograd->points[k % points];
        const size_t *start = &winograd->starts[y->slot * QUERN_AXIS_SLOTS + x->slot];
        real *point = panels + start[0] * layer->wide + (winograd->ranks[k] - start[0]) * lanes;
        for (size_t c = 0; c < layer->channels; c++)
            transform_filter(layer, rows + c * layer->row, y, x,
                             point + (c - c % lanes) * (start[1] - start[0]) + c % lanes, lanes);
    }
}

/* Convolves a band of windows from `first` into pass->sums, and returns how many it has. Each band
 * reads all the filters, so none is left with just a few windows. */
static size_t winograd_band(const struct quern_pass *pass, layer_plan *layer, size_t first,
                            const real *image)
{
    const struct quern_winograd_plan *winograd = layer->winograd;
    const real *weights = pass->weights;
    size_t left = layer->windows - first;
    size_t count = quern_div_up(left, quern_div_up(left, QUERN_BAND));
    struct quern_windows windows = {image,
                                    layer->corners + first * layer->area,
                                    count,
                                    layer->info->filter,
                                    layer->in.channels,
                                    layer->line};
    struct quern_planes slots = {pass->slots, quern_with_slack(pass->plan, count * layer->wide)};
    kernels_of(pass)->transform(&windows, (struct quern_planes){pass->points, winograd->stride});
    for (size_t slot = 0; slot < QUERN_SLOTS; slot++) {
        size_t start = winograd->starts[slot];
        struct quern_patches points = {pass->points, winograd->corners, winograd->taps + start,
                                       count, winograd->starts[slot + 1] - start};
        /* Slot 1 of both axes is added once to each sum. */
        size_t biases = slot == QUERN_AXIS_SLOTS + 1 ? layer->biases : winograd->zeros;
        kernels_of(pass)->convolve(&points, weights + layer->panels + start * layer->wide,
                                   weights + biases, layer->wide / pass->plan->lanes,
                                   skip_planes(slots, slot).values);
    }
    kernels_of(pass)->untransform(slots, count, layer->wide, pass->sums);
    return count;
}

#endif
