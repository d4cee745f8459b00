/* The files that some paths stand for, one after another: a plain file is itself, and a directory
 * or an archive is its chosen members. */
#ifndef INPUT_WALK_H
#define INPUT_WALK_H

#include "input/choose.h"
#include "input/source.h"

/* Set the first five fields and zero the rest to start. */
typedef struct {
    const char *const *paths;
    size_t count;
    const char *member, *spill_directory; /* may be NULL */
    bool takes_all; /* every file that may be data, and not those that look like ratings */

    size_t next_path;
    input_listing directory, archive;
    size_t next_in_directory, next_in_archive;
    const char *path; /* of the source */
    input_source *source;
    bool is_parquet;
} input_walk;

/* Moves to the next file, which is then walk->source; that is NULL at the end. */
quern_status input_walk_next(input_walk *walk, quern_error *err);

/* The present file's path within its archive or directory, or "" if it is in neither. */
const char *input_walk_inner_path(const input_walk *walk);

/* Whether a file follows the present one. */
bool input_walk_has_more(const input_walk *walk);

void input_walk_clear(input_walk *walk);

#endif
