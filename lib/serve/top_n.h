/* Finding the rows of one side that score best against a vector.
 *
 * Cheap estimates, from a matrix product or from the rows' lengths, only decide which rows deserve
 * a look. Those are then scored one way, so every path gives the same list to the last bit. */
#ifndef QUERN_SERVE_TOP_N_H
#define QUERN_SERVE_TOP_N_H

#include "model/model.h"

#include <quern/recommend.h>

#include <math.h>

/* The rows that may be offered, in the order in which they are tried. Threads may share it. */
struct quern_catalogue {
    const struct quern_row_kernels *kernels;
    const struct quern_survey *survey;
    uint32_t rank, total; /* of the side */
    bool cosine;
    uint32_t count;
    uint32_t *members;
    uint64_t *outside;       /* a bit for each row that is no member */
    float *reaches, *biases; /* of each member: its key is at most |vector| * reach + bias */
    /* For each tile of members, the largest in it and in all that follow. */
    float *later_reach, *later_bias;
    float bias_size; /* the largest magnitude */
};

/* Release the catalogue after a failure too. `filter` must have been loaded, or be NULL. */
quern_status quern_catalogue_init(struct quern_catalogue *catalogue,
                                  const struct quern_survey *survey, uint32_t rank, uint32_t total,
                                  bool cosine, const quern_filter *filter, quern_error *err);
void quern_catalogue_release(struct quern_catalogue *catalogue);

/* Copies `given` (may be NULL) and checks its indices against the model. The copy also leaves out
 * the ids that an implicit model knows nothing about. */
quern_status quern_filter_load(const quern_model *model, quern_side side, const quern_filter *given,
                               quern_filter *filter, quern_error *err);

/* QUERN_EINVAL unless each index exists or is QUERN_NO_INDEX. */
quern_status quern_check_indices(const quern_model *model, quern_side side, const uint32_t *indices,
                                 size_t count, quern_error *err);

/* A row whose place in the whole order is wanted. */
struct quern_target {
    quern_match match;
    /* Members, barred or not, whose key is at least this one's, and below the previous target's. */
    uint32_t between;
};

/* From here up, searching the targets for each key beats passing over the keys for each target. */
enum { QUERN_MANY_TARGETS = 256 };

/* Counts each key, `step` times, for the first of the falling targets that it reaches. */
void quern_targets_count(const struct quern_row_kernels *kernels, struct quern_target *targets,
                         size_t target_count, const float *keys, size_t count, int step);

/* One list in the making. Matches hold keys, which order them as their scores do, until it ends. */
struct quern_search {
    const float *vector; /* NULL to go by the biases alone */
    bool by_count;       /* the key is a row's number of ratings instead */
    float norm, offset;
    uint32_t min_ratings;
    uint64_t *barred; /* a bit for each row of the side */
    quern_match *best;
    size_t top, count;
    struct quern_target *targets;
    size_t target_count;
};

static inline size_t quern_bit_words(uint32_t bits)
{
    return ((size_t)bits + 63) / 64;
}

static inline bool quern_bit(const uint64_t *bits, uint32_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static inline void quern_bit_set(uint64_t *bits, uint32_t index)
{
    bits[index / 64] |= (uint64_t)1 << index % 64;
}

/* Sets the bit of each index, or of map[index] if there is a map, but for QUERN_NO_INDEX. */
void quern_bits_set(uint64_t *bits, const uint32_t *indices, size_t count, const uint32_t *map);

/* Starts afresh, with nothing barred, keeping the search's memory and `top`. */
void quern_search_start(const struct quern_catalogue *catalogue, struct quern_search *search,
                        const float *vector, float offset);

/* The same for a user of the model, who may be QUERN_NO_INDEX. *known is false if the list will be
 * of the best items overall. */
quern_status quern_search_start_user(const struct quern_catalogue *catalogue,
                                     struct quern_search *search, const quern_model *model,
                                     uint32_t user, bool include_seen, bool *known,
                                     quern_error *err);

/* The keys of `count` rows. */
void quern_search_keys(const struct quern_catalogue *catalogue, const struct quern_search *search,
                       const uint32_t *indices, size_t count, float *keys);

/* Tries these rows, which may repeat or be QUERN_NO_INDEX, and bars them. */
void quern_search_among(const struct quern_catalogue *catalogue, struct quern_search *search,
                        const uint32_t *indices, size_t count);

/* Tries the whole catalogue. Allocates nothing, and leaves the targets alone. */
void quern_search_run(const struct quern_catalogue *catalogue, struct quern_search *search);

/* Puts the best first. Nothing more can be tried. */
void quern_search_sort(struct quern_search *search);

/* Sorts, and turns keys into scores. */
quern_status quern_search_finish(const struct quern_catalogue *catalogue,
                                 struct quern_search *search, const quern_model *model,
                                 quern_error *err);

/* Whether `a` comes before `b` in a list, and the same for qsort(). */
static inline bool quern_match_before(quern_match a, quern_match b)
{
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}
int quern_compare_matches(const void *a, const void *b);

/* Searches that one thread runs together, as matrix products. */
struct quern_block {
    struct quern_search *searches;
    size_t capacity;
    struct quern_search **running;
    float *vectors, *tile, *estimates;
    uint64_t *bits;
    quern_match *matches;
};

/* How many searches make a block, if there are `wanted` in all: enough for the products to be
 * efficient, and few enough for their memory and time to stay small. */
size_t quern_block_capacity(const struct quern_catalogue *catalogue, size_t top, uint64_t wanted);

/* Release the block after a failure too. */
quern_status quern_block_init(struct quern_block *block, const struct quern_catalogue *catalogue,
                              size_t capacity, size_t top, quern_error *err);
void quern_block_release(struct quern_block *block);

/* Runs the first `count` searches, and counts for their targets. One that goes by count may have
 * none. Counting can take long, so `check_in` (may be NULL) is asked now and then whether to go on.
 */
quern_status quern_block_run(struct quern_block *block, const struct quern_catalogue *catalogue,
                             size_t count,
                             quern_status (*check_in)(void *context, quern_error *err),
                             void *context, quern_error *err);

enum { QUERN_TILE = 256 };           /* members that are estimated at once */
enum { QUERN_PRODUCT_SEARCHES = 4 }; /* fewer than this do not repay packing a tile */

#endif
