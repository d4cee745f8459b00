/* What the optimizers share with the loop that drives them. */
#ifndef QUERN_CNN_TRAIN_H
#define QUERN_CNN_TRAIN_H

#include "cnn/network.h"

struct quern_training {
    quern_network_train_options options; /* with every default filled in */
    quern_samples samples;               /* all the training images */
    size_t parameters;
    double penalty; /* 1 / (c l): the objective adds half of this times |weights|^2 */

    /* An iteration works on these copies, so that one that breaks off leaves the run as it was. */
    quern_network *trial;
    struct quern_network_run run;
    quern_evaluator *evaluator; /* of `trial` */
    const double *next;         /* the weights that the next iteration starts from */

    double *gradient; /* [parameters] */
    double *vectors;  /* [QUERN_NEWTON_VECTORS or QUERN_DESCENT_VECTORS][parameters] */
    uint64_t *order;  /* [samples.count] */

    /* Newton carries these, and `gradient`, from the end of one iteration to the next. */
    bool evaluated;
    double objective;

    uint64_t visited; /* images of this epoch that earlier batches took, for the progress */
    quern_network_ending ending;
};

enum { QUERN_NEWTON_VECTORS = 4, QUERN_DESCENT_VECTORS = 1 };

/* Checks the caller's options, and fills in the defaults that depend on the network and the images.
 * Afterwards `restart` says whether a new run begins. */
quern_status quern_training_choose(quern_network_train_options *options,
                                   const quern_network_train_options *given,
                                   const quern_network *network, const quern_images_info *images,
                                   quern_error *err);

/* Each does iteration number figures->iteration: it leaves its result in `trial`, moves `run` and
 * `next` on and fills in its figures, or sets `ending`. */
quern_status quern_newton_iterate(struct quern_training *training, quern_network_iteration *figures,
                                  quern_error *err);
quern_status quern_descent_iterate(struct quern_training *training,
                                   quern_network_iteration *figures, quern_error *err);

/* Fills `err` and returns QUERN_EDIVERGED. */
quern_status quern_training_diverged(quern_error *err);

/* Draws `count` distinct images into the start of `order`, by the seed and the iteration alone. */
void quern_training_draw(struct quern_training *training, uint64_t iteration, uint64_t count);

/* The penalty of the trial's weights. */
double quern_training_penalty(const struct quern_training *training);

static inline double quern_inner_product(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Gives a network without labels those of its training images. */
quern_status quern_network_adopt_labels(quern_network *network, const quern_images *images,
                                        quern_error *err);

#endif
