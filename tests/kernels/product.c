/* Matrix products against plain loops. Entries are small whole numbers, so the sums are exact. */
#include "kernels/product.h"
#include "base/random.h"
#include "kernels/gemm.h"
#include "support.h"

#include <math.h>
#include <stdlib.h>

enum { GAP = 3 }; /* entries between the rows, which must be left alone */

/* Holds its last entry at the very end, so that a sanitizer sees any access past it. */
struct matrix {
    bool wide; /* of doubles */
    size_t row, column, size;
    void *entries;
};

static double entry(const struct matrix *x, size_t at)
{
    return x->wide ? ((double *)x->entries)[at] : ((float *)x->entries)[at];
}

static void set_entry(const struct matrix *x, size_t at, double value)
{
    if (x->wide)
        ((double *)x->entries)[at] = value;
    else
        ((float *)x->entries)[at] = (float)value;
}

static struct matrix draw(struct quern_random *random, bool wide, size_t rows, size_t columns,
                          bool transposed)
{
    struct matrix x = {wide, transposed ? 1 : columns + GAP, transposed ? rows + GAP : 1, 0, NULL};
    x.size = (rows - 1) * x.row + (columns - 1) * x.column + 1;
    x.entries = calloc(x.size, wide ? sizeof(double) : sizeof(float));
    ck_assert_ptr_nonnull(x.entries);
    for (size_t at = 0; at < x.size; at++)
        set_entry(&x, at, (double)(quern_random_next(random) % 9) - 4);
    return x;
}

static void check_product(enum quern_isa isa, bool wide, const size_t shape[3],
                          struct quern_random *random)
{
    const size_t m = shape[0], n = shape[1], k = shape[2];
    const uint64_t choices = quern_random_next(random);
    const double alpha = choices & 1 ? 1 : -2, beta = choices & 2 ? 0 : 3;
    const struct matrix a = draw(random, wide, m, k, choices & 4);
    const struct matrix b = draw(random, wide, k, n, choices & 8);
    const struct matrix c = draw(random, wide, m, n, false);
    double *expected = malloc(c.size * sizeof *expected);
    ck_assert_ptr_nonnull(expected);
    for (size_t at = 0; at < c.size; at++) {
        const size_t i = at / c.row, j = at % c.row;
        expected[at] = entry(&c, at);
        if (j >= n) continue;
        expected[at] *= beta;
        if (beta == 0) set_entry(&c, at, NAN);
        for (size_t p = 0; p < k; p++)
            expected[at] +=
                alpha * entry(&a, i * a.row + p * a.column) * entry(&b, p * b.row + j * b.column);
    }
    (wide ? QUERN_KERNELS_FOR(isa, quern_product_f64) : QUERN_KERNELS_FOR(isa, quern_product_f32))
        ->multiply((struct quern_product){m, n, k, alpha, beta, a.entries, b.entries, c.entries,
                                          a.row, a.column, b.row, b.column, c.row});
    for (size_t at = 0; at < c.size; at++)
        if (entry(&c, at) != expected[at])
            ck_abort_msg("set %d, %zu x %zu x %zu: entry %zu is %g, not %g", isa, m, n, k, at,
                         entry(&c, at), expected[at]);
    free(expected);
    free(a.entries);
    free(b.entries);
    free(c.entries);
}

START_TEST(products_of_any_shape_and_layout_are_exact)
{
    static const size_t across_blocks[][3] = {{389, 5, 3}, {7, 131, 259}, {12, 64, 128}, {1, 1, 1}};
    struct quern_random random = {11};
    for (enum quern_isa isa = QUERN_ISA_PORTABLE; isa <= quern_isa_supported(); isa++) {
        for (size_t round = 0; round < 32; round++)
            check_product(isa, _i, across_blocks[round % 4], &random);
        for (size_t n = 1; n <= 70; n++)
            check_product(isa, _i, (size_t[]){1 + n % 13, n, 1 + n % 5}, &random);
    }
}
END_TEST

START_TEST(a_gram_matrix_is_exact_on_and_below_its_diagonal)
{
    static const size_t shapes[][2] = {{1, 1}, {5, 300}, {64, 128}, {131, 129}};
    const size_t n = shapes[_i][0], k = shapes[_i][1];
    struct quern_random random = {5};
    const struct matrix a = draw(&random, false, k, n, false);
    float *gram = malloc(n * n * sizeof *gram);
    ck_assert_ptr_nonnull(gram);
    for (size_t at = 0; at < n * n; at++)
        gram[at] = NAN;
    quern_syrk_f32(n, k, a.entries, a.row, gram);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            double sum = 0;
            for (size_t p = 0; p < k; p++)
                sum += entry(&a, p * a.row + i) * entry(&a, p * a.row + j);
            if (gram[i * n + j] != sum) ck_abort_msg("(%zu, %zu) is not %g", i, j, sum);
        }
    }
    free(gram);
    free(a.entries);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, products_of_any_shape_and_layout_are_exact, 0, 2);
    tcase_add_loop_test(tests, a_gram_matrix_is_exact_on_and_below_its_diagonal, 0, 4);
}
