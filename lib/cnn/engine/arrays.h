/* Finding the arrays of a pass, and moving values between their layouts. */
#ifndef QUERN_CNN_ENGINE_ARRAYS_H
#define QUERN_CNN_ENGINE_ARRAYS_H

#include "cnn/engine.h"
#include "kernels/convolution.h"

#include <string.h>

typedef const struct quern_layer_plan layer_plan;

static inline const struct quern_convolution_kernels *kernels_of(const struct quern_pass *pass)
{
    return pass->kernels;
}

static inline layer_plan *last_layer(const struct quern_pass *pass)
{
    return &pass->plan->layers[pass->plan->layer_count - 1];
}

static inline unsigned char *record_of(const struct quern_pass *pass, size_t sample)
{
    return pass->records + sample * pass->record_stride;
}

/* The padded input that the forward pass kept. */
static inline real *input_of(const struct quern_pass *pass, layer_plan *layer, size_t sample)
{
    return (real *)(record_of(pass, sample) + layer->input);
}

static inline int32_t *winners_of(const struct quern_pass *pass, layer_plan *layer, size_t sample)
{
    return (int32_t *)(record_of(pass, sample) + layer->winners);
}

static inline real *cells_of(const struct quern_pass *pass, layer_plan *layer, size_t sample)
{
    return (real *)pass->cells + pass->plan->group * layer->first_cell + sample * layer->stride;
}

/* A layer's Jacobian: one plane of cells for each output. */
static inline struct quern_planes jacobian_of(const struct quern_pass *pass, layer_plan *layer,
                                              size_t sample)
{
    void *all = pass->stored ? record_of(pass, sample) + pass->plan->record_bytes : pass->jacobians;
    return (struct quern_planes){(real *)all + pass->plan->outputs * layer->first_cell,
                                 layer->stride};
}

static inline struct quern_planes skip_planes(struct quern_planes planes, size_t count)
{
    return (struct quern_planes){planes.values + count * planes.stride, planes.stride};
}

/* Where row `y` of the image starts in the padded input. */
static inline size_t padded_row(layer_plan *layer, size_t y)
{
    size_t padding = layer->info->padding;
    return (y + padding) * layer->line + padding * layer->in.channels;
}

/* Copies the cells of the layer before into a padded input. */
static inline void pad(layer_plan *layer, const real *cells, real *padded)
{
    size_t run = (size_t)layer->in.width * layer->in.channels, done = 0;
    for (size_t y = 0; y < layer->in.height; y++) {
        size_t start = padded_row(layer, y);
        memset(padded + done, 0, (start - done) * sizeof(real));
        memcpy(padded + start, cells + y * run, run * sizeof(real));
        done = start + run;
    }
    memset(padded + done, 0, (layer->plane - done) * sizeof(real));
}

#endif
