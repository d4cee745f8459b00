/* Passes over every chunk of a ratings file, on several threads. One thread takes a whole user
 * block in storage order, so a visitor may keep state by user without locks. */
#ifndef QUERN_RATINGS_SCAN_H
#define QUERN_RATINGS_SCAN_H

#include "base/workers.h"
#include "ratings/tiles.h"

struct quern_scan {
    const quern_ratings *ratings;
    struct quern_workers *workers;
    bool times;
    quern_progress_fn progress;
    void *progress_user;
};

/* `index` is the chunk's number in the file. */
typedef quern_status (*quern_visit_fn)(void *context, const struct quern_chunk *chunk,
                                       uint64_t index, unsigned worker, quern_error *err);

quern_status quern_scan_run(const struct quern_scan *scan, const char *phase, quern_visit_fn visit,
                            void *context, quern_error *err);

#endif
