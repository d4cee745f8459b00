/* Collecting features from memory, and putting them in order. */
#include "features/table.h"
#include "features/words.h"
#include "import/ascii.h"
#include "ratings/builder/interner.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct numbering {
    struct quern_interner *interner;
    uint32_t count;
};

struct quern_features_builder {
    quern_features *features; /* NULL once finished */
    struct numbering ids, labels;
    struct quern_buffer lowered; /* the present label */
    size_t column_capacity, entry_count, entry_capacity;
};

quern_status quern_features_builder_create(const char *name, quern_features_builder **out,
                                           quern_error *err)
{
    quern_features_builder *builder = NULL;
    quern_status st;
    *out = NULL;
    QUERN_TRY(QUERN_NEW(builder, 1, err));
    QUERN_TRY(QUERN_NEW(builder->features, 1, err));
    QUERN_TRY(QUERN_NEW(builder->features->table, 1, err));
    builder->features->info.name = quern_copy_string(name ? name : "the features", err);
    QUERN_TRY(builder->features->info.name ? QUERN_OK : QUERN_ENOMEM);
    QUERN_TRY(quern_interner_create(QUERN_ITEMS, &builder->ids.interner, err));
    QUERN_TRY(quern_interner_create(QUERN_ITEMS, &builder->labels.interner, err));
    *out = builder;
    builder = NULL;
done:
    quern_features_builder_free(builder);
    return st;
}

void quern_features_builder_free(quern_features_builder *builder)
{
    if (!builder) return;
    quern_features_free(builder->features);
    quern_interner_free(builder->ids.interner);
    quern_interner_free(builder->labels.interner);
    quern_free(builder->lowered.data);
    quern_free(builder);
}

static quern_status check_open(const quern_features_builder *builder, quern_error *err)
{
    if (builder->features) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "the builder of features has finished");
}

static quern_status check_lengths(const quern_id *texts, size_t count, const char *what,
                                  quern_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (texts[i].length > QUERN_ID_MAX_LENGTH)
            return QUERN_FAIL(err, QUERN_EINVAL, "the %s '%s' is longer than the limit of %d bytes",
                              what, quern_quote(texts[i].bytes, texts[i].length).text,
                              QUERN_ID_MAX_LENGTH);
    return QUERN_OK;
}

quern_status quern_features_add_column(quern_features_builder *builder, quern_id name,
                                       quern_feature_kind kind, uint32_t *column, quern_error *err)
{
    QUERN_CHECK(check_open(builder, err));
    QUERN_CHECK(check_lengths(&name, 1, "name", err));
    struct quern_feature_table *table = builder->features->table;
    *column = table->column_names.count;
    if (!quern_feature_kind_name(kind))
        return QUERN_FAIL(err, QUERN_EINVAL, "%d is no kind of feature", (int)kind);
    if (quern_find_name(&table->column_names, *column, name) != QUERN_NO_INDEX)
        return QUERN_FAIL(err, QUERN_EINVAL, "%s: two columns are called '%s'",
                          builder->features->info.name, quern_quote(name.bytes, name.length).text);
    if (*column == QUERN_FEATURES_MAX_COLUMNS)
        return QUERN_FAIL(err, QUERN_ELIMIT, "%s: has more columns than the limit of %d",
                          builder->features->info.name, QUERN_FEATURES_MAX_COLUMNS);
    QUERN_CHECK(QUERN_RESERVE(table->columns, builder->column_capacity, *column + 1, err));
    table->columns[*column] = (quern_feature_column){.kind = kind};
    return quern_id_list_add(&table->column_names, name, err);
}

/* ---- Adding values ---- */

static quern_status number_of(struct numbering *numbering, quern_id text, uint32_t *number,
                              quern_error *err)
{
    QUERN_CHECK(quern_intern(numbering->interner, &text, 1, false, number, err));
    numbering->count += *number == numbering->count;
    return QUERN_OK;
}

