/* Training a factor model. docs/training.md explains the options and how they are chosen.
 *
 * Any number of trainings may run at once, and may share their ratings and earlier model. Callbacks
 * run on the calling thread. */
#ifndef QUERN_TRAIN_H
#define QUERN_TRAIN_H

#include <quern/blend.h>
#include <quern/features.h>
#include <quern/model.h>
#include <quern/ratings.h>

QUERN_BEGIN_DECLS

/* In an integer or real option marked "auto": let quern choose. It is their default.
 *
 * An option that the loss, the solver or the model has no use for, such as `lr` under ALS, must be
 * auto or 0 (NAN for `threshold`), and settles to that 0 or NAN. */
#define QUERN_AUTO (-1)

enum { QUERN_MAX_BATCH_SIZE = 16384, QUERN_MAX_RIVAL_SKEW = 100 };

/* What a model is for. Given a purpose, quern chooses the model and its settings by trying them on
 * held-out data, and refuses the options that would set them. */
typedef enum quern_purpose {
    QUERN_FOR_NOTHING = 0, /* one factor model, as the options describe it */
    QUERN_FOR_LISTS = 1,   /* each user's next items: a blend, as in quern/blend.h */
    QUERN_FOR_RATINGS = 2  /* values: Gibbs sampling, or SGD where that proves better */
} quern_purpose;

typedef enum quern_schedule {
    QUERN_SCHEDULE_HOGWILD = 0, /* no locks and no waiting; runs differ a little */
    QUERN_SCHEDULE_STRATA = 1   /* the same seed and kernels give the same bytes */
} quern_schedule;

/* How the step goes from `lr` in the first epoch to `final_lr` in the last. */
typedef enum quern_decay {
    QUERN_DECAY_AUTO = 0, /* linear, or that of a checkpoint; it stays so under ALS */
    QUERN_DECAY_LINEAR = 1,
    QUERN_DECAY_EXPONENTIAL = 2,
    QUERN_DECAY_CONSTANT = 3 /* it stays at `lr` */
} quern_decay;

/* A loss is the mean over ratings, in the data's units, and for the squared loss the root of that.
 * For the BPR and confidence losses, a held-out loss is 1 - NDCG@10. */
typedef struct quern_epoch {
    size_t size;
    uint32_t epoch, epochs; /* from 1; how many are planned */
    uint64_t updates;
    double train_loss; /* of each rating just before its update; NAN without updates */
    double valid_loss; /* NAN without validation data */
    double seconds;    /* since the call began */
    /* This epoch's seconds. The first three are means over the threads. */
    double decode, update, wait, evaluate, save;
} quern_epoch;

typedef enum quern_warning_kind {
    QUERN_WARNING_STRAYS = 1,      /* stray values were pulled in; see quern_ratings_strays() */
    QUERN_WARNING_NO_GAIN = 2,     /* the model is no better than its biases or a baseline */
    QUERN_WARNING_SMALL_PART = 3,  /* `from` has seen far more ratings than the data holds */
    QUERN_WARNING_OTHER_DATA = 4,  /* `from` is a checkpoint of other data, so it is not resumed */
    QUERN_WARNING_PLAIN_MODEL = 5, /* QUERN_FOR_RATINGS chose SGD, so the model has no spreads */
    QUERN_WARNING_SMALL_VALID = 6  /* `valid` is too small to choose a blend by, and is not used */
} quern_warning_kind;

/* A reason to doubt a run that succeeds. Valid during the callback. */
typedef struct quern_warning {
    size_t size;
    quern_warning_kind kind;
    const char *message;       /* one line, with the likely cause */
    const quern_ratings *data; /* that it is about: the training data, or `valid` */
} quern_warning;

typedef struct quern_train_options quern_train_options;

struct quern_train_options {
    size_t size;

    /* The model. quern/model_spec.h defines these; arrays are indexed by quern_side. */
    quern_loss loss;
    quern_solver solver;
    int32_t rank;                      /* auto; 0 fits the biases alone */
    int32_t biases, nonnegative, clip; /* auto, 0 or 1 */
    double threshold;                  /* NAN, the default: between the values */
    double confidence;                 /* auto */
    double l2[2], shrink[2], l1[2], bias_l2[2], bias_shrink[2]; /* auto */

