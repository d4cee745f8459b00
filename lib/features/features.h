/* Side features as solvers see them: ids, a schema, and a sparse row for each id. */
#ifndef QUERN_FEATURES_FEATURES_H
#define QUERN_FEATURES_FEATURES_H

#include "features/schema.h"

/* Compressed sparse rows. Within a row the features rise, and a missing value has none.
 *
 * The n labels or words that an id has in a column are each 1 / sqrt(n), so a category is 1. A
 * number gives its distance from the median, in units of two robust standard deviations and within
 * +-1.5, and a 1 for its bin. So each column adds about 1 to a row's squared norm. */
struct quern_feature_rows {
    uint32_t count;
    uint64_t *starts; /* [count + 1] */
    uint32_t *features;
    float *values;
};

struct quern_feature_row {
    size_t count;
    const uint32_t *features;
    const float *values;
};

struct quern_feature_table;

struct quern_features {
    struct quern_id_list ids;
    struct quern_feature_schema schema; /* learned from these ids */
    struct quern_feature_rows rows;     /* by index of `ids`, under that schema */
    struct quern_feature_table *table;  /* what was given, for encoding by another schema */
    quern_features_info info;
};

/* An index that has no row, such as QUERN_NO_INDEX, has an empty one. */
static inline struct quern_feature_row quern_feature_row(const struct quern_feature_rows *rows,
                                                         uint32_t index)
{
    if (index >= rows->count) return (struct quern_feature_row){0};
    uint64_t start = rows->starts[index];
    return (struct quern_feature_row){rows->starts[index + 1] - start, rows->features + start,
                                      rows->values + start};
}

/* Accepts zeroed rows, and leaves them so. */
void quern_feature_rows_release(struct quern_feature_rows *rows);

/* The rows of `features` under another schema, such as a model's. Columns are matched by name, and
 * labels that the schema lacks are left out. QUERN_EINPUT if no column matches, or if one is of
 * another kind, though a category will do for a list. Release the rows after a failure too. */
quern_status quern_features_encode(const quern_features *features,
                                   const struct quern_feature_schema *schema,
                                   struct quern_feature_rows *rows, quern_error *err);

/* Features laid out by the ids of ratings or of a model. */
struct quern_aligned_features {
    /* A row for each of those ids, empty if it has no features; then one for each of `extra`. */
    struct quern_feature_rows rows;
    struct quern_id_list extra; /* the ids that only the features have, in their order */
    uint32_t matched;           /* ids that both have */
};

/* `rows` are by index of the features' ids: their own, or those of quern_features_encode().
 * Release the result after a failure too. */
quern_status quern_features_align(const quern_features *features,
                                  const struct quern_feature_rows *rows,
                                  const struct quern_ids *ids, struct quern_aligned_features *out,
                                  quern_error *err);
void quern_aligned_features_release(struct quern_aligned_features *aligned);

/* Makes an array, for quern_free(), of each id of the features as an index of `ids` or
 * QUERN_NO_INDEX. */
quern_status quern_features_map(const quern_features *features, const struct quern_ids *ids,
                                uint32_t **out, quern_error *err);

#endif
