/* Matrix Market coordinate files: a banner, comments, "ROWS COLUMNS ENTRIES", then the entries. */
#include "import/text/layout.h"

#include <inttypes.h>
#include <math.h>

static bool recognizes(struct quern_span head)
{
    quern_id line = quern_trim(quern_take_line(&head));
    return quern_starts_with(line, "%%MatrixMarket") || quern_starts_with(line, "%MatrixMarket");
}

static quern_status read_banner(struct quern_plan *plan, const struct quern_text_record *banner,
                                quern_error *err)
{
    const struct quern_cell *words = banner->cells;
    unsigned symmetry = banner->count < 5
                            ? 0
                            : quern_place_among(words[4].text, "general symmetric skew-symmetric");
    if (!symmetry || !quern_is_word(words[1].text, "matrix") ||
        !quern_is_word(words[2].text, "coordinate") ||
        !quern_place_among(words[3].text, "real double integer unsigned-integer pattern"))
        return QUERN_REFUSE(plan, err,
                            "'%s' is not the banner of a Matrix Market coordinate file of real, "
                            "integer or pattern entries; save the matrix as a sparse one",
                            quern_quote(banner->text.bytes, banner->text.length).text);
    bool pattern = quern_is_word(words[3].text, "pattern");
    plan->width = plan->padded_width = pattern ? 2 : 3;
    plan->column[QUERN_ROLE_USER] = 0;
    plan->column[QUERN_ROLE_ITEM] = 1;
    if (!pattern) plan->column[QUERN_ROLE_VALUE] = 2;
    plan->u.market.mirror = symmetry == 1 ? 0 : symmetry == 2 ? 1 : -1;
    return QUERN_OK;
}

static quern_status read_sizes(struct quern_plan *plan, const struct quern_text_record *record,
                               quern_error *err)
{
    if (record->count == 3 && quern_parse_digits(record->cells[0].text, &plan->u.market.size[0]) &&
        quern_parse_digits(record->cells[1].text, &plan->u.market.size[1]) &&
        quern_parse_digits(record->cells[2].text, &plan->u.market.entries))
        return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "%s:%" PRIu64 ": '%s' should give the numbers of rows, columns and entries",
                      plan->name, record->line,
                      quern_quote(record->text.bytes, record->text.length).text);
}

/* Libraries differ on which side the users are, so --columns may turn the matrix. */
static quern_status read_request(struct quern_plan *plan, quern_error *err)
{
    const quern_id *requested = plan->requested;
    if (!plan->options.columns) return QUERN_OK;
    bool turned = quern_is_word(requested[QUERN_ROLE_USER], "2");
    if (!quern_is_word(requested[turned], "1") || !quern_is_word(requested[!turned], "2") ||
        requested[QUERN_ROLE_TIME].length ||
        (requested[QUERN_ROLE_VALUE].length && !quern_is_word(requested[QUERN_ROLE_VALUE], "3")))
        return QUERN_REFUSE(plan, err, "for Matrix Market, `columns` is 1,2[,3] or 2,1[,3]");
    plan->column[QUERN_ROLE_USER] = turned;
    plan->column[QUERN_ROLE_ITEM] = !turned;
    if (!requested[QUERN_ROLE_VALUE].length) plan->column[QUERN_ROLE_VALUE] = QUERN_NO_COLUMN;
    return QUERN_OK;
}

static quern_status settle(struct quern_plan *plan, struct quern_span *head, quern_error *err)
{
    quern_status st;
    struct quern_text_record record = {0};
    plan->dialect = quern_dialect_of(" ", QUERN_QUOTES_NO);
    QUERN_TRY(quern_take_record(&plan->dialect, head, &record, err));
    QUERN_TRY(read_banner(plan, &record, err));
    while (head->at < head->end && (record.marked || !record.filled))
        QUERN_TRY(quern_take_record(&plan->dialect, head, &record, err));
    QUERN_TRY(read_sizes(plan, &record, err));
    QUERN_TRY(read_request(plan, err));
    QUERN_SUMMARIZE(plan, "Matrix Market, %" PRIu64 " by %" PRIu64 "%s, with users as %s",
                    plan->u.market.size[0], plan->u.market.size[1],
                    plan->u.market.mirror ? ", mirrored" : "",
                    plan->column[QUERN_ROLE_USER] ? "columns" : "rows");
done:
    quern_free(record.cells);
    return st;
}

static void mirror_last(struct quern_parser *parser)
{
    size_t last = parser->count - 1, row = parser->count;
    if (quern_same_bytes(parser->users[last], parser->items[last])) return;
    parser->users[row] = parser->items[last];
    parser->items[row] = parser->users[last];
    if (quern_plan_reads(parser->plan, QUERN_ROLE_VALUE))
        parser->values[row] = parser->values[last] * (float)parser->plan->u.market.mirror;
    parser->count++;
    parser->counts.mirrored++;
}

/* An index is a number, so 01, 1.0 and 1e0 all become the id 1. */
static quern_status read_index(struct quern_parser *parser, size_t column, quern_error *err)
{
    const uint64_t size = parser->plan->u.market.size[column];
    quern_id *text = &parser->record.cells[column].text;
    uint64_t index = 0;
    double number;
    const bool plain = quern_parse_digits(*text, &index) && text->bytes[0] != '0';
    if (!index && quern_parse_number(text->bytes, text->length, &number) && number > 0 &&
        number < 0x1p53 && number == floor(number))
        index = (uint64_t)number;
    if (index < 1 || index > size)
        return quern_parser_refuse(parser, column, *text, err,
                                   "is not an index from 1 to the declared %" PRIu64, size);
    if (!plain) *text = quern_parser_number(parser, index);
    return QUERN_OK;
}

static quern_status parse(struct quern_parser *parser, quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    bool found;
    QUERN_CHECK(quern_parser_take_record(parser, &found, err));
    parser->counts.comments += found && parser->record.marked;
    if (!found || parser->record.marked) return QUERN_OK;
    QUERN_CHECK(quern_parser_check_width(parser, plan->width, err));
    QUERN_CHECK(read_index(parser, 0, err));
    QUERN_CHECK(read_index(parser, 1, err));
    size_t before = parser->count;
    QUERN_CHECK(quern_parser_add_record(parser, NULL, err));
    if (plan->u.market.mirror && parser->count > before) mirror_last(parser);
    return QUERN_OK;
}

static quern_status finish(const struct quern_plan *plan, const struct quern_counts *counts,
                           const struct quern_context *context, quern_error *err)
{
    (void)context;
    uint64_t declared = plan->u.market.entries;
    uint64_t found =
        counts->rows - counts->mirrored + counts->missing + counts->filtered + counts->bad;
    if (found == declared) return QUERN_OK;
    return QUERN_REFUSE(plan, err, "declares %" PRIu64 " entries but has %" PRIu64 "; %s", declared,
                        found,
                        found < declared ? "the file is cut short" : "correct its line of sizes");
}

const struct quern_text_layout quern_market_layout = {.id = QUERN_LAYOUT_MARKET,
                                                      .recognizes = recognizes,
                                                      .settle = settle,
                                                      .parse = parse,
                                                      .finish = finish};
