/* What a factor model says about itself: enough to score, to fold in and to resume.
 *
 * The score of user u and item i is  z = mean + b[u] + b[i] + p[u].p[i],  in the units of the data.
 *
 * Steps and penalties mean the same on any rating scale, as they apply to standardized quantities:
 * values, scores and biases over `scale`, and factors over its square root. In those units training
 * minimizes the sum of the ratings' losses plus, for each user and item with n ratings,
 *
 *     (l2 n + shrink) |p|^2 / 2  +  l1 n |p|_1  +  (bias_l2 n + bias_shrink) b^2 / 2.
 *
 * Gibbs sampling instead averages over a posterior, and its penalties only resemble its priors. */
#ifndef QUERN_MODEL_SPEC_H
#define QUERN_MODEL_SPEC_H

#include <quern/core.h>

QUERN_BEGIN_DECLS

/* For a value r, with y = 1 where r >= threshold and -1 otherwise. The numbers are stored in files.
 */
typedef enum quern_loss {
    QUERN_LOSS_AUTO = 0,          /* in options only: chosen from the data and the solver */
    QUERN_LOSS_SQUARED = 1,       /* (r - z)^2 / 2 */
    QUERN_LOSS_ABSOLUTE = 2,      /* |r - z| */
    QUERN_LOSS_KL = 3,            /* r log(r / z) - r + z */
    QUERN_LOSS_LOGISTIC = 4,      /* log(1 + exp(-y z)) */
    QUERN_LOSS_HINGE = 5,         /* max(0, 1 - y z) */
    QUERN_LOSS_SQUARED_HINGE = 6, /* max(0, 1 - y z)^2 / 2 */
    QUERN_LOSS_BPR = 7,           /* log(1 + exp(z' - z)), z' being a random item's score */
    QUERN_LOSS_CONFIDENCE = 8     /* c (seen - z)^2 / 2 over all pairs, c growing with r */
} quern_loss;

typedef enum quern_solver {
    QUERN_SOLVER_AUTO = 0, /* in options only: ALS for implicit data, else SGD */
    QUERN_SOLVER_SGD = 1,
    QUERN_SOLVER_ALS = 2,
    QUERN_SOLVER_GIBBS = 3 /* Bayesian: it learns its priors, and has no penalties */
} quern_solver;

enum { QUERN_MAX_RANK = 1024 };

typedef struct quern_model_spec {
    size_t size;
    uint32_t rank;
    quern_loss loss;
    quern_solver solver;
    bool biases;      /* if not, they are all 0 */
    bool nonnegative; /* factors are kept at 0 or above */
    bool clip;        /* predictions, but not rankings, stay within [min, max] */
    double mean, scale;
    double data_mean; /* stands for mean + p.q if an id is unknown; not 0 where factors supply it */
    double min, max;  /* of the training values */
    double threshold; /* for the three binary losses */
    double confidence; /* for QUERN_LOSS_CONFIDENCE: how fast c grows */
    double rival_skew; /* for QUERN_LOSS_BPR: how much more often popular items are drawn */
    double l2[2], shrink[2], l1[2], bias_l2[2], bias_shrink[2]; /* by quern_side */
    uint64_t seed;
    uint64_t ratings; /* how many it was trained on */
    uint32_t epochs;  /* how many went into these factors */
} quern_model_spec;

/* The name that the command uses, such as "squared-hinge": a static string, or NULL for a number
 * that is no loss or solver. Safe from any thread. */
const char *quern_loss_name(quern_loss loss);
const char *quern_solver_name(quern_solver solver);

/* Whether a loss sorts values into two classes by `threshold`, and whether it orders items. With
 * any other loss, scores are predicted values. Safe from any thread. */
bool quern_loss_is_binary(quern_loss loss);
bool quern_loss_ranks(quern_loss loss);

QUERN_END_DECLS
#endif
