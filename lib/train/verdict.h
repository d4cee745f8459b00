/* Whether a run learned anything that its biases or a baseline do not know. */
#ifndef QUERN_TRAIN_VERDICT_H
#define QUERN_TRAIN_VERDICT_H

#include "train/validation.h"

/* Judges the run's factors on `validation` (may be NULL) and on a part of the training data, and
 * warns with the likely cause if they gained nothing. */
quern_status quern_judge_run(const struct quern_trainer *trainer, const struct quern_run *run,
                             struct quern_validation *validation, bool out_of_time,
                             quern_error *err);

#endif
