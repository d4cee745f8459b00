/* Reading and splitting ratings files. quern/builder.h makes them.
 *
 * Open ratings never change, and any number of threads may share them in every call but
 * quern_ratings_close(). The caveats of mapped files in quern/file.h apply. A part of the file is
 * checked when it is first used, so a call that reads one may fail with QUERN_ECORRUPT. */
#ifndef QUERN_RATINGS_H
#define QUERN_RATINGS_H

#include <quern/core.h>
#include <quern/file.h>

QUERN_BEGIN_DECLS

/* The longest id in bytes, and the most users, or items, in one file. */
#define QUERN_ID_MAX_LENGTH 65535
#define QUERN_ID_MAX_COUNT INT32_MAX

/* Each file numbers its ids from 0 in an order of its own. This stands for an id that it lacks. */
#define QUERN_NO_INDEX UINT32_MAX

typedef struct quern_ratings quern_ratings;
typedef struct quern_ratings_cursor quern_ratings_cursor;

/* What becomes of a pair that has several ratings. A merged rating gets their latest time. */
typedef enum quern_duplicates {
    QUERN_DUPLICATES_AUTO = 0, /* LAST, or SUM for implicit data */
    QUERN_DUPLICATES_LAST = 1, /* the latest by time, then by the order of input */
    QUERN_DUPLICATES_MEAN = 2,
    QUERN_DUPLICATES_SUM = 3,
    QUERN_DUPLICATES_KEEP = 4, /* all of them, in the order of input */
    QUERN_DUPLICATES_ERROR = 5 /* finishing fails and names the pair */
} quern_duplicates;

typedef struct quern_ratings_info {
    size_t size;
    uint64_t count;                    /* ratings, at least 1 */
    uint32_t users, items;             /* each has at least one rating */
    uint32_t user_blocks, item_blocks; /* the grid of tiles */
    uint32_t distinct_values;          /* 0 if there are more than 256 */
    bool implicit;                     /* the values are counts or weights, not ratings */
    bool timed;                        /* each rating has a time */
    quern_codec codec;
    float min, max;                /* of the values */
    double mean, deviation;        /* the deviation is the root of the mean squared difference */
    int64_t first_time, last_time; /* microseconds since 1970, UTC; 0 without times */
    uint64_t repeats; /* ratings beyond the first of their pair, under QUERN_DUPLICATES_KEEP */
    /* Repeats of a pair were merged, and lost all their times but the latest. Never set without
     * times, or in a file of release 1, which did not record it. */
    bool merged;
} quern_ratings_info;

/* Opens the ratings at `path`. On QUERN_OK the caller owns *out and releases it with
 * quern_ratings_close(); otherwise *out is NULL and the errors are those of quern/file.h. */
quern_status quern_ratings_open(const char *path, const quern_open_options *options,
                                quern_ratings **out, quern_error *err);

/* The same for a file's bytes in memory, which must outlive the handle. */
quern_status quern_ratings_open_memory(const void *data, size_t size,
                                       const quern_open_options *options, quern_ratings **out,
                                       quern_error *err);

/* Releases ratings that no thread or cursor is using. Accepts NULL. */
void quern_ratings_close(quern_ratings *ratings);

/* Checks every byte, and that the contents agree with each other, as opening with `verify` does.
 * `progress` may be NULL. Fails with QUERN_ECORRUPT, QUERN_ENOMEM or QUERN_ECANCELLED. */
quern_status quern_ratings_verify(const quern_ratings *ratings, quern_progress_fn progress,
                                  void *user, quern_error *err);

/* Writes the ratings to `path`, replacing what is there only on success. Fails with QUERN_EIO or
 * QUERN_ENOMEM. */
quern_status quern_ratings_save(const quern_ratings *ratings, const char *path, quern_error *err);

/* The envelope, for its name or its bytes; valid until the ratings are closed. Never fails. */
const quern_file *quern_ratings_file(const quern_ratings *ratings);

/* What the file holds; valid until it is closed. Never fails. */
const quern_ratings_info *quern_ratings_describe(const quern_ratings *ratings);

/* ---- Ids. These calls allocate nothing; an index that does not exist is QUERN_EINVAL. ---- */

/* The id of user or item `index`. Its bytes are valid until the ratings are closed. */
quern_status quern_ratings_id(const quern_ratings *ratings, quern_side side, uint32_t index,
                              quern_id *id, quern_error *err);

/* The index of `id`. An id that the file lacks is no error: *index is then QUERN_NO_INDEX. */
quern_status quern_ratings_find(const quern_ratings *ratings, quern_side side, quern_id id,
                                uint32_t *index, quern_error *err);

