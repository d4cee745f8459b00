/* Convolutional networks: their shape, weights, preprocessing and files.
 *
 * A network is described by a simpleNN config: convolution layers (zero padding, convolution,
 * ReLU, max pooling), then dense layers with ReLU, the last one linear. Its parameters are one
 * flat vector in PyTorch's order: layer by layer, weight then bias. Vectors cross this interface
 * as doubles whatever the precision; a single-precision network rounds what it is given.
 *
 * Any number of threads may share a network through calls that take it as const. A call that
 * changes it needs it alone. */
#ifndef QUERN_NETWORK_H
#define QUERN_NETWORK_H

#include <quern/core.h>
#include <quern/file.h>

#include <stddef.h>
#include <stdint.h>

QUERN_BEGIN_DECLS

#define QUERN_NETWORK_MAX_LAYERS 256
#define QUERN_NETWORK_MAX_CONFIG_BYTES (1 << 20)

typedef struct quern_network quern_network;

/* The type that a network computes in. The value is its size in bytes. */
typedef enum quern_precision { QUERN_PRECISION_F32 = 4, QUERN_PRECISION_F64 = 8 } quern_precision;

typedef struct quern_network_options {
    size_t size;
    quern_precision precision; /* default: QUERN_PRECISION_F32 */
    uint64_t seed;             /* of the initial weights (default 1) */
} quern_network_options;

typedef struct quern_network_info {
    size_t size;
    quern_precision precision;
    uint32_t channels, height, width; /* of an image */
    uint32_t layers;                  /* convolution and dense together */
    uint32_t convolutions;            /* the first so many layers */
    uint32_t outputs;
    uint64_t parameters;
    uint64_t iterations; /* Newton iterations or epochs in the run that training would continue */
} quern_network_info;

typedef struct quern_layer_info {
    size_t size;
    uint32_t channels, height, width;       /* of the values before ReLU; dense: neurons, 1, 1 */
    uint32_t filter, stride, padding, pool; /* all 0 for a dense layer */
    uint64_t first_parameter;               /* where its weights start in the flat vector */
    uint64_t weights;                       /* how many; `channels` biases follow them */
} quern_layer_info;

/* Fills in the defaults; `size` is sizeof *options. */
void quern_network_options_init(quern_network_options *options, size_t size);

/* Makes the network that the config text[0..length) describes, with He's normal weights, zero
 * biases, no preprocessing and no labels. `name` (may be NULL) stands for the text in messages.
 * On QUERN_OK the caller owns *out and releases it with quern_network_close(); otherwise *out is
 * NULL. Fails with QUERN_EINPUT, naming the line or layer at fault, QUERN_EINVAL or QUERN_ENOMEM.
 */
quern_status quern_network_create(const char *text, size_t length, const char *name,
                                  const quern_network_options *options, quern_network **out,
                                  quern_error *err);

/* Reads the network file at `path`, checking all of it; the network does not refer to the file
 * afterwards. On QUERN_OK the caller owns *out; otherwise it is NULL and the errors are those of
 * quern/file.h. */
quern_status quern_network_open(const char *path, const quern_open_options *options,
                                quern_network **out, quern_error *err);

/* The same for a file's bytes in memory, which are not needed after the call. */
quern_status quern_network_open_memory(const void *data, size_t size,
                                       const quern_open_options *options, quern_network **out,
                                       quern_error *err);

/* Writes the network, with what training needs to continue, to `path`, replacing what is there
 * only on success. Fails with QUERN_EIO or QUERN_ENOMEM. */
quern_status quern_network_save(const quern_network *network, const char *path, quern_error *err);

/* The same into *size new bytes at *data, which the caller releases with quern_free(). */
quern_status quern_network_save_memory(const quern_network *network, void **data, size_t *size,
                                       quern_error *err);

/* Releases a network that nothing is using. Accepts NULL. */
void quern_network_close(quern_network *network);

/* The getters never fail. What they point to belongs to the network, follows its changes and is
 * valid until it is closed. */

const quern_network_info *quern_network_describe(const quern_network *network);

/* Layer `layer`, counted from 0, or NULL if there is none. */
const quern_layer_info *quern_network_layer(const quern_network *network, uint32_t layer);

/* The flat vector of `parameters` values. */
const double *quern_network_weights(const quern_network *network);

/* The network sees pixel * scale - mean. The mean is [channels][height][width]. */
double quern_network_scale(const quern_network *network);
const double *quern_network_mean(const quern_network *network);

/* The label that each of the `outputs` stands for, or NULL if the network has none. */
const int64_t *quern_network_labels(const quern_network *network);

/* The setters copy their arrays and allocate nothing. They fail with QUERN_EINVAL, changing
 * nothing, if `count` is not the number that the network has or a value is not finite in its
 * precision. */

/* Replaces the weights and forgets the training run that led to the old ones. */
quern_status quern_network_set_weights(quern_network *network, const double *weights, size_t count,
                                       quern_error *err);

/* Replaces the preprocessing. A NULL `mean` is all zeros, whatever `count`. */
quern_status quern_network_set_preprocessing(quern_network *network, double scale,
                                             const double *mean, size_t count, quern_error *err);

/* Names the outputs with distinct labels; NULL removes them, whatever `count`. */
quern_status quern_network_set_labels(quern_network *network, const int64_t *labels, size_t count,
                                      quern_error *err);

QUERN_END_DECLS

#endif
