/* Turning what ids were given into sparse rows, under a schema. */
#include "features/table.h"

#include <math.h>

/* Three standard deviations. Beyond them the bins speak. */
#define LARGEST_VALUE 1.5

/* The feature that a label was last found to be, and in which column, counted from 1. */
struct memo {
    uint32_t column, feature;
};

/* It runs twice: to count each row's features, and then to store them. */
struct encoder {
    const struct quern_feature_table *table;
    const struct quern_feature_schema *schema;
    struct quern_feature_rows *rows;
    uint32_t *sources;  /* by column of the schema: that of the table, or QUERN_NO_INDEX */
    struct memo *memos; /* by label */
    uint64_t *filled;   /* by id */
};

static void put(const struct encoder *encoder, uint32_t id, uint32_t feature, double value)
{
    struct quern_feature_rows *rows = encoder->rows;
    const uint64_t at = rows->starts[id] + encoder->filled[id]++;
    if (!rows->values) return;
    rows->features[at] = feature;
    rows->values[at] = (float)value;
}

static void put_number(const struct encoder *encoder, uint32_t column,
                       struct quern_feature_entry entry)
{
    const struct quern_feature_schema *schema = encoder->schema;
    const uint32_t first = schema->firsts[column], end = schema->firsts[column + 1];
    const double value = (entry.value - schema->centres[column]) / schema->scales[column];
    uint32_t bin = first + 1;
    while (bin + 1 < end && schema->floors[bin + 1] <= entry.value)
        bin++;
    put(encoder, entry.id, first, fmin(fmax(value, -LARGEST_VALUE), LARGEST_VALUE));
    put(encoder, entry.id, bin, 1);
}

static uint32_t feature_of(const struct encoder *encoder, uint32_t column,
                           struct quern_feature_entry entry)
{
    const uint32_t label = (uint32_t)entry.value;
    struct memo *memo = &encoder->memos[label];
    if (memo->column != column + 1)
        *memo = (struct memo){column + 1,
                              quern_schema_find(encoder->schema, column,
                                                quern_id_list_at(&encoder->table->labels, label))};
    return memo->feature;
}

/* The entries are those of one id. */
static void put_labels(const struct encoder *encoder, uint32_t column,
                       const struct quern_feature_entry *entries, size_t count)
{
    double known = 0;
    for (size_t i = 0; i < count; i++)
        known += feature_of(encoder, column, entries[i]) != QUERN_NO_INDEX;
    for (size_t i = 0; i < count; i++) {
        const uint32_t feature = feature_of(encoder, column, entries[i]);
        if (feature != QUERN_NO_INDEX) put(encoder, entries[i].id, feature, 1 / sqrt(known));
    }
}

static void put_all(const struct encoder *encoder)
{
    const struct quern_feature_schema *schema = encoder->schema;
    const struct quern_feature_entry *entries = encoder->table->entries;
    for (uint32_t column = 0; column < schema->columns; column++) {
        const uint32_t source = encoder->sources[column];
        if (source == QUERN_NO_INDEX || schema->firsts[column] == schema->firsts[column + 1])
            continue;
        const size_t last = encoder->table->starts[source + 1];
        for (size_t start = encoder->table->starts[source], end = start; end < last; start = end) {
            while (end < last && entries[end].id == entries[start].id)
                end++;
            if (schema->kinds[column] == QUERN_FEATURE_NUMBER)
                put_number(encoder, column, entries[start]);
            else
                put_labels(encoder, column, entries + start, end - start);
        }
    }
}

static bool holds_labels(quern_feature_kind kind)
{
    return kind == QUERN_FEATURE_CATEGORY || kind == QUERN_FEATURE_LIST;
}

static quern_status match_columns(const struct encoder *encoder, const char *title,
                                  quern_error *err)
{
    const struct quern_feature_schema *schema = encoder->schema;
    const struct quern_id_list *names = &encoder->table->column_names;
    bool matched = false;
    for (uint32_t column = 0; column < schema->columns; column++) {
        const quern_id name = quern_schema_column_name(schema, column);
        const uint32_t source = quern_find_name(names, names->count, name);
        encoder->sources[column] = source;
        if (source == QUERN_NO_INDEX) continue;
        const quern_feature_kind given = encoder->table->columns[source].kind;
        const quern_feature_kind wanted = schema->kinds[column];
        if (given != wanted && !(holds_labels(given) && holds_labels(wanted)))
            return QUERN_FAIL(err, QUERN_EINPUT, "%s: '%s' is a %s column, but the model's is a %s",
                              title, quern_quote(name.bytes, name.length).text,
                              quern_feature_kind_name(given), quern_feature_kind_name(wanted));
        matched = true;
    }
    if (matched) return QUERN_OK;
    const quern_id name = quern_schema_column_name(schema, 0);
    return QUERN_FAIL(err, QUERN_EINPUT, "%s: has none of the model's columns, such as '%s'", title,
                      quern_quote(name.bytes, name.length).text);
}

quern_status quern_features_encode(const quern_features *features,
                                   const struct quern_feature_schema *schema,
                                   struct quern_feature_rows *rows, quern_error *err)
{
    const uint32_t count = features->ids.count;
    struct encoder encoder = {features->table, schema, rows};
    quern_status st;
    *rows = (struct quern_feature_rows){.count = count};
    QUERN_TRY(QUERN_NEW(encoder.sources, schema->columns, err));
    QUERN_TRY(QUERN_NEW(encoder.memos, features->table->labels.count, err));
    QUERN_TRY(QUERN_NEW(encoder.filled, count, err));
    QUERN_TRY(QUERN_NEW(rows->starts, count + 1, err));
    QUERN_TRY(match_columns(&encoder, features->info.name, err));
    put_all(&encoder);
    for (uint32_t id = 0; id < count; id++) {
        rows->starts[id + 1] = rows->starts[id] + encoder.filled[id];
        encoder.filled[id] = 0;
    }
    QUERN_TRY(QUERN_NEW(rows->features, rows->starts[count], err));
    QUERN_TRY(QUERN_NEW(rows->values, rows->starts[count], err));
    put_all(&encoder);
done:
    quern_free(encoder.sources);
    quern_free(encoder.memos);
    quern_free(encoder.filled);
    return st;
}
