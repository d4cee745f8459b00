/* One set of factors being trained, by any solver, an epoch at a time. */
#ifndef QUERN_SOLVERS_RUN_H
#define QUERN_SOLVERS_RUN_H

#include "kernels/sgd.h"
#include "model/factors.h"
#include "model/posterior.h"
#include "solvers/solver.h"

struct quern_run {
    const struct quern_solver_table *solver;
    void *state;                  /* the solver's own */
    struct quern_problem problem; /* its scan yields only the run's sample */
    quern_train_options settled;
    quern_model_spec spec;
    struct quern_factors factors;
    struct quern_posterior *posterior; /* may be NULL */
    uint32_t epochs;                   /* done */
    double deadline;

    quern_ratings_info sample_info; /* where the problem's counts must be those of the sample */
    uint32_t *sample_counts[2];
};

/* Trains on what `sample` keeps. Release the run after a failure too, and do not move it. */
quern_status quern_run_init(struct quern_run *run, const struct quern_solver_table *solver,
                            const struct quern_problem *problem, const quern_train_options *settled,
                            const struct quern_sample *sample, quern_error *err);
void quern_run_release(struct quern_run *run);

/* Runs the next of `planned` epochs, or what fits before the deadline, and fills in the report but
 * for validation and saving. Fails with QUERN_EDIVERGED, among others. */
quern_status quern_run_epoch(struct quern_run *run, uint32_t planned, quern_epoch *report,
                             quern_error *err);

/* Call it before looking at the factors between epochs. */
void quern_run_show(struct quern_run *run);

/* A progress callback for an epoch, with the run as its `user`, that also cancels at the deadline.
 * The first epoch always finishes, since only then are the factors of any use. */
bool quern_run_may_go_on(const quern_progress *progress, void *user);

/* QUERN_OK if that deadline is why an epoch failed with `status`; otherwise the status. */
quern_status quern_run_excuse(const struct quern_run *run, quern_status status);

/* Makes the factors final, and frees the solver's state. */
quern_status quern_run_finish(struct quern_run *run, quern_error *err);

/* Factors of the run's shape, as the kernels score them. */
struct quern_sgd_model quern_kernel_model(const struct quern_run *run,
                                          const struct quern_factors *factors);

/* From start.c: sets the factors to random ones, or to those of an earlier model. */
quern_status quern_start_factors(const struct quern_run *run, quern_error *err);

#endif
