/* The distinct values of a set of ratings, as long as they are few enough to be given codes. Values
 * are told apart by their bits, so that each comes back as it was. */
#ifndef QUERN_RATINGS_BUILDER_VALUES_H
#define QUERN_RATINGS_BUILDER_VALUES_H

#include "ratings/format.h"

enum { QUERN_VALUE_SLOT_BITS = 11, QUERN_VALUE_SLOTS = 1 << QUERN_VALUE_SLOT_BITS };

/* Zeroed, it is empty. A value's code is its place among the members. */
struct quern_value_set {
    uint32_t count; /* above QUERN_MAX_CODED_VALUES once there are too many */
    uint32_t members[QUERN_MAX_CODED_VALUES];
    uint32_t slots[QUERN_VALUE_SLOTS]; /* a value's bits inverted: 0 would be a NaN, so is free */
    uint8_t codes[QUERN_VALUE_SLOTS];
};

static inline bool quern_value_set_coded(const struct quern_value_set *set)
{
    return set->count <= QUERN_MAX_CODED_VALUES;
}

/* The slot that holds a value, or the free one where it would go. */
static inline uint32_t quern_value_slot(const struct quern_value_set *set, uint32_t bits)
{
    uint32_t slot = bits * 0x9e3779b1U >> (32 - QUERN_VALUE_SLOT_BITS);
    while (__builtin_expect(set->slots[slot] != ~bits, 0) && set->slots[slot] != 0)
        slot = (slot + 1) % QUERN_VALUE_SLOTS;
    return slot;
}

/* Returns the value's code, which means nothing once there are too many. */
static inline uint8_t quern_value_set_add(struct quern_value_set *set, uint32_t bits)
{
    const uint32_t slot = quern_value_slot(set, bits);
    if (__builtin_expect(set->slots[slot] != ~bits, 0) && quern_value_set_coded(set)) {
        if (set->count < QUERN_MAX_CODED_VALUES) set->members[set->count] = bits;
        set->slots[slot] = ~bits;
        set->codes[slot] = (uint8_t)set->count++;
    }
    return set->codes[slot];
}

static inline uint8_t quern_value_code(const struct quern_value_set *set, uint32_t bits)
{
    return set->codes[quern_value_slot(set, bits)];
}

void quern_value_set_add_all(struct quern_value_set *set, const struct quern_value_set *others);

/* Sorts the members by value, which changes their codes. */
void quern_value_set_number(struct quern_value_set *set);

#endif
