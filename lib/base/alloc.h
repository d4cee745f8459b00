/* Checked allocation. Everything here is released with quern_free(). */
#ifndef QUERN_BASE_ALLOC_H
#define QUERN_BASE_ALLOC_H

#include "base/error.h"

/* These return NULL and fill `err` on failure; a count of 0 succeeds. */

/* Zeroed. Large blocks cost nothing until they are touched. */
void *quern_alloc_zeroed(uint64_t count, size_t size, quern_error *err);

/* Not zeroed, aligned to 64, and on huge pages when large. */
void *quern_alloc_aligned(uint64_t count, size_t size, quern_error *err);

/* The same on ordinary pages, for memory that is gone through in order. That gains little from huge
 * ones, which a virtual machine may have handed back to its host and take milliseconds to regain.
 */
void *quern_alloc_sequential(uint64_t count, size_t size, quern_error *err);

char *quern_copy_string(const char *text, quern_error *err);

/* Set `pointer` to an array of its own type and evaluate to a status:
 *     QUERN_TRY(QUERN_NEW(counts, users, err)); */
#define QUERN_NEW(pointer, count, err) QUERN_NEW_BY(quern_alloc_zeroed, pointer, count, err)
#define QUERN_NEW_ALIGNED(pointer, count, err)                                                     \
    QUERN_NEW_BY(quern_alloc_aligned, pointer, count, err)
#define QUERN_NEW_SEQUENTIAL(pointer, count, err)                                                  \
    QUERN_NEW_BY(quern_alloc_sequential, pointer, count, err)
#define QUERN_NEW_BY(allocate, pointer, count, err)                                                \
    (((pointer) = allocate(count, sizeof(__typeof__(*(pointer))), err)) ? QUERN_OK : QUERN_ENOMEM)

/* Makes room for `needed` elements in *array (a T **, NULL or from QUERN_NEW), at least doubling
 * *capacity. New elements are not zeroed. On failure the array is as it was. */
quern_status quern_reserve(void *array, size_t *capacity, uint64_t needed, size_t size,
                           quern_error *err);
#define QUERN_RESERVE(pointer, capacity, needed, err)                                              \
    quern_reserve(&(pointer), &(capacity), needed, sizeof(__typeof__(*(pointer))), err)

/* A growing run of bytes. Zero it to start, and quern_free() its data. */
struct quern_buffer {
    unsigned char *data;
    size_t size, capacity;
};
quern_status quern_buffer_append(struct quern_buffer *buffer, const void *data, size_t size,
                                 quern_error *err);

/* Refuses, with both figures, `bytes` that exceed what the machine or the cgroup has. Linux would
 * grant them and kill the process later. `what` completes "... needs N bytes". */
quern_status quern_require_memory(uint64_t bytes, const char *what, quern_error *err);

#endif
