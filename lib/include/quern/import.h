/* Reading ratings from text as people have it: delimited files in any common dialect, the Netflix
 * Prize layout, Matrix Market, lists and user-by-item tables. docs/input.md gives the rules.
 *
 * Open a quern_stream (see quern/core.h), look at what was detected, and then either take the rows
 * in order or pour them into a builder on several threads. One thread at a time may use an import.
 *
 * Bad or ambiguous text is QUERN_EINPUT, and text beyond a limit is QUERN_ELIMIT. The message gives
 * the stream's name, the line and the option that settles it, spelled as on the command line. A
 * failure of the stream is passed up as it is. After a failure the import can only be closed. */
#ifndef QUERN_IMPORT_H
#define QUERN_IMPORT_H

#include <quern/builder.h>
#include <quern/core.h>

QUERN_BEGIN_DECLS

/* The longest row in bytes, with any line breaks inside its quotes, and the most columns. */
#define QUERN_IMPORT_MAX_ROW (16 << 20)
#define QUERN_IMPORT_MAX_COLUMNS (1 << 20)

typedef struct quern_import quern_import;

typedef enum quern_layout {
    QUERN_LAYOUT_AUTO = 0,
    QUERN_LAYOUT_DELIMITED = 1, /* a rating a row */
    QUERN_LAYOUT_NETFLIX = 2,   /* "item:" lines, each followed by user,rating,date lines */
    QUERN_LAYOUT_MARKET = 3,    /* a Matrix Market coordinate file; its rows are the users */
    QUERN_LAYOUT_WIDE = 4,      /* a row a user and a column an item; never detected */
    QUERN_LAYOUT_JSON = 5,      /* JSON objects, one a line or in an array; needs `decode_json` */
    QUERN_LAYOUT_LISTS = 6,     /* lines of "user item item ..."; never detected */
    QUERN_LAYOUT_SEQUENCES = 7, /* lists in which the nth item of a line has the time n seconds */
    QUERN_LAYOUT_ARROW = 8      /* a table from quern/arrow.h; it cannot be asked for */
} quern_layout;

typedef enum quern_header_rule {
    QUERN_HEADER_AUTO = 0,
    QUERN_HEADER_YES = 1,
    QUERN_HEADER_NO = 2
} quern_header_rule;

/* By default quotes follow RFC 4180, but one that does not fit it is taken as text where files are
 * commonly written without quoting: with separators other than the comma and the semicolon. */
typedef enum quern_quoting {
    QUERN_QUOTES_AUTO = 0,
    QUERN_QUOTES_YES = 1,
    QUERN_QUOTES_NO = 2
} quern_quoting;

/* How to read 01/02/2024. By default the text must settle it, as 13/02/2024 does. */
typedef enum quern_date_order {
    QUERN_DATES_AUTO = 0,
    QUERN_DATES_DAY_FIRST = 1,
    QUERN_DATES_MONTH_FIRST = 2
} quern_date_order;

/* The decimal mark. By default either will do, unless it could also be grouping thousands. */
typedef enum quern_decimal {
    QUERN_DECIMAL_AUTO = 0,
    QUERN_DECIMAL_POINT = 1,
    QUERN_DECIMAL_COMMA = 2
} quern_decimal;

/* The library has no JSON parser, so a program lends it one. This decodes the object in `text` and
 * calls `field` for each member, in order, with a string's contents, a number as it is written, no
 * bytes for null, and NULL bytes for an array or an object. Text that is no object is QUERN_EINPUT.
 * Several threads call it at once; `err` is never NULL. */
typedef void (*quern_field_fn)(void *context, quern_id name, quern_id value);
typedef quern_status (*quern_decode_fn)(void *user, quern_id text, quern_field_fn field,
                                        void *context, quern_error *err);

