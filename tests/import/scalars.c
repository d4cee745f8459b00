/* Numbers and times, against the C library and against worked cases. */
#include "base/random.h"
#include "base/sizes.h"
#include "import/text/number.h"
#include "import/text/times.h"
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TRIALS = 30000 };

static void check_against_libc(const char *text)
{
    double number, expected = strtod(text, NULL);
    float value, expected_value = strtof(text, NULL);
    bool read = quern_parse_number(text, strlen(text), &number);
    if (isfinite(expected) ? !read || number != expected : read) ck_abort_msg("double %s", text);
    read = quern_read_value(quern_id_of(text), QUERN_DECIMAL_AUTO, &value) == QUERN_READ_OK;
    if (isfinite(expected_value) ? !read || value != expected_value : read)
        ck_abort_msg("float %s", text);
}

START_TEST(numbers_round_as_the_c_library_does)
{
    struct quern_random random = {1};
    char text[1200];
    for (int trial = 0; trial < TRIALS; trial++) {
        int range = trial % 8 ? 40 : 1100;
        int exponent = (int)quern_random_below(&random, 2 * (uint64_t)range) - range;
        double number = ldexp(quern_random_uniform(&random) - 0.5, exponent);
        int digits = (int)quern_random_below(&random, 22);
        (void)snprintf(text, sizeof text, trial % 2 ? "%.*e" : "%.*f", digits, number);
        check_against_libc(text);
    }
    check_against_libc("7.038531e-26"); /* wrong if rounded to a double first */
    check_against_libc("16777217.000000001");
    check_against_libc("1e99999999999999999999");
    (void)snprintf(text, sizeof text, "9007199254740993.%01000d", 1); /* just above a tie */
    check_against_libc(text);
}

START_TEST(other_text_is_no_number)
{
    static const char *const texts[] = {"",    ".",      "-",    "e5",      "1e",
                                        "1e+", "1.2.3",  "0x10", "--1",     "+-1",
                                        "1 2", "1,23,4", "4*",   "12,34.5", "1_000"};
    for (size_t i = 0; i < QUERN_LENGTH(texts); i++)
        ck_assert_msg(!quern_is_number(quern_id_of(texts[i])), "%s", texts[i]);
}

static int64_t time_of(const char *text)
{
    int64_t time;
    ASSERT_OK(quern_parse_time(text, strlen(text), &time, &err));
    return time;
}

START_TEST(dates_agree_with_the_c_library)
{
    struct quern_random random = {2};
    char text[64];
    for (int trial = 0; trial < TRIALS; trial++) {
        time_t seconds = (time_t)quern_random_below(&random, 250000000000) - 30000000000;
        struct tm parts;
        (void)gmtime_r(&seconds, &parts);
        (void)strftime(text, sizeof text, trial % 2 ? "%FT%TZ" : "%a %b %d %I:%M:%S %p %Y", &parts);
        if (time_of(text) != seconds * 1000000) ck_abort_msg("%s", text);
    }
}

START_TEST(one_moment_has_many_spellings)
{
    static const char *const texts[] = {"1706745000",
                                        "1706745000.0",
                                        "1706745000000",
                                        "1706745000000000",
                                        "1706745000000000000",
                                        "1.706745E+09",
                                        "1,706,745,000",
                                        "2024-01-31 23:50",
                                        "2024-01-31T23:50:00.000Z",
                                        "2024-02-01T05:20:00+05:30",
                                        "2024-01-31 15:50:00 -0800",
                                        "2024-01-31 23:50:00 UTC",
                                        "20240131T235000Z",
                                        "20240131235000",
                                        "2024/01/31 23:50",
                                        "31.01.2024 23:50",
                                        "1/31/24 11:50 PM",
                                        "31 Jan 2024 23:50",
                                        "January 31, 2024 23:50",
                                        "Wed Jan 31 16:50:00 -0700 2024"};
    for (size_t i = 0; i < QUERN_LENGTH(texts); i++)
        ck_assert_msg(time_of(texts[i]) == 1706745000000000, "%s", texts[i]);
    ck_assert_int_eq(time_of("1970-01-01T00:00:01.2345678"), 1234567);
    ck_assert_int_eq(time_of("1 Jan 1970 24:00"), 86400000000);
    ck_assert_int_eq(time_of("01Jan70 9:05 GMT+2"), 25500000000);
    ck_assert_int_eq(time_of("-1.5"), -1500000);
}

START_TEST(other_text_is_no_time)
{
    static const char *const texts[] = {"",
                                        "noon",
                                        "2023-02-29",
                                        "2024-13-01",
                                        "2024-01",
                                        "2024-01-31T25:00",
                                        "2024-01-31T24:01",
                                        "2024-01-31 10:61",
                                        "Jan 2024",
                                        "01/02/2024",
                                        "24-01-31",
                                        "2024-01-31 10:00 EST",
                                        "2024-01-31 7",
                                        "1e30",
                                        "12:30"};
    int64_t time;
    for (size_t i = 0; i < QUERN_LENGTH(texts); i++)
        ASSERT_FAILS(quern_parse_time(texts[i], strlen(texts[i]), &time, &err), QUERN_EINPUT,
                     "not a time");
}

void test_suite(TCase *tests)
{
    tcase_add_test(tests, numbers_round_as_the_c_library_does);
    tcase_add_test(tests, other_text_is_no_number);
    tcase_add_test(tests, dates_agree_with_the_c_library);
    tcase_add_test(tests, one_moment_has_many_spellings);
    tcase_add_test(tests, other_text_is_no_time);
}
