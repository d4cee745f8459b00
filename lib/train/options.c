/* The training options, a row each. */
#include "train/options.h"

#include "base/options.h"
#include "base/sizes.h"
#include "solvers/solver.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* What a run must have for an option to apply. */
enum {
    STEPS = 1 << 0,
    FACTORS = 1 << 1,
    NEGATIVES = 1 << 2,
    BIASES = 1 << 3,
    VALUES = 1 << 4,
    CLASSES = 1 << 5,
    NO_RANKING = 1 << 6,
    ALL_PAIRS = 1 << 7,
    EARLIER_MODEL = 1 << 8,
    VALIDATION = 1 << 9, /* without it the option is idle, but accepted */
    FOR_LISTS = 1 << 11, /* lists take it too */
    ONLY_LISTS = 1 << 12,
    DESCENT = 1 << 20,   /* a solver that minimizes, and does not sample */
    INCIDENTAL = 1 << 10 /* always applies, but is not needed to repeat the run */
};

/* Why an option with these needs does nothing, or NULL. */
static const char *why_unused(unsigned needs, const quern_train_options *settled)
{
    const struct quern_loss_traits *loss = quern_loss_traits(settled->loss);
    if (needs & ONLY_LISTS) return "it is for `purpose=lists`";
    if (needs & STEPS && !quern_solver_table(settled->solver)->takes_steps)
        return "this solver takes no steps; leave it out, or use `solver=sgd`";
    if (needs & DESCENT && quern_solver_table(settled->solver)->samples)
        return "this solver learns its own priors and averages its epochs; leave it out, or use "
               "`solver=sgd`";
    if (needs & FACTORS && settled->rank == 0)
        return "rank 0 has no factors; `bias_l2` and `bias_shrink` restrain biases";
    if (needs & NEGATIVES && !loss->samples_negatives) return "it is for `loss=bpr`";
    if (needs & BIASES && !settled->biases) return "the model has no biases";
    if (needs & VALUES && loss->target != QUERN_TARGET_VALUE)
        return "the scores of this loss are not values and cannot be clipped";
    if (needs & CLASSES && loss->target != QUERN_TARGET_CLASS)
        return "it is for the logistic and hinge losses";
    if (needs & NO_RANKING && loss->target == QUERN_TARGET_RANK)
        return "the losses that rank keep every value";
    if (needs & ALL_PAIRS && !loss->all_pairs) return "it is for `loss=confidence`";
    return needs & EARLIER_MODEL && !settled->from ? "it is for `from`" : NULL;
}

static const char *loss_choice(int value)
{
    return quern_loss_name((quern_loss)value);
}

static const char *solver_choice(int value)
{
    return quern_solver_name((quern_solver)value);
}

static const char *purpose_choice(int value)
{
    static const char *const names[] = {"nothing", "lists", "ratings"};
    return (size_t)value < QUERN_LENGTH(names) ? names[value] : NULL;
}

static const char *hold_out_choice(int value)
{
    static const char *const names[] = {"auto", "time", "last", "random"};
    return (size_t)value < QUERN_LENGTH(names) ? names[value] : NULL;
}

static const char *decay_choice(int value)
{
    static const char *const names[] = {"auto", "linear", "exponential", "constant"};
    return (size_t)value < QUERN_LENGTH(names) ? names[value] : NULL;
}

static const char *schedule_choice(int value)
{
    static const char *const names[] = {"hogwild", "strata"};
    return (size_t)value < QUERN_LENGTH(names) ? names[value] : NULL;
}

#define FIELD(field, kind, about, conditions)                                                      \
    .name = #field, .offset = offsetof(quern_train_options, field),                                \
    .width = sizeof((quern_train_options *)0)->field, .type = QUERN_OPTION_##kind,                 \
    .topic = QUERN_TOPIC_##about, .needs = (conditions)
#define AUTO_TO(most) .unset = QUERN_AUTO, .max = (most)

