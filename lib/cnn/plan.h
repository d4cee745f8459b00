/* Where everything lies in memory while a network runs, for one precision and vector width.
 *
 * Images are channels-last, so each row of a filter meets one run of values. A layer's "cells" are
 * its values after pooling, [windows][channels]. A convolution's "positions" are numbered window by
 * window, and those that no window covers are never computed.
 *
 * Packed weights hold each layer's `rows` and `biases`, and then each convolution's filters once
 * more as `panels`: with `winograd`, those of each slot in turn. A gradient has the first part,
 * except that a convolution that is not `sparse` has [fan_in][wide] in place of its rows. A
 * "record" is what the forward pass keeps of a sample.
 */
#ifndef QUERN_CNN_PLAN_H
#define QUERN_CNN_PLAN_H

#include "cnn/shape.h"
#include "kernels/terms.h"
#include "kernels/winograd.h"

/* Windows convolved and pooled at a time, so that their sums stay in the first-level cache. */
enum { QUERN_BAND = 24 };

/* Where in a record a set of lists lies, in bytes. */
struct quern_winner_lists {
    size_t starts, terms;
};

/* A forward pass by kernels/winograd.h. Each slot is a convolution of its own, in which a window's
 * points are the patch. */
struct quern_winograd_plan {
    size_t stride;                  /* from one window's points to the next's */
    size_t zeros;                   /* in packed weights: biases for the slots that have none */
    size_t starts[QUERN_SLOTS + 1]; /* of each slot's taps */
    uint32_t corners[QUERN_BAND];
    uint32_t *taps;  /* for each of a slot's points, its input channels */
    uint32_t *ranks; /* [points][points]: where in `taps` each point's channels start */
    struct quern_point {
        size_t slot, first, size; /* its piece is `size` weights from `first` */
        const double *shares;     /* of those */
    } * points;                   /* along one axis */
};

struct quern_layer_plan {
    const quern_layer_info *info;
    struct quern_extent in;
    bool convolution;
    size_t line, padded;   /* values in a row of the padded input, and in all of it */
    size_t plane;          /* the same with room for vectors that run past its end */
    size_t fan_in;         /* weights of one channel */
    size_t row;            /* the same as packed: a convolution's runs are whole vectors */
    size_t channels, wide; /* `wide` is rounded up to whole vectors */
    size_t windows, area;  /* 1 and 1 for a dense layer */
    size_t cells, stride;  /* `stride` separates the cells of two samples or two outputs */
    size_t first_cell;     /* the sum of the earlier layers' strides */
    bool sparse; /* whether products with the weights' derivative visit the winners alone */
    struct quern_winograd_plan *winograd; /* NULL: the forward pass is direct */

    size_t rows, biases, panels; /* in packed weights, in values */
    size_t input, winners;       /* in a record, in bytes */
    struct quern_winner_lists by_channel, by_position;

    uint32_t *slots;       /* [fan_in], in PyTorch's order: where each weight is in its row */
    uint32_t *taps;        /* [fan_in]: and where its input is, from the patch's corner */
    uint32_t *corners;     /* [windows * area]: where each position's patch starts */
    uint32_t *row_starts;  /* [channels] */
    uint32_t *row_steps;   /* [row / lanes]: where each vector of a row is */
    uint32_t *patch_steps; /* [row / lanes]: and where the same vector of a patch is */
};

struct quern_network_plan {
    const struct quern_shape *shape;
    size_t value_bytes, lanes;
    uint32_t layer_count;
    struct quern_layer_plan *layers;
    size_t outputs;
    size_t gradient_values, packed_values;
    size_t cell_values;    /* the sum of all strides */
    size_t record_outputs; /* where a record has the outputs, in bytes */
    size_t record_bytes;
    size_t jacobian_bytes; /* of one sample's layer Jacobians */
    size_t group;          /* the most samples that a thread takes at a time */
    /* The largest of any convolution: */
    size_t plane, band_values, area, windows, row, patch_values, point_values, slot_values;
};

/* Fills a zeroed plan, which refers to `shape`. Release it even after a failure. */
quern_status quern_network_plan_make(struct quern_network_plan *plan,
                                     const struct quern_shape *shape, size_t lanes,
                                     quern_error *err);
void quern_network_plan_release(struct quern_network_plan *plan);

/* Fails with QUERN_ELIMIT if J, or with `sketched` a sketch of it, needs indices beyond 32 bits. */
quern_status quern_network_plan_check_jacobian(const struct quern_network_plan *plan, bool sketched,
                                               quern_error *err);

/* `count` values and a vector more, as an odd number of cache lines, so that arrays this far apart
 * fall in different cache sets. */
size_t quern_with_slack(const struct quern_network_plan *plan, size_t count);

/* Sets layer->winograd if that is the faster way, and makes room for it in the plan. */
quern_status quern_winograd_choose(struct quern_network_plan *plan, struct quern_layer_plan *layer,
                                   quern_error *err);
void quern_winograd_free(struct quern_winograd_plan *winograd);

/* The two ways to list a convolution's winners: see winners.c. `cursors` is scratch for
 * area + 1 values. */
void quern_list_channels(const struct quern_layer_plan *layer, const int32_t *winners,
                         uint32_t *starts, struct quern_term *terms);
void quern_list_by_position(const struct quern_layer_plan *layer, unsigned char *record,
                            uint32_t *cursors);

#endif
