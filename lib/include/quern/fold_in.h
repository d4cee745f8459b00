/* Adding users and items to a model without training it again. quern/recommend.h does the same for
 * one user in memory. */
#ifndef QUERN_FOLD_IN_H
#define QUERN_FOLD_IN_H

#include <quern/features.h>
#include <quern/model.h>
#include <quern/ratings.h>

QUERN_BEGIN_DECLS

typedef struct quern_fold_in_options {
    size_t size;
    /* By quern_side: also solve for the ids that the model knows, from their ratings in the data
     * alone, which should then be all of their ratings (default: no). */
    bool refit[2];
    unsigned threads; /* 0: the default; the result does not depend on it */
    quern_progress_fn progress;
    void *progress_user;
    /* By quern_side; each may be NULL. They need a model that was trained with features of that
     * side. Ids that have only features are added too, and the ratings may then be NULL. */
    const quern_features *features[2];
} quern_fold_in_options;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_fold_in_options_init(quern_fold_in_options *options, size_t size);

/* Counts by quern_side. Set `size` to sizeof the struct before passing it. */
typedef struct quern_fold_in_report {
    size_t size;
    uint32_t added[2];
    uint32_t unsolved[2]; /* of those, rated only with other new ids: they score as if unknown */
    uint32_t refitted[2];
    uint32_t kept[2]; /* in the data, but known to the model and left as they were */
    /* For a blend: the events that were taken in; those of them whose pair the model had; and those
     * that were passed over, as the model had their pair from the same time or later. */
    uint64_t events, repeated_events, skipped_events;
    bool refreshed; /* its factors and links were found again */
} quern_fold_in_report;

/* Makes a model in memory that has the ids of both `model` and `data`. Each new user is fitted to
 * the items that the model knows, and then each new item to the users, under the model's own loss
 * and penalties, or its learned priors. Every other row is copied, and stored seen items gain those
 * of the data.
 *
 * A blend (quern/blend.h) instead takes the data into its histories, and works out its trends and
 * all its users again; and its factors and links too, once they lack 0.5% of the events. It keeps
 * its indices, needs no id in common, and refuses `refit`. The data must be of its kind, ratings or
 * counts, and have times if it has.
 *
 * The caller owns *out, which needs neither argument afterwards and has indices of its own.
 * `report` may be NULL. Threads may share the model and the data. Fails with QUERN_EINVAL,
 * QUERN_EINPUT (the two have no id in common, or the values do not suit the model's loss),
 * QUERN_ENOMEM, QUERN_ELIMIT, QUERN_ECORRUPT, QUERN_EDIVERGED or QUERN_ECANCELLED. */
quern_status quern_fold_in(const quern_model *model, const quern_ratings *data,
                           const quern_fold_in_options *options, quern_model **out,
                           quern_fold_in_report *report, quern_error *err);

QUERN_END_DECLS
#endif
