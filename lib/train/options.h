/* Checking training options, and the spec that settled ones amount to. */
#ifndef QUERN_TRAIN_OPTIONS_H
#define QUERN_TRAIN_OPTIONS_H

#include "train/trainer.h"

/* Refuses a value that is out of range, whatever the data. */
quern_status quern_train_options_check(const quern_train_options *options, quern_error *err);

/* Gives auto options the values that `spec` was trained with. */
void quern_train_options_follow(quern_train_options *options, const quern_model_spec *spec);

quern_model_spec quern_train_spec(const struct quern_trainer *trainer,
                                  const quern_train_options *settled);

/* For a run that diverged after so many restarts: lowers the step for another, or returns false if
 * the caller chose it or it has been lowered enough. */
bool quern_lower_step(const struct quern_trainer *trainer, quern_train_options *settled,
                      int restarts);

/* To three digits, so that the printed value is the one that was used. */
double quern_rounded(double value);

/* Each sets an option only if it is auto. */
static inline void quern_settle_real(double *option, double value)
{
    if (*option == QUERN_AUTO) *option = value;
}

static inline void quern_settle_integer(int32_t *option, int64_t value)
{
    if (*option == QUERN_AUTO) *option = (int32_t)value;
}

#endif