/* Strings may be NULL, the default, and must last until the import is closed. */
typedef struct quern_import_options {
    size_t size;
    quern_layout layout;
    quern_header_rule header;
    quern_quoting quoting;
    const char *separator; /* 1 to 7 bytes; " " means runs of spaces and tabs */
    /* "USER,ITEM[,VALUE[,TIME]]", each a name or a position from 1. VALUE may be left empty,
     * and USER must be if there is a `user`. */
    const char *columns;
    const char *missing; /* one more spelling of a missing value, such as "99" */
    quern_decimal decimal;
    quern_date_order date_order;
    /* For event logs: "purchase=5,view=1". The value column then holds these names, and an event of
     * weight 0 is left out. "*" stands for all that are not listed. */
    const char *weights;
    int64_t since, until; /* keeps since <= time < until (defaults: INT64_MIN, INT64_MAX) */
    bool implicit;        /* the values are counts */
    bool pairs;           /* read users and items only, and leave out no row for its value */
    bool skip_bad;        /* count bad rows and go on */
    /* An earlier part of the same data, still open. Where this text has no header, or too few rows
     * to show how it writes numbers and dates, that part settles it. */
    const quern_import *previous;
    quern_decode_fn decode_json;
    void *decode_user;
    unsigned threads;           /* for quern_import_into(): at most the builder's; 0: the default */
    quern_progress_fn progress; /* `done` counts bytes of the stream */
    void *progress_user;
    const char *user; /* for one person's export, which has no column of users: whose it is */
    bool pair_times;  /* with `pairs`: read times too, if there are any */
} quern_import_options;

typedef struct quern_import_info {
    size_t size;
    quern_layout layout;
    bool empty;    /* there is no row at all, so what follows means little */
    bool valued;   /* rows have values; otherwise each counts 1 */
    bool implicit; /* what a builder should be told */
    bool timed;
    const char *summary; /* one line for people: the dialect, and which column is what */
    const char *doubt;   /* guesses that people should check, or NULL */
    /* Counts of what has been read so far. */
    uint64_t rows;         /* handed over */
    uint64_t missing;      /* left out for an empty, NA or NaN value */
    uint64_t filtered;     /* left out by `since`, `until` or a weight of 0 */
    uint64_t untimed;      /* kept, with time 0, though their time is missing */
    uint64_t marked;       /* kept, though they start with # or % as comments do */
    uint64_t headers;      /* repeats of the header */
    uint64_t comments;     /* lines of comment, and titles above the header */
    uint64_t bad;          /* left out under `skip_bad` */
    const char *first_bad; /* what was wrong with the first of those, or NULL */
    /* Where the user, the item, the value and the time are read, from 1; 0 if they are not. */
    size_t columns[4];
} quern_import_info;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_import_options_init(quern_import_options *options, size_t size);

/* Reads the start of `stream` and settles how to read it. The stream and the options (may be NULL)
 * are copied; what they point to must last. On QUERN_OK the caller owns *out and releases it with
 * quern_import_close(); otherwise it is NULL. Also fails with QUERN_EINVAL or QUERN_ENOMEM. */
quern_status quern_import_open(const quern_stream *stream, const quern_import_options *options,
                               quern_import **out, quern_error *err);

/* Valid until the import is closed, and kept up to date. Never fails. */
const quern_import_info *quern_import_describe(const quern_import *import);

/* The next rows in the order of the text, which last until the next call on this import.
 * rows->count is 0 only at the end. Also fails with QUERN_ENOMEM or QUERN_ECANCELLED. */
quern_status quern_import_next(quern_import *import, quern_builder_rows *rows, quern_error *err);

/* Adds all remaining rows to `builder`, which must be timed just if the import is. *ordinal numbers
 * the first piece (see quern_builder_add_rows) and is left beyond the last: start it at 0 and pass
 * it again for the next stream. The threads take turns to read the stream. Also fails as the
 * builder does, or with QUERN_ECANCELLED. */
quern_status quern_import_into(quern_import *import, quern_builder *builder, uint64_t *ordinal,
                               quern_error *err);

/* Leaves the stream open. Accepts NULL. */
void quern_import_close(quern_import *import);

/* Makes *text a stream that reads `source` as the importer does: UTF-16 becomes UTF-8, and any
 * other bytes stay as they are, as does a byte-order mark. UTF-32, and UTF-16 that is cut, are
 * QUERN_EINPUT. Also fails as `source` does, or with QUERN_ENOMEM. Close *text after a failure too;
 * that leaves `source` open. */
quern_status quern_text_stream_open(const quern_stream *source, quern_stream *text,
                                    quern_error *err);
void quern_text_stream_close(quern_stream *text);

/* Reads a time as the importer does, in microseconds since 1970, UTC: an ISO 8601 date with or
 * without a time, or epoch seconds, milliseconds, microseconds or nanoseconds. Fails with
 * QUERN_EINPUT. Safe from any thread. */
quern_status quern_parse_time(const char *text, size_t length, int64_t *time, quern_error *err);

QUERN_END_DECLS

#endif
