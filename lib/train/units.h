/* How a loss sees the values of the data. */
#ifndef QUERN_TRAIN_UNITS_H
#define QUERN_TRAIN_UNITS_H

#include "train/trainer.h"

/* Sets the trainer's units, and the threshold if that is open. The options that define the model's
 * form must be settled. `earlier` is a model of the same loss whose units are kept, or NULL. */
quern_status quern_units_find(struct quern_trainer *trainer, quern_train_options *options,
                              const quern_model_spec *earlier, quern_error *err);

#endif
