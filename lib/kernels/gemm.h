/* Dense matrix products, on the calling thread alone. */
#ifndef QUERN_KERNELS_GEMM_H
#define QUERN_KERNELS_GEMM_H

#include <quern/core.h>

/* Makes sure of BLIS's memory for products on `threads` threads at once, or fails with
 * QUERN_ENOMEM; without that, BLIS aborts when memory is short. Call it on one thread, after the
 * job's own allocations and before its products. Calling it again costs two system calls. */
quern_status quern_gemm_reserve(unsigned threads, quern_error *err);

/* C = alpha A B + beta C, for A of m x k and B of k x n. Element (i, j) of X is x[i * x_row + j *
 * x_column], so swapping two strides transposes. C is stored by rows. With beta 0, it need not be
 * initialized. */
void quern_gemm_f32(size_t m, size_t n, size_t k, float alpha, const float *a, size_t a_row,
                    size_t a_column, const float *b, size_t b_row, size_t b_column, float beta,
                    float *c, size_t c_row);
void quern_gemm_f64(size_t m, size_t n, size_t k, double alpha, const double *a, size_t a_row,
                    size_t a_column, const double *b, size_t b_row, size_t b_column, double beta,
                    double *c, size_t c_row);

/* The lower triangle of C = A' A, for A of k x n. Both are stored by rows, and C has no gaps.
 * The rest of C may be overwritten. */
void quern_syrk_f32(size_t n, size_t k, const float *a, size_t a_row, float *c);

#endif