/* How many ratings user or item `index` has. */
quern_status quern_ratings_count(const quern_ratings *ratings, quern_side side, uint32_t index,
                                 uint64_t *count, quern_error *err);

/* ---- Reading every rating ---- */

/* Ratings in parallel arrays, which belong to the cursor and last until its next call. */
typedef struct quern_ratings_batch {
    size_t count;
    const uint32_t *users, *items; /* indices */
    const float *values;
    const int64_t *times; /* NULL if the file has none */
} quern_ratings_batch;

/* Starts at the first rating. On QUERN_OK the caller owns *out and releases it with
 * quern_ratings_cursor_free() before closing the ratings; otherwise it is NULL. Fails with
 * QUERN_ENOMEM or QUERN_ECORRUPT. One thread at a time may use a cursor. */
quern_status quern_ratings_cursor_create(const quern_ratings *ratings, quern_ratings_cursor **out,
                                         quern_error *err);

/* The next ratings in storage order, which is tile by tile. batch->count is 0 at the end. */
quern_status quern_ratings_cursor_next(quern_ratings_cursor *cursor, quern_ratings_batch *batch,
                                       quern_error *err);

/* Accepts NULL. */
void quern_ratings_cursor_free(quern_ratings_cursor *cursor);

/* ---- Stray values ---- */

/* A few values that lie far from all the others, such as a 99 among ratings of 1 to 5. A long tail
 * that thins out by degrees is not stray. docs/training.md has the rule. */
typedef struct quern_strays {
    size_t size;
    uint64_t count;      /* if it is 0, `min` and `max` are those of all values */
    float min, max;      /* of the other values */
    float farthest;      /* of the strays, */
    uint32_t user, item; /* and the indices of its pair */
} quern_strays;

/* Set out->size to sizeof *out first. It reads the ratings once, unless the file's statistics rule
 * strays out. `progress` may be NULL. Fails with QUERN_EINVAL, QUERN_ENOMEM, QUERN_ECORRUPT or
 * QUERN_ECANCELLED. */
quern_status quern_ratings_strays(const quern_ratings *ratings, quern_progress_fn progress,
                                  void *user, quern_strays *out, quern_error *err);

/* ---- Splitting into a training set and a test set ---- */

typedef enum quern_split_method {
    /* A random `fraction` of the ratings is the test set. A pair is never on both sides. */
    QUERN_SPLIT_RANDOM = 0,
    /* The latest `fraction` is. Every training rating is earlier than every test rating. */
    QUERN_SPLIT_TIME = 1,
    /* The latest rating of each user who has several is, while earlier ones of the same item stay.
     * Without times it is a random item. */
    QUERN_SPLIT_LEAVE_ONE_OUT = 2,
    /* The ratings from the time `at` on are. */
    QUERN_SPLIT_AT = 3
} quern_split_method;

typedef struct quern_split_options {
    size_t size;
    quern_split_method method;
    double fraction;             /* the test set's share, above 0 and below 1 (default 0.1) */
    uint64_t seed;               /* default 1 */
    uint64_t memory;             /* as in quern_builder_options */
    const char *spill_directory; /* likewise */
    unsigned threads;            /* 0: the default; the result does not depend on it */
    quern_progress_fn progress;
    void *progress_user;
    int64_t at; /* for QUERN_SPLIT_AT: microseconds since 1970, UTC */
    /* What becomes of the repeats in each set; here AUTO, the default, keeps them. To split events
     * by time, build them with QUERN_DUPLICATES_KEEP and merge them here. Merging them first would
     * move a pair's earlier events into the test set. */
    quern_duplicates duplicates;
} quern_split_options;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_split_options_init(quern_split_options *options, size_t size);

/* Makes two sets with the codec of `ratings`, each holding only the ids that it uses. A set is
 * written to its path, or built in memory when that is NULL; neither file is replaced until both
 * are complete. *train and *test receive the open sets, which the caller owns, or NULL on failure;
 * either pointer may be NULL when its set has a path. Fails with QUERN_EINVAL, QUERN_EINPUT (a set
 * would be empty, or there are no times to split by), QUERN_EIO, QUERN_ENOMEM or QUERN_ECANCELLED.
 */
quern_status quern_ratings_split(const quern_ratings *ratings, const quern_split_options *options,
                                 const char *train_path, const char *test_path,
                                 quern_ratings **train, quern_ratings **test, quern_error *err);

QUERN_END_DECLS

#endif
