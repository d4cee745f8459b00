#include "serving/labels.h"

#include "input/data.h"
#include "serving/models.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe may never end, so it is given up after this many bytes without anything new. */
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

static quern_status keep_rows(const quern_builder_rows *rows, const labels_request *request,
                              struct tally *tally, quern_error *err)
{
    if (rows->count > 0) {
        const quern_id last = rows->users[rows->count - 1];
        tally->sample_length = last.length < CLI_SHOWN_BYTES ? last.length : CLI_SHOWN_BYTES;
        memcpy(tally->sample, last.bytes, tally->sample_length);
    }
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t index;
        CLI_CHECK(quern_model_find(request->model, request->side, &rows->users[i], 1, &index, err));
        tally->matched |= index != QUERN_NO_INDEX;
        if (index != QUERN_NO_INDEX)
            CLI_CHECK(request->keep(request->user, index, rows->items[i], &tally->gained, err));
    }
    return QUERN_OK;
}

quern_status labels_read(cli_context *cli, const labels_request *request, const char *path,
                         quern_error *err)
{
    const char *columns = request->columns;
    char advice[64];
    (void)snprintf(advice, sizeof advice, "name its columns with --%s-columns", request->noun);
    struct tally tally = {.is_pipe = is_pipe(path)};
    input_options options = {.is_private = true};
    input_text_group.init(&options);
    options.import.columns = columns ? columns : "1,2";
    options.import.progress = keep_reading;
    options.import.progress_user = &tally;
    options.import.skip_bad = true; /* such as a row with no text */
    /* A header is then just an id that the model lacks, and need not be told from the rest. */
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
                       "--%s-columns takes ID,%s, each a name or a position from 1, not '%s'",
                       request->noun, request->placeholder, columns);
    CLI_TRY(st);
    while (rows.count > 0) {
        CLI_TRY(input_pairs_next(pairs, &rows, err));
        CLI_TRY(keep_rows(&rows, request, &tally, err));
    }
    if (!tally.matched)
        st = warn_of_no_match(request->model, request->side, path,
                              (quern_id){tally.sample, tally.sample_length}, advice, err);
done:
    input_pairs_close(pairs);
    if (tally.endless)
        return cli_fail(err, QUERN_ELIMIT,
                        "%s: has gone on for 1 GiB without a new %s; if it does end, save it "
                        "as a file first",
                        cli_input_name(path), request->noun);
    return st;
}
