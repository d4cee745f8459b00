/* A dense layer's part in each pass: matrix products over a whole group of samples. */
#ifndef QUERN_CNN_ENGINE_DENSE_H
#define QUERN_CNN_ENGINE_DENSE_H

#include "cnn/engine/arrays.h"
#include "kernels/gemm.h"

#define GEMM QUERN_REAL_NAME(quern_gemm)

static struct quern_planes group_inputs(const struct quern_pass *pass, layer_plan *layer)
{
    return (struct quern_planes){input_of(pass, layer, 0), pass->record_stride / sizeof(real)};
}

static struct quern_planes group_cells(const struct quern_pass *pass, layer_plan *layer)
{
    return (struct quern_planes){cells_of(pass, layer, 0), layer->stride};
}

/* cells += inputs times the rows of `packed`. */
static void add_product(const struct quern_pass *pass, layer_plan *layer,
                        struct quern_planes inputs, const real *packed)
{
    GEMM(pass->count, layer->channels, layer->fan_in, 1, inputs.values, inputs.stride, 1,
         packed + layer->rows, 1, layer->row, 1, cells_of(pass, layer, 0), layer->stride);
}

static void apply_dense(const struct quern_pass *pass, layer_plan *layer, const real *packed)
{
    for (size_t i = 0; i < pass->count; i++)
        memcpy(cells_of(pass, layer, i), packed + layer->biases, layer->cells * sizeof(real));
    add_product(pass, layer, group_inputs(pass, layer), packed);
}

/* ReLU is pooling over an area of 1. */
static void dense_forward(const struct quern_pass *pass, layer_plan *layer)
{
    apply_dense(pass, layer, pass->weights);
    if (layer == last_layer(pass)) return;
    for (size_t i = 0; i < pass->count; i++) {
        real *cells = cells_of(pass, layer, i);
        kernels_of(pass)->pool(cells, 1, 1, layer->channels, cells, winners_of(pass, layer, i));
    }
}

/* How the cells change with the layer's own weights and, if `chained`, with its input. */
static void dense_tangent(const struct quern_pass *pass, layer_plan *layer, bool chained)
{
    apply_dense(pass, layer, pass->direction);
    if (chained) add_product(pass, layer, group_cells(pass, layer - 1), pass->weights);
    if (layer == last_layer(pass)) return;
    for (size_t i = 0; i < pass->count; i++) {
        real *cells = cells_of(pass, layer, i);
        kernels_of(pass)->gate(cells, input_of(pass, layer + 1, i), layer->cells, cells);
    }
}

/* Takes `count` planes of derivatives by the cells to derivatives by the cells `below`. Each plane
 * belongs to the same plane of `inputs`. */
static void dense_backward(const struct quern_pass *pass, layer_plan *layer,
                           struct quern_planes inputs, struct quern_planes cells,
                           struct quern_planes below, size_t count)
{
    const real *weights = pass->weights;
    GEMM(count, layer->fan_in, layer->channels, 1, cells.values, cells.stride, 1,
         weights + layer->rows, layer->row, 1, 0, below.values, below.stride);
    for (size_t r = 0; r < count; r++) {
        real *row = skip_planes(below, r).values;
        kernels_of(pass)->gate(row, skip_planes(inputs, r).values, layer->fan_in, row);
    }
}

static void dense_gradient(const struct quern_pass *pass, layer_plan *layer)
{
    struct quern_planes inputs = group_inputs(pass, layer), cells = group_cells(pass, layer);
    real *gradient = pass->gradient, one = 1;
    GEMM(layer->channels, layer->fan_in, pass->count, 1, cells.values, 1, cells.stride,
         inputs.values, inputs.stride, 1, 1, gradient + layer->rows, layer->row);
    kernels_of(pass)->blend(cells, pass->count, layer->channels, &one, 0, gradient + layer->biases);
}

#endif
