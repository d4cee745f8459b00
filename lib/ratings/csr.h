/* Ratings in compressed sparse rows (CSR): one row for each user, or for each item. */
#ifndef QUERN_RATINGS_CSR_H
#define QUERN_RATINGS_CSR_H

#include "base/workers.h"
#include "ratings/sample.h"

struct quern_csr_request {
    const quern_ratings *data;
    quern_side side;
    uint32_t first_block, blocks; /* of that side of the grid; 0 blocks means all */
    struct quern_sample sample;
    const bool *wanted; /* by index; the others' rows are empty. NULL means all. */
    bool values;
    quern_progress_fn progress;
    void *progress_user;
};

struct quern_csr {
    uint32_t first, count; /* the indices that it has rows for */
    uint64_t *starts;      /* [count + 1] */
    uint32_t *lengths;     /* [count] */
    uint32_t *others;
    float *values;
};

struct quern_csr_row {
    size_t count;
    const uint32_t *others; /* rising indices on the other side, which may repeat */
    const float *values;    /* NULL unless they were requested */
};

/* Release the matrix after a failure too. */
quern_status quern_csr_gather(struct quern_csr *csr, const struct quern_csr_request *request,
                              struct quern_workers *workers, quern_error *err);
void quern_csr_release(struct quern_csr *csr);

/* An index that has no row, such as QUERN_NO_INDEX, has an empty one. */
static inline struct quern_csr_row quern_csr_row(const struct quern_csr *csr, uint32_t index)
{
    uint32_t row = index - csr->first;
    if (row >= csr->count) return (struct quern_csr_row){0};
    uint64_t start = csr->starts[row];
    return (struct quern_csr_row){csr->lengths[row], csr->others + start,
                                  csr->values ? csr->values + start : NULL};
}

/* Fails with QUERN_ECORRUPT, for rows that outgrow the counts that the file states. */
quern_status quern_wrong_counts(const quern_ratings *data, quern_side side, quern_error *err);

/* For qsort() and bsearch(). */
int quern_compare_indices(const void *a, const void *b);

#endif
