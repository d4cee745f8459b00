/* A quick measure of how well factors in training rank held-out pairs. */
#ifndef QUERN_EVAL_PROBE_H
#define QUERN_EVAL_PROBE_H

#include "base/workers.h"
#include "model/factors.h"
#include "ratings/sample.h"

struct quern_probe;

/* Training uses the pairs of `data` that `sample` (may be NULL) keeps. Those of `valid` are held
 * out, or if that is NULL the rest of `data`. Picks some thousands of the users who have both
 * kinds. The workers must outlive *out. */
quern_status quern_probe_create(const quern_ratings *data, const struct quern_sample *sample,
                                const quern_ratings *valid, uint64_t seed,
                                struct quern_workers *workers, struct quern_probe **out,
                                quern_error *err);
void quern_probe_free(struct quern_probe *probe);

/* How many users it picked, which may be none. */
uint32_t quern_probe_users(const struct quern_probe *probe);

/* Their mean NDCG@10 among the data's items, less those that they train on; 0 without users. The
 * result does not depend on the number of threads. */
quern_status quern_probe_ndcg(struct quern_probe *probe, const struct quern_factors *factors,
                              double *ndcg, quern_error *err);

#endif
