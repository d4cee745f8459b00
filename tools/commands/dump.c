/* quern dump: the ratings of a file as text. */
#include "commands/commands.h"
#include "input/stored.h"

#include <stdlib.h>
#include <time.h>

enum time_style { TIMES_AUTO, TIMES_SECONDS, TIMES_ISO, TIMES_NONE };

#define SECOND INT64_C(1000000)
/* A larger number would be read back as milliseconds. */
#define SECONDS_LIMIT (INT64_C(100000000000) * SECOND)

struct settings {
    const char *data;
    enum time_style times;
};

struct dump {
    quern_ratings *ratings;
    quern_id *ids[2];
    enum time_style times;
};

static quern_status list_ids(struct dump *dump, quern_side side, uint32_t count, quern_error *err)
{
    dump->ids[side] = calloc(count, sizeof(quern_id));
    if (!dump->ids[side]) return cli_out_of_memory(err);
    for (uint32_t i = 0; i < count; i++)
        CLI_CHECK(quern_ratings_id(dump->ratings, side, i, &dump->ids[side][i], err));
    return QUERN_OK;
}

/* Seconds if they say everything and read back as themselves. */
static quern_status choose_time_style(struct dump *dump, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(dump->ratings);
    bool whole = info->first_time > -SECONDS_LIMIT && info->last_time < SECONDS_LIMIT;
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch = {.count = 1};
    quern_status st = quern_ratings_cursor_create(dump->ratings, &cursor, err);
    while (st == QUERN_OK && whole && batch.count > 0 && !cli_interrupted()) {
        st = quern_ratings_cursor_next(cursor, &batch, err);
        for (size_t k = 0; k < batch.count; k++)
            whole &= batch.times[k] % SECOND == 0;
    }
    quern_ratings_cursor_free(cursor);
    dump->times = whole ? TIMES_SECONDS : TIMES_ISO;
    return st;
}

static void put_iso_time(cli_writer *out, int64_t time)
{
    const bool borrows = time % SECOND < 0;
    const time_t seconds = time / SECOND - borrows;
    const int fraction = (int)(time % SECOND + borrows * SECOND);
    struct tm day = {0};
    gmtime_r(&seconds, &day);
    const cli_label decimals = fraction ? cli_format(".%06d", fraction) : (cli_label){""};
    const cli_label text =
        cli_format("%04d-%02d-%02dT%02d:%02d:%02d%sZ", day.tm_year + 1900, day.tm_mon + 1,
                   day.tm_mday, day.tm_hour, day.tm_min, day.tm_sec, decimals.text);
    cli_put_text(out, text.text);
}

static void put_batch(cli_writer *out, const struct dump *dump, const quern_ratings_batch *batch)
{
    for (size_t k = 0; k < batch->count; k++) {
        const quern_id user = dump->ids[QUERN_USERS][batch->users[k]];
        const quern_id item = dump->ids[QUERN_ITEMS][batch->items[k]];
        cli_put_bytes(out, user.bytes, user.length);
        cli_put_bytes(out, item.bytes, item.length);
        cli_put_float(out, batch->values[k]);
        if (dump->times == TIMES_SECONDS) cli_put_signed(out, batch->times[k] / SECOND);
        if (dump->times == TIMES_ISO) put_iso_time(out, batch->times[k]);
        cli_row_end(out);
    }
}

static quern_status put_ratings(cli_writer *out, const struct dump *dump, quern_error *err)
{
    static const char *const plain[] = {"user", "item", "value", NULL};
    static const char *const timed[] = {"user", "item", "value", "time", NULL};
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch;
    quern_status st;
    CLI_CHECK(quern_ratings_cursor_create(dump->ratings, &cursor, err));
    cli_table_begin(out, dump->times == TIMES_NONE ? plain : timed);
    do {
        CLI_TRY(quern_ratings_cursor_next(cursor, &batch, err));
        put_batch(out, dump, &batch);
        CLI_TRY(cli_writer_check(out, err));
    } while (batch.count > 0);
    cli_table_end(out);
done:
    quern_ratings_cursor_free(cursor);
    return st;
}

/* No bar: it would be mixed with the output on a terminal. */
static bool keep_going(const quern_progress *progress, void *user)
{
    (void)progress;
    (void)user;
    return !cli_interrupted();
}

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    const struct settings *settings = given;
    struct dump dump = {.times = settings->times};
    quern_status st;
    CLI_CHECK(input_open_ratings(settings->data, &dump.ratings, err));

    const quern_ratings_info *info = quern_ratings_describe(dump.ratings);
    if (!info->timed && dump.times == TIMES_ISO)
        CLI_TRY(cli_idle_option(cli, err, "times iso", "%s has no times",
                                cli_input_name(settings->data)));
    if (!info->timed) dump.times = TIMES_NONE;
    /* Damage found half way would leave output that looks whole to the rest of a pipeline. */
    CLI_TRY(quern_file_verify(quern_ratings_file(dump.ratings), keep_going, NULL, err));
    CLI_TRY(list_ids(&dump, QUERN_USERS, info->users, err));
    CLI_TRY(list_ids(&dump, QUERN_ITEMS, info->items, err));
    if (dump.times == TIMES_AUTO) CLI_TRY(choose_time_style(&dump, err));
    CLI_TRY(put_ratings(cli->out, &dump, err));
    if (info->implicit)
        cli_warn("the values are counts, which text does not show; read it with --implicit");
    if (info->repeats)
        cli_note(cli, "some pairs are repeated; to keep them all, read it with --duplicates keep");
done:
    free(dump.ids[QUERN_USERS]);
    free(dump.ids[QUERN_ITEMS]);
    quern_ratings_close(dump.ratings);
    return st;
}

static const cli_choice time_styles[] = {
    {"auto", TIMES_AUTO}, {"iso", TIMES_ISO}, {"none", TIMES_NONE}, {0}};

const cli_command command_dump = {
    .name = "dump",
    .summary = "print the ratings of a file as text",
    .description =
        "Prints user, item, value and, if the file has them, time, in the order of storage. "
        "Converting the output again gives the same ratings, with --implicit if they are counts "
        "and --duplicates keep if repeats were kept.\n"
        "Times are seconds since 1970 if all are whole seconds, and otherwise ISO 8601 in UTC.",
    .operands = (const cli_argument[]){{"DATA.qrn", CLI_INPUT, CLI_FIELD(struct settings, data),
                                        .help = "a ratings file"},
                                       {0}},
    .options = (const cli_argument[]){{"times", CLI_CHOICE, CLI_FIELD(struct settings, times),
                                       .choices = time_styles,
                                       .help = "how to print times (default: auto)"},
                                      {0}},
    .examples =
        (const cli_example[]){
            {"Save the ratings as text", "quern dump ratings.qrn > ratings.tsv"},
            {"Show dates that people can read", "quern dump ratings.qrn --times iso"},
            {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
