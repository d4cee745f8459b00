/* quern tune: search for settings, then train with the best. */
#include "cli/echo.h"
#include "commands/commands.h"
#include "training/watch.h"

#include <stdlib.h>

struct settings {
    training_options training;
    const char *output, *valid;
};

static const char *const trial_columns[] = {"number", "outcome",    "score",       "seconds",
                                            "rank",   "epochs",     "lr",          "l2",
                                            "shrink", "confidence", "bias_shrink", NULL};

static void on_trial(const quern_trial *trial, void *user)
{
    static const char *const outcomes[] = {"best", "no-better", "dropped", "diverged"};
    const cli_context *cli = ((const training_watch *)user)->cli;
    const quern_train_options *options = trial->options;
    if (trial->number == 1)
        cli_note(cli,
                 "columns: trial, outcome, %s, seconds, rank, epochs, lr, l2, shrink, confidence, "
                 "bias-shrink",
                 training_metric_name(options->loss));
    cli_bar_remove();
    cli_put_unsigned(cli->out, trial->number);
    cli_put_text(cli->out, outcomes[trial->outcome]);
    cli_put_fixed(cli->out, training_metric(options->loss, trial->loss), 5);
    cli_put_fixed(cli->out, trial->seconds, 2);
    cli_put_signed(cli->out, options->rank);
    cli_put_signed(cli->out, options->epochs);
    cli_put_double(cli->out, options->lr);
    cli_put_double(cli->out, options->l2[QUERN_USERS]);
    cli_put_double(cli->out, options->shrink[QUERN_USERS]);
    cli_put_double(cli->out, options->confidence);
    cli_put_double(cli->out, options->bias_shrink[QUERN_USERS]);
    cli_row_end(cli->out);
    (void)cli_writer_flush(cli->out, NULL); /* the writer remembers a failure */
}

static quern_status record_winner(const training_watch *watch, unsigned data_traits,
                                  quern_error *err)
{
    enum { OWN = 5 };
    const char *tuning_only[OWN + INPUT_MOST_IDLE + 1] = {"valid", "time-budget", "json", "csv",
                                                          "quiet"};
    input_list_idle_options(data_traits, tuning_only + OWN); /* they were meant for --valid */
    const cli_context *cli = watch->cli;
    char *command =
        cli_echo(cli, "train", tuning_only, training_flags_of(&watch->settled, cli).text);
    if (!command) return cli_out_of_memory(err);
    if (cli->csv)
        cli_note(cli, "to repeat the winner: %s", command);
    else
        cli_record_text(cli->out, "command", command);
    free(command);
    return QUERN_OK;
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    struct settings *settings = data;
    quern_train_options *options = &settings->training.train;
    training_watch watch;
    quern_status st;
    training_watch_begin(&watch, cli);
    CLI_TRY(
        training_open(cli, &settings->training, settings->valid, &watch.data, &watch.valid, err));
    CLI_TRY(training_watch_attach(&watch, options, NULL, err));
    watch.hide_epochs = true;
    cli_record_begin(cli->out);
    cli_name(cli->out, "trial");
    cli_table_begin(cli->out, trial_columns);
    CLI_TRY(cli_blame_usage(
        cli, quern_tune(watch.data, options, on_trial, &watch.model, &watch.result, err)));
    cli_table_end(cli->out);
    CLI_TRY(training_watch_save(&watch, settings->output, err));
    CLI_TRY(record_winner(&watch, settings->training.data_traits, err));
    cli_record_end(cli->out);
done:
    return training_watch_end(&watch, st, err);
}

#define FIELD(member) CLI_FIELD(struct settings, member)

static cli_argument options[] = {
    {"output", CLI_OUTPUT, FIELD(output), "MODEL.qrn", "the model to write", .letter = 'o',
     .required = true},
    {"time-budget", .value = "SECONDS",
     .help = "for the search and the final training together (default: 60)"},
    {"valid", CLI_INPUT, FIELD(valid), "DATA",
     "judge the trials on these ratings (default: a held-out tenth of DATA)"},
    {"keep-seen"},
    {0}};

static void set_defaults(void *data)
{
    struct settings *settings = data;
    settings->training.train.time_budget = 60;
    training_complete(options);
}

static const cli_example examples[] = {
    {"Search for ten seconds at most", "quern tune ratings.qrn -o model.qrn --time-budget 10"},
    {"Keep the rank small", "quern tune ratings.qrn --rank 16 -o model.qrn"},
    {0}};

const cli_command command_tune = {
    .name = "tune",
    .summary = "search for better settings, then train with them",
    .description =
        "Starts from the defaults and varies the penalties, step, rank and epochs for as long as "
        "the held-out score improves, dropping a trial once it falls behind. An option that is "
        "given stays fixed. The winner is trained on all of DATA.\n"
        "Standard output gets a 'trial' line for each: number, outcome, held-out score, seconds, "
        "rank, epochs, lr, l2, shrink, confidence and bias-shrink (the penalties being the "
        "users'). A last line, 'command', repeats the winner.",
    .operands = training_operands,
    .options = options,
    .groups = training_groups,
    .examples = examples,
    .shared = CLI_SEED | CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .init = set_defaults,
    .run = run};
