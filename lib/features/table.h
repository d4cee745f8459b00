/* The labels, words and numbers that ids were given, before any vocabulary or scaling. */
#ifndef QUERN_FEATURES_TABLE_H
#define QUERN_FEATURES_TABLE_H

#include "features/features.h"

struct quern_feature_entry {
    uint32_t column, id;
    double value; /* a number, or the index of a label or word */
};

struct quern_feature_table {
    struct quern_id_list column_names;
    quern_feature_column *columns;
    struct quern_id_list labels; /* of all columns, in the order of quern_id_compare() */

    /* By column, then id, then value. None repeats, and an id has one number in a column. */
    struct quern_feature_entry *entries;
    size_t *starts; /* [columns + 1] */

    struct quern_buffer summary, doubt; /* of a text that was read */
};

/* The index of `name` among the first `count` of `names`, whatever its case, or QUERN_NO_INDEX. */
uint32_t quern_find_name(const struct quern_id_list *names, uint32_t count, quern_id name);

/* Chooses the vocabulary and the scaling. Release the schema after a failure too. */
quern_status quern_schema_learn(const struct quern_feature_table *table, uint32_t ids,
                                struct quern_feature_schema *schema, quern_error *err);

#endif
