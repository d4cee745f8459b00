/* quern cnn jacobian: a network's Jacobian, a layer's, a product with it, its tangent kernel or
 * each sample's gradient. */
#include "cnn/files.h"
#include "commands/commands.h"
#include "input/stored.h"

#include <stdlib.h>

struct settings {
    const char *network, *data, *output, *jv, *jtv, *gauss_newton, *with;
    uint32_t layer;
    uint64_t limit;
    quern_kernel_kind kernel;
    bool gradients, norms;
    quern_evaluator_options evaluator;
};

static const cli_choice kernels[] = {
    {"full", QUERN_KERNEL_FULL}, {"trace", QUERN_KERNEL_TRACE}, {0}};

static const cli_argument operands[] = {
    {"NET.qrn", CLI_INPUT, CLI_FIELD(struct settings, network), .help = "the network"},
    {"DATA.qrn", CLI_INPUT, CLI_FIELD(struct settings, data), .help = "the samples"},
    {0}};

static const cli_argument options[] = {
    {"output", CLI_OUTPUT, CLI_FIELD(struct settings, output), "OUT.npy", "the array to write",
     .letter = 'o', .required = true},
    {"jv", CLI_INPUT, CLI_FIELD(struct settings, jv), "V.npy", "J v, as [samples, outputs]"},
    {"jtv", CLI_INPUT, CLI_FIELD(struct settings, jtv), "U.npy", "J' u, as [parameters]"},
    {"gauss-newton", CLI_INPUT, CLI_FIELD(struct settings, gauss_newton), "V.npy",
     "J' H J v / samples, as [parameters], where H is the loss's Hessian"},
    {"layer", CLI_INTEGER, CLI_FIELD(struct settings, layer), "M",
     "the outputs' derivative by the values before ReLU of layer M, from 1, as [samples, outputs, "
     "channels, height, width] or [samples, outputs, neurons]",
     .min = 1},
    {"kernel", CLI_CHOICE, CLI_FIELD(struct settings, kernel), .choices = kernels,
     .help = "the tangent kernel J J', as [samples, outputs, samples, outputs], or its sum over "
             "equal outputs, as [samples, samples]"},
    {"with", CLI_INPUT, CLI_FIELD(struct settings, with), "OTHER.qrn",
     "take the kernel's second samples from these images", .needs = "kernel"},
    {"gradients", CLI_FLAG, CLI_FIELD(struct settings, gradients),
     .help = "the gradient of each sample's loss, as [samples, parameters]"},
    {"gradient-norms", CLI_FLAG, CLI_FIELD(struct settings, norms),
     .help = "only the norms of those, as [samples]"},
    {"limit", CLI_INTEGER, CLI_FIELD(struct settings, limit), "N",
     "take only the first N images, of --with too", .min = 1},
    {"loss", CLI_CHOICE, CLI_FIELD(struct settings, evaluator.loss), .choices = cnn_losses,
     .help = "the loss for --gauss-newton (default: squared, whose H is 2 I) or for the gradients "
             "(default: the one that the network was trained with, or squared)"},
    {"memory", CLI_SIZE, CLI_FIELD(struct settings, evaluator.memory), "SIZE",
     "the budget for a kernel, a chunk of the Jacobian, or what a product keeps (default: 1G)",
     .min = 1},
    {"products", CLI_CHOICE, CLI_FIELD(struct settings, evaluator.products),
     .choices = cnn_products, .help = "what a product keeps of each sample (default: recomputed)"},
    {0}};

static void init(void *data)
{
    struct settings *settings = data;
    quern_evaluator_options_init(&settings->evaluator, sizeof settings->evaluator);
}

static quern_status write_chunk(uint64_t first, size_t count, const void *values, size_t bytes,
                                void *output, quern_error *err)
{
    (void)first, (void)count;
    return quern_output_write(output, values, bytes, err);
}

