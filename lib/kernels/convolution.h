/* The kernels of convolutional networks, in the precision that kernels/real.h selects.
 *
 * A vector is `lanes` values. "Wide" channels are rounded up to whole vectors. */
#ifndef QUERN_KERNELS_CONVOLUTION_H
#define QUERN_KERNELS_CONVOLUTION_H

#include "kernels/isa.h"
#include "kernels/real.h"
#include "kernels/terms.h"
#include "kernels/winograd.h"

#include <stdbool.h>

/* Value k of the patch at position q is image[corners[q] + taps[k]]. */
struct quern_patches {
    const real *image;
    const uint32_t *corners, *taps;
    size_t positions, size;
};

/* Several sets of factors, or of target rows, `stride` values apart. */
struct quern_planes {
    real *values;
    size_t stride;
};

/* Windows of 2x2 positions, one step apart, in an image whose rows are `line` values apart. Window
 * p starts at corners[p * QUERN_WINDOW_AREA]. */
struct quern_windows {
    const real *image;
    const uint32_t *corners;
    size_t count, filter, channels, line;
};

/* A "quad" is what the four positions of a 2x2 window have at one tap. That of window p at tap k is
 * number corners[4 * p] + taps[k] of `values`. `channels` is whole vectors. */
struct quern_quads {
    const real *values;
    const uint32_t *corners, *taps;
    const int32_t *winners; /* [windows][channels] */
    size_t windows, size, channels;
};

/* Some rows of a matrix, by rising index. */
struct quern_rows {
    const real *values;
    size_t stride;
    const uint32_t *indices;
    size_t count;
};

struct quern_convolution_kernels {
    size_t lanes;

    /* sums[positions][vectors * lanes] = patches . filters[vectors][size][lanes] + biases. With
     * NULL biases, adds to what `sums` holds. */
    void (*convolve)(const struct quern_patches *patches, const real *filters, const real *biases,
                     size_t vectors, real *sums);

    /* Gives each window a plane of [points][points][wide channels], as in kernels/winograd.h. May
     * read a vector past the image. The lanes past the last channel are undefined. */
    void (*transform)(const struct quern_windows *windows, struct quern_planes points);

    /* Takes a plane [windows][wide] for each slot to sums[windows][QUERN_WINDOW_AREA][wide]. */
    void (*untransform)(struct quern_planes slots, size_t windows, size_t wide, real *sums);

    /* ReLU and max pooling of sums[windows][area][wide channels] into values[windows][channels].
     * winners[windows][channels] says which of `area` won. NaN wins, so that it is not lost. May
     * write up to a vector past the end of both. */
    void (*pool)(const real *sums, size_t windows, size_t area, size_t channels, real *values,
                 int32_t *winners);

    /* The same with given winners, and 0 where there is none. May write a vector past `values`. */
    void (*pick)(const real *sums, size_t windows, size_t area, size_t channels, real *values,
                 const int32_t *winners);

    /* Its adjoint, laid out for `convolve` as filters[vectors][windows * area][lanes]. The lanes
     * past the last channel are undefined. */
    void (*unpool)(const real *values, const int32_t *winners, size_t windows, size_t area,
                   size_t channels, real *filters);

    /* out = in where `activations` is positive, else 0. `out` may be `in`. */
    void (*gate)(const real *in, const real *activations, size_t count, real *out);

    /* In each plane and for each list: target row += the sum of factor * source row. */
    void (*combine)(const struct quern_sparse *sparse, const real *source,
                    struct quern_planes factors, struct quern_planes target, size_t planes);

    /* Its adjoint. For each term of list l: out[cell] = source row . target row + biases[l]. With
     * NULL biases, adds to what `out` holds. */
    void (*correlate)(const struct quern_sparse *sparse, const real *source, const real *target,
                      const real *biases, real *out);

    /* out = factor * in. `out` may be `in`. */
    void (*scale)(const real *in, real factor, size_t count, real *out);

    real (*dot)(const real *a, const real *b, size_t count);

    /* out[columns] += the sum of factors[r * factor_step] * row r of `matrix`. */
    void (*blend)(struct quern_planes matrix, size_t rows, size_t columns, const real *factors,
                  size_t factor_step, real *out);

    /* out[i * stride + j] += row i of `left` . row j of `right`, over `depth` values that are whole
     * vectors. With `lower`, the entries with j > i are undefined. Unlike BLIS it copies neither
     * side, passes over rows that are not listed, and keeps long sums in double. */
    void (*gram)(const struct quern_rows *left, const struct quern_rows *right, size_t depth,
                 bool lower, double *out, size_t stride);

    /* The last three are NULL where they would be no faster than `convolve`. */

    /* Quad i is the image at i, i + right, i + down and i + down + right. */
    void (*make_quads)(const real *image, size_t count, size_t right, size_t down, real *quads);

    /* `convolve` and then `pick`, into cells[windows][channels]. With NULL biases, adds to them. */
    void (*convolve_quads)(const struct quern_quads *quads, const real *filters, const real *biases,
                           real *cells);

    /* Its adjoint: sums[size][channels] += each cell times its winner's patch. Cells without a
     * winner must be 0. */
    void (*sum_quads)(const struct quern_quads *quads, const real *cells, real *sums);
};

#define QUERN_CONVOLUTION QUERN_REAL_NAME(quern_convolution)
QUERN_APPLY(QUERN_DECLARE_KERNELS, struct quern_convolution_kernels, QUERN_CONVOLUTION);

#endif
