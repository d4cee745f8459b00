/* Ratings as training reads them: a grid of tiles, each cut into chunks that decode on their own.
 * formats/ratings.md specifies it. Threads may share ratings, but each needs its own chunk. */
#ifndef QUERN_RATINGS_TILES_H
#define QUERN_RATINGS_TILES_H

#include "ratings/ids.h"

enum { QUERN_CHUNK_RATINGS = 16384 };

/* Tile (r, c) holds the ratings of user block r and item block c, by user and then item, and is
 * number r * blocks[QUERN_ITEMS] + c. The item blocks are a power of two in number, and the user
 * blocks a multiple of that. The arrays last as long as the ratings. */
struct quern_grid {
    uint32_t blocks[2];          /* by quern_side */
    const uint32_t *starts[2];   /* [blocks + 1]: each block's first index; a block may be empty */
    const uint64_t *tile_chunks; /* [tiles + 1]: each tile's first chunk; an empty tile has none */
};

/* Room for one decoded chunk. The arrays are aligned to 64 and have QUERN_CHUNK_RATINGS + 64
 * elements; what lies beyond `count` is unspecified. */
struct quern_chunk {
    uint32_t count;          /* at least 1 */
    uint32_t *users, *items; /* indices in the whole file */
    float *values;
    int64_t *times; /* NULL unless they were asked for and the file has them */
    void *scratch;
};

/* Checks the grid, which takes time in proportion to its tiles. */
quern_status quern_ratings_grid(const quern_ratings *ratings, struct quern_grid *grid,
                                quern_error *err);

const struct quern_ids *quern_ratings_ids(const quern_ratings *ratings, quern_side side);

/* How many ratings each id has, in place; a count beyond UINT32_MAX is stored as that. They are
 * positive and add up, but only verifying compares them with the tiles: never write by them. */
quern_status quern_ratings_counts(const quern_ratings *ratings, quern_side side,
                                  const uint32_t **counts, quern_error *err);

/* Release the chunk after a failure too. */
quern_status quern_chunk_init(struct quern_chunk *chunk, const quern_ratings *ratings, bool times,
                              quern_error *err);
void quern_chunk_release(struct quern_chunk *chunk);

/* Decodes chunk `index`, which belongs to `tile`. On QUERN_OK every index lies in that tile's
 * blocks and every value is finite. Allocates nothing. */
quern_status quern_chunk_decode(struct quern_chunk *chunk, const quern_ratings *ratings,
                                const struct quern_grid *grid, uint64_t tile, uint64_t index,
                                quern_error *err);

#endif
