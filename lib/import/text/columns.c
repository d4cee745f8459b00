/* Decides which column holds the users, the items, the values and the times. Where two readings are
 * both likely it asks for --columns; where one is only likelier, it records a doubt. */
#include "import/text/columns.h"

#include "base/sizes.h"
#include "import/text/names.h"
#include "import/text/sample.h"

enum {
    USER = QUERN_ROLE_USER,
    ITEM = QUERN_ROLE_ITEM,
    VALUE = QUERN_ROLE_VALUE,
    TIME = QUERN_ROLE_TIME
};

/* Refuses the text for `reason`, and shows the columns that there are to choose from. */
static quern_status ask(const struct quern_plan *plan, const struct quern_text_sample *sample,
                        const char *reason, quern_error *err)
{
    enum { SHOWN = 12 };
    struct quern_words list = {""};
    for (size_t i = 0; i < quern_min(plan->width, SHOWN); i++) {
        quern_id text = plan->names ? plan->names[i] : quern_text_sample_cell(sample, 0, i);
        quern_words_add(&list, ", ", "%zu '%s'", i + 1,
                        quern_quote(text.bytes, quern_min(text.length, 30)).text);
    }
    return QUERN_REFUSE(plan, err, "%s; choose with `columns` USER,ITEM[,VALUE[,TIME]] from %s%s%s",
                        reason, list.text, plan->width > SHOWN ? " ..." : "", plan->hint);
}

static bool is_claimed(const struct quern_plan *plan, size_t column)
{
    for (size_t role = 0; role < QUERN_ROLES; role++)
        if (plan->column[role] == column) return true;
    return false;
}

static bool has(const struct quern_plan *plan, size_t role)
{
    return plan->column[role] != QUERN_NO_COLUMN;
}

/* ---- As the options say ---- */

/* How many columns have the name; *column is the last of them. */
static size_t count_named(const struct quern_plan *plan, quern_id name,
                          bool (*same)(quern_id, quern_id), size_t *column)
{
    size_t count = 0;
    for (size_t i = 0; plan->names && i < plan->width; i++)
        if (same(plan->names[i], name)) {
            *column = i;
            count++;
        }
    return count;
}

/* Returns what is wrong with `request`, or NULL. */
static const char *find_requested(const struct quern_plan *plan, quern_id request, size_t *column)
{
    uint64_t position;
    if (quern_parse_digits(request, &position)) {
        *column = position - 1;
        if (position > plan->width) return "is beyond the last";
    } else {
        if (!plan->names) return "is not named in any header";
        size_t count = count_named(plan, request, quern_same_bytes, column);
        if (!count) count = count_named(plan, request, quern_names_agree, column);
        if (count != 1) return count ? "is there more than once" : "is not there";
    }
    return is_claimed(plan, *column) ? "is asked for twice" : NULL;
}

static quern_status take_requested(struct quern_plan *plan, const struct quern_text_sample *sample,
                                   quern_error *err)
{
    for (size_t role = 0; role < QUERN_ROLES; role++) {
        quern_id request = plan->requested[role];
        size_t column = QUERN_NO_COLUMN;
        const char *problem = request.length ? find_requested(plan, request, &column) : NULL;
        if (!problem) {
            plan->column[role] = column;
        } else if (role <= ITEM || !plan->options.pairs) {
            struct quern_words reason = {""};
            quern_words_add(&reason, "", "column '%s' %s",
                            quern_quote(request.bytes, request.length).text, problem);
            return ask(plan, sample, reason.text, err);
        }
    }
    return QUERN_OK;
}

/* ---- By name ---- */

#define IF_ONE_PERSON "if the rows are all one person's, name them with `user` NAME"

/* Names that fit less well, such as author, may instead describe the item. */
enum { SURE_FIT = 4 };

static unsigned fit_of(const struct quern_plan *plan, size_t column, size_t role)
{
    if (role == VALUE && plan->weights) return quern_name_fit_event(plan->names[column]);
    if (role == ITEM && plan->user.length && quern_name_among(plan->names[column], "name"))
        return 1;
    return quern_name_fit(plan->names[column], (enum quern_role)role);
}

