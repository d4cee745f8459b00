/* Numbering ids: numerals against snprintf(), and that the interner tells all ids apart. */
#include "support.h"

#include "base/random.h"
#include "ratings/builder/numerals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 24, BATCH = QUERN_INTERN_BATCH - 1 };

/* Mostly numerals of any size, and some that are one byte away from one. Digits follow each. */
static quern_id draw_id(struct quern_random *random, char text[ROOM])
{
    static const char odd[] = {'0', '/', ':', '-', ' ', '\0', 'a', '\xb0', '\xff'};
    const uint64_t bits = quern_random_next(random);
    const size_t length = (size_t)snprintf(text, ROOM, "%u", (uint32_t)bits >> (bits >> 32) % 32);
    memset(text + length, '1', ROOM - length);
    if ((bits >> 40) % 4 == 0) text[(bits >> 44) % length] = odd[(bits >> 52) % sizeof odd];
    return (quern_id){text, bits >> 58 ? length : 0};
}

START_TEST(a_numeral_is_what_snprintf_would_write)
{
    struct quern_random random = quern_random_stream(1, (uint64_t)_i);
    static char texts[BATCH][ROOM];
    quern_id ids[BATCH];
    uint64_t values[BATCH];
    for (size_t k = 0; k < BATCH; k++)
        ids[k] = draw_id(&random, texts[k]);
    quern_numeral_values(ids, BATCH, _i % 2, values);
    for (size_t k = 0; k < BATCH; k++) {
        char copy[ROOM] = {0}, spelled[ROOM];
        memcpy(copy, ids[k].bytes, ids[k].length);
        const long value = strtol(copy, NULL, 10);
        (void)snprintf(spelled, sizeof spelled, "%ld", value);
        if (value > 0 && value < 10000000 && quern_same_id(quern_id_of(spelled), ids[k]))
            ck_assert_uint_eq(values[k], (uint64_t)value);
        else
            ck_assert_uint_ge(values[k], UINT32_MAX);
    }
}
END_TEST

/* Large numerals start in the table and move as the array grows. Every other batch has runs. */
START_TEST(each_id_keeps_one_number_of_its_own)
{
    enum { BATCHES = 60, ROWS = BATCHES * BATCH };
    struct quern_random random = quern_random_stream(2, 0);
    static char texts[ROWS][ROOM];
    static quern_id ids[ROWS];
    static uint32_t numbers[ROWS];
    struct quern_interner *interner;
    ASSERT_OK(quern_interner_create(QUERN_USERS, &interner, &err));
    for (size_t k = 0; k < ROWS; k++)
        ids[k] = k / BATCH % 2 && k % 5 ? ids[k - 1] : draw_id(&random, texts[k]);
    for (size_t first = 0; first < ROWS; first += BATCH)
        ASSERT_OK(quern_intern(interner, ids + first, BATCH, _i, numbers + first, &err));
    for (size_t k = 0; k < ROWS; k++) {
        uint32_t again;
        ASSERT_OK(quern_intern(interner, &ids[k], 1, !_i, &again, &err));
        ck_assert_uint_eq(again, numbers[k]);
    }
    const quern_id *listed = quern_interner_finish(interner);
    for (size_t k = 0; k < ROWS; k++)
        ck_assert(quern_same_id(listed[numbers[k]], ids[k]));
    quern_interner_free(interner);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_numeral_is_what_snprintf_would_write, 0, 8);
    tcase_add_loop_test(tests, each_id_keeps_one_number_of_its_own, 0, 2);
}
