/* Turning trained factors into a model. */
#ifndef QUERN_MODEL_BUILD_H
#define QUERN_MODEL_BUILD_H

#include "base/workers.h"
#include "model/factors.h"
#include "model/posterior.h"
#include "ratings/ids.h"
#include "ratings/sample.h"

#include <quern/model.h>

struct quern_model_parts {
    const quern_model_spec *spec;
    const struct quern_factors *factors;
    const uint32_t *counts[2]; /* [factors->count]: the ratings behind each row */

    /* The first rows of each side are the ids of `data`, in its order. Any further rows are those
     * ids i of `earlier` for which carried[side][i] holds, in its order. If the factors end before
     * those rows, they are copied from `earlier`. */
    const quern_ratings *data;
    const quern_model *earlier; /* may be NULL */
    const bool *carried[2];
    struct quern_sample sample; /* the part of the data that was trained on */
    const bool *wanted_users;   /* by index of the data: leave out the others; NULL keeps all */

    bool keep_seen; /* store each user's items: those in `data`, and those that `earlier` stores */
    struct quern_workers *workers; /* NULL for the calling thread alone */
    quern_progress_fn progress;    /* may be NULL */
    void *progress_user;

    /* The posterior of the data's ids, or NULL; or else whether to take over that of `earlier`. */
    const struct quern_posterior *posterior;
    bool inherits_posterior;

    /* For a checkpoint: what resuming needs, stored as it is. Otherwise NULL. */
    const double *resume;
    size_t resume_count;
};

/* Builds the file in memory and opens it; the caller owns *out. Holds nothing as large as the model
 * besides the result. A factor or bias that is not finite is QUERN_EDIVERGED. */
quern_status quern_model_build(const struct quern_model_parts *parts, quern_model **out,
                               quern_error *err);

/* The most memory that building takes, the result included. Does not look at the factors. */
uint64_t quern_model_build_bytes(const struct quern_model_parts *parts);

/* A side's sources are the ids of the data and then those of the earlier model. Those that are
 * kept become its rows. */
uint32_t quern_parts_sources(const struct quern_model_parts *parts, quern_side side);
bool quern_parts_keep(const struct quern_model_parts *parts, quern_side side, uint32_t source);

/* Writes the columns of each user's items. */
quern_status quern_seen_write(const struct quern_model_parts *parts, struct quern_workers *workers,
                              struct quern_writer *writer, quern_error *err);

#endif
