/* What the writers of .qrn files need of an output, beyond quern/output.h. */
#ifndef QUERN_BASE_OUTPUT_H
#define QUERN_BASE_OUTPUT_H

#include <quern/output.h>

/* False for a pipe or a terminal. Cannot fail. */
bool quern_output_can_patch(const quern_output *output);

/* Whether an uncommitted output is written directly, as a device or a pipe is, so that its path
 * will not give the bytes back. */
bool quern_output_is_direct(const quern_output *output);

/* Overwrites bytes that were appended earlier. */
quern_status quern_output_patch(quern_output *output, uint64_t offset, const void *data,
                                size_t size, quern_error *err);

/* `wanted`, or the default if that is NULL. */
const char *quern_scratch_directory(const char *wanted);

#endif
