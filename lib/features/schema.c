/* A schema in a model file: writing it, and reading it back with every rule checked. */
#include "features/table.h"

#include <math.h>
#include <string.h>

static const struct stored_names {
    const char *ids, *kinds, *notations, *firsts, *centres, *scales, *counts, *floors, *bytes,
        *offsets;
} stored_names[2] = {
    {"user_feature_ids", "user_f_kinds", "user_f_notation", "user_f_firsts", "user_f_centres",
     "user_f_scales", "user_f_counts", "user_f_floors", "user_f_bytes", "user_f_offsets"},
    {"item_feature_ids", "item_f_kinds", "item_f_notation", "item_f_firsts", "item_f_centres",
     "item_f_scales", "item_f_counts", "item_f_floors", "item_f_bytes", "item_f_offsets"}};

uint32_t quern_schema_find(const struct quern_feature_schema *schema, uint32_t column,
                           quern_id label)
{
    for (uint32_t low = schema->firsts[column], high = schema->firsts[column + 1]; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        const int order = quern_id_compare(quern_schema_feature_name(schema, middle), label);
        if (order == 0) return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return QUERN_NO_INDEX;
}

void quern_schema_release(struct quern_feature_schema *schema)
{
    quern_free(schema->column_of);
    quern_free(schema->id_counts);
    quern_free(schema->floors);
    quern_free(schema->kinds);
    quern_free(schema->notations);
    quern_free(schema->firsts);
    quern_free(schema->centres);
    quern_free(schema->scales);
    quern_id_list_clear(&schema->names);
    *schema = (struct quern_feature_schema){0};
}

uint64_t quern_schema_bytes(const struct quern_feature_schema *schema)
{
    enum { BYTES_PER_NAME = 32, ENVELOPE_BYTES = 1 << 16 };
    const uint64_t bytes =
        (uint64_t)schema->names.count * BYTES_PER_NAME + schema->names.bytes.size;
    return bytes + bytes / 1024 + ENVELOPE_BYTES;
}

quern_status quern_schema_write(const struct quern_feature_schema *schema, quern_side side,
                                struct quern_writer *writer, quern_error *err)
{
    const struct stored_names *names = &stored_names[side];
    const struct quern_id_list *list = &schema->names;
    const struct {
        const char *name;
        enum quern_type type;
        const void *data;
        uint64_t count;
    } arrays[] = {{names->kinds, QUERN_U8, schema->kinds, schema->columns},
                  {names->notations, QUERN_U8, schema->notations, schema->columns},
                  {names->firsts, QUERN_U32, schema->firsts, schema->columns + 1},
                  {names->centres, QUERN_F64, schema->centres, schema->columns},
                  {names->scales, QUERN_F64, schema->scales, schema->columns},
                  {names->counts, QUERN_U32, schema->id_counts, schema->count},
                  {names->floors, QUERN_F64, schema->floors, schema->count},
                  {names->bytes, QUERN_U8, list->bytes.data, list->bytes.size},
                  {names->offsets, QUERN_U64, list->offsets, list->count + 1}};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        QUERN_CHECK(quern_writer_array(writer, arrays[i].name, arrays[i].type, arrays[i].data,
                                       arrays[i].count, err));
    return quern_writer_integer(writer, names->ids, schema->ids, err);
}

bool quern_schema_is_stored(const quern_file *file, quern_side side)
{
    return quern_file_find(file, stored_names[side].kinds) != NULL;
}

/* ---- Reading ---- */

static quern_status damaged(const quern_file *file, quern_side side, const char *part,
                            quern_error *err)
{
    return QUERN_DAMAGED(file, err, "the %s of its %s features are impossible", part,
                         quern_side_name(side));
}

/* Sets *array, which is a T **, to a copy of a column. */
static quern_status copy_column(const quern_file *file, const char *name, enum quern_type type,
                                uint64_t count, void *array, quern_error *err)
{
    const struct quern_column *column;
    const void *view;
    QUERN_CHECK(quern_file_column(file, name, type, count, &column, err));
    QUERN_CHECK(quern_column_view(column, 0, count, &view, err));
    void *copy = quern_alloc_zeroed(count, column->element_size, err);
    if (!copy) return QUERN_ENOMEM;
    if (count) memcpy(copy, view, count * column->element_size);
    memcpy(array, (const void *)&copy, sizeof copy);
    return QUERN_OK;
}

static quern_status read_sizes(const quern_file *file, quern_side side,
                               struct quern_feature_schema *schema, quern_error *err)
{
    const struct stored_names *names = &stored_names[side];
    const struct quern_column *kinds, *counts;
    int64_t ids;
    QUERN_CHECK(quern_file_column(file, names->kinds, QUERN_U8, QUERN_ANY_COUNT, &kinds, err));
    QUERN_CHECK(quern_file_column(file, names->counts, QUERN_U32, QUERN_ANY_COUNT, &counts, err));
    QUERN_CHECK(quern_file_integer(file, names->ids, 1, QUERN_ID_MAX_COUNT, &ids, err));
    if (!kinds->count || kinds->count > QUERN_FEATURES_MAX_COLUMNS ||
        counts->count > QUERN_ID_MAX_COUNT - kinds->count)
        return damaged(file, side, "sizes", err);
    schema->columns = (uint32_t)kinds->count;
    schema->count = (uint32_t)counts->count;
    schema->ids = (uint32_t)ids;
    return QUERN_OK;
}

static quern_status read_names(const quern_file *file, quern_side side,
                               struct quern_feature_schema *schema, quern_error *err)
{
    const struct stored_names *names = &stored_names[side];
    const uint32_t count = schema->columns + schema->count;
    const void *view;
    QUERN_CHECK(quern_file_array(file, names->offsets, QUERN_U64, count + 1, &view, err));
    const uint64_t *offsets = view;
    QUERN_CHECK(quern_file_array(file, names->bytes, QUERN_U8, offsets[count], &view, err));
    const char *bytes = offsets[count] ? view : "";
    if (offsets[0] != 0 || offsets[count] == QUERN_ANY_COUNT)
        return damaged(file, side, "names", err);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t length = offsets[i + 1] - offsets[i];
        if (length > QUERN_ID_MAX_LENGTH || offsets[i + 1] > offsets[count])
            return damaged(file, side, "names", err);
        QUERN_CHECK(quern_id_list_add(&schema->names, (quern_id){bytes + offsets[i], length}, err));
    }
    return QUERN_OK;
}

