/* Checks, before any work, that outputs can be written and would destroy no input. */
#ifndef CLI_PATHS_H
#define CLI_PATHS_H

#include "cli/parse.h"

#include <sys/stat.h>

/* The framework does this for every CLI_OUTPUT argument. Call it for a path that the command
 * derives itself. */
quern_status cli_check_output(const cli_context *cli, const char *path, quern_error *err);

/* No program can take a directory for the file that its name promises, so a warning is enough. */
void cli_warn_of_directory_name(const char *path);

/* Refuses a name whose extension promises another format than `extension` does, which is ".qrn",
 * say. The framework does this for every CLI_OUTPUT argument. */
quern_status cli_check_extension(cli_context *cli, const char *path, const char *extension,
                                 quern_error *err);

/* Refuses an input that one of the run's outputs would overwrite. The framework does this for every
 * CLI_INPUT argument; call it for a file that is found in a directory. */
quern_status cli_check_input(const cli_context *cli, const char *path, quern_error *err);

/* What follows the last slash. */
const char *cli_base_name(const char *path);

/* What messages call an input: its path, or "standard input" for "-". */
const char *cli_input_name(const char *path);

/* The rest is for the framework. */

bool cli_same_file(const struct stat *a, const struct stat *b);

/* The path that a slot was given, if it is an output, or else NULL. */
const char *cli_output_of(const cli_slot *slot);

/* Whether this output is also an input that it may replace. */
bool cli_output_is_updated(const cli_context *cli, const char *path);

/* Checks all of the run's outputs against its inputs and each other. */
quern_status cli_check_paths(cli_context *cli, quern_error *err);

/* Locks the run's outputs that exist, waiting if need be. An output that is also an input is
 * locked against every other writer; any other is locked only against such updates. */
quern_status cli_lock_outputs(cli_context *cli, quern_error *err);
void cli_unlock_outputs(cli_context *cli);

#endif
