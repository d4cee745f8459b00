/* Makes ratings of cells, in batches, and counts or refuses the rows that give none. */
#include "import/text/parser.h"

#include "base/machine.h"
#include "base/sizes.h"
#include "import/text/layout.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

quern_status quern_parser_reserve(struct quern_parser *parser, size_t count, quern_error *err)
{
    size_t rooms[QUERN_ROLES] = {parser->room, parser->room, parser->room, parser->room};
    QUERN_CHECK(QUERN_RESERVE(parser->users, rooms[0], count, err));
    QUERN_CHECK(QUERN_RESERVE(parser->items, rooms[1], count, err));
    QUERN_CHECK(QUERN_RESERVE(parser->values, rooms[2], count, err));
    QUERN_CHECK(QUERN_RESERVE(parser->times, rooms[3], count, err));
    parser->room = quern_min(quern_min(rooms[0], rooms[1]), quern_min(rooms[2], rooms[3]));
    return QUERN_OK;
}

quern_status quern_parser_start(struct quern_parser *parser, const struct quern_plan *plan,
                                quern_error *err)
{
    parser->plan = plan;
    parser->value_column = plan->column[QUERN_ROLE_VALUE];
    /* A row of a wide table has many ratings. */
    QUERN_CHECK(quern_parser_reserve(parser, QUERN_BATCH_ROWS + plan->width + 1, err));
    return QUERN_NEW(parser->copies, QUERN_ALL_COPIES + QUERN_TEXT_PADDING, err);
}

void quern_parser_clear(struct quern_parser *parser)
{
    quern_arrow_slice_drop(&parser->slice);
    quern_free(parser->text.data);
    quern_free(parser->record.cells);
    quern_free(parser->users);
    quern_free(parser->items);
    quern_free(parser->values);
    quern_free(parser->times);
    quern_free(parser->copies);
}

quern_status quern_parser_refuse(const struct quern_parser *parser, size_t column, quern_id text,
                                 quern_error *err, const char *problem, ...)
{
    const struct quern_plan *plan = parser->plan;
    struct quern_words words, place = {""};
    va_list arguments;
    va_start(arguments, problem);
    (void)vsnprintf(words.text, sizeof words.text, problem, arguments);
    va_end(arguments);
    if (column != QUERN_NO_COLUMN)
        quern_words_add(&place, "", "%s: ", quern_plan_label(plan, column).text);
    return QUERN_FAIL(err, QUERN_EINPUT, "%s:%s%" PRIu64 ": %s'%s' %s%s", plan->name,
                      plan->is_table ? " row " : "", parser->line, place.text,
                      quern_quote(text.bytes, text.length).text, words.text, plan->hint);
}

quern_id quern_parser_copy(struct quern_parser *parser, struct quern_cell cell)
{
    char *copy = parser->copies + parser->copied;
    size_t room = quern_min(QUERN_LONGEST_COPY, QUERN_ALL_COPIES - parser->copied);
    cell.text.length = quern_min(cell.text.length, room);
    size_t length = quern_unescape(cell, copy);
    parser->copied += length;
    return (quern_id){copy, length};
}

quern_id quern_parser_number(struct quern_parser *parser, uint64_t number)
{
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, number);
    return quern_parser_copy(parser, (struct quern_cell){quern_id_of(digits), QUERN_CELL_PLAIN});
}

quern_id quern_parser_text(struct quern_parser *parser, struct quern_cell cell)
{
    bool escaped = cell.kind == QUERN_CELL_DOUBLED || cell.kind == QUERN_CELL_BACKSLASH;
    return escaped ? quern_parser_copy(parser, cell) : cell.text;
}

/* ---- The parts of a rating ---- */

static enum quern_reading read_event(const struct quern_plan *plan, quern_id text, float *value)
{
    enum quern_reading reading = quern_is_missing(text) ? QUERN_READ_MISSING : QUERN_READ_BAD;
    for (size_t i = 0; i < plan->weight_count; i++) {
        bool named = quern_same_word(plan->weights[i].event, text);
        if (named || (reading == QUERN_READ_BAD && quern_is_word(plan->weights[i].event, "*"))) {
            *value = plan->weights[i].weight;
            reading = QUERN_READ_OK;
        }
    }
    return reading;
}

