/* The command's output: numbers against the C library, quoting, and the writer's layouts. */
#include "cli/cli.h"
#include "cli/quote.h"
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 40000 };

static uint64_t next_bits(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

static const char *ended(char *text, size_t length)
{
    text[length] = '\0';
    return text;
}

/* What %e gives with the fewest digits that read back. */
static double shortest_by_trial(float value)
{
    for (int decimals = 0;; decimals++) {
        char text[CLI_NUMBER_MAX];
        (void)snprintf(text, sizeof text, "%.*e", decimals, (double)value);
        if (strtof(text, NULL) == value) return strtod(text, NULL);
    }
}

START_TEST(floats_are_shortest_and_read_back)
{
    uint64_t state = 1;
    for (int i = 0; i < TRIALS; i++) {
        uint32_t bits = (uint32_t)next_bits(&state);
        float value = (float)(bits % 100000) / 1000;
        if (i % 2) memcpy(&value, &bits, sizeof value);
        if (!isfinite(value)) continue;
        char text[CLI_NUMBER_MAX + 1];
        ended(text, cli_format_float(text, value));
        /* Nine digits can lie either side of a tie, so allow a last digit's difference. */
        double expected = shortest_by_trial(value);
        if (strtof(text, NULL) != value ||
            fabs(strtod(text, NULL) - expected) > 1e-8 * fabs(expected))
            ck_abort_msg("%a became %s", (double)value, text);
    }
}
END_TEST

START_TEST(doubles_and_integers_read_back)
{
    uint64_t state = 2;
    for (int i = 0; i < TRIALS; i++) {
        uint64_t bits = next_bits(&state) >> (i % 64);
        double value = (double)(bits % 10000000) / 1e4;
        if (i % 2) memcpy(&value, &(uint64_t){next_bits(&state)}, sizeof value);
        char text[CLI_NUMBER_MAX + 1];
        if (isfinite(value) && strtod(ended(text, cli_format_double(text, value)), NULL) != value)
            ck_abort_msg("%a became %s", value, text);
        if (strtoull(ended(text, cli_format_unsigned(text, bits)), NULL, 10) != bits)
            ck_abort_msg("an integer became %s", text);
    }
}
END_TEST

START_TEST(worked_numbers)
{
    char text[CLI_NUMBER_MAX + 1];
    ck_assert_str_eq(ended(text, cli_format_float(text, 0.1F)), "0.1");
    ck_assert_str_eq(ended(text, cli_format_float(text, -4)), "-4");
    ck_assert_str_eq(ended(text, cli_format_float(text, 1e30F)), "1e+30");
    ck_assert_str_eq(ended(text, cli_format_double(text, -HUGE_VAL)), "-inf");
    ck_assert_str_eq(ended(text, cli_format_signed(text, INT64_MIN)), "-9223372036854775808");
    ck_assert_str_eq(ended(text, cli_format_fixed(text, 9.99996, 4)), "10.0000");
    ck_assert_str_eq(ended(text, cli_format_fixed(text, -0.004, 2)), "0.00");
    ck_assert_str_eq(ended(text, cli_format_fixed(text, 1.5e-30, 4)), "1.5e-30");
    ck_assert_str_eq(ended(text, cli_format_significant(text, 2.0 / 3, 7)), "0.6666667");
    ck_assert_str_eq(cli_count(9000723).text, "9,000,723");
    ck_assert_str_eq(cli_bytes(999).text, "999 bytes");
    ck_assert_str_eq(cli_bytes(999999).text, "1.0 MB");
}
END_TEST

static const struct {
    const char *bytes, *field, *json;
} quoted[] = {
    {"007", "007", "\"007\""},
    {"a,b c", "a,b c", "\"a,b c\""},
    {"", "\"\"", "\"\""},
    {" a", "\" a\"", "\" a\""},
    {"#1", "\"#1\"", "\"#1\""},
    {"a\tb\n", "\"a\tb\n\"", "\"a\\tb\\n\""},
    {"5\"\\", "\"5\"\"\\\"", "\"5\\\"\\\\\""},
    {"\x01", "\"\x01\"", "\"\\u0001\""},
    {"é𝄞", "é𝄞", "\"é𝄞\""},
    {"caf\xe9", "caf\xe9", "\"caf\\udce9\""},
    {"\xc0\x80", "\xc0\x80", "\"\\udcc0\\udc80\""},
    {"\xed\xa0\x80", "\xed\xa0\x80", "\"\\udced\\udca0\\udc80\""},
};

START_TEST(quoting)
{
    for (size_t i = 0; i < sizeof quoted / sizeof *quoted; i++) {
        char text[64];
        const char *bytes = quoted[i].bytes;
        ck_assert_str_eq(ended(text, cli_quote_field(text, bytes, strlen(bytes), '\t', true)),
                         quoted[i].field);
        ck_assert_str_eq(ended(text, cli_quote_json(text, bytes, strlen(bytes))), quoted[i].json);
    }
}
END_TEST

static char written[1 << 20];
static const char *const columns[] = {"id", "score", NULL};

static quern_status gather(void *user, const void *bytes, size_t length, quern_error *error)
{
    (void)user;
    size_t used = strlen(written);
    if (length >= sizeof written - used) return cli_fail(error, QUERN_EIO, "the disk is full");
    memcpy(written + used, bytes, length);
    written[used + length] = '\0';
    return QUERN_OK;
}

static cli_writer *start(bool json)
{
    cli_writer *out = NULL;
    written[0] = '\0';
    ASSERT_OK(cli_writer_create(gather, NULL, &out, &err));
    if (json) cli_writer_use_json(out);
    return out;
}

static const char *finish(cli_writer *out)
{
    ASSERT_OK(cli_writer_flush(out, &err));
    cli_writer_free(out);
    return written;
}

static void put_row(cli_writer *out, const char *id, float score)
{
    cli_put_text(out, id);
    cli_put_float(out, score);
    cli_row_end(out);
}

static const char *record_with_table(bool json)
{
    cli_writer *out = start(json);
    cli_record_begin(out);
    cli_record_bool(out, "done", true);
    cli_name(out, "best");
    cli_table_begin(out, columns);
    put_row(out, "a", 1.5F);
    put_row(out, "b", NAN);
    cli_table_end(out);
    cli_record_real(out, "rmse", 0.25);
    cli_record_end(out);
    return finish(out);
}

START_TEST(records_and_tables)
{
    ck_assert_str_eq(record_with_table(false),
                     "done\tyes\nbest\ta\t1.5\nbest\tb\tnan\nrmse\t0.25\n");
    ck_assert_str_eq(record_with_table(true), "{\n  \"done\": true,\n  \"best\": [\n"
                                              "    {\"id\": \"a\", \"score\": 1.5},\n"
                                              "    {\"id\": \"b\", \"score\": null}\n"
                                              "  ],\n  \"rmse\": 0.25\n}\n");
}
END_TEST

/* Parts that are empty, small and larger than the buffer. */
static const char *table_in_pieces(bool json, bool through_part)
{
    static const int pieces[] = {0, 1, 0, 7000, 2};
    cli_writer *out = start(json);
    cli_writer *part = NULL;
    cli_table_begin(out, columns);
    ASSERT_OK(cli_writer_create_part(out, &part, &err));
    for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++) {
        for (int row = 0; row < pieces[i]; row++)
            put_row(through_part ? part : out, "someone", (float)row);
        cli_writer_append(out, part);
    }
    cli_writer_free(part);
    cli_table_end(out);
    return finish(out);
}

