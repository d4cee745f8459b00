/* Splitting delimited text into records and cells. */
#ifndef QUERN_IMPORT_TEXT_CELLS_H
#define QUERN_IMPORT_TEXT_CELLS_H

#include "import/ascii.h"

#include <quern/import.h>

/* Bytes that may be read beyond the end of any text or cell, so that loops can take eight a time.
 */
enum { QUERN_TEXT_PADDING = 16 };

/* Whole lines: the last byte before `end` ends one. LF, CRLF and CR all do. */
struct quern_span {
    const char *at, *end;
    uint64_t line; /* the number of the one at `at` */
    bool more;     /* the text goes on beyond `end` */
};

struct quern_dialect {
    char separator[8]; /* " " stands for runs of spaces and tabs */
    size_t length;
    quern_quoting quoting;
};

enum quern_cell_kind {
    QUERN_CELL_PLAIN,
    QUERN_CELL_QUOTED,
    QUERN_CELL_DOUBLED,   /* quoted, with "" inside */
    QUERN_CELL_BACKSLASH, /* quoted, with \" inside, as Spark and MySQL write */
    QUERN_CELL_STRAY,     /* goes on after its closing quote, so is taken as plain */
    QUERN_CELL_UNCLOSED   /* likewise taken as plain */
};

/* Its text is without the blanks or quotes around it, and still has any escapes. */
struct quern_cell {
    quern_id text;
    enum quern_cell_kind kind;
};

/* Zero it to start, reuse it, and quern_free() its cells. */
struct quern_text_record {
    struct quern_cell *cells;
    size_t count, capacity; /* count stops just above QUERN_IMPORT_MAX_COLUMNS */
    size_t filled;          /* cells that are not empty */
    quern_id text;          /* without the final line end */
    uint64_t line;
    bool marked;     /* it starts as comments do; quotes then end with the line */
    bool quoted;     /* some cell is not plain */
    bool incomplete; /* a quote is open where the span ends, and there is more */
};

struct quern_dialect quern_dialect_of(const char *separator, quern_quoting quoting);

static inline bool quern_splits_at_blanks(const struct quern_dialect *dialect)
{
    return dialect->length == 1 && dialect->separator[0] == ' ';
}

static inline uint64_t quern_load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* The first byte from `at` on that is `wanted`, or is no higher than CR as tabs and line ends are.
 */
static inline const char *quern_find_stop(const char *at, char wanted)
{
    const uint64_t ones = 0x0101010101010101U;
    for (;; at += 8) {
        uint64_t word = quern_load_word(at), differences = word ^ (ones * (unsigned char)wanted);
        uint64_t low = (word - ones * ('\r' + 1)) & ~word;
        uint64_t equal = (differences - ones) & ~differences;
        uint64_t found = (low | equal) & (ones << 7);
        if (found) return at + __builtin_ctzll(found) / 8;
    }
}

/* What follows the line end at `at`. */
static inline const char *quern_past_line_end(const char *at)
{
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

/* The start of the line that `at` is in, or `floor` if that is later. */
const char *quern_line_start(const char *floor, const char *at);

uint64_t quern_count_lines(const char *start, const char *end);

/* The length of the mark, such as #, that makes `line` look like a comment; or 0. */
size_t quern_comment_mark(quern_id line);

/* Whether a space or nothing follows the marks. Otherwise they could begin an id, like #42. */
bool quern_is_plain_comment(quern_id line);

/* Each takes from a span that is not empty, and passes over a byte-order mark at the start, which
 * joined files have. The line is without its end. */
quern_id quern_take_line(struct quern_span *span);
quern_status quern_take_record(const struct quern_dialect *dialect, struct quern_span *span,
                               struct quern_text_record *record, quern_error *err);

/* Copies a cell's text to `out` without its escapes, and returns the length. */
size_t quern_unescape(struct quern_cell cell, char *out);

#endif
