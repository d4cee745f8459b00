/* Decoding ratings on a team of workers, each with a chunk of its own. */
#ifndef QUERN_MF_TRAIN_SCANNER_H
#define QUERN_MF_TRAIN_SCANNER_H

#include "base/workers.h"
#include "ratings/sample.h"

struct quern_scanner {
    const quern_ratings *ratings;
    const quern_ratings_info *info;
    struct quern_grid grid;
    struct quern_workers *workers;
    struct quern_worker_chunk {
        _Alignas(64) struct quern_chunk chunk;
        uint64_t decoded;
    } * chunks;
    bool drop_pages;
    quern_progress_fn progress;
    void *user;
};

/* Release the scanner after a failure too. */
quern_status quern_scanner_init(struct quern_scanner *scanner, const quern_ratings *ratings,
                                struct quern_workers *workers, quern_error *err);
void quern_scanner_release(struct quern_scanner *scanner);

/* Chunk `index` of `tile`, less what `sample` leaves out. It lasts until the worker's next one. */
quern_status quern_scanner_decode(const struct quern_scanner *scanner, unsigned worker,
                                  const struct quern_sample *sample, uint64_t tile, uint64_t index,
                                  struct quern_chunk **out, quern_error *err);

/* One pass. The chunks of a block of `side` are visited in order by a single worker, so sums kept
 * per id of that side, or per block, need no locks and do not depend on the threads. */
struct quern_pass {
    const char *phase;
    quern_side side;
    uint32_t user_blocks; /* look at only so many; 0: all */
    struct quern_sample sample;
    void (*visit)(void *context, uint32_t block, unsigned worker, struct quern_chunk *chunk);
    void *context;
};
quern_status quern_scanner_run(const struct quern_scanner *scanner, const struct quern_pass *scan,
                               quern_error *err);

#endif
