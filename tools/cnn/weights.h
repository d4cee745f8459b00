/* Reading a network's weights, as one flat array or as a PyTorch state dict in an .npz. */
#ifndef CNN_WEIGHTS_H
#define CNN_WEIGHTS_H

#include "cli/cli.h"

#include <quern/network.h>

/* Gives the flat vector of parameters, which the caller frees. */
quern_status cnn_read_weights(const cli_context *cli, const char *path,
                              const quern_network *network, double **out, quern_error *err);

#endif
