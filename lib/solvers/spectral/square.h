/* The two factorizations of small symmetric matrices that subspace iteration needs. A matrix is
 * n x n by rows, and only its lower triangle is read. */
#ifndef QUERN_SOLVERS_SPECTRAL_SQUARE_H
#define QUERN_SOLVERS_SPECTRAL_SQUARE_H

#include "base/job.h"

/* Given gram = X'X, sets `out` so that the columns of X out' are orthonormal. A column that depends
 * on earlier ones becomes 0. The Gram matrix is overwritten. */
void quern_square_whiten(float *gram, uint32_t n, float *out);

/* Sets the rows of `out` to the eigenvectors of a positive semidefinite matrix, which is
 * overwritten. They come largest eigenvalue first, and are 0 beyond its rank. */
quern_status quern_square_eigenvectors(float *matrix, uint32_t n, float *out,
                                       const struct quern_job *job, quern_error *err);

#endif
