/* The numbers of ids that spell small integers, in an array that those index. Most ids are such,
 * and the array is smaller than a hash table and needs no search. Threads read it while one adds.
 */
#ifndef QUERN_RATINGS_BUILDER_NUMERALS_H
#define QUERN_RATINGS_BUILDER_NUMERALS_H

#include "ratings/builder/interner.h"
#include "ratings/ids.h"

#include <stdatomic.h>

/* Has every id so far whose value is below `length`. */
struct quern_numerals {
    struct quern_numerals *outgrown; /* kept, since a thread may still be reading it */
    uint32_t length;
    _Atomic uint32_t entries[]; /* one more than the id's number, or 0 */
};

/* What each id spells in up to seven digits without a leading 0, or
 * else 2^32 - 1 or more. */
void quern_numeral_values(const quern_id *ids, size_t count, bool padded, uint64_t *values);

/* Replaces *numerals, which may be NULL, by an array that reaches `value` and has `ids`, which are
 * in the order of their numbers. */
quern_status quern_numerals_grow(struct quern_numerals *_Atomic *numerals, uint32_t value,
                                 const quern_id *ids, size_t count, quern_error *err);

/* Frees the outgrown ones too. */
void quern_numerals_free(struct quern_numerals *numerals);

/* The id's number, or QUERN_NO_INDEX. */
static inline uint32_t quern_numerals_find(const struct quern_numerals *numerals, uint64_t value)
{
    if (value >= numerals->length) return QUERN_NO_INDEX;
    return atomic_load_explicit(&numerals->entries[value], memory_order_relaxed) - 1;
}

/* Returns whether the array reaches that far. */
static inline bool quern_numerals_add(struct quern_numerals *numerals, uint64_t value,
                                      uint32_t number)
{
    if (value >= numerals->length) return false;
    atomic_store_explicit(&numerals->entries[value], number + 1, memory_order_relaxed);
    return true;
}

#endif
