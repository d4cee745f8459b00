/* An Arrow stream as a table: its columns, and its rows in slices that can be read in any order. */
#ifndef QUERN_IMPORT_ARROW_TABLE_H
#define QUERN_IMPORT_ARROW_TABLE_H

#include "import/arrow/cells.h"

struct quern_arrow_column {
    quern_id name;
    struct quern_arrow_type type;
    struct quern_arrow_type element; /* of a list */
    bool is_index;                   /* pandas keeps an index that has no name in it */
    bool unused;                     /* set by the reader: batches need not have it */
};

/* It is released when nothing holds it. */
struct quern_arrow_batch {
    struct ArrowArray array;
    struct quern_arrow_batch *next;
    size_t holders;
};

/* Rows [at, end) of a batch. Zeroed, it has none. */
struct quern_arrow_slice {
    struct quern_arrow_batch *batch;
    int64_t at, end;
    uint64_t rows_before; /* the batch */
};

/* One thread at a time may use it, and that includes dropping its slices. */
struct quern_arrow_table {
    const char *name;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct quern_arrow_column *columns;
    size_t width;
    struct quern_arrow_batch *first; /* of those that are fetched but not all handed out */
    int64_t taken;                   /* of its rows */
    uint64_t rows;                   /* handed out in all */
    bool ended;
};

/* Moves `stream` into a zeroed `table`, which is to be cleared in any case. */
quern_status quern_arrow_table_open(struct quern_arrow_table *table,
                                    struct ArrowArrayStream *stream, const char *name,
                                    quern_error *err);
void quern_arrow_table_clear(struct quern_arrow_table *table);

/* Fetches batches until so many rows wait in table->first and after it, or there are no more. */
quern_status quern_arrow_table_fetch(struct quern_arrow_table *table, int64_t rows,
                                     quern_error *err);

/* Replaces *slice with the next, which is empty only at the end. */
quern_status quern_arrow_table_next(struct quern_arrow_table *table,
                                    struct quern_arrow_slice *slice, quern_error *err);
void quern_arrow_slice_drop(struct quern_arrow_slice *slice);

/* For a call that fails before it has a table to move `stream` into. Accepts NULL. */
static inline void quern_arrow_stream_release(struct ArrowArrayStream *stream)
{
    if (stream && stream->release) stream->release(stream);
}

#endif
