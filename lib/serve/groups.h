/* Capping how many of a list come from one group.
 *
 * A capped list is made in passes. Each searches for the best rows that could still join it, and
 * admits them in order. A pass that leaves the list short has filled a group, which the next bars.
 */
#ifndef QUERN_SERVE_GROUPS_H
#define QUERN_SERVE_GROUPS_H

#include "serve/top_n.h"

/* A list between passes. */
struct quern_capped {
    const quern_filter *filter; /* with or without groups */
    uint64_t *marks;            /* a thread's bit for each row, all 0 between calls */
    quern_match *matches;
    size_t count, top;
};

/* QUERN_EINVAL unless the filter's groups, if any, suit this side of the model. */
quern_status quern_groups_check(const quern_model *model, quern_side side,
                                const quern_filter *filter, quern_error *err);

/* How many rows a pass should find for a list that lacks `lacking`, so that one pass is often
 * enough. */
size_t quern_capped_depth(const quern_filter *filter, size_t lacking);

/* Bars, in a search that has just been started, what can no longer join the list. */
void quern_capped_bar(const struct quern_capped *list, struct quern_search *search);

/* Adds the matches of a finished search, which may lie right behind the list's own. Returns whether
 * the list is complete. */
bool quern_capped_admit(struct quern_capped *list, const struct quern_search *search);

#endif
