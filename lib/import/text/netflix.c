/* The Netflix Prize layout: a line "ITEM:", and then its lines of "user,rating,date". The probe set
 * has users alone, and the qualifying set users and dates. */
#include "import/text/columns.h"
#include "import/text/layout.h"
#include "import/text/quick.h"

enum { SAMPLE_ROWS = 200 };

/* The item that `line` announces, or nothing. A spreadsheet may have added empty cells. */
static quern_id item_of(quern_id line)
{
    uint64_t number;
    while (line.length &&
           (line.bytes[line.length - 1] == ',' || quern_is_blank(line.bytes[line.length - 1])))
        line.length--;
    if (!line.length || line.bytes[--line.length] != ':') return (quern_id){"", 0};
    line = quern_trim(line);
    return quern_parse_digits(line, &number) ? line : (quern_id){"", 0};
}

static void remember(struct quern_context *context, quern_id item)
{
    memcpy(context->item, item.bytes, item.length);
    context->item_length = item.length;
}

static bool recognizes(struct quern_span head)
{
    while (head.at < head.end) {
        quern_id line = quern_trim(quern_take_line(&head));
        if (line.length && !quern_comment_mark(line)) return item_of(line).length != 0;
    }
    return false;
}

static quern_status settle(struct quern_plan *plan, struct quern_span *head, quern_error *err)
{
    quern_status st;
    struct quern_text_sample sample = {0};
    const char *separator = plan->options.separator;
    plan->dialect = quern_dialect_of(separator ? separator : ",", QUERN_QUOTES_NO);
    QUERN_TRY(quern_text_sample_read(&sample, &plan->dialect, *head, SAMPLE_ROWS, err));
    size_t kept = 0;
    for (size_t row = 0; row < sample.count; row++)
        if (!sample.rows[row].marked && !item_of(sample.rows[row].text).length)
            sample.rows[kept++] = sample.rows[row];
    sample.count = kept;
    plan->empty = !kept && !head->more;
    plan->width = plan->padded_width = kept ? sample.rows[0].width : 3;
    plan->column[QUERN_ROLE_USER] = 0;
    bool rated = plan->width > 1 && !quern_holds_times(quern_text_sample_profile(&sample, 0, 1));
    if (rated) plan->column[QUERN_ROLE_VALUE] = 1;
    if (plan->width > 1U + rated) plan->column[QUERN_ROLE_TIME] = 1U + rated;
    QUERN_SUMMARIZE(plan, "the Netflix Prize layout");
    st = quern_settle_styles(plan, &sample, err);
done:
    quern_text_sample_clear(&sample);
    return st;
}

static quern_status cut(const struct quern_plan *plan, struct quern_span *piece,
                        struct quern_context *context, quern_error *err)
{
    (void)plan;
    (void)err;
    struct quern_span rest = *piece;
    for (const char *colon; (colon = memchr(rest.at, ':', (size_t)(rest.end - rest.at))) != NULL;) {
        rest.at = quern_line_start(rest.at, colon);
        quern_id item = item_of(quern_take_line(&rest));
        if (item.length) remember(context, item);
    }
    return QUERN_OK;
}

static quern_status parse(struct quern_parser *parser, quern_error *err)
{
    const struct quern_text_record *record = &parser->record;
    struct quern_context *context = &parser->context;
    quern_id current = quern_parser_copy(
        parser, (struct quern_cell){{context->item, context->item_length}, QUERN_CELL_PLAIN});
    quern_parse_quickly(parser, &current);
    if (parser->piece.at == parser->piece.end) return QUERN_OK;
    bool found;
    QUERN_CHECK(quern_parser_take_record(parser, &found, err));
    parser->counts.comments += found && record->marked;
    if (!found || record->marked) return QUERN_OK;
    quern_id item = item_of(record->text);
    if (item.length) {
        remember(context, item);
        return QUERN_OK;
    }
    if (!context->item_length || quern_ends_with(record->cells[0].text, ":")) {
        parser->must_stop = true; /* the ratings below would go to another item */
        return quern_parser_refuse(parser, QUERN_NO_COLUMN, record->text, err,
                                   "stands where a line like '17:' should name an item");
    }
    return quern_parser_add_record(parser, &current, err);
}

const struct quern_text_layout quern_netflix_layout = {.id = QUERN_LAYOUT_NETFLIX,
                                                       .recognizes = recognizes,
                                                       .settle = settle,
                                                       .cut = cut,
                                                       .parse = parse};
