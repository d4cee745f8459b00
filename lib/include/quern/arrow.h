/* Reading ratings and features from a table in memory, through Arrow's C stream interface. pyarrow,
 * pandas, Polars and DuckDB all give one, and no Arrow library is needed to take it.
 *
 * A table is read as the same rows would be in a CSV file with a header, and gives the same bytes:
 *
 *     quern_import_open_arrow(&stream, "plays", NULL, &import, &err);
 *     options.implicit = quern_import_describe(import)->implicit;
 *     options.timed = quern_import_describe(import)->timed;
 *     quern_builder_create(&options, &builder, &err);
 *     quern_import_into(import, builder, &ordinal, &err);
 *
 *   ids     integers, where 42 and 42.0 are the id "42"; strings and binary of any kind; UUIDs,
 *           as their text. A float from 2^53 up, or a single one from 2^24, makes its row bad.
 *   values  integers, floats, decimals and booleans; strings of numbers, or of events
 *   times   timestamps of any unit, which are UTC unless they have a zone; dates; and numbers and
 *           strings, which are read as text is
 *
 * Any column may be dictionary-encoded, and those that are not chosen may have any type. A null is
 * an empty cell: a row without a value is left out and counted, as is one with NaN; a row without
 * an id is bad; and a row without a time gets 0. Messages count rows from 1. A
 * dictionary holds labels, so it gives values or times only if its name or `columns` says so.
 *
 * Both calls take the stream over, even when they fail: they mark *stream as released, and release
 * it when they are done with it. Its callbacks are called one at a time, but from any thread, so
 * they must not wait for a lock that the caller holds. Batches are released from any thread too.
 * Buffers are read in place, and trusted to be as long as Arrow requires. */
#ifndef QUERN_ARROW_H
#define QUERN_ARROW_H

#include <quern/core.h>
#include <quern/features.h>
#include <quern/import.h>

QUERN_BEGIN_DECLS

/* Arrow's specification fixes these structs, and the guards that let several headers have them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* As quern_import_open(), and the other calls of quern/import.h then apply. `name` is what messages
 * call the table; it must last, and NULL means "the table". Columns are chosen by their names and
 * first rows, or by options->columns, and the info's `columns` says which they are. No other column
 * is looked at once this returns. Progress counts rows.
 *
 * Also fails with QUERN_EINVAL if `layout`, `header`, `quoting` or `separator` is set. A failure of
 * the stream is QUERN_ENOMEM for ENOMEM, QUERN_ECANCELLED for ECANCELED, QUERN_EINPUT for EINVAL,
 * and otherwise QUERN_EIO. */
quern_status quern_import_open_arrow(struct ArrowArrayStream *stream, const char *name,
                                     const quern_import_options *options, quern_import **out,
                                     quern_error *err);

/* As quern_features_read(), with `name` and the failures as above. A column of lists holds labels,
 * and a column of any other nested type is skipped. */
quern_status quern_features_read_arrow(struct ArrowArrayStream *stream, const char *name,
                                       const quern_features_options *options, quern_features **out,
                                       quern_error *err);

QUERN_END_DECLS

#endif
