/* What the suites on features share. */
#ifndef QUERN_TESTS_FEATURES_FIXTURE_H
#define QUERN_TESTS_FEATURES_FIXTURE_H

#include "features/features.h"
#include "import/memory.h"
#include "support.h"

#include <stdio.h>

static inline quern_features_options with_columns(const char *columns)
{
    quern_features_options options;
    quern_features_options_init(&options, sizeof options);
    options.columns = columns;
    return options;
}

static inline quern_status try_reading(const char *text, quern_features_options options,
                                       quern_features **out)
{
    struct memory_text memory = {text, strlen(text), 0};
    const quern_stream stream = stream_of(&memory);
    return quern_features_read(&stream, &options, out, &err);
}

static inline quern_features *features_of(const char *text, const char *columns)
{
    quern_features *features;
    ASSERT_OK(try_reading(text, with_columns(columns), &features));
    return features;
}

/* A row as "Action=0.71 Comedy=0.71 price=-0.50 price>=3=1.00", until the next call. */
static inline const char *row_text(const struct quern_feature_schema *schema,
                                   const struct quern_feature_rows *rows, uint32_t index)
{
    static char text[1000];
    const struct quern_feature_row row = quern_feature_row(rows, index);
    FILE *out = fmemopen(text, sizeof text, "w");
    text[0] = '\0';
    for (size_t i = 0; i < row.count; i++) {
        const uint32_t feature = row.features[i], column = schema->column_of[feature];
        const bool number = schema->kinds[column] == QUERN_FEATURE_NUMBER;
        const quern_id name = number ? quern_schema_column_name(schema, column)
                                     : quern_schema_feature_name(schema, feature);
        (void)fprintf(out, "%s%.*s", i ? " " : "", (int)name.length, name.bytes);
        if (number && feature > schema->firsts[column])
            (void)fprintf(out, ">=%.0f", schema->floors[feature]);
        (void)fprintf(out, "=%.2f", row.values[i]);
    }
    (void)fclose(out);
    return text;
}

#define ASSERT_ROW(features, index, expected)                                                      \
    ck_assert_str_eq(row_text(&(features)->schema, &(features)->rows, index), expected)

#endif
