/* The NDCG of factors in training: what evaluating them as a model gives. */
#ifndef QUERN_EVAL_PROBE_H
#define QUERN_EVAL_PROBE_H

#include "model/build.h"

struct quern_probe;

/* `parts` describes the training but for its spec and factors, and what it points to must outlive
 * *out. The pairs of `valid` are held out, or if that is NULL those that the sample leaves out.
 * Where users and items are many, some thousands of users are drawn to stand for all. Free *out
 * after a failure too. */
quern_status quern_probe_create(const struct quern_model_parts *parts, const quern_ratings *valid,
                                uint64_t seed, struct quern_probe **out, quern_error *err);
void quern_probe_free(struct quern_probe *probe);

/* Whether training has any of the held-out users. */
bool quern_probe_knows_users(const struct quern_probe *probe);

/* NDCG@10 with the training pairs excluded, or NAN if no relevant pair has a known id. The rank is
 * that of the factors. */
quern_status quern_probe_ndcg(const struct quern_probe *probe, const quern_model_spec *spec,
                              const struct quern_factors *factors, double *ndcg, quern_error *err);

#endif
