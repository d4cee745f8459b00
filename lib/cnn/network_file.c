/* Saving and opening networks. formats/network.md specifies the file. */
#include "base/alloc.h"
#include "cnn/network.h"
#include "container/reader.h"
#include "container/writer.h"

#include <string.h>

/* A row of the "layers" column. */
struct stored_layer {
    uint32_t channels, filter, stride, padding, pool;
};
enum { LAYER_FIELDS = sizeof(struct stored_layer) / sizeof(uint32_t) };

/* Counts stay far enough below 2^63 for any run to add to them. */
#define MAX_COUNT (INT64_MAX / 2)

static enum quern_type weight_type(quern_precision precision)
{
    return precision == QUERN_PRECISION_F32 ? QUERN_F32 : QUERN_F64;
}

/* ---- Saving ---- */

static quern_status write_weights(struct quern_writer *writer, const char *name,
                                  const quern_network_info *info, const double *weights,
                                  quern_error *err)
{
    enum quern_type type = weight_type(info->precision);
    if (info->precision == QUERN_PRECISION_F64)
        return quern_writer_array(writer, name, type, weights, info->parameters, err);
    float *narrow;
    QUERN_CHECK(QUERN_NEW(narrow, info->parameters, err));
    for (size_t i = 0; i < info->parameters; i++)
        narrow[i] = (float)weights[i];
    quern_status st = quern_writer_array(writer, name, type, narrow, info->parameters, err);
    quern_free(narrow);
    return st;
}

static quern_status write_shape(struct quern_writer *writer, const struct quern_shape *shape,
                                quern_error *err)
{
    const quern_network_info *info = &shape->info;
    struct stored_layer rows[QUERN_NETWORK_MAX_LAYERS];
    for (uint32_t m = 0; m < info->layers; m++) {
        const quern_layer_info *layer = &shape->layers[m];
        rows[m] = (struct stored_layer){layer->channels, layer->filter, layer->stride,
                                        layer->padding, layer->pool};
    }
    QUERN_CHECK(quern_writer_integer(writer, "channels", info->channels, err));
    QUERN_CHECK(quern_writer_integer(writer, "height", info->height, err));
    QUERN_CHECK(quern_writer_integer(writer, "width", info->width, err));
    QUERN_CHECK(quern_writer_integer(writer, "precision", 8 * (int64_t)info->precision, err));
    return quern_writer_array(writer, "layers", QUERN_U32, rows,
                              (uint64_t)info->layers * LAYER_FIELDS, err);
}

static quern_status write_run(struct quern_writer *writer, const quern_network *network,
                              quern_error *err)
{
    const quern_network_info *info = &network->shape.info;
    const struct quern_network_run *run = &network->run;
    QUERN_CHECK(quern_writer_integer(writer, "optimizer", run->optimizer, err));
    QUERN_CHECK(quern_writer_integer(writer, "loss", run->loss, err));
    QUERN_CHECK(quern_writer_integer(writer, "iterations", (int64_t)info->iterations, err));
    QUERN_CHECK(quern_writer_integer(writer, "planned", (int64_t)run->planned, err));
    if (memcmp(run->latest, network->weights, info->parameters * sizeof(double)) != 0)
        QUERN_CHECK(write_weights(writer, "latest", info, run->latest, err));
    if (run->optimizer == QUERN_OPTIMIZER_NEWTON)
        return quern_writer_real(writer, "damping", run->damping, err);
    QUERN_CHECK(quern_writer_integer(writer, "batches", (int64_t)run->batches, err));
    return quern_writer_array(writer, "moments", QUERN_F64, run->moments,
                              quern_moment_count(run->optimizer) * info->parameters, err);
}

static quern_status write_network(struct quern_writer *writer, const quern_network *network,
                                  quern_error *err)
{
    const quern_network_info *info = &network->shape.info;
    QUERN_CHECK(write_shape(writer, &network->shape, err));
    QUERN_CHECK(write_weights(writer, "weights", info, network->weights, err));
    QUERN_CHECK(quern_writer_real(writer, "scale", network->scale, err));
    QUERN_CHECK(quern_writer_array(writer, "mean", QUERN_F64, network->mean,
                                   quern_network_pixels(network), err));
    if (network->labelled)
        QUERN_CHECK(
            quern_writer_array(writer, "labels", QUERN_I64, network->labels, info->outputs, err));
    if (network->run.optimizer) QUERN_CHECK(write_run(writer, network, err));
    return quern_writer_finish(writer, err);
}

