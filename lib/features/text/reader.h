/* Reading a table of features, as one more layout of the text reader. docs/features.md gives the
 * rules. */
#ifndef QUERN_FEATURES_TEXT_READER_H
#define QUERN_FEATURES_TEXT_READER_H

#include "features/table.h"
#include "import/text/parser.h"
#include "import/text/sample.h"

/* The builder's column for all flags, and the endings of those that are derived from a column. */
#define QUERN_FLAGS_NAME "(flags)"
#define QUERN_YEAR_ENDING " (year)"
#define QUERN_AREA_ENDING " (area)"

/* The label of a row whose flags are all off, which says more than if they were missing. */
#define QUERN_NO_FLAG "(none)"

/* What a column of the text holds. The first few are the kinds of feature. */
enum quern_field_kind {
    QUERN_FIELD_OPEN,
    QUERN_FIELD_CATEGORY = QUERN_FEATURE_CATEGORY,
    QUERN_FIELD_LIST = QUERN_FEATURE_LIST,
    QUERN_FIELD_NUMBER = QUERN_FEATURE_NUMBER,
    QUERN_FIELD_TEXT = QUERN_FEATURE_TEXT,
    QUERN_FIELD_DATE,
    QUERN_FIELD_FLAG,
    QUERN_FIELD_POSTCODE,
    QUERN_FIELD_ID,
    QUERN_FIELD_SKIP,
    QUERN_FIELD_KINDS
};

struct quern_field {
    quern_id name; /* the header's, the caller's, or else `place` */
    char place[24];
    enum quern_field_kind kind;
    char separator; /* of labels, or 0 */
    bool has_year;  /* text like "Heat (1995)" */
    enum quern_notation notation;
    quern_decimal decimal;
    struct quern_time_style time_style;
    uint32_t column, year_column; /* of the builder */
};

struct quern_feature_reader {
    struct quern_parser parser; /* first, since a layout is given only the parser */
    struct quern_plan plan;
    quern_features_options options;
    struct quern_feature_schema schema; /* the model's; it has no columns if there is no model */
    struct quern_field *fields;         /* [plan.width] */
    size_t id_field;
    bool repeats; /* an id has several rows */
    quern_features_builder *builder;
    struct quern_buffer unescaped;
};

/* quern_features_read(), or with `is_table` the same for the CSV that arrow.c makes of a table. */
quern_status quern_read_features(const quern_stream *stream, bool is_table,
                                 const quern_features_options *options, quern_features **out,
                                 quern_error *err);

const char *quern_field_kind_name(enum quern_field_kind kind);

/* Finds the header, names the fields, applies options.columns and chooses the field of ids. It
 * leaves only data in `sample`, and `head` at the first row. */
quern_status quern_settle_fields(struct quern_feature_reader *reader, struct quern_span *head,
                                 struct quern_text_sample *sample, quern_error *err);

/* Settles the kind of each field that is open, and how each is written. */
void quern_settle_kinds(struct quern_feature_reader *reader,
                        const struct quern_text_sample *sample);

/* The model's column that is called `name` followed by `ending`, or QUERN_NO_INDEX. */
uint32_t quern_model_column_named(const struct quern_feature_reader *reader, quern_id name,
                                  const char *ending);

/* Adds the builder's columns. */
quern_status quern_add_field_columns(struct quern_feature_reader *reader, quern_error *err);

/* The `parse` of the layout. */
quern_status quern_parse_feature_row(struct quern_parser *parser, quern_error *err);

/* Says how the text was read, in the info of `features`. */
quern_status quern_summarize_fields(const struct quern_feature_reader *reader,
                                    quern_features *features, quern_error *err);

#endif
