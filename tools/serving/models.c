/* Saying how much of a file a model does not know. */
#include "serving/models.h"

#include "serving/id_file.h"

#include <quern/blend.h>

#include <stdlib.h>

void report_unknown_rows(const cli_context *cli, const quern_model *model, const char *path,
                         unknown_rows unknown)
{
    if (unknown.either == 0) return;
    path = cli_input_name(path);
    if (unknown.either == unknown.total)
        cli_warn("%s: no row has both a user and an item that the model knows (%s unknown users, "
                 "%s unknown items); check the order of the columns and the spelling of the ids",
                 path, cli_count(unknown.users).text, cli_count(unknown.items).text);
    else
        cli_note(cli, "%s: %s of %s rows have an unknown user (%s) or item (%s), and got %s", path,
                 cli_count(unknown.either).text, cli_count(unknown.total).text,
                 cli_count(unknown.users).text, cli_count(unknown.items).text,
                 quern_model_blend(model)
                     ? "the item's score for strangers, or 0 for an unknown item"
                     : "the mean plus the bias that is known");
}

quern_status warn_of_no_match(const quern_model *model, quern_side side, const char *path,
                              quern_id sample, const char *advice, quern_error *err)
{
    quern_id known;
    CLI_CHECK(quern_model_id(model, side, 0, &known, err));
    cli_warn("%s has none of the model's ids: it has the %s '%s', and the model '%s'; %s",
             cli_input_name(path), side == QUERN_USERS ? "user" : "item", cli_show_id(sample).text,
             cli_show_id(known).text, advice);
    return QUERN_OK;
}

static quern_status report_unmatched(const cli_context *cli, const quern_model *model,
                                     quern_side side, const char *path, const id_file *file,
                                     const uint32_t *indices, quern_error *err)
{
    size_t unknown = 0;
    for (size_t i = 0; i < file->count; i++)
        unknown += indices[i] == QUERN_NO_INDEX;
    if (file->count == 0)
        cli_note(cli, "%s lists no id", path);
    else if (unknown == file->count) /* the first line may be a header */
        return warn_of_no_match(model, side, path, file->ids[file->count - 1],
                                "give one id a line and nothing else", err);
    else if (unknown > 0)
        cli_note(cli, "%s: the model lacks %s of its %s ids", path, cli_count(unknown).text,
                 cli_count(file->count).text);
    return QUERN_OK;
}

quern_status read_indices(const cli_context *cli, const quern_model *model, quern_side side,
                          const cli_list *paths, uint32_t **indices, size_t *count,
                          quern_error *err)
{
    id_file file = {0};
    quern_status st = QUERN_OK;
    for (size_t i = 0; i < paths->count; i++) {
        id_file_release(&file);
        CLI_TRY(id_file_read(paths->texts[i], &file, err));
        uint32_t *longer = reallocarray(*indices, *count + file.count + 1, sizeof *longer);
        if (!longer) CLI_TRY(cli_out_of_memory(err));
        *indices = longer;
        CLI_TRY(quern_model_find(model, side, file.ids, file.count, longer + *count, err));
        CLI_TRY(report_unmatched(cli, model, side, paths->texts[i], &file, longer + *count, err));
        *count += file.count;
    }
done:
    id_file_release(&file);
    return st;
}
