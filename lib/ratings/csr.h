/* Ratings regrouped from tiles into one list for each user, or each item. */
#ifndef QUERN_RATINGS_CSR_H
#define QUERN_RATINGS_CSR_H

#include "base/workers.h"
#include "ratings/sample.h"

struct quern_lists_request {
    const quern_ratings *data;
    quern_side side;
    uint32_t first_block, blocks; /* of that side of the grid; 0 blocks means all */
    struct quern_sample sample;
    const bool *wanted; /* by index; the others' lists are empty. NULL means all. */
    bool values;
    quern_progress_fn progress;
    void *progress_user;
};

struct quern_lists {
    uint32_t first, count; /* the indices that it has lists for */
    uint64_t *starts;      /* [count + 1] */
    uint32_t *lengths;     /* [count] */
    uint32_t *others;
    float *values;
};

struct quern_rated {
    size_t count;
    const uint32_t *others; /* rising indices on the other side, which may repeat */
    const float *values;    /* NULL unless they were requested */
};

/* Release the lists after a failure too. */
quern_status quern_lists_gather(struct quern_lists *lists,
                                const struct quern_lists_request *request,
                                struct quern_workers *workers, quern_error *err);
void quern_lists_release(struct quern_lists *lists);

/* An index that has no list, such as QUERN_NO_INDEX, has an empty one. */
static inline struct quern_rated quern_lists_at(const struct quern_lists *lists, uint32_t index)
{
    uint32_t row = index - lists->first;
    if (row >= lists->count) return (struct quern_rated){0};
    uint64_t start = lists->starts[row];
    return (struct quern_rated){lists->lengths[row], lists->others + start,
                                lists->values ? lists->values + start : NULL};
}

/* For qsort() and bsearch(). */
int quern_compare_indices(const void *a, const void *b);

#endif
