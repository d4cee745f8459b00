/* The files that the cnn commands share: configs, networks, image batches and arrays. Every path
 * to be read may be "-". */
#ifndef CNN_FILES_H
#define CNN_FILES_H

#include "cli/cli.h"

#include <quern/network_evaluator.h>
#include <quern/npy.h>

extern const cli_choice cnn_precisions[], cnn_losses[], cnn_products[];

/* A network with fresh weights, seeded by --seed. */
quern_status cnn_create(const cli_context *cli, const char *config, quern_precision precision,
                        quern_network **out, quern_error *err);

/* The entry of --limit, for settings of this type. */
#define CNN_LIMIT_OPTION(type, member)                                                             \
    {                                                                                              \
        "limit", CLI_INTEGER, CLI_FIELD(type, member), "N", "take only the first N images",        \
            .min = 1                                                                               \
    }

/* The first `limit` images, or all if there are fewer or it is 0. */
quern_samples cnn_first_images(const quern_images *images, uint64_t limit);

/* What predict, eval and jacobian work with. Zero it to start. */
typedef struct {
    quern_network *network;
    quern_images *images;
    quern_evaluator *evaluator;
    const quern_network_info *info;
    quern_samples samples;
} cnn_job;

quern_status cnn_job_open(cli_context *cli, const char *network, const char *data, uint64_t limit,
                          quern_evaluator_options options, cnn_job *job, quern_error *err);
void cnn_job_close(cnn_job *job);

/* Zeroed; the caller frees it. */
quern_status cnn_new_vector(uint64_t count, double **out, quern_error *err);

/* Reads a .npy file of finite values that is flat or has this shape, but for dimensions of 1.
 * `meaning` completes "... needs 10 values, one for ...". The caller frees *out. */
quern_status cnn_read_array(const char *path, const uint64_t *shape, size_t dimensions,
                            const char *meaning, double **out, quern_error *err);

/* Reads `count` values that must be finite from `npy`, which `name` stands for in messages. */
quern_status cnn_read_values(quern_npy *npy, const char *name, uint64_t count, double *values,
                             quern_error *err);

/* cnn_read_array() for an array whose header has been read. */
quern_status cnn_take_array(quern_npy *npy, const char *name, const uint64_t *shape,
                            size_t dimensions, const char *meaning, double **out, quern_error *err);

static inline quern_npy_type cnn_npy_type(quern_precision precision)
{
    return precision == QUERN_PRECISION_F64 ? QUERN_NPY_F64 : QUERN_NPY_F32;
}

/* Starts a .npy file of the network's precision. The caller frees *out, even after a failure. */
quern_status cnn_begin_array(const char *path, quern_precision precision, const uint64_t *shape,
                             size_t dimensions, quern_output **out, quern_error *err);
quern_status cnn_append_array(quern_output *output, quern_precision precision, const double *values,
                              size_t count, quern_error *err);

/* Both, and the commit. */
quern_status cnn_save_array(const char *path, quern_precision precision, const uint64_t *shape,
                            size_t dimensions, const double *values, quern_error *err);

#endif
