#ifndef QUERN_SERVE_FOLD_IN_BLEND_H
#define QUERN_SERVE_FOLD_IN_BLEND_H

#include <quern/fold_in.h>

/* quern_fold_in() for a blend. The options and the report are whole.
 */
quern_status quern_fold_in_blend(const quern_model *model, const quern_ratings *data,
                                 const quern_fold_in_options *options, quern_model **out,
                                 quern_fold_in_report *report, quern_error *err);

#endif
