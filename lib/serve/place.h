/* Giving rows to ids that have features but no ratings, in a model that has a posterior. */
#ifndef QUERN_SERVE_PLACE_H
#define QUERN_SERVE_PLACE_H

#include <quern/fold_in.h>

/* Makes a copy of `model` that has such a row for each id of the options' features that it lacks
 * or has no ratings for, and adds their numbers to the report's `added` and `refitted`. An id with
 * no feature that the model knows stays unknown. The caller owns *out. */
quern_status quern_place_by_features(const quern_model *model, const quern_fold_in_options *options,
                                     quern_model **out, quern_fold_in_report *report,
                                     quern_error *err);

#endif
