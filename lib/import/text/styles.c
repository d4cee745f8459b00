/* Learns from a sample how its values and times are written, so that each column is read one way
 * throughout. */
#include "import/text/columns.h"

#include "import/text/names.h"

/* These two count the votes for each value of an enum whose 0 is AUTO. */
static int unanimous(const size_t votes[3])
{
    if (!votes[1] == !votes[2]) return 0;
    return votes[1] ? 1 : 2;
}

static int majority(const size_t votes[3])
{
    if (!votes[1] && !votes[2]) return 0;
    return votes[1] >= votes[2] ? 1 : 2;
}

void quern_settle_decimal(struct quern_plan *plan, const struct quern_text_sample *sample,
                          size_t first, size_t last)
{
    size_t votes[3] = {0};
    if (plan->decimal != QUERN_DECIMAL_AUTO) return;
    for (size_t row = 0; row < sample->count; row++)
        for (size_t column = first; column <= last; column++)
            votes[quern_mark_shown(quern_text_sample_cell(sample, row, column))]++;
    plan->decimal = (quern_decimal)unanimous(votes);
    if (!majority(votes) && plan->previous) plan->decimal = plan->previous->decimal;
    if (plan->decimal == QUERN_DECIMAL_COMMA) QUERN_SUMMARIZE(plan, "decimal commas");
}

static void settle_time_style(struct quern_plan *plan, const struct quern_text_sample *sample)
{
    size_t votes[3] = {0}, filled = 0, compact = 0;
    for (size_t row = 0; row < sample->count; row++) {
        quern_id cell = quern_text_sample_cell(sample, row, plan->column[QUERN_ROLE_TIME]);
        votes[quern_order_shown(cell)]++;
        filled += !quern_is_missing(cell);
        compact += quern_is_compact_date(cell);
    }
    struct quern_time_style *style = &plan->time_style;
    style->compact = compact > filled * 3 / 4;
    style->dated =
        quern_text_sample_profile(sample, 0, plan->column[QUERN_ROLE_TIME]).dates * 2 > filled;
    if (style->order == QUERN_DATES_AUTO) style->order = (quern_date_order)majority(votes);
    if (style->order == QUERN_DATES_AUTO && plan->previous)
        style->order = plan->previous->time_style.order;
}

static void settle_times(struct quern_plan *plan, const struct quern_text_sample *sample)
{
    size_t column = plan->column[QUERN_ROLE_TIME], readings[QUERN_READ_BAD + 1] = {0}, early = 0;
    settle_time_style(plan, sample);
    for (size_t row = 0; row < sample->count; row++) {
        int64_t time = 0;
        enum quern_reading reading =
            quern_read_time(quern_text_sample_cell(sample, row, column), plan->time_style, &time);
        readings[reading]++;
        early += reading == QUERN_READ_OK && time >= 0 && time < QUERN_YEAR_1973;
    }
    bool wanted = plan->options.columns || quern_plan_has_period(plan) ||
                  (plan->previous && quern_plan_reads(plan->previous, QUERN_ROLE_TIME));
    struct quern_words label = quern_plan_label(plan, column);
    if (!wanted && readings[QUERN_READ_AMBIGUOUS]) {
        QUERN_DOUBT(plan,
                    "times are left out, since the dates of %s may have the day or the month "
                    "first (see `date_order`)",
                    label.text);
        plan->column[QUERN_ROLE_TIME] = QUERN_NO_COLUMN;
    } else if (!wanted && !readings[QUERN_READ_OK] && sample->count) {
        QUERN_DOUBT(plan, "times are left out, since %s has none like 2024-01-31 or 1706702400",
                    label.text);
        plan->column[QUERN_ROLE_TIME] = QUERN_NO_COLUMN;
    } else if (early && early == readings[QUERN_READ_OK]) {
        QUERN_DOUBT(plan,
                    "%s is read as seconds since 1970, though its times are then before 1974 (save "
                    "a spreadsheet's dates as 2024-01-31)",
                    label.text);
    }
}

static void doubt_name(struct quern_plan *plan)
{
    const size_t column = plan->column[QUERN_ROLE_VALUE];
    if (!plan->names || plan->options.implicit) return;
    if (quern_name_is_count(plan->names[column]))
        QUERN_DOUBT(plan, "%s is read as ratings; if it holds counts, add `implicit`",
                    quern_plan_label(plan, column).text);
    else if (!plan->options.columns && quern_name_is_attribute(plan->names[column]))
        QUERN_DOUBT(plan,
                    "%s is read as ratings; to count each row as 1 instead, leave it out of "
                    "`columns`",
                    quern_plan_label(plan, column).text);
}

/* Every point in the sample could group thousands. That is likely among counts, or if whole numbers
 * have no point and yet a fraction keeps a final 0. */
static void doubt_points(struct quern_plan *plan, const struct quern_text_sample *sample)
{
    const size_t column = plan->column[QUERN_ROLE_VALUE];
    quern_id pointed = {"", 0};
    bool whole = false, padded = false;
    for (size_t row = 0; row < sample->count && plan->decimal == QUERN_DECIMAL_AUTO; row++) {
        const quern_id cell = quern_text_sample_cell(sample, row, column);
        if (!quern_is_number(cell)) continue;
        if (quern_mark_shown(cell) != QUERN_DECIMAL_AUTO) return;
        const bool has_point = memchr(cell.bytes, '.', cell.length) != NULL;
        if (has_point && !pointed.length) pointed = cell;
        whole |= !has_point;
        padded |= has_point && quern_ends_with(cell, "0");
    }
    const bool counts =
        plan->options.implicit || (plan->names && quern_name_is_count(plan->names[column]));
    if (pointed.length && (counts || (whole && padded)))
        QUERN_DOUBT(plan,
                    "'%s' is read as a fraction; if its point groups thousands, add "
                    "`decimal=comma`, and otherwise `decimal=point`",
                    quern_quote(pointed.bytes, pointed.length).text);
}

quern_status quern_settle_styles(struct quern_plan *plan, const struct quern_text_sample *sample,
                                 quern_error *err)
{
    size_t value = plan->column[QUERN_ROLE_VALUE];
    if (quern_plan_reads(plan, QUERN_ROLE_VALUE) && !plan->weights) {
        quern_settle_decimal(plan, sample, value, value);
        doubt_name(plan);
        doubt_points(plan, sample);
        plan->wordy = !quern_text_sample_profile(sample, 0, value).numbers;
    }
    if (quern_plan_reads(plan, QUERN_ROLE_TIME)) settle_times(plan, sample);
    if (plan->weights && value == QUERN_NO_COLUMN && !plan->options.pairs)
        return QUERN_REFUSE(plan, err,
                            "`weights` needs a column of events; give it as the VALUE of `columns` "
                            "USER,ITEM,VALUE");
    const char *joiner = "; ";
    for (enum quern_role role = 0; role < QUERN_ROLES; role++) {
        if (!quern_plan_reads(plan, role)) continue;
        quern_words_add(&plan->summary, joiner, "%s: %s", quern_role_name(role),
                        quern_plan_label(plan, plan->column[role]).text);
        joiner = ", ";
    }
    return QUERN_OK;
}
