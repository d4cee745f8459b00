/* Vectors of the width that this translation unit is compiled for, in the compiler's own notation:
 * a * b + c is one fused instruction where the CPU has it, and a scalar operand is broadcast. */
#ifndef QUERN_KERNELS_VECTOR_H
#define QUERN_KERNELS_VECTOR_H

#include <stdint.h>
#include <string.h>

#if defined(QUERN_BUILD_AVX512)
#define QUERN_VECTOR_BYTES 64
#define QUERN_VECTOR_REGISTERS 32
#define QUERN_VECTOR_NAME(name) name##_avx512
#elif defined(QUERN_BUILD_AVX2)
#define QUERN_VECTOR_BYTES 32
#define QUERN_VECTOR_REGISTERS 16
#define QUERN_VECTOR_NAME(name) name##_avx2
#else
#define QUERN_VECTOR_BYTES 16
#if defined(__aarch64__)
#define QUERN_VECTOR_REGISTERS 32
#else
#define QUERN_VECTOR_REGISTERS 16
#endif
#define QUERN_VECTOR_NAME(name) name##_baseline
#endif

#define QUERN_FLOATS (QUERN_VECTOR_BYTES / 4)

/* A sanitizer's checks on every unrolled copy of a loop would take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define QUERN_INSTRUMENTED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define QUERN_INSTRUMENTED
#endif
#endif

/* For helpers whose sizes must become constants, and loops whose arrays must become registers. */
#if defined(QUERN_INSTRUMENTED)
#define QUERN_INLINE static inline __attribute__((unused))
#define QUERN_UNROLL
#else
#define QUERN_INLINE static inline __attribute__((always_inline))
#if defined(__clang__) /* given a count, it would unroll before the sizes are known */
#pragma clang diagnostic ignored "-Wpass-failed"
#define QUERN_UNROLL _Pragma("clang loop unroll(full)")
#else
#define QUERN_UNROLL _Pragma("GCC unroll 32")
#endif
#endif

typedef float vfloat __attribute__((vector_size(QUERN_VECTOR_BYTES)));
typedef int32_t vint __attribute__((vector_size(QUERN_VECTOR_BYTES)));

/* Loads and stores need no alignment. */
QUERN_INLINE vfloat vfloat_load(const float *from)
{
    vfloat v;
    memcpy(&v, from, sizeof v);
    return v;
}

QUERN_INLINE void vfloat_store(float *to, vfloat v)
{
    memcpy(to, &v, sizeof v);
}

QUERN_INLINE vfloat vfloat_splat(float x)
{
    return x - (vfloat){0}; /* unlike a sum, this is x itself even for -0, so it folds away */
}

/* `yes` in the lanes where a comparison's `mask` holds, else `no`. */
QUERN_INLINE vfloat vfloat_select(vint mask, vfloat yes, vfloat no)
{
    return (vfloat)((mask & (vint)yes) | (~mask & (vint)no));
}

QUERN_INLINE float vfloat_sum(vfloat v)
{
    typedef float quad __attribute__((vector_size(16)));
    quad parts[QUERN_FLOATS / 4];
    memcpy(parts, &v, sizeof v);
    QUERN_UNROLL
    for (int i = QUERN_FLOATS / 4 - 1; i > 0; i--)
        parts[i / 2] += parts[i];
    return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
}

#endif
