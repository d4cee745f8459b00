/* Reading every rating of a file in storage order. */
#include "ratings/reader.h"

#include <inttypes.h>

struct quern_ratings_cursor {
    const quern_ratings *ratings;
    struct quern_grid grid;
    struct quern_chunk chunk;
    uint64_t tile, next_chunk, delivered;
};

quern_status quern_ratings_cursor_create(const quern_ratings *ratings, quern_ratings_cursor **out,
                                         quern_error *err)
{
    quern_ratings_cursor *cursor = NULL;
    quern_status st;
    *out = NULL;
    QUERN_TRY(QUERN_NEW(cursor, 1, err));
    cursor->ratings = ratings;
    QUERN_TRY(quern_ratings_grid(ratings, &cursor->grid, err));
    QUERN_TRY(quern_chunk_init(&cursor->chunk, ratings, true, err));
    *out = cursor;
    cursor = NULL;
done:
    quern_ratings_cursor_free(cursor);
    return st;
}

static quern_status wrong_count(const quern_ratings *ratings, quern_error *err)
{
    return QUERN_DAMAGED(ratings->file, err, "it does not hold the %" PRIu64 " ratings it states",
                         ratings->info.count);
}

quern_status quern_ratings_cursor_next(quern_ratings_cursor *cursor, quern_ratings_batch *batch,
                                       quern_error *err)
{
    const quern_ratings *ratings = cursor->ratings;
    struct quern_chunk *chunk = &cursor->chunk;
    const uint64_t left = ratings->info.count - cursor->delivered;
    *batch = (quern_ratings_batch){0};
    if (cursor->next_chunk == ratings->chunk_count)
        return left == 0 ? QUERN_OK : wrong_count(ratings, err);

    while (cursor->grid.tile_chunks[cursor->tile + 1] <= cursor->next_chunk)
        cursor->tile++;
    QUERN_CHECK(
        quern_chunk_decode(chunk, ratings, &cursor->grid, cursor->tile, cursor->next_chunk, err));
    /* Callers size their arrays by the stated count. */
    if (chunk->count > left) return wrong_count(ratings, err);
    cursor->next_chunk++;
    cursor->delivered += chunk->count;
    *batch = (quern_ratings_batch){chunk->count, chunk->users, chunk->items, chunk->values,
                                   chunk->times};
    return QUERN_OK;
}

void quern_ratings_cursor_free(quern_ratings_cursor *cursor)
{
    if (!cursor) return;
    quern_chunk_release(&cursor->chunk);
    quern_free(cursor);
}
