/* Reading titles, as pairs of an id and a title. */
#include "serving/titles.h"

#include "input/data.h"
#include "serving/models.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe may never end, so it is given up after this many bytes without a new title. */
#define MOST_IDLE_BYTES (UINT64_C(1) << 30)

struct tally {
    bool matched, gained, is_pipe, endless;
    uint64_t last_gain; /* in bytes from the start */
    char sample[CLI_SHOWN_BYTES];
    size_t sample_length;
};

static bool is_pipe(const char *path)
{
    struct stat about;
    int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &about) : stat(path, &about);
    return !failed && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode);
}

static bool keep_reading(const quern_progress *progress, void *user)
{
    struct tally *tally = user;
    if (tally->gained) tally->last_gain = progress->done;
    tally->gained = false;
    tally->endless = tally->is_pipe && progress->done > tally->last_gain + MOST_IDLE_BYTES;
    return !tally->endless && !cli_interrupted();
}

static quern_status keep_titles(const quern_builder_rows *rows, const quern_model *model,
                                quern_side side, titles *all, struct tally *tally, quern_error *err)
{
    if (rows->count > 0) {
        const quern_id last = rows->users[rows->count - 1];
        tally->sample_length = last.length < CLI_SHOWN_BYTES ? last.length : CLI_SHOWN_BYTES;
        memcpy(tally->sample, last.bytes, tally->sample_length);
    }
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t index;
        CLI_CHECK(quern_model_find(model, side, &rows->users[i], 1, &index, err));
        tally->matched |= index != QUERN_NO_INDEX;
        if (index == QUERN_NO_INDEX || all->by_index[index].bytes) continue;
        quern_id title = rows->items[i];
        char *copy = malloc(title.length + 1);
        if (!copy) return cli_out_of_memory(err);
        memcpy(copy, title.bytes, title.length);
        all->by_index[index] = (quern_id){copy, title.length};
        tally->gained = true;
    }
    return QUERN_OK;
}

quern_status titles_read(cli_context *cli, const char *path, const char *columns,
                         const quern_model *model, quern_side side, titles *out, quern_error *err)
{
    const quern_model_info *info = quern_model_describe(model);
    uint32_t count = side == QUERN_USERS ? info->users : info->items;
    if (!out->by_index) out->by_index = calloc(count, sizeof *out->by_index);
    if (!out->by_index) return cli_out_of_memory(err);
    out->count = count;

    struct tally tally = {.is_pipe = is_pipe(path)};
    input_options options = {.is_private = true};
    input_text_group.init(&options);
    options.import.columns = columns ? columns : "1,2";
    options.import.progress = keep_reading;
    options.import.progress_user = &tally;
    options.import.skip_bad = true; /* such as a row with no title */
    /* A header is then just an id that the model lacks, and need not be told from a title. */
    if (strspn(options.import.columns, "0123456789,") == strlen(options.import.columns))
        options.import.header = QUERN_HEADER_NO;
    /* The reader's notes would call the columns user and item. */
    cli_context quiet = *cli;
    quiet.quiet = true;

    input_pairs *pairs = NULL;
    quern_builder_rows rows = {.count = 1};
    quern_status st;
    st = input_pairs_open(&quiet, &options, path, &pairs, err);
    if (st == QUERN_EINVAL && columns)
        st = cli_usage(cli, err,
                       "--title-columns takes ID,TITLE, each a name or a position from 1, not '%s'",
                       columns);
    CLI_TRY(st);
    while (rows.count > 0) {
        CLI_TRY(input_pairs_next(pairs, &rows, err));
        CLI_TRY(keep_titles(&rows, model, side, out, &tally, err));
    }
    if (!tally.matched)
        st = warn_of_no_match(model, side, path, (quern_id){tally.sample, tally.sample_length},
                              "name its columns with --title-columns", err);
done:
    input_pairs_close(pairs);
    if (tally.endless)
        return cli_fail(err, QUERN_ELIMIT,
                        "%s: has gone on for 1 GiB without a new title; if it does end, save it "
                        "as a file first",
                        cli_input_name(path));
    return st;
}

void titles_release(titles *all)
{
    for (uint32_t i = 0; i < all->count; i++)
        free((void *)all->by_index[i].bytes);
    free(all->by_index);
    *all = (titles){0};
}
