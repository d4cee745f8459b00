/* The kernels of convolutional networks, in the precision that kernels/real.h selects.
 *
 * A vector is `lanes` values. "Wide" channels are rounded up to whole vectors. */
#ifndef QUERN_KERNELS_CONVOLUTION_H
#define QUERN_KERNELS_CONVOLUTION_H

#include "kernels/isa.h"
#include "kernels/real.h"
#include "kernels/terms.h"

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

struct quern_convolution_kernels {
    size_t lanes;

    /* sums[positions][vectors * lanes] = patches . filters[vectors][size][lanes] + biases. With
     * NULL biases, adds to what `sums` holds. */
    void (*convolve)(const struct quern_patches *patches, const real *filters, const real *biases,
                     size_t vectors, real *sums);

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
};

#define QUERN_CONVOLUTION QUERN_REAL_NAME(quern_convolution)
QUERN_APPLY(QUERN_DECLARE_KERNELS, struct quern_convolution_kernels, QUERN_CONVOLUTION);

#endif
