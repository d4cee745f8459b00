/* A catalogue's rows in 8 bits and in its order, which bound their products with a query far more
 * closely than norms do, for a quarter of the memory traffic of the rows themselves. */
#ifndef QUERN_SERVE_SKETCH_H
#define QUERN_SERVE_SKETCH_H

#include "serve/catalogue.h"

/* Sets catalogue->sketch. The catalogue must be the tightened one of all items, without `cosine`:
 * the model owns one sketch, which all such catalogues share. Safe from any thread. */
quern_status quern_sketch_attach(struct quern_catalogue *catalogue, quern_error *err);

/* A vector as the kernels take it. */
struct quern_sketch_query {
    float start;
    float vector[QUERN_MAX_RANK];
};

/* Returns false if there is no sketch, or if the vector's norm is too extreme for it. */
bool quern_sketch_prepare(const struct quern_catalogue *catalogue, const float *vector, float norm,
                          struct quern_sketch_query *query);

/* Sets an upper bound on the product with each member of the strip at `first`, and prefetches the
 * one at `next`. Returns false instead if the strip is not ready. Neither waits nor allocates. */
bool quern_sketch_bound(const struct quern_catalogue *catalogue,
                        const struct quern_sketch_query *query, size_t first, size_t next,
                        float bounds[QUERN_STRIP]);

#endif
