/* The sparse matrices that pooling and ReLU leave of a convolution. */
#ifndef QUERN_KERNELS_TERMS_H
#define QUERN_KERNELS_TERMS_H

#include <stddef.h>
#include <stdint.h>

/* The winner of a window whose values are all cut off by ReLU. */
enum { QUERN_NO_WINNER = -1 };

/* The most sets of factors that a product takes at a time. */
enum { QUERN_PLANES = 5 };

/* One nonzero entry: the factor at index `cell` goes with the source row that starts at `row`. */
struct quern_term {
    uint32_t row, cell;
};

/* List l holds terms[starts[l]..starts[l + 1]) and goes with the target row that starts at
 * targets[l]. A row is `vectors` vectors, which lie at the given steps from its start: so a row may
 * be a patch of an image. Rows may overlap. */
struct quern_sparse {
    size_t lists;
    const uint32_t *starts;
    const struct quern_term *terms;
    const uint32_t *targets;
    size_t vectors;
    size_t run; /* rows of both kinds consist of runs of so many adjacent vectors */
    const uint32_t *source_steps, *target_steps;
};

#endif
