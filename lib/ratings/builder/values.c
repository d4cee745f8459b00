/* Joining and numbering sets of values. */
#include "ratings/builder/values.h"

#include <stdlib.h>

void quern_value_set_add_all(struct quern_value_set *set, const struct quern_value_set *others)
{
    if (!quern_value_set_coded(others)) {
        set->count = others->count;
        return;
    }
    for (uint32_t i = 0; i < others->count; i++)
        (void)quern_value_set_add(set, others->members[i]);
}

/* Rises with the float that has these bits, and puts -0 before 0. */
static uint32_t rank(uint32_t bits)
{
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

static int compare_values(const void *a, const void *b)
{
    const uint32_t x = rank(*(const uint32_t *)a), y = rank(*(const uint32_t *)b);
    return (x > y) - (x < y);
}

void quern_value_set_number(struct quern_value_set *set)
{
    if (!quern_value_set_coded(set)) return;
    qsort(set->members, set->count, sizeof *set->members, compare_values);
    for (uint32_t code = 0; code < set->count; code++)
        set->codes[quern_value_slot(set, set->members[code])] = (uint8_t)code;
}
