/* How well a model does on held-out ratings. docs/metrics.md gives the formulas.
 *
 * Files are matched by id. Threads may share the model and the ratings, and results do not depend
 * on the number of threads. Set a result's `size` to sizeof the struct before passing it. Both
 * calls fail with QUERN_EINVAL, QUERN_ENOMEM, QUERN_ECORRUPT or QUERN_ECANCELLED. */
#ifndef QUERN_METRICS_H
#define QUERN_METRICS_H

#include <quern/model.h>
#include <quern/ratings.h>
#include <quern/recommend.h>

QUERN_BEGIN_DECLS

typedef struct quern_eval_options {
    size_t size;
    /* Values from here up are relevant, or positive. NAN, the default, means a binary model's own
     * threshold; with other models every rating is then relevant, or in implicit data every one
     * above 0. */
    double threshold;
    /* The training data, whose pairs are left out of the rankings, as are those that the model
     * stores. May be NULL. */
    const quern_ratings *exclude;
    uint32_t top;     /* the length of the lists (default 10) */
    bool whole_order; /* also find AUC and the percentile rank, which take longer (default: yes) */
    unsigned threads; /* 0: the default */
    quern_progress_fn progress;
    void *progress_user;
    /* Which items are ranked; may be NULL, and may have no groups. A held-out item that it does not
     * allow is not relevant. Errors are not affected. */
    const quern_filter *filter;
    /* The filter's candidates by id; may be NULL. A held-out item that the model lacks is a miss if
     * it is among these. Otherwise it is taken not to be a candidate. */
    const quern_id *candidate_ids;
    size_t candidate_id_count;
} quern_eval_options;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_eval_options_init(quern_eval_options *options, size_t size);

/* Means over the ratings. A figure that does not apply is NAN. */
typedef struct quern_value_figures {
    double rmse, mae; /* not for binary or implicit models, whose scores are not values */
    double log_loss;  /* for binary models */
    double accuracy;  /* for binary models, or given a threshold */
    double kl;        /* for models trained with that loss */
} quern_value_figures;

typedef struct quern_value_metrics {
    size_t size;
    uint64_t ratings;
    uint64_t unknown_users, unknown_items; /* ratings whose user, or item, the model lacks */
    uint64_t unknown;                      /* ratings with either */
    uint64_t overlap;                      /* ratings whose pair is excluded; they still count */
    quern_value_figures model;
    quern_value_figures baseline; /* of a constant: the model's mean, or the commoner class */
    double
        rmse_error; /* the standard error of the model's RMSE; NAN without one, or for one rating */
} quern_value_metrics;

/* Compares the model's predictions with the values of `data`. */
quern_status quern_eval_values(const quern_model *model, const quern_ratings *data,
                               const quern_eval_options *options, quern_value_metrics *out,
                               quern_error *err);

/* Means over the users, but for coverage. */
typedef struct quern_ranking_figures {
    double precision, recall, ndcg, map, hit_rate; /* at `top` */
    double auc, percentile_rank;                   /* NAN without `whole_order` */
    double coverage;                               /* the share of items that are in some list */
} quern_ranking_figures;

typedef struct quern_ranking_metrics {
    size_t size;
    uint64_t users;         /* who have a relevant pair */
    uint64_t unknown_users; /* of those, absent from the model: they get the best items overall */
    uint64_t relevant;      /* pairs */
    uint64_t unknown_items; /* of those, with an item that the model lacks: misses */
    uint64_t overlap;       /* further relevant pairs that are excluded, and so left out */
    quern_ranking_figures model;
    quern_ranking_figures baseline; /* of ranking by the number of training ratings */
    /* Of ranking by that number with recent ratings counting most, from the times of `exclude` or
     * else from a trend that the model stores. All NAN if there is neither. */
    quern_ranking_figures trending;
    double ndcg_error; /* the standard error of the model's NDCG; NAN for one user */
    uint64_t filtered; /* further relevant pairs whose item the filter does not allow */
} quern_ranking_metrics;

/* Ranks all of the model's items for each user of `data`, and finds where that user's relevant
 * items fall. Ties never favour them. Data with no relevant pair is QUERN_EINPUT. */
quern_status quern_eval_ranking(const quern_model *model, const quern_ratings *data,
                                const quern_eval_options *options, quern_ranking_metrics *out,
                                quern_error *err);

QUERN_END_DECLS
#endif
