/* Improving settled options by trying others on held-out ratings. */
#ifndef QUERN_TRAIN_TUNE_H
#define QUERN_TRAIN_TUNE_H

#include "train/trainer.h"

/* What a default run does: as many trials as cost about a second, so none on a large set. */
quern_status quern_search_briefly(const struct quern_trainer *trainer, quern_train_options *settled,
                                  quern_error *err);

/* Goes on until nothing helps, or the time that is left is needed for the final run. */
quern_status quern_search_fully(const struct quern_trainer *trainer, quern_train_options *settled,
                                quern_trial_fn on_trial, quern_error *err);

#endif