static quern_status claim_by_name(struct quern_plan *plan, const struct quern_text_sample *sample,
                                  size_t role, quern_error *err)
{
    size_t best = QUERN_NO_COLUMN, rival = QUERN_NO_COLUMN;
    unsigned best_fit = 0;
    for (size_t i = 0; i < plan->width; i++) {
        unsigned fit = is_claimed(plan, i) ? 0 : fit_of(plan, i, role);
        if (fit > best_fit) {
            best = i;
            best_fit = fit;
            rival = QUERN_NO_COLUMN;
        } else if (fit && fit == best_fit) {
            rival = i;
        }
    }
    plan->column[role] = best;
    if (rival == QUERN_NO_COLUMN || role == TIME || (role == VALUE && plan->options.pairs))
        return QUERN_OK;
    struct quern_words reason = {""};
    quern_words_add(&reason, "", "both %s and %s could be the %s",
                    quern_plan_label(plan, best).text, quern_plan_label(plan, rival).text,
                    quern_role_name((enum quern_role)role));
    return ask(plan, sample, reason.text, err);
}

/* The columns that no name has claimed, leaving aside an index of rows. */
struct spare {
    size_t count, last;
    size_t quantity; /* one that holds numbers and is not named as an id */
    size_t index, event, time;
};

static struct spare find_spare(const struct quern_plan *plan,
                               const struct quern_text_sample *sample)
{
    const size_t none = QUERN_NO_COLUMN;
    struct spare spare = {0, none, none, none, none, none};
    for (size_t i = 0; i < plan->width; i++) {
        if (is_claimed(plan, i)) continue;
        quern_id name = plan->names[i];
        struct quern_profile profile = quern_text_sample_profile(sample, 0, i);
        if (!name.length && !profile.filled) continue;
        if (quern_name_is_row_index(name) && (i == 0 || profile.counts_rows)) {
            if (!profile.counts_rows) spare.index = i;
            continue;
        }
        spare.count++;
        spare.last = i;
        if (quern_name_is_id(name)) continue;
        if (quern_name_fit_event(name) > quern_holds_numbers(profile))
            spare.event = i;
        else if (quern_holds_times(profile))
            spare.time = i;
        else if (quern_holds_numbers(profile))
            spare.quantity = i;
    }
    return spare;
}

/* The user and the item are known, and no name says which is the value. */
static quern_status find_unnamed_value(struct quern_plan *plan,
                                       const struct quern_text_sample *sample, struct spare spare,
                                       quern_error *err)
{
    if (plan->options.pairs) return QUERN_OK;
    /* One person's export also describes the items, as with their years. */
    if (plan->user.length && spare.quantity != QUERN_NO_COLUMN &&
        quern_name_is_attribute(plan->names[spare.quantity]))
        spare.quantity = QUERN_NO_COLUMN;
    if (spare.count == 1 && (plan->weights || spare.quantity != QUERN_NO_COLUMN)) {
        plan->column[VALUE] = spare.last;
    } else if (plan->weights) {
        return ask(plan, sample, "no name says which column has the events, for VALUE", err);
    } else if (spare.event != QUERN_NO_COLUMN) {
        QUERN_DOUBT(plan, "each row counts 1, whatever its %s (see `weights`)",
                    quern_plan_label(plan, spare.event).text);
    } else if (spare.quantity != QUERN_NO_COLUMN) {
        return ask(plan, sample, "no name says which column is the value, if any is", err);
    } else if (spare.count > (spare.time != QUERN_NO_COLUMN)) {
        QUERN_DOUBT(plan, "no column looks like values, so each row counts 1 (see `columns`)");
    }
    if (!has(plan, TIME) && spare.count == 1 && !has(plan, VALUE)) plan->column[TIME] = spare.time;
    return QUERN_OK;
}

static bool has_name_among(const struct quern_plan *plan, const char *words)
{
    for (size_t i = 0; i < plan->width; i++)
        if (quern_name_among(plan->names[i], words)) return true;
    return false;
}

/* Gives the one side that has no name the one column that is left, if that is safe. */
static void find_unnamed_side(struct quern_plan *plan, size_t role, struct spare spare)
{
    /* In "id,item,stars_given" the first may be the user, so the last cannot be taken for it. */
    if (spare.count == 1 && (spare.index == QUERN_NO_COLUMN || has(plan, VALUE)) &&
        (role == ITEM || !quern_name_is_attribute(plan->names[spare.last])))
        plan->column[role] = spare.last;
    if (spare.count == 0) plan->column[role] = spare.index;
}

