/* Vectors of `real`.
 *
 * A "tile" function of a kernel keeps a block of sums in registers; its sizes are constants
 * wherever it is inlined. */
#ifndef QUERN_KERNELS_REAL_VECTOR_H
#define QUERN_KERNELS_REAL_VECTOR_H

#include "kernels/real.h"
#include "kernels/vector.h"

#define LANES (QUERN_VECTOR_BYTES / sizeof(real))

typedef real vreal __attribute__((vector_size(QUERN_VECTOR_BYTES)));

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

#endif
