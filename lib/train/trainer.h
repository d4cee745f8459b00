/* What all the runs of one public call share: the data, the threads and the clock.
 *
 * Between opening and closing a trainer, its threads are in the library's floating-point mode. */
#ifndef QUERN_TRAIN_TRAINER_H
#define QUERN_TRAIN_TRAINER_H

#include "base/machine.h"
#include "model/build.h"
#include "solvers/run.h"

struct quern_trainer {
    quern_train_options given; /* as the caller set them */
    struct quern_problem problem;
    const quern_ratings *valid;              /* may be NULL */
    const struct quern_solver_table *solver; /* once options are settled */
    uint32_t resumed_epochs;                 /* that a checkpoint has done already */
    uint64_t fingerprint;                    /* of the data, if a checkpoint is read or written */
    quern_ratings clamped[2];                /* the data and `valid`, with their strays pulled in */
    double began, deadline;
    uint64_t callers_mode;
};

/* Checks the options. Close the trainer after a failure too, and do not move it. */
quern_status quern_trainer_open(struct quern_trainer *trainer, const quern_ratings *data,
                                const quern_train_options *options, quern_error *err);
void quern_trainer_close(struct quern_trainer *trainer);

/* From settle.c: sets *settled to the given options with nothing left to choose, and the trainer's
 * solver and units. Refuses options that do not go together, or not with this data. */
quern_status quern_settle_options(struct quern_trainer *trainer, quern_train_options *settled,
                                  quern_error *err);

/* From screen.c: pulls in the stray values of the trainer's data and validation data, and warns of
 * those and of data that is too little for the earlier model. The loss must be chosen. */
quern_status quern_screen_data(struct quern_trainer *trainer, const quern_train_options *settled,
                               quern_error *err);

/* Calls `on_warning`. */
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

#endif
