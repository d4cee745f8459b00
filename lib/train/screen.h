/* Looking the data over before training on it. */
#ifndef QUERN_TRAIN_SCREEN_H
#define QUERN_TRAIN_SCREEN_H

#include "train/trainer.h"

/* Pulls in the stray values of the trainer's data and validation data, and warns of those and of
 * data that is too little for the earlier model. The loss must be chosen. */
quern_status quern_screen_data(struct quern_trainer *trainer, const quern_train_options *settled,
                               quern_error *err);

#endif
