/* Making columns orthonormal, by the Cholesky factor of their Gram matrix. */
#ifndef QUERN_SOLVERS_SPECTRAL_WHITEN_H
#define QUERN_SOLVERS_SPECTRAL_WHITEN_H

#include <stdint.h>

/* Given gram = X'X, sets `out` so that the columns of X out' are orthonormal. A column that depends
 * on earlier ones becomes 0. Both are n x n by rows. Only the lower triangle of the Gram matrix is
 * read, and it is overwritten. */
void quern_whiten(float *gram, uint32_t n, float *out);

#endif