static bool column_is_sound(const struct quern_feature_schema *schema, uint32_t column)
{
    const uint32_t first = schema->firsts[column], end = schema->firsts[column + 1];
    const bool numbers = schema->kinds[column] == QUERN_FEATURE_NUMBER;
    return quern_feature_kind_name(schema->kinds[column]) &&
           schema->notations[column] < QUERN_NOTATIONS && first <= end && end <= schema->count &&
           !(numbers && end - first == 1) && isfinite(schema->centres[column]) &&
           isfinite(schema->scales[column]) && schema->scales[column] > 0 &&
           quern_find_name(&schema->names, column, quern_schema_column_name(schema, column)) ==
               QUERN_NO_INDEX;
}

static bool feature_is_sound(const struct quern_feature_schema *schema, uint32_t column,
                             uint32_t feature)
{
    const uint32_t place = feature - schema->firsts[column];
    if (schema->id_counts[feature] < 2 || schema->id_counts[feature] > schema->ids ||
        !isfinite(schema->floors[feature]))
        return false;
    if (schema->kinds[column] == QUERN_FEATURE_NUMBER)
        return place < 2 || schema->floors[feature - 1] < schema->floors[feature];
    return place == 0 || quern_id_compare(quern_schema_feature_name(schema, feature - 1),
                                          quern_schema_feature_name(schema, feature)) < 0;
}

/* Checks the arrays against each other, and derives each feature's column. */
static quern_status link_features(const quern_file *file, quern_side side,
                                  struct quern_feature_schema *schema, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(schema->column_of, schema->count, err));
    if (schema->firsts[0] != 0 || schema->firsts[schema->columns] != schema->count)
        return damaged(file, side, "columns", err);
    for (uint32_t column = 0; column < schema->columns; column++) {
        if (!column_is_sound(schema, column)) return damaged(file, side, "columns", err);
        for (uint32_t i = schema->firsts[column]; i < schema->firsts[column + 1]; i++) {
            if (!feature_is_sound(schema, column, i))
                return damaged(file, side, "labels, bins or counts", err);
            schema->column_of[i] = column;
        }
    }
    return QUERN_OK;
}

quern_status quern_schema_read(const quern_file *file, quern_side side,
                               struct quern_feature_schema *schema, quern_error *err)
{
    const struct stored_names *names = &stored_names[side];
    *schema = (struct quern_feature_schema){0};
    if (!quern_schema_is_stored(file, side))
        return QUERN_FAIL(err, QUERN_EINVAL, "%s was trained without %s features",
                          quern_file_name(file), quern_side_name(side));
    QUERN_CHECK(read_sizes(file, side, schema, err));
    const uint32_t columns = schema->columns, count = schema->count;
    QUERN_CHECK(copy_column(file, names->kinds, QUERN_U8, columns, (void *)&schema->kinds, err));
    if (quern_file_find(file, names->notations))
        QUERN_CHECK(copy_column(file, names->notations, QUERN_U8, columns,
                                (void *)&schema->notations, err));
    else
        QUERN_CHECK(QUERN_NEW(schema->notations, columns, err));
    QUERN_CHECK(
        copy_column(file, names->firsts, QUERN_U32, columns + 1, (void *)&schema->firsts, err));
    QUERN_CHECK(
        copy_column(file, names->centres, QUERN_F64, columns, (void *)&schema->centres, err));
    QUERN_CHECK(copy_column(file, names->scales, QUERN_F64, columns, (void *)&schema->scales, err));
    QUERN_CHECK(
        copy_column(file, names->counts, QUERN_U32, count, (void *)&schema->id_counts, err));
    QUERN_CHECK(copy_column(file, names->floors, QUERN_F64, count, (void *)&schema->floors, err));
    QUERN_CHECK(read_names(file, side, schema, err));
    return link_features(file, side, schema, err);
}

quern_status quern_schema_verify(const quern_file *file, quern_side side, quern_error *err)
{
    struct quern_feature_schema schema;
    if (!quern_schema_is_stored(file, side)) return QUERN_OK;
    const quern_status st = quern_schema_read(file, side, &schema, err);
    quern_schema_release(&schema);
    return st;
}