/* Says how large the output will be, and starts it. */
static quern_status begin_output(cli_context *cli, const struct settings *settings,
                                 const cnn_job *job, const uint64_t *shape, size_t dimensions,
                                 quern_output **output, quern_error *err)
{
    uint64_t bytes = job->info->precision;

    for (size_t d = 0; d < dimensions; d++)
        bytes *= shape[d];
    cli_note(cli, "writing %s to %s", cli_bytes(bytes).text, settings->output);
    return cnn_begin_array(settings->output, job->info->precision, shape, dimensions, output, err);
}

static quern_status write_kernel(cli_context *cli, const struct settings *settings,
                                 const cnn_job *job, quern_error *err)
{
    quern_samples others = job->samples;
    quern_images *images = NULL;
    quern_output *output = NULL;
    quern_status st;

    if (settings->with) {
        CLI_TRY(input_open_images(settings->with, &images, err));
        others = cnn_first_images(images, settings->limit);
    }
    const uint64_t full[] = {job->samples.count, job->info->outputs, others.count,
                             job->info->outputs};
    const uint64_t trace[] = {job->samples.count, others.count};
    bool traced = settings->kernel == QUERN_KERNEL_TRACE;
    CLI_TRY(begin_output(cli, settings, job, traced ? trace : full, traced ? 2 : 4, &output, err));
    CLI_TRY(quern_evaluator_kernel(job->evaluator, &job->samples, images ? &others : NULL,
                                   settings->kernel, write_chunk, output, err));
    CLI_TRY(quern_output_commit(output, err));
done:
    quern_output_free(output);
    quern_images_close(images);
    return st;
}

static quern_status write_gradients(cli_context *cli, const struct settings *settings,
                                    const cnn_job *job, quern_error *err)
{
    const uint64_t shape[] = {job->samples.count, job->info->parameters};
    quern_output *output = NULL;
    double *norms = NULL;
    quern_status st;

    CLI_TRY(begin_output(cli, settings, job, shape, settings->norms ? 1 : 2, &output, err));
    if (settings->norms) {
        CLI_TRY(cnn_new_vector(shape[0], &norms, err));
        CLI_TRY(quern_evaluator_gradient_norms(job->evaluator, &job->samples, norms, err));
        CLI_TRY(cnn_append_array(output, job->info->precision, norms, shape[0], err));
    } else {
        CLI_TRY(quern_evaluator_gradients(job->evaluator, &job->samples, write_chunk, output, err));
    }
    CLI_TRY(quern_output_commit(output, err));
    cli_note(cli, "the gradients are those of the %s loss",
             cli_choice_name(cnn_losses, (int)quern_evaluator_chosen_loss(job->evaluator)));
done:
    free(norms);
    quern_output_free(output);
    return st;
}

static quern_status write_jacobian(cli_context *cli, const struct settings *settings,
                                   const cnn_job *job, quern_error *err)
{
    uint64_t shape[5] = {job->samples.count, job->info->outputs, job->info->parameters};
    size_t dimensions = 3;
    quern_output *output = NULL;
    quern_status st;

    if (settings->layer) {
        const quern_layer_info *layer = quern_network_layer(job->network, settings->layer - 1);
        if (!layer)
            return cli_usage(cli, err, "%s has layers 1 to %u, and no layer %u", settings->network,
                             job->info->layers, settings->layer);
        shape[2] = layer->channels;
        shape[3] = layer->height;
        shape[4] = layer->width;
        if (settings->layer <= job->info->convolutions) dimensions = 5;
    }
    CLI_TRY(begin_output(cli, settings, job, shape, dimensions, &output, err));
    if (settings->layer)
        CLI_TRY(quern_evaluator_layer_jacobian(job->evaluator, &job->samples, settings->layer - 1,
                                               write_chunk, output, err));
    else
        CLI_TRY(quern_evaluator_jacobian(job->evaluator, &job->samples, write_chunk, output, err));
    CLI_TRY(quern_output_commit(output, err));
done:
    quern_output_free(output);
    return st;
}