static const char *value_problem(const struct quern_plan *plan, quern_id text,
                                 enum quern_reading reading)
{
    if (plan->weights) return "has no weight; add it to `weights`, where '*=0' drops all others";
    if (reading == QUERN_READ_TOO_LARGE) return "is not a finite 32-bit number";
    if (reading == QUERN_READ_AMBIGUOUS)
        return "may have a decimal comma or a thousands comma; say which with `decimal=comma` or "
               "`decimal=point`";
    if (quern_is_number(text)) return "has another decimal mark than the file; see `decimal`";
    if (plan->wordy)
        return "is not a number; give events their `weights`, or choose other `columns`";
    return "is not a number";
}

/* Sets *kept to false if the row is to be left out. */
static quern_status read_value(struct quern_parser *parser, quern_id text, float *value, bool *kept,
                               quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    uint64_t spelling;
    const struct quern_known_value *known = quern_parser_known(parser, text, &spelling);
    *value = known->value;
    if (spelling && known->spelling == spelling) return QUERN_OK;
    enum quern_reading reading = plan->weights ? read_event(plan, text, value)
                                               : quern_read_value(text, plan->decimal, value);
    if (reading == QUERN_READ_MISSING ||
        (plan->options.missing && quern_is_word(text, plan->options.missing)) ||
        (reading == QUERN_READ_OK && !plan->weights && *value == plan->missing_number)) {
        parser->counts.missing++;
        *kept = false;
    } else if (reading != QUERN_READ_OK) {
        return quern_parser_refuse(parser, parser->value_column, text, err, "%s",
                                   value_problem(plan, text, reading));
    } else if (plan->weights && *value == 0) {
        parser->counts.filtered++;
        *kept = false;
    } else {
        quern_parser_remember(parser, text, *value);
    }
    return QUERN_OK;
}

static quern_status read_time(struct quern_parser *parser, quern_id text, bool ready, int64_t *time,
                              bool *kept, quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    enum quern_reading reading =
        ready ? QUERN_READ_OK : quern_read_time(text, plan->time_style, time);
    if (reading == QUERN_READ_OK) {
        *kept = *time >= plan->options.since && *time < plan->options.until;
    } else if (reading == QUERN_READ_MISSING) {
        *time = 0;
        *kept = !quern_plan_has_period(plan);
        parser->counts.untimed += *kept;
    } else {
        bool order = reading == QUERN_READ_AMBIGUOUS || quern_order_shown(text) != QUERN_DATES_AUTO;
        return quern_parser_refuse(
            parser, plan->column[QUERN_ROLE_TIME], text, err, "%s",
            order
                ? "needs `date_order=day-first` or `date_order=month-first`, or is no date"
                : "is not a time such as 2024-01-31 or 1706702400; `columns` can leave times out");
    }
    parser->counts.filtered += !*kept;
    return QUERN_OK;
}

quern_status quern_parser_check_id(const struct quern_parser *parser, enum quern_role role,
                                   quern_id id, quern_error *err)
{
    size_t column = parser->plan->column[role];
    if (!id.length)
        return quern_parser_refuse(parser, column, id, err, "is empty, so the row has no %s",
                                   quern_role_name(role));
    if (id.length <= QUERN_ID_MAX_LENGTH) return QUERN_OK;
    (void)quern_parser_refuse(parser, column, id, err, "is longer than the limit of %d bytes",
                              QUERN_ID_MAX_LENGTH);
    return err->status = QUERN_ELIMIT;
}

quern_status quern_parser_add_rest(struct quern_parser *parser, const quern_id cells[QUERN_ROLES],
                                   const bool ready[QUERN_ROLES], quern_error *err)
{
    const quern_id user = parser->plan->user.length ? parser->plan->user : cells[QUERN_ROLE_USER];
    size_t row = parser->count;
    bool kept = true;
    if (quern_plan_reads(parser->plan, QUERN_ROLE_VALUE) && !ready[QUERN_ROLE_VALUE])
        QUERN_CHECK(read_value(parser, cells[QUERN_ROLE_VALUE], &parser->values[row], &kept, err));
    if (!kept) return QUERN_OK;
    QUERN_CHECK(quern_parser_check_id(parser, QUERN_ROLE_USER, user, err));
    QUERN_CHECK(quern_parser_check_id(parser, QUERN_ROLE_ITEM, cells[QUERN_ROLE_ITEM], err));
    if (quern_plan_reads(parser->plan, QUERN_ROLE_TIME))
        QUERN_CHECK(read_time(parser, cells[QUERN_ROLE_TIME], ready[QUERN_ROLE_TIME],
                              &parser->times[row], &kept, err));
    parser->users[row] = user;
    parser->items[row] = cells[QUERN_ROLE_ITEM];
    parser->count += kept;
    return QUERN_OK;
}

