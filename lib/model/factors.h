/* Rows of factors, and their biases, in memory and in the units of the data. */
#ifndef QUERN_MODEL_FACTORS_H
#define QUERN_MODEL_FACTORS_H

#include "kernels/rows.h"

#include <quern/model_spec.h>

struct quern_factors {
    uint32_t rank;
    uint32_t stride;   /* floats in a row: whole vectors, the padding being 0 */
    uint32_t count[2]; /* by quern_side */
    float *rows[2];    /* [count][stride], aligned to 64 */
    float *biases[2];  /* [count] */
};

uint32_t quern_factors_stride(uint32_t rank);
uint64_t quern_factors_bytes(uint32_t rank, const uint32_t count[2]);

/* Allocates the arrays and leaves them unset. Release after a failure too. */
quern_status quern_factors_alloc(struct quern_factors *factors, uint32_t rank,
                                 const uint32_t count[2], quern_error *err);
void quern_factors_release(struct quern_factors *factors);

/* Between two of one shape. */
void quern_factors_copy(struct quern_factors *to, const struct quern_factors *from);

static inline float *quern_factors_row(const struct quern_factors *factors, quern_side side,
                                       uint32_t index)
{
    return factors->rows[side] + (size_t)index * factors->stride;
}

/* gram = rows' rows, of rank x rank. */
void quern_gram(const float *rows, size_t stride, uint32_t rank, size_t count, float *gram);

/* The norm of a row, however large or small its elements. */
float quern_norm(const struct quern_row_kernels *kernels, const float *row, uint32_t rank);

extern const float quern_zero_row[QUERN_MAX_RANK];

#endif
