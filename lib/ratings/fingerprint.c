/* Telling one set of ratings from another. */
#include "ratings/scan.h"

#include <stdatomic.h>
#include <xxhash.h>

static quern_status hash_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                               unsigned worker, quern_error *err)
{
    (void)worker, (void)err;
    const size_t bytes = chunk->count * sizeof *chunk->users;
    uint64_t hash = XXH3_64bits_withSeed(chunk->users, bytes, index);
    hash = XXH3_64bits_withSeed(chunk->items, bytes, hash);
    hash = XXH3_64bits_withSeed(chunk->values, bytes, hash);
    atomic_fetch_add((atomic_uint_fast64_t *)context, hash);
    return QUERN_OK;
}

quern_status quern_fingerprint(const struct quern_scan *scan, uint64_t *out, quern_error *err)
{
    atomic_uint_fast64_t sum = 0;
    QUERN_CHECK(quern_scan_run(scan, "hashing the ratings", hash_chunk, &sum, err));
    *out = atomic_load(&sum);
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        const struct quern_column *column = quern_ratings_ids(scan->ratings, side)->bytes;
        const void *bytes;
        QUERN_CHECK(quern_column_view(column, 0, column->count, &bytes, err));
        *out = XXH3_64bits_withSeed(bytes, column->count, *out);
    }
    return QUERN_OK;
}
