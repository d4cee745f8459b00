/* Splits delimited text. Whatever the bytes, it makes cells of them and notes what was irregular:
 * judging that is left to those who know which columns matter. */
#include "import/text/cells.h"

#include "base/alloc.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";

struct quern_dialect quern_dialect_of(const char *separator, quern_quoting quoting)
{
    struct quern_dialect dialect = {.length = strlen(separator), .quoting = quoting};
    memcpy(dialect.separator, separator, dialect.length);
    return dialect;
}

const char *quern_line_start(const char *floor, const char *at)
{
    while (at > floor && !quern_is_line_end(at[-1]))
        at--;
    return at;
}

static unsigned char ends_line(const char *at)
{
    return (unsigned char)((at[0] == '\n') | ((at[0] == '\r') & (at[1] != '\n')));
}

uint64_t quern_count_lines(const char *start, const char *end)
{
    enum { BLOCK = 240 }; /* a fixed count and a narrow sum let compilers use vectors */
    uint64_t lines = 0;
    for (; end - start >= BLOCK; start += BLOCK) {
        unsigned char in_block = 0;
        for (size_t i = 0; i < BLOCK; i++)
            in_block = (unsigned char)(in_block + ends_line(start + i));
        lines += in_block;
    }
    for (; start < end; start++)
        lines += ends_line(start);
    return lines;
}

size_t quern_comment_mark(quern_id line)
{
    size_t indent = 0;
    while (indent < line.length && line.bytes[indent] == ' ')
        indent++;
    line = quern_after(line, indent);
    if (!line.length) return 0;
    switch (line.bytes[0]) {
    case '#':
    case '%':
    case '\x1a': return indent + 1; /* the last is DOS's end of file */
    case '/': return quern_starts_with(line, "//") ? indent + 2 : 0;
    case '`': return quern_starts_with(line, "```") ? indent + 3 : 0;
    default: return 0;
    }
}

bool quern_is_plain_comment(quern_id line)
{
    size_t at = quern_comment_mark(line);
    if (!at) return false;
    while (at < line.length && line.bytes[at] == line.bytes[at - 1])
        at++;
    return at == line.length || line.bytes[at] == ' ';
}

static const char *find_line_end(const char *at)
{
    while (!quern_is_line_end(*(at = quern_find_stop(at, '\n'))))
        at++;
    return at;
}

static const char *past_byte_order_mark(const char *at)
{
    size_t length = sizeof byte_order_mark - 1;
    return memcmp(at, byte_order_mark, length) == 0 ? at + length : at;
}

quern_id quern_take_line(struct quern_span *span)
{
    const char *start = past_byte_order_mark(span->at), *end = find_line_end(start);
    span->at = quern_past_line_end(end);
    span->line++;
    return quern_between(start, end);
}

static bool is_separator(const struct quern_dialect *dialect, const char *at)
{
    if (dialect->length > 1) return memcmp(at, dialect->separator, dialect->length) == 0;
    return *at == dialect->separator[0] || (*at == '\t' && dialect->separator[0] == ' ');
}

static bool ends_cell(const struct quern_dialect *dialect, const char *at)
{
    return quern_is_line_end(*at) || is_separator(dialect, at);
}

static const char *skip_padding(const struct quern_dialect *dialect, const char *at)
{
    while (quern_is_blank(*at) && !is_separator(dialect, at))
        at++;
    return at;
}

static const char *skip_blanks(const char *at)
{
    while (quern_is_blank(*at))
        at++;
    return at;
}

/* The quote that closes the one before `at`, or NULL. */
static const char *find_closing(const char *at, const char *end, enum quern_cell_kind *kind)
{
    for (; (at = memchr(at, '"', (size_t)(end - at))) != NULL; at += 2) {
        if (at[1] != '"') return at;
        *kind = QUERN_CELL_DOUBLED;
    }
    return NULL;
}

static const char *find_closing_past_backslashes(const char *at, const char *end)
{
    for (; at < end; at += *at == '\\' ? 2 : 1)
        if (*at == '"') return at;
    return NULL;
}

/* Reads the cell whose quote opens at `open`, and returns where it ends. If it is irregular, sets
 * only its kind and returns NULL. *ran_out says that text beyond `end` could change the result. */
