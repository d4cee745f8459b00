/* Running a network: outputs, loss, gradients, Jacobians, products with them and tangent kernels.
 *
 * An evaluator owns the threads and the working memory. Each call uses the network's weights as
 * they are then, except for the products, which use those of the last quern_evaluator_linearize().
 * One thread at a time may use an evaluator; several evaluators may share a network. The same
 * call with the same number of threads and the same kernels gives the same bits.
 *
 * Below, J is the derivative of the samples' outputs by the parameters. As in PyTorch, the first
 * maximum of a pool wins and ReLU's slope at 0 is 0.
 *
 * Every call that takes samples or follows a linearization can fail with QUERN_EINVAL (the
 * samples do not exist or are not finite), QUERN_EINPUT (they do not suit the network, or lack the
 * labels that are needed), QUERN_ECORRUPT, QUERN_ENOMEM or QUERN_ECANCELLED. Its results are then
 * undefined and the evaluator remains usable. Arrays belong to the caller. */
#ifndef QUERN_NETWORK_EVALUATOR_H
#define QUERN_NETWORK_EVALUATOR_H

#include <quern/core.h>
#include <quern/images.h>
#include <quern/network.h>

#include <stddef.h>
#include <stdint.h>

QUERN_BEGIN_DECLS

typedef struct quern_evaluator quern_evaluator;

/* The loss of one sample with outputs z and targets t; a label stands for a one-hot t. */
typedef enum quern_network_loss {
    QUERN_NETWORK_LOSS_AUTO = 0,         /* that of the network's last training, else squared */
    QUERN_NETWORK_LOSS_SQUARED = 1,      /* |z - t|^2 */
    QUERN_NETWORK_LOSS_CROSS_ENTROPY = 2 /* -t . log softmax(z), for a t that sums to 1 */
} quern_network_loss;

/* What a linearization keeps of each sample. All three give the same products but for rounding. */
typedef enum quern_products {
    QUERN_PRODUCTS_AUTO = 0,        /* the fastest that fits the memory budget */
    QUERN_PRODUCTS_STORED = 1,      /* the forward pass and the layer Jacobians */
    QUERN_PRODUCTS_MATRIX_FREE = 2, /* the forward pass */
    QUERN_PRODUCTS_RECOMPUTED = 3   /* nothing: each product repeats the forward pass */
} quern_products;

/* The images to work on: part of a batch, or arrays of the caller's. */
typedef struct quern_samples {
    size_t size;
    uint64_t count; /* at least 1 */

    const quern_images *images;
    const uint64_t *indices; /* [count], in any order; or NULL for the run from `first` */
    uint64_t first;

    /* When `images` is NULL: */
    const void *pixels; /* [count][channels][height][width] */
    quern_pixel_type pixel_type;
    const int64_t *labels; /* [count], or NULL */
    const double *targets; /* [count][outputs], or NULL */
} quern_samples;

/* Describes all of `images`, or nothing yet if that is NULL; `size` is sizeof *samples. */
void quern_samples_init(quern_samples *samples, size_t size, const quern_images *images);

typedef struct quern_evaluator_options {
    size_t size;
    quern_network_loss loss;
    quern_products products;
    uint64_t
        memory; /* bytes for a linearization, a kernel or a chunk of a stream (default 1 GiB) */
    unsigned threads; /* 0: default */
    quern_progress_fn progress;
    void *progress_user;
} quern_evaluator_options;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_evaluator_options_init(quern_evaluator_options *options, size_t size);

/* On QUERN_OK the caller owns *out and frees it before closing `network`; otherwise *out is NULL.
 * Fails with QUERN_EINVAL or QUERN_ENOMEM. */
quern_status quern_evaluator_create(const quern_network *network,
                                    const quern_evaluator_options *options, quern_evaluator **out,
                                    quern_error *err);

/* Accepts NULL. */
void quern_evaluator_free(quern_evaluator *evaluator);

/* The loss that the evaluator computes, which is never QUERN_NETWORK_LOSS_AUTO. Never fails. */
quern_network_loss quern_evaluator_chosen_loss(const quern_evaluator *evaluator);

/* Fills outputs[count][outputs], and labels[count] with the label of each sample's first largest
 * output (its index if the network has no labels). Either may be NULL. */