quern_status quern_network_save(const quern_network *network, const char *path, quern_error *err)
{
    quern_output *output = NULL;
    struct quern_writer *writer = NULL;
    quern_status st;
    QUERN_TRY(quern_output_create(path, &output, err));
    QUERN_TRY(quern_writer_create(QUERN_KIND_NETWORK, output, 0, &writer, err));
    QUERN_TRY(write_network(writer, network, err));
    QUERN_TRY(quern_output_commit(output, err));
done:
    quern_writer_free(writer);
    quern_output_free(output);
    return st;
}

quern_status quern_network_save_memory(const quern_network *network, void **data, size_t *size,
                                       quern_error *err)
{
    struct quern_writer *writer = NULL;
    quern_status st;
    *data = NULL;
    *size = 0;
    QUERN_TRY(quern_writer_create(QUERN_KIND_NETWORK, NULL, 0, &writer, err));
    QUERN_TRY(write_network(writer, network, err));
    *data = quern_writer_take(writer, size);
done:
    quern_writer_free(writer);
    return st;
}

/* ---- Opening ---- */

/* For contents that a setter has refused. */
static quern_status damaged(const quern_file *file, quern_error *err)
{
    quern_error reason = {0};
    if (err) reason = *err;
    return QUERN_DAMAGED(file, err, "%s", reason.message);
}

static quern_status read_count(const quern_file *file, const char *name, uint64_t *out,
                               quern_error *err)
{
    int64_t value;
    QUERN_CHECK(quern_file_integer(file, name, 0, MAX_COUNT, &value, err));
    *out = (uint64_t)value;
    return QUERN_OK;
}

static quern_status read_shape(const quern_file *file, struct quern_shape *shape, quern_error *err)
{
    quern_network_info *info = &shape->info;
    const struct quern_column *column;
    const void *data;
    uint32_t bits;
    QUERN_CHECK(quern_file_u32(file, "channels", 1, QUERN_LAYER_MAX_VALUES, &info->channels, err));
    QUERN_CHECK(quern_file_u32(file, "height", 1, QUERN_LAYER_MAX_VALUES, &info->height, err));
    QUERN_CHECK(quern_file_u32(file, "width", 1, QUERN_LAYER_MAX_VALUES, &info->width, err));
    QUERN_CHECK(quern_file_u32(file, "precision", 1, QUERN_LAYER_MAX_VALUES, &bits, err));
    if (bits != 32 && bits != 64) return QUERN_DAMAGED(file, err, "its precision is not 32 or 64");
    info->precision = bits == 32 ? QUERN_PRECISION_F32 : QUERN_PRECISION_F64;

    QUERN_CHECK(quern_file_column(file, "layers", QUERN_U32, QUERN_ANY_COUNT, &column, err));
    uint64_t layers = column->count / LAYER_FIELDS;
    if (layers == 0 || layers > QUERN_NETWORK_MAX_LAYERS || column->count % LAYER_FIELDS)
        return QUERN_DAMAGED(file, err, "its table of layers has the wrong length");
    QUERN_CHECK(quern_column_view(column, 0, column->count, &data, err));
    const struct stored_layer *row = data;
    for (; info->layers < layers; row++)
        shape->layers[info->layers++] = (quern_layer_info){.channels = row->channels,
                                                           .filter = row->filter,
                                                           .stride = row->stride,
                                                           .padding = row->padding,
                                                           .pool = row->pool};
    return quern_shape_complete(shape, err) == QUERN_OK ? QUERN_OK : damaged(file, err);
}

static quern_status read_vector(const quern_file *file, const char *name, quern_precision precision,
                                size_t count, double *out, quern_error *err)
{
    const void *data;
    QUERN_CHECK(quern_file_array(file, name, weight_type(precision), count, &data, err));
    for (size_t i = 0; i < count; i++)
        out[i] = precision == QUERN_PRECISION_F32 ? (double)((const float *)data)[i]
                                                  : ((const double *)data)[i];
    if (!quern_finite_in(out, count, precision))
        return QUERN_DAMAGED(file, err, "a value in '%s' is not finite", name);
    return QUERN_OK;
}

