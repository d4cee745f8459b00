/* Winograd's minimal filtering, which gives the 2x2 sums of a pool's window from 16 products with a
 * 3x3 filter instead of 36, and from 49 with a 5x5 filter instead of 100.
 *
 * Along each axis a filter is cut into pieces of 3 or 2 weights g. A piece and the 4 or 3 inputs d
 * under it become as many "points", whose products are added to four "slots" m:
 *
 *     slot   piece of 3                       piece of 2
 *     0      (d0 - d2) g0                     (d0 - d1) g0
 *     1      (d1 + d2) (g0 + g1 + g2) / 2     d1 (g0 + g1)
 *     2      (d2 - d1) (g0 - g1 + g2) / 2
 *     3      (d1 - d3) g2                     (d1 - d2) g1
 *
 * The two sums are m0 + m1 + m2 and m1 - m2 - m3. Larger forms would save more, but in these each
 * sum depends on its own patch alone, and a flat stretch of image reaches only slot 1. So a blank
 * patch gives exactly the bias, and flat ones tie exactly, as the choice of winners needs. */
#ifndef QUERN_KERNELS_WINOGRAD_H
#define QUERN_KERNELS_WINOGRAD_H

#include <stddef.h>

enum {
    QUERN_WINDOW_AREA = 4,
    QUERN_AXIS_SLOTS = 4,
    QUERN_SLOTS = QUERN_AXIS_SLOTS * QUERN_AXIS_SLOTS
};

/* The size of the next piece, when `left` weights remain: at least 2. */
static inline size_t quern_piece(size_t left)
{
    return left == 2 || left == 4 ? 2 : 3;
}

/* The points along one axis of a filter. */
static inline size_t quern_points(size_t filter)
{
    return filter + (filter + 2) / 3;
}

#endif
