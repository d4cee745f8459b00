/* The header of a table of features, the names of its columns, and which of them has the ids. */
#include "features/text/reader.h"

#include "base/sizes.h"
#include "features/text/values.h"
#include "import/text/names.h"
#include "import/text/table.h"

#include <stdio.h>

enum { MOST_TITLES = 40, TELLING_ROWS = 50 };

const char *quern_field_kind_name(enum quern_field_kind kind)
{
    static const char *const names[QUERN_FIELD_KINDS] = {
        "", "category", "list", "number", "text", "date", "flag", "postcode", "id", "skip"};
    return names[kind];
}

/* ---- The caller's list of columns ---- */

struct request {
    quern_id name;
    uint64_t position; /* if the name is one; else 0 */
    enum quern_field_kind kind;
    bool bad;
};

/* Takes "NAME" or "NAME:KIND". *list becomes NULL after the last. */
static struct request take_request(const char **list)
{
    const quern_id entry = {*list, strcspn(*list, ",")};
    const char *colon = memrchr(entry.bytes, ':', entry.length);
    struct request request = {quern_trim(colon ? quern_between(entry.bytes, colon) : entry)};
    *list = entry.bytes[entry.length] ? entry.bytes + entry.length + 1 : NULL;
    request.bad = quern_parse_digits(request.name, &request.position) && !request.position;
    if (!colon) return request;
    const quern_id kind = quern_trim(quern_between(colon + 1, entry.bytes + entry.length));
    for (enum quern_field_kind k = QUERN_FIELD_OPEN; k < QUERN_FIELD_KINDS; k++)
        if (quern_is_word(kind, quern_field_kind_name(k))) request.kind = k;
    request.bad |= request.kind == QUERN_FIELD_OPEN && kind.length;
    return request;
}

static bool same_name(quern_id a, quern_id b)
{
    return quern_same_word(a, b) || quern_names_agree(a, b);
}

static size_t field_named(const struct quern_plan *plan, quern_id name)
{
    for (size_t i = 0; i < plan->width; i++)
        if (quern_same_bytes(plan->names[i], name)) return i;
    for (size_t i = 0; i < plan->width; i++)
        if (same_name(plan->names[i], name)) return i;
    return QUERN_NO_COLUMN;
}

static quern_status apply_requests(struct quern_feature_reader *reader, quern_error *err)
{
    const struct quern_plan *plan = &reader->plan;
    const char *side = quern_side_name(reader->options.side), *list = reader->options.columns;
    for (size_t place = 0; list; place++) {
        const struct request request = take_request(&list);
        const bool named = request.name.length && !request.position;
        if (request.bad)
            return QUERN_FAIL(err, QUERN_EINVAL,
                              "--%s-columns takes NAME[:KIND],... with names or positions from 1, "
                              "and the kinds id, category, list, number, text, date, flag, "
                              "postcode and skip",
                              side);
        size_t field = request.position ? request.position - 1 : place;
        if (named && plan->names) field = field_named(plan, request.name);
        if (field == QUERN_NO_COLUMN)
            return QUERN_REFUSE(plan, err, "its header has no column '%s' for --%s-columns",
                                quern_quote(request.name.bytes, request.name.length).text, side);
        if (field >= plan->width)
            return QUERN_REFUSE(plan, err, "has %zu columns, but --%s-columns speaks of column %zu",
                                plan->width, side, field + 1);
        if (named && !plan->names) reader->fields[field].name = request.name;
        if (request.kind) reader->fields[field].kind = request.kind;
    }
    return QUERN_OK;
}

/* ---- The header ---- */

/* How surely `name` is that of the ids: 0 if not at all. */
static unsigned id_fit(const struct quern_feature_reader *reader, quern_id name)
{
    enum { PLAIN_ID = 6, ONLY_A_TITLE = 5 };
    const enum quern_role role =
        reader->options.side == QUERN_USERS ? QUERN_ROLE_USER : QUERN_ROLE_ITEM;
    const unsigned fit = quern_name_fit(name, role);
    if (quern_name_among(name, "id")) return PLAIN_ID;
    return fit > ONLY_A_TITLE ? fit : 0;
}

