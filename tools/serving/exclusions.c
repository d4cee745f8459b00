/* Opening the files of --exclude, checking each against the model, and joining them. */
#include "serving/exclusions.h"

#include "serving/models.h"

#include <stdlib.h>

static quern_status has_wanted_user(const quern_ratings *file, const id_file *wanted, bool *found,
                                    quern_error *err)
{
    uint32_t index = QUERN_NO_INDEX;
    for (size_t i = 0; wanted && i < wanted->count && index == QUERN_NO_INDEX; i++)
        CLI_CHECK(quern_ratings_find(file, QUERN_USERS, wanted->ids[i], &index, err));
    *found = index != QUERN_NO_INDEX;
    return QUERN_OK;
}

static quern_status check_side(const exclusions_request *request, const char *path,
                               const quern_ratings *file, quern_side side, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(file);
    const uint32_t count = side == QUERN_USERS ? info->users : info->items;
    quern_id id = {0};
    bool found = false;
    if (side == QUERN_USERS) CLI_CHECK(has_wanted_user(file, request->wanted, &found, err));
    for (uint32_t i = 0; i < count && !found; i++) {
        uint32_t index;
        CLI_CHECK(quern_ratings_id(file, side, i, &id, err));
        CLI_CHECK(quern_model_find(request->model, side, &id, 1, &index, err));
        found = index != QUERN_NO_INDEX;
    }
    if (found) return QUERN_OK;
    return warn_of_no_match(request->model, side, path, id,
                            "check the order of the columns and the spelling of the ids", err);
}

static quern_status add_pairs(quern_builder *builder, const quern_ratings *file, bool timed,
                              quern_error *err)
{
    enum { STRIP = 512 };
    quern_id users[STRIP], items[STRIP];
    quern_builder_rows rows = {.users = users, .items = items};
    quern_ratings_batch batch;
    quern_ratings_cursor *cursor;
    quern_status st;
    CLI_CHECK(quern_ratings_cursor_create(file, &cursor, err));
    do {
        if (cli_interrupted()) CLI_TRY(cli_fail(err, QUERN_ECANCELLED, "interrupted"));
        CLI_TRY(quern_ratings_cursor_next(cursor, &batch, err));
        for (size_t k = 0; k < batch.count; k++) {
            CLI_TRY(quern_ratings_id(file, QUERN_USERS, batch.users[k], &users[rows.count], err));
            CLI_TRY(quern_ratings_id(file, QUERN_ITEMS, batch.items[k], &items[rows.count], err));
            if (++rows.count < STRIP && k + 1 < batch.count) continue;
            rows.times = timed ? batch.times + k + 1 - rows.count : NULL;
            CLI_TRY(quern_builder_add_rows(builder, 0, 0, &rows, err));
            rows.count = 0;
        }
    } while (batch.count > 0);
done:
    quern_ratings_cursor_free(cursor);
    return st;
}

static quern_status join(cli_context *cli, const exclusions_request *request,
                         quern_ratings *const *files, quern_ratings **out, quern_error *err)
{
    quern_builder_options options;
    quern_builder *builder;
    quern_status st;
    quern_builder_options_init(&options, sizeof options);
    options.timed = request->wants_times;
    for (size_t i = 0; i < request->paths->count; i++)
        options.timed &= quern_ratings_describe(files[i])->timed;
    options.memory = request->input->builder.memory;
    options.spill_directory = request->input->builder.spill_directory;
    options.threads = cli->threads;
    options.progress = cli_show_progress;
    options.progress_user = cli;
    CLI_CHECK(quern_builder_create(&options, &builder, err));
    for (size_t i = 0; i < request->paths->count; i++)
        CLI_TRY(add_pairs(builder, files[i], options.timed, err));
    st = quern_builder_finish(builder, NULL, out, NULL, err);
done:
    quern_builder_free(builder);
    return st;
}

quern_status exclusions_open(cli_context *cli, const exclusions_request *request,
                             quern_ratings **out, quern_error *err)
{
    const size_t count = request->paths->count;
    input_request *inputs = calloc(count + 1, sizeof *inputs);
    quern_ratings **files = calloc(count + 1, sizeof(quern_ratings *));
    quern_status st;
    *out = NULL;
    if (!inputs || !files) CLI_TRY(cli_out_of_memory(err));
    inputs[0] = request->data;
    for (size_t i = 0; i < count; i++)
        inputs[i + 1] = (input_request){request->paths->texts[i], INPUT_SEEN, &files[i],
                                        .wants_times = request->wants_times};
    CLI_TRY(input_ratings_open(cli, request->input, inputs, count + 1, err));
    for (size_t i = 0; i < count; i++) {
        CLI_TRY(check_side(request, request->paths->texts[i], files[i], QUERN_USERS, err));
        CLI_TRY(check_side(request, request->paths->texts[i], files[i], QUERN_ITEMS, err));
    }
    if (count > 1) {
        st = join(cli, request, files, out, err);
    } else {
        *out = files[0];
        files[0] = NULL;
    }
done:
    for (size_t i = 0; files && i < count; i++)
        quern_ratings_close(files[i]);
    free(files);
    free(inputs);
    return st;
}
