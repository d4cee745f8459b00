/* Searches that one thread runs together, as matrix products. */
#ifndef QUERN_SERVE_BLOCK_H
#define QUERN_SERVE_BLOCK_H

#include "serve/top_n.h"

enum { QUERN_PRODUCT_SEARCHES = 4 }; /* fewer than this do not repay packing a tile */

enum { QUERN_BLOCK_SEARCHES = 384 }; /* at most */

struct quern_block {
    struct quern_search *searches, **running;
    void *scratch; /* for preparing one query after another */
    float *vectors, *packed, *tile, *estimates;
    uint64_t *bits;
    quern_match *matches;
    /* May be NULL. Counting for targets can take long, so this is asked now and then. */
    quern_status (*check_in)(void *context, quern_error *err);
    void *context;
};

/* How many searches make a block, if there are `wanted` in all: enough for the products to be
 * efficient, and few enough for their memory and time to stay small. */
size_t quern_block_capacity(const struct quern_catalogue *catalogue, size_t top, uint64_t wanted);

/* Release the block after a failure too. */
quern_status quern_block_init(struct quern_block *block, const struct quern_catalogue *catalogue,
                              size_t capacity, size_t top, quern_error *err);
void quern_block_release(struct quern_block *block);

/* Runs the first `count` searches, whose sparse parts have been tried, and counts every member,
 * barred or not, for their targets. A search with fixed keys may have no targets. */
quern_status quern_block_run(struct quern_block *block, size_t count, quern_error *err);

#endif