quern_status quern_evaluator_predict(quern_evaluator *evaluator, const quern_samples *samples,
                                     double *outputs, int64_t *labels, quern_error *err);

/* Gives the mean loss, the share of samples whose label is predicted (NaN with targets that are
 * not all one-hot), and the mean loss's gradient[parameters]. Each may be NULL. No penalty is
 * included.
 *
 * A network without labels takes them as 0, 1, ..., unless they come from a batch that has as
 * many classes as it has outputs: those stand for the outputs in rising order. */
quern_status quern_evaluator_loss(quern_evaluator *evaluator, const quern_samples *samples,
                                  double *loss, double *accuracy, double *gradient,
                                  quern_error *err);

/* Fixes the samples and the weights for the three products below, until the next call of this
 * function; after a failure there is no linearization. What `samples` points to must stay as it
 * is meanwhile; the weights may change. *chosen (may be NULL) says what was kept. Fails with
 * QUERN_ENOMEM if the options insist on products that exceed the budget. */
quern_status quern_evaluator_linearize(quern_evaluator *evaluator, const quern_samples *samples,
                                       quern_products *chosen, quern_error *err);

/* out[count][outputs] = J v, for v[parameters]. */
quern_status quern_evaluator_jv(quern_evaluator *evaluator, const double *v, double *out,
                                quern_error *err);

/* out[parameters] = J' u, for a vector u[count][outputs]. */
quern_status quern_evaluator_jtv(quern_evaluator *evaluator, const double *u, double *out,
                                 quern_error *err);

/* out[parameters] = J' H J v / count, where H is the loss's Hessian by the outputs: 2 I for the
 * squared loss. `out` may be `v`. */
quern_status quern_evaluator_gauss_newton(quern_evaluator *evaluator, const double *v, double *out,
                                          quern_error *err);

/* Receives the results for samples first..first+count-1, in order and on the calling thread:
 * `bytes` bytes of floats or doubles, by the network's precision, valid until it returns. Any
 * status but QUERN_OK ends the call with that status and what the sink wrote to `err`. */
typedef quern_status (*quern_jacobian_fn)(uint64_t first, size_t count, const void *values,
                                          size_t bytes, void *user, quern_error *err);

/* Streams J as [count][outputs][parameters]. A chunk stays within the memory budget, but holds at
 * least one sample. */
quern_status quern_evaluator_jacobian(quern_evaluator *evaluator, const quern_samples *samples,
                                      quern_jacobian_fn sink, void *user, quern_error *err);

/* Streams the outputs' derivative by the values before ReLU of layer `layer`, counted from 0, as
 * [count][outputs][channels][height][width] with the sizes of quern_network_layer(). */
quern_status quern_evaluator_layer_jacobian(quern_evaluator *evaluator,
                                            const quern_samples *samples, uint32_t layer,
                                            quern_jacobian_fn sink, void *user, quern_error *err);

/* Streams the gradient of each sample's own loss, as [count][parameters]. Their mean is the
 * gradient of quern_evaluator_loss(). */
quern_status quern_evaluator_gradients(quern_evaluator *evaluator, const quern_samples *samples,
                                       quern_jacobian_fn sink, void *user, quern_error *err);

/* Fills norms[count] with the Euclidean norms of those gradients, without storing them. */
quern_status quern_evaluator_gradient_norms(quern_evaluator *evaluator,
                                            const quern_samples *samples, double *norms,
                                            quern_error *err);

typedef enum quern_kernel_kind {
    QUERN_KERNEL_FULL = 1, /* [count][outputs][others' count][outputs] */
    QUERN_KERNEL_TRACE = 2 /* its sum over equal outputs: [count][others' count] */
} quern_kernel_kind;

/* Streams the empirical tangent kernel: J of `samples` times J' of `others`, or of `samples` again
 * if that is NULL. J is never held. The work stays within the memory budget, but takes at least one
 * sample of each side and one sample's rows. Without `others`, a kernel that fits half the budget
 * takes half the time and is exactly symmetric. Can also fail with QUERN_ELIMIT. */
quern_status quern_evaluator_kernel(quern_evaluator *evaluator, const quern_samples *samples,
                                    const quern_samples *others, quern_kernel_kind kind,
                                    quern_jacobian_fn sink, void *user, quern_error *err);

QUERN_END_DECLS

#endif
