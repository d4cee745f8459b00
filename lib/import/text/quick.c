/* Parses plain rows: as wide as the table, without padding, and with nothing escaped in quotes. */
#include "import/text/quick.h"

#include "base/sizes.h"

enum { QUICK_COLUMNS = 64, WINDOW = 1024, ROWS_BEFORE_MARKING = 8 };

#define INLINE static inline __attribute__((always_inline))

/* What the loop needs of a plan, where the compiler can keep it in registers. */
struct form {
    size_t width;
    char separator;
    bool doubled; /* the separator is that byte twice */
    bool quotes;
};

/* Returns what follows the cell at `at`, or NULL. */
static inline const char *take_cell(const char *at, struct form form, quern_id *cell)
{
    /* Blanks, quotes, line ends and the usual marks of comments are all below '&'. */
    if ((unsigned char)*at >= '&') {
        const char *end = quern_find_stop(at, form.separator);
        *cell = quern_between(at, end);
        return end != at && end[-1] == ' ' ? NULL : end;
    }
    if (*at == '"' && form.quotes) {
        const char *close = quern_find_stop(at + 1, '"');
        *cell = quern_between(at + 1, close);
        return *close == '"' && close[-1] != '\\' ? close + 1 : NULL;
    }
    *cell = quern_between(at, at);
    return form.separator == ' ' ? NULL : at;
}

/* Whether a row that starts with this may be a comment, or have a byte-order mark. */
static inline bool may_be_special(char first)
{
    return first == '/' || first == '`' || first == '\xef';
}

/* Returns the start of the next row, or NULL. */
static inline const char *split(const char *at, struct form form, quern_id *cells)
{
    if (may_be_special(*at)) return NULL;
    for (size_t i = 0; i + 1 < form.width; i++) {
        at = take_cell(at, form, &cells[i]);
        if (!at || *at != form.separator || (form.doubled && at[1] != form.separator)) return NULL;
        at += 1 + form.doubled;
    }
    at = take_cell(at, form, &cells[form.width - 1]);
    return at && quern_is_line_end(*at) ? quern_past_line_end(at) : NULL;
}

INLINE bool read_value(struct quern_parser *parser, quern_id text, float *value)
{
    const struct quern_plan *plan = parser->plan;
    uint64_t spelling;
    const struct quern_known_value *known = quern_parser_known(parser, text, &spelling);
    *value = known->value;
    if (spelling && known->spelling == spelling) return true;
    if (plan->weights || plan->options.missing ||
        quern_read_value(text, plan->decimal, value) != QUERN_READ_OK)
        return false;
    quern_parser_remember(parser, text, *value);
    return true;
}

static inline bool read_time(const struct quern_plan *plan, quern_id text, int64_t *time)
{
    return quern_read_time(text, plan->time_style, time) == QUERN_READ_OK &&
           *time >= plan->options.since && *time < plan->options.until;
}

/* The first byte is compared first because, unlike the length, it is easy to predict. */
static inline bool is_name(quern_id text, quern_id name)
{
    return quern_lower(text.bytes[0]) == quern_lower(name.bytes[0]) && quern_same_word(text, name);
}

/* What the loops need to make ratings of cells. */
struct roles {
    const quern_id *user, *item, *value, *time; /* the last two may be NULL */
    const quern_id *names[2];                   /* of the first two, or NULL */
};

INLINE bool take_row(struct quern_parser *parser, struct roles roles, size_t row)
{
    const quern_id user = *roles.user, item = *roles.item;
    if (!user.length || !item.length) return false;
    if (roles.names[0] && (is_name(user, *roles.names[0]) || is_name(user, *roles.names[1])))
        return false;
    parser->users[row] = user;
    parser->items[row] = item;
    return (!roles.value || read_value(parser, *roles.value, &parser->values[row])) &&
           (!roles.time || read_time(parser->plan, *roles.time, &parser->times[row]));
}

/* ---- Short rows. Their stops are marked beforehand, so that no cell waits for the search of the
 * one before it. ---- */

typedef unsigned char bytes16 __attribute__((vector_size(16)));
typedef uint64_t words2 __attribute__((vector_size(16)));

/* Sets a bit for each byte that is the separator or is below '&', and clears 64 more. */
static void mark_stops(const char *text, size_t length, char separator, unsigned char *marks)
{
    const bytes16 places = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    for (size_t at = 0; at < length; at += sizeof(bytes16)) {
        bytes16 bytes;
        memcpy(&bytes, text + at, sizeof bytes);
        const words2 bits =
            (words2)((bytes16)((bytes < '&') | (bytes == (unsigned char)separator)) & places);
        *marks++ = (unsigned char)(bits[0] * 0x0101010101010101U >> 56);
        *marks++ = (unsigned char)(bits[1] * 0x0101010101010101U >> 56);
    }
    memset(marks, 0, sizeof(uint64_t));
}

