/* What the network kernels add to vectors of `real`. */
#ifndef QUERN_KERNELS_CONVOLUTION_LANES_H
#define QUERN_KERNELS_CONVOLUTION_LANES_H

#include "kernels/convolution.h"
#include "kernels/real_vector.h"

typedef real_mask vmask __attribute__((vector_size(QUERN_VECTOR_BYTES)));
typedef int32_t vwinner __attribute__((vector_size(LANES * sizeof(int32_t))));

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
