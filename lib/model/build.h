/* Turning trained factors into a model. */
#ifndef QUERN_MODEL_BUILD_H
#define QUERN_MODEL_BUILD_H

#include "model/factors.h"
#include "ratings/ids.h"

#include <quern/model.h>

struct quern_model_parts {
    const quern_model_spec *spec;
    const struct quern_factors *factors;
    const uint32_t *counts[2]; /* [factors->count]: the ratings behind each row */

    /* The first rows of each side are the ids of `data`, in its order. Any further rows are those
     * ids i of `earlier` for which carried[side][i] holds, in its order. */
    const quern_ratings *data;
    const quern_model *earlier; /* may be NULL */
    const bool *carried[2];

    bool keep_seen; /* store each user's items: those in `data`, and those that `earlier` stores */
    unsigned threads;
    quern_progress_fn progress; /* may be NULL */
    void *progress_user;

    /* For a checkpoint: what resuming needs, stored as it is. Otherwise NULL. */
    const double *resume;
    size_t resume_count;
};

/* Builds the file in memory and opens it; the caller owns *out. Holds nothing as large as the model
 * besides the result. A factor or bias that is not finite is QUERN_EDIVERGED. */
quern_status quern_model_build(const struct quern_model_parts *parts, quern_model **out,
                               quern_error *err);

#endif
