/* The options that train, tune and cross-validate share, to and from the library's. */
#ifndef TRAINING_OPTIONS_H
#define TRAINING_OPTIONS_H

#include "input/data.h"

#include <quern/train.h>

enum { TRAINING_MOST_OPTIONS = 64 }; /* that the library's table may have */

/* The first member of each command's settings. */
typedef struct {
    const char *data;
    input_options input;
    quern_train_options train;
    cli_list sides[TRAINING_MOST_OPTIONS]; /* by option: one value, or one for each side */
    unsigned data_traits;                  /* of DATA, once it is open */
} training_options;

extern const cli_argument training_operands[];
extern const cli_group_use training_groups[];
extern const cli_group training_model_group, training_run_group; /* the first two of those */

/* For a command's `init`: fills in those of its options that have no field, by name, from the
 * library's table. Their own `needs`, `value` and `help` stay. */
void training_complete(cli_argument *arguments);

/* Completes options->train from the lists, --threads and --seed, and opens DATA and, unless its
 * path is NULL, the validation data. Close both after a failure too. */
quern_status training_open(cli_context *cli, training_options *options, const char *valid_path,
                           quern_ratings **data, quern_ratings **valid, quern_error *err);

/* Words of a command line, each after a space. */
typedef struct {
    char text[1024];
} training_flags;

/* The flags that repeat a run with `settled`, less those given to `skip_given` if it is set. */
training_flags training_flags_of(const quern_train_options *settled, const cli_context *skip_given);

/* Warns of options that were given, but that a resumed run does not take. */
void training_warn_of_overruled(const cli_context *cli, const quern_train_options *given,
                                const quern_train_options *settled);

#endif
