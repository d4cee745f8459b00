/* Checking that an array holds no infinity or NaN. */
#ifndef QUERN_BASE_FINITE_H
#define QUERN_BASE_FINITE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool quern_floats_finite(const float *values, size_t count)
{
    /* On the bits, four at a time: adding 1 to an exponent of all ones carries into the sign. */
    typedef uint32_t four __attribute__((vector_size(16)));
    four carries = {0};
    size_t i = 0;
    for (four bits; i + 4 <= count; i += 4) {
        memcpy(&bits, values + i, sizeof bits);
        carries |= (bits & 0x7f800000U) + 0x00800000U;
    }
    for (; i < count; i++)
        if (!isfinite(values[i])) return false;
    return !((carries[0] | carries[1] | carries[2] | carries[3]) >> 31);
}

#endif
