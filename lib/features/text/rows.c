/* Handing the cells of each row to the builder, or refusing the row. */
#include "features/text/reader.h"

#include "base/sizes.h"
#include "features/text/values.h"

#include <math.h>

/* A postcode stands for the areas that its first few characters name. */
enum { AREA_LEVELS = 3 };

static quern_status add_column(struct quern_feature_reader *reader, quern_id name,
                               const char *ending, quern_feature_kind kind, uint32_t *column,
                               quern_error *err)
{
    struct quern_buffer *whole = &reader->unescaped;
    whole->size = 0;
    QUERN_CHECK(quern_buffer_append(whole, name.bytes, name.length, err));
    QUERN_CHECK(quern_buffer_append(whole, ending, strlen(ending), err));
    const quern_status st = quern_features_add_column(
        reader->builder, (quern_id){(const char *)whole->data, whole->size}, kind, column, err);
    if (st != QUERN_EINVAL) return st;
    return err->status = QUERN_EINPUT; /* the name is the text's */
}

quern_status quern_add_field_columns(struct quern_feature_reader *reader, quern_error *err)
{
    uint32_t flags = QUERN_NO_INDEX;
    for (size_t i = 0; i < reader->plan.width; i++) {
        struct quern_field *field = &reader->fields[i];
        if (field->kind == QUERN_FIELD_FLAG) {
            if (flags == QUERN_NO_INDEX)
                QUERN_CHECK(add_column(reader, quern_id_of(QUERN_FLAGS_NAME), "",
                                       QUERN_FEATURE_LIST, &flags, err));
            field->column = flags;
        } else if (field->kind == QUERN_FIELD_POSTCODE) {
            QUERN_CHECK(add_column(reader, field->name, QUERN_AREA_ENDING, QUERN_FEATURE_LIST,
                                   &field->column, err));
        } else if (field->kind <= QUERN_FIELD_DATE) {
            const quern_feature_kind kind = field->kind == QUERN_FIELD_DATE
                                                ? QUERN_FEATURE_NUMBER
                                                : (quern_feature_kind)field->kind;
            QUERN_CHECK(add_column(reader, field->name, "", kind, &field->column, err));
        }
        if (field->has_year)
            QUERN_CHECK(add_column(reader, field->name, QUERN_YEAR_ENDING, QUERN_FEATURE_NUMBER,
                                   &field->year_column, err));
    }
    return QUERN_OK;
}

/* ---- Cells ---- */

/* A row is gone through twice, first without a builder, so that a bad one adds nothing. */
struct pass {
    const struct quern_feature_reader *reader;
    quern_features_builder *builder;
    quern_id id;
};

static quern_status put_string(const struct pass *pass, uint32_t column, quern_id text,
                               quern_error *err)
{
    if (!pass->builder) return QUERN_OK;
    return quern_features_add_strings(pass->builder, column, &pass->id, &text, 1, err);
}

static quern_status put_number(const struct pass *pass, uint32_t column, double number,
                               quern_error *err)
{
    if (!pass->builder) return QUERN_OK;
    return quern_features_add_numbers(pass->builder, column, &pass->id, &number, 1, err);
}

static quern_status refuse(const struct pass *pass, size_t index, quern_id text, const char *wanted,
                           quern_error *err)
{
    return quern_parser_refuse(&pass->reader->parser, index, text, err,
                               "is not %s; --%s-columns can give the column another kind", wanted,
                               quern_side_name(pass->reader->options.side));
}

static quern_status take_number(const struct pass *pass, size_t index, quern_id text,
                                quern_error *err)
{
    const struct quern_field *field = &pass->reader->fields[index];
    const bool date = field->kind == QUERN_FIELD_DATE;
    double years = 0;
    float value = 0;
    enum quern_reading reading = date ? quern_read_years(text, field->time_style, &years)
                                      : quern_read_amount(text, field->decimal, &value);
    if (quern_is_unstated(text)) reading = QUERN_READ_MISSING;
    if (reading == QUERN_READ_MISSING) return put_number(pass, field->column, NAN, err);
    if (reading == QUERN_READ_OK) return put_number(pass, field->column, date ? years : value, err);
    if (date) return refuse(pass, index, text, "a date like those of the other rows", err);
    return refuse(pass, index, text,
                  reading == QUERN_READ_TOO_LARGE ? "a finite 32-bit number"
                  : quern_is_number(text)         ? "written with the column's decimal mark"
                                                  : "a number",
                  err);
}

