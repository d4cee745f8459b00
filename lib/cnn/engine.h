/* The arithmetic of a network, behind a table that hides its precision. The code is in engine/,
 * written on the type `real` and compiled twice. */
#ifndef QUERN_CNN_ENGINE_H
#define QUERN_CNN_ENGINE_H

#include "cnn/tangent_kernel.h"
#include "kernels/isa.h"

/* Which lists of winners a forward pass leaves in its records. */
enum quern_listing { QUERN_LIST_NONE, QUERN_LIST_POSITIONS, QUERN_LIST_ALL };

/* One thread's work on a group of samples. Untyped arrays hold reals. */
struct quern_pass {
    const struct quern_network_plan *plan;
    const void *kernels;
    const void *weights, *direction; /* packed */

    size_t count; /* of samples, at most plan->group */
    unsigned char *records;
    size_t record_stride;
    bool stored; /* each record is followed by its layer Jacobians */

    void *cells;       /* per layer [group][stride]: values, tangents or derivatives */
    void *sums;        /* [band_values] */
    void *points;      /* [point_values] */
    void *slots;       /* [slot_values] */
    void *planes;      /* [QUERN_PLANES][plane]: a layer's padded input, or its quads */
    void *gradient;    /* [gradient_values] */
    uint32_t *cursors; /* [area + 1] */

    /* Only for streaming Jacobians: */
    void *jacobians; /* per layer [outputs][stride] */
    /* Only for the full one: */
    void *patches;            /* [patch_values] */
    void *factors;            /* [QUERN_PLANES][windows] */
    void *rows;               /* [QUERN_PLANES][row] */
    struct quern_term *terms; /* [windows] */
};

/* `sample` counts within the group. Flat vectors are in PyTorch's order. */
struct quern_engine {
    /* The kernels of `isa`, and their vector width. */
    const void *(*kernels)(enum quern_isa isa, size_t *lanes);

    /* `packed` must have been zeroed once. A direction needs no `forward` panels. */
    void (*pack)(const struct quern_network_plan *plan, const double *flat, bool forward,
                 void *packed);
    /* Adds the pass's gradient to `flat`, and zeroes it. */
    void (*drain)(const struct quern_pass *pass, double *flat);

    /* Starts a record from an image as the network sees it, [channels][height][width]. */
    void (*load)(const struct quern_pass *pass, size_t sample, const double *image);
    void (*forward)(const struct quern_pass *pass, enum quern_listing listing);
    void (*read_outputs)(const struct quern_pass *pass, size_t sample, double *outputs);

    /* J times the direction: the first for the group, then the second for each sample. */
    void (*tangent)(const struct quern_pass *pass);
    void (*read_tangent)(const struct quern_pass *pass, size_t sample, double *jv);

    /* Adds J' u to the gradient: the first for each sample, then the second for the group. */
    void (*seed)(const struct quern_pass *pass, size_t sample, const double *u);
    void (*backward)(const struct quern_pass *pass);

    /* In place of `backward`, for each sample's own J' u: the first for the group, then either of
     * the others for each sample. They give all its reals, or its squared norm. */
    void (*chain)(const struct quern_pass *pass);
    void (*write_gradient)(const struct quern_pass *pass, size_t sample, void *out);
    double (*gradient_square)(const struct quern_pass *pass, size_t sample);

    /* The layer Jacobians, at pooled resolution, from the last layer down to `lowest`. */
    void (*jacobians)(const struct quern_pass *pass, size_t sample, uint32_t lowest);
    /* After that, one of them unpooled, or J, in the layouts of quern/network_evaluator.h. */
    void (*write_layer)(const struct quern_pass *pass, size_t sample, uint32_t layer, void *out);
    void (*write_jacobian)(const struct quern_pass *pass, size_t sample, void *out);

    /* The tangent kernel. The last two need only the pass's plan and kernels, and add to
     * sums[left's rows][right's rows]: for a block with itself, up to the diagonal. */
    void (*sketch)(const struct quern_pass *pass, size_t sample,
                   const struct quern_sketch_plan *plan, unsigned char *out);
    /* The part of the slice of `layer` that starts at channel `first`. */
    void (*add_slice)(const struct quern_pass *pass, const struct quern_pairing *pairing,
                      uint32_t layer, size_t first, double *sums);
    /* All other parts, for `count` left samples from `first`, at whose rows `sums` starts. */
    void (*add_strip)(const struct quern_pass *pass, const struct quern_pairing *pairing,
                      size_t first, size_t count, double *sums);
};

extern const struct quern_engine quern_engine_f32, quern_engine_f64;

#endif
