/* Turns options into the start of a plan, and keeps its names and its words for people. */
#include "import/text/plan.h"

#include "base/options.h"
#include "import/text/layout.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void quern_import_options_init(quern_import_options *options, size_t size)
{
    const quern_import_options defaults = {
        .size = sizeof defaults, .since = INT64_MIN, .until = INT64_MAX};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

/* Takes what precedes the next comma. *list becomes NULL after the last. */
static quern_id take_entry(const char **list)
{
    quern_id entry = {*list, strcspn(*list, ",")};
    *list = (*list)[entry.length] ? *list + entry.length + 1 : NULL;
    return quern_trim(entry);
}

static quern_status read_columns(struct quern_plan *plan, quern_error *err)
{
    const char *list = plan->options.columns;
    const quern_id all = quern_id_of(list);
    bool zero = false;
    for (size_t role = 0; role < QUERN_ROLES && list; role++) {
        uint64_t position;
        plan->requested[role] = take_entry(&list);
        zero |= quern_parse_digits(plan->requested[role], &position) && position == 0;
    }
    if (!list && !zero && plan->requested[QUERN_ROLE_ITEM].length) {
        if (!plan->requested[QUERN_ROLE_USER].length != !plan->user.length) return QUERN_OK;
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "`columns` takes USER,ITEM[,VALUE[,TIME]], with USER left empty if and "
                          "only if `user` names the user");
    }
    return QUERN_FAIL(err, QUERN_EINVAL,
                      "`columns` takes USER,ITEM[,VALUE[,TIME]], each a name or a position from 1, "
                      "not '%s'",
                      quern_quote(all.bytes, all.length).text);
}

static quern_status read_weights(struct quern_plan *plan, quern_error *err)
{
    size_t capacity = 0;
    for (const char *list = plan->options.weights; list;) {
        quern_id entry = take_entry(&list), event = entry;
        while (event.length && event.bytes[event.length - 1] != '=')
            event.length--;
        float weight = 0;
        if (event.length < 2 || quern_read_value(quern_after(entry, event.length),
                                                 QUERN_DECIMAL_POINT, &weight) != QUERN_READ_OK)
            return QUERN_FAIL(err, QUERN_EINVAL,
                              "`weights` takes a list like purchase=5,view=1, but has '%s'",
                              quern_quote(entry.bytes, entry.length).text);
        event = quern_trim((quern_id){event.bytes, event.length - 1});
        for (size_t i = 0; i < plan->weight_count; i++)
            if (quern_same_word(plan->weights[i].event, event))
                return QUERN_FAIL(err, QUERN_EINVAL, "`weights` has '%s' twice",
                                  quern_quote(event.bytes, event.length).text);
        QUERN_CHECK(QUERN_RESERVE(plan->weights, capacity, plan->weight_count + 1, err));
        plan->weights[plan->weight_count++] = (struct quern_weight){event, weight};
    }
    return QUERN_OK;
}

static quern_status check_options(const quern_import_options *options, quern_error *err)
{
    const char *separator = options->separator;
    if (separator && (!*separator || strlen(separator) > 7 || strpbrk(separator, "\"\r\n")))
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "`separator` takes 1 to 7 bytes, without quotes or line ends");
    if (options->user && (!*options->user || strlen(options->user) > QUERN_ID_MAX_LENGTH))
        return QUERN_FAIL(err, QUERN_EINVAL, "`user` takes 1 to %d bytes", QUERN_ID_MAX_LENGTH);
    if (options->since >= options->until)
        return QUERN_FAIL(err, QUERN_EINVAL, "`since` must be earlier than `until`");
    if ((unsigned)options->layout > QUERN_LAYOUT_SEQUENCES ||
        (unsigned)options->header > QUERN_HEADER_NO ||
        (unsigned)options->quoting > QUERN_QUOTES_NO ||
        (unsigned)options->decimal > QUERN_DECIMAL_COMMA ||
        (unsigned)options->date_order > QUERN_DATES_MONTH_FIRST)
        return QUERN_FAIL(err, QUERN_EINVAL, "an import option is none of its enum's values");
    return QUERN_OK;
}

quern_status quern_plan_start(struct quern_plan *plan, const char *name,
                              const quern_import_options *options, quern_error *err)
{
    plan->name = name;
    quern_import_options_init(&plan->options, sizeof plan->options);
    QUERN_CHECK(quern_struct_load(&plan->options, sizeof plan->options, options, err));
    options = &plan->options;
    QUERN_CHECK(check_options(options, err));
    for (size_t role = 0; role < QUERN_ROLES; role++)
        plan->column[role] = QUERN_NO_COLUMN;
    plan->user = quern_id_of(options->user ? options->user : "");
    plan->unpadded = plan->user.length > 0;
    plan->hint = "";
    plan->decimal = options->decimal;
    plan->time_style.order = options->date_order;
    if (!options->missing || quern_read_value(quern_id_of(options->missing), QUERN_DECIMAL_AUTO,
                                              &plan->missing_number) != QUERN_READ_OK)
        plan->missing_number = NAN;
    if (options->columns) QUERN_CHECK(read_columns(plan, err));
    return read_weights(plan, err);
}

void quern_plan_clear(struct quern_plan *plan)
{
    quern_free(plan->weights);
    quern_free(plan->names);
    quern_free(plan->name_bytes);
}

quern_status quern_plan_set_names(struct quern_plan *plan, const struct quern_cell *cells,
                                  size_t count, size_t unnamed, quern_error *err)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += cells[i].text.length;
    QUERN_CHECK(QUERN_NEW(plan->names, unnamed + count, err));
    QUERN_CHECK(QUERN_NEW(plan->name_bytes, total + QUERN_TEXT_PADDING, err));
    char *at = plan->name_bytes;
    for (size_t i = 0; i < unnamed + count; i++) {
        plan->names[i] = (quern_id){at, i < unnamed ? 0 : quern_unescape(cells[i - unnamed], at)};
        at += plan->names[i].length;
    }
    plan->width = plan->padded_width = unnamed + count;
    return QUERN_OK;
}

const char *quern_role_name(enum quern_role role)
{
    static const char *const names[QUERN_ROLES] = {"user", "item", "value", "time"};
    return names[role];
}

struct quern_words quern_plan_label(const struct quern_plan *plan, size_t column)
{
    struct quern_words label = {""};
    quern_id name = plan->names && column < plan->width ? plan->names[column] : quern_id_of("");
    if (plan->layout->id == QUERN_LAYOUT_JSON) {
        quern_words_add(&label, "", "field %s", quern_quote(name.bytes, name.length).text);
        return label;
    }
    quern_words_add(&label, "", "column %zu", column + 1);
    if (name.length)
        quern_words_add(&label, " ", "(%s)", quern_quote(name.bytes, name.length).text);
    return label;
}

void quern_words_add(struct quern_words *words, const char *joiner, const char *format, ...)
{
    size_t length = strlen(words->text);
    if (length) (void)snprintf(words->text + length, sizeof words->text - length, "%s", joiner);
    length = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words->text + length, sizeof words->text - length, format, arguments);
    va_end(arguments);
}
