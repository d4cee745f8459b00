/* Makes ratings of a slice. Each column of some rows is read in a loop of its own, and whatever
 * those loops leave unread goes through the parser of text, which counts or refuses it. */
#include "import/arrow/layout.h"

#include "base/sizes.h"

#include <math.h>

enum { MOST_ROWS = 512, ROWS_AFTER_REFUSAL = 4 };

_Static_assert(2 * MOST_ROWS * QUERN_ARROW_SPELLING <= QUERN_ALL_COPIES - QUERN_BATCH_COPIES,
               "the ids that are spelled fit among the copies");

/* Some rows of one column. */
struct run {
    const struct quern_arrow_type *type;
    const struct ArrowArray *batch;
    size_t column;
    int64_t first;
    size_t count;
};

static struct run run_of(const struct quern_parser *parser, enum quern_role role, size_t count)
{
    const size_t column = parser->plan->column[role];
    return (struct run){&parser->plan->u.arrow->columns[column].type, &parser->slice.batch->array,
                        column, parser->slice.at, count};
}

static struct quern_arrow_cell cell_of(struct run run, size_t row)
{
    return quern_arrow_cell(run.type, run.batch, run.column, run.first + (int64_t)row);
}

/* The run's numbers if they are a plain array of this kind and width, or else NULL. */
static const char *plain_array(struct run run, enum quern_arrow_kind kind, size_t width)
{
    if (run.type->kind != kind || run.type->width != width || run.type->index_kind) return NULL;
    const struct ArrowArray *array = run.batch->children[run.column];
    if (quern_arrow_has_nulls(run.batch) || quern_arrow_has_nulls(array)) return NULL;
    return (const char *)array->buffers[1] +
           (size_t)(run.batch->offset + array->offset + run.first) * width;
}

/* Spells the integers for as long as they are small, and returns how many those are. */
static inline size_t spell_small_ids(const char *numbers, size_t width, size_t count, char *room,
                                     quern_id *ids)
{
    size_t row = 0;
    quern_id id = {0};
    for (uint64_t number = 0, last = UINT64_MAX; row < count; last = number, row++) {
        memcpy(&number, numbers + row * width, width);
        if (number >= QUERN_SMALL_LIMIT) break;
        if (number != last) id = quern_spell_small((uint32_t)number, room + 8 * row);
        ids[row] = id;
    }
    return row;
}

/* These three return whether they read every row. */

static bool read_ids(struct quern_parser *parser, struct run run, quern_id *ids)
{
    const char *narrow = plain_array(run, QUERN_ARROW_SIGNED, 4);
    const char *wide = plain_array(run, QUERN_ARROW_SIGNED, 8);
    char *room = parser->copies + parser->copied;
    size_t row = narrow ? spell_small_ids(narrow, 4, run.count, room, ids)
                 : wide ? spell_small_ids(wide, 8, run.count, room, ids)
                        : 0;
    bool all = true;
    for (room += 8 * row; row < run.count; row++) {
        const struct quern_arrow_cell cell = cell_of(run, row);
        const quern_id id = ids[row] = quern_arrow_text(run.type, cell, room);
        if (id.bytes == room) room += id.length;
        all &= id.length - 1 < QUERN_ID_MAX_LENGTH;
        if (run.type->kind == QUERN_ARROW_FLOAT) all &= !quern_arrow_is_rounded(run.type, cell);
    }
    parser->copied = (size_t)(room - parser->copies);
    return all;
}

static bool read_values(const struct quern_plan *plan, struct run run, float *values, bool *unread)
{
    const char *singles = plain_array(run, QUERN_ARROW_FLOAT, sizeof(float));
    const char *doubles = plain_array(run, QUERN_ARROW_FLOAT, sizeof(double));
    const float missing = plan->missing_number;
    const bool events = plan->weights != NULL;
    bool any = false;
    for (size_t row = 0; row < run.count; row++) {
        double number;
        if (singles)
            memcpy(&values[row], singles + row * sizeof(float), sizeof(float));
        else if (doubles)
            values[row] =
                (float)*(double *)memcpy(&number, doubles + row * sizeof number, sizeof number);
        else if (!quern_arrow_number(run.type, cell_of(run, row), &values[row]))
            values[row] = NAN;
        any |= unread[row] = events | !isfinite(values[row]) | (values[row] == missing);
    }
    return !any;
}

