/* Arithmetic on sizes. Sums and products stick at UINT64_MAX, which no allocation or file can
 * satisfy, so a chain of them needs one check at its end. */
#ifndef QUERN_BASE_SIZES_H
#define QUERN_BASE_SIZES_H

#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || SIZE_MAX != UINT64_MAX
#error "quern uses its files where they lie, so it needs a 64-bit little-endian machine"
#endif

#define QUERN_LENGTH(array) (sizeof(array) / sizeof *(array))

static inline uint64_t quern_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t quern_mul(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t quern_div_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

static inline uint64_t quern_round_up(uint64_t a, uint64_t multiple)
{
    return quern_mul(quern_div_up(a, multiple), multiple);
}

static inline uint64_t quern_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t quern_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* For qsort() and bsearch(), on int64_t or on structs that begin with one. */
static inline int quern_compare_int64(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

#endif