static quern_status find_by_name(struct quern_plan *plan, const struct quern_text_sample *sample,
                                 quern_error *err)
{
    const bool own = plan->user.length != 0;
    const bool personal = own || has_name_among(plan, "myrating yourrating myscore");
    for (size_t role = 0; role < QUERN_ROLES; role++)
        QUERN_CHECK(claim_by_name(plan, sample, role, err));
    if (personal && has(plan, USER) && fit_of(plan, plan->column[USER], USER) < SURE_FIT)
        plan->column[USER] = QUERN_NO_COLUMN;
    if (own && has(plan, USER))
        return ask(plan, sample, "`user` is for rows that name no user, but a column does", err);
    if (has(plan, USER) && quern_name_among(plan->names[plan->column[USER]], "author") &&
        has_name_among(plan, "title book bookid isbn"))
        QUERN_DOUBT(plan, "the authors are read as users; " IF_ONE_PERSON);

    const bool has_user = own || has(plan, USER);
    const struct spare spare = find_spare(plan, sample);
    if (has_user && has(plan, ITEM))
        return has(plan, VALUE) ? QUERN_OK : find_unnamed_value(plan, sample, spare, err);
    if (has_user)
        find_unnamed_side(plan, ITEM, spare);
    else if (has(plan, ITEM) && !personal)
        find_unnamed_side(plan, USER, spare);
    if (has(plan, ITEM) && (own || has(plan, USER))) return QUERN_OK;
    if (!has_user && !*plan->hint) plan->hint = "; " IF_ONE_PERSON;
    return ask(plan, sample,
               has_user          ? "no name says which column is the item"
               : has(plan, ITEM) ? "no name says which column is the user"
                                 : "no name says which columns are the user and the item",
               err);
}

/* ---- By position ---- */

static bool is_asin(quern_id text)
{
    return text.length == 10 && (text.bytes[0] == 'B' || quern_is_digit(text.bytes[0]));
}

/* Amazon's "ratings only" files have no header, and some editions put the product first. */
static bool is_product_then_reviewer(const struct quern_text_sample *sample)
{
    for (size_t row = 0; row < sample->count; row++) {
        quern_id second = quern_text_sample_cell(sample, row, 1);
        if (!is_asin(quern_text_sample_cell(sample, row, 0)) || second.length < 9 ||
            second.bytes[0] != 'A')
            return false;
    }
    return sample->count > 0;
}

static bool holds_events(const struct quern_text_sample *sample, size_t column)
{
    static const char events[] = "view pageview pv click read like share play listen watch buy "
                                 "purchase order transaction cart addtocart fav favorite follow";
    size_t count = 0;
    for (size_t row = 0; row < sample->count; row++) {
        const quern_id cell = quern_text_sample_cell(sample, row, column);
        count += cell.length && !quern_is_digit(cell.bytes[0]) && quern_name_among(cell, events);
    }
    return quern_mostly(count, sample->count);
}

/* With three columns or more, and numbers in the third. */
static quern_status find_time_after_value(struct quern_plan *plan,
                                          const struct quern_text_sample *sample, quern_error *err)
{
    const double largest_rating = 100;
    struct quern_profile fourth = quern_text_sample_profile(sample, 0, 3);
    if (plan->width == 3) return QUERN_OK;
    if (quern_holds_times(fourth) || quern_mostly(fourth.dates, fourth.filled)) {
        plan->column[TIME] = 3;
        return QUERN_OK;
    }
    if (!quern_holds_numbers(fourth)) return QUERN_OK;
    bool indexed = quern_text_sample_profile(sample, 0, 0).counts_rows;
    if (plan->options.pairs && !indexed) return QUERN_OK;
    if (indexed || fourth.largest <= largest_rating || plan->width > 4)
        return ask(plan, sample, "there is no header, and several columns could be the value", err);
    plan->column[TIME] = 3;
    return QUERN_OK;
}

