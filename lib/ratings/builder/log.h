/* Ratings in the order of input, with the counts that a layout is planned from. Their keys are
 * quern_pair_key()s of any numbering of the ids. */
#ifndef QUERN_RATINGS_BUILDER_LOG_H
#define QUERN_RATINGS_BUILDER_LOG_H

#include "ratings/builder/store.h"
#include "ratings/builder/stowage.h"

#include <pthread.h>

enum { QUERN_SEGMENT_RECORDS = 16384 };

/* Up to QUERN_SEGMENT_RECORDS records in the store. */
struct quern_segment {
    uint64_t ordinal, address;
    uint32_t lane, count;
    struct quern_stowage form;
    uint8_t item_bits; /* a stowed key is the user above that many bits of the item */
    bool coded;        /* it has codes of the log's values */
};

struct quern_log {
    struct quern_store *store; /* not its own */
    pthread_mutex_t lock;
    struct quern_segment *segments;
    size_t segment_count, segment_capacity;
    uint64_t total;
    uint64_t *counts[2]; /* by side and id */
    size_t ids[2];       /* how many of them there are: one more than the highest number seen */
    size_t count_capacity[2];
    struct quern_value_set values;
};

quern_status quern_log_create(struct quern_store *store, struct quern_log **out, quern_error *err);
void quern_log_free(struct quern_log *log);

/* Threads may append at once. The records are overwritten. */
quern_status quern_log_append(struct quern_log *log, uint64_t ordinal, unsigned lane,
                              const struct quern_records *records, quern_error *err);

/* Puts the segments in order: by ordinal, then lane, then time of appending. */
void quern_log_order(struct quern_log *log);

/* Moves the records of segments [first, end) out of the store. `coding` is NULL, or the log's
 * values in another order: while they are coded, the `bits` of the records become its codes. */
quern_status quern_log_take(struct quern_log *log, size_t first, size_t end,
                            const struct quern_value_set *coding, struct quern_records *records,
                            quern_error *err);

/* Copies out the records of one segment. */
quern_status quern_log_get(const struct quern_log *log, size_t segment,
                           struct quern_records *records, quern_error *err);

/* How many ids of a side have ratings. */
uint32_t quern_log_used_ids(const struct quern_log *log, quern_side side);

#endif
