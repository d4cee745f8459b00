/* Kernels over rows of factors, for scoring, selecting and solving. Nothing needs alignment or
 * padding. */
#ifndef QUERN_KERNELS_ROWS_H
#define QUERN_KERNELS_ROWS_H

#include "kernels/isa.h"

#include <stddef.h>
#include <stdint.h>

/* Some rows of a matrix: those at `indices`, or the first `count` if that is NULL. */
struct quern_picked {
    const float *matrix;
    size_t stride, width;
    const uint32_t *indices;
    size_t count;
};

static inline const float *quern_picked_row(const struct quern_picked *rows, size_t i)
{
    return rows->matrix + (rows->indices ? rows->indices[i] : i) * rows->stride;
}

struct quern_soft_count {
    float count;     /* the sum of step(t) */
    float steepness; /* of step'(t) */
    float moment;    /* of t step'(t) */
};

struct quern_row_kernels {
    float (*dot)(const float *a, const float *b, size_t count);

    /* out[i] = dot(x, row i), to the last bit. */
    void (*dots)(const struct quern_picked *rows, const float *x, float *out);

    /* sum += weights[i] * row i, for all i. */
    void (*combine)(const struct quern_picked *rows, const float *weights, float *sum);

    /* out = a x + b y. `out` may be x or y. */
    void (*blend)(float a, const float *x, float b, const float *y, size_t count, float *out);

    /* Lists each i for which a[i] + b[i] >= least, and returns how many there are. */
    size_t (*collect)(const float *a, const float *b, size_t count, float least, uint32_t *found);

    /* Of up to 2^24 values, counts those that are at least bounds[0], and bounds[1]. */
    void (*count_from)(const float *values, size_t count, const float bounds[2], uint32_t out[2]);

    /* Counts the values above `level` by a smooth step of t = (value - level) * scale, which goes
     * from 0 at t = -1 to 1 at t = 1 as (2 + 3 t - t^3) / 4. Sets steepness[i] to its slope. */
    struct quern_soft_count (*soft_count)(const float *values, size_t count, float level,
                                          float scale, float *steepness);
};

QUERN_DECLARE_KERNELS(struct quern_row_kernels, quern_rows);

/* The kernels for rows of this width. A row narrower than a vector would get plain loops. */
static inline const struct quern_row_kernels *quern_row_kernels_select(size_t width)
{
    enum quern_isa isa = quern_isa_select();
    if (width < 16 && isa > QUERN_ISA_AVX2) isa = QUERN_ISA_AVX2;
    if (width < 8 && isa > QUERN_ISA_BASELINE) isa = QUERN_ISA_BASELINE;
    return QUERN_KERNELS_FOR(isa, quern_rows);
}

#endif
