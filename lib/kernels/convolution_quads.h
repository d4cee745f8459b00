/* The network kernels on quads. Each lane takes its own winner's input with one shuffle, where the
 * dense kernels multiply all four. Only x86 has that shuffle, for floats. */
#ifndef QUERN_KERNELS_CONVOLUTION_QUADS_H
#define QUERN_KERNELS_CONVOLUTION_QUADS_H

#include "kernels/convolution_lanes.h"

#if defined(QUERN_REAL_DOUBLE) || QUERN_VECTOR_BYTES < 32
#define QUAD_KERNELS NULL, NULL, NULL
#else
#define QUAD_KERNELS make_quads, convolve_quads, sum_quads

#include <immintrin.h>

enum { QUAD_VECTORS = 2, QUAD_WINDOWS = 3, QUAD_TAPS = 5 }; /* in a tile */

QUERN_INLINE vreal repeat_quad(const real *quad)
{
#if QUERN_VECTOR_BYTES == 64
    return _mm512_broadcast_f32x4(_mm_loadu_ps(quad));
#else
    return _mm256_broadcast_ps((const void *)quad); /* which needs no alignment */
#endif
}

/* Only the low two bits of a winner count. */
QUERN_INLINE vreal take_winners(vreal quads, vmask winners)
{
#if QUERN_VECTOR_BYTES == 64
    return _mm512_permutevar_ps(quads, (__m512i)winners);
#else
    return _mm256_permutevar_ps(quads, (__m256i)winners);
#endif
}

static void make_quads(const real *image, size_t count, size_t right, size_t down, real *quads)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        __m128 a = _mm_loadu_ps(image + i), b = _mm_loadu_ps(image + i + right);
        __m128 c = _mm_loadu_ps(image + i + down), d = _mm_loadu_ps(image + i + down + right);
        _MM_TRANSPOSE4_PS(a, b, c, d);
        _mm_storeu_ps(quads + 4 * i, a);
        _mm_storeu_ps(quads + 4 * i + 4, b);
        _mm_storeu_ps(quads + 4 * i + 8, c);
        _mm_storeu_ps(quads + 4 * i + 12, d);
    }
    for (; i < count; i++)
        for (size_t w = 0; w < 4; w++)
            quads[4 * i + w] = image[i + w % 2 * right + w / 2 * down];
}

/* `height` windows from `first` by `width` vectors from channel `c`. */
QUERN_INLINE void convolve_quads_tile(const struct quern_quads *quads, size_t first, size_t c,
                                      const real *filters, const real *biases, real *cells,
                                      size_t height, size_t width)
{
    const real *patch[QUAD_WINDOWS];
    vreal sum[QUAD_WINDOWS][QUAD_VECTORS];
    vmask winners[QUAD_WINDOWS][QUAD_VECTORS];
    size_t size = quads->size, channels = quads->channels;
    FOR_EACH (i, height, QUAD_WINDOWS) {
        patch[i] = quads->values + 4 * (size_t)quads->corners[4 * (first + i)];
        FOR_EACH (j, width, QUAD_VECTORS) {
            size_t cell = (first + i) * channels + c + j * LANES;
            winners[i][j] = load_winners(quads->winners + cell);
            sum[i][j] = load(biases ? biases + c + j * LANES : cells + cell);
        }
    }
    filters += c * size;
    for (size_t k = 0; k < size; k++) {
        size_t tap = 4 * (size_t)quads->taps[k];
        FOR_EACH (i, height, QUAD_WINDOWS) {
            vreal quad = repeat_quad(patch[i] + tap);
            FOR_EACH (j, width, QUAD_VECTORS)
                sum[i][j] +=
                    take_winners(quad, winners[i][j]) * load(filters + (j * size + k) * LANES);
        }
    }
    FOR_EACH (i, height, QUAD_WINDOWS)
        FOR_EACH (j, width, QUAD_VECTORS)
            store(cells + (first + i) * channels + c + j * LANES,
                  (vreal)((winners[i][j] != QUERN_NO_WINNER) & (vmask)sum[i][j]));
}

QUERN_INLINE void convolve_quads_panel(const struct quern_quads *quads, size_t c,
                                       const real *filters, const real *biases, real *cells,
                                       size_t width)
{
    size_t p = 0;
    for (; p + QUAD_WINDOWS <= quads->windows; p += QUAD_WINDOWS)
        convolve_quads_tile(quads, p, c, filters, biases, cells, QUAD_WINDOWS, width);
    for (; p < quads->windows; p++)
        convolve_quads_tile(quads, p, c, filters, biases, cells, 1, width);
}

static void convolve_quads(const struct quern_quads *quads, const real *filters, const real *biases,
                           real *cells)
{
    size_t c = 0;
    for (; c + QUAD_VECTORS * LANES <= quads->channels; c += QUAD_VECTORS * LANES)
        convolve_quads_panel(quads, c, filters, biases, cells, QUAD_VECTORS);
    if (c < quads->channels) convolve_quads_panel(quads, c, filters, biases, cells, 1);
}

/* `height` taps from `first` by `width` vectors from channel `c`. */
QUERN_INLINE void sum_quads_tile(const struct quern_quads *quads, size_t first, size_t c,
                                 const real *cells, real *sums, size_t height, size_t width)
{
    const real *tap[QUAD_TAPS];
    vreal sum[QUAD_TAPS][QUAD_VECTORS];
    size_t channels = quads->channels;
    sums += first * channels + c;
    FOR_EACH (k, height, QUAD_TAPS) {
        tap[k] = quads->values + 4 * (size_t)quads->taps[first + k];
        FOR_EACH (j, width, QUAD_VECTORS)
            sum[k][j] = load(sums + k * channels + j * LANES);
    }
    for (size_t p = 0, cell = c; p < quads->windows; p++, cell += channels) {
        size_t corner = 4 * (size_t)quads->corners[4 * p];
        FOR_EACH (k, height, QUAD_TAPS) {
            vreal quad = repeat_quad(tap[k] + corner);
            FOR_EACH (j, width, QUAD_VECTORS)
                sum[k][j] += take_winners(quad, load_winners(quads->winners + cell + j * LANES)) *
                             load(cells + cell + j * LANES);
        }
    }
    FOR_EACH (k, height, QUAD_TAPS)
        FOR_EACH (j, width, QUAD_VECTORS)
            store(sums + k * channels + j * LANES, sum[k][j]);
}

QUERN_INLINE void sum_quads_panel(const struct quern_quads *quads, size_t c, const real *cells,
                                  real *sums, size_t width)
{
    for (size_t k = 0; k < quads->size; k += QUAD_TAPS) {
        size_t height = quads->size - k < QUAD_TAPS ? quads->size - k : QUAD_TAPS;
        QUERN_UNROLL
        for (size_t constant = 1; constant <= QUAD_TAPS; constant++)
            if (height == constant) sum_quads_tile(quads, k, c, cells, sums, constant, width);
    }
}

static void sum_quads(const struct quern_quads *quads, const real *cells, real *sums)
{
    size_t c = 0;
    for (; c + QUAD_VECTORS * LANES <= quads->channels; c += QUAD_VECTORS * LANES)
        sum_quads_panel(quads, c, cells, sums, QUAD_VECTORS);
    if (c < quads->channels) sum_quads_panel(quads, c, cells, sums, 1);
}

#endif
#endif
