/* All eigenvalues and eigenvectors of a positive semidefinite matrix, whatever its rank. */
#ifndef QUERN_SOLVERS_EIGEN_H
#define QUERN_SOLVERS_EIGEN_H

#include <stdint.h>

/* `matrix` is n x n, for n up to QUERN_MAX_RANK, and is overwritten. The rows of `vectors` become
 * orthonormal eigenvectors, in no order. They and `values` are padded with zeros to
 * quern_factors_stride(n). */
void quern_eigen(float *matrix, uint32_t n, float *values, float *vectors);

#endif
