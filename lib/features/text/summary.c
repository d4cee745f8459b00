/* Saying what each column was taken for, so that none is misread in silence. */
#include "features/text/reader.h"

#include <inttypes.h>

static quern_status append(struct quern_buffer *text, const char *words, quern_error *err)
{
    QUERN_CHECK(quern_buffer_append(text, words, strlen(words) + 1, err));
    text->size--; /* the NUL stays beyond the end */
    return QUERN_OK;
}

static void add_name(struct quern_words *words, const struct quern_field *field)
{
    quern_words_add(words, "", "%s", quern_quote(field->name.bytes, field->name.length).text);
}

static void add_kind(struct quern_words *words, const struct quern_field *field,
                     const quern_features_info *info)
{
    quern_words_add(words, ": ", "%s", quern_field_kind_name(field->kind));
    if (field->kind == QUERN_FIELD_LIST && field->separator != '|')
        quern_words_add(words, " ", "split at '%c'", field->separator);
    if (field->kind == QUERN_FIELD_NUMBER && field->decimal == QUERN_DECIMAL_COMMA)
        quern_words_add(words, " ", "with decimal commas");
    if (field->has_year) quern_words_add(words, " ", "and a year");
    if (!info || field->kind > QUERN_FIELD_TEXT || field->kind == QUERN_FIELD_NUMBER) return;
    const uint32_t count = info->columns[field->column].features;
    quern_words_add(words, " ", "(%" PRIu32 " %s%s)", count,
                    field->kind == QUERN_FIELD_TEXT ? "word" : "label", count == 1 ? "" : "s");
}

static quern_status list_fields(const struct quern_feature_reader *reader,
                                const quern_features_info *info, struct quern_buffer *text,
                                quern_error *err)
{
    const struct quern_field *fields = reader->fields;
    for (size_t first = 0, last; first < reader->plan.width; first = last + 1) {
        struct quern_words words = {""};
        last = first;
        while (fields[first].kind == QUERN_FIELD_FLAG && last + 1 < reader->plan.width &&
               fields[last + 1].kind == QUERN_FIELD_FLAG)
            last++;
        add_name(&words, &fields[first]);
        if (last > first) {
            quern_words_add(&words, "", " to ");
            add_name(&words, &fields[last]);
        }
        add_kind(&words, &fields[first], info);
        QUERN_CHECK(append(text, first ? ", " : "; ", err));
        QUERN_CHECK(append(text, words.text, err));
    }
    return QUERN_OK;
}

static struct quern_words dialect_of(const struct quern_feature_reader *reader)
{
    /* The table was found without looking for a header, which its summary ends by saying. */
    struct quern_words words = reader->plan.summary;
    char *last = strrchr(words.text, ',');
    if (last) *last = '\0';
    quern_words_add(&words, ", ", "%s header", reader->plan.names ? "with a" : "no");
    if (reader->plan.is_table) words = (struct quern_words){"a table"};
    if (reader->repeats) quern_words_add(&words, ", ", "several rows an id");
    return words;
}

static void doubt_absent_columns(const struct quern_feature_reader *reader,
                                 const quern_features *features, struct quern_words *doubt)
{
    const struct quern_feature_schema *schema = &reader->schema;
    const struct quern_id_list *names = &features->table->column_names;
    for (uint32_t column = 0; column < schema->columns; column++) {
        const quern_id name = quern_schema_column_name(schema, column);
        if (schema->firsts[column] < schema->firsts[column + 1] &&
            quern_find_name(names, names->count, name) == QUERN_NO_INDEX)
            quern_words_add(doubt, "; ", "the model's column '%s' is not here",
                            quern_quote(name.bytes, name.length).text);
    }
}

quern_status quern_summarize_fields(const struct quern_feature_reader *reader,
                                    quern_features *features, quern_error *err)
{
    struct quern_feature_table *table = features->table;
    const uint64_t bad = reader->parser.counts.bad;
    const bool modelled = reader->schema.columns > 0;
    struct quern_words doubt = reader->plan.doubt;
    QUERN_CHECK(append(&table->summary, dialect_of(reader).text, err));
    QUERN_CHECK(list_fields(reader, modelled ? NULL : &features->info, &table->summary, err));
    features->info.summary = (const char *)table->summary.data;
    doubt_absent_columns(reader, features, &doubt);
    if (!modelled && !features->info.features)
        quern_words_add(&doubt, "; ", "no two ids have a feature in common");
    if (bad)
        quern_words_add(&doubt, "; ", "left out %" PRIu64 " bad row%s, the first being %s", bad,
                        bad == 1 ? "" : "s", reader->parser.first_bad.message);
    QUERN_CHECK(append(&table->doubt, doubt.text, err));
    if (*doubt.text) features->info.doubt = (const char *)table->doubt.data;
    return QUERN_OK;
}
