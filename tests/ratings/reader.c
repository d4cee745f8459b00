/* The bytes of ratings files: packed runs, the example in formats/ratings.md, and files whose
 * checksums are right and whose contents are not. */
#include "ratings/reader.h"
#include "base/random.h"
#include "base/sizes.h"
#include "ratings/table.h"
#include "reseal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

START_TEST(runs_of_every_width_and_length_come_back)
{
    enum { MOST = 70 };
    static const unsigned widths[] = {0, 4, 8, 16, 32};
    const uint32_t largest = (uint32_t)((UINT64_C(1) << widths[_i]) - 1);
    struct quern_random random = {1};
    uint32_t numbers[MOST], plain[MOST], sums[MOST];
    unsigned char packed[QUERN_RUN_HEADER_BYTES + sizeof numbers];
    for (uint32_t count = 1; count <= MOST; count++) {
        for (uint32_t k = 0; k < count; k++)
            numbers[k] = (uint32_t)quern_random_next(&random) & largest >> widths[_i] / 32 * 8;
        numbers[count - 1] = largest / 2 + (largest > 0);
        const unsigned char *bytes = packed;
        size_t size = quern_run_pack(numbers, count, packed), cut = size - 1;
        struct quern_packed_run run;
        ck_assert(!quern_run_parse(&bytes, &cut, &run));
        ck_assert(quern_run_parse(&bytes, &size, &run));
        ck_assert(size == 0 && run.count == count && run.bits == widths[_i]);
        quern_run_unpack(&run, 7, plain);
        quern_run_accumulate(&run, 7, sums);
        for (uint32_t k = 0, sum = 7; k < count; k++) {
            sum += numbers[k];
            if (plain[k] != 7 + numbers[k] || sums[k] != sum) ck_abort_msg("%u of %u", k, count);
        }
    }
}
END_TEST

static quern_ratings *build_example(quern_codec codec)
{
    struct row rows[] = {{"ann", "tea", 4, 100000000},
                         {"ann", "jam", 2.5F, 160000000},
                         {"bob", "tea", 5, 103000000},
                         {"cy", "rye", 4, 101000000},
                         {"cy", "tea", 4, 102000000}};
    quern_builder_options options = default_options();
    options.timed = true;
    options.codec = codec;
    return table_build(&(struct table){rows, QUERN_LENGTH(rows)}, &options, NULL);
}

START_TEST(the_worked_example_has_these_bytes)
{
    static const struct {
        const char *column, *hex;
    } columns[] = {
        {"users", "0000000005000400101000"},
        {"items", "05000400120202"},
        {"values", "05000400021101"},
        {"times", "00e1f5050000000040420f000000000005000800033c00010205000000"},
        {"value_table", "00002040000080400000a040"},
        {"tile_chunks", "00000000000000000100000000000000"},
        {"user_starts", "0000000003000000"},
        {"user_counts", "010000000200000002000000"},
        {"user_id_bytes", "626f62616e6e6379"},
        {"user_id_offsets", "0000000000000000030000000000000006000000000000000800000000000000"},
        {"user_id_slots", "0000000001000000ffffffff02000000ffffffffffffffff"},
    };
    quern_ratings *ratings = build_example(QUERN_CODEC_NONE);
    for (size_t c = 0; c < QUERN_LENGTH(columns); c++) {
        const struct quern_column *column = quern_file_find(ratings->file, columns[c].column);
        char hex[128] = "";
        for (size_t k = 0; k < column->entry.stored_bytes; k++)
            (void)snprintf(hex + 2 * k, 3, "%02x", column->stored[k]);
        ck_assert_str_eq(hex, columns[c].hex);
    }
    quern_ratings_close(ratings);
}
END_TEST

struct image {
    unsigned char *bytes;
    size_t size;
};

static struct image copy_image(const quern_ratings *ratings)
{
    struct image image = {malloc(ratings->file->size), ratings->file->size};
    ck_assert_ptr_nonnull(image.bytes);
    memcpy(image.bytes, ratings->file->bytes, image.size);
    return image;
}

/* Reads it all without verifying, and checks what callers rely on to stay within their arrays. */
static quern_status read_through(const quern_ratings *ratings)
{
    const quern_ratings_info *info = &ratings->info;
    quern_ratings_cursor *cursor = NULL;
    quern_ratings_batch batch;
    uint64_t count = 0;
    quern_status st;
    QUERN_TRY(quern_ratings_cursor_create(ratings, &cursor, &err));
    do {
        QUERN_TRY(quern_ratings_cursor_next(cursor, &batch, &err));
        count += batch.count;
        for (size_t k = 0; k < batch.count; k++)
            if (batch.users[k] >= info->users || batch.items[k] >= info->items ||
                !(batch.values[k] >= info->min && batch.values[k] <= info->max))
                ck_abort_msg("a rating is out of range");
    } while (batch.count > 0);
    ck_assert_uint_eq(count, info->count);
done:
    quern_ratings_cursor_free(cursor);
    return st;
}

enum stage { OPENING, READING, VERIFYING, NEVER };

static enum stage refusing_stage(struct image image)
{
    quern_ratings *ratings;
    if (quern_ratings_open_memory(image.bytes, image.size, NULL, &ratings, &err)) return OPENING;
    const enum stage stage = read_through(ratings)                             ? READING
                             : quern_ratings_verify(ratings, NULL, NULL, &err) ? VERIFYING
                                                                               : NEVER;
    quern_ratings_close(ratings);
    return stage;
}

