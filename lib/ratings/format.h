/* What the reader and the writer of ratings files agree on. formats/ratings.md specifies it. */
#ifndef QUERN_RATINGS_FORMAT_H
#define QUERN_RATINGS_FORMAT_H

#include "ratings/packing.h"
#include "ratings/tiles.h"

/* The columns that have one chunk for each chunk of ratings. */
enum quern_field {
    QUERN_FIELD_USERS,
    QUERN_FIELD_ITEMS,
    QUERN_FIELD_VALUES,
    QUERN_FIELD_TIMES,
    QUERN_FIELDS
};

/* Starts a chunk of times. Runs of the low and the high halves of their ticks follow. */
struct quern_time_scale {
    int64_t first;
    uint64_t tick;
};

enum {
    QUERN_MAX_CODED_VALUES = 256,
    QUERN_MAX_ITEM_BLOCKS = 1024,
    QUERN_MAX_TILES = 1 << 22,
    /* The largest chunk of any field is one of times. */
    QUERN_FIELD_BYTES = sizeof(struct quern_time_scale) +
                        2 * (QUERN_RUN_HEADER_BYTES + QUERN_CHUNK_RATINGS * sizeof(uint32_t))
};

static inline const char *quern_field_column(enum quern_field field)
{
    static const char *const names[QUERN_FIELDS] = {"users", "items", "values", "times"};
    return names[field];
}

static inline const char *quern_starts_column(quern_side side)
{
    return side == QUERN_USERS ? "user_starts" : "item_starts";
}

static inline const char *quern_counts_column(quern_side side)
{
    return side == QUERN_USERS ? "user_counts" : "item_counts";
}

#endif
