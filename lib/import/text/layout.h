/* What each layout of ratings text provides. To add one, write these functions in a file of its
 * own and list it in import.c. */
#ifndef QUERN_IMPORT_TEXT_LAYOUT_H
#define QUERN_IMPORT_TEXT_LAYOUT_H

#include "import/text/parser.h"

struct quern_text_layout {
    quern_layout id;

    /* Whether a text that begins with `head` has this layout. NULL if that cannot be told. */
    bool (*recognizes)(struct quern_span head);

    /* Completes the plan from the head of the text, and moves `head` past all that precedes the
     * first row. */
    quern_status (*settle)(struct quern_plan *plan, struct quern_span *head, quern_error *err);

    /* Shortens `piece`, which is whole lines, to whole rows, or to nothing if it has none; and
     * updates `context` to what holds at its new end. NULL if each line stands alone. */
    quern_status (*cut)(const struct quern_plan *plan, struct quern_span *piece,
                        struct quern_context *context, quern_error *err);

    /* Takes one row or more from the parser's piece, which is not empty. The parser has room for
     * the ratings of one row. After refusing a row it must have moved past it. */
    quern_status (*parse)(struct quern_parser *parser, quern_error *err);

    /* Checks a text that has been read to its end. May be NULL. */
    quern_status (*finish)(const struct quern_plan *plan, const struct quern_counts *counts,
                           const struct quern_context *context, quern_error *err);
};

extern const struct quern_text_layout quern_delimited_layout, quern_netflix_layout,
    quern_market_layout, quern_wide_layout, quern_json_layout, quern_lists_layout,
    quern_sequences_layout;

/* The `cut` of layouts whose cells may be quoted. */
quern_status quern_cut_records(const struct quern_plan *plan, struct quern_span *piece,
                               struct quern_context *context, quern_error *err);

#endif
