#include "ratings/builder/numerals.h"

#include "base/sizes.h"
#include "ratings/builder/records.h"
#include "ratings/builder/short_id.h"

typedef uint8_t bytes16 __attribute__((vector_size(16)));
typedef uint16_t shorts8 __attribute__((vector_size(16)));
typedef uint32_t ints4 __attribute__((vector_size(16)));
typedef uint64_t words2 __attribute__((vector_size(16)));

/* An id as eight figures, the first in the lowest byte. Unless it is a numeral, one is above 9. */
QUERN_INLINE uint64_t figures_of(quern_id id, bool padded)
{
    const uint64_t zeros = 0x3030303030303030U;
    if (!quern_id_is_short(id)) return UINT64_MAX;
    const uint64_t word = quern_short_id_word(id, padded) ^ zeros;
    return __builtin_expect((uint8_t)word != 0, 1) ? word << (64 - 8 * id.length) : UINT64_MAX;
}

/* Neighbours are joined into pairs, fours and then eights. */
static words2 values_of(words2 figures)
{
    const shorts8 pairs = (shorts8)figures * (10 << 8 | 1) >> 8;
    const ints4 parts = (ints4)(pairs * (shorts8){100, 1, 100, 1, 100, 1, 100, 1});
    const words2 fours = (words2)((parts & 0xffff) + (parts >> 16));
    const words2 wrong = (words2)((ints4)((bytes16)figures > 9) != 0);
    return ((fours & UINT32_MAX) * 10000 + (fours >> 32)) | wrong;
}

void quern_numeral_values(const quern_id *ids, size_t count, bool padded, uint64_t *values)
{
    for (size_t k = 0; padded && k < count; k++)
        values[k] = figures_of(ids[k], true);
    for (size_t k = 0; !padded && k < count; k++)
        values[k] = figures_of(ids[k], false);
    for (size_t k = 0; k + 1 < count; k += 2) {
        words2 two;
        memcpy(&two, values + k, sizeof two);
        two = values_of(two);
        memcpy(values + k, &two, sizeof two);
    }
    if (count % 2) values[count - 1] = values_of((words2){values[count - 1]})[0];
}

quern_status quern_numerals_grow(struct quern_numerals *_Atomic *numerals, uint32_t value,
                                 const quern_id *ids, size_t count, quern_error *err)
{
    const uint32_t length = 1U << quern_bit_length(value);
    struct quern_numerals *grown =
        quern_alloc_zeroed(sizeof *grown + length * sizeof *grown->entries, 1, err);
    if (!grown) return QUERN_ENOMEM;
    grown->outgrown = atomic_load(numerals);
    grown->length = length;
    for (size_t first = 0; first < count; first += QUERN_INTERN_BATCH) {
        uint64_t values[QUERN_INTERN_BATCH];
        const size_t some = quern_min(count - first, QUERN_INTERN_BATCH);
        quern_numeral_values(ids + first, some, false, values);
        for (size_t k = 0; k < some; k++)
            (void)quern_numerals_add(grown, values[k], (uint32_t)(first + k));
    }
    atomic_store(numerals, grown);
    return QUERN_OK;
}

void quern_numerals_free(struct quern_numerals *numerals)
{
    for (struct quern_numerals *outgrown; numerals; numerals = outgrown) {
        outgrown = numerals->outgrown;
        quern_free(numerals);
    }
}
