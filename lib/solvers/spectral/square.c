#include "solvers/spectral/square.h"

#include "kernels/rows.h"
#include "model/blend/blend.h"

#include <math.h>
#include <string.h>

enum { MOST_SWEEPS = 12 };

/* A column with less than this share of its square left over is rounding error. */
static const float LEAST_PIVOT = 1e-5F;
/* Rows count as orthogonal below this cosine. Coordinates are weighed in bands, so that is ample.
 */
static const float LEAST_COSINE = 2e-3F;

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

void quern_square_whiten(float *gram, uint32_t n, float *out)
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

/* Makes two rows orthogonal, the first the longer. Returns false if they were already. */
static bool rotate(const struct quern_row_kernels *kernels, float *a, float *b, size_t n,
                   float *square_a, float *square_b)
{
    const float product = kernels->dot(a, b, n);
    if (fabsf(product) <= LEAST_COSINE * sqrtf(*square_a) * sqrtf(*square_b) &&
        *square_a >= *square_b)
        return false;
    const float angle = atan2f(2 * product, *square_a - *square_b) / 2;
    const float c = cosf(angle), s = sinf(angle), sum = *square_a + *square_b;
    float first[QUERN_BLEND_RANK];
    kernels->blend(c, a, s, b, n, first);
    kernels->blend(-s, a, c, b, n, b);
    memcpy(a, first, n * sizeof *a);
    *square_a = c * c * *square_a + 2 * c * s * product + s * s * *square_b;
    *square_b = fmaxf(sum - *square_a, 0);
    return true;
}

/* One-sided Jacobi: with matrix = L L', rotating L's columns until they are orthogonal leaves the
 * eigenvectors, each as long as the root of its eigenvalue. */
quern_status quern_square_eigenvectors(float *matrix, uint32_t n, float *out,
                                       const struct quern_job *job, quern_error *err)
{
    const struct quern_row_kernels *kernels = quern_row_kernels_select(n);
    float squares[QUERN_BLEND_RANK];
    factorize(kernels, matrix, n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            out[i * n + j] = matrix[j * n + i];
    bool moved = true;
    for (int sweep = 0; moved && sweep < MOST_SWEEPS; sweep++) {
        QUERN_CHECK(quern_report(job->progress, job->user, "ordering factors", (uint64_t)sweep,
                                 MOST_SWEEPS, err));
        moved = false;
        for (size_t i = 0; i < n; i++)
            squares[i] = kernels->dot(out + i * n, out + i * n, n);
        for (size_t i = 0; i < n; i++)
            for (size_t j = i + 1; j < n; j++)
                moved |= squares[j] > 0 &&
                         rotate(kernels, out + i * n, out + j * n, n, &squares[i], &squares[j]);
    }
    for (float *row = out; row < out + (size_t)n * n; row += n) {
        const float square = kernels->dot(row, row, n);
        kernels->blend(square > 1e-30F ? 1 / sqrtf(square) : 0, row, 0, row, n, row);
    }
    return QUERN_OK;
}
