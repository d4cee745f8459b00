/* The ways to carry out a product of kernels/gemm.h. The portable one is BLIS. */
#ifndef QUERN_KERNELS_PRODUCT_H
#define QUERN_KERNELS_PRODUCT_H

#include "kernels/isa.h"

#include <stddef.h>

/* C = alpha A B + beta C, in the precision of the kernel. No size is 0. */
struct quern_product {
    size_t m, n, k;
    double alpha, beta;
    const void *a, *b;
    void *c;
    size_t a_row, a_column, b_row, b_column, c_row;
};

struct quern_product_kernels {
    void (*multiply)(struct quern_product product);
};

QUERN_DECLARE_KERNELS(struct quern_product_kernels, quern_product_f32);
QUERN_DECLARE_KERNELS(struct quern_product_kernels, quern_product_f64);

#endif
