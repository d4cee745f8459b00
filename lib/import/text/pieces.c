/* Reads a text piece by piece, straight into the buffer of the thread that will parse it. */
#include "import/text/pieces.h"

#include "base/sizes.h"
#include "import/text/layout.h"
#include "import/text_stream.h"

#include <inttypes.h>

enum {
    PIECE_BYTES = 1 << 18, /* stays in a core's cache between reading and parsing */
    HEAD_LINES = 8,
    LARGEST_PIECE = QUERN_IMPORT_MAX_ROW + PIECE_BYTES
};

/* Appends to `text` until it holds `wanted` bytes or all that there are, and pads it. The last line
 * gets an end if it has none. */
static quern_status fill(struct quern_pieces *pieces, struct quern_buffer *text, size_t wanted,
                         quern_error *err)
{
    const size_t room = quern_max(wanted, text->size) + 1 + QUERN_TEXT_PADDING;
    QUERN_CHECK(QUERN_RESERVE(text->data, text->capacity, room, err));
    for (size_t got; text->size < wanted && !pieces->ended; text->size += got) {
        QUERN_CHECK(pieces->text.read(pieces->text.user, text->data + text->size,
                                      wanted - text->size, &got, err));
        pieces->ended = got == 0;
    }
    if (pieces->ended && text->size && !quern_is_line_end((char)text->data[text->size - 1]))
        text->data[text->size++] = '\n';
    memset(text->data + text->size, 0, QUERN_TEXT_PADDING);
    return QUERN_OK;
}

/* All the whole lines of `text`. A CR at its very end may yet be followed by an LF. */
static struct quern_span whole_lines(const struct quern_pieces *pieces,
                                     const struct quern_buffer *text)
{
    const char *start = (const char *)text->data, *end = start + text->size;
    bool more = !pieces->ended;
    if (more && end > start && end[-1] == '\r') end--;
    return (struct quern_span){start, quern_line_start(start, end), pieces->line, more};
}

static quern_status refuse_long_row(const struct quern_pieces *pieces, quern_error *err)
{
    return QUERN_FAIL(err, QUERN_ELIMIT,
                      "%s:%" PRIu64 ": the row is longer than the limit of %d MB; is this a file "
                      "with a rating on each line?",
                      pieces->text.name, pieces->line, QUERN_IMPORT_MAX_ROW >> 20);
}

/* Ids may hold any byte, but only binary data is thick with control characters. */
bool quern_pieces_look_binary(const struct quern_pieces *pieces)
{
    const struct quern_buffer *text = &pieces->rest;
    size_t length = quern_min(text->size, 4096), controls = 0;
    for (size_t i = 0; i < length; i++) {
        char c = (char)text->data[i];
        controls += text->data[i] < ' ' && c != '\1' && c != '\t' && !quern_is_line_end(c);
    }
    return controls >= 32 && controls * 16 >= length;
}

static bool has_enough_lines(struct quern_span head)
{
    size_t lines = 0;
    while (head.at < head.end && lines < HEAD_LINES) {
        quern_id line = quern_trim(quern_take_line(&head));
        lines += line.length && !quern_is_plain_comment(line);
    }
    return lines == HEAD_LINES;
}

quern_status quern_pieces_head(struct quern_pieces *pieces, struct quern_span *head,
                               quern_error *err)
{
    pieces->line = 1;
    for (size_t wanted = PIECE_BYTES;; wanted = quern_min(wanted * 4, LARGEST_PIECE)) {
        QUERN_CHECK(fill(pieces, &pieces->rest, wanted, err));
        *head = whole_lines(pieces, &pieces->rest);
        if (!head->more || has_enough_lines(*head) || quern_pieces_look_binary(pieces))
            return QUERN_OK;
        if (wanted == LARGEST_PIECE)
            return head->at < head->end ? QUERN_OK : refuse_long_row(pieces, err);
    }
}

void quern_pieces_start_at(struct quern_pieces *pieces, struct quern_span head)
{
    pieces->rest.size -= (size_t)(head.at - (const char *)pieces->rest.data);
    memmove(pieces->rest.data, head.at, pieces->rest.size);
    pieces->line = head.line;
}

/* Counts the piece that `parser` has finished, if it had no row. The sum is over the whole text,
 * and not over one stretch, so that it does not depend on the order in which threads finish. */
static quern_status count_idle(struct quern_pieces *pieces, struct quern_parser *parser,
                               quern_error *err)
{
    const struct quern_counts *counts = &parser->counts;
    uint64_t rows =
        counts->rows + counts->missing + counts->filtered + counts->bad + counts->unrated;
    if (rows == parser->rows_before) pieces->idle_bytes += parser->piece_bytes;
    parser->rows_before = rows;
    if (pieces->idle_bytes <= QUERN_MOST_IDLE_BYTES) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_ELIMIT, "%s: " QUERN_TOO_IDLE, pieces->text.name,
                      QUERN_MOST_IDLE_MB);
}

quern_status quern_pieces_next(struct quern_pieces *pieces, struct quern_parser *parser,
                               quern_error *err)
{
    QUERN_CHECK(count_idle(pieces, parser, err));
    const struct quern_plan *plan = parser->plan;
    struct quern_buffer text = pieces->rest;
    struct quern_span *piece = &parser->piece;
    pieces->rest = parser->text;
    pieces->rest.size = 0;
    parser->text = text;
    parser->context = pieces->context;
    for (size_t wanted = PIECE_BYTES;; wanted = quern_min(wanted * 4, LARGEST_PIECE)) {
        QUERN_CHECK(fill(pieces, &parser->text, wanted, err));
        *piece = whole_lines(pieces, &parser->text);
        if (plan->layout->cut) QUERN_CHECK(plan->layout->cut(plan, piece, &pieces->context, err));
        if (piece->at < piece->end || !piece->more) break;
        if (wanted == LARGEST_PIECE) return refuse_long_row(pieces, err);
    }
    piece->more = false;
    pieces->line += quern_count_lines(piece->at, piece->end);
    parser->piece_bytes = (size_t)(piece->end - piece->at);
    size_t left = parser->text.size - parser->piece_bytes;
    return left ? quern_buffer_append(&pieces->rest, piece->end, left, err) : QUERN_OK;
}

void quern_pieces_clear(struct quern_pieces *pieces)
{
    quern_text_stream_close(&pieces->text);
    quern_free(pieces->rest.data);
}
