/* The users x items matrix that neighbours and spectral factors are both found from. */
#ifndef QUERN_SOLVERS_NEIGHBOURS_PAIRS_H
#define QUERN_SOLVERS_NEIGHBOURS_PAIRS_H

#include "model/blend/blend.h"

/* One side's view of it, in CSR. */
struct quern_pair_rows {
    uint32_t count;
    uint64_t *starts; /* [count + 1] */
    uint32_t *others;
    float *values;
};

/* Empty rows with room for `total` pairs; and filling such rows with the columns of others, or of
 * those with wanted[row]. */
quern_status quern_pair_rows_alloc(struct quern_pair_rows *rows, uint32_t count, uint64_t total,
                                   quern_error *err);
void quern_pair_rows_transpose(const struct quern_pair_rows *from, const bool *wanted,
                               struct quern_pair_rows *to);

struct quern_pairs_matrix {
    struct quern_pair_rows sides[2];
    float *popularity; /* [items]: the sum of each item's strengths */
};

/* A pair's value is its strength, scaled down for a busy user and for a popular item. Only the
 * newest `depth` items that a user likes count, which keeps the work linear. Release the pairs
 * after a failure too. */
quern_status quern_pairs_init(struct quern_pairs_matrix *pairs, const struct quern_blend *blend,
                              const struct quern_events *histories, size_t depth,
                              const struct quern_job *job, quern_error *err);
void quern_pairs_release(struct quern_pairs_matrix *pairs);

/* What a count of an item's users is multiplied by, on either end of a link. */
float quern_item_damping(float popularity);

#endif
