/* Reading titles, as pairs of an id and a title. */
#include "serving/titles.h"

#include "input/data.h"

#include <stdlib.h>
#include <string.h>

/* The first title of an id stands. */
static quern_status keep_titles(const quern_builder_rows *rows, const quern_model *model,
                                quern_side side, titles *all, size_t *kept, quern_error *err)
{
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t index;
        CLI_CHECK(quern_model_find(model, side, &rows->users[i], 1, &index, err));
        if (index == QUERN_NO_INDEX || all->by_index[index].bytes) continue;
        quern_id title = rows->items[i];
        char *copy = malloc(title.length + 1);
        if (!copy) return cli_out_of_memory(err);
        memcpy(copy, title.bytes, title.length);
        all->by_index[index] = (quern_id){copy, title.length};
        ++*kept;
    }
    return QUERN_OK;
}

quern_status titles_read(cli_context *cli, const char *path, const char *columns,
                         const quern_model *model, quern_side side, titles *out, quern_error *err)
{
    const quern_model_info *info = quern_model_describe(model);
    uint32_t count = side == QUERN_USERS ? info->users : info->items;
    *out = (titles){.by_index = calloc(count, sizeof *out->by_index)};
    if (!out->by_index) return cli_out_of_memory(err);
    out->count = count;

    input_options options = {.is_private = true};
    input_text_group.init(&options);
    options.import.columns = columns ? columns : "1,2";
    options.import.skip_bad = true; /* such as a row with no title */
    /* A header is then just an id that the model lacks, and need not be told from a title. */
    if (strspn(options.import.columns, "0123456789,") == strlen(options.import.columns))
        options.import.header = QUERN_HEADER_NO;
    /* The reader's notes would call the columns user and item. */
    cli_context quiet = *cli;
    quiet.quiet = true;

    input_pairs *pairs = NULL;
    quern_builder_rows rows = {.count = 1};
    size_t kept = 0;
    quern_status st;
    st = input_pairs_open(&quiet, &options, path, &pairs, err);
    if (st == QUERN_EINVAL && columns)
        st = cli_usage(cli, err,
                       "--title-columns takes ID,TITLE, each a name or a position from 1, not '%s'",
                       columns);
    CLI_TRY(st);
    while (rows.count > 0) {
        CLI_TRY(input_pairs_next(pairs, &rows, err));
        CLI_TRY(keep_titles(&rows, model, side, out, &kept, err));
    }
    if (kept == 0)
        cli_warn("%s has none of the model's ids; name its columns with --title-columns", path);
done:
    input_pairs_close(pairs);
    return st;
}

void titles_release(titles *all)
{
    for (uint32_t i = 0; i < all->count; i++)
        free((void *)all->by_index[i].bytes);
    free(all->by_index);
    *all = (titles){0};
}
