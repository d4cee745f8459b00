/* A way to fit a model. Each has a folder here, and a line in QUERN_SOLVERS (model/spec.h). */
#ifndef QUERN_SOLVERS_SOLVER_H
#define QUERN_SOLVERS_SOLVER_H

#include "solvers/problem.h"

struct quern_run;

/* The functions after `epoch` may be NULL. */
struct quern_solver_table {
    bool takes_steps;        /* so `lr` and its kin apply, and a run that diverges may restart */
    bool is_worth_searching; /* on a small set, nearby penalties and steps often do better */
    /* It averages draws from a posterior. So it takes features but no penalties, draws its own
     * start, and its last epoch is its best. */
    bool samples;
    quern_loss implicit_loss; /* its default for implicit data */
    double hopeless_loss;     /* a mean standardized loss from which a run counts as diverged, */
    const char *remedy;       /* and what to do then */

    bool (*fits)(const struct quern_loss_traits *loss);
    /* Settles the auto options that it cares about (solvers/defaults.h). */
    quern_status (*choose_defaults)(const struct quern_problem *problem,
                                    quern_train_options *options, quern_error *err);
    /* Improves run->factors by epoch report->epoch of report->epochs, or by what fits before
     * run->deadline. Sets the report's updates, times and mean standardized train_loss. */
    quern_status (*epoch)(struct quern_run *run, quern_epoch *report, quern_error *err);

    /* Sets run->state. The factors hold their usual start, which it may replace. */
    quern_status (*start)(struct quern_run *run, quern_error *err);
    /* Brings run->factors up to date, if `epoch` leaves that for when they are looked at. */
    void (*show)(struct quern_run *run);
    /* What a checkpoint needs besides the factors and options. Returns how many numbers that is,
     * and stores them unless `state` is NULL. */
    size_t (*save)(const struct quern_run *run, double *state);
    /* Takes those back, after `start`. They are finite, but come from a file. */
    quern_status (*restore)(struct quern_run *run, const double *state, size_t count,
                            quern_error *err);
    /* Turns run->factors into the result after the last epoch, and may set run->posterior. */
    quern_status (*finish)(struct quern_run *run, quern_error *err);
    /* Frees run->state, also after `start` has failed. */
    void (*free)(struct quern_run *run);
};

#define QUERN_DECLARE_SOLVER(number, name)                                                         \
    extern const struct quern_solver_table quern_##name##_solver;
QUERN_SOLVERS(QUERN_DECLARE_SOLVER)

/* `solver` must have a name, and not be auto. */
const struct quern_solver_table *quern_solver_table(quern_solver solver);

#endif
