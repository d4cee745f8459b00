/* Structs that begin with their own size, as callers built against any release pass them. */
#ifndef QUERN_BASE_OPTIONS_H
#define QUERN_BASE_OPTIONS_H

#include <quern/core.h>

/* Copies our `full` struct into the caller's of `size` bytes, and sets its size field. This is the
 * body of an _init function, and the way to return a result struct. */
void quern_struct_store(void *out, size_t size, const void *full, size_t full_size);

/* Fails with QUERN_EINVAL unless the caller's result struct (may be NULL) has its size set. Check
 * it before the work whose result would be lost. */
quern_status quern_struct_check(const void *result, quern_error *err);

/* Lays the caller's struct (may be NULL) over `full`, which holds the defaults. Fails with
 * QUERN_EINVAL if it was not initialized, or sets fields that this release lacks. */
quern_status quern_struct_load(void *full, size_t full_size, const void *given, quern_error *err);

#endif
