/* The row kernels as plain loops: the fallback, and the oracle for the vector ones. */
#include "kernels/rows.h"

static float dot(const float *a, const float *b, size_t count)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void dots(const struct quern_picked *rows, const float *x, float *out)
{
    for (size_t i = 0; i < rows->count; i++)
        out[i] = dot(x, quern_picked_row(rows, i), rows->width);
}

static void blend(float a, const float *x, float b, const float *y, size_t count, float *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = a * x[i] + b * y[i];
}

static void combine(const struct quern_picked *rows, const float *weights, float *sum)
{
    for (size_t i = 0; i < rows->count; i++)
        blend(weights[i], quern_picked_row(rows, i), 1, sum, rows->width, sum);
}

static size_t collect(const float *a, const float *b, size_t count, float least, uint32_t *found)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        if (a[i] + b[i] >= least) found[total++] = (uint32_t)i;
    return total;
}

static void count_from(const float *values, size_t count, const float bounds[2], uint32_t out[2])
{
    out[0] = out[1] = 0;
    for (size_t i = 0; i < count; i++) {
        out[0] += values[i] >= bounds[0];
        out[1] += values[i] >= bounds[1];
    }
}

static struct quern_soft_count soft_count(const float *values, size_t count, float level,
                                          float scale, float *steepness)
{
    struct quern_soft_count sums = {0, 0, 0};
    for (size_t i = 0; i < count; i++) {
        const float distance = (values[i] - level) * scale;
        const float t = distance > 1 ? 1 : distance > -1 ? distance : -1;
        steepness[i] = .75F * (1 - t * t);
        sums.count += (2 + t * (3 - t * t)) / 4;
        sums.steepness += steepness[i];
        sums.moment += t * steepness[i];
    }
    return sums;
}

const struct quern_row_kernels quern_rows_portable = {dot,     dots,       combine,   blend,
                                                      collect, count_from, soft_count};
