/* The loss of factors in training on ratings that training does not see. */
#ifndef QUERN_TRAIN_VALIDATION_H
#define QUERN_TRAIN_VALIDATION_H

#include "model/factors.h"
#include "train/trainer.h"

struct quern_validation;

/* Holds out `valid`, or if that is NULL the part of the data that `sample` leaves out. */
quern_status quern_validation_create(const struct quern_trainer *trainer, quern_loss loss,
                                     const quern_ratings *valid, const struct quern_sample *sample,
                                     struct quern_validation **out, quern_error *err);
void quern_validation_free(struct quern_validation *validation);

/* As quern_epoch defines it. NAN if nothing is held out. */
quern_status quern_validation_loss(struct quern_validation *validation,
                                   const quern_train_options *settled,
                                   const struct quern_factors *factors, double *loss,
                                   quern_error *err);

/* A mean standardized loss as it is reported: in the data's units. */
double quern_reported_loss(const struct quern_trainer *trainer, quern_loss loss, double mean);

#endif
