/* Making runs take turns, so that one which updates a file loses nothing that another wrote. */
#ifndef CLI_LOCKS_H
#define CLI_LOCKS_H

#include "cli/command.h"

/* Locks the run's outputs that exist, waiting if need be. An output that is also an input is
 * locked against every other writer; any other is locked only against such updates. */
quern_status cli_lock_outputs(cli_context *cli, quern_error *err);
void cli_unlock_outputs(cli_context *cli);

#endif