static quern_status take_labels(const struct pass *pass, size_t index, quern_id text,
                                quern_error *err)
{
    const struct quern_field *field = &pass->reader->fields[index];
    struct quern_label_cursor cursor = quern_labels_of(text, field->separator);
    for (quern_id label; quern_next_label(&cursor, &label);) {
        if (label.length > QUERN_ID_MAX_LENGTH)
            return refuse(pass, index, label, "short enough for a label", err);
        QUERN_CHECK(put_string(pass, field->column, label, err));
    }
    return put_string(pass, field->column, (quern_id){"", 0}, err); /* the id exists in any case */
}

/* The text of a cell, or none if it stands for a missing value. */
static quern_id stated(const struct pass *pass, quern_id text)
{
    const char *missing = pass->reader->plan.options.missing;
    if (quern_place_among(text, "\\N #n/a <na> nan null") ||
        (missing && quern_is_word(text, missing)))
        text.length = 0;
    return text;
}

static quern_status take_cell(const struct pass *pass, size_t index, quern_id text,
                              quern_error *err)
{
    const struct quern_field *field = &pass->reader->fields[index];
    bool set;
    switch (field->kind) {
    case QUERN_FIELD_CATEGORY:
    case QUERN_FIELD_LIST: return take_labels(pass, index, text, err);
    case QUERN_FIELD_NUMBER:
    case QUERN_FIELD_DATE: return take_number(pass, index, text, err);
    case QUERN_FIELD_TEXT:
        if (field->has_year)
            QUERN_CHECK(put_number(pass, field->year_column, quern_take_year(&text), err));
        return put_string(pass, field->column, text, err);
    case QUERN_FIELD_FLAG:
        if (quern_read_flag(text, &set) == QUERN_READ_BAD)
            return refuse(pass, index, text, "0 or 1", err);
        return put_string(pass, field->column, set ? field->name : (quern_id){"", 0}, err);
    case QUERN_FIELD_POSTCODE:
        for (size_t length = 0; length <= quern_min(text.length, AREA_LEVELS); length++)
            QUERN_CHECK(put_string(pass, field->column, (quern_id){text.bytes, length}, err));
        return QUERN_OK;
    default: return QUERN_OK;
    }
}

static quern_status note_no_flag(const struct pass *pass, const struct quern_cell *cells,
                                 quern_error *err)
{
    const struct quern_field *off = NULL;
    for (size_t i = 0; i < pass->reader->plan.width; i++) {
        const struct quern_field *field = &pass->reader->fields[i];
        bool set;
        if (field->kind != QUERN_FIELD_FLAG ||
            quern_read_flag(stated(pass, cells[i].text), &set) != QUERN_READ_OK)
            continue;
        if (set) return QUERN_OK;
        off = field;
    }
    return off ? put_string(pass, off->column, quern_id_of(QUERN_NO_FLAG), err) : QUERN_OK;
}

/* ---- Rows ---- */

/* Whether the line after the first of a record, with quotes taken as text, is a whole row. */
static quern_status hides_a_row(const struct quern_parser *parser, bool *hides, quern_error *err)
{
    const struct quern_dialect dialect =
        quern_dialect_of(parser->plan->dialect.separator, QUERN_QUOTES_NO);
    struct quern_span lines = {parser->record.text.bytes, parser->piece.at, 0, false};
    struct quern_text_record record = {0};
    (void)quern_take_line(&lines);
    if (lines.at == lines.end) return QUERN_OK;
    const quern_status st = quern_take_record(&dialect, &lines, &record, err);
    if (st == QUERN_OK && record.cells && record.count == parser->plan->width) {
        uint64_t digits;
        /* Any sentence may have a comma, so there the ids must be alike too. */
        *hides = !strchr(",;", dialect.separator[0]) ||
                 (quern_is_digit(parser->record.text.bytes[0]) &&
                  quern_parse_digits(record.cells[0].text, &digits));
    }
    quern_free(record.cells);
    return st;
}

