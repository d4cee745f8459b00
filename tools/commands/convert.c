/* quern convert: ratings in any form to a .qrn file. */
#include "commands/commands.h"
#include "input/data.h"
#include "input/stored.h"

struct settings {
    cli_list inputs;
    const char *output;
    input_options input;
};

static void write_counts(cli_writer *out, const quern_ratings_info *info, size_t bytes,
                         const input_report *report)
{
    cli_record_begin(out);
    cli_record_unsigned(out, "ratings", info->count);
    cli_record_unsigned(out, "users", info->users);
    cli_record_unsigned(out, "items", info->items);
    cli_record_bool(out, "implicit", info->implicit);
    cli_record_bool(out, "timed", info->timed);
    cli_record_unsigned(out, "bytes", bytes);
    cli_record_unsigned(out, "duplicates", report->built.repeats);
    cli_record_unsigned(out, "missing", report->read.missing);
    cli_record_unsigned(out, "bad", report->read.bad);
    cli_record_unsigned(out, "filtered", report->read.filtered);
    cli_record_unsigned(out, "dropped", report->built.dropped_ratings);
    cli_record_end(out);
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    const struct settings *settings = data;
    quern_ratings *ratings;
    input_report report;
    double start = cli_seconds();
    CLI_CHECK(input_convert(cli, &settings->input, settings->inputs.texts, settings->inputs.count,
                            settings->output, &ratings, &report, err));
    size_t bytes;
    (void)quern_file_bytes(quern_ratings_file(ratings), &bytes);
    cli_note(cli, "wrote %s (%s) in %.2f s", settings->output, cli_bytes(bytes).text,
             cli_seconds() - start);
    if (cli->json) write_counts(cli->out, quern_ratings_describe(ratings), bytes, &report);
    quern_ratings_close(ratings);
    return QUERN_OK;
}

static const cli_argument operands[] = {{"INPUT", CLI_INPUT, CLI_FIELD(struct settings, inputs),
                                         .many = true,
                                         .help = "ratings: a text, Parquet or .qrn file, an "
                                                 "archive, a directory of parts, or - for standard "
                                                 "input"},
                                        {0}};

static const cli_argument options[] = {
    {"output", CLI_OUTPUT, CLI_FIELD(struct settings, output), "DATA.qrn", "the file to write",
     .letter = 'o', .required = true},
    {"codec", CLI_CHOICE, CLI_FIELD(struct settings, input.builder.codec), .choices = input_codecs,
     .help = "how to compress it (default: none)"},
    {0}};

static const cli_group_use groups[] = {{&input_text_group, offsetof(struct settings, input)},
                                       {&input_ratings_group, offsetof(struct settings, input)},
                                       {0}};

static const cli_example examples[] = {
    {"Convert a download as it is", "quern convert ml-latest-small.zip -o ratings.qrn"},
    {"Say which columns matter",
     "quern convert plays.tsv --columns listener,artist,plays --implicit -o plays.qrn"},
    {"Weigh the events of a log",
     "quern convert events.csv --weights purchase=5,view=1 --since 2024-01-01 -o events.qrn"},
    {0}};

const cli_command command_convert = {
    .name = "convert",
    .summary = "make a .qrn file of ratings",
    .description =
        "Reads delimited text, Parquet, JSON Lines, Matrix Market or the Netflix Prize layout, "
        "plain or "
        "packed, and writes the file that the other commands map without parsing. It detects the "
        "dialect and the columns, and says on standard error what it found and what it left out.\n"
        "Rows with a missing value are skipped and counted. Any other bad row stops the run, and "
        "nothing is written. With --json, the counts also go to standard output.",
    .operands = operands,
    .options = options,
    .groups = groups,
    .examples = examples,
    .shared = CLI_JSON,
    .settings_size = sizeof(struct settings),
    .run = run};