static bool is_expected_name(const struct quern_feature_reader *reader, quern_id cell)
{
    for (const char *list = reader->options.columns; list;) {
        const struct request request = take_request(&list);
        if (request.name.length && !request.position && same_name(cell, request.name)) return true;
    }
    return quern_model_column_named(reader, cell, "") != QUERN_NO_INDEX;
}

static bool is_usual_name(quern_id cell)
{
    return quern_name_is_attribute(cell) ||
           quern_name_among(cell, "title name description tag tags categories keywords brand type "
                                  "gender sex occupation country city feature features label");
}

/* Whether a row from `top` on, other than `row`, has the same cell in `column`. */
static bool recurs(const struct quern_text_sample *sample, size_t top, size_t row, size_t column)
{
    const quern_id cell = quern_text_sample_cell(sample, row, column);
    for (size_t other = top; other < sample->count; other++)
        if (other != row && quern_same_bytes(cell, quern_text_sample_cell(sample, other, column)))
            return true;
    return false;
}

/* Among many rows, it is hardly chance if the first alone has a label that no other has. */
static bool stands_alone(const struct quern_text_sample *sample, size_t top, size_t column)
{
    if (sample->count - top < TELLING_ROWS) return false;
    for (size_t row = top; row < sample->count; row++)
        if (recurs(sample, top, row, column) != (row > top)) return false;
    return true;
}

static bool is_header(const struct quern_feature_reader *reader,
                      const struct quern_text_sample *sample, size_t row)
{
    const quern_id first = quern_text_sample_cell(sample, row, 0);
    if (quern_is_number(first) || row + 1 == sample->count) return id_fit(reader, first) > 0;
    /* pandas leaves its index unnamed, and numbers the columns that have no name. */
    if (id_fit(reader, first) ||
        (!first.length && quern_is_word(quern_text_sample_cell(sample, row, 1), "0")))
        return true;
    bool evidence = !first.length;
    for (size_t i = 0; i < reader->plan.width; i++) {
        const quern_id cell = quern_text_sample_cell(sample, row, i);
        const struct quern_profile below = quern_text_sample_profile(sample, row + 1, i);
        const struct quern_profile all = quern_text_sample_profile(sample, row, i);
        if (all.numbers + all.dates > below.numbers + below.dates) return false;
        const bool is_word = !quern_is_missing(cell) && !quern_is_number(quern_without_unit(cell));
        evidence = evidence || is_expected_name(reader, cell) ||
                   (is_usual_name(cell) && !recurs(sample, row, row, i)) ||
                   (is_word && below.filled && below.numbers + below.dates == below.filled) ||
                   (is_word && i > 0 && stands_alone(sample, row, i));
    }
    return evidence;
}

/* Details of an export may stand above the header, in rows that fill less of the width. */
static size_t find_header(const struct quern_feature_reader *reader,
                          const struct quern_text_sample *sample)
{
    const quern_header_rule rule = reader->plan.options.header;
    if (rule != QUERN_HEADER_AUTO) return rule == QUERN_HEADER_YES ? 0 : SIZE_MAX;
    for (size_t row = 0; row < quern_min(sample->count, MOST_TITLES); row++) {
        const bool unnamed_first = !quern_text_sample_cell(sample, row, 0).length;
        const size_t width = sample->rows[row].width, filled = sample->rows[row].filled;
        const bool full = filled + unnamed_first >= reader->plan.width;
        const bool likely = full || (filled > 1 && width >= reader->plan.width);
        if (likely && is_header(reader, sample, row)) return row;
        if (full) break;
    }
    return SIZE_MAX;
}

