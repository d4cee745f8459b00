/* Householder reflections make the matrix tridiagonal, and shifted QR steps make that diagonal. */
#include "solvers/eigen.h"

#include "base/machine.h"
#include "kernels/als.h"
#include "model/factors.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 30 }; /* for one eigenvalue; two or three are usual */

/* The matrix is scaled so that its largest element is 1. Less than this counts as 0. */
static const float NEGLIGIBLE = FLT_EPSILON / 16;

struct reduction {
    const struct quern_row_kernels *rows;
    const struct quern_als_kernels *als;
    size_t n, stride;
    float *matrix, *vectors;
    double diagonal[QUERN_MAX_RANK], beside[QUERN_MAX_RANK]; /* beside[i] joins i and i + 1 */
};

/* Clears row i beyond its element i + 1 by the reflection I - v v', and leaves v in their place. */
static void reflect(struct reduction *r, size_t i)
{
    const size_t n = r->n, size = n - i - 1;
    float *v = r->matrix + i * n + i + 1, *rest = v + n, w[QUERN_MAX_RANK];
    const float norm = copysignf(sqrtf(r->rows->dot(v, v, size)), v[0]);
    if (fabsf(norm) < NEGLIGIBLE) {
        memset(v, 0, size * sizeof *v);
        return;
    }
    r->beside[i] = -norm;
    v[0] += norm;
    r->rows->blend(1 / sqrtf(norm * v[0]), v, 0, v, size, v);
    r->rows->dots(&(struct quern_picked){rest, n, size, NULL, size}, v, w);
    r->rows->blend(1, w, -r->rows->dot(v, w, size) / 2, v, size, w);
    for (size_t j = 0; j < size; j++, rest += n) {
        r->rows->blend(1, rest, -v[j], w, size, rest);
        r->rows->blend(1, rest, -w[j], v, size, rest);
    }
}

/* Last to first, so that each touches only a corner of the product. */
static void multiply_reflections(const struct reduction *r)
{
    memset(r->vectors, 0, r->n * r->stride * sizeof *r->vectors);
    for (size_t i = r->n; i-- > 0;) {
        const size_t size = r->n - i - 1;
        const float *v = r->matrix + i * r->n + i + 1;
        r->vectors[i * r->stride + i] = 1;
        for (size_t j = i + 1; j < r->n; j++) {
            float *row = r->vectors + j * r->stride + i + 1;
            r->rows->blend(1, row, -r->rows->dot(row, v, size), v, size, row);
        }
    }
}

/* One QR step on rows first to last, with Wilkinson's shift, by chasing a bulge down them. */
static void step(struct reduction *r, size_t first, size_t last)
{
    double *d = r->diagonal, *e = r->beside;
    const double half = (d[last - 1] - d[last]) / 2, square = e[last - 1] * e[last - 1];
    const double shift = d[last] - square / (half + copysign(sqrt(half * half + square), half));
    double kept = d[first] - shift, bulge = e[first];
    for (size_t k = first; k < last; k++) {
        const double length = sqrt(kept * kept + bulge * bulge);
        const double c = length > 0 ? kept / length : 1, s = length > 0 ? -bulge / length : 0;
        const double gap = d[k] - d[k + 1], moved = s * (s * gap + 2 * c * e[k]);
        if (k > first) e[k - 1] = length;
        d[k] -= moved;
        d[k + 1] += moved;
        kept = e[k] = c * s * gap + (c * c - s * s) * e[k];
        if (k + 1 < last) {
            bulge = -s * e[k + 1];
            e[k + 1] *= c;
        }
        float *row = r->vectors + k * r->stride;
        r->als->rotate((float)c, (float)s, row, row + r->stride, r->stride);
    }
}

static void diagonalize(struct reduction *r)
{
    for (size_t last = r->n; last-- > 1;) {
        for (int steps = 0; steps < MOST_STEPS; steps++) {
            size_t first = last;
            while (first > 0 && fabs(r->beside[first - 1]) > NEGLIGIBLE)
                first--;
            if (first == last) break;
            step(r, first, last);
        }
    }
}

void quern_eigen(float *matrix, uint32_t n, float *values, float *vectors)
{
    struct reduction r = {.rows = quern_row_kernels_select(n),
                          .als = QUERN_KERNELS_FOR(quern_isa_select(), quern_als),
                          .n = n,
                          .stride = quern_factors_stride(n),
                          .matrix = matrix};
    r.vectors = vectors;
    const uint64_t mode = quern_float_mode_enter();
    float largest = FLT_MIN;
    for (size_t i = 0; i < n; i++)
        largest = fmaxf(largest, matrix[i * n + i]);
    r.rows->blend(1 / largest, matrix, 0, matrix, r.n * n, matrix);
    for (size_t i = 0; i < n; i++) {
        r.diagonal[i] = matrix[i * n + i];
        if (i + 1 < n) reflect(&r, i);
    }
    multiply_reflections(&r);
    diagonalize(&r);
    for (size_t i = 0; i < r.stride; i++)
        values[i] = r.diagonal[i] < 0 ? 0 : (float)r.diagonal[i] * largest;
    quern_float_mode_restore(mode);
}
