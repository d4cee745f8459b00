/* Products with rows of 8-bit numbers. A strip holds QUERN_STRIP rows, as [words][QUERN_STRIP]
 * words of four numbers each, the first in the lowest byte. A vector thus holds a word of several
 * rows, and no sum runs across lanes. */
#ifndef QUERN_KERNELS_BYTES_H
#define QUERN_KERNELS_BYTES_H

#include "kernels/isa.h"

#include <stddef.h>
#include <stdint.h>

enum { QUERN_STRIP = 32 };

/* The first three numbers of a word are masked out and not shifted down, so they count 1, 2^8 and
 * 2^16 times. Element k of x must be multiplied by this to make up for that. */
static inline float quern_byte_unit(size_t k)
{
    return k % 4 == 1 ? 0x1p-8F : k % 4 == 2 ? 0x1p-16F : 1;
}

struct quern_strip {
    const uint32_t *bytes;
    size_t words;         /* in a row */
    const float *steps;   /* what 1 stands for in each row */
    const uint32_t *next; /* the bytes of a strip to prefetch */
};

struct quern_byte_kernels {
    /* Stores a row as bytes of 128 + round(row[k] / step), in words that lie QUERN_STRIP apart.
     * Returns `step`, which is at least `least_step`. */
    float (*encode)(const float *row, size_t width, float least_step, uint32_t *words);

    /* out[i] = steps[i] (start + x . row i), for the rows of one strip. x has 4 * words floats. */
    void (*products)(const struct quern_strip *strip, const float *x, float start, float *out);
};

QUERN_DECLARE_KERNELS(struct quern_byte_kernels, quern_bytes);

#endif