static quern_status check_column(const quern_features_builder *builder, uint32_t column,
                                 bool numbers, quern_error *err)
{
    QUERN_CHECK(check_open(builder, err));
    const struct quern_feature_table *table = builder->features->table;
    if (column < table->column_names.count &&
        (table->columns[column].kind == QUERN_FEATURE_NUMBER) == numbers)
        return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "%s: has no column %" PRIu32 " that takes %s",
                      builder->features->info.name, column, numbers ? "numbers" : "strings");
}

static quern_status add_entry(quern_features_builder *builder, struct quern_feature_entry entry,
                              quern_error *err)
{
    struct quern_feature_table *table = builder->features->table;
    QUERN_CHECK(
        QUERN_RESERVE(table->entries, builder->entry_capacity, builder->entry_count + 1, err));
    table->entries[builder->entry_count++] = entry;
    return QUERN_OK;
}

static quern_status add_label(quern_features_builder *builder, uint32_t column, uint32_t id,
                              quern_id text, quern_error *err)
{
    struct quern_buffer *lowered = &builder->lowered;
    uint32_t label;
    QUERN_CHECK(QUERN_RESERVE(lowered->data, lowered->capacity, text.length, err));
    for (size_t i = 0; i < text.length; i++)
        lowered->data[i] = (unsigned char)quern_lower(text.bytes[i]);
    text.bytes = (const char *)lowered->data;
    QUERN_CHECK(number_of(&builder->labels, text, &label, err));
    return add_entry(builder, (struct quern_feature_entry){column, id, label}, err);
}

static quern_status add_words(quern_features_builder *builder, uint32_t column, uint32_t id,
                              quern_id text, quern_error *err)
{
    char word[QUERN_LONGEST_WORD];
    for (size_t length; (length = quern_take_word(&text, word)) > 0;)
        QUERN_CHECK(add_label(builder, column, id, (quern_id){word, length}, err));
    return QUERN_OK;
}

quern_status quern_features_add_strings(quern_features_builder *builder, uint32_t column,
                                        const quern_id *ids, const quern_id *values, size_t count,
                                        quern_error *err)
{
    QUERN_CHECK(check_column(builder, column, false, err));
    const bool text = builder->features->table->columns[column].kind == QUERN_FEATURE_TEXT;
    QUERN_CHECK(check_lengths(ids, count, "id", err));
    if (!text) QUERN_CHECK(check_lengths(values, count, "label", err));
    for (size_t i = 0; i < count; i++) {
        uint32_t id;
        QUERN_CHECK(number_of(&builder->ids, ids[i], &id, err));
        if (values[i].length)
            QUERN_CHECK((text ? add_words : add_label)(builder, column, id, values[i], err));
    }
    return QUERN_OK;
}

quern_status quern_features_add_numbers(quern_features_builder *builder, uint32_t column,
                                        const quern_id *ids, const double *values, size_t count,
                                        quern_error *err)
{
    QUERN_CHECK(check_column(builder, column, true, err));
    QUERN_CHECK(check_lengths(ids, count, "id", err));
    for (size_t i = 0; i < count; i++)
        if (isinf(values[i]))
            return QUERN_FAIL(err, QUERN_EINVAL, "%s: '%s' is given an infinite number",
                              builder->features->info.name,
                              quern_quote(ids[i].bytes, ids[i].length).text);
    for (size_t i = 0; i < count; i++) {
        uint32_t id;
        QUERN_CHECK(number_of(&builder->ids, ids[i], &id, err));
        if (!isnan(values[i]))
            QUERN_CHECK(
                add_entry(builder, (struct quern_feature_entry){column, id, values[i]}, err));
    }
    return QUERN_OK;
}

/* ---- Finishing ---- */

struct label {
    quern_id text;
    uint32_t number;
};

static int compare_labels(const void *a, const void *b)
{
    return quern_id_compare(((const struct label *)a)->text, ((const struct label *)b)->text);
}

