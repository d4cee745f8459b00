/* Comparing a blend's items by the users who like both, and its users by the items.
 *
 * The measure is the cosine of two columns, or rows, of the matrix that neighbours are found from,
 * which discounts busy users and popular items. It is shrunk where they have little in common.
 * An id that has only features is compared by those. */
#ifndef QUERN_SERVE_COOCCURRENCE_H
#define QUERN_SERVE_COOCCURRENCE_H

#include "solvers/neighbours/pairs.h"

#include <quern/model.h>

/* What one id has in common with the others, in one thread's memory. */
struct quern_likeness {
    float *keys;      /* for each id: above 0 and below 1 if it is listed, and otherwise 0 */
    uint32_t *shared; /* likewise, how many users or items the two share */
    uint32_t *listed; /* [count]: those that share any, the id itself among them */
    size_t count;
};

struct quern_cooccurrence {
    struct quern_pairs_matrix pairs;
    struct quern_pairs_matrix tags; /* as quern_tags_matrix() makes it; zeroed without features */
    quern_side side;
    float *norms;                      /* of each id of the side */
    struct quern_likeness *likenesses; /* by worker */
    unsigned workers;
};

/* Reads all of the model's histories. Release the result after a failure too. */
quern_status quern_cooccurrence_init(struct quern_cooccurrence *all, const quern_model *model,
                                     quern_side side, const struct quern_job *job,
                                     quern_error *err);
void quern_cooccurrence_release(struct quern_cooccurrence *all);

/* The result lasts until this worker's next call. QUERN_NO_INDEX is like nothing. */
const struct quern_likeness *quern_cooccurrence_of(const struct quern_cooccurrence *all,
                                                   uint32_t index, unsigned worker);

#endif
