/* Finished features: describing them, and laying them out by other ids. */
#include "features/table.h"

#include "import/ascii.h"

const char *quern_feature_kind_name(quern_feature_kind kind)
{
    static const char *const names[] = {NULL, "category", "list", "number", "text"};
    return (unsigned)kind <= QUERN_FEATURE_TEXT ? names[kind] : NULL;
}

const quern_features_info *quern_features_describe(const quern_features *features)
{
    return &features->info;
}

quern_id quern_features_id(const quern_features *features, uint32_t index)
{
    return index < features->ids.count ? quern_id_list_at(&features->ids, index)
                                       : (quern_id){"", 0};
}

uint32_t quern_find_name(const struct quern_id_list *names, uint32_t count, quern_id name)
{
    for (uint32_t i = 0; i < count; i++)
        if (quern_same_word(quern_id_list_at(names, i), name)) return i;
    return QUERN_NO_INDEX;
}

void quern_feature_rows_release(struct quern_feature_rows *rows)
{
    quern_free(rows->starts);
    quern_free(rows->features);
    quern_free(rows->values);
    *rows = (struct quern_feature_rows){0};
}

static void free_table(struct quern_feature_table *table)
{
    if (!table) return;
    quern_id_list_clear(&table->column_names);
    quern_id_list_clear(&table->labels);
    quern_free(table->columns);
    quern_free(table->entries);
    quern_free(table->starts);
    quern_free(table->summary.data);
    quern_free(table->doubt.data);
    quern_free(table);
}

void quern_features_free(quern_features *features)
{
    if (!features) return;
    quern_id_list_clear(&features->ids);
    quern_schema_release(&features->schema);
    quern_feature_rows_release(&features->rows);
    free_table(features->table);
    quern_free((void *)features->info.name);
    quern_free(features);
}

quern_status quern_features_map(const quern_features *features, const struct quern_ids *ids,
                                uint32_t **out, quern_error *err)
{
    uint32_t *map;
    quern_status st = QUERN_OK;
    *out = NULL;
    QUERN_CHECK(QUERN_NEW(map, features->ids.count, err));
    for (uint32_t i = 0; i < features->ids.count; i++)
        QUERN_TRY(quern_ids_find(ids, quern_id_list_at(&features->ids, i), &map[i], err));
    *out = map;
    map = NULL;
done:
    quern_free(map);
    return st;
}

/* Copies row i of `from` to row places[i] of `to`, whose count is set. */
static quern_status move_rows(const struct quern_feature_rows *from, const uint32_t *places,
                              struct quern_feature_rows *to, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(to->starts, (uint64_t)to->count + 1, err));
    QUERN_CHECK(QUERN_NEW(to->features, from->starts[from->count], err));
    QUERN_CHECK(QUERN_NEW(to->values, from->starts[from->count], err));
    for (uint32_t i = 0; i < from->count; i++)
        to->starts[places[i] + 1] = quern_feature_row(from, i).count;
    for (uint32_t i = 0; i < to->count; i++)
        to->starts[i + 1] += to->starts[i];
    for (uint32_t i = 0; i < from->count; i++) {
        const struct quern_feature_row row = quern_feature_row(from, i);
        const uint64_t start = to->starts[places[i]];
        memcpy(to->features + start, row.features, row.count * sizeof *row.features);
        memcpy(to->values + start, row.values, row.count * sizeof *row.values);
    }
    return QUERN_OK;
}

quern_status quern_features_align(const quern_features *features,
                                  const struct quern_feature_rows *rows,
                                  const struct quern_ids *ids, struct quern_aligned_features *out,
                                  quern_error *err)
{
    uint32_t *places;
    quern_status st;
    *out = (struct quern_aligned_features){0};
    QUERN_CHECK(quern_features_map(features, ids, &places, err));
    for (uint32_t i = 0; i < features->ids.count; i++) {
        if (places[i] != QUERN_NO_INDEX) continue;
        places[i] = ids->count + out->extra.count;
        QUERN_TRY(quern_id_list_add(&out->extra, quern_id_list_at(&features->ids, i), err));
    }
    out->matched = features->ids.count - out->extra.count;
    out->rows.count = ids->count + out->extra.count;
    st = move_rows(rows, places, &out->rows, err);
done:
    quern_free(places);
    return st;
}

void quern_aligned_features_release(struct quern_aligned_features *aligned)
{
    quern_feature_rows_release(&aligned->rows);
    quern_id_list_clear(&aligned->extra);
    aligned->matched = 0;
}
