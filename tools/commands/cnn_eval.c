/* quern cnn eval: a network's accuracy and loss on a batch, and the loss's gradient. */
#include "cnn/files.h"
#include "commands/commands.h"

#include <math.h>
#include <stdlib.h>

struct settings {
    const char *network, *data, *gradient;
    uint64_t limit;
    quern_evaluator_options evaluator;
};

static const cli_argument operands[] = {
    {"NET.qrn", CLI_INPUT, CLI_FIELD(struct settings, network), .help = "the network"},
    {"DATA.qrn", CLI_INPUT, CLI_FIELD(struct settings, data),
     .help = "images with labels or targets"},
    {0}};

static const cli_argument options[] = {
    {"loss", CLI_CHOICE, CLI_FIELD(struct settings, evaluator.loss), .choices = cnn_losses,
     .help = "the loss (default: the one that the network was trained with, or squared)"},
    {"gradient", CLI_OUTPUT, CLI_FIELD(struct settings, gradient), "G.npy",
     "also write the mean loss's gradient, as [parameters]"},
    CNN_LIMIT_OPTION(struct settings, limit),
    {0}};

static void init(void *data)
{
    struct settings *settings = data;
    quern_evaluator_options_init(&settings->evaluator, sizeof settings->evaluator);
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    const struct settings *settings = data;
    double loss, accuracy, *gradient = NULL;
    cnn_job job = {0};
    quern_status st;

    CLI_TRY(cnn_job_open(cli, settings->network, settings->data, settings->limit,
                         settings->evaluator, &job, err));
    if (settings->gradient) CLI_TRY(cnn_new_vector(job.info->parameters, &gradient, err));
    CLI_TRY(quern_evaluator_loss(job.evaluator, &job.samples, &loss, &accuracy, gradient, err));
    if (gradient)
        CLI_TRY(cnn_save_array(settings->gradient, job.info->precision, &job.info->parameters, 1,
                               gradient, err));
    cli_record_begin(cli->out);
    if (!isnan(accuracy)) cli_record_real(cli->out, "accuracy", accuracy);
    cli_name(cli->out, "loss");
    if (job.info->precision == QUERN_PRECISION_F64)
        cli_put_double(cli->out, loss);
    else
        cli_put_float(cli->out, (float)loss);
    cli_record_unsigned(cli->out, "images", job.samples.count);
    cli_record_text(cli->out, "criterion",
                    cli_choice_name(cnn_losses, (int)quern_evaluator_chosen_loss(job.evaluator)));
    cli_record_end(cli->out);
done:
    free(gradient);
    cnn_job_close(&job);
    return st;
}

const cli_command command_cnn_eval = {
    .name = "cnn eval",
    .summary = "measure a network's accuracy and loss",
    .description = "Prints the share of images whose label is predicted, the mean loss without any "
                   "penalty, the number of images, and the loss's name as 'criterion'. Images with "
                   "targets have no accuracy, "
                   "unless all are one-hot.",
    .operands = operands,
    .options = options,
    .examples =
        (const cli_example[]){
            {"Score on images that training did not see", "quern cnn eval net.qrn test.qrn"}, {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .init = init,
    .run = run,
};
