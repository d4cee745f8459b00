/* The arithmetic of Gibbs sampling: normal numbers, the posterior of one row, and a regression on
 * sparse features. Nothing needs alignment, but rows are quickest on whole cache lines. */
#ifndef QUERN_KERNELS_GIBBS_H
#define QUERN_KERNELS_GIBBS_H

#include "base/random.h"
#include "kernels/isa.h"

enum {
    QUERN_STRIP = 16, /* floats in a cache line. A row is whole strips, and ends in its bias. */
    QUERN_NORMAL_BLOCK = 32, /* normal numbers are made so many at a time */
    QUERN_FEW_RATINGS = 16,  /* a row takes at most so many normal numbers beyond its width */
    QUERN_PACKED_ROWS = 64
};

/* The precision's diagonal is taken times this, which outweighs the rounding errors that could make
 * it indefinite. */
#define QUERN_DIAGONAL_GAIN (1 + 0x1p-18F)

/* A row x whose coordinates are independent and normal beforehand. Rating t then says that
 *
 *     targets[t] = x . (q with 1 for its bias) + q's bias + noise / roots[t],
 *
 * where q is row others[t] of `fixed`, and the noise is standard normal. */
struct quern_row_evidence {
    size_t width, count;
    const float *fixed; /* [][width] */
    const uint32_t *others;
    const float *targets, *roots;
    const float *prior_mean, *prior_deviation; /* [width]; where the second is 0, so is the first */
};

/* The rows that have one feature. Its value in row r = rows[t] is scales[r], times values[t] unless
 * `values` is NULL. */
struct quern_input_column {
    size_t count;
    const uint32_t *rows;
    const float *values, *scales;
};

struct quern_gibbs_kernels {
    /* `count` is a multiple of QUERN_NORMAL_BLOCK. */
    void (*normals)(struct quern_random *random, size_t count, float *out);

    /* Sets `mean` to the row's posterior mean. Sets `noise` to a linear function of `normals`,
     * [width + QUERN_FEW_RATINGS], that has the posterior's covariance. Kernel sets may differ in
     * which function. `scratch` has quern_posterior_scratch() floats. */
    void (*posterior)(const struct quern_row_evidence *row, const float *normals, float *scratch,
                      float *mean, float *noise);

    /* sum = the rows of `strip`, [][QUERN_STRIP], each times the feature's value. Returns the sum
     * of the squared values. */
    float (*correlate)(const struct quern_input_column *column, const float *strip, float *sum);

    /* Takes `step` times the feature's value from those rows. */
    void (*subtract)(const struct quern_input_column *column, const float *step, float *strip);
};

QUERN_DECLARE_KERNELS(struct quern_gibbs_kernels, quern_gibbs);

static inline size_t quern_posterior_scratch(size_t width)
{
    return (width + QUERN_PACKED_ROWS + 2) * width;
}

static inline float quern_input_value(const struct quern_input_column *column, size_t t)
{
    float scale = column->scales[column->rows[t]];
    return column->values ? scale * column->values[t] : scale;
}

#endif