/* In the order in which they are shown. */
static const quern_option rows[] = {
    {FIELD(loss, CHOICE, MODEL, 0), .min = 1, .choice = loss_choice,
     .help = "what to minimize (default: squared; for implicit data confidence, or bpr with SGD)"},
    {FIELD(solver, CHOICE, MODEL, 0), .min = 1, .choice = solver_choice,
     .help =
         "how (default: als for the confidence loss, else sgd); gibbs is slower and more accurate"},
    {FIELD(rank, INTEGER, MODEL, FOR_LISTS), AUTO_TO(QUERN_MAX_RANK),
     .help = "factors per user and item; 0 fits the biases alone (default: 64 for SGD)"},
    {FIELD(l2, SIDES, MODEL, FACTORS | DESCENT), AUTO_TO(1e30),
     .help = "penalty on squared factors, per rating; two values are for users and items "
             "(default: from the data)"},
    {FIELD(shrink, SIDES, MODEL, FACTORS | DESCENT), AUTO_TO(1e30),
     .help = "penalty on squared factors, per user or item (default: from the data)"},
    {FIELD(l1, SIDES, MODEL, FACTORS | DESCENT), AUTO_TO(1e30),
     .help = "penalty on absolute factors, per rating (default: 0)"},
    {FIELD(bias_l2, SIDES, MODEL, BIASES | DESCENT), AUTO_TO(1e30),
     .help = "penalty on squared biases, per rating (default: 0, or 0.3 for bpr)"},
    {FIELD(bias_shrink, SIDES, MODEL, BIASES | DESCENT), AUTO_TO(1e30),
     .help = "penalty on squared biases, per user or item (default: from the data)"},
    {FIELD(biases, SWITCH, MODEL, 0), AUTO_TO(1), .help_off = "fit no biases, but keep the mean",
     .help = "fit a bias for each user and item (default: wherever the loss allows)"},
    {FIELD(no_mean, SWITCH, MODEL, DESCENT), .max = 1,
     .help = "drop the mean and the biases, so that a score is the factors' product alone"},
    {FIELD(nonnegative, SWITCH, MODEL, FACTORS | DESCENT), AUTO_TO(1),
     .help_off = "let them take any sign",
     .help = "keep the factors at 0 or above (default: only for kl on data with zeros)"},
    {FIELD(clip, SWITCH, MODEL, VALUES), AUTO_TO(1), .help_off = "predict the score as it is",
     .help = "keep predictions within the range of the training values (default, where scores are "
             "values)"},
    {FIELD(keep_strays, SWITCH, MODEL, NO_RANKING), .max = 1,
     .help = "take a few values far from all others as they are (default: as the nearest ordinary "
             "value)"},
    {FIELD(threshold, REAL, MODEL, CLASSES), .unset = NAN, .min = -FLT_MAX, .max = FLT_MAX,
     .help = "for the logistic and hinge losses, values from here up are positive (default: "
             "midway between two values, else their mean)"},
    {FIELD(confidence, REAL, MODEL, ALL_PAIRS), AUTO_TO(1e30),
     .help =
         "for that loss, how fast a pair's weight grows with its count (default: from the data)"},

    {FIELD(epochs, INTEGER, RUN, 0), AUTO_TO(INT32_MAX), .min = 1,
     .help = "passes over the data (default: more for less data)"},
    {FIELD(lr, REAL, RUN, STEPS), AUTO_TO(1e30), .above_min = true,
     .help = "SGD's step in the first epoch (default: from the data)"},
    {FIELD(final_lr, REAL, RUN, STEPS), AUTO_TO(1e30),
     .help = "the step in the last epoch (default: a tenth of the first; more in a short run)"},
    {FIELD(decay, CHOICE, RUN, STEPS), .min = 1, .choice = decay_choice,
     .help = "how the step goes from the first to the last (default: linear)"},
    {FIELD(damping, REAL, RUN, STEPS), AUTO_TO(1e30),
     .help = "divide the step of an id with n ratings by sqrt(1 + X n) (default: 0.0015)"},
    {FIELD(penalty_share, REAL, RUN, STEPS | FACTORS), AUTO_TO(1),
     .help = "the part of the penalties on squared factors that the steps pay (default: 1; less in "
             "a short run)"},
    {FIELD(deviation, REAL, RUN, FACTORS | DESCENT), AUTO_TO(1e30),
     .help = "the deviation of the initial factors (default: from the rank)"},
    {FIELD(bias_rounds, INTEGER, RUN, BIASES | DESCENT), AUTO_TO(1000),
     .help =
         "exact solves of the biases before the first epoch (default: 4, fewer for a large set)"},
    {FIELD(rival_skew, REAL, RUN, NEGATIVES | BIASES), AUTO_TO(QUERN_MAX_RIVAL_SKEW),
     .help = "how much more often bpr draws popular items as negative samples; 0 draws them "
             "evenly (default: 4)"},
    {FIELD(schedule, CHOICE, RUN, FOR_LISTS), .choice = schedule_choice,
     .help = "hogwild runs on several threads differ a little, even with one seed; strata gives "
             "the same bytes with any number of threads (default: hogwild)"},
    {FIELD(batch_size, INTEGER, RUN, STEPS), .max = QUERN_MAX_BATCH_SIZE, .above_min = true,
     .help = "ratings that a worker scores before applying them (default: up to 16)"},
    {FIELD(drop_pages, SWITCH, RUN, STEPS | INCIDENTAL), .max = 1,
     .help = "keep no ratings in memory, and give the data file's pages back as SGD goes"},

    {FIELD(purpose, CHOICE, CALL, INCIDENTAL | FOR_LISTS), .min = 1, .choice = purpose_choice,
     .help = "make the best model for this purpose, with nothing to tune"},
    {FIELD(repeats, SWITCH, CALL, ONLY_LISTS), .max = 1,
     .help = "make lists that may offer again what the user has had"},
    {FIELD(hold_out, CHOICE, CALL, ONLY_LISTS), .min = 1, .choice = hold_out_choice,
     .help = "choose the lists' blend on the latest tenth of the events, on each user's last, or "
             "on random ones (default: as suits the data)"},
    {FIELD(patience, INTEGER, CALL, VALIDATION | DESCENT), AUTO_TO(INT32_MAX),
     .help = "stop after N epochs with no better score; 0 never stops (default: a quarter of the "
             "epochs, at least 3)"},
    {FIELD(drop_absent, SWITCH, CALL, EARLIER_MODEL), .max = 1,
     .help = "leave out the earlier model's users and items that the data lacks"},
    {FIELD(keep_seen, SWITCH, CALL, FOR_LISTS), .max = 1,
     .help = "store each user's items in the model, so that its lists leave them out"},
    {FIELD(search, SWITCH, CALL, INCIDENTAL), .unset = 1, .max = 1,
     .help_off = "on a small set too, take the defaults without trying others on a held-out tenth"},
    {FIELD(time_budget, REAL, CALL, INCIDENTAL | FOR_LISTS), .max = INFINITY, .above_min = true,
     .help = "end within this time, with fewer epochs if need be"},
    {FIELD(checkpoint_seconds, REAL, CALL, INCIDENTAL), .unset = 60, .max = INFINITY,
     .help = "the least time between two checkpoints (default: 60)"}};

