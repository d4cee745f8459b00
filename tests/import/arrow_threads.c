/* Arrow tables, laid out by hand, give the bytes that the same rows give as text. */
#include "base/sizes.h"
#include "import/memory.h"
#include "support.h"

#include <quern/arrow.h>

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 4 };

struct column {
    const char *format;
    const void *buffers[4];
    const struct column *dictionary; /* of two entries */
    const char *metadata;
};

struct table {
    struct column columns[WIDTH];
    int64_t width, rows, batch_rows;
    int failure; /* that the stream ends with */

    int64_t given, unreleased;
    struct ArrowSchema fields[2][WIDTH], *field_list[WIDTH];
    struct ArrowArray arrays[2][WIDTH], *array_list[WIDTH];
};

static void release_schema(struct ArrowSchema *schema)
{
    ((struct table *)schema->private_data)->unreleased--;
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    ((struct table *)array->private_data)->unreleased--;
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    ((struct table *)stream->private_data)->unreleased--;
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    static const char *const names[WIDTH] = {"user", "item", "rating", "timestamp"};
    struct table *t = stream->private_data;
    for (int64_t i = 0; i < t->width; i++) {
        const struct column *column = &t->columns[i], *entries = column->dictionary;
        t->fields[0][i] = (struct ArrowSchema){column->format, names[i], column->metadata};
        t->arrays[0][i] = (struct ArrowArray){t->rows, -1, 0, 4, 0, t->columns[i].buffers};
        t->field_list[i] = &t->fields[0][i];
        t->array_list[i] = &t->arrays[0][i];
        if (!entries) continue;
        t->fields[1][i] = (struct ArrowSchema){entries->format};
        t->arrays[1][i] = (struct ArrowArray){2, 0, 0, 3, 0, (const void **)entries->buffers};
        t->fields[0][i].dictionary = &t->fields[1][i];
        t->arrays[0][i].dictionary = &t->arrays[1][i];
    }
    *out = (struct ArrowSchema){"+s", .n_children = t->width, .children = t->field_list,
                                .release = release_schema, .private_data = t};
    t->unreleased++;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    struct table *t = stream->private_data;
    const int64_t left = t->rows - t->given, rows = left < t->batch_rows ? left : t->batch_rows;
    out->release = NULL;
    if (!rows) return t->failure;
    *out = (struct ArrowArray){rows,
                               .offset = t->given,
                               .n_children = t->width,
                               .children = t->array_list,
                               .release = release_array,
                               .private_data = t};
    t->given += rows;
    t->unreleased++;
    return 0;
}

static quern_status build(quern_import *import, quern_ratings **out)
{
    quern_builder_options options;
    quern_builder *builder;
    uint64_t ordinal = 0;
    quern_builder_options_init(&options, sizeof options);
    options.implicit = quern_import_describe(import)->implicit;
    options.timed = quern_import_describe(import)->timed;
    options.threads = 3;
    ASSERT_OK(quern_builder_create(&options, &builder, &err));
    quern_status st = quern_import_into(import, builder, &ordinal, &err);
    if (st == QUERN_OK) st = quern_builder_finish(builder, NULL, out, NULL, &err);
    quern_builder_free(builder);
    quern_import_close(import);
    return st;
}

static quern_import_options on_threads(void)
{
    quern_import_options options = default_import_options();
    options.threads = 3;
    return options;
}

static quern_status convert(struct table table, quern_ratings **out)
{
    const quern_import_options options = on_threads();
    struct ArrowArrayStream stream = {get_schema, get_next, NULL, release_stream, &table};
    quern_import *import;
    table.unreleased = 1;
    quern_status st = quern_import_open_arrow(&stream, NULL, &options, &import, &err);
    ck_assert(!stream.release);
    if (st == QUERN_OK) st = build(import, out);
    ck_assert_int_eq(table.unreleased, 0);
    return st;
}

static void assert_same(struct table table, const char *csv)
{
    const quern_import_options options = on_threads();
    struct memory_text text = {csv, strlen(csv)};
    const quern_stream stream = stream_of(&text);
    quern_import *import;
    quern_ratings *ratings[2];
    size_t sizes[2];
    ASSERT_OK(quern_import_open(&stream, &options, &import, &err));
    ASSERT_OK(build(import, &ratings[0]));
    ASSERT_OK(convert(table, &ratings[1]));
    const void *expected = quern_file_bytes(quern_ratings_file(ratings[0]), &sizes[0]);
    const void *got = quern_file_bytes(quern_ratings_file(ratings[1]), &sizes[1]);
    ck_assert_msg(sizes[0] == sizes[1] && !memcmp(expected, got, sizes[0]), "unlike %.200s", csv);
    quern_ratings_close(ratings[0]);
    quern_ratings_close(ratings[1]);
}

