/* The options that train, tune and cross-validate share, to and from the library's. */
#ifndef TRAINING_OPTIONS_H
#define TRAINING_OPTIONS_H

#include "cli/cli.h"

#include <quern/train.h>

typedef struct {
    quern_train_options train;
    cli_list l2, shrink, l1, bias_l2, bias_shrink; /* one value, or one for each side */
} training_options;

/* Use both, in this order, on one training_options. */
extern const cli_group training_model_group, training_run_group;

/* Completes options->train from the lists, --threads and --seed. */
quern_status training_options_finish(cli_context *cli, training_options *options, quern_error *err);

/* Words of a command line, each after a space. */
typedef struct {
    char text[1024];
} training_flags;

/* The flags that repeat a run with `settled`, less those given to `skip_given` if it is set. */
training_flags training_flags_of(const quern_train_options *settled, const cli_context *skip_given);

#endif