static bool read_times(const struct quern_plan *plan, struct run run, int64_t *times, bool *unread)
{
    bool any = quern_plan_has_period(plan);
    for (size_t row = 0; row < run.count; row++) {
        const struct quern_arrow_cell cell = cell_of(run, row);
        char room[QUERN_ARROW_SPELLING];
        any |= unread[row] = !quern_arrow_time(run.type, cell, &times[row]) &&
                             quern_read_time(quern_arrow_text(run.type, cell, room),
                                             plan->time_style, &times[row]) != QUERN_READ_OK;
    }
    return !any;
}

/* A short string is copied, as the parser needs its padding. */
static quern_id padded_text(struct run run, size_t row, char *room)
{
    quern_id text = quern_arrow_text(run.type, cell_of(run, row), room);
    if (text.length < QUERN_TEXT_PADDING) text.bytes = memmove(room, text.bytes, text.length);
    return text;
}

/* pandas makes floats of integers when one is missing, and different ids would then be merged. */
static quern_status check_exact(const struct quern_parser *parser, enum quern_role role, size_t row,
                                quern_id id, quern_error *err)
{
    if (!quern_plan_reads(parser->plan, role)) return QUERN_OK;
    const struct run run = run_of(parser, role, 0);
    if (!quern_arrow_is_rounded(run.type, cell_of(run, row))) return QUERN_OK;
    return quern_parser_refuse(parser, run.column, id, err,
                               "is a float too large to be an exact id; keep the ids as integers "
                               "or strings from the start");
}

/* Adds the row that waits at `place` of the batch, or counts it as left out, or refuses it. */
static quern_status finish_row(struct quern_parser *parser, size_t place, size_t row,
                               bool unread[QUERN_ROLES][MOST_ROWS], quern_error *err)
{
    quern_id cells[QUERN_ROLES] = {parser->users[place], parser->items[place]};
    char rooms[QUERN_ROLES][QUERN_ARROW_SPELLING];
    bool ready[QUERN_ROLES] = {false};
    for (enum quern_role role = QUERN_ROLE_VALUE; role < QUERN_ROLES; role++) {
        ready[role] = !quern_plan_reads(parser->plan, role) || !unread[role][row];
        if (!ready[role]) cells[role] = padded_text(run_of(parser, role, 0), row, rooms[role]);
    }
    parser->values[parser->count] = parser->values[place];
    parser->times[parser->count] = parser->times[place];
    parser->line = parser->slice.rows_before + (uint64_t)parser->slice.at + row + 1;
    for (enum quern_role role = QUERN_ROLE_USER; role <= QUERN_ROLE_ITEM; role++)
        QUERN_CHECK(check_exact(parser, role, row, cells[role], err));
    return quern_parser_add_rest(parser, cells, ready, err);
}

quern_status quern_arrow_parse(struct quern_parser *parser, quern_error *err)
{
    const struct quern_plan *plan = parser->plan;
    /* What was read beyond a refused row is read again, so there had better be little of it. */
    parser->reach = quern_min(MOST_ROWS, quern_max(ROWS_AFTER_REFUSAL, 2 * parser->reach));
    const size_t first = parser->count;
    const size_t count =
        quern_min(quern_min(parser->reach, (size_t)(parser->slice.end - parser->slice.at)),
                  QUERN_BATCH_ROWS - first);
    bool unread[QUERN_ROLES][MOST_ROWS];
    bool all = read_ids(parser, run_of(parser, QUERN_ROLE_ITEM, count), parser->items + first);
    for (size_t row = 0; plan->user.length && row < count; row++)
        parser->users[first + row] = plan->user;
    if (!plan->user.length)
        all &= read_ids(parser, run_of(parser, QUERN_ROLE_USER, count), parser->users + first);
    if (quern_plan_reads(plan, QUERN_ROLE_VALUE))
        all &= read_values(plan, run_of(parser, QUERN_ROLE_VALUE, count), parser->values + first,
                           unread[QUERN_ROLE_VALUE]);
    if (quern_plan_reads(plan, QUERN_ROLE_TIME))
        all &= read_times(plan, run_of(parser, QUERN_ROLE_TIME, count), parser->times + first,
                          unread[QUERN_ROLE_TIME]);

    quern_status st = QUERN_OK;
    size_t row = all ? count : 0;
    for (parser->count += row; row < count && st == QUERN_OK; row++)
        st = finish_row(parser, first + row, row, unread, err);
    parser->slice.at += (int64_t)row;
    if (st != QUERN_OK) parser->reach = 0;
    return st;
}
