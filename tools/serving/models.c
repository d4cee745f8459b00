/* Saying how much of a file a model does not know. */
#include "serving/models.h"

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
        cli_note(cli, "%s lists no id", cli_input_name(path));
    else if (unknown == file->count) /* the first line may be a header */
        return warn_of_no_match(model, side, path, file->ids[file->count - 1],
                                "give one id a line and nothing else", err);
    else if (unknown > 0)
        cli_note(cli, "%s: the model lacks %s of its %s ids", cli_input_name(path),
                 cli_count(unknown).text, cli_count(file->count).text);
    return QUERN_OK;
}

quern_status read_indices(const cli_context *cli, const quern_model *model, quern_side side,
                          const cli_list *paths, listed_ids *out, quern_error *err)
{
    out->files = calloc(paths->count + 1, sizeof *out->files);
    if (!out->files) return cli_out_of_memory(err);
    while (out->file_count < paths->count) {
        const char *path = paths->texts[out->file_count];
        id_file *file = &out->files[out->file_count++];
        CLI_CHECK(id_file_read(path, file, err));
        const size_t first = out->count, room = first + file->count + 1;
        uint32_t *indices = reallocarray(out->indices, room, sizeof *indices);
        if (indices) out->indices = indices;
        quern_id *ids = reallocarray(out->ids, room, sizeof *ids);
        if (ids) out->ids = ids;
        if (!indices || !ids) return cli_out_of_memory(err);
        for (size_t i = 0; i < file->count; i++)
            ids[out->count++] = file->ids[i];
        CLI_CHECK(quern_model_find(model, side, file->ids, file->count, indices + first, err));
        CLI_CHECK(report_unmatched(cli, model, side, path, file, indices + first, err));
    }
    return QUERN_OK;
}

void listed_ids_release(listed_ids *listed)
{
    for (size_t i = 0; i < listed->file_count; i++)
        id_file_release(&listed->files[i]);
    free(listed->files);
    free(listed->ids);
    free(listed->indices);
}
