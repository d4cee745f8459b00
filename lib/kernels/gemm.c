#include "kernels/gemm.h"

#include <blis.h>

/* Settings for one call, so that a threaded BLIS starts no threads and the host's are kept. */
static rntm_t one_thread(void)
{
    rntm_t runtime = BLIS_RNTM_INITIALIZER;
    bli_rntm_set_num_threads(1, &runtime);
    return runtime;
}

/* BLIS aborts on equal strides that would overlap if a matrix had a second row or column. */
static void separate_strides(size_t rows, size_t columns, size_t *row, size_t *column)
{
    if (columns <= 1 && rows <= 1)
        *row = *column = 1;
    else if (columns <= 1)
        *column = *row == 1 ? rows : *row * rows;
    else if (rows <= 1)
        *row = *column * columns;
}

/* BLIS 0.9 lacks const on operands that it only reads. */
static void *readable(const void *operand)
{
    union {
        const void *given;
        void *taken;
    } pointer = {operand};
    return pointer.taken;
}

#define DEFINE_GEMM(name, real, blis_gemm)                                                         \
    void name(size_t m, size_t n, size_t k, real alpha, const real *a, size_t a_row,               \
              size_t a_column, const real *b, size_t b_row, size_t b_column, real beta, real c[],  \
              size_t c_row, size_t c_column)                                                       \
    {                                                                                              \
        if (m == 0 || n == 0) return;                                                              \
        rntm_t runtime = one_thread();                                                             \
        separate_strides(m, k, &a_row, &a_column);                                                 \
        separate_strides(k, n, &b_row, &b_column);                                                 \
        separate_strides(m, n, &c_row, &c_column);                                                 \
        blis_gemm(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, (dim_t)m, (dim_t)n, (dim_t)k, &alpha,      \
                  readable(a), (inc_t)a_row, (inc_t)a_column, readable(b), (inc_t)b_row,           \
                  (inc_t)b_column, &beta, c, (inc_t)c_row, (inc_t)c_column, NULL, &runtime);       \
    }

DEFINE_GEMM(quern_gemm_f32, float, bli_sgemm_ex)
DEFINE_GEMM(quern_gemm_f64, double, bli_dgemm_ex)

void quern_syrk_f32(size_t n, size_t k, const float *a, size_t a_row, float *c)
{
    if (n == 0) return;
    rntm_t runtime = one_thread();
    size_t a_column = 1;
    float one = 1, zero = 0;
    separate_strides(k, n, &a_row, &a_column);
    bli_ssyrk_ex(BLIS_LOWER, BLIS_TRANSPOSE, (dim_t)n, (dim_t)k, &one, readable(a), (inc_t)a_row,
                 (inc_t)a_column, &zero, c, (inc_t)n, 1, NULL, &runtime);
}