#define OF(type, ...)                                                                              \
    {                                                                                              \
        NULL, (const type[])                                                                       \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define STRINGS(type, text, ...)                                                                   \
    {                                                                                              \
        NULL, (const type[]){0, __VA_ARGS__}, text                                                 \
    }

static const uint8_t first_only[] = {1};
static const int32_t one_two[] = {1, 2};
static const char uuid_mark[] = "\2\0\0\0\1\0\0\0k\0\0\0\0"
                                "\24\0\0\0ARROW:extension:name\12\0\0\0arrow.uuid";
static const struct column plain = {"i", {NULL, one_two}};
static const struct column words = {"u", STRINGS(int32_t, "abc", 1, 3)};

static const struct {
    size_t place;
    struct column column;
    const char *texts[2];
} cases[] = {
    {0, {"c", OF(int8_t, -128, 0)}, {"-128", "0"}},
    {0, {"S", OF(uint16_t, 65535, 10)}, {"65535", "10"}},
    {0, {"i", OF(int32_t, 99999999, -1)}, {"99999999", "-1"}},
    {0, {"l", OF(int64_t, 100000000, INT64_MIN)}, {"100000000", "-9223372036854775808"}},
    {0, {"L", OF(uint64_t, UINT64_MAX, 7)}, {"18446744073709551615", "7"}},
    {0, {"g", OF(double, 42, 0.1)}, {"42", "0.1"}},
    {0, {"d:38,0", OF(uint64_t, 0, 1, 5, 0)}, {"18446744073709551616", "5"}},
    {1, {"U", STRINGS(int64_t, "007a long name", 3, 14)}, {"007", "a long name"}},
    {0, {"g", OF(double, 0x1p53 - 1, 1)}, {"9007199254740991", "1"}},
    {0, {"f", OF(float, 0x1p24F - 1, 1)}, {"16777215", "1"}},
    {0,
     {"w:16", {NULL, "\xff\x01zyxwvutsrqponm0123456789abcdef"}, .metadata = uuid_mark},
     {"ff017a79-7877-7675-7473-7271706f6e6d", "30313233-3435-3637-3839-616263646566"}},
    {1, {"w:2", {NULL, "abcd"}}, {"ab", "cd"}},
    {1,
     {"vu", {NULL, "\2\0\0\0ab\0\0\0\0\0\0\0\0\0\0\15\0\0\0thir\0\0\0\0\1\0\0", "-thirteen long"}},
     {"ab", "thirteen long"}},
    {1, {"s", OF(int16_t, 1, 0), &words}, {"bc", "a"}},
    {2, {"b", {NULL, first_only}}, {"1", "0"}},
    {2, {"e", OF(uint16_t, 0x4300, 0xbc00)}, {"3.5", "-1"}},
    {2, {"f", OF(float, 0.1F, NAN)}, {"0.1", ""}},
    {2, {"i", {first_only, one_two}}, {"1", ""}},
    {2, {"d:9,3,32", OF(int32_t, -450, 7)}, {"-0.45", "0.007"}},
    {2, {"u", STRINGS(int32_t, "4.5NA", 3, 5)}, {"4.5", "NA"}},
    {3, {"tdD", OF(int32_t, 19753, -1)}, {"2024-01-31", "1969-12-31"}},
    {3,
     {"tss:Asia/Tokyo", OF(int64_t, 1706702400, 60)},
     {"2024-01-31T21:00+09", "1970-01-01 00:01"}},
    {3,
     {"tsn:", OF(int64_t, 1706702400000001999, -1)},
     {"2024-01-31 12:00:00.000001999", "1969-12-31 23:59:59.999999999"}},
    {3, {"tsm:", {first_only, (const int64_t[]){1706702400123, 5}}}, {"1706702400.123", ""}},
    {3, {"i", OF(int32_t, 20240131, 20231130)}, {"2024-01-31", "2023-11-30"}}};

START_TEST(every_type_reads_as_its_text)
{
    for (size_t i = 0; i < QUERN_LENGTH(cases); i++) {
        struct table table = {{plain, plain, plain, plain}, WIDTH, 2, 1 + (int64_t)i % 2};
        const char *a[WIDTH] = {"1", "1", "1", "1"}, *b[WIDTH] = {"2", "2", "2", "2"};
        char csv[256];
        table.columns[cases[i].place] = cases[i].column;
        a[cases[i].place] = cases[i].texts[0];
        b[cases[i].place] = cases[i].texts[1];
        (void)snprintf(csv, sizeof csv, "user,item,rating,timestamp\n%s,%s,%s,%s\n%s,%s,%s,%s\n",
                       a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]);
        assert_same(table, csv);
    }
}
END_TEST

