/* Writing a file so that its path holds the old contents or the new, whatever happens.
 *
 * Bytes go to a hidden file beside the target, which is synced and then renamed over it. A symbolic
 * link is followed, and the target keeps its permissions. If the process is killed, the next writer
 * of that target removes the hidden file. A device or a pipe is written directly.
 *
 * One thread uses an output at a time. Failures are QUERN_EIO or QUERN_ENOMEM. */
#ifndef QUERN_OUTPUT_H
#define QUERN_OUTPUT_H

#include <quern/core.h>

QUERN_BEGIN_DECLS

typedef struct quern_output quern_output;

/* Starts a new version of `path`. The caller owns *out. */
quern_status quern_output_create(const char *path, quern_output **out, quern_error *err);

/* Appends bytes, through a buffer. After a failure the output can only be freed. */
quern_status quern_output_write(quern_output *output, const void *data, size_t size,
                                quern_error *err);

/* Puts all bytes on disk but leaves the target alone. To replace several files together, sync each
 * and then commit each. */
quern_status quern_output_sync(quern_output *output, quern_error *err);

/* Syncs, then replaces the target. After a failure the target is as it was. */
quern_status quern_output_commit(quern_output *output, quern_error *err);

/* Discards the output unless it was committed, and frees it. Accepts NULL. */
void quern_output_free(quern_output *output);

/* Opens an empty file for reading and writing that has no name, so that nothing is left of it once
 * the caller closes *fd or is killed. A NULL `directory` means $TMPDIR, or else /var/tmp. Fails
 * with QUERN_EIO, and *fd is then -1. Safe from any thread. */
quern_status quern_scratch_open(const char *directory, int *fd, quern_error *err);

QUERN_END_DECLS
#endif
