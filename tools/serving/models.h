/* What the commands that use a model have in common. */
#ifndef SERVING_MODELS_H
#define SERVING_MODELS_H

#include "cli/cli.h"
#include "input/stored.h"
#include "serving/id_file.h"

#include <quern/model.h>

#define MODEL_OPERAND(type)                                                                        \
    "MODEL.qrn", CLI_INPUT, CLI_FIELD(type, model), .help = "a model from train, tune or fold-in"

/* Of `total` rows, those whose user, or item, or either, the model lacks. */
typedef struct {
    uint64_t total, users, items, either;
} unknown_rows;

/* A note if there are some, and a warning if they are all. */
void report_unknown_rows(const cli_context *cli, const quern_model *model, const char *path,
                         unknown_rows unknown);

/* Warns that `path`, which holds `sample`, has none of the model's ids on this side. */
quern_status warn_of_no_match(const quern_model *model, quern_side side, const char *path,
                              quern_id sample, const char *advice, quern_error *err);

/* The ids in some files, and the model's index of each. The arrays are NULL without a file. */
typedef struct {
    quern_id *ids;
    uint32_t *indices;
    size_t count;
    id_file *files;
    size_t file_count;
} listed_ids;

/* Fills a zeroed `out`, and tells of the ids that the model lacks. Release after a failure too. */
quern_status read_indices(const cli_context *cli, const quern_model *model, quern_side side,
                          const cli_list *paths, listed_ids *out, quern_error *err);
void listed_ids_release(listed_ids *listed);

#endif
