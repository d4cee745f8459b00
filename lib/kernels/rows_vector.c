/* The row kernels on vectors. */
#include "kernels/rows.h"
#include "kernels/vector.h"

#include <stdbool.h>

enum {
    LANES = QUERN_FLOATS,
    ROWS_IN_FLIGHT = 4, /* independent sums that hide the latency of an addition */
    ROWS_AHEAD = 8,     /* how early a scattered row is asked for */
    LINE_FLOATS = 16,
    SUM_VECTORS = 8, /* of a sum, held in registers */
    SIFT_VECTORS = 4 /* compared for each branch */
};

/* A row's last vector overlaps the one before it. These are the lanes that they do not share. */
QUERN_INLINE vint tail_lanes(size_t width)
{
    vint lane;
    for (int i = 0; i < LANES; i++)
        lane[i] = i;
    return lane >= (int32_t)(LANES - width % LANES);
}

/* Each row is summed in the same order whatever `count` is. */
QUERN_INLINE void dot_rows(const float *x, const float *const *rows, size_t count, size_t width,
                           float *out)
{
    vfloat sums[ROWS_IN_FLIGHT] = {{0}};
    size_t whole = width - width % LANES;
    for (size_t k = 0; k < whole; k += LANES) {
        vfloat part = vfloat_load(x + k);
        QUERN_UNROLL
        for (size_t r = 0; r < count; r++)
            sums[r] += part * vfloat_load(rows[r] + k);
    }
    if (whole < width) {
        vfloat part = (vfloat)(tail_lanes(width) & (vint)vfloat_load(x + width - LANES));
        QUERN_UNROLL
        for (size_t r = 0; r < count; r++)
            sums[r] += part * vfloat_load(rows[r] + width - LANES);
    }
    QUERN_UNROLL
    for (size_t r = 0; r < count; r++)
        out[r] = vfloat_sum(sums[r]);
}

static float dot(const float *a, const float *b, size_t count)
{
    if (count < LANES) return quern_rows_portable.dot(a, b, count);
    float sum;
    dot_rows(a, &b, 1, count, &sum);
    return sum;
}

static void dots(const struct quern_picked *picked, const float *x, float *out)
{
    const struct quern_picked rows = *picked;
    size_t i = 0;
    for (; rows.width >= LANES && i + ROWS_IN_FLIGHT <= rows.count; i += ROWS_IN_FLIGHT) {
        const float *group[ROWS_IN_FLIGHT];
        QUERN_UNROLL
        for (size_t r = 0; r < ROWS_IN_FLIGHT; r++)
            group[r] = quern_picked_row(&rows, i + r);
        for (size_t r = i + ROWS_AHEAD;
             rows.indices && r < i + ROWS_AHEAD + ROWS_IN_FLIGHT && r < rows.count; r++)
            for (size_t k = 0; k < rows.width; k += LINE_FLOATS)
                __builtin_prefetch(quern_picked_row(&rows, r) + k);
        dot_rows(x, group, ROWS_IN_FLIGHT, rows.width, out + i);
    }
    for (; i < rows.count; i++)
        out[i] = dot(x, quern_picked_row(&rows, i), rows.width);
}

/* Does as many strips of `vectors` as fit from column `k` on, and returns the next column. */
QUERN_INLINE size_t combine_strips(const struct quern_picked *rows, const float *weights,
                                   float *sum, size_t k, size_t vectors)
{
    for (; k + vectors * LANES <= rows->width; k += vectors * LANES) {
        vfloat sums[SUM_VECTORS];
        QUERN_UNROLL
        for (size_t v = 0; v < vectors; v++)
            sums[v] = vfloat_load(sum + k + v * LANES);
        for (size_t i = 0; i < rows->count; i++) {
            const float *row = quern_picked_row(rows, i) + k;
            QUERN_UNROLL
            for (size_t v = 0; v < vectors; v++)
                sums[v] += weights[i] * vfloat_load(row + v * LANES);
        }
        QUERN_UNROLL
        for (size_t v = 0; v < vectors; v++)
            vfloat_store(sum + k + v * LANES, sums[v]);
    }
    return k;
}

