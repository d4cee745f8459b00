/* Finding the top N rows of a catalogue for one query.
 *
 * Cheap estimates, from a matrix product or from the rows' norms, only decide which rows deserve a
 * look. Those are then scored one way, so every path gives the same list to the last bit.
 *
 * Start a search, bar rows, try its sparse part, run it, and finish it. After the sparse part it
 * needs none of the query's memory. Nothing here allocates. */
#ifndef QUERN_SERVE_TOP_N_H
#define QUERN_SERVE_TOP_N_H

#include "serve/catalogue.h"
#include "serve/heap.h"

/* A row whose place in the whole order is wanted. A search's targets have falling keys. */
struct quern_target {
    quern_match match;
    uint32_t between; /* rows counted with a key from this one's up to the previous target's */
};

/* From here up, searching the targets for each key beats passing over the keys for each target. */
enum { QUERN_MANY_TARGETS = 256 };

/* One list in the making. Matches hold keys, which order them as their scores do, until it ends. */
struct quern_search {
    /* Its owner sets these. */
    const struct quern_catalogue *catalogue;
    uint64_t *barred; /* a bit for each row of the side */
    float *vector;    /* [rank]: room for a copy of the query's */
    quern_match *best;
    size_t top;

    struct quern_query query;
    const float *fixed; /* each row's key, if they do not depend on the query; or NULL */
    float norm;
    uint32_t min_ratings;
    size_t count;
    struct quern_target *targets;
    size_t target_count;
};

/* Starts afresh, with nothing barred. */
quern_status quern_search_start(struct quern_search *search, const struct quern_query *query,
                                quern_error *err);

/* The same for a user of the model or QUERN_NO_INDEX, barring the items that it stores for them
 * unless `include_seen`. */
quern_status quern_search_start_user(struct quern_search *search, uint32_t user, bool include_seen,
                                     void *scratch, quern_error *err);

void quern_search_keys(const struct quern_search *search, const uint32_t *indices, size_t count,
                       float *keys);

/* Counts each key, `step` times, for the first target that it reaches. */
void quern_search_count(const struct quern_search *search, const float *keys, size_t count,
                        int step);

/* Tries these rows, which may repeat or be QUERN_NO_INDEX, counts them for the targets, and bars
 * them. */
void quern_search_among(struct quern_search *search, const uint32_t *indices, size_t count);

/* Does that for the rows that the query's sparse part touches, and then drops that part. */
void quern_search_sparse(struct quern_search *search);

/* Tries the whole catalogue, and leaves the targets alone. */
void quern_search_run(struct quern_search *search);

/* For a tile at a time: whether a member from `first` on could still enter the list; and trying the
 * tile's members, given estimates of their products, and counting them for the targets. */
bool quern_search_may_improve(const struct quern_search *search, size_t first);
void quern_search_tile(struct quern_search *search, size_t first, float *estimates);

/* Puts the best first. Nothing more can be tried. */
void quern_search_sort(struct quern_search *search);

/* Sorts, and turns keys into scores. */
quern_status quern_search_finish(struct quern_search *search, quern_error *err);

/* The order of a list, for qsort(). */
int quern_compare_matches(const void *a, const void *b);

#endif
