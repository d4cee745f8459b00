/* The delimited layout: a rating a row. */
#include "import/text/columns.h"
#include "import/text/layout.h"
#include "import/text/quick.h"
#include "import/text/table.h"

static quern_status settle(struct quern_plan *plan, struct quern_span *head, quern_error *err)
{
    struct quern_text_sample sample = {0};
    quern_status st = quern_find_table(plan, plan->options.header, head, &sample, err);
    if (st == QUERN_OK && !plan->empty) {
        plan->hint = quern_layout_hint(plan, &sample);
        st = quern_find_columns(plan, &sample, err);
    }
    quern_text_sample_clear(&sample);
    return st;
}

quern_status quern_cut_records(const struct quern_plan *plan, struct quern_span *piece,
                               struct quern_context *context, quern_error *err)
{
    (void)context;
    quern_status st = QUERN_OK;
    struct quern_text_record record = {0};
    struct quern_span rest = *piece;
    const char *quote;
    while (piece->more && plan->dialect.quoting != QUERN_QUOTES_NO &&
           (quote = quern_find_doubtful_quote(&plan->dialect, rest)) != NULL) {
        const char *start = rest.at = quern_line_start(rest.at, quote);
        QUERN_TRY(quern_take_record(&plan->dialect, &rest, &record, err));
        /* A quote that is still open at the limit of a row never closes. */
        if (record.incomplete && piece->end - start < QUERN_IMPORT_MAX_ROW) {
            piece->end = start;
            break;
        }
    }
done:
    quern_free(record.cells);
    return st;
}

/* ---- Rows that the quick path leaves ---- */

static bool is_strict(const struct quern_dialect *dialect)
{
    return dialect->quoting == QUERN_QUOTES_YES || strchr(",;", dialect->separator[0]);
}

static bool has_numbers(const struct quern_plan *plan)
{
    return plan->column[QUERN_ROLE_VALUE] != QUERN_NO_COLUMN && !plan->weights;
}

static bool could_be_rating(const struct quern_plan *plan, const struct quern_cell *cells)
{
    const size_t *column = plan->column;
    int64_t time;
    return (plan->user.length || cells[column[QUERN_ROLE_USER]].text.length) &&
           cells[column[QUERN_ROLE_ITEM]].text.length &&
           (!has_numbers(plan) || quern_is_number(cells[column[QUERN_ROLE_VALUE]].text)) &&
           (column[QUERN_ROLE_TIME] == QUERN_NO_COLUMN ||
            quern_read_time(cells[column[QUERN_ROLE_TIME]].text, plan->time_style, &time) ==
                QUERN_READ_OK);
}

/* Whether the next line, with quotes taken as text, is a whole row. */
static quern_status take_unquoted_row(const struct quern_plan *plan, struct quern_span *lines,
                                      bool *whole, quern_error *err)
{
    struct quern_dialect dialect = quern_dialect_of(plan->dialect.separator, QUERN_QUOTES_NO);
    struct quern_text_record record = {0};
    quern_status st = quern_take_record(&dialect, lines, &record, err);
    *whole = st == QUERN_OK && record.count == plan->width && could_be_rating(plan, record.cells);
    quern_free(record.cells);
    return st;
}

/* In a file that is written without quoting, two quotes that happen to pair up would hide the cells
 * or the rows between them. */
static quern_status check_chance_quotes(const struct quern_parser *parser, quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    const struct quern_text_record *record = &parser->record;
    struct quern_span lines = {record->text.bytes, parser->piece.at, 0, false};
    bool several = parser->piece.line > record->line + 1, whole = false;
    /* Words alone prove little where commas part them, as any sentence may have one. */
    bool telling = has_numbers(plan) || plan->column[QUERN_ROLE_TIME] != QUERN_NO_COLUMN ||
                   !is_strict(&plan->dialect);
    if (!telling || (!several && record->count == plan->width)) return QUERN_OK;
    QUERN_CHECK(take_unquoted_row(plan, &lines, &whole, err));
    if (whole && several) QUERN_CHECK(take_unquoted_row(plan, &lines, &whole, err));
    if (!whole) return QUERN_OK;
    return quern_parser_refuse(parser, QUERN_NO_COLUMN, record->text, err,
                               "has quotes around what look like other cells; say whether quotes "
                               "are special with `quoting=yes` or `quoting=no`");
}