static quern_status take_header(struct quern_feature_reader *reader, struct quern_span *head,
                                struct quern_text_sample *sample, quern_error *err)
{
    struct quern_plan *plan = &reader->plan;
    const size_t row = find_header(reader, sample);
    if (row == SIZE_MAX) return QUERN_OK;
    const size_t usual_width = plan->padded_width;
    QUERN_CHECK(quern_plan_set_names(plan, sample->cells + sample->rows[row].first,
                                     sample->rows[row].width, 0, err));
    plan->padded_width = quern_max(plan->width, usual_width);
    *head = sample->rows[row].after;
    quern_text_sample_keep_data(sample, row + 1, plan);
    return QUERN_OK;
}

/* ---- The fields ---- */

static quern_status name_fields(struct quern_feature_reader *reader, quern_error *err)
{
    const struct quern_plan *plan = &reader->plan;
    QUERN_CHECK(QUERN_NEW(reader->fields, plan->width, err));
    for (size_t i = 0; i < plan->width; i++) {
        struct quern_field *field = &reader->fields[i];
        (void)snprintf(field->place, sizeof field->place, "column %u", (unsigned)i + 1);
        bool named = plan->names && plan->names[i].length;
        if (named && plan->names[i].length > QUERN_ID_MAX_LENGTH - sizeof QUERN_YEAR_ENDING)
            named = false;
        for (size_t before = 0; named && before < i; before++)
            named = !quern_same_word(plan->names[before], plan->names[i]);
        field->name = named ? plan->names[i] : quern_id_of(field->place);
    }
    return QUERN_OK;
}

/* The first, unless a header names another as the ids. "brand_id" is a feature, and "Product" may
 * well be one too. */
static size_t likeliest_ids(const struct quern_feature_reader *reader)
{
    const struct quern_field *fields = reader->fields;
    size_t best = 0;
    if (id_fit(reader, fields[0].name)) return 0;
    for (size_t i = 1; i < reader->plan.width; i++) {
        const quern_id name = fields[i].name;
        const bool sure = quern_name_is_id(name) || quern_name_among(name, "user item") ||
                          quern_starts_with(fields[0].name, "unnamed") ||
                          (reader->plan.names && !reader->plan.names[0].length);
        if (sure && !fields[i].kind && id_fit(reader, name) > id_fit(reader, fields[best].name))
            best = i;
    }
    return best;
}

static quern_status choose_ids(struct quern_feature_reader *reader, quern_error *err)
{
    const char *side = quern_side_name(reader->options.side);
    size_t given = 0;
    reader->id_field = likeliest_ids(reader);
    for (size_t i = 0; i < reader->plan.width; i++) {
        if (reader->fields[i].kind != QUERN_FIELD_ID) continue;
        reader->id_field = i;
        given++;
    }
    if (given > 1 || (!given && reader->fields[reader->id_field].kind))
        return QUERN_FAIL(err, QUERN_EINVAL, "--%s-columns must leave one column of the kind id",
                          side);
    reader->fields[reader->id_field].kind = QUERN_FIELD_ID;
    return QUERN_OK;
}

quern_status quern_settle_fields(struct quern_feature_reader *reader, struct quern_span *head,
                                 struct quern_text_sample *sample, quern_error *err)
{
    struct quern_plan *plan = &reader->plan;
    const quern_status st = quern_find_table(plan, QUERN_HEADER_NO, head, sample, err);
    if (st == QUERN_OK && !sample->count) return QUERN_REFUSE(plan, err, "has no rows");
    if (st == QUERN_OK) QUERN_CHECK(take_header(reader, head, sample, err));
    if (plan->width == 1)
        return QUERN_REFUSE(plan, err,
                            "is a single column, but a row needs an id and a feature, with a "
                            "comma, a tab, a semicolon, '|' or '::' between them");
    QUERN_CHECK(st);
    if (plan->width > QUERN_FEATURES_MAX_COLUMNS)
        return QUERN_FAIL(err, QUERN_ELIMIT, "%s: has more columns than the limit of %d",
                          plan->name, QUERN_FEATURES_MAX_COLUMNS);
    QUERN_CHECK(name_fields(reader, err));
    QUERN_CHECK(apply_requests(reader, err));
    return choose_ids(reader, err);
}