/* One byte of the example, in a column or in the value of a property, and who must notice. */
static const struct {
    const char *place;
    size_t offset;
    unsigned char byte;
    enum stage stage;
    const char *words;
} lies[] = {
    {"ratings", 4, 1, OPENING, "ratings"},
    {"ratings", 0, 2, OPENING, "number of users"},
    {"ratings", 0, 4, READING, "does not hold the 4 ratings"},
    {"ratings", 0, 6, READING, "does not hold the 6 ratings"},
    {"repeats", 0, 1, VERIFYING, "'repeats'"},
    {"implicit", 0, 2, OPENING, "implicit"},
    {"max", 7, 0x7f, OPENING, "statistics"},
    {"max", 6, 0x10, READING, "values in chunk 0 are out of range"},
    {"max", 6, 0x20, VERIFYING, "'max'"},
    {"mean", 6, 0x10, VERIFYING, "'mean'"},
    {"deviation", 6, 0xe0, VERIFYING, "'deviation'"},
    {"first_time", 3, 0, VERIFYING, "'first_time'"},
    {"last_time", 3, 0, OPENING, "last_time"},
    {"users", 0, 1, READING, "users in chunk 0 are out of range"},
    {"users", 3, 0x80, READING, "users in chunk 0 are out of range"},
    {"users", 4, 6, READING, "too many or too few"},
    {"users", 6, 5, READING, "malformed"},
    {"users", 6, 0, READING, "malformed"},
    {"items", 2, 32, READING, "malformed"},
    {"items", 4, 3, READING, "items in chunk 0 are out of range"},
    {"items", 4, 0x22, VERIFYING, "'repeats'"},
    {"users", 9, 0, VERIFYING, "out of order"},
    {"values", 4, 3, READING, "values in chunk 0 are out of range"},
    {"times", 14, 1, READING, "times in chunk 0 are out of range"},
    {"value_table", 3, 0xff, READING, "out of range"},
    {"value_table", 2, 0x90, VERIFYING, "table of values"},
    {"tile_chunks", 8, 2, READING, "tiles are out of order"},
    {"user_starts", 4, 9, READING, "blocks of users"},
    {"item_counts", 0, 9, VERIFYING, "counts by item"},
    {"user_id_offsets", 15, 1, VERIFYING, "too long"},
    {"user_id_slots", 0, 9, VERIFYING, "index of user ids"},
};

static size_t offset_of(const quern_file *file, const char *place)
{
    for (size_t p = 0; p < file->property_count; p++)
        if (strcmp(file->properties[p].name, place) == 0)
            return (size_t)((const unsigned char *)&file->properties[p].integer - file->bytes);
    return quern_file_find(file, place)->entry.offset;
}

START_TEST(wrong_contents_are_refused)
{
    quern_ratings *ratings = build_example(QUERN_CODEC_NONE), *refused;
    const struct image image = copy_image(ratings);
    image.bytes[offset_of(ratings->file, lies[_i].place) + lies[_i].offset] = lies[_i].byte;
    reseal(image.bytes, image.size);
    ck_assert_int_eq(refusing_stage(image), lies[_i].stage);
    ASSERT_FAILS(err.status, QUERN_ECORRUPT, lies[_i].words);
    const quern_open_options verify = {.size = sizeof verify, .verify = true};
    ASSERT_FAILS(quern_ratings_open_memory(image.bytes, image.size, &verify, &refused, &err),
                 QUERN_ECORRUPT, "memory is damaged");
    ck_assert_ptr_null(refused);
    free(image.bytes);
    quern_ratings_close(ratings);
}
END_TEST

START_TEST(every_changed_byte_is_noticed_or_harmless)
{
    const struct table table = table_random(1, (struct table_shape){300, 6, 5, 2, 1000, 2});
    quern_builder_options options = default_options();
    options.timed = true;
    options.duplicates = QUERN_DUPLICATES_KEEP;
    options.codec = (quern_codec)_i;
    quern_ratings *ratings = table_build(&table, &options, NULL);
    for (size_t at = 0; at < ratings->file->size; at++) {
        const struct image image = copy_image(ratings);
        image.bytes[at] ^= (unsigned char)(1 << at % 8);
        ck_assert_int_ne(refusing_stage(image), NEVER);
        reseal(image.bytes, image.size);
        refusing_stage(image); /* what it lets through must be in range */
        free(image.bytes);
    }
    quern_ratings_close(ratings);
    table_free(table);
}
END_TEST

START_TEST(a_saved_file_opens_as_it_was)
{
    quern_ratings *built = build_example(QUERN_CODEC_LZ4), *opened;
    ASSERT_OK(quern_ratings_save(built, "saved.qrn", &err));
    ASSERT_OK(quern_ratings_open("saved.qrn", NULL, &opened, &err));
    assert_same_bytes(built, opened);
    ASSERT_OK(read_through(opened));
    quern_ratings_close(built);
    quern_ratings_close(opened);
    ASSERT_FAILS(quern_ratings_open("absent.qrn", NULL, &opened, &err), QUERN_EIO, "absent.qrn");
    ck_assert_ptr_null(opened);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, runs_of_every_width_and_length_come_back, 0, 5);
    tcase_add_test(tests, the_worked_example_has_these_bytes);
    tcase_add_loop_test(tests, wrong_contents_are_refused, 0, QUERN_LENGTH(lies));
    tcase_add_loop_test(tests, every_changed_byte_is_noticed_or_harmless, 0, 2);
    tcase_add_test(tests, a_saved_file_opens_as_it_was);
}
