#include "mf/train/scanner.h"

#include <string.h>

quern_status quern_scanner_init(struct quern_scanner *scanner, const quern_ratings *ratings,
                                struct quern_workers *workers, quern_error *err)
{
    const unsigned count = quern_workers_count(workers);
    *scanner = (struct quern_scanner){
        .ratings = ratings, .info = quern_ratings_describe(ratings), .workers = workers};
    QUERN_CHECK(quern_ratings_grid(ratings, &scanner->grid, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(scanner->chunks, count, err));
    memset(scanner->chunks, 0, count * sizeof *scanner->chunks);
    for (unsigned i = 0; i < count; i++)
        QUERN_CHECK(quern_chunk_init(&scanner->chunks[i].chunk, ratings, false, err));
    return QUERN_OK;
}

void quern_scanner_release(struct quern_scanner *scanner)
{
    for (unsigned i = 0; scanner->chunks && i < quern_workers_count(scanner->workers); i++)
        quern_chunk_release(&scanner->chunks[i].chunk);
    quern_free(scanner->chunks);
    scanner->chunks = NULL;
}

quern_status quern_scanner_decode(const struct quern_scanner *scanner, unsigned worker,
                                  const struct quern_sample *sample, uint64_t tile, uint64_t index,
                                  struct quern_chunk **out, quern_error *err)
{
    enum { CHUNKS_PER_DROP = 512 };
    struct quern_chunk *chunk = *out = &scanner->chunks[worker].chunk;
    QUERN_CHECK(quern_chunk_decode(chunk, scanner->ratings, &scanner->grid, tile, index, err));
    quern_sample_filter(sample, chunk);
    if (scanner->drop_pages && ++scanner->chunks[worker].decoded % CHUNKS_PER_DROP == 0)
        quern_file_drop_pages(quern_ratings_file(scanner->ratings));
    return QUERN_OK;
}

struct pass {
    const struct quern_scanner *scanner;
    const struct quern_pass *scan;
    uint32_t blocks[2];
};

static quern_status scan_block(void *context, uint64_t block, unsigned worker, quern_error *err)
{
    const struct pass *pass = context;
    const struct quern_scanner *scanner = pass->scanner;
    const struct quern_pass *scan = pass->scan;
    const uint64_t columns = pass->blocks[QUERN_ITEMS], *chunks = scanner->grid.tile_chunks;
    if (worker == 0)
        QUERN_CHECK(quern_report(scanner->progress, scanner->user, scan->phase, block,
                                 pass->blocks[scan->side], err));
    for (uint64_t across = 0; across < pass->blocks[!scan->side]; across++) {
        uint64_t tile =
            scan->side == QUERN_USERS ? block * columns + across : across * columns + block;
        for (uint64_t i = chunks[tile]; i < chunks[tile + 1]; i++) {
            struct quern_chunk *chunk;
            QUERN_CHECK(quern_scanner_decode(scanner, worker, &scan->sample, tile, i, &chunk, err));
            scan->visit(scan->context, (uint32_t)block, worker, chunk);
        }
    }
    return QUERN_OK;
}

quern_status quern_scanner_run(const struct quern_scanner *scanner, const struct quern_pass *scan,
                               quern_error *err)
{
    const uint32_t *blocks = scanner->grid.blocks;
    struct pass pass = {
        scanner,
        scan,
        {scan->user_blocks > 0 ? scan->user_blocks : blocks[QUERN_USERS], blocks[QUERN_ITEMS]}};
    return quern_workers_for(scanner->workers, pass.blocks[scan->side], scan_block, &pass, err);
}
