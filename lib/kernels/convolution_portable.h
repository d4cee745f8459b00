/* The network kernels as plain loops: their explanation, and the oracle for the fast ones. Here a
 * vector is one value. Compiled once per precision. */
#include "kernels/convolution.h"

#include <math.h>

static void convolve(const struct quern_patches *patches, const real *filters, const real *biases,
                     size_t channels, real *sums)
{
    for (size_t q = 0; q < patches->positions; q++) {
        const real *patch = patches->image + patches->corners[q];
        for (size_t c = 0; c < channels; c++) {
            real sum = biases ? biases[c] : sums[q * channels + c];
            for (size_t k = 0; k < patches->size; k++)
                sum += patch[patches->taps[k]] * filters[c * patches->size + k];
            sums[q * channels + c] = sum;
        }
    }
}

/* A point is its first input, plus its second times `sign`. */
struct point {
    size_t first, second;
    real sign;
};

static struct point find_point(size_t filter, size_t index)
{
    static const struct point pieces[2][4] = {{{0, 1, -1}, {1, 1, 0}, {1, 2, -1}},
                                              {{0, 2, -1}, {1, 2, 1}, {2, 1, -1}, {1, 3, -1}}};
    size_t start = 0, size = quern_piece(filter);
    for (; index > size; size = quern_piece(filter - start)) {
        index -= size + 1;
        start += size;
    }
    struct point point = pieces[size - 2][index];
    return (struct point){start + point.first, start + point.second, point.sign};
}

static real along_row(const real *row, size_t channels, struct point x)
{
    return row[x.first * channels] + x.sign * row[x.second * channels];
}

static void transform(const struct quern_windows *windows, struct quern_planes points)
{
    size_t count = quern_points(windows->filter), channels = windows->channels;
    for (size_t p = 0; p < windows->count; p++) {
        const real *image = windows->image + windows->corners[p * QUERN_WINDOW_AREA];
        for (size_t k = 0; k < count * count; k++) {
            struct point y = find_point(windows->filter, k / count);
            struct point x = find_point(windows->filter, k % count);
            for (size_t c = 0; c < channels; c++)
                points.values[p * points.stride + k * channels + c] =
                    along_row(image + y.first * windows->line + c, channels, x) +
                    y.sign * along_row(image + y.second * windows->line + c, channels, x);
        }
    }
}

/* Sum 0 or 1 of the slots m[0], m[step], ... */
static real slot_sum(const real *m, size_t step, size_t which)
{
    return which ? m[step] - m[2 * step] - m[3 * step] : m[0] + m[step] + m[2 * step];
}

static void untransform(struct quern_planes slots, size_t windows, size_t channels, real *sums)
{
    for (size_t q = 0; q < windows * QUERN_WINDOW_AREA; q++) {
        for (size_t c = 0; c < channels; c++) {
            const real *m = slots.values + q / QUERN_WINDOW_AREA * channels + c;
            real rows[QUERN_AXIS_SLOTS];
            for (size_t y = 0; y < QUERN_AXIS_SLOTS; y++)
                rows[y] = slot_sum(m + y * QUERN_AXIS_SLOTS * slots.stride, slots.stride, q % 2);
            sums[q * channels + c] = slot_sum(rows, 1, q / 2 % 2);
        }
    }
}

static void pool(const real *sums, size_t windows, size_t area, size_t channels, real *values,
                 int32_t *winners)
{
    for (size_t p = 0; p < windows; p++) {
        for (size_t c = 0; c < channels; c++) {
            real best = 0;
            int32_t winner = QUERN_NO_WINNER;
            for (size_t w = 0; w < area; w++) {
                real sum = sums[(p * area + w) * channels + c];
                if (sum > best || isnan(sum)) {
                    best = sum;
                    winner = (int32_t)w;
                }
            }
            values[p * channels + c] = best;
            winners[p * channels + c] = winner;
        }
    }
}

static void pick(const real *sums, size_t windows, size_t area, size_t channels, real *values,
                 const int32_t *winners)
{
    for (size_t p = 0; p < windows; p++) {
        for (size_t c = 0; c < channels; c++) {
            int32_t w = winners[p * channels + c];
            values[p * channels + c] =
                w == QUERN_NO_WINNER ? 0 : sums[(p * area + (size_t)w) * channels + c];
        }
    }
}

