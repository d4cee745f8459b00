/* quern cross-validate: how well settings do on ratings that training did not see. */
#include "commands/commands.h"
#include "training/watch.h"

#include <math.h>

struct settings {
    training_options training;
    uint32_t folds;
};

static void write_scores(cli_writer *out, quern_loss loss, const double *losses, uint32_t folds)
{
    double mean = 0, squares = 0;
    for (uint32_t k = 0; k < folds; k++)
        mean += losses[k] / folds;
    for (uint32_t k = 0; k < folds; k++)
        squares += (losses[k] - mean) * (losses[k] - mean);
    cli_record_begin(out);
    cli_record_real(out, training_metric_name(loss), training_metric(loss, mean));
    cli_record_real(out, "deviation", sqrt(squares / (folds - 1)));
    for (uint32_t k = 0; k < folds; k++)
        cli_record_real(out, cli_format("fold_%u", k + 1).text, training_metric(loss, losses[k]));
    cli_record_end(out);
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    struct settings *settings = data;
    quern_train_options *options = &settings->training.train;
    double losses[QUERN_MAX_FOLDS];
    training_watch watch;
    quern_status st;
    training_watch_begin(&watch, cli);
    CLI_TRY(training_open(cli, &settings->training, NULL, &watch.data, NULL, err));
    CLI_TRY(training_watch_attach(&watch, options, NULL, err));
    CLI_TRY(cli_blame_usage(
        cli, quern_cross_validate(watch.data, options, settings->folds, losses, err)));
    write_scores(cli->out, watch.settled.loss, losses, settings->folds);
done:
    return training_watch_end(&watch, st, err);
}

static cli_argument options[] = {{"folds", CLI_INTEGER, CLI_FIELD(struct settings, folds), "K",
                                  "how many parts to make (default: 5)", .min = 2,
                                  .max = QUERN_MAX_FOLDS},
                                 {"no-search"},
                                 {0}};

static void set_defaults(void *data)
{
    struct settings *settings = data;
    settings->folds = 5;
    training_complete(options);
}

static const cli_example examples[] = {
    {"Score the defaults", "quern cross-validate ratings.qrn"},
    {"Score the biases alone", "quern cross-validate ratings.qrn --rank 0 --folds 10"},
    {0}};

const cli_command command_cross_validate = {
    .name = "cross-validate",
    .summary = "score training settings by k-fold cross-validation",
    .description =
        "Deals the pairs into K parts, and scores each with a model trained on the others. Open "
        "settings are chosen once, as train would choose them. No model is written.\n"
        "Prints names and values: the mean of the loss's own measure (rmse, mae, kl, log_loss, "
        "loss for the hinges, or ndcg at 10), its standard deviation, and each fold's.",
    .operands = training_operands,
    .options = options,
    .groups = training_groups,
    .examples = examples,
    .shared = CLI_SEED | CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .init = set_defaults,
    .run = run};
