/* Turning a run into a model, and a checkpoint back into a run.
 *
 * A checkpoint is a model that also holds the options that its spec lacks, and its solver's state.
 */
#ifndef QUERN_TRAIN_CHECKPOINT_H
#define QUERN_TRAIN_CHECKPOINT_H

#include "train/trainer.h"

/* The model of the run's factors, which are those of its epoch `epoch`. */
quern_status quern_run_model(const struct quern_trainer *trainer, const struct quern_run *run,
                             uint32_t epoch, quern_model **out, quern_error *err);

quern_status quern_checkpoint_save(const struct quern_trainer *trainer, const struct quern_run *run,
                                   quern_error *err);

/* If the trainer starts from a checkpoint of its own data, gives `options` the checkpoint's values
 * and sets the trainer's resumed_epochs. */
quern_status quern_checkpoint_load(struct quern_trainer *trainer, quern_train_options *options,
                                   quern_error *err);

/* Takes a new run to where that checkpoint left off, if there is one. */
quern_status quern_checkpoint_restore(const struct quern_trainer *trainer, struct quern_run *run,
                                      quern_error *err);

#endif
