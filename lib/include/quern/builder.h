/* Making a ratings file, on disk or in memory, from ratings in any order and of any number.
 *
 * Add ratings, finish, free. The same ratings give the same bytes whatever the threads and the
 * memory limit, and their order matters only among the repeats of a pair. Only
 * quern_builder_add_rows() may be called by several threads at once. A call that refuses a rating
 * with QUERN_EINVAL adds none of those it was given; after any other failure the builder can only
 * be freed. */
#ifndef QUERN_BUILDER_H
#define QUERN_BUILDER_H

#include <quern/core.h>
#include <quern/file.h>
#include <quern/ratings.h>

QUERN_BEGIN_DECLS

typedef struct quern_builder quern_builder;

typedef struct quern_builder_options {
    size_t size;
    bool implicit; /* the values are counts or weights, not ratings (default: no) */
    bool timed;    /* each rating has a time (default: no) */
    quern_duplicates duplicates;
    /* Once repeats are merged, users and items with fewer ratings than these are dropped, again
     * and again until all that remain have enough (default 0). */
    uint64_t min_user_ratings, min_item_ratings;
    quern_codec codec; /* default: none */
    /* Bytes of ratings to hold in memory; the rest go to a temporary file. 0, the default,
     * means a quarter of the machine's memory. Held besides are the ids, at about 100 bytes each
     * plus their length, and any one tile that is too large for the limit, such as that of a pair
     * with millions of repeats. */
    uint64_t memory;
    /* Where the temporary file goes. NULL, the default, means $TMPDIR, or else /var/tmp. */
    const char *spill_directory;
    unsigned threads;           /* for finishing, and the number of lanes; 0: the default */
    quern_progress_fn progress; /* called while finishing */
    void *progress_user;
    /* What messages call ratings that are built in memory; it must last until they are. NULL, the
     * default, means "the data". */
    const char *name;
    bool merged; /* the ratings come from a file that is `merged`, so this one will be too */
} quern_builder_options;

/* Ratings in parallel arrays. */
typedef struct quern_builder_rows {
    size_t count;
    const quern_id *users, *items;
    const float *values;  /* finite; NULL means that each is 1 */
    const int64_t *times; /* microseconds since 1970, UTC; NULL unless the builder is timed */
} quern_builder_rows;

/* What finishing did. Set `size` to sizeof the struct before passing it. */
typedef struct quern_builder_report {
    size_t size;
    uint64_t added;          /* ratings given */
    uint64_t repeats;        /* those beyond the first of their pair, whether merged or kept */
    quern_duplicates policy; /* what was done with them; never AUTO */
    uint64_t dropped_ratings, dropped_users, dropped_items; /* under the minimum counts */
    uint64_t spilled_bytes;                                 /* written to temporary files */
} quern_builder_report;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_builder_options_init(quern_builder_options *options, size_t size);

/* On QUERN_OK the caller owns *out and releases it with quern_builder_free(); otherwise it is NULL.
 * The options, which may be NULL, are copied. Fails with QUERN_EINVAL, QUERN_ENOMEM, or QUERN_EIO
 * if no file can be made in a `spill_directory` that was given. */
quern_status quern_builder_create(const quern_builder_options *options, quern_builder **out,
                                  quern_error *err);

/* The three calls below copy what they are given. They fail with QUERN_EINVAL (a value that is not
 * finite, an id that is too long, times that do not match `timed`), QUERN_ELIMIT (too many ids),
 * QUERN_ENOMEM or QUERN_EIO. */

/* Adds one rating, with ids that are C strings. `time` is ignored unless the builder is timed. */
quern_status quern_builder_add(quern_builder *builder, const char *user, const char *item,
                               float value, int64_t time, quern_error *err);

/* Adds `count` ratings whose ids are integers: 42 becomes the id "42". `values` and `times` are as
 * in quern_builder_rows. */
quern_status quern_builder_add_integers(quern_builder *builder, const int64_t *users,
                                        const int64_t *items, const float *values,
                                        const int64_t *times, size_t count, quern_error *err);

/* Adds ratings through a lane, numbered from 0 to below the `threads` of the options (lane 0 always
 * exists). Threads may call this at once if each has a lane of its own.
 *
 * The order of input is by `ordinal`, then by lane, then by the order of the calls. So number the
 * pieces of a file, and let any thread add a piece in as many calls as it likes. The two calls
 * above use lane 0 and the ordinal that it had last. */
quern_status quern_builder_add_rows(quern_builder *builder, unsigned lane, uint64_t ordinal,
                                    const quern_builder_rows *rows, quern_error *err);

/* Writes the file `path`, replacing what is there only on success, or with a NULL `path` builds it
 * in memory. `out` receives the open ratings, which the caller owns, or NULL on failure; it may be
 * NULL when there is a path. `report` may be NULL. Fails with QUERN_EINPUT (no ratings, none left,
 * a repeat under QUERN_DUPLICATES_ERROR), QUERN_ELIMIT (a sum beyond a float), QUERN_EIO,
 * QUERN_ENOMEM or QUERN_ECANCELLED. Afterwards the builder can only be freed. */
quern_status quern_builder_finish(quern_builder *builder, const char *path, quern_ratings **out,
                                  quern_builder_report *report, quern_error *err);

/* Releases a builder and its temporary files. Accepts NULL. */
void quern_builder_free(quern_builder *builder);

QUERN_END_DECLS

#endif
