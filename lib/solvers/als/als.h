/* Alternating least squares, for QUERN_LOSS_CONFIDENCE and QUERN_LOSS_SQUARED. */
#ifndef QUERN_SOLVERS_ALS_ALS_H
#define QUERN_SOLVERS_ALS_ALS_H

#include "base/workers.h"
#include "model/factors.h"
#include "ratings/sample.h"

#include <quern/model_spec.h>

struct quern_als;

/* What suits implicit `data` when the user chooses nothing. */
struct quern_als_defaults {
    uint32_t rank, epochs;
    double confidence, l2, shrink, deviation;
};
quern_status quern_als_choose(const quern_ratings *data, struct quern_als_defaults *out,
                              quern_error *err);

/* Prepares to fit the ratings of `data` that `sample` keeps. The arguments must outlive *out. */
quern_status quern_als_create(const quern_ratings *data, const struct quern_sample *sample,
                              const quern_model_spec *spec, struct quern_workers *workers,
                              struct quern_als **out, quern_error *err);
void quern_als_free(struct quern_als *als);

/* Solves for every user of the data, then every item; further rows of `factors` are left alone. The
 * result does not depend on the number of threads. *loss is the mean per rating, without penalties.
 */
quern_status quern_als_sweep(struct quern_als *als, struct quern_factors *factors,
                             quern_progress_fn progress, void *user, double *loss,
                             quern_error *err);

#endif
