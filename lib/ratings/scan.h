/* Passes over the chunks of a ratings file, on several threads. One thread takes a whole block of
 * `side` in storage order, so a visitor may keep state by id of that side without locks. */
#ifndef QUERN_RATINGS_SCAN_H
#define QUERN_RATINGS_SCAN_H

#include "base/workers.h"
#include "ratings/sample.h"

struct quern_scan {
    const quern_ratings *ratings;
    struct quern_workers *workers;
    bool times;
    quern_progress_fn progress;
    void *progress_user;
    quern_side side;
    uint32_t user_blocks; /* look at only so many; 0: all */
    struct quern_sample sample;
    bool drop_pages;              /* give the file's pages back now and then */
    uint32_t first_block, blocks; /* of `side`; 0 blocks means all */
    const bool *wanted; /* by index on `side`; a block with none is passed over. NULL means all. */
};

/* `index` is the chunk's number in the file. Its arrays are the visitor's to overwrite. */
typedef quern_status (*quern_visit_fn)(void *context, const struct quern_chunk *chunk,
                                       uint64_t index, unsigned worker, quern_error *err);

quern_status quern_scan_run(const struct quern_scan *scan, const char *phase, quern_visit_fn visit,
                            void *context, quern_error *err);

/* Adds up the ratings of each id of `side`, and marks in `positive` (may be NULL) those with a
 * value above 0. */
quern_status quern_scan_count(const struct quern_scan *scan, uint32_t *counts, bool *positive,
                              quern_error *err);

/* One chunk as the scan would see it, for callers with an order of their own. */
quern_status quern_scan_decode(const struct quern_scan *scan, const struct quern_grid *grid,
                               uint64_t tile, uint64_t index, struct quern_chunk *chunk,
                               quern_error *err);

/* A hash of the ids, pairs and values, whatever the codec and the times. formats/model.md specifies
 * it, as checkpoints store it. */
quern_status quern_fingerprint(const struct quern_scan *scan, uint64_t *out, quern_error *err);

#endif
