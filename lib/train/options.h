/* Checking training options by their table. */
#ifndef QUERN_TRAIN_OPTIONS_H
#define QUERN_TRAIN_OPTIONS_H

#include <quern/train.h>

/* Refuses a value that is out of range, whatever the data. */
quern_status quern_check_ranges(const quern_train_options *options, quern_error *err);

/* An option that the loss, the solver or the model's form in `settled` has no use for is refused if
 * it was given. Otherwise it is cleared, so that settled options can be passed again. */
quern_status quern_refuse_unused(const quern_train_options *given,
                                 const quern_train_options *settled, quern_error *err);
void quern_clear_unused(quern_train_options *settled);

/* Refuses every option that is set, but for those that lists take. */
quern_status quern_refuse_unused_by_lists(const quern_train_options *given, quern_error *err);

#endif
