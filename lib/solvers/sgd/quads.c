#include "solvers/sgd/quads.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <string.h>

enum { QUAD = QUERN_QUAD_RATINGS, MOST_QUADS = 3 * QUERN_CHUNK_RATINGS };

/* Neighbours often have one user and would wait for each other, so they are dealt out. */
enum { PILES = 4, PILE = 32, DECK = PILES * PILE };

#define HOLE UINT32_MAX /* for the user of a quad that was not filled */

static quern_status create_arrays(struct quern_rating_arrays *arrays, size_t users, size_t ratings,
                                  quern_error *err)
{
    QUERN_CHECK(QUERN_NEW_ALIGNED(arrays->users, users, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(arrays->items, ratings, err));
    return QUERN_NEW_ALIGNED(arrays->values, ratings, err);
}

static void free_arrays(struct quern_rating_arrays *arrays)
{
    quern_free(arrays->users);
    quern_free(arrays->items);
    quern_free(arrays->values);
}

quern_status quern_quads_init(struct quern_quads *quads, const struct quern_grid *grid,
                              quern_error *err)
{
    const uint32_t *starts = grid->starts[QUERN_USERS];
    size_t users = 0;
    for (uint32_t block = 0; block < grid->blocks[QUERN_USERS]; block++)
        users = quern_max(users, starts[block + 1] - starts[block]);
    const size_t holes = quern_min(users, MOST_QUADS), rest = holes * QUAD;
    *quads = (struct quern_quads){.users = (uint32_t)users};
    QUERN_CHECK(QUERN_NEW(quads->holes, holes, err));
    QUERN_CHECK(QUERN_NEW(quads->places, users, err));
    QUERN_CHECK(create_arrays(&quads->gathered, MOST_QUADS, (size_t)MOST_QUADS * QUAD, err));
    return create_arrays(&quads->rest, rest, rest, err);
}

void quern_quads_release(struct quern_quads *quads)
{
    quern_free(quads->places);
    quern_free(quads->holes);
    free_arrays(&quads->gathered);
    free_arrays(&quads->rest);
}

/* Keeps gcc from making one branch of two tests. Whether a quad opens cannot be predicted. */
static inline size_t hidden(size_t x)
{
    __asm__("" : "+r"(x));
    return x;
}

/* Adds `count` ratings that lie `gap` apart. `fresh` is where the next quad begins, before and
 * after. All places are found before any is written to, since a load of a user's place waits for
 * the addresses of earlier stores. */
static inline __attribute__((always_inline)) size_t
add_ratings(const struct quern_quads *quads, const struct quern_rating_arrays *from, size_t first,
            size_t count, size_t fresh)
{
    size_t places[PILES];
    uint32_t users[PILES];
#pragma GCC unroll 8
    for (size_t pile = 0; pile < count; pile++) {
        users[pile] = from->users[first + pile * PILE];
        uint32_t *next = &quads->places[(size_t)users[pile] - quads->first_user];
        size_t place = *next;
        place = hidden(place % QUAD ? place : fresh);
        fresh += (size_t)QUAD * (place == fresh);
        *next = (uint32_t)place + 1;
        places[pile] = place;
    }
#pragma GCC unroll 8
    for (size_t pile = 0; pile < count; pile++) {
        const size_t k = first + pile * PILE, place = places[pile];
        quads->gathered.items[place] = from->items[k];
        quads->gathered.values[place] = from->values[k];
        quads->gathered.users[place / QUAD] = users[pile];
    }
    return fresh;
}

bool quern_quads_add(struct quern_quads *quads, const struct quern_chunk *chunk)
{
    const struct quern_rating_arrays from = {chunk->users, chunk->items, chunk->values};
    const struct quern_quads to = *quads;
    const size_t count = chunk->count;
    size_t fresh = (size_t)quads->count * QUAD, deck = 0;
    for (; deck + DECK <= count; deck += DECK)
        for (size_t k = deck; k < deck + PILE; k++)
            fresh = add_ratings(&to, &from, k, PILES, fresh);
    for (size_t k = deck; k < count; k++)
        fresh = add_ratings(&to, &from, k, 1, fresh);
    quads->count = (uint32_t)(fresh / QUAD);
    return quads->count + QUERN_CHUNK_RATINGS <= MOST_QUADS;
}

static void copy_quad(const struct quern_rating_arrays *to, size_t to_place,
                      const struct quern_rating_arrays *from, size_t from_place)
{
    memcpy(to->items + to_place, from->items + from_place, QUAD * sizeof *to->items);
    memcpy(to->values + to_place, from->values + from_place, QUAD * sizeof *to->values);
}

void quern_quads_take(struct quern_quads *quads, struct quern_sgd_ratings *whole,
                      struct quern_sgd_ratings *rest)
{
    const struct quern_rating_arrays all = quads->gathered, left = quads->rest;
    uint32_t *places = quads->places, *holes = quads->holes;
    size_t count = quads->count, singles = 0, hole_count = 0;
    for (uint32_t local = 0, users = quads->users; local < users; local++) {
        const size_t quad = places[local] / QUAD, filled = places[local] % QUAD;
        if (filled == 0) continue;
        const uint32_t user = all.users[quad];
        for (size_t k = 0; k < QUAD; k++)
            left.users[singles + k] = user;
        copy_quad(&left, singles, &all, quad * QUAD);
        singles += filled;
        places[local] = 0;
        all.users[quad] = HOLE;
        holes[hole_count++] = (uint32_t)quad;
    }
    /* The last full quads fill the holes before them. */
    const size_t full = count - hole_count;
    for (size_t i = 0; i < hole_count; i++) {
        if (holes[i] >= full) continue;
        while (all.users[--count] == HOLE) {
        }
        all.users[holes[i]] = all.users[count];
        copy_quad(&all, (size_t)holes[i] * QUAD, &all, count * QUAD);
    }
    quads->count = 0;
    *whole = (struct quern_sgd_ratings){.count = (uint32_t)(full * QUAD),
                                        .in_quads = true,
                                        .users = all.users,
                                        .items = all.items,
                                        .values = all.values};
    *rest = (struct quern_sgd_ratings){.count = (uint32_t)singles,
                                       .users = left.users,
                                       .items = left.items,
                                       .values = left.values};
}
