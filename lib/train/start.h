/* The factors that a run starts from: random ones, and those of an earlier model. */
#ifndef QUERN_TRAIN_START_H
#define QUERN_TRAIN_START_H

#include "model/factors.h"
#include "train/trainer.h"

/* Fills factors that have been allocated for the trainer's rows. */
quern_status quern_start_factors(const struct quern_trainer *trainer,
                                 const quern_train_options *settled,
                                 const struct quern_sample *sample,
                                 const struct quern_factors *factors, quern_error *err);

#endif
