#include "base/alloc.h"

#include "base/machine.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* Beyond any address space, so a sum that overflowed never reaches the allocator. */
#define MOST_BYTES ((uint64_t)1 << 47)

static void *granted(void *block, uint64_t bytes, quern_error *err)
{
    if (!block)
        quern_error_set(err, QUERN_ENOMEM, "out of memory: cannot allocate %" PRIu64 " bytes",
                        bytes);
    return block;
}

void *quern_alloc_zeroed(uint64_t count, size_t size, quern_error *err)
{
    uint64_t bytes = quern_max(quern_mul(count, size), 1);
    return granted(bytes < MOST_BYTES ? calloc(1, bytes) : NULL, bytes, err);
}

static void *allocate(uint64_t bytes, size_t alignment, quern_error *err)
{
    void *block = NULL;
    if (bytes >= MOST_BYTES || posix_memalign(&block, alignment, bytes) != 0)
        return granted(NULL, bytes, err);
    return block;
}

void *quern_alloc_sequential(uint64_t count, size_t size, quern_error *err)
{
    return allocate(quern_max(quern_mul(count, size), 1), CACHE_LINE, err);
}

void *quern_alloc_aligned(uint64_t count, size_t size, quern_error *err)
{
    if (quern_mul(count, size) < HUGE_PAGE) return quern_alloc_sequential(count, size, err);
    const uint64_t bytes = quern_round_up(quern_mul(count, size), HUGE_PAGE);
    void *block = allocate(bytes, HUGE_PAGE, err);
    if (block) (void)madvise(block, bytes, MADV_HUGEPAGE);
    return block;
}

char *quern_copy_string(const char *text, quern_error *err)
{
    size_t size = strlen(text) + 1;
    char *copy = quern_alloc_zeroed(size, 1, err);
    if (copy) memcpy(copy, text, size);
    return copy;
}

void quern_free(void *buffer)
{
    free(buffer);
}

quern_status quern_reserve(void *array, size_t *capacity, uint64_t needed, size_t size,
                           quern_error *err)
{
    if (needed <= *capacity) return QUERN_OK;
    uint64_t count = quern_max(quern_max(needed, 16), quern_mul(*capacity, 2));
    uint64_t bytes = quern_max(quern_mul(count, size), 1);
    void *block;
    memcpy(&block, array, sizeof block);
    block = granted(bytes < MOST_BYTES ? realloc(block, bytes) : NULL, bytes, err);
    if (!block) return QUERN_ENOMEM;
    memcpy(array, &block, sizeof block);
    *capacity = count;
    return QUERN_OK;
}

quern_status quern_buffer_append(struct quern_buffer *buffer, const void *data, size_t size,
                                 quern_error *err)
{
    if (size == 0) return QUERN_OK;
    QUERN_CHECK(QUERN_RESERVE(buffer->data, buffer->capacity, quern_add(buffer->size, size), err));
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return QUERN_OK;
}

quern_status quern_require_memory(uint64_t bytes, const char *what, quern_error *err)
{
    enum { ALWAYS_FITS = 16 << 20 }; /* spares small jobs the reading of system files */
    if (bytes <= ALWAYS_FITS) return QUERN_OK;
    uint64_t limit = quern_machine_memory();
    if (bytes <= limit) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_ENOMEM,
                      "%s needs %" PRIu64 " bytes (%.1f GB) of memory, but this process can have "
                      "only %" PRIu64 " (%.1f GB)",
                      what, bytes, (double)bytes / 1e9, limit, (double)limit / 1e9);
}
