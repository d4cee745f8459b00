/* Arithmetic on vectors that the compiler's notation lacks. */
#ifndef QUERN_KERNELS_VECTOR_MATH_H
#define QUERN_KERNELS_VECTOR_MATH_H

#include "kernels/vector.h"

#if defined(__clang__)
#define QUERN_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define QUERN_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (vint){__VA_ARGS__})
#endif

/* Lane numbers for shuffles. A quad is four lanes, within which shuffles are cheapest. */
#define QUERN_QUAD(q) 4 * (q), 4 * (q) + 1, 4 * (q) + 2, 4 * (q) + 3
#define QUERN_ALTERNATE(l) (l), (l) + 2, QUERN_FLOATS + (l), QUERN_FLOATS + (l) + 2
#if QUERN_FLOATS == 16
#define QUERN_LANE_NUMBERS QUERN_QUAD(0), QUERN_QUAD(1), QUERN_QUAD(2), QUERN_QUAD(3)
#define QUERN_ALTERNATE_QUADS(q)                                                                   \
    QUERN_QUAD(q), QUERN_QUAD((q) + 2), QUERN_QUAD((q) + 4), QUERN_QUAD((q) + 6)
#define QUERN_ALTERNATE_LANES(l)                                                                   \
    QUERN_ALTERNATE(l), QUERN_ALTERNATE((l) + 4), QUERN_ALTERNATE((l) + 8),                        \
        QUERN_ALTERNATE((l) + 12)
#elif QUERN_FLOATS == 8
#define QUERN_LANE_NUMBERS QUERN_QUAD(0), QUERN_QUAD(1)
#define QUERN_ALTERNATE_QUADS(q) QUERN_QUAD(q), QUERN_QUAD((q) + 2)
#define QUERN_ALTERNATE_LANES(l) QUERN_ALTERNATE(l), QUERN_ALTERNATE((l) + 4)
#else
#define QUERN_LANE_NUMBERS QUERN_QUAD(0)
#define QUERN_ALTERNATE_QUADS(q) QUERN_QUAD(q)
#define QUERN_ALTERNATE_LANES(l) QUERN_ALTERNATE(l)
#endif

QUERN_INLINE vfloat vfloat_fold_lanes(vfloat a, vfloat b)
{
    return QUERN_SHUFFLE(a, b, QUERN_ALTERNATE_LANES(0)) +
           QUERN_SHUFFLE(a, b, QUERN_ALTERNATE_LANES(1));
}

/* Summing many vectors at once takes two stages. This one reduces four to one. */
QUERN_INLINE vfloat vfloat_fold_four(const vfloat v[4])
{
    return vfloat_fold_lanes(vfloat_fold_lanes(v[0], v[1]), vfloat_fold_lanes(v[2], v[3]));
}

/* From QUERN_FLOATS / 4 such results, which it overwrites: lane n is the sum of vector n. */
QUERN_INLINE vfloat vfloat_fold_quads(vfloat *folded)
{
    QUERN_UNROLL
    for (int count = QUERN_FLOATS / 4; count > 1; count /= 2) {
        QUERN_UNROLL
        for (int i = 0; i < count; i += 2)
            folded[i / 2] = QUERN_SHUFFLE(folded[i], folded[i + 1], QUERN_ALTERNATE_QUADS(0)) +
                            QUERN_SHUFFLE(folded[i], folded[i + 1], QUERN_ALTERNATE_QUADS(1));
    }
    return folded[0];
}

/* `count` floats that lie `gap` apart, and zeros in any further lanes. */
QUERN_INLINE vfloat vfloat_gather(const float *from, size_t gap, size_t count)
{
#define QUERN_LANE(l) ((l) < count ? from[(l)*gap] : 0)
#define QUERN_LANES(l) QUERN_LANE(l), QUERN_LANE((l) + 1), QUERN_LANE((l) + 2), QUERN_LANE((l) + 3)
#if QUERN_FLOATS == 16
    return (vfloat){QUERN_LANES(0), QUERN_LANES(4), QUERN_LANES(8), QUERN_LANES(12)};
#elif QUERN_FLOATS == 8
    return (vfloat){QUERN_LANES(0), QUERN_LANES(4)};
#else
    return (vfloat){QUERN_LANES(0)};
#endif
}

/* `v` in a register. Otherwise gcc loads it again for each use, or undoes a splat to work on the
 * scalar and then needs a shuffle. */
QUERN_INLINE vfloat vfloat_held(vfloat v)
{
#if defined(__x86_64__)
    __asm__("" : "+v"(v));
#endif
    return v;
}

/* A mask of the first `count` lanes. */
QUERN_INLINE vint vint_first(int32_t count)
{
    return (vint){QUERN_LANE_NUMBERS} < count;
}

/* Both bounds let a NaN through. */
QUERN_INLINE vfloat vfloat_at_least(vfloat v, float bound)
{
    return vfloat_select(v < bound, vfloat_splat(bound), v);
}

QUERN_INLINE vfloat vfloat_at_most(vfloat v, float bound)
{
    return vfloat_select(v > bound, vfloat_splat(bound), v);
}

/* `v` where `mask` holds, else 0. */
QUERN_INLINE vfloat vfloat_where(vint mask, vfloat v)
{
    return (vfloat)(mask & (vint)v);
}

QUERN_INLINE vfloat vfloat_abs(vfloat v)
{
    return (vfloat)((vint)v & INT32_MAX);
}

#define QUERN_LN2 0.69314718F

/* e^-x for x >= 0, to about six digits: 2^-n times a series in what is left. */
QUERN_INLINE vfloat vfloat_exp_minus(vfloat x)
{
    x = vfloat_select(x < 80, x, vfloat_splat(80));
    const vint n = __builtin_convertvector(x * (1 / QUERN_LN2) + 0.5F, vint);
    const vfloat r = __builtin_convertvector(n, vfloat) * QUERN_LN2 - x;
    const vfloat tail = 1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720)));
    return (1 + r * (1 + r * (0.5F + r * tail))) * (vfloat)((127 - n) << 23);
}

/* log x for x > 0, to about six digits: x is 2^n m with m near 1, and log m is a series. */
QUERN_INLINE vfloat vfloat_log(vfloat x)
{
    enum { ROOT_HALF = 0x3f3504f3 };
    const vint offset = ((vint)x & INT32_MAX) - ROOT_HALF;
    const vfloat m = (vfloat)((offset & 0x7fffff) + ROOT_HALF);
    const vfloat s = (m - 1) / (m + 1), t = s * s;
    return __builtin_convertvector(offset >> 23, vfloat) * QUERN_LN2 +
           s * (2 + t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7))));
}

#endif
