/* Deciding which ratings a split holds out as its test set. */
#ifndef QUERN_RATINGS_HOLDOUT_H
#define QUERN_RATINGS_HOLDOUT_H

#include "ratings/scan.h"

struct quern_holdout {
    quern_split_method method;
    /* Of the ids and the seed, so that a pair's fate does not depend on the file's numbering. */
    uint64_t *hashes[2];
    int64_t first_time;
    uint64_t threshold;   /* by time or at random: the least key in the test set */
    uint32_t *held_items; /* leaving one out: by user, or QUERN_NO_INDEX */
    int64_t *held_times;  /* likewise; the item's earlier ratings stay for training */
};

/* `ids` are by side and index. Fails with QUERN_EINVAL if a set would be empty. Release the holdout
 * after a failure too. */
quern_status quern_holdout_choose(struct quern_holdout *holdout, const struct quern_scan *scan,
                                  const quern_split_options *options, const quern_id *const ids[2],
                                  quern_error *err);
void quern_holdout_release(struct quern_holdout *holdout);

/* Sets held[k] for each rating of a chunk, which has its times if the file does. */
void quern_holdout_mark(const struct quern_holdout *holdout, const struct quern_chunk *chunk,
                        bool *held);

#endif
