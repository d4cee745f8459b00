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

/* One pass of the sort, which also counts the digits of the next. */
struct pass {
    unsigned shift, next_shift;
    uint32_t mask;
    uint32_t *places, *next_counts;
};

static inline __attribute__((always_inline)) void
scatter(const struct quern_records *from, unsigned char *to, size_t stride, struct pass pass)
{
    const unsigned char *end = from->bytes + from->count * stride;
    for (const unsigned char *record = from->bytes; record < end; record += stride) {
        uint64_t key;
        memcpy(&key, record, sizeof key);
        memcpy(to + pass.places[key >> pass.shift & pass.mask]++ * stride, record, stride);
        if (pass.next_counts) pass.next_counts[key >> pass.next_shift & pass.mask]++;
    }
}

void quern_records_sort(struct quern_records *records, struct quern_records *spare, unsigned bits)
{
    if (bits == 0) return;
    const unsigned passes = (unsigned)quern_div_up(bits, MAX_DIGIT_BITS);
    const unsigned digit_bits = (unsigned)quern_div_up(bits, passes);
    const uint32_t digits = 1U << digit_bits;
    uint32_t counts[1 << MAX_DIGIT_BITS], places[1 << MAX_DIGIT_BITS];
    memset(counts, 0, digits * sizeof *counts);
    for (size_t k = 0; k < records->count; k++)
        counts[quern_record_at(records, k)->key & (digits - 1)]++;

    for (unsigned p = 0; p < passes; p++) {
        for (uint32_t digit = 0, place = 0; digit < digits; digit++) {
            places[digit] = place;
            place += counts[digit];
            counts[digit] = 0;
        }
        const struct pass pass = {p * digit_bits, (p + 1) * digit_bits, digits - 1, places,
                                  p + 1 < passes ? counts : NULL};
        if (records->stride == QUERN_PLAIN_RECORD)
            scatter(records, spare->bytes, QUERN_PLAIN_RECORD, pass);
        else
            scatter(records, spare->bytes, QUERN_TIMED_RECORD, pass);
        const struct quern_records emptied = *records;
        *records = *spare;
        records->count = emptied.count;
        *spare = emptied;
    }
}
