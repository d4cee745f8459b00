/* Matrix products on vectors of `real`. A panel of B is copied to stay in the first-level cache,
 * and a band of A, which stays in the second, is read where it lies. */
#include "base/sizes.h"
#include "kernels/product.h"
#include "kernels/real_vector.h"

enum { ROWS = 6, VECTORS = ROOMY ? 4 : 2 }; /* of a tile: its sums take 3 registers in 4 */
enum { DEPTH = 128, BAND = 64 * ROWS };

#define WIDTH (VECTORS * LANES)

/* A part of a product, with n at most WIDTH and k at most DEPTH, has its B copied to this. */
struct panel {
    _Alignas(64) real rows[DEPTH][WIDTH];
};

QUERN_INLINE void copy_panel(const struct quern_product *part, struct panel *panel)
{
    const real *b = part->b;
    if (part->n < WIDTH) memset(panel->rows, 0, part->k * sizeof panel->rows[0]);
    if (part->n == WIDTH && part->b_column == 1) {
        for (size_t p = 0; p < part->k; p++) {
            FOR_EACH (v, VECTORS, VECTORS)
                store(panel->rows[p] + v * LANES, load(b + p * part->b_row + v * LANES));
        }
        return;
    }
    /* A few columns at a time, so that the lines that they lie in are used up before they go. */
    enum { STRIP = 8 };
    for (size_t first = 0; first < part->n; first += STRIP)
        for (size_t p = 0; p < part->k; p++)
            for (size_t j = first; j < quern_min(first + STRIP, part->n); j++)
                panel->rows[p][j] = b[p * part->b_row + j * part->b_column];
}

static void add_to_few(real *c, const real *sums, size_t count, real beta)
{
    for (size_t j = 0; j < count; j++)
        c[j] = beta == 0 ? sums[j] : sums[j] + beta * c[j];
}

/* Rows past the last repeat it, and are not stored. */
QUERN_INLINE void multiply_tile(const struct quern_product *part, const struct panel *panel,
                                size_t first, size_t vectors)
{
    const real alpha = (real)part->alpha, beta = (real)part->beta, *a[ROWS];
    real *c = (real *)part->c + first * part->c_row;
    const size_t rows = quern_min(ROWS, part->m - first);
    vreal sums[ROWS][VECTORS];
    FOR_EACH (i, ROWS, ROWS) {
        const size_t row = quern_min(i, rows - 1);
        a[i] = (const real *)part->a + (first + row) * part->a_row;
        FOR_EACH (v, vectors, VECTORS) {
            sums[i][v] = (vreal){0};
            __builtin_prefetch(c + row * part->c_row + v * LANES);
        }
    }
    for (size_t p = 0, at = 0; p < part->k; p++, at += part->a_column) {
        FOR_EACH (i, ROWS, ROWS) {
            FOR_EACH (v, vectors, VECTORS)
                sums[i][v] += a[i][at] * load(panel->rows[p] + v * LANES);
        }
    }
    FOR_EACH (i, rows, ROWS) {
        FOR_EACH (v, vectors, VECTORS) {
            real *to = c + i * part->c_row + v * LANES, few[LANES];
            const vreal sum = alpha * sums[i][v];
            if (v + 1 < vectors || part->n == vectors * LANES) {
                store(to, beta == 0 ? sum : sum + beta * load(to));
            } else {
                store(few, sum);
                add_to_few(to, few, part->n - v * LANES, beta);
            }
        }
    }
}

/* By value, so that no store to C can change the part. */
__attribute__((noinline)) static void multiply_part(const struct quern_product part)
{
    struct panel panel;
    copy_panel(&part, &panel);
    const size_t needed = quern_div_up(part.n, LANES);
    for (size_t first = 0; first < part.m; first += ROWS) {
        FOR_EACH (v, VECTORS, VECTORS)
            if (needed == v + 1) multiply_tile(&part, &panel, first, v + 1);
    }
}

static void multiply(const struct quern_product whole)
{
    struct quern_product part = whole;
    for (size_t i = 0; i < whole.m; i += BAND) {
        part.m = quern_min(BAND, whole.m - i);
        for (size_t p = 0; p < whole.k; p += DEPTH) {
            part.k = quern_min(DEPTH, whole.k - p);
            part.a = (const real *)whole.a + i * whole.a_row + p * whole.a_column;
            part.beta = p == 0 ? whole.beta : 1;
            for (size_t j = 0; j < whole.n; j += WIDTH) {
                part.n = quern_min(WIDTH, whole.n - j);
                part.b = (const real *)whole.b + p * whole.b_row + j * whole.b_column;
                part.c = (real *)whole.c + i * whole.c_row + j;
                multiply_part(part);
            }
        }
    }
}

const struct quern_product_kernels QUERN_APPLY(QUERN_VECTOR_NAME,
                                               QUERN_REAL_NAME(quern_product)) = {multiply};
