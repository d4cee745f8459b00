/* One user's ranking figures, from a search in which the relevant items were barred.
 * docs/metrics.md gives the formulas. */
#ifndef QUERN_EVAL_FIGURES_H
#define QUERN_EVAL_FIGURES_H

#include "serve/top_n.h"

enum {
    QUERN_PRECISION,
    QUERN_RECALL,
    QUERN_NDCG,
    QUERN_NDCG_SQUARES,
    QUERN_MAP,
    QUERN_HITS,
    QUERN_AUC,
    QUERN_PERCENTILE,
    QUERN_FIGURES
};

struct quern_judged_user {
    size_t relevant, targets; /* the latter are the relevant items that the model knows */
    size_t negatives;
};

/* How many of the falling matches score at least `key`. */
size_t quern_count_down_to(const quern_match *falling, size_t count, float key);

/* Goes through the members that are barred, and returns how many there are. With `uncount`, it
 * takes them out of the targets' counts. */
size_t quern_pass_barred(const struct quern_search *search, bool uncount);

/* Adds to sums[] the figures of the whole order. */
void quern_figures_add_order(const struct quern_search *search,
                             const struct quern_judged_user *user, double *sums);

/* Adds to sums[] the figures of the first `top` places. */
void quern_figures_add_top(const struct quern_search *search, const struct quern_judged_user *user,
                           size_t top, double *sums);

/* Marks the list that recommending would give: the best of the negatives and the targets. */
void quern_mark_listed(const struct quern_search *search, size_t targets, uint64_t *listed);

#endif
