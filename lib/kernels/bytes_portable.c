/* The 8-bit kernels as plain loops: the fallback, and the oracle for the vector ones. */
#include "kernels/bytes.h"

#include <math.h>

static float encode(const float *row, size_t width, float least_step, uint32_t *words)
{
    float step = least_step;
    for (size_t k = 0; k < width; k++)
        step = fmaxf(step, fabsf(row[k]) / 127);
    for (size_t k = 0; k < width; k++) {
        uint32_t *word = words + k / 4 * QUERN_STRIP;
        if (k % 4 == 0) *word = 0;
        *word |= (uint32_t)(row[k] / step + 128.5F) << k % 4 * 8;
    }
    return step;
}

static void products(const struct quern_strip *strip, const float *x, float start, float *out)
{
    for (size_t i = 0; i < QUERN_STRIP; i++) {
        float sum = start;
        for (size_t k = 0; k < 4 * strip->words; k++) {
            const uint32_t byte = strip->bytes[k / 4 * QUERN_STRIP + i] >> k % 4 * 8 & 0xff;
            sum += x[k] / quern_byte_unit(k) * (float)byte;
        }
        out[i] = strip->steps[i] * sum;
    }
}

const struct quern_byte_kernels quern_bytes_portable = {encode, products};
