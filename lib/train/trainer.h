/* What all the runs of one public call share: the data, the threads and the clock.
 *
 * Between opening and closing a trainer, its threads are in the library's floating-point mode. */
#ifndef QUERN_TRAIN_TRAINER_H
#define QUERN_TRAIN_TRAINER_H

#include "base/machine.h"
#include "model/build.h"
#include "ratings/reader.h"
#include "ratings/scan.h"

#include <quern/train.h>

/* How the loss sees the values. Near the start, each loss acts like a squared one on `target`. */
struct quern_units {
    double mean, data_mean, scale, min, max; /* as in the spec */
    bool binary;
    float threshold, targets[2]; /* binary: what a value below it, and any other, stands for */
    double curvature;            /* of the standardized loss */
    double spread;               /* of the standardized targets */
};

/* The rows of a side are the data's ids, and then the earlier model's ids that the data lacks. */
struct quern_rows {
    uint32_t count[2];
    uint32_t *earlier[2]; /* for each id of the data, its index in the earlier model; or NULL */
    bool *carried[2];     /* for each id of the earlier model, whether it has a further row */
    uint32_t *ratings[2]; /* behind each row; NULL without an earlier model */
};

struct quern_trainer {
    quern_train_options given; /* as the caller set them */
    struct quern_scan data;    /* of all the ratings; copy it to narrow it */
    const quern_ratings_info *info;
    const quern_ratings *valid; /* may be NULL */
    struct quern_grid grid;
    const uint32_t *counts[2]; /* of the data's ids */
    struct quern_rows rows;
    struct quern_units units; /* once options are settled */
    uint32_t resumed_epochs;  /* that a checkpoint has done already */
    uint64_t fingerprint;     /* of the data, if a checkpoint is read or written */
    quern_ratings clamped[2]; /* the data and `valid`, with their strays pulled in */
    double began, deadline;
    uint64_t callers_mode;
};

/* Checks the options. Close the trainer after a failure too, and do not move it. */
quern_status quern_trainer_open(struct quern_trainer *trainer, const quern_ratings *data,
                                const quern_train_options *options, quern_error *err);
void quern_trainer_close(struct quern_trainer *trainer);

/* Tells the caller. */
void quern_warn(const struct quern_trainer *trainer, quern_warning_kind kind,
                const quern_ratings *data, const quern_error *text);
#define QUERN_WARN(trainer, kind, data, ...)                                                       \
    do {                                                                                           \
        quern_error text;                                                                          \
        quern_error_set(&text, QUERN_OK, __VA_ARGS__);                                             \
        quern_warn(trainer, kind, data, &text);                                                    \
    } while (0)

/* What makes a model of these factors, which have the trainer's rows. */
struct quern_model_parts quern_trainer_parts(const struct quern_trainer *trainer,
                                             const quern_model_spec *spec,
                                             const struct quern_factors *factors);

/* Runs one of the caller's callbacks, if it is set, in the caller's floating-point mode. */
#define QUERN_CALL_BACK(trainer, callback, argument)                                               \
    do {                                                                                           \
        if (callback) {                                                                            \
            quern_float_mode_restore((trainer)->callers_mode);                                     \
            (callback)(argument, (trainer)->given.user);                                           \
            quern_float_mode_enter();                                                              \
        }                                                                                          \
    } while (0)

static inline uint32_t quern_id_count(const quern_ratings_info *info, quern_side side)
{
    return side == QUERN_USERS ? info->users : info->items;
}

#endif
