/* quern_features_read_arrow(): a table of features is written out as CSV while it is read, so that
 * one set of rules tells what its columns hold. */
#include "features/text/reader.h"

#include "base/sizes.h"

struct writing {
    struct quern_arrow_table table;
    struct quern_arrow_slice slice;
    size_t index; /* the column that goes first, as pandas writes its index */
    struct quern_buffer line;
    size_t given; /* of its bytes */
};

static quern_status put(struct writing *writing, const char *text, quern_error *err)
{
    return quern_buffer_append(&writing->line, text, strlen(text), err);
}

/* Within a cell's quotes. A row stays one line, so that lines count rows. */
static quern_status put_text(struct writing *writing, quern_id text, quern_error *err)
{
    struct quern_buffer *line = &writing->line;
    QUERN_CHECK(QUERN_RESERVE(line->data, line->capacity, line->size + 2 * text.length, err));
    for (size_t i = 0; i < text.length; i++) {
        const char c = text.bytes[i];
        if (c == '"') line->data[line->size++] = '"';
        line->data[line->size++] = quern_is_line_end(c) ? ' ' : (unsigned char)c;
    }
    return QUERN_OK;
}

/* As Python writes a list of strings. Floats are a vector, and no labels. */
static quern_status put_list(struct writing *writing, const struct quern_arrow_column *column,
                             struct quern_arrow_cell cell, quern_error *err)
{
    const struct quern_arrow_type *type = &column->element;
    const struct ArrowArray *elements = cell.array->children[0];
    int64_t range[2];
    if (type->kind == QUERN_ARROW_FLOAT) return QUERN_OK;
    quern_arrow_list(&column->type, cell, range);
    QUERN_CHECK(put(writing, "[", err));
    for (int64_t k = range[0]; k >= 0 && k < range[1] && k < elements->length; k++) {
        char room[QUERN_ARROW_SPELLING];
        const quern_id label = quern_arrow_text(type, quern_arrow_element(type, elements, k), room);
        const char *quote = !memchr(label.bytes, '\'', label.length)  ? "'"
                            : !memchr(label.bytes, '"', label.length) ? "\"\""
                                                                      : "";
        QUERN_CHECK(put(writing, k > range[0] ? "," : "", err));
        QUERN_CHECK(put(writing, quote, err));
        QUERN_CHECK(put_text(writing, label, err));
        QUERN_CHECK(put(writing, quote, err));
    }
    return put(writing, "]", err);
}

/* A cell of the slice's first row, or without a slice the column's name. */
static quern_status put_cell(struct writing *writing, size_t number, quern_error *err)
{
    const struct quern_arrow_column *column = &writing->table.columns[number];
    const struct quern_arrow_slice *slice = &writing->slice;
    char room[QUERN_ARROW_SPELLING];
    if (!slice->batch) return put_text(writing, column->name, err);
    const struct quern_arrow_cell cell =
        quern_arrow_cell(&column->type, &slice->batch->array, number, slice->at);
    if (cell.array && column->type.kind >= QUERN_ARROW_LIST)
        return put_list(writing, column, cell, err);
    return put_text(writing, quern_arrow_text(&column->type, cell, room), err);
}

static quern_status write_line(struct writing *writing, quern_error *err)
{
    writing->line.size = writing->given = 0;
    QUERN_CHECK(put(writing, "\"", err));
    QUERN_CHECK(put_cell(writing, writing->index, err));
    for (size_t i = 0; i < writing->table.width; i++) {
        if (i == writing->index) continue;
        QUERN_CHECK(put(writing, "\",\"", err));
        QUERN_CHECK(put_cell(writing, i, err));
    }
    return put(writing, "\"\n", err);
}

static quern_status read_lines(void *user, void *buffer, size_t capacity, size_t *got,
                               quern_error *err)
{
    struct writing *writing = user;
    struct quern_arrow_slice *slice = &writing->slice;
    *got = 0;
    if (writing->given == writing->line.size) {
        if (slice->at == slice->end)
            QUERN_CHECK(quern_arrow_table_next(&writing->table, slice, err));
        if (!slice->batch) return QUERN_OK;
        QUERN_CHECK(write_line(writing, err));
        slice->at++;
    }
    *got = quern_min(capacity, writing->line.size - writing->given);
    memcpy(buffer, writing->line.data + writing->given, *got);
    writing->given += *got;
    return QUERN_OK;
}

quern_status quern_features_read_arrow(struct ArrowArrayStream *stream, const char *name,
                                       const quern_features_options *options, quern_features **out,
                                       quern_error *err)
{
    struct writing writing = {0};
    quern_status st;
    *out = NULL;
    QUERN_TRY(quern_arrow_table_open(&writing.table, stream, name, err));
    for (size_t i = writing.table.width; i-- > 0;)
        if (writing.table.columns[i].is_index) writing.index = i;
    QUERN_TRY(write_line(&writing, err));
    st = quern_read_features(&(quern_stream){writing.table.name, read_lines, &writing}, true,
                             options, out, err);
done:
    quern_arrow_slice_drop(&writing.slice);
    quern_arrow_table_clear(&writing.table);
    quern_free(writing.line.data);
    return st;
}
