/* The present command line, written out again for a shell. */
#ifndef CLI_ECHO_H
#define CLI_ECHO_H

#include "cli/command.h"

/* "quern COMMAND", the arguments that were given but for those in `omitted` (which ends with NULL),
 * and `tail`. The caller frees the result, which is NULL if memory ran out. */
char *cli_echo(const cli_context *cli, const char *command, const char *const *omitted,
               const char *tail);

#endif