const quern_option *quern_train_option_at(size_t index)
{
    return index < QUERN_LENGTH(rows) ? &rows[index] : NULL;
}

const quern_option *quern_train_option_named(const char *name)
{
    for (size_t i = 0; i < QUERN_LENGTH(rows); i++)
        if (strcmp(rows[i].name, name) == 0) return &rows[i];
    return NULL;
}

/* Any field that is not real is a bool, or an integer or enum of 32 bits. */
union field {
    bool flag;
    int32_t integer;
    double reals[2];
};

static bool is_real(const quern_option *option)
{
    return option->width >= sizeof(double);
}

void quern_train_option_get(const quern_train_options *options, const quern_option *option,
                            double values[2])
{
    union field field = {.reals = {0, 0}};
    values[0] = values[1] = option->unset;
    if (option->offset + option->width > options->size) return;
    memcpy(&field, (const char *)options + option->offset, option->width);
    values[0] = is_real(option)                 ? field.reals[0]
                : option->width == sizeof(bool) ? field.flag
                                                : field.integer;
    values[1] = option->type == QUERN_OPTION_SIDES ? field.reals[1] : values[0];
}

static void store(quern_train_options *options, const quern_option *option, double first,
                  double second)
{
    union field field = {.reals = {first, second}};
    if (option->width == sizeof(bool)) field.flag = first != 0;
    if (option->width == sizeof(int32_t)) field.integer = (int32_t)first;
    memcpy((char *)options + option->offset, &field, option->width);
}

