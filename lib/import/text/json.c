/* JSON objects, one a line or in an array. This file finds where each lies and which of its members
 * matter; decoding them is left to the function that the program lends. */
#include "import/text/columns.h"
#include "import/text/layout.h"

enum { SAMPLE_OBJECTS = 200, MOST_MEMBERS = 256, LONGEST_SAMPLED = 255 };

static bool is_space(char c)
{
    return quern_is_blank(c) || quern_is_line_end(c);
}

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

/* The first byte that is not space, a comment or a byte-order mark. */
static const char *first_token(struct quern_span head)
{
    while (head.at < head.end) {
        quern_id line = quern_trim(quern_take_line(&head));
        if (line.length && !quern_comment_mark(line)) return line.bytes;
    }
    return head.end;
}

/* A brace alone is not enough: ids may be written {0A1B-...}. */
static bool recognizes(struct quern_span head)
{
    const char *at = first_token(head);
    if (at < head.end && *at == '[') at = skip_space(at + 1, head.end);
    if (at == head.end || *at != '{') return false;
    quern_id rest = quern_between(skip_space(at + 1, head.end), head.end);
    return quern_starts_with(rest, "\"") || quern_starts_with(rest, "'") ||
           quern_starts_with(rest, "u'");
}

/* ---- Where objects lie ---- */

/* What follows the brace that closes the one at `at`, or NULL. */
static const char *object_end(const char *at, const char *end)
{
    size_t depth = 0;
    for (bool in_string = false; at < end; at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (in_string)
            at += *at == '\\';
        else if (*at == '{')
            depth++;
        else if (*at == '}' && --depth == 0)
            return at + 1;
    }
    return NULL;
}

/* Takes the next object of a text that is not a line an object, or else the rest of the line. The
 * result is empty at the end. *closed follows the brackets that are passed. */
static quern_id take_spread(struct quern_span *span, uint64_t *line, bool *closed, bool *whole)
{
    const char *start = span->at;
    for (; start < span->end && (is_space(*start) || strchr("[],", *start)) && *start; start++)
        if (*start == '[' || *start == ']') *closed = *start == ']';
    const char *end = start < span->end && *start == '{' ? object_end(start, span->end) : NULL;
    *whole = end || start == span->end || *start != '{';
    if (!end)
        for (end = start; end < span->end && !quern_is_line_end(*end);)
            end++;
    *line = span->line + quern_count_lines(span->at, start);
    span->line = *line + quern_count_lines(start, end);
    span->at = end;
    return quern_between(start, end);
}

/* The result is empty for a blank line or a comment. */
static quern_id take_object(const struct quern_plan *plan, struct quern_span *span, uint64_t *line)
{
    bool closed, whole;
    quern_id text;
    if (plan->u.json.by_line) {
        *line = span->line;
        text = quern_trim(quern_take_line(span));
        if (quern_ends_with(text, "},")) text.length--;
    } else {
        text = take_spread(span, line, &closed, &whole);
    }
    if (quern_comment_mark(text)) text.length = 0;
    return text;
}

static quern_status cut(const struct quern_plan *plan, struct quern_span *piece,
                        struct quern_context *context, quern_error *err)
{
    (void)err;
    struct quern_span rest = *piece;
    while (!plan->u.json.by_line && rest.at < rest.end) {
        uint64_t line;
        bool whole;
        quern_id text = take_spread(&rest, &line, &context->closed, &whole);
        if (!whole && piece->more) {
            piece->end = text.bytes;
            break;
        }
    }
    return QUERN_OK;
}

static quern_status finish(const struct quern_plan *plan, const struct quern_counts *counts,
                           const struct quern_context *context, quern_error *err)
{
    (void)counts;
    if (!plan->u.json.array || context->closed) return QUERN_OK;
    return QUERN_REFUSE(plan, err, "the JSON array does not end; the file is cut short");
}

/* ---- The first objects as a table, with a column for each name ---- */

struct survey {
    char *bytes; /* holds the text of all cells */
    size_t used, room;
    struct quern_cell names[MOST_MEMBERS], row[MOST_MEMBERS];
    size_t width;
};

static struct quern_cell keep(struct survey *survey, quern_id text)
{
    char *copy = survey->bytes + survey->used;
    if (text.length > LONGEST_SAMPLED) text.length = LONGEST_SAMPLED;
    if (text.length > survey->room - survey->used) text.length = 0;
    memcpy(copy, text.bytes, text.length);
    survey->used += text.length;
    return (struct quern_cell){{copy, text.length}, QUERN_CELL_PLAIN};
}

static void survey_member(void *context, quern_id name, quern_id value)
{
    struct survey *survey = context;
    size_t column = 0;
    if (name.length > LONGEST_SAMPLED || !value.bytes) return;
    while (column < survey->width && !quern_same_bytes(survey->names[column].text, name))
        column++;
    if (column == MOST_MEMBERS) return;
    if (column == survey->width) survey->names[survey->width++] = keep(survey, name);
    survey->row[column] = keep(survey, value);
}

