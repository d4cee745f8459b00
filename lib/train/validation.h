/* The loss of factors in training on ratings that training does not see. */
#ifndef QUERN_TRAIN_VALIDATION_H
#define QUERN_TRAIN_VALIDATION_H

#include "train/trainer.h"

struct quern_validation;

/* Holds out `valid`, or if that is NULL the part of the data that `sample` leaves out. */
quern_status quern_validation_create(const struct quern_trainer *trainer, quern_loss loss,
                                     const quern_ratings *valid, const struct quern_sample *sample,
                                     struct quern_validation **out, quern_error *err);
void quern_validation_free(struct quern_validation *validation);

/* The loss of factors of the run's shape, as quern_epoch defines it. NAN if nothing is held out. */
quern_status quern_validation_loss(struct quern_validation *validation, const struct quern_run *run,
                                   const struct quern_factors *factors, double *loss,
                                   quern_error *err);

/* From verdict.c: judges the run's factors on `validation` (may be NULL) and on a part of the
 * training data, and warns with the likely cause if they gained nothing. */
quern_status quern_judge_run(const struct quern_trainer *trainer, const struct quern_run *run,
                             struct quern_validation *validation, bool out_of_time,
                             quern_error *err);

#endif
