/* What the commands that use a factor model have in common. */
#ifndef SERVING_MODELS_H
#define SERVING_MODELS_H

#include "cli/cli.h"
#include "input/stored.h"

#include <quern/model.h>

#define MODEL_OPERAND(type)                                                                        \
    "MODEL.qrn", CLI_INPUT, CLI_FIELD(type, model), .help = "a model from train, tune or fold-in"

/* Of `total` rows, those whose user, or item, or either, the model lacks. */
typedef struct {
    uint64_t total, users, items, either;
} unknown_rows;

/* A note if there are some, and a warning if they are all. */
void report_unknown_rows(const cli_context *cli, const char *path, unknown_rows unknown);

#endif
