/* Readable names for a model's items or users, from a table such as MovieLens's movies.csv. */
#ifndef SERVING_TITLES_H
#define SERVING_TITLES_H

#include "cli/cli.h"

#include <quern/model.h>

/* Zeroed, it has no title. */
typedef struct {
    quern_id *by_index; /* NULL bytes where there is none */
    uint32_t count;
} titles;

/* Adds a title to each id that has none. `columns` is "ID,TITLE", each a name or a position, or
 * NULL for the first two. Release the titles after a failure too. */
quern_status titles_read(cli_context *cli, const char *path, const char *columns,
                         const quern_model *model, quern_side side, titles *out, quern_error *err);
void titles_release(titles *all);

#endif