static const char *read_quoted(const struct quern_dialect *dialect, const char *open,
                               const char *end, bool backslashes, struct quern_cell *cell,
                               bool *ran_out)
{
    cell->kind = QUERN_CELL_QUOTED;
    const char *first = find_closing(open + 1, end, &cell->kind), *close = first;
    *ran_out |= !close && !backslashes;
    if (backslashes || !close || !ends_cell(dialect, skip_padding(dialect, close + 1))) {
        const char *line_end = find_line_end(open);
        /* Writers that escape with backslashes are believed within one line only. */
        close = find_closing_past_backslashes(open + 1, line_end);
        cell->kind = QUERN_CELL_BACKSLASH;
        if (!close || !ends_cell(dialect, skip_padding(dialect, close + 1))) {
            cell->kind = first && first < line_end ? QUERN_CELL_STRAY : QUERN_CELL_UNCLOSED;
            return NULL;
        }
    }
    cell->text = quern_between(open + 1, close);
    return skip_padding(dialect, close + 1);
}

static const char *read_plain(const struct quern_dialect *dialect, const char *start,
                              struct quern_cell *cell)
{
    const char *at = start;
    while (!ends_cell(dialect, at = quern_find_stop(at, dialect->separator[0])))
        at++;
    cell->text = quern_trim(quern_between(start, at));
    return at;
}

static quern_status add_cell(struct quern_text_record *record, struct quern_cell cell,
                             quern_error *err)
{
    if (record->count == record->capacity)
        QUERN_CHECK(QUERN_RESERVE(record->cells, record->capacity, record->count + 1, err));
    record->cells[record->count++] = cell;
    record->filled += cell.text.length != 0;
    record->quoted |= cell.kind != QUERN_CELL_PLAIN;
    return QUERN_OK;
}

static quern_status take_record(const struct quern_dialect *dialect, bool backslashes,
                                struct quern_span *span, struct quern_text_record *record,
                                quern_error *err)
{
    const char *start = past_byte_order_mark(span->at), *at = start;
    bool blanks = quern_splits_at_blanks(dialect), ran_out = false;
    record->count = record->filled = 0;
    record->quoted = false;
    record->line = span->line;
    record->marked = quern_comment_mark(quern_between(start, span->end)) != 0;
    const char *end = record->marked ? find_line_end(start) : span->end;
    do {
        struct quern_cell cell = {.kind = QUERN_CELL_PLAIN};
        if (record->count) at += dialect->length;
        at = blanks ? skip_blanks(at) : skip_padding(dialect, at);
        if (blanks && record->count && quern_is_line_end(*at)) break;
        const char *after = NULL;
        if (*at == '"' && dialect->quoting != QUERN_QUOTES_NO)
            after = read_quoted(dialect, at, end, backslashes, &cell, &ran_out);
        at = after ? after : read_plain(dialect, at, &cell);
        QUERN_CHECK(add_cell(record, cell, err));
        if (record->count > QUERN_IMPORT_MAX_COLUMNS) at = find_line_end(at);
    } while (!quern_is_line_end(*at));
    record->text = quern_between(start, at);
    record->incomplete = ran_out && span->more && !record->marked;
    span->at = quern_past_line_end(at);
    span->line += record->quoted ? quern_count_lines(start, span->at) : 1;
    return QUERN_OK;
}

static bool has_loose_quote(const struct quern_text_record *record)
{
    for (size_t i = 0; i < record->count; i++) {
        const struct quern_cell cell = record->cells[i];
        const bool plain = cell.kind == QUERN_CELL_PLAIN || cell.kind >= QUERN_CELL_STRAY;
        if (plain && memchr(cell.text.bytes, '"', cell.text.length)) return true;
    }
    return false;
}

/* RFC 4180 comes first, so "dir\" is a whole cell. But it makes two of Spark's "12\", black", and
 * leaves a quote loose. Backslashes are then believed if they explain the whole record. */
quern_status quern_take_record(const struct quern_dialect *dialect, struct quern_span *span,
                               struct quern_text_record *record, quern_error *err)
{
    const struct quern_span start = *span;
    QUERN_CHECK(take_record(dialect, false, span, record, err));
    if (!record->quoted || record->incomplete ||
        !memmem(record->text.bytes, record->text.length, "\\\"", 2) || !has_loose_quote(record))
        return QUERN_OK;
    *span = start;
    QUERN_CHECK(take_record(dialect, true, span, record, err));
    if (!has_loose_quote(record)) return QUERN_OK;
    *span = start;
    return take_record(dialect, false, span, record, err);
}

size_t quern_unescape(struct quern_cell cell, char *out)
{
    char escape = cell.kind == QUERN_CELL_DOUBLED ? '"' : '\\';
    bool escaped = cell.kind == QUERN_CELL_DOUBLED || cell.kind == QUERN_CELL_BACKSLASH;
    const char *text = cell.text.bytes;
    size_t length = 0;
    for (size_t i = 0; i < cell.text.length; i++) {
        if (escaped && text[i] == escape && (text[i + 1] == '"' || text[i + 1] == escape)) i++;
        out[length++] = text[i];
    }
    return length;
}
