/* The wrappers behind faults.h. */
#include "reliability/faults.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(malloc);
WRAPPED(calloc);
WRAPPED(realloc);
WRAPPED(posix_memalign);
WRAPPED(free);
WRAPPED(write);
WRAPPED(pwrite);
WRAPPED(fsync);
WRAPPED(rename);
WRAPPED(pthread_create);
WRAPPED(pthread_join);
WRAPPED(mmap);
WRAPPED(munmap);

/* Written only while no thread of the library's is running. */
static struct {
    enum fault kind;
    long nth;
    bool lasting, fatal;
} plan;

static atomic_long calls, held;
static atomic_size_t largest;

void faults_begin(enum fault kind, long nth, bool lasting)
{
    plan.kind = kind;
    plan.nth = nth;
    plan.lasting = lasting;
    calls = held = 0;
    largest = 0;
}

struct fault_report faults_end(void)
{
    plan.nth = 0;
    return (struct fault_report){calls, held, largest};
}

void faults_kill_at(enum fault kind, long nth)
{
    faults_begin(kind, nth, false);
    plan.fatal = true;
}

static bool strikes(enum fault kind, int errnum)
{
    if (kind != plan.kind) return false;
    long call = ++calls;
    if (plan.nth == 0 || call < plan.nth || (call > plan.nth && !plan.lasting)) return false;
    if (plan.fatal) (void)raise(SIGKILL);
    errno = errnum;
    return true;
}

static bool denied(size_t bytes)
{
    size_t seen = largest;
    while (bytes > seen && !atomic_compare_exchange_weak(&largest, &seen, bytes))
        continue;
    return strikes(FAULT_ALLOCATE, ENOMEM);
}

static void *taken(void *block)
{
    held += block != NULL;
    return block;
}

void *__wrap_malloc(size_t size)
{
    return denied(size) ? NULL : taken(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return denied(count * size) ? NULL : taken(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (denied(size)) return NULL;
    return block ? __real_realloc(block, size) : taken(__real_realloc(NULL, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    int errnum = denied(size) ? ENOMEM : __real_posix_memalign(block, alignment, size);
    held += errnum == 0;
    return errnum;
}

void __wrap_free(void *block)
{
    held -= block != NULL;
    __real_free(block);
}

/* A disk that is filling up takes part of a write, so one write becomes several places to fail. */
static size_t part_of(size_t size)
{
    return plan.kind == FAULT_WRITE && plan.nth && size > 1024 ? size / 2 : size;
}

/* A long run of zeros becomes a hole, so that a file of gigabytes takes no room. */
static bool leaves_hole(int fd, const char *data, size_t size)
{
    return size >= 65536 && data[0] == 0 && memcmp(data, data + 1, size - 1) == 0 &&
           lseek(fd, (off_t)size, SEEK_CUR) >= 0;
}

ssize_t __wrap_write(int fd, const void *data, size_t size)
{
    if (strikes(FAULT_WRITE, ENOSPC)) return -1;
    return leaves_hole(fd, data, size) ? (ssize_t)size : __real_write(fd, data, part_of(size));
}

ssize_t __wrap_pwrite(int fd, const void *data, size_t size, off_t offset)
{
    return strikes(FAULT_WRITE, ENOSPC) ? -1 : __real_pwrite(fd, data, part_of(size), offset);
}

/* Thousands of real ones would take minutes and show nothing. */
int __wrap_fsync(int fd)
{
    (void)fd;
    return strikes(FAULT_SYNC, EIO) ? -1 : 0;
}

int __wrap_rename(const char *from, const char *to)
{
    return strikes(FAULT_RENAME, EIO) ? -1 : __real_rename(from, to);
}

int __wrap_pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes,
                          void *(*start)(void *), void *restrict argument)
{
    if (strikes(FAULT_THREAD, EAGAIN)) return EAGAIN;
    int errnum = __real_pthread_create(thread, attributes, start, argument);
    held += errnum == 0;
    return errnum;
}

int __wrap_pthread_join(pthread_t thread, void **result)
{
    held--;
    return __real_pthread_join(thread, result);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (strikes(fd < 0 ? FAULT_ALLOCATE : FAULT_MAP, ENOMEM)) return MAP_FAILED;
    void *mapping = __real_mmap(address, size, protection, flags, fd, offset);
    held += mapping != MAP_FAILED;
    return mapping;
}

int __wrap_munmap(void *address, size_t size)
{
    held--;
    return __real_munmap(address, size);
}
