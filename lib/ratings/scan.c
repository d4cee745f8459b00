/* Handing the user blocks of a file to workers, and their chunks to a visitor. */
#include "ratings/scan.h"

struct pass {
    const struct quern_scan *scan;
    const char *phase;
    quern_visit_fn visit;
    void *context;
    struct quern_grid grid;
    struct quern_chunk *chunks; /* by worker */
};

static quern_status visit_row(void *context, uint64_t row, unsigned worker, quern_error *err)
{
    const struct pass *pass = context;
    const struct quern_scan *scan = pass->scan;
    const uint64_t columns = pass->grid.blocks[QUERN_ITEMS], *starts = pass->grid.tile_chunks;
    const uint64_t total = starts[columns * pass->grid.blocks[QUERN_USERS]];
    struct quern_chunk chunk =
        pass->chunks[worker]; /* its count changes, so keep it to ourselves */
    for (uint64_t tile = row * columns; tile < (row + 1) * columns; tile++) {
        for (uint64_t index = starts[tile]; index < starts[tile + 1]; index++) {
            if (worker == 0)
                QUERN_CHECK(quern_report(scan->progress, scan->progress_user, pass->phase, index,
                                         total, err));
            QUERN_CHECK(quern_chunk_decode(&chunk, scan->ratings, &pass->grid, tile, index, err));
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
    st = quern_workers_for(scan->workers, pass.grid.blocks[QUERN_USERS], visit_row, &pass, err);
done:
    for (unsigned w = 0; pass.chunks && w < workers; w++)
        quern_chunk_release(&pass.chunks[w]);
    quern_free(pass.chunks);
    return st;
}
