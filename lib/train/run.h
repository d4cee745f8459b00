/* One set of factors being trained, by either solver, an epoch at a time. */
#ifndef QUERN_TRAIN_RUN_H
#define QUERN_TRAIN_RUN_H

#include "solvers/als/als.h"
#include "solvers/sgd/sgd.h"

struct quern_run {
    const struct quern_trainer *trainer;
    quern_train_options settled;
    quern_model_spec spec;
    struct quern_sample sample;
    struct quern_trainer narrowed; /* for BPR on a sample: `trainer`, with only its counts */
    quern_ratings_info narrowed_info;
    uint32_t *narrowed_counts[2];
    struct quern_factors factors;
    struct quern_sgd *sgd;
    struct quern_als *als;
    uint32_t epochs; /* done */
    double deadline;
};

/* Trains on what `sample` keeps. Release the run after a failure too, and do not move it. */
quern_status quern_run_init(struct quern_run *run, const struct quern_trainer *trainer,
                            const quern_train_options *settled, const struct quern_sample *sample,
                            quern_error *err);
void quern_run_release(struct quern_run *run);

/* Frees all but the factors, after the last epoch. */
void quern_run_end(struct quern_run *run);

/* Runs the next of `planned` epochs, or what fits before the deadline, and fills in the report but
 * for validation and saving. Fails with QUERN_EDIVERGED, among others. */
quern_status quern_run_epoch(struct quern_run *run, uint32_t planned, quern_epoch *report,
                             quern_error *err);

#endif
