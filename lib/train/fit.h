/* A whole training run on all the data: its time budget, early stopping and checkpoints. */
#ifndef QUERN_TRAIN_FIT_H
#define QUERN_TRAIN_FIT_H

#include "train/trainer.h"

/* As quern_train(), from settled options. */
quern_status quern_fit(const struct quern_trainer *trainer, const quern_train_options *settled,
                       quern_model **out, quern_train_result *result, quern_error *err);

/* Calls `on_start` and then `attempt`, and both again with a smaller step while an automatic one
 * diverges. */
typedef quern_status (*quern_attempt_fn)(const struct quern_trainer *trainer,
                                         const quern_train_options *settled, void *context,
                                         quern_error *err);
quern_status quern_with_restarts(const struct quern_trainer *trainer, quern_train_options settled,
                                 quern_attempt_fn attempt, void *context, quern_error *err);

/* A generous guess at the seconds that building and saving a model will take. */
double quern_finishing_seconds(const struct quern_trainer *trainer,
                               const quern_train_options *settled);

#endif
