/* The groups of --groups, from tables of an id and a group. */
#ifndef SERVING_GROUPS_H
#define SERVING_GROUPS_H

#include "cli/cli.h"

#include <quern/recommend.h>

typedef struct {
    cli_list paths;
    const char *columns, *separator; /* may be NULL */
} group_settings;

/* *out is NULL if there are no paths. */
quern_status groups_read(cli_context *cli, const group_settings *settings, const quern_model *model,
                         quern_side side, quern_groups **out, quern_error *err);

#endif
