/* The losses and solvers that a model's spec can name. */
#ifndef QUERN_MODEL_SPEC_INTERNAL_H
#define QUERN_MODEL_SPEC_INTERNAL_H

#include <quern/model_spec.h>

/* Each solver's number and name. Its table (solvers/solver.h) is quern_NAME_solver, and a loss is
 * trained by default with the first one that fits it. */
#define QUERN_SOLVERS(X)                                                                           \
    X(QUERN_SOLVER_SGD, sgd)                                                                       \
    X(QUERN_SOLVER_ALS, als)                                                                       \
    X(QUERN_SOLVER_GIBBS, gibbs)

/* What a loss makes of a rating's value. */
enum quern_loss_target {
    QUERN_TARGET_VALUE, /* a number to predict */
    QUERN_TARGET_CLASS, /* one of two classes, by the threshold */
    QUERN_TARGET_RANK   /* a choice, which should rank above the other items */
};

struct quern_loss_traits {
    const char *name;
    enum quern_loss_target target;
    bool samples_negatives; /* each rating is set against a random item */
    bool all_pairs;         /* pairs without a rating count too, through a Gram matrix */
    bool log_odds;          /* a score is the logarithm of odds */
    bool positive;          /* scores must stay above 0, and values may not be below it */
    /* The derivative by the standardized score z, for the row solver. NULL for a quadratic loss,
     * which is solved by conjugate gradients. */
    float (*slope)(float target, float z);
};

/* `loss` must have a name. */
const struct quern_loss_traits *quern_loss_traits(quern_loss loss);

#endif