static quern_status read_sample(const struct quern_plan *plan, struct quern_span head,
                                struct survey *survey, struct quern_text_sample *sample,
                                quern_error *err)
{
    quern_error first = {QUERN_OK, "its objects have no strings or numbers"}, failure;
    for (size_t tried = 0; head.at < head.end && tried < SAMPLE_OBJECTS;) {
        uint64_t line;
        quern_id text = take_object(plan, &head, &line);
        if (!text.length) continue;
        for (size_t i = 0; i < MOST_MEMBERS; i++)
            survey->row[i] = (struct quern_cell){{"", 0}, QUERN_CELL_PLAIN};
        quern_status st = plan->options.decode_json(plan->options.decode_user, text, survey_member,
                                                    survey, &failure);
        if (st != QUERN_OK && st != QUERN_EINPUT) return QUERN_FAIL(err, st, "%s", failure.message);
        if (st != QUERN_OK && !tried) first = failure;
        if (st == QUERN_OK && survey->width)
            QUERN_CHECK(quern_text_sample_add(
                sample, (struct quern_text_sample_row){.width = survey->width}, survey->row, err));
        tried++;
    }
    if (sample->count) return QUERN_OK;
    return QUERN_REFUSE(plan, err, "is not JSON with an object for each rating: %s", first.message);
}

/* Moves `head` to the first token, and sees whether the first object has a line to itself. */
static void find_framing(struct quern_plan *plan, struct quern_span *head)
{
    const char *start = first_token(*head);
    head->line += quern_count_lines(head->at, start);
    head->at = start;
    plan->empty = start == head->end && !head->more;
    if (start == head->end) return;
    struct quern_span rest = *head;
    quern_id line = quern_trim(quern_take_line(&rest));
    const char *second = first_token(rest);
    plan->u.json.array = *start == '[';
    plan->u.json.by_line =
        !plan->u.json.array && line.length > 1 && (second == head->end || *second != '"');
}

static quern_status settle(struct quern_plan *plan, struct quern_span *head, quern_error *err)
{
    quern_status st;
    struct quern_text_sample sample = {0};
    struct survey *survey = NULL;
    if (!plan->options.decode_json)
        return QUERN_REFUSE(plan, err,
                            "is JSON, and this program was built without a JSON parser; "
                            "pipe in CSV, as from jq -r '[.user, .item, .rating] | @csv'");
    find_framing(plan, head);
    if (plan->empty) return QUERN_OK;
    QUERN_TRY(QUERN_NEW(survey, 1, err));
    survey->room = (size_t)(head->end - head->at);
    QUERN_TRY(QUERN_NEW(survey->bytes, survey->room, err));
    QUERN_TRY(read_sample(plan, *head, survey, &sample, err));
    QUERN_TRY(quern_plan_set_names(plan, survey->names, survey->width, 0, err));
    QUERN_SUMMARIZE(plan, "%s", plan->u.json.array ? "a JSON array" : "JSON Lines");
    st = quern_find_columns(plan, &sample, err);
done:
    if (survey) quern_free(survey->bytes);
    quern_free(survey);
    quern_text_sample_clear(&sample);
    return st;
}

/* ---- Rows ---- */

struct members {
    struct quern_parser *parser;
    quern_id cells[QUERN_ROLES];
    size_t nested; /* the column of a role that has an array or an object */
    size_t seen[QUERN_ROLES], overridden[QUERN_ROLES]; /* how many members have the role's name */
};

static void take_member(void *context, quern_id name, quern_id value)
{
    struct members *members = context;
    const struct quern_plan *plan = members->parser->plan;
    for (enum quern_role role = 0; role < QUERN_ROLES; role++) {
        if (!quern_plan_reads(plan, role) ||
            !quern_same_bytes(plan->names[plan->column[role]], name) ||
            members->seen[role]++ < members->overridden[role])
            continue;
        if (value.bytes)
            members->cells[role] =
                quern_parser_copy(members->parser, (struct quern_cell){value, QUERN_CELL_PLAIN});
        else
            members->nested = plan->column[role];
    }
}

/* Of members with one name the last counts. The parser has room to copy only that one, so such an
 * object is decoded again. */
static quern_status take_members(struct quern_parser *parser, quern_id text,
                                 struct members *members, quern_error *err)
{
    const quern_import_options *options = &parser->plan->options;
    struct members fresh = {parser, {{"", 0}, {"", 0}, {"", 0}, {"", 0}}, QUERN_NO_COLUMN};
    size_t copied = parser->copied;
    bool repeated = false;
    *members = fresh;
    QUERN_CHECK(options->decode_json(options->decode_user, text, take_member, members, err));
    for (enum quern_role role = 0; role < QUERN_ROLES; role++) {
        if (members->seen[role] < 2) continue;
        fresh.overridden[role] = members->seen[role] - 1;
        repeated = true;
    }
    if (!repeated) return QUERN_OK;
    parser->copied = copied;
    *members = fresh;
    return options->decode_json(options->decode_user, text, take_member, members, err);
}

static quern_status parse(struct quern_parser *parser, quern_error *err)
{
    quern_id text = take_object(parser->plan, &parser->piece, &parser->line);
    if (!text.length) return QUERN_OK;
    struct members members;
    quern_error failure;
    quern_status st = take_members(parser, text, &members, &failure);
    if (st == QUERN_EINPUT)
        return quern_parser_refuse(parser, QUERN_NO_COLUMN, text, err, "cannot be read: %s",
                                   failure.message);
    if (st != QUERN_OK) return QUERN_FAIL(err, st, "%s", failure.message);
    if (members.nested != QUERN_NO_COLUMN)
        return quern_parser_refuse(parser, members.nested, text, err,
                                   "has there neither a string nor a number of up to 64 bits");
    return quern_parser_add(parser, members.cells, err);
}

const struct quern_text_layout quern_json_layout = {.id = QUERN_LAYOUT_JSON,
                                                    .recognizes = recognizes,
                                                    .settle = settle,
                                                    .cut = cut,
                                                    .parse = parse,
                                                    .finish = finish};
