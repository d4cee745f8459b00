/* Random tables, written in random dialects, read back the same: row by row, and on threads. */
#include "base/random.h"
#include "base/sizes.h"
#include "import/memory.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { USER, ITEM, VALUE, TIME, NOTE, FIELDS };
enum { LONGEST_ID = 12, LARGE = 30000 /* rows that make several pieces */ };

struct rating {
    char ids[2][LONGEST_ID + 1];
    float value;
    int64_t seconds;
};

struct dialect {
    const char *separator, *line_end;
    int order[FIELDS], width;
    bool header, index, quote_all, padded, comma, wild_ids, timed, iso, utf16, noisy;
};

struct table {
    struct dialect dialect;
    struct rating *ratings;
    size_t count;
    char *text;
    size_t size;
};

static struct quern_random generator;

static size_t below(size_t bound)
{
    return quern_random_below(&generator, bound);
}

#define PICK(...)                                                                                  \
    ((const char *const[]){__VA_ARGS__})[below(QUERN_LENGTH(((const char *const[]){__VA_ARGS__})))]

static struct dialect random_dialect(void)
{
    struct dialect dialect = {
        PICK(",", ";", "\t", "|", "::", " "), PICK("\n", "\r\n", "\r"), {USER, ITEM, VALUE}, 3};
    dialect.header = below(3) != 0;
    dialect.index = dialect.header && *dialect.separator != ' ' && !below(4);
    dialect.quote_all = !below(4);
    dialect.padded = !below(5);
    dialect.comma = !below(4);
    dialect.wild_ids = below(2);
    dialect.timed = below(2);
    dialect.iso = below(2);
    dialect.utf16 = !below(6);
    dialect.noisy = !below(3);
    if (dialect.timed) dialect.order[dialect.width++] = TIME;
    if (!dialect.header) return dialect;
    if (below(2)) dialect.order[dialect.width++] = NOTE;
    for (int i = 1; i < dialect.width; i++) {
        int *other = &dialect.order[below((size_t)i + 1)], field = *other;
        *other = dialect.order[i];
        dialect.order[i] = field;
    }
    return dialect;
}

static void random_id(char *id, bool wild)
{
    static const char alphabet[] = "0123456789abcXYZ_,;|: \t\r\n\"'#%\\.\xe9";
    size_t length = 1 + below(wild ? LONGEST_ID : 4);
    for (size_t i = 0; i < length; i++)
        id[i] = alphabet[below(wild ? sizeof alphabet - 1 : 10)];
    id[length] = 0;
}

static void put_cell(FILE *out, const struct dialect *dialect, const char *text, bool first)
{
    size_t length = strlen(text);
    bool quoted = dialect->quote_all || strpbrk(text, "\"\r\n\t") ||
                  strchr(text, *dialect->separator) ||
                  (length && (strchr("#% ", text[0]) || text[length - 1] == ' '));
    (void)fprintf(out, "%s%s%s", first ? "" : dialect->separator,
                  dialect->padded && !first ? " " : "", quoted ? "\"" : "");
    for (; *text; text++) {
        if (*text == '"') (void)fputc('"', out);
        (void)fputc(*text, out);
    }
    if (quoted) (void)fputc('"', out);
}

static void put_header(FILE *out, const struct dialect *dialect, const char *const *names)
{
    if (dialect->index) put_cell(out, dialect, "", true);
    for (int i = 0; i < dialect->width; i++)
        put_cell(out, dialect, names[dialect->order[i]], !i && !dialect->index);
    (void)fputs(dialect->line_end, out);
}

static void spell_field(char *text, size_t room, const struct dialect *dialect,
                        const struct rating *rating, int field)
{
    struct tm parts;
    time_t seconds = rating->seconds;
    if (field == VALUE) {
        (void)snprintf(text, room, below(8) ? "%g" : "%+.2e", (double)rating->value);
        if (dialect->comma && strchr(text, '.')) *strchr(text, '.') = ',';
    } else if (field == TIME && dialect->iso) {
        (void)strftime(text, room, "%FT%TZ", gmtime_r(&seconds, &parts));
    } else if (field == TIME) {
        (void)snprintf(text, room, "%lld%s", (long long)seconds, PICK("", "000"));
    } else {
        (void)snprintf(text, room, "%s",
                       field == NOTE ? PICK("fine", "so, so", "a \"b\"\nc") : rating->ids[field]);
    }
}

