/* Lines of "user item item ...". The items may also share one cell, as in 7,"[12, 15]". Each counts
 * 1. Their order becomes their time only in the layout of sequences, where the user asks for it. */
#include "import/text/layout.h"
#include "import/text/names.h"
#include "import/text/sample.h"

#include "base/sizes.h"

enum { SAMPLE_ROWS = 200 };

/* ---- Settling ---- */

static bool has_byte(quern_id text, char byte)
{
    return memchr(text.bytes, byte, text.length) != NULL;
}

static size_t widest_row(const struct quern_text_sample *sample)
{
    size_t widest = 0;
    for (size_t row = 0; row < sample->count; row++)
        widest = quern_max(widest, sample->rows[row].width);
    return widest;
}

static quern_status read_sample(struct quern_plan *plan, const char *separator,
                                struct quern_span head, struct quern_text_sample *sample,
                                quern_error *err)
{
    plan->dialect = quern_dialect_of(separator, plan->options.quoting);
    QUERN_CHECK(quern_text_sample_read(sample, &plan->dialect, head, SAMPLE_ROWS, err));
    size_t kept = 0;
    for (size_t row = 0; row < sample->count; row++)
        if (!quern_is_plain_comment(sample->rows[row].text))
            sample->rows[kept++] = sample->rows[row];
    sample->count = kept;
    return QUERN_OK;
}

/* Whether most lines have several cells, and the first is not a number and more, as "7 12" is. */
static bool parts_users(const struct quern_text_sample *sample)
{
    size_t parted = 0;
    for (size_t row = 0; row < sample->count; row++) {
        const quern_id user = quern_text_sample_cell(sample, row, 0);
        const char *space = memchr(user.bytes, ' ', user.length);
        const bool joined =
            space && space > user.bytes && (quern_is_digit(space[-1]) || space[-1] == ':');
        parted += sample->rows[row].width > 1 && !joined;
    }
    return quern_mostly(parted, sample->count);
}

/* Leaves the sample as the chosen separator parts it. */
static quern_status choose_separator(struct quern_plan *plan, struct quern_span head,
                                     struct quern_text_sample *sample, quern_error *err)
{
    static const char *const separators[] = {"\t", ",", ";", "|", "::", " "};
    if (plan->options.separator)
        return read_sample(plan, plan->options.separator, head, sample, err);
    for (size_t i = 0; i < QUERN_LENGTH(separators); i++) {
        QUERN_CHECK(read_sample(plan, separators[i], head, sample, err));
        if (parts_users(sample)) break;
    }
    return QUERN_OK;
}

static bool has_header(const struct quern_plan *plan, const struct quern_text_sample *sample)
{
    if (plan->options.header != QUERN_HEADER_AUTO) return plan->options.header == QUERN_HEADER_YES;
    const quern_id first = quern_text_sample_cell(sample, 0, 0);
    return first.length > 2 && quern_name_fit(first, QUERN_ROLE_USER) &&
           !quern_is_number(quern_text_sample_cell(sample, 0, 1));
}

/* What parts the items within cells, or 0. */
static char find_inner_separator(const struct quern_plan *plan,
                                 const struct quern_text_sample *sample)
{
    const bool blanks = quern_splits_at_blanks(&plan->dialect);
    if (plan->options.separator || (!blanks && widest_row(sample) > 2)) return 0;
    for (const char *inner = ",;| "; *inner; inner++)
        for (size_t row = 0; row < sample->count; row++)
            if (has_byte(quern_text_sample_cell(sample, row, 1), *inner)) return *inner;
    return 0;
}

static void find_start_of_lines(struct quern_plan *plan, const struct quern_text_sample *sample)
{
    size_t colons = 0, counts = 0, valued = 0;
    for (size_t row = 0; row < sample->count; row++) {
        const quern_id first = quern_text_sample_cell(sample, row, 0);
        uint64_t number;
        colons += quern_ends_with(first, ":");
        counts += quern_parse_digits(first, &number) && number == sample->rows[row].filled - 1;
        valued += has_byte(quern_text_sample_cell(sample, row, 1), ':');
    }
    plan->u.lists.colon = colons == sample->count;
    plan->u.lists.counted = counts == sample->count && counts > 3 &&
                            !quern_text_sample_profile(sample, 0, 0).counts_rows;
    if (plan->u.lists.counted)
        QUERN_DOUBT(plan, "each line starts with its number of items, so the users are numbered "
                          "by line, from 1");
    if (valued == sample->count)
        QUERN_DOUBT(plan, "items like 12:4 are read whole, as ids; values need a row each");
}