    /* The run. */
    int32_t epochs;      /* auto */
    double lr, final_lr; /* auto */
    quern_decay decay;
    double damping;      /* auto; an id with n ratings steps by lr / sqrt(1 + damping n) */
    double deviation;    /* auto; of the initial factors */
    int32_t bias_rounds; /* auto; exact solves of the biases before the first epoch */
    double rival_skew;   /* auto; BPR draws an item by 1 + this * its ratings / their mean */
    quern_schedule schedule;
    uint32_t batch_size; /* ratings scored before any is applied; 0: the kernels' own, up to 16 */
    bool search;         /* on a small set, try auto options on a held-out slice (default: yes) */
    uint64_t seed;       /* default 1 */
    unsigned threads;    /* 0: the default */
    double time_budget;  /* seconds for the whole call; 0: no limit */
    bool drop_pages;     /* give the pages of a mapped file back as training goes */
    bool keep_seen;      /* store each user's items in the model */

    /* Early stopping: the best epoch on `valid`, which must share ids with the data, is kept. */
    const quern_ratings *valid; /* may be NULL */
    int32_t patience;           /* auto; epochs without a better one before stopping; 0: never */

    /* A model to continue, or a checkpoint to resume; may be NULL. Auto options follow it. */
    const quern_model *from;
    bool drop_absent; /* leave out its ids that the data lacks */

    /* Where to save the state after an epoch, at most every `checkpoint_seconds` (default 60). */
    const char *checkpoint; /* may be NULL */
    double checkpoint_seconds;

    /* Each may be NULL. `on_start` gets the options with nothing left to choose, which can be
     * passed again to repeat the run. It is called again if an automatic step proves too large and
     * the run starts over. */
    quern_progress_fn progress;
    void (*on_start)(const quern_train_options *settled, void *user);
    void (*on_epoch)(const quern_epoch *epoch, void *user);
    void *user;

    bool no_mean;     /* the score is the factors' product alone, with no mean and no biases */
    bool keep_strays; /* train on stray values as they are, not as the nearest ordinary value */
    void (*on_warning)(const quern_warning *warning, void *user); /* may be NULL */

    /* By quern_side; each may be NULL. Ids that have features but no ratings join the model. */
    const quern_features *features[2];

    /* Ratings take what QUERN_SOLVER_GIBBS does, and docs/ratings.md describes both.
     * Lists take `rank`, `valid`, `seed`, `threads`, `time_budget` and `progress` too, and the same
     * seed gives the same bytes. They learn most from data that keeps every event and its time
     * (QUERN_DUPLICATES_KEEP). There are no epochs, so `on_start` and `on_epoch` are not called. */
    quern_purpose purpose;
    quern_hold_out hold_out; /* for lists */
    bool repeats;            /* for lists: they may offer again what the user has had */

    /* Auto; the part of `l2` and `shrink` that SGD's steps pay. The model records them whole. */
    double penalty_share;
};

typedef enum quern_train_ending {
    QUERN_TRAIN_FINISHED = 0,
    QUERN_TRAIN_STOPPED_EARLY = 1, /* the validation loss stopped improving */
    QUERN_TRAIN_OUT_OF_TIME = 2
} quern_train_ending;

/* Set `size` to sizeof the struct before passing it. */
typedef struct quern_train_result {
    size_t size;
    quern_train_ending ending;
    uint32_t epochs, kept_epoch;   /* the last one run, and the one whose factors were kept */
    double train_loss, valid_loss; /* of the kept epoch, as in quern_epoch */
} quern_train_result;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_train_options_init(quern_train_options *options, size_t size);

/* ---- Options by name, for bindings and front ends. All of this is safe from any thread. ---- */

typedef enum quern_option_type {
    QUERN_OPTION_SWITCH = 0, /* 0 or 1 */
    QUERN_OPTION_INTEGER = 1,
    QUERN_OPTION_REAL = 2,
    QUERN_OPTION_SIDES = 3, /* two reals, by quern_side */
    QUERN_OPTION_CHOICE = 4
} quern_option_type;

