/* Making the sketches of cnn/tangent_kernel.h, and summing their products. */
#ifndef QUERN_CNN_ENGINE_TANGENT_KERNEL_H
#define QUERN_CNN_ENGINE_TANGENT_KERNEL_H

#include "cnn/engine/jacobian.h"

/* Gram matrices are summed over pieces of rows of which a tile's fit the first-level cache, and
 * over so many rows of the right side as fit the second. */
enum { GRAM_DEPTH = 4096 / sizeof(real), GRAM_ROWS = 60 };

/* ---- Sketching ---- */

static void sketch_winners(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                           const struct quern_layer_sketch *part, unsigned char *sketch)
{
    struct quern_planes cells = jacobian_of(pass, layer, sample);
    uint32_t *starts = (uint32_t *)(sketch + part->starts);
    struct quern_term *terms = (struct quern_term *)(sketch + part->terms);
    real *factors = (real *)(sketch + part->factors);
    size_t outputs = pass->plan->outputs;
    memcpy(sketch + part->input, input_of(pass, layer, sample), layer->plane * sizeof(real));
    quern_list_channels(layer, winners_of(pass, layer, sample), starts, terms);
    /* A channel's factors lie together, so that a slice reads no others. */
    for (size_t t = 0; t < starts[layer->channels]; t++) {
        for (size_t r = 0; r < outputs; r++)
            factors[t * outputs + r] = skip_planes(cells, r).values[terms[t].cell];
        terms[t].cell = (uint32_t)(t * outputs);
    }
}

static void sketch_dense(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                         const struct quern_layer_sketch *part, unsigned char *sketch)
{
    memcpy(sketch + part->input, input_of(pass, layer, sample), layer->plane * sizeof(real));
    if (layer == last_layer(pass)) return;
    struct quern_planes cells = jacobian_of(pass, layer, sample);
    real *factors = (real *)(sketch + part->factors);
    memset(factors, 0, pass->plan->outputs * layer->wide * sizeof(real));
    for (size_t r = 0; r < pass->plan->outputs; r++)
        memcpy(factors + r * layer->wide, skip_planes(cells, r).values,
               layer->cells * sizeof(real));
}

static void sketch(const struct quern_pass *pass, size_t sample,
                   const struct quern_sketch_plan *plan, unsigned char *out)
{
    struct quern_planes direct = {(real *)(out + plan->direct), plan->columns};
    real one = 1;
    jacobians(pass, sample, 0);
    memset(direct.values, 0, pass->plan->outputs * direct.stride * sizeof(real));
    for (uint32_t m = 0; m < pass->plan->layer_count; m++) {
        layer_plan *layer = &pass->plan->layers[m];
        const struct quern_layer_sketch *part = &plan->layers[m];
        if (!layer->convolution) {
            sketch_dense(pass, layer, sample, part, out);
            continue;
        }
        struct quern_planes columns = {direct.values + part->column, direct.stride};
        if (!part->slice) {
            write_convolution(pass, layer, sample, columns);
            continue;
        }
        sketch_winners(pass, layer, sample, part, out);
        for (size_t r = 0; r < pass->plan->outputs; r++) {
            struct quern_planes cells = {skip_planes(jacobian_of(pass, layer, sample), r).values,
                                         layer->channels};
            kernels_of(pass)->blend(cells, layer->windows, layer->channels, &one, 0,
                                    skip_planes(columns, r).values);
        }
    }
}

/* ---- Gram matrices ---- */

static void add_gram(const struct quern_pass *pass, struct quern_rows left, struct quern_rows right,
                     size_t depth, bool lower, double *out, size_t stride)
{
    size_t lanes = pass->plan->lanes;
    for (size_t piece; depth > 0; depth -= piece, left.values += piece, right.values += piece) {
        piece = quern_round_up(quern_div_up(depth, quern_div_up(depth, GRAM_DEPTH)), lanes);
        for (size_t j = 0; j < right.count; j += GRAM_ROWS) {
            struct quern_rows some = {right.values, right.stride, right.indices + j,
                                      quern_min(right.count - j, GRAM_ROWS)};
            kernels_of(pass)->gram(&left, &some, piece, lower, out, stride);
        }
    }
}

/* ---- A slice of a convolution ---- */

/* A run of a row takes whole vectors, and so some inputs from beyond the filter. */
static void clear_overhang(layer_plan *layer, real *row)
{
    size_t run = layer->row / layer->info->filter, used = layer->fan_in / layer->info->filter;
    for (size_t start = 0; used < run && start < layer->row; start += run)
        memset(row + start + used, 0, (run - used) * sizeof(real));
}

