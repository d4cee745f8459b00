/* Telling from the first rows what each column of features holds. */
#include "features/text/reader.h"

#include "features/text/values.h"
#include "import/text/names.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LABELS = 4096 }; /* that are looked at to tell whether they recur */

struct column {
    const struct quern_text_sample *sample;
    size_t index;
};

/* Counts of a column's cells. */
struct census {
    size_t filled, numbers, whole, padded, five_digits, dates, flags, links, years, bracketed;
    size_t phrases, compact_dates;
    size_t marks[3], orders[3]; /* by the quern_decimal and quern_date_order that they show */
};

static quern_id cell_of(struct column column, size_t row)
{
    return quern_text_sample_cell(column.sample, row, column.index);
}

static void count_cell(struct census *census, quern_id cell)
{
    const quern_id bare = quern_without_unit(cell);
    uint64_t digits;
    bool set;
    const bool whole = quern_parse_digits(cell, &digits);
    census->filled++;
    census->numbers += quern_is_number(bare);
    census->whole += whole;
    census->padded += whole && cell.length > 1 && cell.bytes[0] == '0';
    census->five_digits += whole && cell.length == 5;
    census->flags += quern_read_flag(cell, &set) == QUERN_READ_OK;
    census->links += quern_starts_with(cell, "http://") || quern_starts_with(cell, "https://");
    census->bracketed += quern_is_bracketed(cell);
    census->phrases += memchr(cell.bytes, ' ', cell.length) != NULL;
    census->compact_dates += quern_is_compact_date(cell);
    census->marks[quern_mark_shown(bare)]++;
    census->orders[quern_order_shown(cell)]++;
    if (!isnan(quern_take_year(&cell))) census->years++;
}

static struct census take_census(struct column column)
{
    struct census census = {0};
    for (size_t row = 0; row < column.sample->count; row++)
        if (!quern_is_unstated(cell_of(column, row))) count_cell(&census, cell_of(column, row));
    census.dates = quern_text_sample_profile(column.sample, 0, column.index).dates;
    return census;
}

/* ---- Labels ---- */

struct recurrence {
    size_t labels, distinct;
    size_t cells, split; /* those that are filled, and those with several labels */
};

