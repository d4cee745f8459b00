/* quern train: ratings or events to a model. */
#include "commands/commands.h"
#include "input/features.h"
#include "input/stored.h"
#include "serving/blends.h"
#include "training/watch.h"

struct settings {
    training_options training;
    input_features features;
    const char *output, *valid, *from, *log;
};

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    struct settings *settings = data;
    quern_train_options *options = &settings->training.train;
    training_watch watch;
    quern_status st;
    if (options->purpose == QUERN_FOR_LISTS && settings->log)
        return cli_idle_option(cli, err, "log", "--for lists has no epochs");
    training_watch_begin(&watch, cli);
    if (settings->from) CLI_TRY(input_open_model(settings->from, &watch.from, err));
    CLI_TRY(input_features_read(cli, &settings->features, &settings->training.input, NULL, err));
    CLI_TRY(
        training_open(cli, &settings->training, settings->valid, &watch.data, &watch.valid, err));
    if (options->purpose == QUERN_FOR_LISTS) serving_note_lost_events(cli, watch.data);
    CLI_TRY(input_features_match_ratings(cli, &settings->features, watch.data, err));
    for (int side = 0; side < 2; side++)
        options->features[side] = settings->features.read[side];
    options->from = watch.from;
    CLI_TRY(training_watch_attach(&watch, options, settings->log, err));
    CLI_TRY(
        cli_blame_usage(cli, quern_train(watch.data, options, &watch.model, &watch.result, err)));
    if (options->purpose == QUERN_FOR_LISTS)
        CLI_TRY(serving_doubt_ratings(watch.model, watch.data, err));
    CLI_TRY(training_watch_save(&watch, settings->output, err));
    if (cli->json) {
        cli_record_begin(cli->out);
        training_watch_record(&watch);
        cli_record_end(cli->out);
    }
done:
    input_features_close(&settings->features);
    return training_watch_end(&watch, st, err);
}

#define FIELD(member) CLI_FIELD(struct settings, member)

static cli_argument options[] = {
    {"output", CLI_OUTPUT, FIELD(output), "MODEL.qrn", "the model to write", .letter = 'o',
     .required = true},
    {"for"},
    {"repeats", .needs = "for"},
    {"hold-out", .needs = "for"},
    {"valid", CLI_INPUT, FIELD(valid), "DATA",
     "ratings to score after each epoch, of which the best is kept; or to choose the blend for "
     "lists by"},
    {"patience", .needs = "valid"},
    {"from", CLI_INPUT, FIELD(from), "MODEL.qrn",
     "resume this checkpoint, or start from this model and its settings; DATA should hold its old "
     "ratings too, or it forgets them",
     .replaceable = true},
    {"drop-absent", .needs = "from"},
    {"keep-seen"},
    {"no-search"},
    {"time-budget", .value = "SECONDS"},
    {"log", CLI_OUTPUT, FIELD(log), "FILE.csv", "write each epoch's losses and times here"},
    {"checkpoint", CLI_OUTPUT, FIELD(training.train.checkpoint), "FILE.qrn",
     "save the run here as it goes, to resume with --from"},
    {"checkpoint-every", CLI_REAL, FIELD(training.train.checkpoint_seconds), "SECONDS",
     "the least time between two checkpoints (default: 60)", .needs = "checkpoint"},
    {0}};

static void complete_options(void *settings)
{
    (void)settings;
    training_complete(options);
}

static const cli_group_use groups[] = {
    {&training_model_group, 0},
    {&training_run_group, 0},
    {&input_features_group, offsetof(struct settings, features)},
    {&input_text_group, offsetof(struct settings, training.input)},
    {&input_ratings_group, offsetof(struct settings, training.input)},
    {0}};

static const cli_example examples[] = {
    {"Make the best lists from an event log", "quern train events.csv --for lists -o model.qrn"},
    {"The same for a shop, where people buy things again",
     "quern train orders.csv --for lists --repeats -o model.qrn"},
    {"Train a factor model with defaults", "quern train ratings.qrn -o model.qrn"},
    {"Keep the best epoch", "quern train train.qrn --valid test.qrn --rank 128 -o model.qrn"},
    {"Refresh a model on its old and new ratings together",
     "quern train ratings.qrn --from model.qrn -o model.qrn"},
    {0}};

const cli_command command_train = {
    .name = "train",
    .summary = "train a model for lists, or for predicting ratings",
    .description =
        "To recommend, give --for lists. It blends factors, item neighbours, what follows what and "
        "what is trending, by weights that it learns on held-out events, and prints what it kept. "
        "There is nothing to tune, and a seed always gives the same bytes.\n"
        "Without --for, it fits a bias and a vector of factors to each user and item. Whatever is "
        "left open is "
        "chosen from the data, on any rating scale, and the run prints the values that it settled "
        "on. Implicit data gets a model that ranks. An option that the loss, the solver or the "
        "model has no use for is refused.\n"
        "By default the threads share the model without locks (Hogwild), so two runs differ a "
        "little even with the same seed. With --schedule strata they give the same bytes.\n"
        "A line per epoch goes to standard error. If the run fails, diverges or is interrupted, an "
        "existing output stays as it was. With --json, a summary goes to standard output.",
    .operands = training_operands,
    .options = options,
    .groups = groups,
    .examples = examples,
    .shared = CLI_SEED | CLI_JSON,
    .settings_size = sizeof(struct settings),
    .init = complete_options,
    .run = run};
