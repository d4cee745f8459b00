/* quern cnn export: a network's config, weights and preprocessing as plain files. */
#include "cli/directory.h"
#include "cnn/files.h"
#include "cnn/parts.h"
#include "commands/commands.h"
#include "input/stored.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct settings {
    const char *network, *output;
};

static const cli_argument operands[] = {
    {"NET.qrn", CLI_INPUT, CLI_FIELD(struct settings, network), .help = "the network"}, {0}};

static const cli_argument options[] = {
    {"output", CLI_DIRECTORY, CLI_FIELD(struct settings, output), "PATH",
     "a directory to fill, or a name that ends in .npy for the weights alone", .letter = 'o',
     .required = true},
    {0}};

/* Prints one field of the layers [first, end), given by its offset, and closes the list. */
static void print_layers(FILE *to, const quern_network *network, const char *opening,
                         uint32_t first, uint32_t end, size_t field)
{
    (void)fputs(opening, to);
    for (uint32_t layer = first; layer < end; layer++) {
        uint32_t value;
        memcpy(&value, (const char *)quern_network_layer(network, layer) + field, sizeof value);
        (void)fprintf(to, "%s%u", layer > first ? "," : "", value);
    }
    (void)fputs("];\n", to);
}

static quern_status write_config(const quern_network *network, quern_output *output,
                                 quern_error *err)
{
    const quern_network_info *info = quern_network_describe(network);
    uint32_t convolutions = info->convolutions;
    char *text = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&text, &length);

    if (!to) return cli_out_of_memory(err);
    (void)fprintf(to, "L = %u;\nLC = %u;\nLF = %u;\nwd_input = [%u];\nht_input = [%u];\n",
                  info->layers, convolutions, info->layers - convolutions, info->width,
                  info->height);
    (void)fprintf(to, "ch_input = [%u", info->channels);
    print_layers(to, network, convolutions ? "," : "", 0, convolutions,
                 offsetof(quern_layer_info, channels));
    print_layers(to, network, "wd_pad_added = [", 0, convolutions,
                 offsetof(quern_layer_info, padding));
    print_layers(to, network, "wd_filter = [", 0, convolutions, offsetof(quern_layer_info, filter));
    print_layers(to, network, "strides = [", 0, convolutions, offsetof(quern_layer_info, stride));
    print_layers(to, network, "wd_subimage_pool = [", 0, convolutions,
                 offsetof(quern_layer_info, pool));
    print_layers(to, network, "full_neurons = [", convolutions, info->layers,
                 offsetof(quern_layer_info, channels));
    bool failed = ferror(to);
    failed |= fclose(to) != 0 || !text;
    quern_status st =
        failed ? cli_out_of_memory(err) : quern_output_write(output, text, length, err);
    free(text);
    return st;
}

static quern_status write_parts(const cli_context *cli, const quern_network *network,
                                cli_directory *directory, quern_error *err)
{
    const quern_network_info *info = quern_network_describe(network);
    const int64_t *labels = quern_network_labels(network);
    uint64_t image[] = {info->channels, info->height, info->width}, count = info->outputs;
    double scale = quern_network_scale(network);
    quern_output *outputs[CNN_PARTS] = {0};

    for (int part = 0; part < CNN_PARTS; part++)
        if (part != CNN_LABELS || labels)
            CLI_CHECK(cli_directory_add(cli, directory, cnn_part_name(part), &outputs[part], err));
    CLI_CHECK(write_config(network, outputs[CNN_CONFIG], err));
    CLI_CHECK(quern_npy_write_header(outputs[CNN_WEIGHTS], cnn_npy_type(info->precision),
                                     &info->parameters, 1, err));
    CLI_CHECK(cnn_append_array(outputs[CNN_WEIGHTS], info->precision,
                               quern_network_weights(network), info->parameters, err));
    CLI_CHECK(quern_npy_write(outputs[CNN_SCALE], QUERN_NPY_F64, NULL, 0, &scale, err));
    CLI_CHECK(quern_npy_write(outputs[CNN_MEAN], QUERN_NPY_F64, image, 3,
                              quern_network_mean(network), err));
    return labels ? quern_npy_write(outputs[CNN_LABELS], QUERN_NPY_I64, &count, 1, labels, err)
                  : QUERN_OK;
}

static quern_status export_directory(cli_context *cli, const quern_network *network,
                                     const char *path, quern_error *err)
{
    const bool labelled = quern_network_labels(network) != NULL;
    cli_directory directory;
    cnn_parts parts;

    CLI_CHECK(cnn_name_parts(path, &parts, err));
    CLI_CHECK(cli_directory_begin(&directory, path, err));
    CLI_CHECK(cli_directory_end(&directory, write_parts(cli, network, &directory, err), err));
    if (!labelled && access(parts.paths[CNN_LABELS], F_OK) == 0)
        cli_warn("%s was there before, and does not belong to this network",
                 parts.paths[CNN_LABELS]);
    cli_note(cli, "wrote net.config, weights.npy, scale.npy%s in %s",
             labelled ? ", mean.npy and labels.npy" : " and mean.npy", path);
    return QUERN_OK;
}

static bool preprocesses(const quern_network *network)
{
    const quern_network_info *info = quern_network_describe(network);
    const double *mean = quern_network_mean(network);

    for (size_t i = 0; i < (size_t)info->channels * info->height * info->width; i++)
        if (mean[i] != 0) return true;
    return quern_network_scale(network) != 1;
}

static quern_status export_weights(const cli_context *cli, const quern_network *network,
                                   const char *path, quern_error *err)
{
    const quern_network_info *info = quern_network_describe(network);

    CLI_CHECK(cli_check_output(cli, path, err));
    CLI_CHECK(cnn_save_array(path, info->precision, &info->parameters, 1,
                             quern_network_weights(network), err));
    if (preprocesses(network))
        cli_warn("these weights expect scaled and centred pixels; export to a directory to get "
                 "the scale and the mean too");
    return QUERN_OK;
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    const struct settings *settings = data;
    const char *extension = strrchr(settings->output, '.');
    quern_network *network;

    CLI_CHECK(input_open_network(settings->network, &network, err));
    quern_status st = extension && strcmp(extension, ".npy") == 0
                          ? export_weights(cli, network, settings->output, err)
                          : export_directory(cli, network, settings->output, err);
    quern_network_close(network);
    return st;
}

const cli_command command_cnn_export = {
    .name = "cnn export",
    .summary = "write a network's weights and preprocessing as .npy",
    .description =
        "Fills a directory with net.config; weights.npy, the flat parameters in PyTorch's order; "
        "scale.npy and mean.npy, by which the network sees pixel * scale - mean; and labels.npy, "
        "the label of each output, if it has labels. 'quern cnn init' reads the directory back.",
    .operands = operands,
    .options = options,
    .examples =
        (const cli_example[]){
            {"Take a trained network to Python", "quern cnn export net.qrn -o exported"}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