/* Numbers the labels by their text, so that features do not depend on the order of input. */
static quern_status sort_labels(quern_features_builder *builder, struct quern_feature_table *table,
                                quern_error *err)
{
    const quern_id *texts = quern_interner_finish(builder->labels.interner);
    const uint32_t count = builder->labels.count;
    struct label *labels = NULL;
    uint32_t *ranks = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW(labels, count, err));
    QUERN_TRY(QUERN_NEW(ranks, count, err));
    for (uint32_t i = 0; i < count; i++)
        labels[i] = (struct label){texts[i], i};
    qsort(labels, count, sizeof *labels, compare_labels);
    for (uint32_t i = 0; i < count; i++) {
        ranks[labels[i].number] = i;
        QUERN_TRY(quern_id_list_add(&table->labels, labels[i].text, err));
    }
    for (size_t i = 0; i < builder->entry_count; i++) {
        struct quern_feature_entry *entry = &table->entries[i];
        if (table->columns[entry->column].kind != QUERN_FEATURE_NUMBER)
            entry->value = ranks[(uint32_t)entry->value];
    }
done:
    quern_free(labels);
    quern_free(ranks);
    return st;
}

static int compare_entries(const void *first, const void *second)
{
    const struct quern_feature_entry *a = first, *b = second;
    if (a->column != b->column) return a->column < b->column ? -1 : 1;
    if (a->id != b->id) return a->id < b->id ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

/* Sorts the entries, drops repeated labels and averages repeated numbers. */
static quern_status merge_entries(struct quern_feature_table *table, size_t count, quern_error *err)
{
    struct quern_feature_entry *entries = table->entries;
    size_t kept = 0;
    double merged = 1;
    QUERN_CHECK(QUERN_NEW(table->starts, table->column_names.count + 1, err));
    if (count) qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        const struct quern_feature_entry entry = entries[i];
        struct quern_feature_entry *last = &entries[kept ? kept - 1 : 0];
        const bool same_cell = kept && last->column == entry.column && last->id == entry.id;
        if (same_cell && table->columns[entry.column].kind == QUERN_FEATURE_NUMBER) {
            merged++;
            last->value += entry.value / merged - last->value / merged;
        } else if (!same_cell || last->value != entry.value) {
            merged = 1;
            entries[kept++] = entry;
            table->starts[entry.column + 1]++;
        }
    }
    for (uint32_t column = 0; column < table->column_names.count; column++)
        table->starts[column + 1] += table->starts[column];
    return QUERN_OK;
}

static void describe(quern_features *features)
{
    const struct quern_feature_schema *schema = &features->schema;
    quern_feature_column *columns = features->table->columns;
    for (uint32_t column = 0; column < schema->columns; column++) {
        columns[column].name = quern_schema_column_name(schema, column);
        columns[column].features = schema->firsts[column + 1] - schema->firsts[column];
    }
    features->info = (quern_features_info){.size = sizeof features->info,
                                           .name = features->info.name,
                                           .ids = features->ids.count,
                                           .features = schema->count,
                                           .column_count = schema->columns,
                                           .columns = columns,
                                           .summary = ""};
}

quern_status quern_features_builder_finish(quern_features_builder *builder, quern_features **out,
                                           quern_error *err)
{
    *out = NULL;
    QUERN_CHECK(check_open(builder, err));
    quern_features *features = builder->features;
    const quern_id *ids = quern_interner_finish(builder->ids.interner);
    quern_status st;
    builder->features = NULL;
    if (!builder->ids.count)
        QUERN_TRY(QUERN_FAIL(err, QUERN_EINPUT, "%s: has no ids", features->info.name));
    for (uint32_t i = 0; i < builder->ids.count; i++)
        QUERN_TRY(quern_id_list_add(&features->ids, ids[i], err));
    QUERN_TRY(sort_labels(builder, features->table, err));
    QUERN_TRY(merge_entries(features->table, builder->entry_count, err));
    QUERN_TRY(quern_schema_learn(features->table, features->ids.count, &features->schema, err));
    QUERN_TRY(quern_features_encode(features, &features->schema, &features->rows, err));
    describe(features);
    *out = features;
    features = NULL;
done:
    quern_features_free(features);
    return st;
}