/* Rebuilds `count` channels from `first`, for the samples of one side that they are alive in. */
static struct quern_rows rebuild(const struct quern_pass *pass, const struct quern_pairing *pairing,
                                 int side, uint32_t m, size_t first, size_t count)
{
    const struct quern_sketch_plan *plan = pairing->plan;
    const struct quern_layer_sketch *part = &plan->layers[m];
    const struct quern_block *block = side ? pairing->right : pairing->left;
    layer_plan *layer = &pass->plan->layers[m];
    size_t outputs = pass->plan->outputs, depth = count * layer->row, alive = 0;
    for (size_t i = 0; i < block->count; i++) {
        unsigned char *sketch = block->sketches + i * plan->bytes;
        struct quern_sparse sparse =
            patches_into_rows(pass, layer, (const uint32_t *)(sketch + part->starts) + first,
                              (const struct quern_term *)(sketch + part->terms), count);
        if (sparse.starts[0] == sparse.starts[count]) continue;
        struct quern_planes out = {(real *)pairing->panels[side] + i * plan->rows * plan->panel_row,
                                   plan->rows > 1 ? plan->panel_row : depth};
        /* Patches are read in no order that the hardware would foresee. */
        for (size_t k = 0; k < layer->padded * sizeof(real); k += 64)
            __builtin_prefetch(sketch + part->input + k, 0, 2);
        memset(out.values, 0, outputs * out.stride * sizeof(real));
        kernels_of(pass)->combine(&sparse, (const real *)(sketch + part->input),
                                  (struct quern_planes){(real *)(sketch + part->factors), 1}, out,
                                  outputs);
        for (size_t r = 0; layer->row > layer->fan_in && r < outputs; r++)
            for (size_t c = 0; c < count; c++)
                clear_overhang(layer, skip_planes(out, r).values + c * layer->row);
        for (size_t r = 0; r < plan->rows; r++)
            pairing->alive[side][alive++] = (uint32_t)(i * plan->rows + r);
    }
    return (struct quern_rows){pairing->panels[side], plan->panel_row, pairing->alive[side], alive};
}

static void add_slice(const struct quern_pass *pass, const struct quern_pairing *pairing,
                      uint32_t m, size_t first, double *sums)
{
    const struct quern_sketch_plan *plan = pairing->plan;
    layer_plan *layer = &pass->plan->layers[m];
    size_t count = quern_min(plan->layers[m].slice, layer->channels - first);
    bool same = pairing->left == pairing->right;
    struct quern_rows left = rebuild(pass, pairing, 0, m, first, count);
    struct quern_rows right = same ? left : rebuild(pass, pairing, 1, m, first, count);
    add_gram(pass, left, right, plan->folded * count * layer->row, same, sums,
             pairing->right->count * plan->rows);
}

/* ---- What the sketches hold as it is ---- */

/* Some samples of the left block, against those of the right that they need. */
struct strip {
    const struct quern_pass *pass;
    const struct quern_pairing *pairing;
    size_t first, count, others;
    size_t stride; /* of sums */
};

/* Adds the products of the arrays [rows][depth] that start at `offset` in each sketch. */
static void add_kept(const struct strip *strip, size_t offset, size_t rows, size_t depth,
                     double *sums)
{
    const struct quern_pairing *pairing = strip->pairing;
    size_t bytes = pairing->plan->bytes, apart = bytes / sizeof(real);
    const real *left = (const real *)(pairing->left->sketches + strip->first * bytes + offset);
    const real *right = (const real *)(pairing->right->sketches + offset);
    if (rows == 1) {
        add_gram(strip->pass, (struct quern_rows){left, apart, pairing->counting, strip->count},
                 (struct quern_rows){right, apart, pairing->counting, strip->others}, depth, false,
                 sums, strip->stride);
        return;
    }
    for (size_t j = 0; j < strip->others; j++)
        for (size_t i = 0; i < strip->count; i++)
            add_gram(strip->pass,
                     (struct quern_rows){left + i * apart, depth, pairing->counting, rows},
                     (struct quern_rows){right + j * apart, depth, pairing->counting, rows}, depth,
                     false, sums + (i * strip->stride + j) * rows, strip->stride);
}

static void add_dense(const struct strip *strip, uint32_t m, double *sums)
{
    const struct quern_pairing *pairing = strip->pairing;
    const struct quern_sketch_plan *plan = pairing->plan;
    layer_plan *layer = &strip->pass->plan->layers[m];
    size_t rows = plan->rows, stride = strip->stride;
    bool last = layer == last_layer(strip->pass);
    memset(pairing->inputs, 0, strip->count * stride * sizeof(double));
    add_kept(strip, plan->layers[m].input, 1,
             quern_round_up(layer->fan_in, strip->pass->plan->lanes), pairing->inputs);
    if (!last) {
        memset(pairing->factors, 0, strip->count * rows * stride * sizeof(double));
        add_kept(strip, plan->layers[m].factors, rows, plan->folded * layer->wide,
                 pairing->factors);
    }
    for (size_t row = 0; row < strip->count * rows; row++) {
        const double *inputs = pairing->inputs + row / rows * stride;
        for (size_t j = 0, at = row * stride; j < strip->others; j++, at += rows) {
            double input = inputs[j] + 1; /* the bias is a weight on an input of 1 */
            if (last) sums[at + row % rows] += input * (double)plan->folded;
            for (size_t s = 0; !last && s < rows; s++)
                sums[at + s] += input * pairing->factors[at + s];
        }
    }
}

static void add_strip(const struct quern_pass *pass, const struct quern_pairing *pairing,
                      size_t first, size_t count, double *sums)
{
    const struct quern_sketch_plan *plan = pairing->plan;
    size_t others = pairing->left == pairing->right ? first + count : pairing->right->count;
    struct strip strip = {pass, pairing, first, count, others, pairing->right->count * plan->rows};
    add_kept(&strip, plan->direct, plan->rows, plan->folded * plan->columns, sums);
    for (uint32_t m = pass->plan->shape->info.convolutions; m < pass->plan->layer_count; m++)
        add_dense(&strip, m, sums);
}

#endif
