/* Making, sorting and comparing plain lists of ratings. */
#include "ratings/table.h"

#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct table table_of_size(size_t count)
{
    struct table table = {calloc(count + 1, sizeof(struct row)), count};
    ck_assert_ptr_nonnull(table.rows);
    return table;
}

static void draw_id(struct quern_random *random, unsigned ids, char id[24])
{
    const unsigned number =
        (unsigned)quern_random_below(random, 1 + quern_random_below(random, ids));
    (void)snprintf(id, 24, "%s%u", number % 3 ? "" : "longer-", number);
}

struct table table_random(uint64_t seed, struct table_shape shape)
{
    struct quern_random random = {seed};
    struct table table = table_of_size(shape.rows);
    for (struct row *row = table.rows; row < table.rows + table.count; row++) {
        draw_id(&random, shape.users, row->user);
        draw_id(&random, shape.items, row->item);
        row->value = (float)quern_random_below(&random, shape.values) * 0.5F - 1;
        row->time = ((int64_t)quern_random_below(&random, shape.ticks) - 5) * shape.tick;
    }
    return table;
}

void table_free(struct table table)
{
    free(table.rows);
}

static int compare_pairs(const struct row *a, const struct row *b)
{
    const int order = strcmp(a->user, b->user);
    return order ? order : strcmp(a->item, b->item);
}

bool same_pair(const struct row *a, const struct row *b)
{
    return compare_pairs(a, b) == 0;
}

static int compare_places(const void *left, const void *right)
{
    const struct row *a = *(const void *const *)left, *b = *(const void *const *)right;
    const int order = compare_pairs(a, b);
    return order ? order : (a > b) - (a < b);
}

void table_sort(struct table *table)
{
    struct table sorted = table_of_size(table->count);
    const void **places = calloc(table->count + 1, sizeof *places);
    ck_assert_ptr_nonnull(places);
    for (size_t k = 0; k < table->count; k++)
        places[k] = &table->rows[k];
    qsort(places, table->count, sizeof *places, compare_places);
    for (size_t k = 0; k < table->count; k++)
        sorted.rows[k] = *(const struct row *)places[k];
    free(places);
    table_free(*table);
    *table = sorted;
}

quern_builder_options default_options(void)
{
    quern_builder_options options;
    quern_builder_options_init(&options, sizeof options);
    return options;
}

void table_add(const struct table *table, quern_builder *builder)
{
    for (const struct row *row = table->rows; row < table->rows + table->count; row++)
        ASSERT_OK(quern_builder_add(builder, row->user, row->item, row->value, row->time, &err));
}

quern_ratings *table_build(const struct table *table, const quern_builder_options *options,
                           quern_builder_report *report)
{
    quern_builder *builder;
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_create(options, &builder, &err));
    table_add(table, builder);
    ASSERT_OK(quern_builder_finish(builder, NULL, &ratings, report, &err));
    quern_builder_free(builder);
    ASSERT_OK(quern_ratings_verify(ratings, NULL, NULL, &err));
    return ratings;
}

static void read_id(const quern_ratings *ratings, quern_side side, uint32_t index, char text[24])
{
    quern_id id;
    ASSERT_OK(quern_ratings_id(ratings, side, index, &id, &err));
    if (id.length >= 24) ck_abort_msg("an id has %zu bytes", id.length);
    memcpy(text, id.bytes, id.length);
}

struct table table_read(const quern_ratings *ratings)
{
    struct table table = table_of_size(quern_ratings_describe(ratings)->count);
    struct row *row = table.rows;
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch;
    ASSERT_OK(quern_ratings_cursor_create(ratings, &cursor, &err));
    do {
        ASSERT_OK(quern_ratings_cursor_next(cursor, &batch, &err));
        for (size_t k = 0; k < batch.count; k++, row++) {
            read_id(ratings, QUERN_USERS, batch.users[k], row->user);
            read_id(ratings, QUERN_ITEMS, batch.items[k], row->item);
            row->value = batch.values[k];
            row->time = batch.times ? batch.times[k] : 0;
        }
    } while (batch.count > 0);
    quern_ratings_cursor_free(cursor);
    table_sort(&table);
    return table;
}

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

void assert_holds(const quern_ratings *ratings, const struct table *expected)
{
    const struct table found = table_read(ratings);
    ck_assert_uint_eq(found.count, expected->count);
    for (size_t k = 0; k < found.count; k++) {
        const struct row *a = &found.rows[k], *b = &expected->rows[k];
        if (!same_pair(a, b) || bits_of(a->value) != bits_of(b->value) || a->time != b->time)
            ck_abort_msg("found %s %s %g %lld, not %s %s %g %lld", a->user, a->item, a->value,
                         (long long)a->time, b->user, b->item, b->value, (long long)b->time);
    }
    table_free(found);
}

void assert_same_bytes(const quern_ratings *a, const quern_ratings *b)
{
    size_t a_size, b_size;
    const void *a_bytes = quern_file_bytes(quern_ratings_file(a), &a_size);
    const void *b_bytes = quern_file_bytes(quern_ratings_file(b), &b_size);
    ck_assert_uint_eq(a_size, b_size);
    ck_assert_msg(memcmp(a_bytes, b_bytes, a_size) == 0, "the files differ");
}