static quern_status settle(struct quern_plan *plan, struct quern_span *head, quern_error *err)
{
    quern_status st;
    struct quern_text_sample sample = {0};
    const bool ordered = plan->layout == &quern_sequences_layout;
    if (plan->weights) return QUERN_REFUSE(plan, err, "lists have no events for `weights`");
    QUERN_TRY(choose_separator(plan, *head, &sample, err));
    const bool header = sample.count && has_header(plan, &sample);
    if (header) {
        *head = sample.rows[0].after;
        memmove(sample.rows, sample.rows + 1, --sample.count * sizeof *sample.rows);
    }
    plan->empty = !sample.count && !head->more;
    if (!sample.count) goto done;
    if (widest_row(&sample) < 2)
        QUERN_TRY(QUERN_REFUSE(plan, err,
                               "no line has both a user and an item; if the separator "
                               "is unusual, give it with `separator`"));
    plan->u.lists.first_line = sample.rows[0].from.line;
    plan->u.lists.inner = find_inner_separator(plan, &sample);
    find_start_of_lines(plan, &sample);
    QUERN_SUMMARIZE(plan, "lines of a user and their items, separated by '%s', %s header%s",
                    plan->u.lists.inner
                        ? (char[]){plan->u.lists.inner, 0}
                        : quern_quote(plan->dialect.separator, plan->dialect.length).text,
                    header ? "with a" : "no", ordered ? "; time: the place on the line" : "");
done:
    if (ordered) plan->column[QUERN_ROLE_TIME] = 1;
    quern_text_sample_clear(&sample);
    return st;
}

/* ---- Rows ---- */

/* A line has any number of cells, so they lose their escapes where they lie, in the parser's own
 * buffer. */
static quern_id unescape_in_place(struct quern_parser *parser, struct quern_cell cell)
{
    char *const buffer = (char *)parser->text.data;
    if (cell.kind == QUERN_CELL_DOUBLED || cell.kind == QUERN_CELL_BACKSLASH)
        cell.text.length = quern_unescape(cell, buffer + (cell.text.bytes - buffer));
    return cell.text;
}

/* Takes the next of the items in one cell, without the brackets and quotes of Python or JSON. */
static quern_id take_inner(quern_id *list, char separator)
{
    const char *end = memchr(list->bytes, separator, list->length);
    quern_id item = quern_trim(end ? quern_between(list->bytes, end) : *list);
    *list = quern_after(*list, end ? (size_t)(end - list->bytes) + 1 : list->length);
    if (quern_starts_with(item, "[")) item = quern_after(item, 1);
    item.length -= quern_ends_with(item, "]");
    if (item.length > 1 && (*item.bytes == '\'' || *item.bytes == '"') &&
        item.bytes[item.length - 1] == *item.bytes)
        item = (quern_id){item.bytes + 1, item.length - 2};
    return item;
}

static quern_status add_item(struct quern_parser *parser, quern_id user, quern_id item,
                             int64_t *place, quern_error *err)
{
    const quern_import_options *options = &parser->plan->options;
    if (!item.length) return QUERN_OK; /* a spreadsheet pads short rows */
    QUERN_CHECK(quern_parser_check_id(parser, QUERN_ROLE_ITEM, item, err));
    const int64_t time = ++*place * 1000000;
    if (time < options->since || time >= options->until) {
        parser->counts.filtered++;
        return QUERN_OK;
    }
    if (parser->count == parser->room)
        QUERN_CHECK(quern_parser_reserve(parser, parser->count + 1, err));
    parser->users[parser->count] = user;
    parser->items[parser->count] = item;
    parser->times[parser->count++] = time;
    return QUERN_OK;
}

static quern_status add_items(struct quern_parser *parser, quern_id user, quern_error *err)
{
    const char inner = parser->plan->u.lists.inner;
    int64_t place = 0;
    for (size_t i = 1; i < parser->record.count; i++) {
        const struct quern_cell cell = parser->record.cells[i];
        if (cell.kind == QUERN_CELL_UNCLOSED)
            return quern_parser_refuse(parser, i, cell.text, err,
                                       "opens a quote that is not closed; if quotes are ordinary "
                                       "text here, use `quoting=no`");
        quern_id text = unescape_in_place(parser, cell);
        if (!inner) QUERN_CHECK(add_item(parser, user, text, &place, err));
        while (inner && text.length)
            QUERN_CHECK(add_item(parser, user, take_inner(&text, inner), &place, err));
    }
    parser->counts.unrated += place == 0;
    return QUERN_OK;
}

static quern_status parse(struct quern_parser *parser, quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    const struct quern_text_record *record = &parser->record;
    const size_t before = parser->count;
    bool found;
    QUERN_CHECK(quern_parser_take_record(parser, &found, err));
    if (!found) return QUERN_OK;
    if (record->count > QUERN_IMPORT_MAX_COLUMNS)
        return quern_parser_refuse(
            parser, QUERN_NO_COLUMN, record->text, err,
            "has more cells than the limit of %d; give the user several lines",
            QUERN_IMPORT_MAX_COLUMNS);
    quern_id user = plan->u.lists.counted
                        ? quern_parser_number(parser, parser->line - plan->u.lists.first_line + 1)
                        : unescape_in_place(parser, record->cells[0]);
    user.length -= plan->u.lists.colon && quern_ends_with(user, ":");
    QUERN_CHECK(quern_parser_check_id(parser, QUERN_ROLE_USER, user, err));
    const quern_status st = add_items(parser, user, err);
    if (st != QUERN_OK) parser->count = before;
    parser->counts.marked += record->marked && parser->count > before;
    return st;
}

const struct quern_text_layout quern_lists_layout = {
    .id = QUERN_LAYOUT_LISTS, .settle = settle, .cut = quern_cut_records, .parse = parse};

const struct quern_text_layout quern_sequences_layout = {
    .id = QUERN_LAYOUT_SEQUENCES, .settle = settle, .cut = quern_cut_records, .parse = parse};