static quern_status read_run(const quern_file *file, quern_network *network, quern_error *err)
{
    quern_network_info *info = &network->shape.info;
    struct quern_network_run *run = &network->run;
    int64_t optimizer, loss;
    QUERN_CHECK(quern_file_integer(file, "optimizer", QUERN_OPTIMIZER_NEWTON, QUERN_OPTIMIZER_ADAM,
                                   &optimizer, err));
    QUERN_CHECK(quern_file_integer(file, "loss", QUERN_NETWORK_LOSS_SQUARED,
                                   QUERN_NETWORK_LOSS_CROSS_ENTROPY, &loss, err));
    QUERN_CHECK(quern_network_start_run(network, (quern_optimizer)optimizer,
                                        (quern_network_loss)loss, err));
    QUERN_CHECK(read_count(file, "iterations", &info->iterations, err));
    QUERN_CHECK(read_count(file, "planned", &run->planned, err));
    if (quern_file_find(file, "latest"))
        QUERN_CHECK(
            read_vector(file, "latest", info->precision, info->parameters, run->latest, err));
    if (run->optimizer == QUERN_OPTIMIZER_NEWTON) {
        QUERN_CHECK(quern_file_real(file, "damping", &run->damping, err));
        return run->damping >= 0 ? QUERN_OK : QUERN_DAMAGED(file, err, "its damping is negative");
    }
    size_t count = quern_moment_count(run->optimizer) * info->parameters;
    QUERN_CHECK(read_count(file, "batches", &run->batches, err));
    QUERN_CHECK(read_vector(file, "moments", QUERN_PRECISION_F64, count, run->moments, err));
    for (size_t i = info->parameters; i < count; i++)
        if (run->moments[i] < 0) return QUERN_DAMAGED(file, err, "a second moment is negative");
    return QUERN_OK;
}

static quern_status read_network(const quern_file *file, quern_network **out, quern_error *err)
{
    struct quern_shape shape = {0};
    const quern_network_info *info = &shape.info;
    const struct quern_column *weights;
    const void *mean, *labels;
    double scale;
    QUERN_CHECK(quern_file_expect(file, QUERN_KIND_NETWORK, err));
    QUERN_CHECK(read_shape(file, &shape, err));

    /* The file must hold what its shape claims before that much is allocated. */
    size_t pixels = quern_extent_values(quern_shape_input(&shape, 0));
    QUERN_CHECK(quern_file_column(file, "weights", weight_type(info->precision), info->parameters,
                                  &weights, err));
    QUERN_CHECK(quern_file_array(file, "mean", QUERN_F64, pixels, &mean, err));
    QUERN_CHECK(quern_file_real(file, "scale", &scale, err));
    QUERN_CHECK(quern_network_new(&shape, out, err));

    quern_network *network = *out;
    QUERN_CHECK(
        read_vector(file, "weights", info->precision, info->parameters, network->weights, err));
    if (quern_network_set_preprocessing(network, scale, mean, pixels, err) != QUERN_OK)
        return damaged(file, err);
    if (quern_file_find(file, "labels")) {
        QUERN_CHECK(quern_file_array(file, "labels", QUERN_I64, info->outputs, &labels, err));
        if (quern_network_set_labels(network, labels, info->outputs, err) != QUERN_OK)
            return damaged(file, err);
    }
    return quern_file_has_property(file, "optimizer") ? read_run(file, network, err) : QUERN_OK;
}

/* Closes `file`. */
static quern_status take_network(quern_file *file, quern_network **out, quern_error *err)
{
    quern_status st = read_network(file, out, err);
    quern_file_close(file);
    if (st != QUERN_OK) {
        quern_network_close(*out);
        *out = NULL;
    }
    return st;
}

quern_status quern_network_open(const char *path, const quern_open_options *options,
                                quern_network **out, quern_error *err)
{
    quern_file *file;
    *out = NULL;
    QUERN_CHECK(quern_file_open(path, options, &file, err));
    return take_network(file, out, err);
}

quern_status quern_network_open_memory(const void *data, size_t size,
                                       const quern_open_options *options, quern_network **out,
                                       quern_error *err)
{
    quern_file *file;
    *out = NULL;
    QUERN_CHECK(quern_file_open_memory(data, size, options, &file, err));
    return take_network(file, out, err);
}