START_TEST(batches_keep_their_order_on_threads)
{
    enum { ROWS = 50000 };
    static int64_t users[ROWS], items[ROWS];
    static double values[ROWS];
    static char csv[ROWS * 32];
    char *end = stpcpy(csv, "user,item,rating\n");
    for (int64_t k = 0; k < ROWS; k++) {
        users[k] = k % 900 * (k % 900) * 131; /* of every length, and pairs repeat */
        items[k] = k * k % 17;
        values[k] = k % 11 ? (double)(k % 1000) / 10 : NAN;
        end += sprintf(end, "%" PRId64 ",%" PRId64 ",%g\n", users[k], items[k], values[k]);
    }
    struct table table = {
        {{"l", {NULL, users}}, {"l", {NULL, items}}, {"g", {NULL, values}}}, 3, ROWS};
    for (table.batch_rows = 7; table.batch_rows < 100000; table.batch_rows *= 100)
        assert_same(table, csv);
    quern_ratings *none;
    table.batch_rows = 999;
    values[40000] = values[45000] = INFINITY;
    ASSERT_FAILS(convert(table, &none), QUERN_EINPUT, "the table: row 40001: column 3 (rating)");
    table.rows = 30000;
    table.failure = EIO;
    ASSERT_FAILS(convert(table, &none), QUERN_EIO, "its stream failed");
}
END_TEST

START_TEST(pairs_are_implicit_and_need_both_ids)
{
    quern_ratings *none;
    struct table table = {{plain, words}, 2, 2, 2};
    assert_same(table, "user,item\n1,a\n2,bc\n");
    table.columns[0].buffers[0] = first_only;
    ASSERT_FAILS(convert(table, &none), QUERN_EINPUT, "row 2: column 1 (user): '' is empty");
    table.columns[0].format = "+m";
    ASSERT_FAILS(convert(table, &none), QUERN_EINPUT, "cannot be the user");
    table.columns[0] = (struct column){"l"};
    ASSERT_FAILS(convert(table, &none), QUERN_EINPUT, "does not fit");
}
END_TEST

START_TEST(floats_that_may_have_merged_ids_are_refused)
{
    quern_ratings *none;
    struct table table = {{{"g", OF(double, 1, 0x1p53)}, plain}, 2, 2, 2};
    ASSERT_FAILS(convert(table, &none), QUERN_EINPUT,
                 "row 2: column 1 (user): '9007199254740992' is a float too large");
    table.columns[0] = plain;
    table.columns[1] = (struct column){"f", OF(float, -0x1p24F, 1)};
    ASSERT_FAILS(convert(table, &none), QUERN_EINPUT, "row 1: column 2 (item): '-16777216' is a");
}
END_TEST

START_TEST(features_come_from_a_table)
{
    struct table table = {{plain, words, {"g", OF(double, 0.5, 7)}}, 3, 2, 1, .unreleased = 1};
    struct ArrowArrayStream stream = {get_schema, get_next, NULL, release_stream, &table};
    quern_features *features;
    ASSERT_OK(quern_features_read_arrow(&stream, NULL, NULL, &features, &err));
    ck_assert_int_eq(table.unreleased, 0);
    const quern_features_info *info = quern_features_describe(features);
    ck_assert_uint_eq(info->ids, 2);
    ck_assert_mem_eq(quern_features_id(features, 1).bytes, "bc", 2);
    ck_assert_int_eq(info->columns[info->column_count - 1].kind, QUERN_FEATURE_NUMBER);
    quern_features_free(features);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, every_type_reads_as_its_text);
    tcase_add_test(tests, batches_keep_their_order_on_threads);
    tcase_add_test(tests, pairs_are_implicit_and_need_both_ids);
    tcase_add_test(tests, floats_that_may_have_merged_ids_are_refused);
    tcase_add_test(tests, features_come_from_a_table);
}