static quern_status check_quotes(const struct quern_parser *parser, quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    bool long_id = false;
    if (!is_strict(&plan->dialect)) return check_chance_quotes(parser, err);
    for (size_t i = 0; i < parser->record.count; i++) {
        struct quern_cell cell = parser->record.cells[i];
        bool id = i == plan->column[QUERN_ROLE_USER] || i == plan->column[QUERN_ROLE_ITEM];
        long_id |= id && quern_count_lines(cell.text.bytes, cell.text.bytes + cell.text.length);
        if (cell.kind == QUERN_CELL_UNCLOSED || (cell.kind == QUERN_CELL_STRAY && id))
            return quern_parser_refuse(
                parser, i, cell.text, err, "%s; if quotes are ordinary text here, use `quoting=no`",
                cell.kind == QUERN_CELL_STRAY ? "goes on after its closing quote"
                                              : "opens a quote that is not closed");
    }
    /* A review may span lines that look like anything, but an id seldom does. */
    bool doubtful = long_id && plan->dialect.quoting == QUERN_QUOTES_AUTO;
    return doubtful ? check_chance_quotes(parser, err) : QUERN_OK;
}

static bool has_name_of(const struct quern_parser *parser, enum quern_role place,
                        enum quern_role role)
{
    const struct quern_plan *plan = parser->plan;
    size_t column = plan->column[place];
    if (column >= parser->record.count) return false;
    return quern_same_word(parser->record.cells[column].text, plan->names[plan->column[role]]);
}

static quern_status parse_record(struct quern_parser *parser, quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    enum quern_role user = QUERN_ROLE_USER, item = QUERN_ROLE_ITEM;
    /* Without a column of users, another must confirm a header, as a film may be called Title. */
    if (plan->user.length)
        user = plan->column[QUERN_ROLE_VALUE] != QUERN_NO_COLUMN ? QUERN_ROLE_VALUE : item;
    bool named = plan->names != NULL;
    if (named && has_name_of(parser, user, user) && has_name_of(parser, item, item)) {
        parser->counts.headers++;
        return QUERN_OK;
    }
    if (named && has_name_of(parser, user, item) && has_name_of(parser, item, user)) {
        parser->must_stop = true; /* to skip it would swap the users and items below */
        return quern_parser_refuse(parser, QUERN_NO_COLUMN, parser->record.text, err,
                                   "is a header with another order of columns; pass the files that "
                                   "were joined one by one");
    }
    if (parser->record.quoted) QUERN_CHECK(check_quotes(parser, err));
    return quern_parser_add_record(parser, NULL, err);
}

static quern_status parse_generally(struct quern_parser *parser, quern_error *err)
{
    bool found;
    QUERN_CHECK(quern_parser_take_record(parser, &found, err));
    if (!found) return QUERN_OK;
    size_t before = parser->count;
    quern_status st = parse_record(parser, err);
    if (!parser->record.marked || parser->must_stop) return st;
    /* A line like "#42,7,5" is a rating if it reads as one. */
    parser->counts.marked += parser->count - before;
    parser->counts.comments += st == QUERN_EINPUT;
    return st == QUERN_EINPUT ? QUERN_OK : st;
}

static quern_status parse(struct quern_parser *parser, quern_error *err)
{
    quern_parse_quickly(parser, NULL);
    return parser->piece.at < parser->piece.end ? parse_generally(parser, err) : QUERN_OK;
}

const struct quern_text_layout quern_delimited_layout = {
    .id = QUERN_LAYOUT_DELIMITED, .settle = settle, .cut = quern_cut_records, .parse = parse};
