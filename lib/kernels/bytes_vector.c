/* The 8-bit kernels on vectors. */
#include "kernels/bytes.h"
#include "kernels/vector_math.h"

#include <math.h>

enum { LANES = QUERN_FLOATS, VECTORS = QUERN_STRIP / LANES };

typedef uint32_t vword __attribute__((vector_size(QUERN_VECTOR_BYTES)));

static float largest_magnitude(const float *row, size_t width)
{
    vfloat largest = {0};
    size_t k = 0;
    for (; k + LANES <= width; k += LANES) {
        const vfloat size = vfloat_abs(vfloat_load(row + k));
        largest = vfloat_select(size > largest, size, largest);
    }
    float most = 0;
    QUERN_UNROLL
    for (size_t lane = 0; lane < LANES; lane++)
        most = largest[lane] > most ? largest[lane] : most;
    for (; k < width; k++)
        most = fabsf(row[k]) > most ? fabsf(row[k]) : most;
    return most;
}

/* The words of up to a vector of elements. */
QUERN_INLINE void pack(vfloat scaled, size_t count, uint32_t *words)
{
    const vword lanes = {QUERN_LANE_NUMBERS};
    vint bytes = __builtin_convertvector(scaled + 128.5F, vint) & vint_first((int32_t)count);
    const vword placed = (vword)bytes << lanes % 4 * 8;
    QUERN_UNROLL
    for (size_t k = 0; k < LANES; k += 4)
        if (k < count)
            words[k / 4 * QUERN_STRIP] = placed[k] | placed[k + 1] | placed[k + 2] | placed[k + 3];
}

static float encode(const float *row, size_t width, float least_step, uint32_t *words)
{
    const float needed = largest_magnitude(row, width) / 127;
    const float step = needed > least_step ? needed : least_step, inverse = 1 / step;
    size_t k = 0;
    for (; k + LANES <= width; k += LANES)
        pack(vfloat_load(row + k) * inverse, LANES, words + k / 4 * QUERN_STRIP);
    if (k < width)
        pack(vfloat_gather(row + k, 1, width - k) * inverse, width - k,
             words + k / 4 * QUERN_STRIP);
    return step;
}

QUERN_INLINE vfloat as_floats(vword numbers)
{
    return __builtin_convertvector((vint)numbers, vfloat);
}

static void products(const struct quern_strip *strip, const float *x, float start, float *out)
{
    vfloat low[VECTORS] = {{0}}, high[VECTORS] = {{0}};
    for (size_t at = 0; at < strip->words * QUERN_STRIP; at += QUERN_STRIP, x += 4) {
        __builtin_prefetch(strip->next + at);
        __builtin_prefetch(strip->next + at + QUERN_STRIP / 2);
        QUERN_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            vword word;
            memcpy(&word, strip->bytes + at + v * LANES, sizeof word);
            low[v] += x[0] * as_floats(word & 0xff);
            low[v] += x[1] * as_floats(word & 0xff00);
            high[v] += x[2] * as_floats(word & 0xff0000);
            high[v] += x[3] * as_floats(word >> 24);
        }
    }
    QUERN_UNROLL
    for (size_t v = 0; v < VECTORS; v++)
        vfloat_store(out + v * LANES,
                     vfloat_load(strip->steps + v * LANES) * (start + low[v] + high[v]));
}

const struct quern_byte_kernels QUERN_VECTOR_NAME(quern_bytes) = {encode, products};
