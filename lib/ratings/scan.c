/* Handing the blocks of a file to workers, and their chunks to a visitor. */
#include "ratings/scan.h"

#include <string.h>

struct pass {
    const struct quern_scan *scan;
    const char *phase;
    quern_visit_fn visit;
    void *context;
    struct quern_grid grid;
    uint32_t blocks[2];         /* that are looked at */
    struct quern_chunk *chunks; /* by worker */
};

quern_status quern_scan_decode(const struct quern_scan *scan, const struct quern_grid *grid,
                               uint64_t tile, uint64_t index, struct quern_chunk *chunk,
                               quern_error *err)
{
    enum { CHUNKS_PER_DROP = 512 };
    QUERN_CHECK(quern_chunk_decode(chunk, scan->ratings, grid, tile, index, err));
    quern_sample_filter(&scan->sample, chunk);
    if (scan->drop_pages && index % CHUNKS_PER_DROP == 0)
        quern_file_drop_pages(quern_ratings_file(scan->ratings));
    return QUERN_OK;
}

static quern_status visit_block(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct pass *pass = context;
    const struct quern_scan *scan = pass->scan;
    const uint64_t columns = pass->blocks[QUERN_ITEMS], *starts = pass->grid.tile_chunks;
    const uint64_t length = pass->blocks[!scan->side], block = scan->first_block + task;
    const uint32_t *ids = pass->grid.starts[scan->side] + block;
    if (scan->wanted && !memchr(scan->wanted + ids[0], true, ids[1] - ids[0])) return QUERN_OK;
    /* Its count changes, so keep it off the cache lines of other workers. */
    struct quern_chunk chunk = pass->chunks[worker];
    for (uint64_t i = 0; i < length; i++) {
        const uint64_t tile = scan->side == QUERN_USERS ? block * columns + i : i * columns + block;
        for (uint64_t index = starts[tile]; index < starts[tile + 1]; index++) {
            if (worker == 0)
                QUERN_CHECK(quern_report(scan->progress, scan->progress_user, pass->phase,
                                         block * length + i, columns * pass->blocks[QUERN_USERS],
                                         err));
            QUERN_CHECK(quern_scan_decode(scan, &pass->grid, tile, index, &chunk, err));
            QUERN_CHECK(pass->visit(pass->context, &chunk, index, worker, err));
        }
    }
    return QUERN_OK;
}

quern_status quern_scan_run(const struct quern_scan *scan, const char *phase, quern_visit_fn visit,
                            void *context, quern_error *err)
{
    const unsigned workers = quern_workers_count(scan->workers);
    struct pass pass = {.scan = scan, .phase = phase, .visit = visit, .context = context};
    quern_status st;
    QUERN_TRY(quern_ratings_grid(scan->ratings, &pass.grid, err));
    QUERN_TRY(QUERN_NEW(pass.chunks, workers, err));
    for (unsigned w = 0; w < workers; w++)
        QUERN_TRY(quern_chunk_init(&pass.chunks[w], scan->ratings, scan->times, err));
    pass.blocks[QUERN_USERS] =
        scan->user_blocks ? scan->user_blocks : pass.grid.blocks[QUERN_USERS];
    pass.blocks[QUERN_ITEMS] = pass.grid.blocks[QUERN_ITEMS];
    const uint32_t tasks = scan->blocks ? scan->blocks : pass.blocks[scan->side];
    st = quern_workers_for(scan->workers, tasks, visit_block, &pass, err);
done:
    for (unsigned w = 0; pass.chunks && w < workers; w++)
        quern_chunk_release(&pass.chunks[w]);
    quern_free(pass.chunks);
    return st;
}

struct counting {
    quern_side side;
    uint32_t *counts;
    bool *positive;
};

static quern_status count_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                                unsigned worker, quern_error *err)
{
    (void)index, (void)worker, (void)err;
    const struct counting pass = *(const struct counting *)context;
    const uint32_t *ids = pass.side == QUERN_USERS ? chunk->users : chunk->items;
    for (uint32_t k = 0; k < chunk->count; k++) {
        pass.counts[ids[k]]++;
        if (pass.positive) pass.positive[ids[k]] |= chunk->values[k] > 0;
    }
    return QUERN_OK;
}

quern_status quern_scan_count(const struct quern_scan *scan, uint32_t *counts, bool *positive,
                              quern_error *err)
{
    return quern_scan_run(scan, "counting ratings", count_chunk,
                          &(struct counting){scan->side, counts, positive}, err);
}
