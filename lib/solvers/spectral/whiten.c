#include "solvers/spectral/whiten.h"

#include "kernels/rows.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* A column with less than this share of its square left over is rounding error. */
static const float LEAST_PIVOT = 1e-5F;

/* Cholesky, in place, leaving zeros above the diagonal and in the columns of failed pivots. */
static void factorize(const struct quern_row_kernels *kernels, float *matrix, size_t n)
{
    float largest = 0;
    for (size_t i = 0; i < n; i++)
        largest = fmaxf(largest, matrix[i * n + i]);
    for (size_t i = 0; i < n; i++) {
        float *row = matrix + i * n;
        for (size_t j = 0; j < i; j++) {
            const float *above = matrix + j * n;
            row[j] = above[j] > 0 ? (row[j] - kernels->dot(row, above, j)) / above[j] : 0;
        }
        const float pivot = row[i] - kernels->dot(row, row, i);
        const bool sound = pivot > LEAST_PIVOT * row[i] && pivot > 1e-11F * largest;
        row[i] = sound ? sqrtf(pivot) : 0;
        memset(row + i + 1, 0, (n - i - 1) * sizeof *row);
    }
}

void quern_whiten(float *gram, uint32_t n, float *out)
{
    const struct quern_row_kernels *kernels = quern_row_kernels_select(n);
    factorize(kernels, gram, n);
    memset(out, 0, (size_t)n * n * sizeof *out);
    for (size_t i = 0; i < n; i++) {
        const float *factor = gram + i * n;
        float *row = out + i * n;
        if (factor[i] == 0) continue;
        kernels->combine(&(struct quern_picked){out, n, i, NULL, i}, factor, row);
        kernels->blend(-1 / factor[i], row, 0, row, i, row);
        row[i] = 1 / factor[i];
    }
}
