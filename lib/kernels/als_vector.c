/* The kernels of implicit ALS on vectors. A pass scores a few rows and adds them up at once, while
 * they are in L1. */
#include "kernels/als.h"
#include "kernels/vector_math.h"

#include <stdbool.h>

enum { LANES = QUERN_FLOATS, LINE = 16, QUAD = QUERN_ALS_TERMS, GROUP = 2 * QUAD };

typedef float quad __attribute__((vector_size(QUAD * sizeof(float))));

enum pass { GRADIENT, HESSIAN, CURVATURE };

QUERN_INLINE quad quad_load(const float *from)
{
    quad q;
    memcpy(&q, from, sizeof q);
    return q;
}

/* Lane n is the sum of vector n. */
QUERN_INLINE quad sum_four(const vfloat v[QUAD])
{
    const vfloat folded = vfloat_fold_four(v);
    quad parts[LANES / QUAD];
    memcpy(parts, &folded, sizeof folded);
    QUERN_UNROLL
    for (int i = LANES / QUAD - 1; i > 0; i--)
        parts[i / 2] += parts[i];
    return parts[0];
}

QUERN_INLINE void score(const float *const *rows, size_t count, const float *x, size_t width,
                        vfloat *sums)
{
    for (size_t line = 0; line < width; line += LINE) {
        QUERN_UNROLL
        for (size_t k = 0; k < LINE; k += LANES) {
            const vfloat part = vfloat_held(vfloat_load(x + line + k));
            QUERN_UNROLL
            for (size_t r = 0; r < count; r++)
                sums[r] += part * vfloat_load(rows[r] + line + k);
        }
    }
}

QUERN_INLINE void add_rows(const float *const *rows, size_t count, const float *slopes,
                           size_t width, float *sum)
{
    vfloat weights[GROUP];
    QUERN_UNROLL
    for (size_t r = 0; r < count; r++)
        weights[r] = vfloat_splat(slopes[r]);
    for (size_t line = 0; line < width; line += LINE) {
        QUERN_UNROLL
        for (size_t k = 0; k < LINE; k += LANES) {
            vfloat part = vfloat_load(sum + line + k);
            QUERN_UNROLL
            for (size_t r = 0; r < count; r++)
                part += weights[r] * vfloat_load(rows[r] + line + k);
            vfloat_store(sum + line + k, part);
        }
    }
}

QUERN_INLINE void prefetch(const struct quern_als_terms *terms, size_t first, size_t end)
{
    for (size_t i = first; i < end && i < terms->soon_count; i++) {
        const float *row = terms->matrix + terms->soon[i] * terms->width;
#pragma GCC unroll 4
        for (size_t k = 0; k < terms->width; k += LINE)
            __builtin_prefetch(row + k);
    }
}

QUERN_INLINE quad take_group(const struct quern_als_terms *terms, enum pass kind, size_t first,
                             size_t count, const float *x, float *sum)
{
    const float *rows[GROUP];
    vfloat sums[GROUP] = {{0}};
    float slopes[GROUP];
    quad total = {0};
    QUERN_UNROLL
    for (size_t r = 0; r < count; r++)
        rows[r] = terms->matrix + terms->rows[first + r] * terms->width;
    score(rows, count, x, terms->width, sums);
    prefetch(terms, first, first + count);
    QUERN_UNROLL
    for (size_t r = 0; r < count; r += QUAD) {
        const quad z = sum_four(sums + r);
        quad slope = quad_load(terms->weights + first + r) * z;
        if (kind == GRADIENT) {
            const quad target = quad_load(terms->targets + first + r);
            slope -= target;
            total += (slope - target) * z + target;
        } else {
            total += slope * z;
        }
        memcpy(slopes + r, &slope, sizeof slope);
    }
    if (kind != CURVATURE) add_rows(rows, count, slopes, terms->width, sum);
    return total;
}

QUERN_INLINE float pass(const struct quern_als_terms *given, enum pass kind, const float *x,
                        float *sum)
{
    const struct quern_als_terms terms = *given;
    quad total = {0};
    size_t i = 0;
    for (; i + GROUP <= terms.count; i += GROUP)
        total += take_group(&terms, kind, i, GROUP, x, sum);
    if (i < terms.count) total += take_group(&terms, kind, i, QUAD, x, sum);
    return (total[0] + total[2]) + (total[1] + total[3]);
}

static float gradient(const struct quern_als_terms *terms, const float *x, float *sum)
{
    return pass(terms, GRADIENT, x, sum);
}

static float curvature(const struct quern_als_terms *terms, const float *x, float *sum)
{
    return sum ? pass(terms, HESSIAN, x, sum) : pass(terms, CURVATURE, x, NULL);
}

QUERN_INLINE float scale(const float *diagonal, float shift, bool inverse, const float *x,
                         size_t width, float *out)
{
    vfloat product = {0};
    for (size_t k = 0; k < width; k += LANES) {
        const vfloat part = vfloat_load(x + k), factor = shift + vfloat_load(diagonal + k);
        const vfloat scaled = inverse ? part / factor : part * factor;
        vfloat_store(out + k, scaled);
        product += scaled * part;
    }
    return vfloat_sum(product);
}

static float multiply(const float *diagonal, float shift, const float *x, size_t width, float *out)
{
    return scale(diagonal, shift, false, x, width, out);
}

static float divide(const float *diagonal, float shift, const float *x, size_t width, float *out)
{
    return scale(diagonal, shift, true, x, width, out);
}

static void rotate(float c, float s, float *a, float *b, size_t width)
{
    for (size_t k = 0; k < width; k += LANES) {
        const vfloat first = vfloat_load(a + k), second = vfloat_load(b + k);
        vfloat_store(a + k, c * first - s * second);
        vfloat_store(b + k, s * first + c * second);
    }
}

const struct quern_als_kernels QUERN_VECTOR_NAME(quern_als) = {gradient, curvature, multiply,
                                                               divide, rotate};
