/* Gathering the ratings of neighbouring tiles into quads: four ratings of one user.
 *
 * Nothing is sorted. A user's first rating opens a quad and the next three fill it, so quads keep
 * the order of the tiles, and the items in use at any moment are those of a few blocks. */
#ifndef QUERN_SOLVERS_SGD_QUADS_H
#define QUERN_SOLVERS_SGD_QUADS_H

#include "kernels/sgd.h"
#include "ratings/tiles.h"

struct quern_rating_arrays {
    uint32_t *users, *items;
    float *values;
};

struct quern_quads {
    uint32_t first_user; /* of the block that chunks come from; set it while there are no quads */
    uint32_t users;      /* of the largest block */
    uint32_t *holes;     /* scratch */
    uint32_t count;      /* opened so far */
    uint32_t *places;    /* by user of the block: its next rating's, or a multiple of 4 for none */
    struct quern_rating_arrays gathered; /* with one user for each quad */
    struct quern_rating_arrays rest;
};

/* Release them after a failure too. */
quern_status quern_quads_init(struct quern_quads *quads, const struct quern_grid *grid,
                              quern_error *err);
void quern_quads_release(struct quern_quads *quads);

/* Returns whether there is room for another chunk. */
bool quern_quads_add(struct quern_quads *quads, const struct quern_chunk *chunk);

/* Takes all that was added, as full quads and the single ratings that are left. They last until the
 * next chunk is added. */
void quern_quads_take(struct quern_quads *quads, struct quern_sgd_ratings *whole,
                      struct quern_sgd_ratings *rest);

/* A chunk's ratings as they are. */
static inline struct quern_sgd_ratings quern_singles_of(const struct quern_chunk *chunk)
{
    return (struct quern_sgd_ratings){.count = chunk->count,
                                      .users = chunk->users,
                                      .items = chunk->items,
                                      .values = chunk->values};
}

#endif
