/* peak THREADS: prints the single-precision GFLOPS of nothing but multiply-adds, at the vector
 * width of the kernels that quern would use. */
#include "kernels/isa.h"
#include "kernels/vector.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Enough independent chains to fill two pipelines of latency five, in sixteen registers. */
enum { CHAINS = 12, STEPS = 50000000, MOST_THREADS = 1024 };

static const volatile float factor = 0.5F;

/* A macro, since a vector's width is part of its type. */
#define MULTIPLY_ADD(lanes, result)                                                                \
    typedef float vector __attribute__((vector_size(sizeof(float) * (lanes))));                    \
    vector scale = (vector){0} + factor;                                                           \
    vector chain[CHAINS];                                                                          \
    for (int i = 0; i < CHAINS; i++)                                                               \
        chain[i] = scale * (float)i;                                                               \
    for (long step = 0; step < STEPS; step++) {                                                    \
        QUERN_UNROLL                                                                               \
        for (int i = 0; i < CHAINS; i++)                                                           \
            chain[i] = chain[i] * scale + scale;                                                   \
    }                                                                                              \
    for (int i = 1; i < CHAINS; i++)                                                               \
        chain[0] += chain[i];                                                                      \
    for (int lane = 0; lane < (lanes); lane++)                                                     \
    *(float *)(result) += chain[0][lane]

static void *loop_baseline(void *result)
{
    MULTIPLY_ADD(4, result);
    return NULL;
}

#if defined(__x86_64__)
__attribute__((target("avx2,fma"))) static void *loop_avx2(void *result)
{
    MULTIPLY_ADD(8, result);
    return NULL;
}

__attribute__((target("avx512f,fma"))) static void *loop_avx512(void *result)
{
    MULTIPLY_ADD(16, result);
    return NULL;
}
#endif

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MOST_THREADS];
    static float results[MOST_THREADS];
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS) {
        (void)fputs("usage: peak THREADS\n", stderr);
        return 2;
    }
    void *(*loop)(void *) = loop_baseline;
    int lanes = 4;
#if defined(__x86_64__)
    if (quern_isa_select() >= QUERN_ISA_AVX2) {
        loop = quern_isa_select() == QUERN_ISA_AVX2 ? loop_avx2 : loop_avx512;
        lanes = loop == loop_avx2 ? 8 : 16;
    }
#endif
    double start = now();
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, loop, &results[i]) != 0) return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%.1f\n", 2e-9 * CHAINS * STEPS * lanes * (double)count / (now() - start));
    return 0;
}
