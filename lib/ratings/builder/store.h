/* Scratch space that is memory up to a limit and a temporary file beyond it. Threads may share it.
 */
#ifndef QUERN_RATINGS_BUILDER_STORE_H
#define QUERN_RATINGS_BUILDER_STORE_H

#include <quern/core.h>

struct quern_store;

/* With a NULL `directory` the file goes to $TMPDIR or /var/tmp, once it is needed. A directory that
 * is given is tried at once. Free *out after a failure too. */
quern_status quern_store_create(uint64_t memory, const char *directory, struct quern_store **out,
                                quern_error *err);
void quern_store_free(struct quern_store *store);

/* Keeps a copy of the bytes at *address. Addresses only rise. */
quern_status quern_store_put(struct quern_store *store, const void *data, size_t size,
                             uint64_t *address, quern_error *err);

/* Copies out any part of what was put. After the `last` time, its space will be used again. */
quern_status quern_store_get(struct quern_store *store, uint64_t address, size_t size, bool last,
                             void *out, quern_error *err);

/* The bytes written to the file so far. */
uint64_t quern_store_spilled(const struct quern_store *store);

#endif
