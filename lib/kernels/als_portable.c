/* The kernels of implicit ALS as plain loops: the fallback, and the oracle for the vector ones. */
#include "kernels/als.h"
#include "kernels/rows.h"

static float gradient(const struct quern_als_terms *terms, const float *x, float *sum)
{
    float total = 0;
    for (size_t i = 0; i < terms->count; i++) {
        const float *row = terms->matrix + terms->rows[i] * terms->width;
        const float z = quern_rows_portable.dot(x, row, terms->width), target = terms->targets[i];
        const float slope = terms->weights[i] * z - target;
        quern_rows_portable.blend(slope, row, 1, sum, terms->width, sum);
        total += (slope - target) * z + target;
    }
    return total;
}

static float curvature(const struct quern_als_terms *terms, const float *x, float *sum)
{
    float total = 0;
    for (size_t i = 0; i < terms->count; i++) {
        const float *row = terms->matrix + terms->rows[i] * terms->width;
        const float z = quern_rows_portable.dot(x, row, terms->width);
        if (sum) quern_rows_portable.blend(terms->weights[i] * z, row, 1, sum, terms->width, sum);
        total += terms->weights[i] * z * z;
    }
    return total;
}

static float multiply(const float *diagonal, float shift, const float *x, size_t width, float *out)
{
    for (size_t k = 0; k < width; k++)
        out[k] = (shift + diagonal[k]) * x[k];
    return quern_rows_portable.dot(out, x, width);
}

static float divide(const float *diagonal, float shift, const float *x, size_t width, float *out)
{
    for (size_t k = 0; k < width; k++)
        out[k] = x[k] / (shift + diagonal[k]);
    return quern_rows_portable.dot(out, x, width);
}

static void rotate(float c, float s, float *a, float *b, size_t width)
{
    for (size_t k = 0; k < width; k++) {
        const float first = a[k];
        a[k] = c * first - s * b[k];
        b[k] = s * first + c * b[k];
    }
}

const struct quern_als_kernels quern_als_portable = {gradient, curvature, multiply, divide, rotate};
