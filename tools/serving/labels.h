/* Reading a table that gives a model's ids some text, such as a title or a group. */
#ifndef SERVING_LABELS_H
#define SERVING_LABELS_H

#include "cli/cli.h"

#include <quern/model.h>

typedef struct {
    const quern_model *model;
    quern_side side;
    const char *columns; /* "ID,TEXT", each a name or a position; NULL for the first two */
    const char *noun, *placeholder; /* for messages: "title" and "TITLE", with --title-columns */
    /* Takes a row whose id the model has. `text` does not last. Sets *gained if the row told it
     * something new. */
    quern_status (*keep)(void *user, uint32_t index, quern_id text, bool *gained, quern_error *err);
    void *user;
} labels_request;

/* Passes over rows without text, and warns if the model has none of the ids. */
quern_status labels_read(cli_context *cli, const labels_request *request, const char *path,
                         quern_error *err);

#endif
