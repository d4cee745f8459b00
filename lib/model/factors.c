#include "model/factors.h"

#include "base/alloc.h"
#include "base/sizes.h"
#include "kernels/gemm.h"

#include <float.h>
#include <math.h>
#include <string.h>

const float quern_zero_row[QUERN_MAX_RANK] = {0};

uint32_t quern_factors_stride(uint32_t rank)
{
    /* Whole vectors of any width, and whole cache lines, so that no two threads share one. */
    return (uint32_t)quern_round_up(rank, 16);
}

uint64_t quern_factors_bytes(uint32_t rank, const uint32_t count[2])
{
    return ((uint64_t)count[0] + count[1]) * (quern_factors_stride(rank) + 1) * sizeof(float);
}

quern_status quern_factors_alloc(struct quern_factors *factors, uint32_t rank,
                                 const uint32_t count[2], quern_error *err)
{
    *factors = (struct quern_factors){
        .rank = rank, .stride = quern_factors_stride(rank), .count = {count[0], count[1]}};
    for (int side = 0; side < 2; side++) {
        QUERN_CHECK(
            QUERN_NEW_ALIGNED(factors->rows[side], (uint64_t)count[side] * factors->stride, err));
        QUERN_CHECK(QUERN_NEW_ALIGNED(factors->biases[side], count[side], err));
    }
    return QUERN_OK;
}

void quern_factors_release(struct quern_factors *factors)
{
    for (int side = 0; side < 2; side++) {
        quern_free(factors->rows[side]);
        quern_free(factors->biases[side]);
    }
    *factors = (struct quern_factors){0};
}

void quern_factors_copy(struct quern_factors *to, const struct quern_factors *from)
{
    for (int side = 0; side < 2; side++) {
        size_t column_bytes = from->count[side] * sizeof(float);
        memcpy(to->rows[side], from->rows[side], column_bytes * from->stride);
        memcpy(to->biases[side], from->biases[side], column_bytes);
    }
}

void quern_gram(const float *rows, size_t stride, uint32_t rank, size_t count, float *gram)
{
    quern_syrk_f32(rank, count, rows, stride, gram);
    for (size_t i = 0; i < rank; i++)
        for (size_t j = 0; j < i; j++)
            gram[j * rank + i] = gram[i * rank + j];
}

float quern_norm(const struct quern_row_kernels *kernels, const float *row, uint32_t rank)
{
    float square = kernels->dot(row, row, rank);
    if (square > FLT_MIN / FLT_EPSILON && square < FLT_MAX) return sqrtf(square);
    double wide = 0;
    for (uint32_t k = 0; k < rank; k++)
        wide += (double)row[k] * row[k];
    return (float)fmin(sqrt(wide), FLT_MAX);
}
