/* What the user sees of a training: its settings, a line and a log row per epoch, and its end. */
#ifndef TRAINING_WATCH_H
#define TRAINING_WATCH_H

#include "training/options.h"

typedef struct {
    cli_context *cli;
    double began;        /* the command */
    double open_seconds; /* before the library's call */
    quern_train_options settled;
    bool started, hide_epochs;
    uint32_t epochs, planned; /* done, and in all */
    uint32_t checkpoint_epoch;
    uint64_t updates;
    double update_seconds;
    cli_writer *log;
    quern_epoch unlogged; /* the last row waits for the time that saving takes */
    double unlogged_open;

    /* The command fills these in, and training_watch_end() closes them. */
    quern_ratings *data, *valid;
    quern_model *from, *model;
    quern_train_result result;
} training_watch;

/* Call it before opening any file. */
void training_watch_begin(training_watch *watch, cli_context *cli);

/* Sets the callbacks of `options`, and takes the time so far off its budget. Call it right before
 * training. `log_path` may be NULL. */
quern_status training_watch_attach(training_watch *watch, quern_train_options *options,
                                   const char *log_path, quern_error *err);

/* Saves the model, and says how the run ended. */
quern_status training_watch_save(training_watch *watch, const char *path, quern_error *err);

/* Closes the files and the log, and adds to a cancellation what was kept. Returns `status`. */
quern_status training_watch_end(training_watch *watch, quern_status status, quern_error *err);

/* The result and settings, as values of an open record. */
void training_watch_record(const training_watch *watch);

/* What a held-out loss is called, and its figure: NDCG is shown as itself. */
const char *training_metric_name(quern_loss loss);
double training_metric(quern_loss loss, double held_out_loss);

#endif
