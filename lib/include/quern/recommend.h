/* Lists of the best items for users, and of the nearest neighbours of items or users.
 *
 * Lists are filtered first and then selected, so they are short only when too little is allowed.
 * They run from the highest score down, ties going to the lower index, and are exact: they do not
 * depend on the threads, or on which of the calls below made them.
 *
 * A user whom the model lacks, or has no ratings for, gets the best items overall: those with the
 * highest mean + bias, or if the model is implicit or has no biases, those with the most ratings,
 * whose number is then the score. To an implicit model, a user or item that had no value above 0
 * is unknown too, and such an item is never offered. A blend that has times offers what is
 * trending.
 *
 * Threads may share a model in all of these calls. Each may fail with QUERN_ECORRUPT, or with
 * QUERN_EINVAL for an index that does not exist. */
#ifndef QUERN_RECOMMEND_H
#define QUERN_RECOMMEND_H

#include <quern/model.h>
#include <quern/ratings.h>

QUERN_BEGIN_DECLS

typedef struct quern_match {
    uint32_t index; /* quern_model_id() gives its id */
    float score;
} quern_match;

/* Categories of a model's items or users, such as genres or brands. Threads may share them. */
typedef struct quern_groups quern_groups;

/* Puts members[i], an index of `side`, in the group called names[i]. A member may be in several
 * groups or in none; repeats and QUERN_NO_INDEX are passed over. The caller owns *out, which needs
 * neither array afterwards and suits this model alone. Also fails with QUERN_ENOMEM or
 * QUERN_ELIMIT. */
quern_status quern_groups_create(const quern_model *model, quern_side side, const uint32_t *members,
                                 const quern_id *names, size_t count, quern_groups **out,
                                 quern_error *err);

/* Accepts NULL. */
void quern_groups_free(quern_groups *groups);

/* What may appear in a list. The arrays hold the model's indices in any order; repeats and
 * QUERN_NO_INDEX are passed over, so the results of quern_model_find() serve as they are. */
typedef struct quern_filter {
    size_t size;
    const uint32_t *candidates; /* only these; NULL, the default, means all */
    size_t candidate_count;
    const uint32_t *blocked; /* never these */
    size_t blocked_count;
    uint32_t min_ratings; /* nothing that had fewer in training */
    bool include_seen;    /* allow the items that the model stores for the user, or the basket's */
    /* With groups, a list is made from the best down, passing over whatever belongs to a group that
     * has `per_group` (at least 1) in the list already. */
    const quern_groups *groups;
    uint32_t per_group;
} quern_filter;

/* Fills in the defaults; `size` is sizeof *filter. NULL stands for the defaults too. */
void quern_filter_init(quern_filter *filter, size_t size);

/* ---- Many lists, on several threads ---- */

typedef struct quern_list_options {
    size_t size;
    uint32_t top;                 /* the most in a list (default 10) */
    const quern_filter *filter;   /* may be NULL */
    const quern_ratings *exclude; /* a user is not offered the items paired with them here */
    unsigned threads;             /* 0: the default */
    quern_progress_fn progress;
    void *progress_user;
    bool skip_unknown; /* an unknown id gets an empty list, and is no error (default: no) */
    /* For quern_similar(): leave out neighbours with too few ratings for their factors to be
     * trusted, as far as the list stays full. docs/recommending.md gives the rule (default: no). */
    bool well_rated;
} quern_list_options;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_list_options_init(quern_list_options *options, size_t size);

typedef struct quern_list {
    quern_id id; /* whose list it is */
    bool known;  /* if not, these are the best items overall, or nothing */
    const quern_match *matches;
    size_t count;
} quern_list;

/* Receives each list in order, on the calling thread. The list lasts until it returns. Any other
 * status than QUERN_OK, with `err` (never NULL) filled, ends the call and is its result. */
typedef quern_status (*quern_list_fn)(const quern_list *list, void *user, quern_error *err);

/* Makes a list of items for each of `count` users, or for every user of the model if `users` is
 * NULL. Lists are handed over as they are made, and not kept. Also fails with QUERN_ENOMEM or
 * QUERN_ECANCELLED. */
quern_status quern_recommend(const quern_model *model, const quern_id *users, size_t count,
                             const quern_list_options *options, quern_list_fn receive, void *user,
                             quern_error *err);

/* The same with the others on `side` whose factors are nearest to those of each id, by cosine. The
 * filter holds indices of that side, and `exclude` must be NULL. If any of the ids is unknown no
 * list is made and the result is QUERN_ENOTFOUND, unless the options say `skip_unknown`. A model of
 * rank 0 is QUERN_EINPUT.
 *
 * A blend (quern/blend.h) of any rank reads all its histories, and lists first the ids that share
 * users or items with each, at scores above 0. Those by factors follow, at (cosine - 1) / 2. */
quern_status quern_similar(const quern_model *model, quern_side side, const quern_id *ids,
                           size_t count, const quern_list_options *options, quern_list_fn receive,
                           void *user, quern_error *err);

/* ---- One list, for a server ----
 *
 * A ranker is one thread's working memory for one model. The calls that take it run on the calling
 * thread and allocate nothing. Each stores up to `top` matches in `best`, and their number in
 * *count. */

typedef struct quern_ranker quern_ranker;

/* Items of a user whom the model need not know. */
typedef struct quern_basket {
    const uint32_t *items; /* QUERN_NO_INDEX is passed over */
    /* Finite, and in the units of the training data. NULL means that the user likes each item:
     * 1 to an implicit model, and the highest training value to any other. */
    const float *values;
    size_t count;
} quern_basket;

/* Makes a ranker for baskets of up to `basket_limit` items, which may be 0. The first ranker of a
 * model reads all of its items, and sets aside room for an 8-bit copy of their rows, which lasts as
 * long as the model. The caller owns *out, and releases it with quern_ranker_free() before closing
 * the model. Also fails with QUERN_ENOMEM. */
quern_status quern_ranker_create(const quern_model *model, size_t basket_limit, quern_ranker **out,
                                 quern_error *err);

/* Accepts NULL. */
void quern_ranker_free(quern_ranker *ranker);

/* For the user with this id. */
quern_status quern_rank_user(quern_ranker *ranker, quern_id user, const quern_filter *filter,
                             size_t top, quern_match *best, size_t *count, quern_error *err);

/* For a user with these `rank` factors and this bias, which must be finite. */
quern_status quern_rank_factors(quern_ranker *ranker, const float *factors, float bias,
                                const quern_filter *filter, size_t top, quern_match *best,
                                size_t *count, quern_error *err);

/* For the user whom quern_fold_in_user() makes of the basket, leaving out its items. With no known
 * item, the best items overall. */
quern_status quern_rank_basket(quern_ranker *ranker, const quern_basket *basket,
                               const quern_filter *filter, size_t top, quern_match *best,
                               size_t *count, quern_error *err);

/* Finds the `rank` factors and the bias that fit the basket best under the model's own loss and
 * penalties. A basket beyond the ranker's limit is QUERN_ELIMIT, and one whose values are too large
 * for the model is QUERN_EDIVERGED. */
quern_status quern_fold_in_user(quern_ranker *ranker, const quern_basket *basket, float *factors,
                                float *bias, quern_error *err);

QUERN_END_DECLS
#endif
