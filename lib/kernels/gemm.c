#include "kernels/gemm.h"

#include "base/sizes.h"
#include "kernels/product.h"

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

/* BLIS knows CPUs by their model numbers, and has only plain loops for one that is newer than it,
 * such as Zen 5. Its choice cannot be changed for one call, so quern's vector code takes over. */
static enum quern_isa isa_for_products(void)
{
    return bli_arch_query_id() == BLIS_ARCH_GENERIC ? quern_isa_select() : QUERN_ISA_PORTABLE;
}

#define DEFINE_GEMM(suffix, real, blis_gemm)                                                       \
    static void multiply_##suffix(struct quern_product p)                                          \
    {                                                                                              \
        rntm_t runtime = one_thread();                                                             \
        real alpha = (real)p.alpha, beta = (real)p.beta;                                           \
        size_t c_column = 1;                                                                       \
        separate_strides(p.m, p.k, &p.a_row, &p.a_column);                                         \
        separate_strides(p.k, p.n, &p.b_row, &p.b_column);                                         \
        separate_strides(p.m, p.n, &p.c_row, &c_column);                                           \
        blis_gemm(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, (dim_t)p.m, (dim_t)p.n, (dim_t)p.k,        \
                  &alpha, readable(p.a), (inc_t)p.a_row, (inc_t)p.a_column, readable(p.b),         \
                  (inc_t)p.b_row, (inc_t)p.b_column, &beta, p.c, (inc_t)p.c_row, (inc_t)c_column,  \
                  NULL, &runtime);                                                                 \
    }                                                                                              \
                                                                                                   \
    const struct quern_product_kernels quern_product_##suffix##_portable = {multiply_##suffix};    \
                                                                                                   \
    void quern_gemm_##suffix(size_t m, size_t n, size_t k, real alpha, const real *a,              \
                             size_t a_row, size_t a_column, const real *b, size_t b_row,           \
                             size_t b_column, real beta, real c[], size_t c_row)                   \
    {                                                                                              \
        if (m == 0 || n == 0) return;                                                              \
        const enum quern_isa isa = k == 0 ? QUERN_ISA_PORTABLE : isa_for_products();               \
        QUERN_KERNELS_FOR(isa, quern_product_##suffix)                                             \
            ->multiply((struct quern_product){m, n, k, alpha, beta, a, b, c, a_row, a_column,      \
                                              b_row, b_column, c_row});                            \
    }

DEFINE_GEMM(f32, float, bli_sgemm_ex)
DEFINE_GEMM(f64, double, bli_dgemm_ex)

/* Strips of columns, each from the diagonal down, for a few rows of A that stay in the cache. */
static void syrk_by_strips(size_t n, size_t k, const float *a, size_t a_row, float *c)
{
    enum { STRIP = 64, ROWS = 128 };
    for (size_t p = 0; p < k; p += ROWS) {
        for (size_t j = 0; j < n; j += STRIP) {
            const float *corner = a + p * a_row + j;
            quern_gemm_f32(n - j, quern_min(STRIP, n - j), quern_min(ROWS, k - p), 1, corner, 1,
                           a_row, corner, a_row, 1, p == 0 ? 0 : 1, c + j * n + j, n);
        }
    }
}

void quern_syrk_f32(size_t n, size_t k, const float *a, size_t a_row, float *c)
{
    if (n == 0) return;
    if (k > 0 && isa_for_products() != QUERN_ISA_PORTABLE) {
        syrk_by_strips(n, k, a, a_row, c);
        return;
    }
    rntm_t runtime = one_thread();
    size_t a_column = 1;
    float one = 1, zero = 0;
    separate_strides(k, n, &a_row, &a_column);
    bli_ssyrk_ex(BLIS_LOWER, BLIS_TRANSPOSE, (dim_t)n, (dim_t)k, &one, readable(a), (inc_t)a_row,
                 (inc_t)a_column, &zero, c, (inc_t)n, 1, NULL, &runtime);
}