static void combine(const struct quern_picked *rows, const float *weights, float *sum)
{
    if (rows->width < LANES) {
        quern_rows_portable.combine(rows, weights, sum);
        return;
    }
    size_t k = combine_strips(rows, weights, sum, 0, SUM_VECTORS);
    k = combine_strips(rows, weights, sum, k, SUM_VECTORS / 2);
    k = combine_strips(rows, weights, sum, k, SUM_VECTORS / 4);
    k = combine_strips(rows, weights, sum, k, 1);
    if (k == rows->width) return;
    k = rows->width - LANES;
    vfloat before = vfloat_load(sum + k);
    combine_strips(rows, weights, sum, k, 1);
    vfloat_store(sum + k, vfloat_select(tail_lanes(rows->width), vfloat_load(sum + k), before));
}

static void blend(float a, const float *x, float b, const float *y, size_t count, float *out)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        vfloat_store(out + i, a * vfloat_load(x + i) + b * vfloat_load(y + i));
    for (; i < count; i++)
        out[i] = a * x[i] + b * y[i];
}

QUERN_INLINE bool any_lane(vint mask)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    pair parts[sizeof mask / sizeof(pair)];
    memcpy(parts, &mask, sizeof mask);
    QUERN_UNROLL
    for (size_t i = 1; i < sizeof mask / sizeof(pair); i++)
        parts[0] |= parts[i];
    return (parts[0][0] | parts[0][1]) != 0;
}

QUERN_INLINE size_t collect_each(const float *a, const float *b, size_t from, size_t to,
                                 float least, uint32_t *found, size_t total)
{
    for (size_t i = from; i < to; i++) {
        found[total] = (uint32_t)i;
        total += a[i] + b[i] >= least;
    }
    return total;
}

static size_t collect(const float *a, const float *b, size_t count, float least, uint32_t *found)
{
    const size_t step = (size_t)SIFT_VECTORS * LANES;
    size_t total = 0, i = 0;
    for (; i + step <= count; i += step) {
        vint passed[SIFT_VECTORS], some = {0};
        QUERN_UNROLL
        for (size_t v = 0; v < SIFT_VECTORS; v++) {
            passed[v] = vfloat_load(a + i + v * LANES) + vfloat_load(b + i + v * LANES) >= least;
            some |= passed[v];
        }
        if (!any_lane(some)) continue;
        QUERN_UNROLL
        for (size_t v = 0; v < SIFT_VECTORS; v++)
            if (any_lane(passed[v]))
                total = collect_each(a, b, i + v * LANES, i + (v + 1) * LANES, least, found, total);
    }
    return collect_each(a, b, i, count, least, found, total);
}

static void count_from(const float *values, size_t count, const float bounds[2], uint32_t out[2])
{
    size_t whole = count - count % LANES;
    vint first = {0}, second = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < whole; i += LANES) {
        vfloat part = vfloat_load(values + i);
        first -= part >= bounds[0]; /* a comparison that holds is -1 */
        second -= part >= bounds[1];
    }
    out[0] = out[1] = 0;
    if (whole < count) quern_rows_portable.count_from(values + whole, count - whole, bounds, out);
    out[0] += (uint32_t)vfloat_sum(__builtin_convertvector(first, vfloat));
    out[1] += (uint32_t)vfloat_sum(__builtin_convertvector(second, vfloat));
}

static struct quern_soft_count soft_count(const float *values, size_t count, float level,
                                          float scale, float *steepness)
{
    const size_t whole = count - count % LANES;
    const vfloat one = vfloat_splat(1);
    vfloat counts = {0}, slopes = {0}, moments = {0};
    for (size_t i = 0; i < whole; i += LANES) {
        vfloat t = (vfloat_load(values + i) - level) * scale;
        t = vfloat_select(t > one, one, vfloat_select(t > -one, t, -one));
        const vfloat slope = .75F * (1 - t * t);
        vfloat_store(steepness + i, slope);
        counts += 2 + t * (3 - t * t);
        slopes += slope;
        moments += t * slope;
    }
    struct quern_soft_count sums = quern_rows_portable.soft_count(values + whole, count - whole,
                                                                  level, scale, steepness + whole);
    sums.count += vfloat_sum(counts) / 4;
    sums.steepness += vfloat_sum(slopes);
    sums.moment += vfloat_sum(moments);
    return sums;
}

const struct quern_row_kernels QUERN_VECTOR_NAME(quern_rows) = {
    dot, dots, combine, blend, collect, count_from, soft_count};