quern_status quern_parser_add(struct quern_parser *parser, const quern_id cells[QUERN_ROLES],
                              quern_error *err)
{
    static const bool none[QUERN_ROLES] = {false};
    return quern_parser_add_rest(parser, cells, none, err);
}

/* ---- Records ---- */

quern_status quern_parser_take_record(struct quern_parser *parser, bool *found, quern_error *err)
{
    const struct quern_text_record *record = &parser->record;
    parser->line = parser->piece.line;
    QUERN_CHECK(quern_take_record(&parser->plan->dialect, &parser->piece, &parser->record, err));
    bool comment = record->marked && quern_is_plain_comment(record->text);
    parser->counts.comments += comment;
    *found = record->filled && !comment;
    return QUERN_OK;
}

quern_status quern_parser_check_width(const struct quern_parser *parser, size_t least,
                                      quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    const struct quern_text_record *record = &parser->record;
    size_t count = record->count;
    while (count > plan->width && count <= plan->padded_width &&
           !record->cells[count - 1].text.length)
        count--;
    if (count >= least && count <= plan->width) return QUERN_OK;
    return quern_parser_refuse(
        parser, QUERN_NO_COLUMN, record->text, err, "has %zu column%s, but %s %zu%s", record->count,
        record->count == 1 ? "" : "s", plan->names ? "the header has" : "other rows have",
        plan->width, count > plan->width ? "; a cell that holds the separator needs quotes" : "");
}

quern_status quern_parser_add_record(struct quern_parser *parser, const quern_id *item,
                                     quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    quern_id cells[QUERN_ROLES] = {{0}};
    size_t least = 0;
    for (enum quern_role role = 0; role < QUERN_ROLES; role++)
        if (quern_plan_reads(plan, role)) least = quern_max(least, plan->column[role] + 1);
    /* Between blanks an empty cell vanishes, and those after it move. */
    if (quern_splits_at_blanks(&plan->dialect) && !(plan->options.pairs && least == 2))
        least = plan->width;
    QUERN_CHECK(quern_parser_check_width(parser, least, err));
    for (enum quern_role role = 0; role < QUERN_ROLES; role++)
        if (quern_plan_reads(plan, role))
            cells[role] = quern_parser_text(parser, parser->record.cells[plan->column[role]]);
    if (item) cells[QUERN_ROLE_ITEM] = *item;
    return quern_parser_add(parser, cells, err);
}

/* ---- Batches ---- */

/* Counts the row that `failure` refuses, or passes the failure up. */
static quern_status skip_or_stop(struct quern_parser *parser, quern_status st,
                                 const quern_error *failure, quern_error *err)
{
    if (parser->must_stop || (st != QUERN_EINPUT && st != QUERN_ELIMIT))
        return QUERN_FAIL(err, st, "%s", failure->message);
    if (!parser->plan->options.skip_bad)
        return QUERN_FAIL(err, st, "%s (`skip_bad` leaves such rows out)", failure->message);
    if (!parser->counts.bad++) {
        parser->first_bad = *failure;
        parser->first_bad_line = parser->line;
    }
    return QUERN_OK;
}

quern_status quern_parser_run(struct quern_parser *parser, quern_builder_rows *rows,
                              quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    quern_status st = QUERN_OK;
    quern_error failure;
    uint64_t float_mode = quern_float_mode_enter();
    parser->count = parser->copied = 0;
    while (st == QUERN_OK && quern_parser_has_rows(parser) && parser->count < QUERN_BATCH_ROWS &&
           parser->copied < QUERN_BATCH_COPIES) {
        st = plan->layout->parse(parser, &failure);
        if (st != QUERN_OK) st = skip_or_stop(parser, st, &failure, err);
    }
    quern_float_mode_restore(float_mode);
    parser->counts.rows += parser->count;
    *rows = (quern_builder_rows){parser->count, parser->users, parser->items,
                                 quern_plan_reads(plan, QUERN_ROLE_VALUE) ? parser->values : NULL,
                                 quern_plan_reads(plan, QUERN_ROLE_TIME) ? parser->times : NULL};
    return st;
}