static quern_status check_range(const quern_option *option, const double values[2],
                                quern_error *err)
{
    for (int side = 0; side < 2; side++) {
        const char *whose = option->type != QUERN_OPTION_SIDES ? ""
                            : side                             ? " of items"
                                                               : " of users";
        const double value = values[side];
        if (value == option->unset || (isnan(value) && isnan(option->unset))) continue;
        if ((!is_real(option) && value != floor(value)) ||
            (option->choice && (fabs(value) > INT16_MAX || !option->choice((int)value))))
            return QUERN_FAIL(err, QUERN_EINVAL, "the option %s is %g, which is no %s",
                              option->name, value, option->choice ? option->name : "whole number");
        if (!option->choice && !(value >= option->min && value <= option->max))
            return QUERN_FAIL(err, QUERN_EINVAL, "the option %s%s is %g, but must be from %g to %g",
                              option->name, whose, value, option->min, option->max);
    }
    return QUERN_OK;
}

quern_status quern_train_option_set(quern_train_options *options, const quern_option *option,
                                    const double values[2], quern_error *err)
{
    if (option->offset + option->width > options->size)
        return QUERN_FAIL(err, QUERN_EINVAL, "these options have no room for `%s`", option->name);
    QUERN_CHECK(check_range(option, values, err));
    store(options, option, values[0], values[1]);
    return QUERN_OK;
}

bool quern_train_option_matters(const quern_train_options *settled, const quern_option *option)
{
    const unsigned needs = option->needs;
    return settled->solver != QUERN_SOLVER_AUTO && !(needs & INCIDENTAL) &&
           (settled->valid || !(needs & VALIDATION)) && !why_unused(needs, settled);
}

void quern_train_options_init(quern_train_options *options, size_t size)
{
    quern_train_options defaults = {.seed = 1};
    for (size_t i = 0; i < QUERN_LENGTH(rows); i++)
        store(&defaults, &rows[i], rows[i].unset, rows[i].unset);
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

quern_status quern_check_ranges(const quern_train_options *options, quern_error *err)
{
    for (size_t i = 0; i < QUERN_LENGTH(rows); i++) {
        double values[2];
        quern_train_option_get(options, &rows[i], values);
        QUERN_CHECK(check_range(&rows[i], values, err));
    }
    return QUERN_OK;
}

quern_status quern_refuse_unused(const quern_train_options *given,
                                 const quern_train_options *settled, quern_error *err)
{
    for (const quern_option *option = rows; option < rows + QUERN_LENGTH(rows); option++) {
        const char *reason = why_unused(option->needs, settled);
        double values[2];
        quern_train_option_get(given, option, values);
        if (reason && (isnan(option->unset) ? !isnan(values[0]) : values[0] > 0 || values[1] > 0))
            return QUERN_FAIL(err, QUERN_EINVAL, "`%s` would do nothing, as %s", option->name,
                              reason);
    }
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        if (given->features[side] && !quern_solver_table(settled->solver)->samples)
            return QUERN_FAIL(err, QUERN_EINVAL,
                              "`%s_features` would do nothing, as this solver takes no features; "
                              "give a `purpose`",
                              quern_side_name(side));
    return QUERN_OK;
}

quern_status quern_refuse_unused_by_lists(const quern_train_options *given, quern_error *err)
{
    const char *name = given->from ? "from" : given->checkpoint ? "checkpoint" : NULL;
    for (const quern_option *option = rows; !name && option < rows + QUERN_LENGTH(rows); option++) {
        double values[2];
        quern_train_option_get(given, option, values);
        const bool set = isnan(option->unset)
                             ? !isnan(values[0])
                             : values[0] != option->unset || values[1] != option->unset;
        if (set && !(option->needs & (FOR_LISTS | ONLY_LISTS))) name = option->name;
    }
    if (!name) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL,
                      "`%s` would do nothing, as `purpose=lists` makes its model afresh and "
                      "chooses its own settings",
                      name);
}

void quern_clear_unused(quern_train_options *settled)
{
    for (size_t i = 0; i < QUERN_LENGTH(rows); i++) {
        const double nothing = isnan(rows[i].unset) ? NAN : 0;
        if (why_unused(rows[i].needs, settled)) store(settled, &rows[i], nothing, nothing);
    }
}
