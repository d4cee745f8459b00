/* The pairs of a ratings set that are to be left out of a model's rankings. */
#ifndef QUERN_SERVE_EXCLUSION_H
#define QUERN_SERVE_EXCLUSION_H

#include "model/model.h"
#include "ratings/csr.h"

/* Zeroed, it excludes nothing. Threads may share it. */
struct quern_exclusion {
    const quern_ratings *data;
    struct quern_csr csr;
    uint32_t *model_item; /* for each item of the data */
};

/* Gathers the users that `request` asks for; if it has no data, nothing is excluded. Release the
 * exclusion after a failure too. */
quern_status quern_exclusion_init(struct quern_exclusion *exclusion, const quern_model *model,
                                  const struct quern_csr_request *request,
                                  struct quern_workers *workers, quern_error *err);
void quern_exclusion_release(struct quern_exclusion *exclusion);

/* Sets the bit of each of the model's items that is paired with `user`. */
quern_status quern_exclusion_bar(const struct quern_exclusion *exclusion, quern_id user,
                                 uint64_t *barred, quern_error *err);

#endif
