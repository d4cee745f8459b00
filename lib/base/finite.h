/* Checking that an array holds no infinity or NaN. */
#ifndef QUERN_BASE_FINITE_H
#define QUERN_BASE_FINITE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool quern_floats_finite(const float *values, size_t count)
{
    /* On the bits, two at a time: adding 1 to an exponent of all ones carries into the sign. */
    const uint64_t exponents = 0x7f8000007f800000U, ones = 0x0080000000800000U;
    uint64_t carries = 0;
    for (size_t i = 0; i + 2 <= count; i += 2) {
        uint64_t bits;
        memcpy(&bits, values + i, sizeof bits);
        carries |= (bits & exponents) + ones;
    }
    return !(carries & 0x8000000080000000U) && (count % 2 == 0 || isfinite(values[count - 1]));
}

#endif
