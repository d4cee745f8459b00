/* The Gibbs kernels as plain loops. */
#include "kernels/gibbs.h"

#include <math.h>
#include <string.h>

/* Box and Muller's method. One random word gives a radius, an angle in a half turn, and a sign. */
static void normals(struct quern_random *random, size_t count, float *out)
{
    enum { PAIRS = QUERN_NORMAL_BLOCK / 2 };
    for (size_t block = 0; block < count; block += QUERN_NORMAL_BLOCK)
        for (size_t i = block; i < block + PAIRS; i++) {
            uint64_t word = quern_random_next(random);
            float uniform = ((float)(word >> 33) + 0.5F) * 0x1p-31F;
            float radius = sqrtf(-2 * logf(uniform));
            float angle = (float)(int32_t)(uint32_t)word * (0x1p-32F * (float)M_PI);
            out[i] = radius * sinf(angle);
            out[i + PAIRS] = radius * cosf(angle) * (word >> 32 & 1 ? -1.0F : 1.0F);
        }
}

/* In units of the prior's deviations: the upper triangle of the precision, and the precision times
 * the mean. */
static void add_up(const struct quern_row_evidence *row, float *precision, float *pull, float *z)
{
    const size_t width = row->width;
    memset(precision, 0, width * width * sizeof *precision);
    for (size_t i = 0; i < width; i++) {
        precision[i * width + i] = 1;
        pull[i] = row->prior_deviation[i] > 0 ? row->prior_mean[i] / row->prior_deviation[i] : 0;
    }
    for (size_t t = 0; t < row->count; t++) {
        const float *other = row->fixed + row->others[t] * width;
        float target = (row->targets[t] - other[width - 1]) * row->roots[t];
        for (size_t i = 0; i < width; i++)
            z[i] = (i + 1 < width ? other[i] : 1) * row->prior_deviation[i] * row->roots[t];
        for (size_t i = 0; i < width; i++) {
            pull[i] += target * z[i];
            for (size_t j = i; j < width; j++)
                precision[i * width + j] += z[i] * z[j];
        }
    }
}

static void posterior(const struct quern_row_evidence *row, const float *normal, float *scratch,
                      float *mean, float *noise)
{
    const size_t width = row->width;
    float *upper = scratch;
    add_up(row, upper, mean, noise);
    for (size_t i = 0; i < width; i++)
        upper[i * width + i] *= QUERN_DIAGONAL_GAIN;

    /* Cholesky's U'U, and mean = U'^-1 mean. No pivot is below 1 but by rounding. */
    for (size_t i = 0; i < width; i++) {
        float *line = upper + i * width;
        line[i] = sqrtf(fmaxf(line[i], 1));
        mean[i] /= line[i];
        for (size_t j = i + 1; j < width; j++)
            line[j] /= line[i];
        for (size_t j = i + 1; j < width; j++) {
            mean[j] -= line[j] * mean[i];
            for (size_t k = j; k < width; k++)
                upper[j * width + k] -= line[j] * line[k];
        }
    }
    for (size_t i = width; i-- > 0;) {
        const float *line = upper + i * width;
        noise[i] = normal[i];
        for (size_t j = i + 1; j < width; j++) {
            mean[i] -= line[j] * mean[j];
            noise[i] -= line[j] * noise[j];
        }
        mean[i] /= line[i];
        noise[i] /= line[i];
    }
    for (size_t i = 0; i < width; i++) {
        mean[i] *= row->prior_deviation[i];
        noise[i] *= row->prior_deviation[i];
    }
}

static float correlate(const struct quern_input_column *column, const float *strip, float *sum)
{
    float squares = 0;
    memset(sum, 0, QUERN_STRIP * sizeof *sum);
    for (size_t t = 0; t < column->count; t++) {
        float value = quern_input_value(column, t);
        squares += value * value;
        for (size_t i = 0; i < QUERN_STRIP; i++)
            sum[i] += value * strip[(size_t)column->rows[t] * QUERN_STRIP + i];
    }
    return squares;
}

static void subtract(const struct quern_input_column *column, const float *step, float *strip)
{
    for (size_t t = 0; t < column->count; t++)
        for (size_t i = 0; i < QUERN_STRIP; i++)
            strip[(size_t)column->rows[t] * QUERN_STRIP + i] -=
                quern_input_value(column, t) * step[i];
}

const struct quern_gibbs_kernels quern_gibbs_portable = {normals, posterior, correlate, subtract};
