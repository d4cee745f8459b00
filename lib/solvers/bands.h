/* Handing the rows of one side to several threads, with a band of their ratings at a time. */
#ifndef QUERN_SOLVERS_BANDS_H
#define QUERN_SOLVERS_BANDS_H

#include "ratings/csr.h"

/* What is added up over the rows that were solved. */
struct quern_swept {
    uint64_t rows, ratings;
    double loss;
};

struct quern_bands {
    const struct quern_csr_request *ratings;
    const struct quern_csr *kept; /* all of those ratings, gathered before; or NULL */
    const char *phase;
    /* Solves the row with this index, in the library's floating-point mode, and adds to `sums`. */
    quern_status (*solve)(void *context, const struct quern_csr *csr, uint32_t index,
                          unsigned worker, struct quern_swept *sums, quern_error *err);
    void *context;
};

/* Holds a few million ratings at a time. */
quern_status quern_bands_solve(const struct quern_bands *bands, struct quern_workers *workers,
                               struct quern_swept *out, quern_error *err);

#endif
