/* One thread's state while it turns pieces of text into batches of ratings, and the steps that all
 * layouts share: reading values and times, and refusing rows. */
#ifndef QUERN_IMPORT_TEXT_PARSER_H
#define QUERN_IMPORT_TEXT_PARSER_H

#include "import/text/plan.h"

enum { QUERN_BATCH_ROWS = 512, QUERN_KNOWN_VALUES = 256 };

/* In bytes. A batch ends once it has QUERN_BATCH_COPIES, and its last row may add four more cells.
 */
enum {
    QUERN_LONGEST_COPY = 2 * QUERN_ID_MAX_LENGTH + 2, /* escapes at most double an id */
    QUERN_BATCH_COPIES = 1 << 17,
    QUERN_ALL_COPIES = QUERN_BATCH_COPIES + QUERN_ROLES * QUERN_LONGEST_COPY
};

/* What the text before a piece means for it. */
struct quern_context {
    char item[20]; /* Netflix: whose ratings these are */
    size_t item_length;
    bool closed; /* JSON: the array has ended */
};

/* As in quern_import_info. */
struct quern_counts {
    uint64_t rows, missing, filtered, untimed, marked, headers, comments, bad;
    uint64_t mirrored; /* of the rows, those that the text only implies */
    uint64_t unrated;  /* rows of a wide table that have no rating */
};

/* Start it with quern_parser_start(). */
struct quern_parser {
    const struct quern_plan *plan;

    struct quern_buffer text;
    struct quern_span piece; /* what is left of it */
    size_t piece_bytes;      /* of all of it */
    uint64_t rows_before;    /* that this parser had met, kept or not, when it took the piece */
    struct quern_context context;
    uint64_t line;       /* where the present row starts */
    size_t value_column; /* for messages */
    struct quern_text_record record;

    /* From a table, in place of a piece. */
    struct quern_arrow_slice slice;
    size_t reach; /* how many rows it last read at once */

    /* The batch. */
    size_t count, room;
    quern_id *users, *items;
    float *values;
    int64_t *times;
    char *copies; /* of ids that the text does not spell out */
    size_t copied;

    /* Short values by their spelling. Ratings have few, and a look-up mispredicts no branch. */
    struct quern_known_value {
        uint64_t spelling;
        float value;
    } known[QUERN_KNOWN_VALUES];

    struct quern_counts counts;
    bool must_stop; /* the row that was refused cannot be skipped */
    quern_error first_bad;
    uint64_t first_bad_line;
};

/* `parser` is zeroed, and is to be cleared in any case. */
quern_status quern_parser_start(struct quern_parser *parser, const struct quern_plan *plan,
                                quern_error *err);
void quern_parser_clear(struct quern_parser *parser);

static inline bool quern_parser_has_rows(const struct quern_parser *parser)
{
    return parser->piece.at != parser->piece.end || parser->slice.at != parser->slice.end;
}

/* Makes room for a batch of `count` ratings. */
quern_status quern_parser_reserve(struct quern_parser *parser, size_t count, quern_error *err);

/* Parses a batch, which may be empty, from the piece. */
quern_status quern_parser_run(struct quern_parser *parser, quern_builder_rows *rows,
                              quern_error *err);

/* Adds the rating whose cells, by role, are `cells`; or counts it as left out; or refuses it. */
quern_status quern_parser_add(struct quern_parser *parser, const quern_id cells[QUERN_ROLES],
                              quern_error *err);

/* The same, where a value or a time that is `ready` is in the batch already, and has no cell. */
quern_status quern_parser_add_rest(struct quern_parser *parser, const quern_id cells[QUERN_ROLES],
                                   const bool ready[QUERN_ROLES], quern_error *err);

/* The same for the parser's record, whose columns have the plan's roles. An `item` that is not NULL
 * stands in for a column. */
quern_status quern_parser_add_record(struct quern_parser *parser, const quern_id *item,
                                     quern_error *err);

/* Refuses an id that is empty or too long. */
quern_status quern_parser_check_id(const struct quern_parser *parser, enum quern_role role,
                                   quern_id id, quern_error *err);

/* Takes the next record. *found is false if it is blank or plainly a comment. */
quern_status quern_parser_take_record(struct quern_parser *parser, bool *found, quern_error *err);

/* Refuses the record unless it has from `least` cells to the plan's width. */
quern_status quern_parser_check_width(const struct quern_parser *parser, size_t least,
                                      quern_error *err);

/* A copy of `cell`, without escapes, that lasts as long as the batch. There is room for four a row.
 * A cell that is too long to be of use is cut, and is still too long. */
quern_id quern_parser_copy(struct quern_parser *parser, struct quern_cell cell);

/* The same for a number in decimal. */
quern_id quern_parser_number(struct quern_parser *parser, uint64_t number);

/* The text of `cell`, copied only if it has escapes. */
quern_id quern_parser_text(struct quern_parser *parser, struct quern_cell cell);

/* Refuses the present row: "NAME:LINE: COLUMN: 'TEXT' PROBLEM". `column` may be QUERN_NO_COLUMN. */
quern_status quern_parser_refuse(const struct quern_parser *parser, size_t column, quern_id text,
                                 quern_error *err, const char *problem, ...) QUERN_PRINTF(5, 6);

/* The place for a value of 1 to 7 bytes among the known ones. *spelling is 0 for other lengths. */
static inline struct quern_known_value *quern_parser_known(struct quern_parser *parser,
                                                           quern_id text, uint64_t *spelling)
{
    *spelling = 0;
    if (text.length >= 1 && text.length <= 7)
        *spelling = quern_load_word(text.bytes) << (64 - 8 * text.length) | text.length;
    return &parser->known[(*spelling * 0x9e3779b97f4a7c15U) >> 56];
}

static inline void quern_parser_remember(struct quern_parser *parser, quern_id text, float value)
{
    uint64_t spelling;
    struct quern_known_value *known = quern_parser_known(parser, text, &spelling);
    if (spelling) *known = (struct quern_known_value){spelling, value};
}

#endif
