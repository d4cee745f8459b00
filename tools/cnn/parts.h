/* The files in the directory that `cnn export` writes and `cnn init --weights` reads. */
#ifndef CNN_PARTS_H
#define CNN_PARTS_H

#include "cli/cli.h"

#include <limits.h>
#include <stdio.h>

enum { CNN_CONFIG, CNN_WEIGHTS, CNN_SCALE, CNN_MEAN, CNN_LABELS, CNN_PARTS };

typedef struct {
    char paths[CNN_PARTS][PATH_MAX];
} cnn_parts;

static inline const char *cnn_part_name(int part)
{
    static const char *const names[CNN_PARTS] = {"net.config", "weights.npy", "scale.npy",
                                                 "mean.npy", "labels.npy"};
    return names[part];
}

static inline quern_status cnn_name_parts(const char *directory, cnn_parts *parts, quern_error *err)
{
    for (int part = 0; part < CNN_PARTS; part++)
        if (snprintf(parts->paths[part], PATH_MAX, "%s/%s", directory, cnn_part_name(part)) >=
            PATH_MAX)
            return cli_fail(err, QUERN_EIO, "the path is too long: %s", directory);
    return QUERN_OK;
}

#endif
