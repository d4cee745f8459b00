/* quern cnn predict: the label that a network gives each image, and its outputs. */
#include "cnn/files.h"
#include "commands/commands.h"

#include <stdlib.h>

/* Images go in runs with about this many outputs, so that memory does not follow the batch. */
enum { OUTPUTS_AT_ONCE = 1 << 18 };

struct settings {
    const char *network, *data, *outputs;
    uint64_t limit;
};

static const cli_argument operands[] = {
    {"NET.qrn", CLI_INPUT, CLI_FIELD(struct settings, network), .help = "the network"},
    {"DATA.qrn", CLI_INPUT, CLI_FIELD(struct settings, data), .help = "the images"},
    {0}};

static const cli_argument options[] = {
    {"outputs", CLI_OUTPUT, CLI_FIELD(struct settings, outputs), "Z.npy",
     "also write the last layer's values, as [samples, outputs]"},
    CNN_LIMIT_OPTION(struct settings, limit),
    {0}};

/* `file` may be NULL. */
static quern_status predict_all(cli_context *cli, const cnn_job *job, quern_output *file,
                                quern_error *err)
{
    static const char *const columns[] = {"label", NULL};
    uint64_t width = job->info->outputs, most = OUTPUTS_AT_ONCE / width + 1;
    int64_t *labels = calloc(most, sizeof *labels);
    quern_samples part = job->samples;
    double *outputs = NULL;
    quern_status st;

    if (!labels) return cli_out_of_memory(err);
    CLI_TRY(cnn_new_vector(most * width, &outputs, err));
    for (; part.first < job->samples.count; part.first += part.count) {
        uint64_t left = job->samples.count - part.first;
        part.count = left < most ? left : most;
        CLI_TRY(quern_evaluator_predict(job->evaluator, &part, outputs, labels, err));
        if (file)
            CLI_TRY(cnn_append_array(file, job->info->precision, outputs, part.count * width, err));
        if (part.first == 0) cli_table_begin(cli->out, columns);
        for (uint64_t i = 0; i < part.count; i++) {
            cli_put_signed(cli->out, labels[i]);
            cli_row_end(cli->out);
        }
        CLI_TRY(cli_writer_check(cli->out, err));
    }
    cli_table_end(cli->out);
done:
    free(outputs);
    free(labels);
    return st;
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    const struct settings *settings = data;
    quern_evaluator_options evaluator;
    quern_output *file = NULL;
    cnn_job job = {0};
    quern_status st;

    quern_evaluator_options_init(&evaluator, sizeof evaluator);
    CLI_TRY(cnn_job_open(cli, settings->network, settings->data, settings->limit, evaluator, &job,
                         err));
    uint64_t shape[] = {job.samples.count, job.info->outputs};
    if (settings->outputs)
        CLI_TRY(cnn_begin_array(settings->outputs, job.info->precision, shape, 2, &file, err));
    CLI_TRY(predict_all(cli, &job, file, err));
    if (file) CLI_TRY(quern_output_commit(file, err));
done:
    quern_output_free(file);
    cnn_job_close(&job);
    return st;
}

const cli_command command_cnn_predict = {
    .name = "cnn predict",
    .summary = "label each image with a network",
    .description = "Prints one label a line, in the images' order: that of the largest output, or "
                   "its position from 0 if the network has no labels.",
    .operands = operands,
    .options = options,
    .examples = (const cli_example[]){{"Label the images, and keep the outputs",
                                       "quern cnn predict net.qrn test.qrn --outputs z.npy"},
                                      {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