static quern_status find_by_position(struct quern_plan *plan,
                                     const struct quern_text_sample *sample, quern_error *err)
{
    bool swapped = is_product_then_reviewer(sample);
    plan->column[USER] = swapped;
    plan->column[ITEM] = !swapped;
    if (swapped) QUERN_DOUBT(plan, "column 1 looks like Amazon's products, so it is the item");
    for (size_t i = 0; i < 2; i++) {
        if (quern_mostly(quern_text_sample_profile(sample, 0, i).dates, sample->count))
            return ask(plan, sample, "there is no header, and dates stand where ids would", err);
        if (plan->width > 2 && holds_events(sample, i))
            QUERN_DOUBT(
                plan,
                "column %zu is read as ids, though it names events (see `columns` and `weights`)",
                i + 1);
    }
    if (plan->width == 2) return QUERN_OK;
    if (plan->width == 3 && sample->count >= 10 &&
        quern_text_sample_profile(sample, 0, 0).counts_rows)
        QUERN_DOUBT(
            plan, "column 1 is read as users, though it may only number the rows (see `columns`)");
    struct quern_profile third = quern_text_sample_profile(sample, 0, 2);
    struct quern_profile fourth = quern_text_sample_profile(sample, 0, 3);
    if (quern_holds_times(third) && !quern_holds_times(fourth) && !plan->weights) {
        if (plan->width > 3 && fourth.filled && !plan->options.pairs)
            return ask(plan, sample, "there is no header, and column 3 holds times", err);
        plan->column[TIME] = 2;
        if (third.epochs && !plan->options.pairs)
            QUERN_DOUBT(plan, "column 3 is read as times, not values (see `columns`)");
        return QUERN_OK;
    }
    if (!third.filled && plan->width == 3 && !quern_text_sample_cell(sample, 0, 2).length &&
        sample->count > 1 && !plan->options.implicit) {
        /* Each row may end with a separator; or the first values may be missing. */
        plan->width = 2;
        QUERN_DOUBT(plan, "column 3 is empty, so each row counts 1 (see `columns`)");
        return QUERN_OK;
    }
    plan->column[VALUE] = 2;
    if (quern_holds_numbers(third) || !third.filled || plan->weights || plan->width == 3)
        return find_time_after_value(plan, sample, err);
    if (plan->options.pairs && !quern_holds_numbers(fourth)) return QUERN_OK;
    return ask(plan, sample, "there is no header, and column 3 does not hold numbers", err);
}

/* One person's rows are the item, and then perhaps a value, a time or both. */
static quern_status find_own_by_position(struct quern_plan *plan,
                                         const struct quern_text_sample *sample, quern_error *err)
{
    plan->column[ITEM] = 0;
    for (size_t i = 1; i < plan->width; i++) {
        const struct quern_profile profile = quern_text_sample_profile(sample, 0, i);
        const size_t role = quern_holds_times(profile) ? TIME : VALUE;
        if (has(plan, role))
            return ask(plan, sample, "there is no header, and several columns are alike", err);
        plan->column[role] = i;
    }
    return QUERN_OK;
}

/* A name above numbers or times would have shown itself, but one above words may not. */
static void doubt_first_row(struct quern_plan *plan, const struct quern_text_sample *sample)
{
    if (plan->names || plan->user.length || plan->options.header != QUERN_HEADER_AUTO ||
        has(plan, TIME) || (has(plan, VALUE) && !plan->weights) ||
        !quern_first_row_stands_out(sample, plan->column))
        return;
    quern_id text = sample->rows[0].text;
    QUERN_DOUBT(plan,
                "the first row, '%s', is read as data, though it may be a header (see `header`)",
                quern_quote(text.bytes, text.length).text);
}

quern_status quern_find_columns(struct quern_plan *plan, const struct quern_text_sample *sample,
                                quern_error *err)
{
    const struct quern_plan *previous = plan->previous;
    if (!plan->names && previous && previous->layout == plan->layout &&
        previous->width == plan->width)
        memcpy(plan->column, previous->column, sizeof plan->column);
    else if (plan->options.columns)
        QUERN_CHECK(take_requested(plan, sample, err));
    else if (plan->user.length && !plan->names)
        QUERN_CHECK(find_own_by_position(plan, sample, err));
    else
        QUERN_CHECK(plan->names ? find_by_name(plan, sample, err)
                                : find_by_position(plan, sample, err));
    doubt_first_row(plan, sample);
    return quern_settle_styles(plan, sample, err);
}
