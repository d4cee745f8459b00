/* An open ratings file. */
#ifndef QUERN_RATINGS_READER_H
#define QUERN_RATINGS_READER_H

#include "ratings/format.h"

struct quern_ratings {
    quern_file *file;
    quern_ratings_info info;
    struct quern_ids ids[2];
    const struct quern_column *counts[2], *starts[2], *tile_chunks;
    const struct quern_column *fields[QUERN_FIELDS]; /* the times may be NULL */
    uint64_t chunk_count;
    atomic_uchar *in_range; /* per chunk: its indices and values have been checked */

    /* The value of each code. A code without one gives NaN, and the last entry stands for all that
     * are larger. */
    float values[QUERN_MAX_CODED_VALUES + 1];
    float value_pairs[256][2]; /* the same for a byte that holds two codes */

    /* In a view (see below): the ratings whose values are kept within this one's range. */
    const quern_ratings *unclamped;
};

/* Reads `file` as ratings, and owns it even if it fails. */
quern_status quern_ratings_adopt(quern_file *file, quern_ratings **out, quern_error *err);

/* What quern_ratings_verify() checks beyond the envelope. */
quern_status quern_ratings_verify_contents(const quern_ratings *ratings, quern_progress_fn progress,
                                           void *user, quern_error *err);

/* Finds the strays, and makes *view read as `ratings` do with each stray replaced by the nearest
 * ordinary value. The view owns nothing, and lasts as long as the ratings. */
quern_status quern_ratings_clamp(const quern_ratings *ratings, quern_progress_fn progress,
                                 void *user, quern_strays *strays, quern_ratings *view,
                                 quern_error *err);

#endif
