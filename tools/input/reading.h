/* The rows of some paths, part by part, where a part is a text, a Parquet file or a .qrn file. It
 * tells the user what it detects, and at the end what it counted. */
#ifndef INPUT_READING_H
#define INPUT_READING_H

#include "input/data.h"
#include "input/walk.h"

enum { INPUT_STORED_BATCH = 4096 };

typedef struct {
    cli_context *cli;
    input_role role;
    quern_import_options options;
    input_walk walk;

    /* The present part is one of these, or neither before the first and after the last. */
    quern_import *text; /* or Parquet */
    quern_ratings *stored;
    const char *name;
    bool implicit, timed;

    quern_import *earlier; /* the last text that had rows */
    size_t parts;          /* so far, empty ones included */
    unsigned traits;       /* of those */
    quern_import_info totals;
    char first_bad[sizeof(quern_error)];
    char doubt[sizeof(quern_error)]; /* the last that was shown */
    bool merged;                     /* some .qrn part had lost events */

    /* For rows of `stored`. */
    const quern_ratings *within; /* if set, only rows whose user and item it has are taken */
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch;
    size_t taken;
    quern_id users[INPUT_STORED_BATCH], items[INPUT_STORED_BATCH];
    float values[INPUT_STORED_BATCH];
    int64_t times[INPUT_STORED_BATCH];
} input_reading;

/* Opens nothing yet. All that it is given must outlive *out. */
quern_status input_reading_create(cli_context *cli, const input_options *options, input_role role,
                                  const char *const *paths, size_t count, input_reading **out,
                                  quern_error *err);

/* Moves to the next part that is not empty. */
quern_status input_reading_next_part(input_reading *reading, bool *found, quern_error *err);

/* The next rows of the present part; none at its end, after which a .qrn part starts again. */
quern_status input_reading_rows(input_reading *reading, quern_builder_rows *rows, quern_error *err);

/* After the last part: tells what was left out, and fails if no row remains. */
quern_status input_reading_finish(const input_reading *reading, quern_error *err);

/* What messages call all the paths together. */
const char *input_reading_title(const input_reading *reading);

/* Accepts NULL. */
void input_reading_free(input_reading *reading);

static inline bool input_is_filtered(input_role role)
{
    return role == INPUT_MAIN || role == INPUT_EVENTS;
}

static inline const char *input_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Judges the ratings that were made of `reading`'s text. Training names stray values itself, so
 * `name_strays` is for a conversion. */
quern_status input_doubt_values(const input_reading *reading, const quern_ratings *ratings,
                                bool name_strays, quern_error *err);

#endif