/* As split(), for a row whose only stops are its separators and its end, and with no empty cell. */
INLINE const char *split_at_marks(const char *row, uint64_t stops, size_t width, char separator,
                                  quern_id *cells)
{
    const char *at = row;
    if (may_be_special(*row)) return NULL;
#pragma GCC unroll 4
    for (size_t i = 0; i < width; i++, stops &= stops - 1) {
        if (!stops) return NULL;
        const char *end = row + __builtin_ctzll(stops);
        if (end == at || (i + 1 < width && *end != separator)) return NULL;
        cells[i] = quern_between(at, end);
        at = end + 1;
    }
    if (__builtin_expect(at[-1] == '\n', 1)) return at;
    return at[-1] == '\r' && *at == '\n' ? at + 1 : NULL;
}

/* Takes rows from *at for as long as they are short and plain, and returns the size of the batch.
 */
INLINE size_t take_short_rows(size_t width, struct quern_parser *parser, char separator,
                              struct roles roles, quern_id *cells, const char **at, size_t row)
{
    unsigned char marks[WINDOW / 8 + sizeof(uint64_t)];
    for (const char *window = NULL, *next = *at; next != window;) {
        window = next;
        const size_t length = quern_min(WINDOW, (size_t)(parser->piece.end - window));
        mark_stops(window, length, separator, marks);
        for (size_t offset = 0; offset < length && row < QUERN_BATCH_ROWS; row++) {
            const uint64_t stops = quern_load_word((char *)marks + offset / 8) >> offset % 8;
            const char *after = split_at_marks(next, stops, width, separator, cells);
            if (!after || !take_row(parser, roles, row)) break;
            next = after;
            offset = (size_t)(next - window);
        }
        *at = next;
    }
    return row;
}

/* The commonest rows are a user, an item and a value. Known to be so, they stay in registers. */
__attribute__((noinline)) static size_t take_short_triples(struct quern_parser *parser,
                                                           char separator, struct roles roles,
                                                           const char **at, size_t row)
{
    quern_id cells[3];
    const struct roles fixed = {
        &cells[0], &cells[1], &cells[2], NULL, {roles.names[0], roles.names[1]}};
    return take_short_rows(3, parser, separator, fixed, cells, at, row);
}

void quern_parse_quickly(struct quern_parser *parser, const quern_id *item)
{
    const struct quern_plan *plan = parser->plan;
    const struct quern_dialect *dialect = &plan->dialect;
    const struct form form = {plan->width, dialect->separator[0], dialect->length == 2,
                              dialect->quoting != QUERN_QUOTES_NO};
    if (form.width < 2 || form.width > QUICK_COLUMNS || plan->user.length ||
        (dialect->length > 1 && strcmp(dialect->separator, "::") != 0))
        return;
    quern_id cells[QUICK_COLUMNS];
    const size_t *column = plan->column;
    const struct roles roles = {
        &cells[column[QUERN_ROLE_USER]],
        item ? item : &cells[column[QUERN_ROLE_ITEM]],
        quern_plan_reads(plan, QUERN_ROLE_VALUE) ? &cells[column[QUERN_ROLE_VALUE]] : NULL,
        quern_plan_reads(plan, QUERN_ROLE_TIME) ? &cells[column[QUERN_ROLE_TIME]] : NULL,
        {plan->names ? &plan->names[column[QUERN_ROLE_USER]] : NULL,
         plan->names ? &plan->names[column[QUERN_ROLE_ITEM]] : NULL}};
    const bool is_triple = form.width == 3 && roles.user == &cells[0] && roles.item == &cells[1] &&
                           roles.value == &cells[2];
    const char *at = parser->piece.at, *end = parser->piece.end;
    size_t row = parser->count;
    /* Marking is tried once, when some plain rows have shown that it may be worth its start. */
    const size_t marked_row = form.doubled ? SIZE_MAX : row + ROWS_BEFORE_MARKING;
    while (at < end && row < QUERN_BATCH_ROWS) {
        const char *next = split(at, form, cells);
        if (!next || next - at > QUERN_ID_MAX_LENGTH || !take_row(parser, roles, row)) break;
        at = next;
        if (++row != marked_row) continue;
        row = is_triple
                  ? take_short_triples(parser, form.separator, roles, &at, row)
                  : take_short_rows(form.width, parser, form.separator, roles, cells, &at, row);
    }
    parser->piece.at = at;
    parser->piece.line += row - parser->count;
    parser->count = row;
}

const char *quern_find_doubtful_quote(const struct quern_dialect *dialect, struct quern_span lines)
{
    const char separator = dialect->separator[0];
    for (const char *at = lines.at; at < lines.end;) {
        const char *open = *at == '"' ? at : memchr(at, '"', (size_t)(lines.end - at));
        if (!open) break;
        bool starts_cell = open == lines.at || open[-1] == separator || quern_is_line_end(open[-1]);
        const char *close = quern_find_stop(open + 1, '"');
        if (dialect->length > 1 || !starts_cell || *close != '"' || close[-1] == '\\' ||
            (close[1] != separator && !quern_is_line_end(close[1])))
            return open;
        at = close + 2;
    }
    return NULL;
}