static void put_row(FILE *out, const struct dialect *dialect, const struct rating *rating,
                    size_t row)
{
    char text[64];
    (void)snprintf(text, sizeof text, "%zu", row);
    if (dialect->index) put_cell(out, dialect, text, true);
    for (int i = 0; i < dialect->width; i++) {
        spell_field(text, sizeof text, dialect, rating, dialect->order[i]);
        put_cell(out, dialect, text, !i && !dialect->index);
    }
}

/* Makes UTF-16 of ASCII. */
static void widen(struct table *table)
{
    char *wide = calloc(table->size + 1, 2);
    size_t low = below(2);
    wide[low] = '\xff';
    wide[1 - low] = '\xfe';
    for (size_t i = 0; i < table->size; i++)
        wide[2 + 2 * i + low] = table->text[i];
    free(table->text);
    table->text = wide;
    table->size = 2 * table->size + 2;
}

static struct table random_table(uint64_t seed, size_t count)
{
    generator = quern_random_stream(1, seed);
    struct table table = {random_dialect(), calloc(count, sizeof *table.ratings), count};
    const struct dialect *dialect = &table.dialect;
    const char *names[FIELDS] = {
        PICK("user", "userId", "User-ID", "customer_id"), PICK("item", "movie_id", "ISBN", "asin"),
        PICK("rating", "Score", "overall"), PICK("timestamp", "date"), "note"};
    FILE *out = open_memstream(&table.text, &table.size);
    if (!dialect->utf16 && !below(4)) (void)fputs("\xef\xbb\xbf", out);
    if (dialect->header && dialect->noisy) (void)fprintf(out, "Our ratings%s", dialect->line_end);
    if (dialect->header) put_header(out, dialect, names);
    for (size_t row = 0; row < count; row++) {
        struct rating *rating = &table.ratings[row];
        for (size_t side = 0; side < 2; side++)
            do
                random_id(rating->ids[side], dialect->wild_ids && below(2));
            while (dialect->utf16 && strchr(rating->ids[side], '\xe9'));
        rating->value = (float)below(41) / 4 - 5;
        rating->seconds = 900000000 + (int64_t)below(900000000);
        put_row(out, dialect, rating, row);
        if (row + 1 == count && below(2)) break;
        (void)fputs(dialect->line_end, out);
        if (!dialect->noisy || below(8)) continue;
        if (dialect->header && below(2))
            put_header(out, dialect, names);
        else
            (void)fprintf(out, "%s%s", PICK("", "  ", "# a \"comment"), dialect->line_end);
    }
    (void)fclose(out);
    if (dialect->utf16) widen(&table);
    return table;
}

static bool is_id(quern_id id, const char *text)
{
    return id.length == strlen(text) && memcmp(id.bytes, text, id.length) == 0;
}

static void check_rows(const struct table *table, uint64_t seed)
{
    struct memory_text text = {table->text, table->size, 1 + below(100000)};
    quern_stream stream = stream_of(&text);
    quern_import *import;
    size_t row = 0;
    quern_status st = quern_import_open(&stream, NULL, &import, &err);
    for (quern_builder_rows rows = {.count = 1}; st == QUERN_OK && rows.count;) {
        st = quern_import_next(import, &rows, &err);
        for (size_t i = 0; st == QUERN_OK && i < rows.count; i++, row++) {
            const struct rating *rating = &table->ratings[row % table->count];
            if (!is_id(rows.users[i], rating->ids[USER]) ||
                !is_id(rows.items[i], rating->ids[ITEM]) || !rows.values ||
                rows.values[i] != rating->value || !rows.times == table->dialect.timed ||
                (rows.times && rows.times[i] != rating->seconds * 1000000))
                ck_abort_msg("seed %d: row %zu of\n%.500s", (int)seed, row, table->text);
        }
    }
    if (st != QUERN_OK || row != table->count)
        ck_abort_msg("seed %d: %zu rows; %s\n%.500s", (int)seed, row, err.message, table->text);
    quern_import_close(import);
}

static void free_table(struct table *table)
{
    free(table->ratings);
    free(table->text);
}

START_TEST(small_tables_read_back)
{
    for (uint64_t seed = 0; seed < 1000; seed++) {
        struct table table = random_table(seed, 3 + seed % 20);
        check_rows(&table, seed);
        free_table(&table);
    }
}

