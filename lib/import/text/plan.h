/* How to read one text: what the options ask for, and what its first lines showed. Once settled, a
 * plan does not change, and threads share it. */
#ifndef QUERN_IMPORT_TEXT_PLAN_H
#define QUERN_IMPORT_TEXT_PLAN_H

#include "base/alloc.h"
#include "import/arrow/table.h"
#include "import/text/cells.h"
#include "import/text/times.h"

enum quern_role {
    QUERN_ROLE_USER,
    QUERN_ROLE_ITEM,
    QUERN_ROLE_VALUE,
    QUERN_ROLE_TIME,
    QUERN_ROLES
};

#define QUERN_NO_COLUMN SIZE_MAX

struct quern_weight {
    quern_id event;
    float weight;
};

struct quern_words {
    char text[600];
};

struct quern_plan {
    /* From the options. */
    const char *name;
    quern_import_options options;
    const struct quern_plan *previous; /* only while settling; may be NULL */
    quern_id requested[QUERN_ROLES];   /* the parts of options.columns, empty where it has none */
    quern_id user;                     /* options.user, or empty */
    struct quern_weight *weights;
    size_t weight_count;
    float missing_number; /* options.missing as a number, or NaN */

    /* From the text. */
    const struct quern_text_layout *layout;
    struct quern_dialect dialect;
    size_t width;        /* of a row */
    size_t padded_width; /* with empty cells at the end that the header lacks */
    quern_id *names;     /* `width` of them, or NULL without a header */
    char *name_bytes;
    size_t column[QUERN_ROLES];
    quern_decimal decimal;
    struct quern_time_style time_style;
    uint64_t preamble; /* lines of title and comment that were passed over */
    bool empty;
    bool is_table;    /* it came through Arrow, so messages count rows and not lines */
    bool unpadded;    /* some ids lack the padding of text */
    bool wordy;       /* the first values are all words */
    const char *hint; /* for refusals: another layout that the text resembles, or "" */
    union {
        struct {
            uint64_t size[2], entries;
            int mirror; /* 1 if symmetric, -1 if skew-symmetric */
        } market;
        struct {
            size_t first_item; /* its column */
            uint64_t first_line;
        } wide;
        struct {
            bool array, by_line;
        } json;
        struct {
            char inner;   /* what parts the items if one cell holds them all, or 0 */
            bool colon;   /* follows each user */
            bool counted; /* lines start with their number of items, and not with a user */
            uint64_t first_line;
        } lists;
        struct quern_arrow_table *arrow;
    } u;
    struct quern_words summary, doubt;
};

/* Checks the options and takes them apart. `plan` is zeroed, and is to be cleared in any case. */
quern_status quern_plan_start(struct quern_plan *plan, const char *name,
                              const quern_import_options *options, quern_error *err);
void quern_plan_clear(struct quern_plan *plan);

/* Copies a header, which sets the width. `unnamed` columns go before its own. */
quern_status quern_plan_set_names(struct quern_plan *plan, const struct quern_cell *cells,
                                  size_t count, size_t unnamed, quern_error *err);

/* Whether the rows that are handed over have this role. */
static inline bool quern_plan_reads(const struct quern_plan *plan, enum quern_role role)
{
    return plan->column[role] != QUERN_NO_COLUMN &&
           (role <= QUERN_ROLE_ITEM || !plan->options.pairs ||
            (role == QUERN_ROLE_TIME && plan->options.pair_times));
}

/* Whether the options select rows by time. */
static inline bool quern_plan_has_period(const struct quern_plan *plan)
{
    return plan->options.since != INT64_MIN || plan->options.until != INT64_MAX;
}

const char *quern_role_name(enum quern_role role);

/* "column 3", "column 3 (rating)" or, in JSON, "field rating". */
struct quern_words quern_plan_label(const struct quern_plan *plan, size_t column);

/* Appends a phrase, after `joiner` unless it is the first. What does not fit is cut off. */
void quern_words_add(struct quern_words *words, const char *joiner, const char *format, ...)
    QUERN_PRINTF(3, 4);

#define QUERN_SUMMARIZE(plan, ...) quern_words_add(&(plan)->summary, ", ", __VA_ARGS__)
#define QUERN_DOUBT(plan, ...) quern_words_add(&(plan)->doubt, "; ", __VA_ARGS__)

/* Refuses the text as a whole. */
#define QUERN_REFUSE(plan, err, ...)                                                               \
    (quern_error_set(err, QUERN_EINPUT, __VA_ARGS__),                                              \
     quern_error_prefix(err, "%s: ", (plan)->name), QUERN_EINPUT)

#endif
