/* Vectors of `real`, for the network kernels.
 *
 * Each "tile" function of those keeps a block of sums in registers; its sizes are constants
 * wherever it is inlined. */
#ifndef QUERN_KERNELS_CONVOLUTION_LANES_H
#define QUERN_KERNELS_CONVOLUTION_LANES_H

#include "kernels/convolution.h"
#include "kernels/vector.h"

#define LANES (QUERN_VECTOR_BYTES / sizeof(real))

typedef real vreal __attribute__((vector_size(QUERN_VECTOR_BYTES)));
typedef real_mask vmask __attribute__((vector_size(QUERN_VECTOR_BYTES)));
typedef int32_t vwinner __attribute__((vector_size(LANES * sizeof(int32_t))));

enum { ROOMY = QUERN_VECTOR_REGISTERS >= 32 };

/* A loop over `count` of the `most` entries of an array that must become registers. Clang keeps the
 * array in memory unless it can unroll the loop before it knows `count`. */
#define FOR_EACH(i, count, most)                                                                   \
    QUERN_UNROLL for (size_t i = 0; (i) < (most); (i)++) if ((i) < (count))

QUERN_INLINE vreal load(const real *from)
{
    vreal v;
    memcpy(&v, from, sizeof v);
    return v;
}

QUERN_INLINE void store(real *to, vreal v)
{
    memcpy(to, &v, sizeof v);
}

QUERN_INLINE vmask load_winners(const int32_t *from)
{
    vwinner narrow;
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, vmask);
}

QUERN_INLINE vmask choose(vmask mask, vmask yes, vmask no)
{
    return (mask & yes) | (~mask & no);
}

QUERN_INLINE real total(vreal v)
{
#ifdef QUERN_REAL_DOUBLE
    real sum = 0;
    QUERN_UNROLL
    for (size_t i = 0; i < LANES; i += 2)
        sum += v[i] + v[i + 1];
    return sum;
#else
    return vfloat_sum(v);
#endif
}

#endif
