/* The tangent kernel J J' of two blocks of samples, without J.
 *
 * Each sample is reduced to a "sketch", from which any few columns of its Jacobian can be rebuilt:
 *
 * - A dense layer's part of J is an outer product, of the derivative by its cells and its input.
 * Its part of the kernel is the product of their two Gram matrices, so the sketch keeps just those.
 * - A convolution's part is rebuilt a slice of channels at a time from its input, its winners and
 *   the derivatives there. A sample in which those channels are all cut off is left out.
 * - The convolutions' biases, and filters that are smaller than their cells, are kept as they are:
 *   the "direct" columns.
 *
 * A sample has one row in the trace kernel, in which its outputs lie side by side, and a row for
 * each output in the full one. */
#ifndef QUERN_CNN_TANGENT_KERNEL_H
#define QUERN_CNN_TANGENT_KERNEL_H

#include "cnn/plan.h"

/* Offsets in a sketch are in bytes. */
struct quern_layer_sketch {
    size_t input; /* padded; a dense layer's is followed by zeros */
    /* A dense layer has [outputs][wide], and a convolution [terms][outputs]. */
    size_t factors;
    size_t starts, terms; /* a list for each channel */
    size_t column;        /* where its part of the direct columns starts */
    size_t slice;         /* channels rebuilt at a time; 0 for a dense or a direct layer */
};

struct quern_sketch_plan {
    struct quern_layer_sketch layers[QUERN_NETWORK_MAX_LAYERS];
    size_t rows, folded;    /* of a sample, and the outputs in each: their product is `outputs` */
    size_t direct, columns; /* [outputs][columns], whole vectors */
    size_t bytes;
    size_t panel_row; /* values from one rebuilt row to the next, enough for any slice */
};

/* Sketches that follow one another. */
struct quern_block {
    unsigned char *sketches;
    uint64_t first;
    size_t count;
};

/* One thread's work on a pair of blocks, which may be the same one. */
struct quern_pairing {
    const struct quern_sketch_plan *plan;
    const struct quern_block *left, *right;
    const uint32_t *counting; /* 0, 1, 2, ... for the rows of a block */

    void *panels[2];          /* for each side [rows][panel_row] */
    uint32_t *alive[2];       /* and which of those were rebuilt */
    double *inputs, *factors; /* [QUERN_STRIP samples' rows][right's rows] */
};

/* The samples of the left block that one task finishes. */
enum { QUERN_STRIP = 16 };

void quern_sketch_plan_make(struct quern_sketch_plan *sketch, const struct quern_network_plan *plan,
                            bool full);

#endif
