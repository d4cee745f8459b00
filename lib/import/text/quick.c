/* Parses plain rows: as wide as the table, without padding, and with nothing escaped in quotes. */
#include "import/text/quick.h"

enum { QUICK_COLUMNS = 64 };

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

/* Returns the start of the next row, or NULL. */
static inline const char *split(const char *at, struct form form, quern_id *cells)
{
    if (*at == '/' || *at == '`' || *at == '\xef') return NULL;
    for (size_t i = 0; i + 1 < form.width; i++) {
        at = take_cell(at, form, &cells[i]);
        if (!at || *at != form.separator || (form.doubled && at[1] != form.separator)) return NULL;
        at += 1 + form.doubled;
    }
    at = take_cell(at, form, &cells[form.width - 1]);
    return at && quern_is_line_end(*at) ? quern_past_line_end(at) : NULL;
}

static inline bool read_value(struct quern_parser *parser, quern_id text, float *value)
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
    const quern_id *user = &cells[column[QUERN_ROLE_USER]], *names = plan->names;
    if (!item) item = &cells[column[QUERN_ROLE_ITEM]];
    const bool valued = quern_plan_reads(plan, QUERN_ROLE_VALUE);
    const bool timed = quern_plan_reads(plan, QUERN_ROLE_TIME);
    const char *at = parser->piece.at, *end = parser->piece.end;
    size_t row = parser->count;
    for (; at < end && row < QUERN_BATCH_ROWS; row++) {
        const char *next = split(at, form, cells);
        if (!next || next - at > QUERN_ID_MAX_LENGTH || !user->length || !item->length) break;
        if (names && (is_name(*user, names[column[QUERN_ROLE_USER]]) ||
                      is_name(*user, names[column[QUERN_ROLE_ITEM]])))
            break;
        if (valued && !read_value(parser, cells[column[QUERN_ROLE_VALUE]], &parser->values[row]))
            break;
        if (timed && !read_time(plan, cells[column[QUERN_ROLE_TIME]], &parser->times[row])) break;
        parser->users[row] = *user;
        parser->items[row] = *item;
        at = next;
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
