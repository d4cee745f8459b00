/* Arrays of records, and their radix sort. */
#include "ratings/builder/records.h"

#include "base/sizes.h"

#include <inttypes.h>

enum { MAX_DIGIT_BITS = 12, LARGE_BYTES = 64 << 20 };

quern_status quern_records_reset(struct quern_records *records, uint64_t capacity, quern_error *err)
{
    records->count = 0;
    if (records->bytes && capacity <= records->capacity) return QUERN_OK;
    if (capacity > UINT32_MAX)
        return QUERN_FAIL(err, QUERN_ELIMIT,
                          "%" PRIu64 " ratings fall into one tile, and the limit is %" PRIu32,
                          capacity, UINT32_MAX);
    quern_records_release(records);
    capacity += capacity / 8; /* the next request is likely to be about the same */
    const uint64_t bytes = capacity * records->stride;
    if (bytes > LARGE_BYTES) QUERN_CHECK(quern_require_memory(2 * bytes, "sorting ratings", err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(records->bytes, bytes, err));
    records->capacity = quern_min(capacity, UINT32_MAX);
    return QUERN_OK;
}

void quern_records_release(struct quern_records *records)
{
    quern_free(records->bytes);
    *records = (struct quern_records){.stride = records->stride};
}

struct digit {
    unsigned shift;
    uint32_t mask;
};

/* The digit of pass `number`. The last may be shorter. */
static struct digit digit_for(unsigned number, unsigned digit_bits, unsigned bits)
{
    const unsigned shift = number * digit_bits;
    return (struct digit){shift,
                          (uint32_t)quern_low_bits((unsigned)quern_min(digit_bits, bits - shift))};
}

QUERN_INLINE uint32_t digit_of(const unsigned char *record, size_t stride, struct digit digit)
{
    uint64_t key = 0;
    memcpy(&key, record, quern_min(stride, sizeof key));
    return (uint32_t)(key >> digit.shift) & digit.mask;
}

/* These two take `count` records, at most QUERN_READ_AHEAD. */

QUERN_INLINE void count_digits(const unsigned char *from, size_t count, size_t stride,
                               struct digit digit, uint32_t *counts)
{
    uint32_t digits[QUERN_READ_AHEAD];
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++)
        digits[k] = digit_of(from + k * stride, stride, digit);
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++)
        counts[digits[k]]++;
}

QUERN_INLINE void scatter(const unsigned char *from, size_t count, size_t stride,
                          struct digit digit, uint32_t *places, unsigned char *to)
{
    uint32_t targets[QUERN_READ_AHEAD];
    unsigned char held[QUERN_READ_AHEAD * QUERN_TIMED_RECORD];
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++)
        targets[k] = digit_of(from + k * stride, stride, digit);
    memcpy(held, from, count * stride);
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++)
        targets[k] = places[targets[k]]++;
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++)
        memcpy(to + targets[k] * stride, held + k * stride, stride);
}

QUERN_INLINE void sort(size_t stride, struct quern_records *records, struct quern_records *spare,
                       unsigned bits, uint32_t *places)
{
    const unsigned passes = (unsigned)quern_div_up(bits, MAX_DIGIT_BITS);
    const unsigned digit_bits = (unsigned)quern_div_up(bits, passes);
    const size_t count = records->count, whole = count - count % QUERN_READ_AHEAD;
    for (unsigned pass = 0; pass < passes; pass++) {
        const struct digit digit = digit_for(pass, digit_bits, bits);
        const unsigned char *const from = records->bytes;
        unsigned char *const to = spare->bytes;
        memset(places, 0, sizeof *places << digit_bits);
        for (size_t k = 0; k < whole; k += QUERN_READ_AHEAD)
            count_digits(from + k * stride, QUERN_READ_AHEAD, stride, digit, places);
        for (size_t k = whole; k < count; k++)
            count_digits(from + k * stride, 1, stride, digit, places);
        quern_counts_to_places(places, (size_t)digit.mask + 1);
        for (size_t k = 0; k < whole; k += QUERN_READ_AHEAD)
            scatter(from + k * stride, QUERN_READ_AHEAD, stride, digit, places, to);
        for (size_t k = whole; k < count; k++)
            scatter(from + k * stride, 1, stride, digit, places, to);
        quern_records_trade(records, spare);
        records->count = count;
    }
}

void quern_records_sort(struct quern_records *records, struct quern_records *spare, unsigned bits)
{
    uint32_t places[1 << MAX_DIGIT_BITS];
    if (bits == 0) return;
    switch (records->stride) {
    case 4: sort(4, records, spare, bits, places); break;
    case 8: sort(8, records, spare, bits, places); break;
    case 12: sort(12, records, spare, bits, places); break;
    case 16: sort(16, records, spare, bits, places); break;
    default: sort(QUERN_TIMED_RECORD, records, spare, bits, places); break;
    }
}
