/* The passes through all layers, and the engine's table. Compiled once per precision. */
#include "cnn/engine/sample_gradients.h"
#include "cnn/engine/tangent_kernel.h"

static const void *choose_kernels(enum quern_isa isa, size_t *lanes)
{
    const struct quern_convolution_kernels *kernels =
        QUERN_APPLY(QUERN_KERNELS_FOR, isa, QUERN_CONVOLUTION);
    *lanes = kernels->lanes;
    return kernels;
}

/* ---- Weights ---- */

static void pack_panels(const struct quern_network_plan *plan, layer_plan *layer, const real *rows,
                        real *panels)
{
    size_t lanes = plan->lanes, fan_in = layer->fan_in;
    for (size_t c = 0; c < layer->channels; c++, rows += layer->row) {
        real *lane = panels + (c - c % lanes) * fan_in + c % lanes;
        for (size_t k = 0; k < fan_in; k++)
            lane[k * lanes] = rows[layer->slots[k]];
    }
}

static void pack(const struct quern_network_plan *plan, const double *flat, bool forward,
                 void *packed)
{
    for (layer_plan *layer = plan->layers; layer < plan->layers + plan->layer_count; layer++) {
        real *rows = (real *)packed + layer->rows, *panels = (real *)packed + layer->panels;
        for (size_t c = 0; c < layer->channels; c++)
            for (size_t k = 0; k < layer->fan_in; k++)
                rows[c * layer->row + layer->slots[k]] = (real)*flat++;
        for (size_t c = 0; c < layer->channels; c++)
            ((real *)packed)[layer->biases + c] = (real)*flat++;
        if (layer->convolution && (forward || !layer->sparse))
            (layer->winograd ? pack_winograd : pack_panels)(plan, layer, rows, panels);
    }
}

static void drain(const struct quern_pass *pass, double *flat)
{
    real *gradient = pass->gradient;
    for (layer_plan *layer = pass->plan->layers; layer <= last_layer(pass); layer++) {
        for (size_t c = 0; c < layer->channels; c++)
            for (size_t k = 0; k < layer->fan_in; k++)
                *flat++ += (double)gradient[gradient_index(layer, c, k)];
        for (size_t c = 0; c < layer->channels; c++)
            *flat++ += (double)gradient[layer->biases + c];
    }
    memset(gradient, 0, pass->plan->gradient_values * sizeof(real));
}

/* ---- Forward ---- */

static void load(const struct quern_pass *pass, size_t sample, const double *image)
{
    layer_plan *layer = pass->plan->layers;
    struct quern_extent in = layer->in;
    real *input = input_of(pass, layer, sample);
    memset(input, 0, layer->plane * sizeof(real));
    for (size_t c = 0; c < in.channels; c++) {
        for (size_t y = 0; y < in.height; y++) {
            real *row = input + padded_row(layer, y) + c;
            for (size_t x = 0; x < in.width; x++)
                row[x * in.channels] = (real)*image++;
        }
    }
}

static real *outputs_of(const struct quern_pass *pass, size_t sample)
{
    return (real *)(record_of(pass, sample) + pass->plan->record_outputs);
}

static void forward(const struct quern_pass *pass, enum quern_listing listing)
{
    for (layer_plan *layer = pass->plan->layers; layer <= last_layer(pass); layer++) {
        if (!layer->convolution) dense_forward(pass, layer);
        for (size_t i = 0; i < pass->count; i++) {
            if (layer->convolution) convolution_forward(pass, layer, i, listing);
            if (layer == last_layer(pass))
                memcpy(outputs_of(pass, i), cells_of(pass, layer, i), layer->cells * sizeof(real));
            else
                pad(layer + 1, cells_of(pass, layer, i), input_of(pass, layer + 1, i));
        }
    }
}

static void read_outputs(const struct quern_pass *pass, size_t sample, double *outputs)
{
    for (size_t r = 0; r < pass->plan->outputs; r++)
        outputs[r] = (double)outputs_of(pass, sample)[r];
}

/* ---- Products ----
 *
 * Without stored Jacobians, tangents and derivatives are chained from layer to layer. With them,
 * each layer's cells are joined to the outputs directly. */

static void tangent(const struct quern_pass *pass)
{
    for (layer_plan *layer = pass->plan->layers; layer <= last_layer(pass); layer++) {
        bool chained = !pass->stored && layer != pass->plan->layers;
        if (layer->convolution)
            for (size_t i = 0; i < pass->count; i++)
                convolution_tangent(pass, layer, i, chained);
        else
            dense_tangent(pass, layer, chained);
    }
}

static void read_tangent(const struct quern_pass *pass, size_t sample, double *jv)
{
    layer_plan *last = last_layer(pass);
    for (size_t r = 0; r < last->cells; r++)
        jv[r] = (double)cells_of(pass, last, sample)[r];
    if (!pass->stored) return;
    for (layer_plan *layer = pass->plan->layers; layer < last; layer++) {
        struct quern_planes jacobian = jacobian_of(pass, layer, sample);
        for (size_t r = 0; r < last->cells; r++)
            jv[r] += (double)kernels_of(pass)->dot(skip_planes(jacobian, r).values,
                                                   cells_of(pass, layer, sample), layer->cells);
    }
}

static void seed(const struct quern_pass *pass, size_t sample, const double *u)
{
    layer_plan *last = last_layer(pass);
    real *factors = cells_of(pass, last, sample);
    for (size_t r = 0; r < last->cells; r++)
        factors[r] = (real)u[r];
    if (!pass->stored) return;
    for (layer_plan *layer = pass->plan->layers; layer < last; layer++) {
        real *cells = cells_of(pass, layer, sample);
        memset(cells, 0, layer->cells * sizeof(real));
        kernels_of(pass)->blend(jacobian_of(pass, layer, sample), last->cells, layer->cells,
                                factors, 1, cells);
    }
}

static void chain(const struct quern_pass *pass)
{
    for (layer_plan *layer = last_layer(pass); layer > pass->plan->layers; layer--) {
        struct quern_planes cells = group_cells(pass, layer), below = group_cells(pass, layer - 1);
        if (layer->convolution)
            for (size_t i = 0; i < pass->count; i++)
                convolution_backward(pass, layer, i, skip_planes(cells, i), skip_planes(below, i),
                                     1);
        else
            dense_backward(pass, layer, group_inputs(pass, layer), cells, below, pass->count);
    }
}

static void backward(const struct quern_pass *pass)
{
    if (!pass->stored) chain(pass);
    for (layer_plan *layer = pass->plan->layers; layer <= last_layer(pass); layer++) {
        if (layer->convolution)
            for (size_t i = 0; i < pass->count; i++)
                convolution_gradient(pass, layer, i);
        else
            dense_gradient(pass, layer);
    }
}

const struct quern_engine QUERN_REAL_NAME(quern_engine) = {
    .kernels = choose_kernels,
    .pack = pack,
    .drain = drain,
    .load = load,
    .forward = forward,
    .read_outputs = read_outputs,
    .tangent = tangent,
    .read_tangent = read_tangent,
    .seed = seed,
    .backward = backward,
    .chain = chain,
    .write_gradient = write_gradient,
    .gradient_square = gradient_square,
    .jacobians = jacobians,
    .write_layer = write_layer,
    .write_jacobian = write_jacobian,
    .sketch = sketch,
    .add_slice = add_slice,
    .add_strip = add_strip,
};
