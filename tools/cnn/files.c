/* Opening and writing the files of the cnn commands. */
#include "cnn/files.h"

#include "input/stored.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 1024 };

const cli_choice cnn_precisions[] = {
    {"f32", QUERN_PRECISION_F32}, {"f64", QUERN_PRECISION_F64}, {0}};
const cli_choice cnn_losses[] = {{"squared", QUERN_NETWORK_LOSS_SQUARED},
                                 {"cross-entropy", QUERN_NETWORK_LOSS_CROSS_ENTROPY},
                                 {0}};
const cli_choice cnn_products[] = {{"auto", QUERN_PRODUCTS_AUTO},
                                   {"stored", QUERN_PRODUCTS_STORED},
                                   {"matrix-free", QUERN_PRODUCTS_MATRIX_FREE},
                                   {"recomputed", QUERN_PRODUCTS_RECOMPUTED},
                                   {0}};

quern_status cnn_create(const cli_context *cli, const char *config, quern_precision precision,
                        quern_network **out, quern_error *err)
{
    /* One byte over the limit lets the library refuse a longer file. */
    const size_t capacity = QUERN_NETWORK_MAX_CONFIG_BYTES + 1;
    char *text = malloc(capacity);
    input_source *source = NULL;
    quern_network_options options;
    size_t length = 0, got;
    quern_status st;

    *out = NULL;
    if (!text) return cli_out_of_memory(err);
    CLI_TRY(input_source_open(config, &source, err));
    const quern_stream *stream = input_source_stream(source);
    do {
        CLI_TRY(stream->read(stream->user, text + length, capacity - length, &got, err));
        length += got;
    } while (got > 0 && length < capacity);
    if (quern_is_file(text, length))
        CLI_TRY(cli_fail(err, QUERN_EINPUT, "%s is a .qrn file, where a config's text is needed",
                         stream->name));
    quern_network_options_init(&options, sizeof options);
    if (precision) options.precision = precision;
    if (cli->seed_given) options.seed = cli->seed;
    CLI_TRY(quern_network_create(text, length, stream->name, &options, out, err));
done:
    input_source_close(source);
    free(text);
    return st;
}

quern_samples cnn_first_images(const quern_images *images, uint64_t limit)
{
    quern_samples samples;
    quern_samples_init(&samples, sizeof samples, images);
    if (limit && limit < samples.count) samples.count = limit;
    return samples;
}

quern_status cnn_job_open(cli_context *cli, const char *network, const char *data, uint64_t limit,
                          quern_evaluator_options options, cnn_job *job, quern_error *err)
{
    CLI_CHECK(input_open_network(network, &job->network, err));
    CLI_CHECK(input_open_images(data, &job->images, err));
    job->info = quern_network_describe(job->network);
    job->samples = cnn_first_images(job->images, limit);
    options.threads = cli->threads;
    options.progress = cli_show_progress;
    options.progress_user = cli;
    return quern_evaluator_create(job->network, &options, &job->evaluator, err);
}

void cnn_job_close(cnn_job *job)
{
    quern_evaluator_free(job->evaluator);
    quern_images_close(job->images);
    quern_network_close(job->network);
}

quern_status cnn_new_vector(uint64_t count, double **out, quern_error *err)
{
    *out = calloc(count ? count : 1, sizeof **out);
    return *out ? QUERN_OK : cli_out_of_memory(err);
}

static uint64_t product(const uint64_t *shape, size_t dimensions)
{
    uint64_t count = 1;
    for (size_t d = 0; d < dimensions; d++)
        count *= shape[d];
    return count;
}

/* A shape as "3x28x28", less its dimensions of 1. */
typedef struct {
    char text[QUERN_NPY_MAX_DIMENSIONS * CLI_NUMBER_MAX];
} squeezed;

static squeezed squeeze(const uint64_t *shape, size_t dimensions)
{
    squeezed out = {"1"};
    size_t length = 0;
    for (size_t d = 0; d < dimensions; d++) {
        if (shape[d] == 1) continue;
        if (length) out.text[length++] = 'x';
        length += cli_format_unsigned(out.text + length, shape[d]);
    }
    return out;
}

quern_status cnn_read_values(quern_npy *npy, const char *name, uint64_t count, double *values,
                             quern_error *err)
{
    CLI_CHECK(quern_npy_read(npy, values, count, err));
    for (uint64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return cli_fail(err, QUERN_EINPUT, "%s: the value at index %" PRIu64 " is not finite",
                            name, i);
    return QUERN_OK;
}

quern_status cnn_take_array(quern_npy *npy, const char *name, const uint64_t *shape,
                            size_t dimensions, const char *meaning, double **out, quern_error *err)
{
    const quern_npy_info *info = quern_npy_describe(npy);
    uint64_t count = product(shape, dimensions);
    squeezed found = squeeze(info->shape, info->dimensions), wanted = squeeze(shape, dimensions);

    *out = NULL;
    if (info->count != count || (strchr(found.text, 'x') && strcmp(found.text, wanted.text) != 0))
        return cli_fail(err, QUERN_EINPUT, "%s has %s values, but it needs %s: one for %s", name,
                        found.text, wanted.text, meaning);
    CLI_CHECK(cnn_new_vector(count, out, err));
    quern_status st = cnn_read_values(npy, name, count, *out, err);
    if (st != QUERN_OK) {
        free(*out);
        *out = NULL;
    }
    return st;
}

quern_status cnn_read_array(const char *path, const uint64_t *shape, size_t dimensions,
                            const char *meaning, double **out, quern_error *err)
{
    input_source *source = NULL;
    quern_npy *npy = NULL;
    quern_status st;

    *out = NULL;
    CLI_TRY(input_source_open(path, &source, err));
    const quern_stream *stream = input_source_stream(source);
    CLI_TRY(quern_npy_open(stream, &npy, err));
    CLI_TRY(cnn_take_array(npy, stream->name, shape, dimensions, meaning, out, err));
done:
    quern_npy_close(npy);
    input_source_close(source);
    return st;
}

quern_status cnn_begin_array(const char *path, quern_precision precision, const uint64_t *shape,
                             size_t dimensions, quern_output **out, quern_error *err)
{
    CLI_CHECK(quern_output_create(path, out, err));
    return quern_npy_write_header(*out, cnn_npy_type(precision), shape, dimensions, err);
}

quern_status cnn_append_array(quern_output *output, quern_precision precision, const double *values,
                              size_t count, quern_error *err)
{
    if (precision == QUERN_PRECISION_F64)
        return quern_output_write(output, values, count * sizeof *values, err);
    for (size_t at = 0; at < count; at += BLOCK) {
        float block[BLOCK];
        size_t length = count - at < BLOCK ? count - at : BLOCK;
        for (size_t i = 0; i < length; i++)
            block[i] = (float)values[at + i];
        CLI_CHECK(quern_output_write(output, block, length * sizeof *block, err));
    }
    return QUERN_OK;
}

quern_status cnn_save_array(const char *path, quern_precision precision, const uint64_t *shape,
                            size_t dimensions, const double *values, quern_error *err)
{
    quern_output *output = NULL;
    quern_status st;

    CLI_TRY(cnn_begin_array(path, precision, shape, dimensions, &output, err));
    CLI_TRY(cnn_append_array(output, precision, values, product(shape, dimensions), err));
    CLI_TRY(quern_output_commit(output, err));
done:
    quern_output_free(output);
    return st;
}