static void unpool(const real *values, const int32_t *winners, size_t windows, size_t area,
                   size_t channels, real *filters)
{
    for (size_t c = 0; c < channels; c++)
        for (size_t p = 0; p < windows; p++)
            for (size_t w = 0; w < area; w++)
                *filters++ = winners[p * channels + c] == (int32_t)w ? values[p * channels + c] : 0;
}

static void gate(const real *in, const real *activations, size_t count, real *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = activations[i] > 0 ? in[i] : 0;
}

static void combine(const struct quern_sparse *sparse, const real *source,
                    struct quern_planes factors, struct quern_planes target, size_t planes)
{
    for (size_t r = 0; r < planes; r++) {
        for (size_t l = 0; l < sparse->lists; l++) {
            real *row = target.values + r * target.stride + sparse->targets[l];
            for (size_t t = sparse->starts[l]; t < sparse->starts[l + 1]; t++) {
                struct quern_term term = sparse->terms[t];
                real factor = factors.values[r * factors.stride + term.cell];
                for (size_t k = 0; k < sparse->vectors; k++)
                    row[sparse->target_steps[k]] +=
                        factor * source[term.row + sparse->source_steps[k]];
            }
        }
    }
}

static void correlate(const struct quern_sparse *sparse, const real *source, const real *target,
                      const real *biases, real *out)
{
    for (size_t l = 0; l < sparse->lists; l++) {
        const real *row = target + sparse->targets[l];
        for (size_t t = sparse->starts[l]; t < sparse->starts[l + 1]; t++) {
            struct quern_term term = sparse->terms[t];
            real sum = biases ? biases[l] : out[term.cell];
            for (size_t k = 0; k < sparse->vectors; k++)
                sum += row[sparse->target_steps[k]] * source[term.row + sparse->source_steps[k]];
            out[term.cell] = sum;
        }
    }
}

static void scale(const real *in, real factor, size_t count, real *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = factor * in[i];
}

static real dot(const real *a, const real *b, size_t count)
{
    real sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void blend(struct quern_planes matrix, size_t rows, size_t columns, const real *factors,
                  size_t factor_step, real *out)
{
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0; i < columns; i++)
            out[i] += factors[r * factor_step] * matrix.values[r * matrix.stride + i];
}

static void gram(const struct quern_rows *left, const struct quern_rows *right, size_t depth,
                 bool lower, double *out, size_t stride)
{
    for (const uint32_t *i = left->indices; i < left->indices + left->count; i++)
        for (const uint32_t *j = right->indices; j < right->indices + right->count; j++)
            if (!lower || *j <= *i)
                out[*i * stride + *j] += (double)dot(left->values + *i * left->stride,
                                                     right->values + *j * right->stride, depth);
}

static void make_quads(const real *image, size_t count, size_t right, size_t down, real *quads)
{
    for (size_t i = 0; i < 4 * count; i++)
        quads[i] = image[i / 4 + i % 2 * right + i / 2 % 2 * down];
}

static real winning_input(const struct quern_quads *quads, size_t cell, size_t k)
{
    size_t quad = (size_t)quads->corners[cell / quads->channels * 4] + quads->taps[k];
    return quads->values[4 * quad + (size_t)quads->winners[cell]];
}

static void convolve_quads(const struct quern_quads *quads, const real *filters, const real *biases,
                           real *cells)
{
    for (size_t cell = 0; cell < quads->windows * quads->channels; cell++) {
        size_t c = cell % quads->channels;
        bool alive = quads->winners[cell] != QUERN_NO_WINNER;
        real sum = biases ? biases[c] : cells[cell];
        for (size_t k = 0; alive && k < quads->size; k++)
            sum += winning_input(quads, cell, k) * filters[c * quads->size + k];
        cells[cell] = alive ? sum : 0;
    }
}

static void sum_quads(const struct quern_quads *quads, const real *cells, real *sums)
{
    for (size_t cell = 0; cell < quads->windows * quads->channels; cell++)
        for (size_t k = 0; quads->winners[cell] != QUERN_NO_WINNER && k < quads->size; k++)
            sums[k * quads->channels + cell % quads->channels] +=
                cells[cell] * winning_input(quads, cell, k);
}

#define PORTABLE_NAME(name) name##_portable
const struct quern_convolution_kernels QUERN_APPLY(PORTABLE_NAME, QUERN_CONVOLUTION) = {
    1,      convolve, transform,  untransform,    pool,     pick,
    unpool, gate,     combine,    correlate,      scale,    dot,
    blend,  gram,     make_quads, convolve_quads, sum_quads};
