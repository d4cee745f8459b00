/* Calls the stream, checks what it gives, and keeps each batch for as long as it is being read. */
#include "import/arrow/table.h"

#include "base/alloc.h"
#include "base/sizes.h"
#include "import/ascii.h"

#include <errno.h>

enum { SLICE_ROWS = 16384 };

static quern_status check_call(struct quern_arrow_table *table, int code, quern_error *err)
{
    if (code == 0) return QUERN_OK;
    const char *cause =
        table->stream.get_last_error ? table->stream.get_last_error(&table->stream) : NULL;
    const quern_status st = code == ENOMEM      ? QUERN_ENOMEM
                            : code == ECANCELED ? QUERN_ECANCELLED
                            : code == EINVAL    ? QUERN_EINPUT
                                                : QUERN_EIO;
    if (!cause) cause = "its stream failed";
    return QUERN_FAIL(err, st, "%s: %.*s", table->name, (int)strcspn(cause, "\r\n"), cause);
}

static struct quern_arrow_column column_of(const struct ArrowSchema *schema)
{
    struct quern_arrow_column column = {quern_id_of(schema->name ? schema->name : ""),
                                        quern_arrow_type_of(schema)};
    if (column.type.kind >= QUERN_ARROW_LIST && schema->n_children == 1)
        column.element = quern_arrow_type_of(schema->children[0]);
    column.is_index = quern_starts_with(column.name, "__index_level_");
    if (column.is_index) column.name.length = 0;
    return column;
}

quern_status quern_arrow_table_open(struct quern_arrow_table *table,
                                    struct ArrowArrayStream *stream, const char *name,
                                    quern_error *err)
{
    struct ArrowSchema schema = {0};
    table->name = name ? name : "the table";
    if (!stream || !stream->release)
        return QUERN_FAIL(err, QUERN_EINVAL, "%s: its stream has been released", table->name);
    table->stream = *stream;
    stream->release = NULL;
    QUERN_CHECK(check_call(table, table->stream.get_schema(&table->stream, &schema), err));
    table->schema = schema;
    if (!schema.format || strcmp(schema.format, "+s") != 0 || schema.n_children < 1)
        return QUERN_FAIL(err, QUERN_EINPUT, "%s: is not a table with columns", table->name);
    if (schema.n_children > QUERN_IMPORT_MAX_COLUMNS)
        return QUERN_FAIL(err, QUERN_ELIMIT, "%s: has more columns than the limit of %d",
                          table->name, QUERN_IMPORT_MAX_COLUMNS);
    QUERN_CHECK(QUERN_NEW(table->columns, (size_t)schema.n_children, err));
    for (; table->width < (size_t)schema.n_children; table->width++)
        table->columns[table->width] = column_of(schema.children[table->width]);
    return QUERN_OK;
}

static void let_go(struct quern_arrow_batch *batch)
{
    if (!batch || --batch->holders > 0) return;
    if (batch->array.release) batch->array.release(&batch->array);
    quern_free(batch);
}

static void pop_first(struct quern_arrow_table *table)
{
    struct quern_arrow_batch *first = table->first;
    table->first = first->next;
    table->taken = 0;
    let_go(first);
}

void quern_arrow_table_clear(struct quern_arrow_table *table)
{
    while (table->first)
        pop_first(table);
    if (table->schema.release) table->schema.release(&table->schema);
    quern_arrow_stream_release(&table->stream);
    quern_free(table->columns);
}

static quern_status check_batch(const struct quern_arrow_table *table,
                                const struct ArrowArray *array, quern_error *err)
{
    int64_t length;
    bool sound = array->n_children == (int64_t)table->width && array->length >= 0 &&
                 array->offset >= 0 &&
                 !__builtin_add_overflow(array->offset, array->length, &length);
    for (size_t i = 0; sound && i < table->width; i++) {
        const struct quern_arrow_column *column = &table->columns[i];
        if (column->unused) continue;
        sound = quern_arrow_is_sound(&column->type, array->children[i], length) &&
                (!column->element.kind ||
                 quern_arrow_is_sound(&column->element, array->children[i]->children[0], 0));
    }
    if (sound) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT, "%s: a batch does not fit the table's schema",
                      table->name);
}

/* Leaves *out NULL at the end, and for a batch without rows. */
static quern_status fetch_batch(struct quern_arrow_table *table, struct quern_arrow_batch **out,
                                quern_error *err)
{
    struct ArrowArray array = {0};
    struct quern_arrow_batch *batch;
    QUERN_CHECK(QUERN_NEW(batch, 1, err));
    quern_status st = check_call(table, table->stream.get_next(&table->stream, &array), err);
    *batch = (struct quern_arrow_batch){st == QUERN_OK ? array : (struct ArrowArray){0}, NULL, 1};
    table->ended = !batch->array.release;
    const bool has_rows = !table->ended && array.length != 0;
    if (has_rows) st = check_batch(table, &array, err);
    if (st == QUERN_OK && has_rows)
        *out = batch;
    else
        let_go(batch);
    return st;
}

quern_status quern_arrow_table_fetch(struct quern_arrow_table *table, int64_t rows,
                                     quern_error *err)
{
    rows += table->taken;
    for (struct quern_arrow_batch **link = &table->first; rows > 0; link = &(*link)->next) {
        while (!*link && !table->ended)
            QUERN_CHECK(fetch_batch(table, link, err));
        if (!*link) break;
        rows -= (*link)->array.length;
    }
    return QUERN_OK;
}

void quern_arrow_slice_drop(struct quern_arrow_slice *slice)
{
    let_go(slice->batch);
    *slice = (struct quern_arrow_slice){0};
}

quern_status quern_arrow_table_next(struct quern_arrow_table *table,
                                    struct quern_arrow_slice *slice, quern_error *err)
{
    quern_arrow_slice_drop(slice);
    QUERN_CHECK(quern_arrow_table_fetch(table, 1, err));
    struct quern_arrow_batch *batch = table->first;
    if (!batch) return QUERN_OK;
    const uint64_t count = quern_min(SLICE_ROWS, (uint64_t)(batch->array.length - table->taken));
    *slice = (struct quern_arrow_slice){batch, table->taken, table->taken + (int64_t)count,
                                        table->rows - (uint64_t)table->taken};
    batch->holders++;
    table->rows += count;
    table->taken = slice->end;
    if (table->taken == batch->array.length) pop_first(table);
    return QUERN_OK;
}
