/* The periods in which each user rated something: sittings, or else whole days. */
#ifndef QUERN_SOLVERS_GIBBS_PERIODS_H
#define QUERN_SOLVERS_GIBBS_PERIODS_H

#include "ratings/csr.h"
#include "ratings/scan.h"

struct quern_periods {
    uint64_t count, days; /* 0 if time plays no part */
    uint64_t *starts;     /* [users + 1]: each user's first period */
    int32_t *sittings;    /* [count], rising within a user; for a whole day, its first */
    uint32_t *places[2];  /* for each rating of a side's CSR, its period */
};

/* `ratings` are by side, and were gathered from `data`. Finds no periods where their biases could
 * not be told from the noise or from the users' own. Release them after a failure too. */
quern_status quern_periods_find(struct quern_periods *periods, const struct quern_scan *data,
                                const struct quern_csr *const ratings[2], quern_error *err);
void quern_periods_release(struct quern_periods *periods);

#endif