typedef enum quern_option_topic {
    QUERN_TOPIC_MODEL = 0,
    QUERN_TOPIC_RUN = 1,
    QUERN_TOPIC_CALL = 2 /* only some of the calls below have a use for it */
} quern_option_topic;

/* A field of quern_train_options. All are described but the seed, threads, pointers and
 * callbacks. Descriptions are static, and later releases may add to their end. */
typedef struct quern_option {
    const char *name; /* of the field */
    size_t offset, width;
    quern_option_type type;
    quern_option_topic topic;
    unsigned needs; /* the library's own record of the runs that it applies to */
    double unset;   /* its default: QUERN_AUTO, NAN, or an ordinary value */
    double min, max;
    bool above_min; /* `min` means that the option is not used, so nobody need ask for it */
    const char *help, *help_off; /* phrases; for a switch, what 1 and 0 do, NULL for its default */
    const char *(*choice)(int value); /* the name of each value from `min` up, then NULL */
} quern_option;

/* The option with this number, from 0, or this name; NULL if there is none. */
const quern_option *quern_train_option_at(size_t index);
const quern_option *quern_train_option_named(const char *name);

/* Both take two values, which are equal but for QUERN_OPTION_SIDES. Setting fails with QUERN_EINVAL
 * if a value is out of range, or `options` is from a release that lacks the field. */
void quern_train_option_get(const quern_train_options *options, const quern_option *option,
                            double values[2]);
quern_status quern_train_option_set(quern_train_options *options, const quern_option *option,
                                    const double values[2], quern_error *err);

/* Whether the option is needed to repeat a run with the settled options that `on_start` gets. */
bool quern_train_option_matters(const quern_train_options *settled, const quern_option *option);

/* ---- Training ---- */

/* Trains a model in memory. On QUERN_OK the caller owns *out, which needs none of the arguments
 * any more, and releases it with quern_model_close(). `result` may be NULL. Fails with
 * QUERN_EINVAL, QUERN_EINPUT (the values do not suit the loss, or `valid` shares no ids),
 * QUERN_ENOMEM, QUERN_ECORRUPT, QUERN_EDIVERGED, QUERN_ECANCELLED or, for a checkpoint, QUERN_EIO.
 */
quern_status quern_train(const quern_ratings *data, const quern_train_options *options,
                         quern_model **out, quern_train_result *result, quern_error *err);

enum { QUERN_MAX_FOLDS = 100 };

/* Deals the pairs into `folds` parts, at least 2, and sets losses[k] to the loss on part k of a
 * model trained on the others. Auto options are chosen once. It takes no `valid`, `from`,
 * `checkpoint` or time budget. Fails as quern_train() does, and with QUERN_EINPUT if there are too
 * few ratings. */
quern_status quern_cross_validate(const quern_ratings *data, const quern_train_options *options,
                                  uint32_t folds, double *losses, quern_error *err);

typedef enum quern_trial_outcome {
    QUERN_TRIAL_BEST = 0, /* so far */
    QUERN_TRIAL_NO_BETTER = 1,
    QUERN_TRIAL_DROPPED = 2, /* it fell behind, or ran out of time, before its last epoch */
    QUERN_TRIAL_DIVERGED = 3
} quern_trial_outcome;

/* Valid during the callback. */
typedef struct quern_trial {
    size_t size;
    uint32_t number; /* from 1, which is the defaults */
    const quern_train_options *options;
    quern_trial_outcome outcome;
    uint32_t epochs; /* that it ran */
    double loss;     /* held out, as in quern_epoch; NAN if it diverged */
    double seconds;
} quern_trial;

typedef void (*quern_trial_fn)(const quern_trial *trial, void *user);

/* Searches the auto options on `valid`, or else on a held-out tenth of `data`, and trains the
 * winner on all of `data`, within the time budget if there is one. `on_trial` may be NULL;
 * `on_start` and `on_epoch` follow the final training. `from` must be NULL. Otherwise as
 * quern_train(). */
quern_status quern_tune(const quern_ratings *data, const quern_train_options *options,
                        quern_trial_fn on_trial, quern_model **out, quern_train_result *result,
                        quern_error *err);

QUERN_END_DECLS
#endif