static quern_builder *new_builder(bool timed, unsigned threads)
{
    quern_builder_options options;
    quern_builder *builder;
    quern_builder_options_init(&options, sizeof options);
    options.timed = timed;
    options.threads = threads;
    ASSERT_OK(quern_builder_create(&options, &builder, &err));
    return builder;
}

static quern_status pour(const char *bytes, size_t size, quern_import_options options,
                         quern_builder *builder)
{
    struct memory_text text = {bytes, size, 0};
    quern_stream stream = stream_of(&text);
    quern_import *import;
    uint64_t ordinal = 0;
    options.threads = 3;
    ASSERT_OK(quern_import_open(&stream, &options, &import, &err));
    quern_status st = quern_import_into(import, builder, &ordinal, &err);
    quern_import_close(import);
    return st;
}

/* Frees both. */
static void check_same_file(quern_builder *a, quern_builder *b)
{
    quern_builder *builders[2] = {a, b};
    quern_ratings *ratings[2];
    const void *bytes[2];
    size_t sizes[2];
    for (size_t i = 0; i < 2; i++) {
        ASSERT_OK(quern_builder_finish(builders[i], NULL, &ratings[i], NULL, &err));
        bytes[i] = quern_file_bytes(quern_ratings_file(ratings[i]), &sizes[i]);
        quern_builder_free(builders[i]);
    }
    ck_assert(sizes[0] == sizes[1] && memcmp(bytes[0], bytes[1], sizes[0]) == 0);
    quern_ratings_close(ratings[0]);
    quern_ratings_close(ratings[1]);
}

START_TEST(large_tables_give_the_file_that_their_ratings_do)
{
    struct table table = random_table((uint64_t)_i, LARGE);
    check_rows(&table, (uint64_t)_i);
    quern_builder *direct = new_builder(table.dialect.timed, 1);
    quern_builder *poured = new_builder(table.dialect.timed, 3);
    for (const struct rating *rating = table.ratings; rating < table.ratings + LARGE; rating++)
        ASSERT_OK(quern_builder_add(direct, rating->ids[USER], rating->ids[ITEM], rating->value,
                                    rating->seconds * 1000000, &err));
    ASSERT_OK(pour(table.text, table.size, default_import_options(), poured));
    check_same_file(direct, poured);
    free_table(&table);
}

START_TEST(netflix_items_carry_over_pieces)
{
    char *text, user[24], item[24];
    size_t size;
    FILE *out = open_memstream(&text, &size);
    quern_builder *direct = new_builder(true, 1), *poured = new_builder(true, 3);
    for (int row = 0; row < 2 * LARGE; row++) {
        if (row < 50 || row % 35000 == 0) {
            (void)snprintf(item, sizeof item, "%d", row);
            (void)fprintf(out, "%s:\r\n", item);
        }
        (void)snprintf(user, sizeof user, "%d", row % 40000);
        (void)fprintf(out, "%s,%d,1970-01-02\r\n", user, row % 5);
        ASSERT_OK(quern_builder_add(direct, user, item, (float)(row % 5), 86400000000, &err));
    }
    (void)fclose(out);
    ASSERT_OK(pour(text, size, default_import_options(), poured));
    check_same_file(direct, poured);
    free(text);
}

static bool cancel(const quern_progress *progress, void *user)
{
    (void)user;
    return progress->done == 0;
}

START_TEST(the_first_bad_row_is_the_one_reported)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (int line = 1; line <= 4 * LARGE; line++)
        (void)fprintf(out, "%d,7,%s\r\n", line, line >= 70001 && line % 1000 == 1 ? "x" : "4");
    (void)fclose(out);
    quern_import_options options = default_import_options();
    quern_builder *builder = new_builder(false, 3);
    ASSERT_FAILS(pour(text, size, options, builder), QUERN_EINPUT, "text:70001: column 3");
    options.progress = cancel;
    ASSERT_FAILS(pour(text, (size_t)(strstr(text, "100,") - text), options, builder),
                 QUERN_ECANCELLED, "reading");
    quern_builder_free(builder);
    free(text);
}

void test_suite(TCase *tests)
{
    tcase_add_test(tests, small_tables_read_back);
    tcase_add_loop_test(tests, large_tables_give_the_file_that_their_ratings_do, 0, 8);
    tcase_add_test(tests, netflix_items_carry_over_pieces);
    tcase_add_test(tests, the_first_bad_row_is_the_one_reported);
}
