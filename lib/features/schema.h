/* The vocabulary and the scaling that turn an id's labels, words and numbers into a sparse row. A
 * model stores them, so that later ids get rows of the same meaning. formats/model.md specifies it.
 */
#ifndef QUERN_FEATURES_SCHEMA_H
#define QUERN_FEATURES_SCHEMA_H

#include "ratings/ids.h"

#include <quern/features.h>

/* How a text wrote a column of numbers, where it showed that. Models store these numbers. */
enum quern_notation {
    QUERN_NOTATION_UNKNOWN,
    QUERN_NOTATION_DECIMAL_POINT,
    QUERN_NOTATION_DECIMAL_COMMA,
    QUERN_NOTATION_DAY_FIRST,
    QUERN_NOTATION_MONTH_FIRST,
    QUERN_NOTATIONS
};

/* Features are numbered column by column. Those of labels and words are in the order of their
 * names. A column of numbers has none, or else the number itself and then its bins, rising. */
struct quern_feature_schema {
    uint32_t count;   /* of features; may be 0 */
    uint32_t columns; /* of which some may have no feature */
    uint32_t ids;     /* that it was learned from */

    uint32_t *column_of; /* [count] */
    uint32_t *id_counts; /* [count]: how many of those ids have the feature; 2 or more */
    double *floors;      /* [count]: the least number of a bin; 0 for other features */

    uint8_t *kinds;     /* [columns]: quern_feature_kind */
    uint8_t *notations; /* [columns]: quern_notation */
    uint32_t *firsts;   /* [columns + 1]: each column's first feature */
    double *centres; /* [columns]: a number x has the value (x - centre) / scale, within limits */
    double *scales;  /* [columns] */

    struct quern_id_list names; /* of the columns, and then of the features */
};

static inline quern_id quern_schema_column_name(const struct quern_feature_schema *schema,
                                                uint32_t column)
{
    return quern_id_list_at(&schema->names, column);
}

/* The label or word. Empty for the features of numbers. */
static inline quern_id quern_schema_feature_name(const struct quern_feature_schema *schema,
                                                 uint32_t feature)
{
    return quern_id_list_at(&schema->names, schema->columns + feature);
}

/* The feature that a label or word is in `column`, or QUERN_NO_INDEX. */
uint32_t quern_schema_find(const struct quern_feature_schema *schema, uint32_t column,
                           quern_id label);

/* Adds columns to a model file that change no score. */
quern_status quern_schema_write(const struct quern_feature_schema *schema, quern_side side,
                                struct quern_writer *writer, quern_error *err);

/* No less than what that adds to a file. */
uint64_t quern_schema_bytes(const struct quern_feature_schema *schema);

bool quern_schema_is_stored(const quern_file *file, quern_side side);

/* Copies a stored schema and verifies all of it; QUERN_EINVAL if there is none. Release it after a
 * failure too. */
quern_status quern_schema_read(const quern_file *file, quern_side side,
                               struct quern_feature_schema *schema, quern_error *err);

/* Succeeds if there is none. */
quern_status quern_schema_verify(const quern_file *file, quern_side side, quern_error *err);

/* Accepts a zeroed schema, and leaves one. */
void quern_schema_release(struct quern_feature_schema *schema);

#endif
