/* Cutting a text into pieces of whole rows, which can be parsed in any order. */
#ifndef QUERN_IMPORT_TEXT_PIECES_H
#define QUERN_IMPORT_TEXT_PIECES_H

#include "import/text/parser.h"

/* Open `text` with quern_text_stream_open() and zero the rest to start. One thread at a time may
 * use it. */
struct quern_pieces {
    quern_stream text;
    bool ended;               /* all of it has been read */
    struct quern_buffer rest; /* text that has been read but not handed out */
    uint64_t line;            /* the first of `rest` */
    uint64_t idle_bytes;      /* of the pieces that had no row */
    struct quern_context context;
};

/* Reads enough lines to settle a plan by. They stay valid until the next call. */
quern_status quern_pieces_head(struct quern_pieces *pieces, struct quern_span *head,
                               quern_error *err);

/* Whether that head is thick with control characters. */
bool quern_pieces_look_binary(const struct quern_pieces *pieces);

/* Drops the text before what is left of that `head`. */
void quern_pieces_start_at(struct quern_pieces *pieces, struct quern_span head);

/* Gives `parser` the next piece, which is empty only at the end. */
quern_status quern_pieces_next(struct quern_pieces *pieces, struct quern_parser *parser,
                               quern_error *err);

void quern_pieces_clear(struct quern_pieces *pieces);

#endif
