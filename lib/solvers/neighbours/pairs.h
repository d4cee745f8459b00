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
    uint32_t *places; /* in place of values, after transposing rows that have none */
};

/* Empty rows with room for `total` pairs. Release them after a failure too. */
quern_status quern_pair_rows_alloc(struct quern_pair_rows *rows, uint32_t count, uint64_t total,
                                   quern_error *err);
void quern_pair_rows_release(struct quern_pair_rows *rows);

/* A view of a matrix whose row r is [starts[r], ends[r]). */
struct quern_sparse_view {
    uint32_t rows, columns;
    const uint64_t *starts, *ends;
    const uint32_t *others;
    const float *values; /* may be NULL */
    const bool *wanted;  /* by row; NULL means all */
};

static inline struct quern_sparse_view quern_pair_rows_view(const struct quern_pair_rows *rows,
                                                            uint32_t columns, const bool *wanted)
{
    return (struct quern_sparse_view){rows->count,  columns,      rows->starts, rows->starts + 1,
                                      rows->others, rows->values, wanted};
}

/* Makes a row of each column, in which the old rows rise. Each pair has its value, or else its
 * place in the old row. Release the result after a failure too. */
quern_status quern_pair_rows_transpose(struct quern_pair_rows *to, struct quern_sparse_view from,
                                       const struct quern_job *job, quern_error *err);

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