static quern_status check_quotes(const struct quern_parser *parser, quern_error *err)
{
    const struct quern_dialect *dialect = &parser->plan->dialect;
    const struct quern_text_record *record = &parser->record;
    const bool strict = dialect->quoting == QUERN_QUOTES_YES || strchr(",;", dialect->separator[0]);
    bool hides = false;
    for (size_t i = 0; strict && i < record->count; i++)
        if (record->cells[i].kind == QUERN_CELL_UNCLOSED)
            return quern_parser_refuse(parser, i, record->cells[i].text, err,
                                       "opens a quote that is not closed");
    if (dialect->quoting == QUERN_QUOTES_AUTO && parser->piece.line > record->line + 1)
        QUERN_CHECK(hides_a_row(parser, &hides, err));
    if (!hides) return QUERN_OK;
    return quern_parser_refuse(parser, QUERN_NO_COLUMN, record->text, err,
                               "has quotes around what look like other rows");
}

static quern_status unescape_cells(struct quern_feature_reader *reader, quern_error *err)
{
    const struct quern_text_record *record = &reader->parser.record;
    struct quern_buffer *copies = &reader->unescaped;
    QUERN_CHECK(QUERN_RESERVE(copies->data, copies->capacity,
                              record->text.length + QUERN_TEXT_PADDING, err));
    char *at = (char *)copies->data;
    for (size_t i = 0; i < record->count; i++) {
        record->cells[i].text = (quern_id){at, quern_unescape(record->cells[i], at)};
        at += record->cells[i].text.length;
    }
    return QUERN_OK;
}

static bool repeats_header(const struct quern_parser *parser)
{
    for (size_t i = 0; parser->plan->names && i < parser->plan->width; i++)
        if (!quern_same_word(parser->record.cells[i].text, parser->plan->names[i])) return false;
    return parser->plan->names != NULL;
}

static quern_status take_row(struct quern_feature_reader *reader, quern_error *err)
{
    const struct quern_parser *parser = &reader->parser;
    const struct quern_cell *cells = parser->record.cells;
    if (parser->record.quoted) QUERN_CHECK(check_quotes(parser, err));
    QUERN_CHECK(quern_parser_check_width(parser, reader->plan.width, err));
    if (parser->record.quoted) QUERN_CHECK(unescape_cells(reader, err));
    if (repeats_header(parser)) return QUERN_OK;
    const quern_id id = cells[reader->id_field].text;
    if (!id.length || id.length > QUERN_ID_MAX_LENGTH)
        return quern_parser_refuse(parser, reader->id_field, id, err, "is %s, so the row has no %s",
                                   id.length ? "too long for an id" : "empty",
                                   quern_side_name(reader->options.side));
    const struct pass passes[2] = {{reader, NULL, id}, {reader, reader->builder, id}};
    for (size_t pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < reader->plan.width; i++)
            QUERN_CHECK(take_cell(&passes[pass], i, stated(&passes[pass], cells[i].text), err));
    QUERN_CHECK(note_no_flag(&passes[1], cells, err));
    reader->parser.counts.unrated++;
    return QUERN_OK;
}

quern_status quern_parse_feature_row(struct quern_parser *parser, quern_error *err)
{
    bool found;
    QUERN_CHECK(quern_parser_take_record(parser, &found, err));
    const bool comment = parser->record.marked && parser->record.count != parser->plan->width;
    if (!found || comment) return QUERN_OK;
    return take_row((struct quern_feature_reader *)parser, err);
}
