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

#define PORTABLE_NAME(name) name##_portable
const struct quern_convolution_kernels QUERN_APPLY(PORTABLE_NAME, QUERN_CONVOLUTION) = {
    1, convolve, pool, pick, unpool, gate, combine, correlate, scale, dot, blend};
