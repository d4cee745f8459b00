/* quern predict: a value for each pair. */
#include "commands/commands.h"
#include "input/data.h"
#include "serving/models.h"

#include <quern/predict.h>

struct settings {
    const char *model, *pairs;
    bool raw, spread, mark_unknown, strict;
    input_options input;
};

struct printer {
    const struct settings *settings;
    input_pairs *pairs;
    cli_writer *out, *parts[QUERN_PREDICT_SLOTS];
    unknown_rows unknown;
};

static quern_status read_pairs(quern_pairs *batch, unsigned slot, void *user, quern_error *err)
{
    (void)slot;
    quern_builder_rows rows;
    CLI_CHECK(input_pairs_next(((struct printer *)user)->pairs, &rows, err));
    *batch = (quern_pairs){batch->size, rows.count, rows.users, rows.items, .times = rows.times};
    return QUERN_OK;
}

static quern_status format_rows(quern_pairs *batch, unsigned slot, void *user, quern_error *err)
{
    static const char *const marks[] = {"none", "user", "item", "both"};
    const struct printer *printer = user;
    cli_writer *part = printer->parts[slot];
    for (size_t i = 0; i < batch->count; i++) {
        cli_put_bytes(part, batch->users[i].bytes, batch->users[i].length);
        cli_put_bytes(part, batch->items[i].bytes, batch->items[i].length);
        cli_put_float(part, batch->values[i]);
        if (batch->spreads) cli_put_float(part, batch->spreads[i]);
        if (printer->settings->mark_unknown) cli_put_text(part, marks[batch->unknown[i]]);
        cli_row_end(part);
    }
    return cli_writer_check(part, err);
}

static quern_status write_rows(quern_pairs *batch, unsigned slot, void *user, quern_error *err)
{
    struct printer *printer = user;
    for (size_t i = 0; i < batch->count; i++) {
        if (!batch->unknown[i]) continue;
        const bool lacks_user = batch->unknown[i] & QUERN_UNKNOWN_USER;
        if (printer->settings->strict)
            return cli_fail(err, QUERN_ENOTFOUND, "%s: the model lacks the %s '%s' of pair %s",
                            cli_input_name(printer->settings->pairs), lacks_user ? "user" : "item",
                            cli_show_id(lacks_user ? batch->users[i] : batch->items[i]).text,
                            cli_count(printer->unknown.total + i + 1).text);
        printer->unknown.users += lacks_user;
        printer->unknown.items += (batch->unknown[i] & QUERN_UNKNOWN_ITEM) != 0;
        printer->unknown.either++;
    }
    printer->unknown.total += batch->count;
    cli_writer_append(printer->out, printer->parts[slot]);
    return cli_writer_check(printer->out, err);
}

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    const struct settings *settings = given;
    const char *columns[6] = {"user", "item", "score"}, **extra = columns + 3;
    if (settings->spread) *extra++ = "spread";
    if (settings->mark_unknown) *extra = "unknown";
    if (settings->strict && settings->mark_unknown)
        return cli_usage(cli, err, "give --mark-unknown or --strict, not both");
    struct printer printer = {.settings = settings, .out = cli->out};
    const quern_pair_stream stream = {sizeof stream, read_pairs, format_rows, write_rows, &printer};
    const quern_predict_options options = {sizeof options, settings->raw, cli->threads,
                                           .spreads = settings->spread};
    quern_model *model = NULL;
    quern_status st;
    CLI_TRY(input_open_model(settings->model, &model, err));
    if (settings->spread && !quern_model_describe(model)->has_spreads)
        CLI_TRY(cli_fail(err, QUERN_EINPUT,
                         "%s has no spreads; train it with --for ratings or --solver gibbs",
                         settings->model));
    input_options input = settings->input;
    input.import.pair_times = quern_model_describe(model)->uses_times;
    CLI_TRY(input_pairs_open(cli, &input, settings->pairs, &printer.pairs, err));
    cli_table_begin(cli->out, columns);
    for (int slot = 0; slot < QUERN_PREDICT_SLOTS; slot++)
        CLI_TRY(cli_writer_create_part(cli->out, &printer.parts[slot], err));
    CLI_TRY(quern_predict_stream(model, &stream, &options, err));
    cli_table_end(cli->out);
    report_unknown_rows(cli, model, settings->pairs, printer.unknown);
done:
    for (int slot = 0; slot < QUERN_PREDICT_SLOTS; slot++)
        cli_writer_free(printer.parts[slot]);
    input_pairs_close(printer.pairs);
    quern_model_close(model);
    return st;
}

const cli_command command_predict = {
    .name = "predict",
    .summary = "predict a value for each pair of a user and an item",
    .description =
        "Prints user, item and score for every row of PAIRS, in its order. Further columns, such "
        "as a rating, are ignored, except that a model from --for ratings uses a column of times.\n"
        "Predicted ratings stay within the range of the training values. A row whose user or item "
        "the model lacks gets the mean plus the bias that is known, and such rows are counted on "
        "standard error.\n"
        "A model from train --for lists predicts no ratings. It gives the scores that order a "
        "user's list.",
    .operands = (const cli_argument[]){{MODEL_OPERAND(struct settings)},
                                       {"PAIRS", CLI_INPUT, CLI_FIELD(struct settings, pairs),
                                        .help = "users and items, as text or .qrn"},
                                       {0}},
    .options =
        (const cli_argument[]){
            {"raw", CLI_FLAG, CLI_FIELD(struct settings, raw),
             .help = "print the unclipped scores that ranking uses"},
            {"spread", CLI_FLAG, CLI_FIELD(struct settings, spread),
             .help = "add a column with the standard deviation of the true value about the score"},
            {"mark-unknown", CLI_FLAG, CLI_FIELD(struct settings, mark_unknown),
             .help = "add a column that says what the model lacks: none, user, item or both"},
            {"strict", CLI_FLAG, CLI_FIELD(struct settings, strict),
             .help = "fail at the first user or item that the model lacks"},
            {0}},
    .groups = (const cli_group_use[]){{&input_text_group, offsetof(struct settings, input)}, {0}},
    .examples =
        (const cli_example[]){
            {"Score the pairs in a file", "quern predict model.qrn pairs.csv"},
            {"Score one pair", "echo 'alice,Lost Galaxy' | quern predict model.qrn -"},
            {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