START_TEST(parts_give_the_same_bytes)
{
    static char direct[sizeof written];
    for (int json = 0; json < 2; json++) {
        memcpy(direct, table_in_pieces(json, false), sizeof direct);
        ck_assert_uint_gt(strlen(direct), 70000);
        ck_assert(strcmp(table_in_pieces(json, true), direct) == 0);
    }
}
END_TEST

START_TEST(long_fields_fit_and_failures_stick)
{
    static char id[400000];
    memset(id, 'x', sizeof id - 1);
    cli_writer *out = start(false);
    cli_table_begin(out, columns);
    put_row(out, id, 1);
    ASSERT_OK(cli_writer_flush(out, &err));
    ck_assert_uint_eq(strlen(written), sizeof id + 2);
    for (int i = 0; i < 20; i++)
        put_row(out, id, 1);
    ASSERT_FAILS(cli_writer_check(out, &err), QUERN_EIO, "full");
    written[0] = '\0';
    put_row(out, "late", 1);
    ASSERT_FAILS(cli_writer_flush(out, &err), QUERN_EIO, "full");
    ck_assert_str_eq(written, "");
    cli_writer_free(out);
}
END_TEST

START_TEST(log_rows_appear_at_once)
{
    cli_writer *log = NULL;
    size_t size = 0;
    ASSERT_OK(cli_log_open("log.csv", columns, &log, &err));
    put_row(log, "a,b", 2);
    char *text = read_file("log.csv", &size);
    ck_assert_str_eq(text, "id,score\n\"a,b\",2\n");
    free(text);
    cli_writer_free(log);
    ASSERT_FAILS(cli_log_open("absent/log.csv", columns, &log, &err), QUERN_EIO, "absent/log.csv");
    cli_writer_free(log);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, floats_are_shortest_and_read_back);
    tcase_add_test(tests, doubles_and_integers_read_back);
    tcase_add_test(tests, worked_numbers);
    tcase_add_test(tests, quoting);
    tcase_add_test(tests, records_and_tables);
    tcase_add_test(tests, parts_give_the_same_bytes);
    tcase_add_test(tests, long_fields_fit_and_failures_stick);
    tcase_add_test(tests, log_rows_appear_at_once);
}
