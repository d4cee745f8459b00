/* Training a network by subsampled Newton-CG, SGD or Adam.
 *
 * With l training images, the objective is |weights|^2 / (2 c l) plus the mean loss. An
 * "iteration" is one Newton step, or one epoch of SGD or Adam. */
#ifndef QUERN_NETWORK_TRAIN_H
#define QUERN_NETWORK_TRAIN_H

#include <quern/core.h>
#include <quern/images.h>
#include <quern/network.h>
#include <quern/network_evaluator.h>

#include <stddef.h>
#include <stdint.h>

QUERN_BEGIN_DECLS

typedef enum quern_optimizer {
    QUERN_OPTIMIZER_AUTO = 0, /* that of the run which the network holds, else Newton */
    QUERN_OPTIMIZER_NEWTON = 1,
    QUERN_OPTIMIZER_SGD = 2,
    QUERN_OPTIMIZER_ADAM = 3
} quern_optimizer;

/* Why a run that did not fail ended. The last two mean that it can make no more progress. */
typedef enum quern_network_ending {
    QUERN_NETWORK_FINISHED = 0,   /* it did all its iterations */
    QUERN_NETWORK_NO_DESCENT = 1, /* Newton's direction does not descend */
    QUERN_NETWORK_NO_STEP = 2     /* the line search found no step that lowers the objective */
} quern_network_ending;

/* One iteration's figures. Those that do not apply are NaN, or 0 for counts. */
typedef struct quern_network_iteration {
    size_t size;
    uint64_t iteration; /* from 1, counting those of a continued run */
    uint64_t planned;   /* the number of the last one */
    double seconds;     /* since the call began */
    double objective;   /* loss plus penalty */
    /* On the training set: after the step for Newton, otherwise averaged over the epoch. */
    double loss, accuracy;
    double valid_loss, valid_accuracy;
    double step; /* the line search's step, or the learning rate at the epoch's end */
    double gradient_norm, damping, ratio; /* Newton; `ratio` is actual over predicted decrease */
    uint32_t cg_steps;                    /* Newton */
    bool best;                            /* these weights are now the ones kept */
} quern_network_iteration;

/* Called on the calling thread after each iteration. Returning false cancels the run. */
typedef bool (*quern_network_iteration_fn)(const quern_network_iteration *iteration, void *user);

typedef struct quern_network_train_options {
    size_t size;
    quern_optimizer optimizer;
    quern_network_loss loss; /* default: the continued run's, else cross-entropy for SGD and Adam
                              * on labels, else squared */
    /* How many more to do. 0: what remains of an unfinished run, else 100 for Newton and 10
     * epochs otherwise. */
    uint64_t iterations;
    double c;      /* 0: 0.01 for Newton, otherwise no penalty, which INFINITY also gives */
    uint64_t seed; /* of the samples and the order of batches (default 1) */
    bool restart;  /* start the optimizer afresh from the network's weights */
    const quern_images *valid; /* keep the weights with the best accuracy on these, then loss */

    /* Newton. Each optimizer reads only its own group. */
    uint64_t sample_size;       /* images in the Gauss-Newton matrix; 0: 5%, rounded up */
    double cg_tolerance;        /* residual over gradient norm (default 0.1) */
    uint32_t cg_steps;          /* at most (default 250) */
    double damping;             /* Levenberg-Marquardt's first lambda (default 1) */
    double damping_drop;        /* its factor after a good step (default 2/3) */
    double damping_boost;       /* and after a poor one (default 3/2) */
    double sufficient_decrease; /* share of the slope that a step must achieve (default 1e-4) */
    quern_products products;
    uint64_t memory; /* bytes for the linearization (default 1 GiB) */

    /* SGD and Adam */
    uint32_t batch_size; /* default 128 */
    double lr;           /* 0: 0.01 for SGD, 0.001 for Adam */
    double decay;        /* the rate is divided by 1 + decay * batches done (default 0) */
    double momentum;     /* SGD's, and Adam's beta1 (default 0.9) */
    /* An epoch's result is the mean of the weights over this share of its last steps, which removes
     * much of their noise. The next epoch goes on from the last step's. (Default 0.25; 0: none.) */
    double averaging;

    const char *checkpoint;    /* a path to save the network to between iterations, or NULL */
    double checkpoint_seconds; /* the least time between two saves (default 60) */

    unsigned threads; /* 0: default */

    /* Each may be NULL, and gets `user`. */
    quern_progress_fn progress;
    quern_network_iteration_fn on_iteration;
    void *user;

    uint64_t limit; /* train on only the first so many images; 0: all. `valid` is used whole. */
} quern_network_train_options;

/* Set `size` to sizeof the struct before passing it. */
typedef struct quern_network_train_result {
    size_t size;
    quern_network_ending ending; /* meaningful on QUERN_OK */
    quern_optimizer optimizer;   /* the settings that were used */
    quern_network_loss loss;
    uint64_t iterations;          /* finished by this call */
    quern_network_iteration kept; /* `iteration` is 0 if the weights are still those it was given */
} quern_network_train_result;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_network_train_options_init(quern_network_train_options *options, size_t size);

/* The optimizer of the run that `network` holds, or QUERN_OPTIMIZER_AUTO if it holds none. Never
 * fails. Threads may share the network. */
quern_optimizer quern_network_optimizer(const quern_network *network);

/* Sets the preprocessing of a new network from its training images: pixels are divided by 255 (by
 * their largest magnitude if that is above 255 or at most 32) and the mean image is subtracted.
 * `progress` may be NULL. Fails with QUERN_EINPUT (the images do not suit the network),
 * QUERN_ECORRUPT, QUERN_ENOMEM or QUERN_ECANCELLED, changing nothing. Needs the network alone;
 * threads may share `images`. */
quern_status quern_network_fit_preprocessing(quern_network *network, const quern_images *images,
                                             quern_progress_fn progress, void *user,
                                             quern_error *err);

/* The same from just these samples, which can also fail with QUERN_EINVAL. */
quern_status quern_network_fit_preprocessing_to(quern_network *network,
                                                const quern_samples *samples,
                                                quern_progress_fn progress, void *user,
                                                quern_error *err);

/* Trains `network` in place on `images`, which have labels or targets. A network without labels
 * takes theirs. If the network holds a run with the same optimizer and loss, that run continues:
 * with the same options, threads and kernels, it ends in the same bits as an unbroken one.
 *
 * Fails with QUERN_EDIVERGED (the loss or a weight is no longer finite), QUERN_ECANCELLED,
 * QUERN_EINVAL, QUERN_EINPUT, QUERN_ECORRUPT, QUERN_ENOMEM or QUERN_EIO (the checkpoint). Even then
 * `result` (may be NULL) is filled and the network holds the best weights so far, ready to be
 * saved. Needs the network alone; threads may share the images. */
quern_status quern_network_train(quern_network *network, const quern_images *images,
                                 const quern_network_train_options *options,
                                 quern_network_train_result *result, quern_error *err);

QUERN_END_DECLS

#endif
