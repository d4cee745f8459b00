/* One sample's layer Jacobians, and the arrays that callers are given of them. */
#ifndef QUERN_CNN_ENGINE_JACOBIAN_H
#define QUERN_CNN_ENGINE_JACOBIAN_H

#include "cnn/engine/convolution.h"
#include "cnn/engine/dense.h"

static void jacobians(const struct quern_pass *pass, size_t sample, uint32_t lowest)
{
    size_t outputs = pass->plan->outputs;
    layer_plan *layer = last_layer(pass);
    struct quern_planes cells = jacobian_of(pass, layer, sample);
    memset(cells.values, 0, outputs * cells.stride * sizeof(real));
    for (size_t r = 0; r < outputs; r++)
        skip_planes(cells, r).values[r] = 1;
    for (; layer > pass->plan->layers + lowest; layer--) {
        struct quern_planes below = jacobian_of(pass, layer - 1, sample);
        struct quern_planes input = {input_of(pass, layer, sample), 0};
        if (layer->convolution)
            convolution_backward(pass, layer, sample, cells, below, outputs);
        else
            dense_backward(pass, layer, input, cells, below, outputs);
        cells = below;
    }
}

/* ---- A layer Jacobian at full resolution ---- */

static void unpool(layer_plan *layer, const int32_t *winners, struct quern_planes cells,
                   size_t outputs, real *out)
{
    size_t pool = layer->info->pool, width = layer->info->width, across = width / pool;
    size_t channel = layer->info->height * width, all = channel * layer->channels;
    memset(out, 0, outputs * all * sizeof(real));
    for (size_t cell = 0; cell < layer->cells; cell++) {
        if (winners[cell] == QUERN_NO_WINNER) continue;
        size_t window = cell / layer->channels, within = (size_t)winners[cell];
        size_t y = window / across * pool + within / pool;
        size_t x = window % across * pool + within % pool;
        real *to = out + cell % layer->channels * channel + y * width + x;
        for (size_t r = 0; r < outputs; r++)
            to[r * all] = cells.values[r * cells.stride + cell];
    }
}

static void write_layer(const struct quern_pass *pass, size_t sample, uint32_t m, void *out)
{
    layer_plan *layer = &pass->plan->layers[m];
    struct quern_planes cells = jacobian_of(pass, layer, sample);
    if (layer->convolution) {
        unpool(layer, winners_of(pass, layer, sample), cells, pass->plan->outputs, out);
        return;
    }
    for (size_t r = 0; r < pass->plan->outputs; r++)
        memcpy((real *)out + r * layer->cells, skip_planes(cells, r).values,
               layer->cells * sizeof(real));
}

/* ---- The full Jacobian ---- */

/* Copies each patch into a row in PyTorch's order, so that sums of them need no reordering. */
static void copy_patches(layer_plan *layer, const real *input, struct quern_planes patches)
{
    for (size_t q = 0; q < layer->windows * layer->area; q++) {
        const real *patch = input + layer->corners[q];
        real *row = skip_planes(patches, q).values;
        for (size_t k = 0; k < layer->fan_in; k++)
            row[k] = patch[layer->taps[k]];
    }
}

/* Lists in pass->terms the rows of patches at which channel `c` won, and returns how many. */
static uint32_t list_patches(const struct quern_pass *pass, layer_plan *layer,
                             const int32_t *winners, size_t c, size_t stride)
{
    uint32_t count = 0;
    for (size_t p = 0; p < layer->windows; p++) {
        int32_t winner = winners[p * layer->channels + c];
        size_t position = p * layer->area + (size_t)winner;
        pass->terms[count] = (struct quern_term){(uint32_t)(position * stride), (uint32_t)p};
        count += winner != QUERN_NO_WINNER;
    }
    return count;
}

/* Gathers one channel of a plane of cells, and returns its sum. */
static real gather_channel(layer_plan *layer, const real *cells, real *out)
{
    real sum = 0;
    for (size_t p = 0; p < layer->windows; p++)
        sum += out[p] = cells[p * layer->channels];
    return sum;
}

/* `out` has a plane for each output, which starts at the layer's first parameter. */
static void write_convolution(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                              struct quern_planes out)
{
    size_t lanes = pass->plan->lanes, stride = quern_round_up(layer->fan_in, lanes);
    struct quern_planes cells = jacobian_of(pass, layer, sample), rows = {pass->rows, stride};
    struct quern_planes factors = {pass->factors, layer->windows};
    uint32_t starts[2] = {0, 0};
    struct quern_sparse sparse = {1,
                                  starts,
                                  pass->terms,
                                  layer->row_starts,
                                  stride / lanes,
                                  stride / lanes,
                                  layer->row_steps,
                                  layer->row_steps};
    copy_patches(layer, input_of(pass, layer, sample),
                 (struct quern_planes){pass->patches, stride});
    for (size_t c = 0; c < layer->channels; c++) {
        starts[1] = list_patches(pass, layer, winners_of(pass, layer, sample), c, stride);
        for (size_t first = 0; first < pass->plan->outputs; first += QUERN_PLANES) {
            size_t planes = quern_min(pass->plan->outputs - first, QUERN_PLANES);
            for (size_t r = 0; r < planes; r++)
                skip_planes(out, first + r).values[layer->info->weights + c] =
                    gather_channel(layer, skip_planes(cells, first + r).values + c,
                                   skip_planes(factors, r).values);
            memset(rows.values, 0, planes * stride * sizeof(real));
            kernels_of(pass)->combine(&sparse, pass->patches, factors, rows, planes);
            for (size_t r = 0; r < planes; r++)
                memcpy(skip_planes(out, first + r).values + c * layer->fan_in,
                       skip_planes(rows, r).values, layer->fan_in * sizeof(real));
        }
    }
}

/* The part of each of `count` planes of `cells` is an outer product. The first row holds the
 * reordered input until last. */
static void write_dense(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                        struct quern_planes cells, size_t count, struct quern_planes out)
{
    const real *input = input_of(pass, layer, sample);
    for (size_t k = 0; k < layer->fan_in; k++)
        out.values[k] = input[layer->slots[k]];
    for (size_t r = count; r-- > 0;) {
        const real *factors = skip_planes(cells, r).values;
        real *part = skip_planes(out, r).values;
        memcpy(part + layer->info->weights, factors, layer->channels * sizeof(real));
        for (size_t c = layer->channels; c-- > 0;)
            kernels_of(pass)->scale(out.values, factors[c], layer->fan_in,
                                    part + c * layer->fan_in);
    }
}

static void write_jacobian(const struct quern_pass *pass, size_t sample, void *out)
{
    for (layer_plan *layer = pass->plan->layers; layer <= last_layer(pass); layer++) {
        struct quern_planes part = {(real *)out + layer->info->first_parameter,
                                    pass->plan->shape->info.parameters};
        if (layer->convolution)
            write_convolution(pass, layer, sample, part);
        else
            write_dense(pass, layer, sample, jacobian_of(pass, layer, sample), pass->plan->outputs,
                        part);
    }
}

#endif
