/* Choosing the auto options from the data's own statistics. docs/training.md gives the rules. */
#ifndef QUERN_TRAIN_DEFAULTS_H
#define QUERN_TRAIN_DEFAULTS_H

#include "train/trainer.h"

/* Sets *settled to the given options with nothing left to choose, and the trainer's units. Refuses
 * options that do not go together, or not with this data. */
quern_status quern_settle_options(struct quern_trainer *trainer, quern_train_options *settled,
                                  quern_error *err);

/* The last part of that: the options that do not define the model's form. */
quern_status quern_choose_defaults(const struct quern_trainer *trainer,
                                   quern_train_options *settled, quern_error *err);

#endif
