/* Kernels for implicit ALS. Rows of factors, and the vectors that go with them, are whole multiples
 * of 16 floats wide. */
#ifndef QUERN_KERNELS_ALS_H
#define QUERN_KERNELS_ALS_H

#include "kernels/isa.h"

#include <stddef.h>
#include <stdint.h>

enum { QUERN_ALS_TERMS = 4 }; /* a pass takes a multiple of this many */

/* A sum of  weight z^2 / 2 - target z,  where z is the product of x and a row of `matrix`. */
struct quern_als_terms {
    const float *matrix;
    size_t width, count;
    const uint32_t *rows;
    const float *weights, *targets;
    const uint32_t *soon; /* rows to prefetch, one with each term */
    size_t soon_count;
};

struct quern_als_kernels {
    /* Adds the gradient at x to `sum`, and returns the sum of  weight z^2 - 2 target z + target. */
    float (*gradient)(const struct quern_als_terms *terms, const float *x, float *sum);

    /* Adds the Hessian times x to `sum`, unless that is NULL. Returns the sum of  weight z^2. */
    float (*curvature)(const struct quern_als_terms *terms, const float *x, float *sum);

    /* out[k] = (shift + diagonal[k]) x[k]. Returns the product of `out` and x. */
    float (*multiply)(const float *diagonal, float shift, const float *x, size_t width, float *out);

    /* out[k] = x[k] / (shift + diagonal[k]). Returns the product of `out` and x. */
    float (*divide)(const float *diagonal, float shift, const float *x, size_t width, float *out);

    /* (a, b) = (c a - s b, s a + c b). */
    void (*rotate)(float c, float s, float *a, float *b, size_t width);
};

QUERN_DECLARE_KERNELS(struct quern_als_kernels, quern_als);

#endif
