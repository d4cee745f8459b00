/* The quick test of many floats, against what each is known to be. */
#include "base/finite.h"
#include "support.h"

#include <float.h>

START_TEST(one_bad_float_is_found_wherever_it_lies)
{
    const float good[] = {FLT_MAX, -FLT_MAX, FLT_TRUE_MIN, -0.0F, 1};
    const float bad[] = {INFINITY, -INFINITY, NAN};
    float values[11];
    for (size_t at = 0; at < 11; at++) {
        for (size_t i = 0; i < 11; i++)
            values[i] = i == at ? bad[_i] : good[i % 5];
        for (size_t count = 0; count <= 11; count++)
            ck_assert_int_eq(quern_floats_finite(values, count), count <= at);
    }
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, one_bad_float_is_found_wherever_it_lies, 0, 3);
}
