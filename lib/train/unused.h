/* Options that a loss, a solver or a form of model has no use for. Setting one is a mistake, and
 * each settles to 0, so that settled options can be passed again. */
#ifndef QUERN_TRAIN_UNUSED_H
#define QUERN_TRAIN_UNUSED_H

#include "base/error.h"

#include <quern/train.h>

/* In `settled`, the loss, the solver and the biases are chosen. Fails with QUERN_EINVAL. */
quern_status quern_refuse_unused(const quern_train_options *given,
                                 const quern_train_options *settled, quern_error *err);

void quern_clear_unused(quern_train_options *settled);

#endif