static int compare_hashes(const void *first, const void *second)
{
    const uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

static struct recurrence split_at(struct column column, char separator)
{
    uint32_t hashes[MOST_LABELS];
    struct recurrence found = {0};
    for (size_t row = 0; row < column.sample->count; row++) {
        struct quern_label_cursor cursor = quern_labels_of(cell_of(column, row), separator);
        size_t count = 0;
        for (quern_id label; quern_next_label(&cursor, &label); count++)
            if (found.labels < MOST_LABELS) hashes[found.labels++] = (uint32_t)quern_id_hash(label);
        found.cells += count > 0;
        found.split += count > 1;
    }
    qsort(hashes, found.labels, sizeof *hashes, compare_hashes);
    for (size_t i = 0; i < found.labels; i++)
        found.distinct += i == 0 || hashes[i] != hashes[i - 1];
    return found;
}

/* What parts the labels, or 0 if this does not look like a list. Prose has commas too, but what
 * lies between them does not recur. `expected` waives that evidence. */
static char list_separator(struct column column, const struct census *census, bool expected)
{
    if (quern_mostly(census->bracketed, census->filled)) return ',';
    for (const char *separator = "|;,"; *separator; separator++) {
        const struct recurrence found = split_at(column, *separator);
        const bool often = found.split * 10 >= found.cells;
        const bool recur = found.distinct * 2 <= found.labels;
        if (found.split && (expected || (*separator == '|' ? often || recur : often && recur)))
            return *separator;
    }
    return 0;
}

static bool names_tags(quern_id name)
{
    return quern_name_among(name, "tag tagid genre keyword label feature topic");
}

/* "brand_id" and "brandId", but not "acid". */
static bool names_ids(quern_id name)
{
    if (name.length < 3 || !quern_ends_with(name, "id")) return false;
    return name.bytes[name.length - 2] == 'I' || !quern_is_letter(name.bytes[name.length - 3]);
}

static bool names_list(quern_id name)
{
    return quern_name_among(name, "tags genres categories keywords labels features topics");
}

/* ---- Guessing ---- */

static bool is_postcode(quern_id name, const struct census *census)
{
    return quern_name_among(name, "zip zipcode postcode postalcode plz") ||
           (census->padded && census->five_digits * 10 >= census->filled * 9 &&
            quern_starts_with(name, "column "));
}

static bool is_code(const struct quern_feature_reader *reader, quern_id name,
                    const struct census *census)
{
    const bool pairs = reader->repeats && reader->plan.width == 2;
    return names_tags(name) || names_ids(name) || quern_ends_with(name, "code") ||
           quern_name_among(name, "category class group type") ||
           (census->whole == census->numbers && (census->padded || pairs));
}

/* A stray word among numbers is a bad row. Many make a column of labels, such as sizes. */
static bool nearly_all(size_t some, size_t all)
{
    return some * 2 > all && all - some <= 1 + all / 50;
}

static enum quern_field_kind guess_words(const struct quern_feature_reader *reader,
                                         struct column column, const struct census *census)
{
    const quern_id name = reader->fields[column.index].name;
    if (quern_name_among(name, "title name description summary overview text"))
        return QUERN_FIELD_TEXT;
    if (reader->repeats && (reader->plan.width == 2 || names_tags(name))) return QUERN_FIELD_LIST;
    if (names_list(name) || list_separator(column, census, false)) return QUERN_FIELD_LIST;
    if (quern_mostly(census->years, census->filled)) return QUERN_FIELD_TEXT;
    const struct recurrence cells = split_at(column, 0);
    const bool prose = quern_mostly(census->phrases, census->filled) && !names_tags(name) &&
                       cells.distinct * 4 > cells.labels * 3;
    return prose ? QUERN_FIELD_TEXT : QUERN_FIELD_CATEGORY;
}

static enum quern_field_kind guess_kind(struct quern_feature_reader *reader, struct column column,
                                        const struct census *census)
{
    const quern_id name = reader->fields[column.index].name;
    const bool row_numbers =
        column.index == 0 && reader->plan.names && quern_name_is_row_index(reader->plan.names[0]);
    if (row_numbers || quern_mostly(census->links, census->filled)) return QUERN_FIELD_SKIP;
    if (!census->filled) return QUERN_FIELD_CATEGORY;
    if (is_postcode(name, census)) return QUERN_FIELD_POSTCODE;
    if (census->numbers && is_code(reader, name, census))
        return guess_words(reader, column, census);
    if (census->flags == census->filled) return QUERN_FIELD_FLAG;
    if (census->compact_dates == census->filled ||
        (census->dates > census->numbers &&
         nearly_all(census->dates + census->whole, census->filled)))
        return QUERN_FIELD_DATE;
    if (nearly_all(census->numbers, census->filled) && !names_list(name)) return QUERN_FIELD_NUMBER;
    const enum quern_field_kind kind = guess_words(reader, column, census);
    if (kind == QUERN_FIELD_CATEGORY && census->numbers * 2 > census->filled)
        QUERN_DOUBT(&reader->plan,
                    "%s has words among its numbers, so all are read as labels (see --%s-columns)",
                    quern_plan_label(&reader->plan, column.index).text,
                    quern_side_name(reader->options.side));
    return kind;
}

/* ---- Following a model ---- */

uint32_t quern_model_column_named(const struct quern_feature_reader *reader, quern_id name,
                                  const char *ending)
{
    for (uint32_t column = 0; column < reader->schema.columns; column++) {
        const quern_id stored = quern_schema_column_name(&reader->schema, column);
        if (stored.length == name.length + strlen(ending) && quern_ends_with(stored, ending) &&
            quern_same_word((quern_id){stored.bytes, name.length}, name))
            return column;
    }
    return QUERN_NO_INDEX;
}

static enum quern_field_kind kind_in_model(const struct quern_feature_reader *reader, quern_id name,
                                           const struct census *census)
{
    const struct quern_feature_schema *schema = &reader->schema;
    const uint32_t column = quern_model_column_named(reader, name, "");
    const uint32_t flags = quern_model_column_named(reader, quern_id_of(QUERN_FLAGS_NAME), "");
    if (column != QUERN_NO_INDEX) {
        const bool dates = census->dates || quern_mostly(census->compact_dates, census->filled);
        return schema->kinds[column] == QUERN_FEATURE_NUMBER && dates
                   ? QUERN_FIELD_DATE
                   : (enum quern_field_kind)schema->kinds[column];
    }
    if (quern_model_column_named(reader, name, QUERN_AREA_ENDING) != QUERN_NO_INDEX)
        return QUERN_FIELD_POSTCODE;
    if (flags == QUERN_NO_INDEX) return QUERN_FIELD_SKIP;
    for (uint32_t flag = schema->firsts[flags]; flag < schema->firsts[flags + 1]; flag++)
        if (quern_same_word(quern_schema_feature_name(schema, flag), name)) return QUERN_FIELD_FLAG;
    return QUERN_FIELD_SKIP;
}

/* ---- How a column is written ---- */

/* `first` or the notation after it, as the caller `chose` (1 or 2), or else as most cells show, or
 * else as the model's own file had it. */
static enum quern_notation notation_of(const struct quern_feature_reader *reader, quern_id name,
                                       enum quern_notation first, unsigned chose,
                                       const size_t shown[3])
{
    if (chose) return first + chose - 1;
    if (shown[1] || shown[2]) return first + (shown[2] > shown[1]);
    const uint32_t column = quern_model_column_named(reader, name, "");
    const enum quern_notation kept =
        column == QUERN_NO_INDEX ? QUERN_NOTATION_UNKNOWN : reader->schema.notations[column];
    return kept == first || kept == first + 1 ? kept : QUERN_NOTATION_UNKNOWN;
}

static void settle_decimal(struct quern_feature_reader *reader, struct quern_field *field,
                           struct column column, const struct census *census)
{
    struct quern_plan *plan = &reader->plan;
    field->notation = notation_of(reader, field->name, QUERN_NOTATION_DECIMAL_POINT,
                                  plan->options.decimal, census->marks);
    field->decimal =
        field->notation == QUERN_NOTATION_DECIMAL_COMMA ? QUERN_DECIMAL_COMMA : QUERN_DECIMAL_POINT;
    for (size_t row = 0; !field->notation && row < column.sample->count; row++) {
        const quern_id cell = cell_of(column, row);
        if (!memchr(cell.bytes, ',', cell.length)) continue;
        QUERN_DOUBT(plan, "the comma of '%s' in %s is taken to group thousands",
                    quern_quote(cell.bytes, cell.length).text,
                    quern_plan_label(plan, column.index).text);
        break;
    }
}

static void settle_dates(struct quern_feature_reader *reader, struct quern_field *field,
                         struct column column, const struct census *census)
{
    struct quern_plan *plan = &reader->plan;
    struct quern_time_style *style = &field->time_style;
    field->notation = notation_of(reader, field->name, QUERN_NOTATION_DAY_FIRST,
                                  plan->options.date_order, census->orders);
    *style =
        (struct quern_time_style){.compact = census->compact_dates > 0, .dated = census->dates > 0};
    for (size_t row = 0; !field->notation && row < column.sample->count; row++) {
        double years;
        if (quern_read_years(cell_of(column, row), *style, &years) != QUERN_READ_AMBIGUOUS)
            continue;
        QUERN_DOUBT(plan, "the dates of %s are taken to have the day first",
                    quern_plan_label(plan, column.index).text);
        break;
    }
    style->order = field->notation == QUERN_NOTATION_MONTH_FIRST ? QUERN_DATES_MONTH_FIRST
                                                                 : QUERN_DATES_DAY_FIRST;
}

static bool model_has_label_with(const struct quern_feature_reader *reader, quern_id name,
                                 char byte)
{
    const struct quern_feature_schema *schema = &reader->schema;
    const uint32_t column = quern_model_column_named(reader, name, "");
    if (column == QUERN_NO_INDEX) return false;
    for (uint32_t i = schema->firsts[column]; i < schema->firsts[column + 1]; i++) {
        const quern_id label = quern_schema_feature_name(schema, i);
        if (memchr(label.bytes, byte, label.length)) return true;
    }
    return false;
}

static char separator_of(const struct quern_feature_reader *reader, struct column column,
                         const struct census *census)
{
    /* Where each row has one tag, that may have a comma of its own. */
    if (reader->repeats && !census->bracketed) return '|';
    const char separator = list_separator(column, census, true);
    const quern_id name = reader->fields[column.index].name;
    if (!separator || (!census->bracketed && model_has_label_with(reader, name, separator)))
        return '|';
    return separator;
}

static void settle_field(struct quern_feature_reader *reader, struct column column)
{
    struct quern_field *field = &reader->fields[column.index];
    const struct census census = take_census(column);
    const bool given = field->kind != QUERN_FIELD_OPEN, modelled = reader->schema.columns > 0;
    if (!given)
        field->kind = modelled ? kind_in_model(reader, field->name, &census)
                               : guess_kind(reader, column, &census);
    /* A first list may come after the rows that were looked at. */
    if (field->kind == QUERN_FIELD_CATEGORY && !given) field->separator = '|';
    if (field->kind == QUERN_FIELD_LIST) field->separator = separator_of(reader, column, &census);
    if (field->kind == QUERN_FIELD_NUMBER) settle_decimal(reader, field, column, &census);
    if (field->kind == QUERN_FIELD_DATE) settle_dates(reader, field, column, &census);
    if (field->kind == QUERN_FIELD_TEXT)
        field->has_year = modelled ? quern_model_column_named(reader, field->name,
                                                              QUERN_YEAR_ENDING) != QUERN_NO_INDEX
                                   : quern_mostly(census.years, census.filled);
    if (reader->repeats && (field->kind == QUERN_FIELD_NUMBER || field->kind == QUERN_FIELD_DATE))
        QUERN_DOUBT(&reader->plan, "ids have several rows, so each gets the mean of its %s",
                    quern_plan_label(&reader->plan, column.index).text);
}

void quern_settle_kinds(struct quern_feature_reader *reader, const struct quern_text_sample *sample)
{
    /* A few repeats are just rows that were entered twice. */
    const struct recurrence ids = split_at((struct column){sample, reader->id_field}, 0);
    reader->repeats = ids.distinct * 10 < ids.labels * 9;
    for (size_t i = 0; i < reader->plan.width; i++)
        settle_field(reader, (struct column){sample, i});
}
