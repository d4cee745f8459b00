/* Tables with a row a user and a column an item. With a header, that names the items and the first
 * column names the users. Without one, both are numbered from 1. */
#include "import/text/columns.h"
#include "import/text/layout.h"
#include "import/text/table.h"

#include <stdio.h>

enum { NUMBER_BYTES = 24 };

static bool is_rating(const struct quern_plan *plan, quern_id text)
{
    float value;
    if (plan->options.missing && quern_is_word(text, plan->options.missing)) return false;
    enum quern_reading reading = quern_read_value(text, plan->decimal, &value);
    return reading != QUERN_READ_MISSING &&
           !(reading == QUERN_READ_OK && value == plan->missing_number);
}

/* Whether the rows start with the number of their ratings, as Jester's do. */
static bool starts_with_counts(const struct quern_plan *plan,
                               const struct quern_text_sample *sample)
{
    size_t agreeing = 0;
    for (size_t row = 0; row < sample->count; row++) {
        uint64_t declared, found = 0;
        for (size_t column = 1; column < sample->rows[row].width; column++)
            found += is_rating(plan, quern_text_sample_cell(sample, row, column));
        agreeing += quern_parse_digits(quern_text_sample_cell(sample, row, 0), &declared) &&
                    declared == found;
    }
    return agreeing > sample->count * 9 / 10;
}

static quern_status number_items(struct quern_plan *plan, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(plan->names, plan->width, err));
    QUERN_CHECK(QUERN_NEW(plan->name_bytes, plan->width * NUMBER_BYTES, err));
    for (size_t i = 0; i < plan->width; i++) {
        char *name = plan->name_bytes + i * NUMBER_BYTES;
        if (i >= plan->u.wide.first_item)
            (void)snprintf(name, NUMBER_BYTES, "%zu", i - plan->u.wide.first_item + 1);
        plan->names[i] = quern_id_of(name);
    }
    return QUERN_OK;
}

/* Items may well be named by numbers, so a header is assumed unless the rows start with counts. */
static quern_status choose_header(const struct quern_plan *plan, struct quern_span head,
                                  struct quern_text_sample *sample, quern_header_rule *header,
                                  quern_error *err)
{
    struct quern_plan trial = *plan;
    *header = plan->options.header;
    if (*header != QUERN_HEADER_AUTO) return QUERN_OK;
    QUERN_CHECK(quern_find_table(&trial, QUERN_HEADER_NO, &head, sample, err));
    bool counted = quern_is_number(quern_text_sample_cell(sample, 0, 0));
    if (counted && !starts_with_counts(plan, sample))
        return QUERN_REFUSE(plan, err,
                            "the table starts with a number; say whether its first row names the "
                            "items with `header=yes` or `header=no`, or what stands for no rating "
                            "with `missing`");
    *header = counted ? QUERN_HEADER_NO : QUERN_HEADER_YES;
    return QUERN_OK;
}

static quern_status settle(struct quern_plan *plan, struct quern_span *head, quern_error *err)
{
    quern_status st;
    quern_header_rule header;
    struct quern_text_sample sample = {0};
    struct quern_span start = *head;
    QUERN_TRY(choose_header(plan, *head, &sample, &header, err));
    QUERN_SUMMARIZE(plan, "a row a user and a column an item");
    QUERN_TRY(quern_find_table(plan, header, head, &sample, err));
    if (plan->empty) goto done;
    plan->column[QUERN_ROLE_VALUE] = 1;
    if (plan->names) {
        plan->column[QUERN_ROLE_USER] = 0;
        plan->u.wide.first_item = 1;
    } else {
        plan->u.wide.first_item = starts_with_counts(plan, &sample);
        plan->u.wide.first_line = plan->preamble ? head->line : start.line;
        if (plan->u.wide.first_item) QUERN_SUMMARIZE(plan, "column 1 only counts the ratings");
        QUERN_TRY(number_items(plan, err));
    }
    quern_settle_decimal(plan, &sample, plan->u.wide.first_item, plan->width - 1);
done:
    quern_text_sample_clear(&sample);
    return st;
}

static quern_id user_of(struct quern_parser *parser)
{
    if (quern_plan_reads(parser->plan, QUERN_ROLE_USER))
        return quern_parser_text(parser, parser->record.cells[0]);
    return quern_parser_number(parser, parser->line - parser->plan->u.wide.first_line + 1);
}

static bool repeats_header(const struct quern_parser *parser)
{
    for (size_t i = 0; i < parser->plan->width; i++)
        if (!quern_same_bytes(parser->record.cells[i].text, parser->plan->names[i])) return false;
    return quern_plan_reads(parser->plan, QUERN_ROLE_USER);
}

static quern_status parse(struct quern_parser *parser, quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    bool found;
    QUERN_CHECK(quern_parser_take_record(parser, &found, err));
    if (!found) return QUERN_OK;
    QUERN_CHECK(quern_parser_check_width(parser, plan->width, err));
    if (repeats_header(parser)) {
        parser->counts.headers++;
        return QUERN_OK;
    }
    quern_id cells[QUERN_ROLES] = {user_of(parser)};
    size_t before = parser->count;
    for (size_t i = plan->u.wide.first_item; i < plan->width; i++) {
        cells[QUERN_ROLE_ITEM] = plan->names[i];
        cells[QUERN_ROLE_VALUE] = parser->record.cells[i].text;
        if (!is_rating(plan, cells[QUERN_ROLE_VALUE])) continue;
        parser->value_column = i;
        quern_status st = quern_parser_add(parser, cells, err);
        if (st != QUERN_OK) parser->count = before;
        QUERN_CHECK(st);
    }
    parser->counts.unrated += parser->count == before;
    return QUERN_OK;
}

const struct quern_text_layout quern_wide_layout = {
    .id = QUERN_LAYOUT_WIDE, .settle = settle, .cut = quern_cut_records, .parse = parse};