static quern_status write_product(const struct settings *settings, const cnn_job *job,
                                  quern_error *err)
{
    const uint64_t outputs[] = {job->samples.count, job->info->outputs};
    const uint64_t *parameters = &job->info->parameters;
    double *in = NULL, *out = NULL;
    quern_status st;

    if (settings->jtv)
        CLI_TRY(cnn_read_array(settings->jtv, outputs, 2, "each output of each sample", &in, err));
    else
        CLI_TRY(cnn_read_array(settings->jv ? settings->jv : settings->gauss_newton, parameters, 1,
                               "each parameter of the network", &in, err));
    CLI_TRY(cnn_new_vector(settings->jv ? outputs[0] * outputs[1] : *parameters, &out, err));
    CLI_TRY(quern_evaluator_linearize(job->evaluator, &job->samples, NULL, err));
    if (settings->jv) CLI_TRY(quern_evaluator_jv(job->evaluator, in, out, err));
    if (settings->jtv) CLI_TRY(quern_evaluator_jtv(job->evaluator, in, out, err));
    if (settings->gauss_newton) CLI_TRY(quern_evaluator_gauss_newton(job->evaluator, in, out, err));
    CLI_TRY(cnn_save_array(settings->output, job->info->precision,
                           settings->jv ? outputs : parameters, settings->jv ? 2 : 1, out, err));
done:
    free(in);
    free(out);
    return st;
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    struct settings *settings = data;
    int products = !!settings->jv + !!settings->jtv + !!settings->gauss_newton;
    int gradients = settings->gradients + settings->norms;
    cnn_job job = {0};
    quern_status st;

    if (products + gradients + (settings->layer > 0) + (settings->kernel != 0) > 1)
        return cli_usage(cli, err,
                         "choose one of --jv, --jtv, --gauss-newton, --layer, --kernel, "
                         "--gradients and --gradient-norms");
    if (cli_given(cli, "loss") && !settings->gauss_newton && !gradients)
        return cli_usage(cli, err, "--loss needs --gauss-newton, --gradients or --gradient-norms");
    if (!settings->evaluator.loss && !gradients)
        settings->evaluator.loss = QUERN_NETWORK_LOSS_SQUARED;
    if (cli_given(cli, "products") && !products)
        return cli_usage(cli, err, "--products needs --jv, --jtv or --gauss-newton");
    /* What a linearization keeps pays off over many products, and here there is one. */
    if (!settings->evaluator.products) settings->evaluator.products = QUERN_PRODUCTS_RECOMPUTED;
    CLI_TRY(cnn_job_open(cli, settings->network, settings->data, settings->limit,
                         settings->evaluator, &job, err));
    if (products)
        st = write_product(settings, &job, err);
    else if (gradients)
        st = write_gradients(cli, settings, &job, err);
    else
        st = (settings->kernel ? write_kernel : write_jacobian)(cli, settings, &job, err);
done:
    cnn_job_close(&job);
    return st;
}

const cli_command command_cnn_jacobian = {
    .name = "cnn jacobian",
    .summary = "write a Jacobian, a tangent kernel or per-sample gradients",
    .description = "J is the derivative of each sample's outputs by the parameters, which are in "
                   "PyTorch's order. With no other option J itself is written, as [samples, "
                   "outputs, parameters], a chunk at a time. Results have the network's precision.",
    .operands = operands,
    .options = options,
    .examples =
        (const cli_example[]){
            {"The whole Jacobian", "quern cnn jacobian net.qrn data.qrn -o jacobian.npy"},
            {"The tangent kernel of 1,000 images",
             "quern cnn jacobian net.qrn data.qrn --kernel trace --limit 1000 -o kernel.npy"},
            {"One Gauss-Newton product",
             "quern cnn jacobian net.qrn data.qrn --gauss-newton v.npy -o out.npy"},
            {0}},
    .settings_size = sizeof(struct settings),
    .init = init,
    .run = run,
};
