/* Noticing that another program truncated or rewrote an input while it was mapped. */
#ifndef CLI_MAPPINGS_H
#define CLI_MAPPINGS_H

#include <quern/core.h>

/* Call it before mapping `path`, and while no other thread runs. Messages will use `name`. */
void cli_watch_mapping(const char *path, const char *name);

/* The rest is for the framework. */

/* Makes a fault in such a mapping end the process with a message and status 1. */
void cli_mappings_install(void);

/* `status`, unless an input has changed: then that is the failure, whatever came of it. */
quern_status cli_check_mappings(quern_status status, quern_error *err);

#endif
