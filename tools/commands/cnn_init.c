/* quern cnn init: a network from a config, with fresh weights or given ones. */
#include "cnn/files.h"
#include "cnn/parts.h"
#include "cnn/weights.h"
#include "commands/commands.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct settings {
    const char *config, *output, *weights, *mean, *labels;
    double scale;
    quern_precision precision;
};

static const cli_argument operands[] = {{"NET.config", CLI_INPUT,
                                         CLI_FIELD(struct settings, config),
                                         .help = "the layers, as in simpleNN"},
                                        {0}};

static const cli_argument options[] = {
    {"output", CLI_OUTPUT, CLI_FIELD(struct settings, output), "NET.qrn", "the network to write",
     .letter = 'o', .required = true},
    {"weights", CLI_INPUT, CLI_FIELD(struct settings, weights), "W.npy",
     "all parameters in PyTorch's order, a state dict as .npz, or a directory from 'quern cnn "
     "export' (default: He's "
     "normal weights and zero biases)"},
    {"precision", CLI_CHOICE, CLI_FIELD(struct settings, precision), .choices = cnn_precisions,
     .help = "the type to compute in (default: f32)"},
    {"scale", CLI_REAL, CLI_FIELD(struct settings, scale), "X",
     "multiply pixels by this (default: 1)", .above_min = true},
    {"mean", CLI_TEXT, CLI_FIELD(struct settings, mean), "X|MEAN.npy",
     "a number or an image to subtract after that (default: none)"},
    {"labels", CLI_INPUT, CLI_FIELD(struct settings, labels), "LABELS.npy",
     "the label that each output stands for (default: 0, 1, ...)"},
    {0}};

static quern_status set_weights(const cli_context *cli, quern_network *network, const char *path,
                                quern_error *err)
{
    uint64_t count = quern_network_describe(network)->parameters;
    double *weights;

    CLI_CHECK(cnn_read_weights(cli, path, network, &weights, err));
    quern_status st = quern_network_set_weights(network, weights, count, err);
    free(weights);
    return st;
}

/* `text` is a number, unless a file has that name. */
static quern_status read_mean(cli_context *cli, const char *text, const uint64_t shape[3],
                              double **mean, quern_error *err)
{
    uint64_t pixels = shape[0] * shape[1] * shape[2];
    char *end;
    double number = strtod(text, &end);

    if (end == text || *end || access(text, F_OK) == 0) {
        CLI_CHECK(cli_check_input(cli, text, err));
        return cnn_read_array(text, shape, 3, "each pixel", mean, err);
    }
    if (!isfinite(number))
        return cli_usage(cli, err, "--mean needs a finite number, not '%s'", text);
    CLI_CHECK(cnn_new_vector(pixels, mean, err));
    for (uint64_t i = 0; i < pixels; i++)
        (*mean)[i] = number;
    return QUERN_OK;
}

static quern_status set_preprocessing(cli_context *cli, quern_network *network, double scale,
                                      const char *text, quern_error *err)
{
    const quern_network_info *info = quern_network_describe(network);
    uint64_t shape[] = {info->channels, info->height, info->width};
    double *mean = NULL;

    if (text) CLI_CHECK(read_mean(cli, text, shape, &mean, err));
    quern_status st =
        quern_network_set_preprocessing(network, scale, mean, shape[0] * shape[1] * shape[2], err);
    free(mean);
    return st;
}

static quern_status set_labels(quern_network *network, const char *path, quern_error *err)
{
    uint64_t count = quern_network_describe(network)->outputs;
    int64_t *labels = calloc(count, sizeof *labels);
    double *values = NULL;
    quern_status st;

    if (!labels) return cli_out_of_memory(err);
    CLI_TRY(cnn_read_array(path, &count, 1, "each output", &values, err));
    for (uint64_t i = 0; i < count; i++) {
        if (values[i] != floor(values[i]) || fabs(values[i]) >= 0x1p53)
            CLI_TRY(cli_fail(err, QUERN_EINPUT, "%s: the label %g is not a whole number below 2^53",
                             path, values[i]));
        labels[i] = (int64_t)values[i];
    }
    CLI_TRY(quern_network_set_labels(network, labels, count, err));
done:
    free(values);
    free(labels);
    return st;
}

/* Takes from an exported directory whatever no option gave. */
static quern_status use_directory(const cli_context *cli, struct settings *settings,
                                  cnn_parts *parts, quern_error *err)
{
    double *scale;

    CLI_CHECK(cnn_name_parts(settings->weights, parts, err));
    for (int part = 0; part < CNN_PARTS; part++)
        CLI_CHECK(cli_check_input(cli, parts->paths[part], err));
    settings->weights = parts->paths[CNN_WEIGHTS];
    if (!settings->mean) settings->mean = parts->paths[CNN_MEAN];
    if (!settings->labels && access(parts->paths[CNN_LABELS], F_OK) == 0)
        settings->labels = parts->paths[CNN_LABELS];
    if (settings->scale > 0) return QUERN_OK;
    CLI_CHECK(cnn_read_array(parts->paths[CNN_SCALE], NULL, 0, "all pixels", &scale, err));
    settings->scale = *scale;
    free(scale);
    return QUERN_OK;
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    struct settings settings = *(const struct settings *)data;
    quern_network *network;
    struct stat status;
    cnn_parts parts;
    quern_status st;

    CLI_CHECK(cnn_create(cli, settings.config, settings.precision, &network, err));
    if (settings.weights && stat(settings.weights, &status) == 0 && S_ISDIR(status.st_mode))
        CLI_TRY(use_directory(cli, &settings, &parts, err));
    else if (settings.scale == 0)
        settings.scale = 1;
    if (settings.weights) CLI_TRY(set_weights(cli, network, settings.weights, err));
    CLI_TRY(set_preprocessing(cli, network, settings.scale, settings.mean, err));
    if (settings.labels) CLI_TRY(set_labels(network, settings.labels, err));
    CLI_TRY(quern_network_save(network, settings.output, err));
    const quern_network_info *info = quern_network_describe(network);
    cli_note(cli, "wrote %s: %u layers and %s parameters, from %ux%ux%u images to %u outputs",
             settings.output, info->layers, cli_count(info->parameters).text, info->channels,
             info->height, info->width, info->outputs);
done:
    quern_network_close(network);
    return st;
}

const cli_command command_cnn_init = {
    .name = "cnn init",
    .summary = "make a network from a config and, if given, weights",
    .description = "Parameters are one flat vector: layer by layer, weight then bias, as "
                   "torch.nn.utils.parameters_to_vector gives them. A state dict is saved by "
                   "numpy.savez(path, **model.state_dict()), and its arrays go to the layers whose "
                   "shapes they have. The network takes pixels as "
                   "they are, unless it is given a scale or a mean.",
    .operands = operands,
    .options = options,
    .examples =
        (const cli_example[]){
            {"Bring in PyTorch's weights, to work in double precision",
             "quern cnn init net.config --weights weights.npy --precision f64 -o net.qrn"},
            {"Rebuild an exported network, with its preprocessing and labels",
             "quern cnn init exported/net.config --weights exported -o net.qrn"},
            {0}},
    .shared = CLI_SEED,
    .settings_size = sizeof(struct settings),
    .run = run,
};
