/* Ctrl-C and its kin. The handler only sets a flag. The command sees it, cleans up and returns,
 * and then the signal is raised again so that the parent sees how it ended. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Whether a signal has asked the command to stop. Any thread may ask. */
bool cli_interrupted(void);

/* read() that retries after other signals, and fails with ECANCELED soon after Ctrl-C even if a
 * pipe stays silent. Any thread may call it. */
ssize_t cli_read(int fd, void *buffer, size_t size);

/* Writes everything, or returns false with errno set: ECANCELED if it would block after Ctrl-C.
 * A signal wakes only the main thread, so no other should write much to a pipe. */
bool cli_write(int fd, const void *bytes, size_t size);

/* The rest is for the framework. */

void cli_signals_install(void);
/* These return only if no such signal was caught. */
void cli_signals_reraise(void);
void cli_end_if_pipe_closed(void);

#endif
