/* bandwidth THREADS BYTES read|update: prints the GB/s of threads that each go over BYTES of their
 * own again and again. An update reads and writes, and counts both. */
#include "base/alloc.h"
#include "base/machine.h"
#include "kernels/isa.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, STEP_BYTES = 256 };

struct job {
    void *memory;
    size_t bytes, passes;
    bool writes;
};

/* A macro, since a vector's width is part of its type. */
#define DEFINE_SWEEP(name, width)                                                                  \
    static void *name(void *argument)                                                              \
    {                                                                                              \
        typedef unsigned vector __attribute__((vector_size(width)));                               \
        const struct job job = *(struct job *)argument;                                            \
        volatile vector *all = job.memory;                                                         \
        const size_t count = job.bytes / (width);                                                  \
        for (size_t pass = 0; pass < job.passes; pass++) {                                         \
            for (size_t i = 0; i < count; i += STEP_BYTES / (width)) {                             \
                _Pragma("GCC unroll 16") for (size_t j = 0; j < STEP_BYTES / (width); j++)         \
                {                                                                                  \
                    const vector seen = all[i + j];                                                \
                    if (job.writes) all[i + j] = seen + 1;                                         \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
        return NULL;                                                                               \
    }

DEFINE_SWEEP(sweep_baseline, 16)
#if defined(__x86_64__)
__attribute__((target("avx2"))) DEFINE_SWEEP(sweep_avx2, 32) __attribute__((target("avx512f")))
DEFINE_SWEEP(sweep_avx512, 64)
#endif

    int main(int argc, char **argv)
{
    static pthread_t threads[MOST_THREADS];
    static struct job jobs[MOST_THREADS];
    const long count = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    const size_t bytes = argc == 4 ? strtoull(argv[2], NULL, 10) / STEP_BYTES * STEP_BYTES : 0;
    const bool writes = argc == 4 && strcmp(argv[3], "update") == 0;
    if (count < 1 || count > MOST_THREADS || bytes == 0 ||
        (!writes && strcmp(argv[3], "read") != 0)) {
        (void)fputs("usage: bandwidth THREADS BYTES read|update\n", stderr);
        return 2;
    }
    void *(*sweep)(void *) = sweep_baseline;
#if defined(__x86_64__)
    if (quern_isa_select() >= QUERN_ISA_AVX2)
        sweep = quern_isa_select() == QUERN_ISA_AVX2 ? sweep_avx2 : sweep_avx512;
#endif
    const size_t passes = ((size_t)1 << 32) / bytes + 1;
    for (long i = 0; i < count; i++) {
        jobs[i] = (struct job){quern_alloc_aligned(bytes, 1, NULL), bytes, passes, writes};
        if (!jobs[i].memory) return 1;
        memset(jobs[i].memory, 1, bytes);
    }
    const double start = quern_seconds();
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, sweep, &jobs[i]) != 0) return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%.1f\n", (writes ? 2e-9 : 1e-9) * (double)(bytes * passes) * (double)count /
                         (quern_seconds() - start));
    return 0;
}
