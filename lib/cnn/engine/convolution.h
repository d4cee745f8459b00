/* A convolution layer's part in each pass, one sample at a time. The forward pass is dense.
 * The derivatives visit the winners of the pools alone, wherever that is faster. */
#ifndef QUERN_CNN_ENGINE_CONVOLUTION_H
#define QUERN_CNN_ENGINE_CONVOLUTION_H

#include "base/sizes.h"
#include "cnn/engine/winograd.h"

/* Sums patches into the filter rows of `count` channels. */
static struct quern_sparse patches_into_rows(const struct quern_pass *pass, layer_plan *layer,
                                             const uint32_t *starts, const struct quern_term *terms,
                                             size_t count)
{
    size_t vectors = layer->row / pass->plan->lanes;
    return (struct quern_sparse){.lists = count,
                                 .starts = starts,
                                 .terms = terms,
                                 .targets = layer->row_starts,
                                 .vectors = vectors,
                                 .run = vectors / layer->info->filter,
                                 .source_steps = layer->patch_steps,
                                 .target_steps = layer->row_steps};
}

static struct quern_sparse by_channel(const struct quern_pass *pass, layer_plan *layer,
                                      size_t sample)
{
    const unsigned char *record = record_of(pass, sample);
    return patches_into_rows(pass, layer, (const uint32_t *)(record + layer->by_channel.starts),
                             (const struct quern_term *)(record + layer->by_channel.terms),
                             layer->channels);
}

/* Sums filter rows into patches. */
static struct quern_sparse by_position(const struct quern_pass *pass, layer_plan *layer,
                                       size_t sample)
{
    const unsigned char *record = record_of(pass, sample);
    return (struct quern_sparse){.lists = layer->windows * layer->area,
                                 .starts = (const uint32_t *)(record + layer->by_position.starts),
                                 .terms =
                                     (const struct quern_term *)(record + layer->by_position.terms),
                                 .targets = layer->corners,
                                 .vectors = layer->row / pass->plan->lanes,
                                 .run = layer->row / pass->plan->lanes / layer->info->filter,
                                 .source_steps = layer->row_steps,
                                 .target_steps = layer->patch_steps};
}

/* Convolves the band of windows from `first` into pass->sums, and returns how many it has. With
 * `add`, adds to the sums and leaves out the biases. */
static size_t convolve_band(const struct quern_pass *pass, layer_plan *layer, size_t first,
                            const real *image, const real *packed, bool add)
{
    size_t windows = quern_min(layer->windows - first, QUERN_BAND);
    struct quern_patches patches = {image, layer->corners + first * layer->area, layer->taps,
                                    windows * layer->area, layer->fan_in};
    kernels_of(pass)->convolve(&patches, packed + layer->panels,
                               add ? NULL : packed + layer->biases, layer->wide / pass->plan->lanes,
                               pass->sums);
    return windows;
}

static void convolution_forward(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                                enum quern_listing listing)
{
    const real *input = input_of(pass, layer, sample);
    for (size_t first = 0, windows; first < layer->windows; first += windows) {
        windows = layer->winograd ? winograd_band(pass, layer, first, input)
                                  : convolve_band(pass, layer, first, input, pass->weights, false);
        kernels_of(pass)->pool(pass->sums, windows, layer->area, layer->channels,
                               cells_of(pass, layer, sample) + first * layer->channels,
                               winners_of(pass, layer, sample) + first * layer->channels);
    }
    unsigned char *record = record_of(pass, sample);
    if (listing == QUERN_LIST_ALL && layer->sparse)
        quern_list_channels(layer, winners_of(pass, layer, sample),
                            (uint32_t *)(record + layer->by_channel.starts),
                            (struct quern_term *)(record + layer->by_channel.terms));
    if (listing != QUERN_LIST_NONE && layer != pass->plan->layers)
        quern_list_by_position(layer, record, pass->cursors);
}

static bool suits_quads(const struct quern_pass *pass, layer_plan *layer)
{
    return kernels_of(pass)->make_quads && layer->area == QUERN_WINDOW_AREA &&
           layer->channels == layer->wide;
}

/* The quads of a padded `image` take all of pass->planes but the first. */
static struct quern_quads quads_of(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                                   const real *image)
{
    _Static_assert(QUERN_PLANES > 4, "quads need four planes");
    real *values = (real *)pass->planes + layer->plane;
    size_t right = layer->corners[1], down = layer->corners[2];
    kernels_of(pass)->make_quads(image, layer->padded - right - down, right, down, values);
    return (struct quern_quads){
        values,         layer->corners, layer->taps,    winners_of(pass, layer, sample),
        layer->windows, layer->fan_in,  layer->channels};
}

/* How the cells change with the layer's own weights and, if `chained`, with its input. */
static void convolution_tangent(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                                bool chained)
{
    const real *input = input_of(pass, layer, sample);
    const real *weights = pass->weights, *direction = pass->direction;
    real *cells = cells_of(pass, layer, sample);
    if (chained) pad(layer, cells_of(pass, layer - 1, sample), pass->planes);
    if (layer->sparse) {
        struct quern_sparse sparse = by_channel(pass, layer, sample);
        memset(cells, 0, layer->cells * sizeof(real));
        kernels_of(pass)->correlate(&sparse, input, direction + layer->rows,
                                    direction + layer->biases, cells);
        if (chained)
            kernels_of(pass)->correlate(&sparse, pass->planes, weights + layer->rows, NULL, cells);
        return;
    }
    if (suits_quads(pass, layer)) {
        struct quern_quads quads = quads_of(pass, layer, sample, input);
        kernels_of(pass)->convolve_quads(&quads, direction + layer->panels,
                                         direction + layer->biases, cells);
        if (!chained) return;
        quads = quads_of(pass, layer, sample, pass->planes);
        kernels_of(pass)->convolve_quads(&quads, weights + layer->panels, NULL, cells);
        return;
    }
    for (size_t first = 0; first < layer->windows; first += QUERN_BAND) {
        size_t windows = convolve_band(pass, layer, first, input, direction, false);
        if (chained) convolve_band(pass, layer, first, pass->planes, weights, true);
        kernels_of(pass)->pick(pass->sums, windows, layer->area, layer->channels,
                               cells + first * layer->channels,
                               winners_of(pass, layer, sample) + first * layer->channels);
    }
}

/* Takes `count` planes of derivatives by the cells to derivatives by the cells `below`. */
static void convolution_backward(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                                 struct quern_planes cells, struct quern_planes below, size_t count)
{
    struct quern_sparse sparse = by_position(pass, layer, sample);
    struct quern_planes padded = {pass->planes, layer->plane};
    const real *input = input_of(pass, layer, sample), *weights = pass->weights;
    size_t run = (size_t)layer->in.width * layer->in.channels;
    for (size_t first = 0; first < count; first += QUERN_PLANES) {
        size_t planes = quern_min(count - first, QUERN_PLANES);
        memset(padded.values, 0, planes * padded.stride * sizeof(real));
        kernels_of(pass)->combine(&sparse, weights + layer->rows, skip_planes(cells, first), padded,
                                  planes);
        for (size_t r = 0; r < planes; r++)
            for (size_t y = 0; y < layer->in.height; y++)
                kernels_of(pass)->gate(skip_planes(padded, r).values + padded_row(layer, y),
                                       input + padded_row(layer, y), run,
                                       skip_planes(below, first + r).values + y * run);
    }
}

/* A filter's gradient is itself a convolution, in which positions and taps change places. */
static void add_dense_gradient(const struct quern_pass *pass, layer_plan *layer, size_t sample,
                               real *gradient)
{
    for (size_t first = 0; first < layer->windows; first += QUERN_BAND) {
        size_t windows = quern_min(layer->windows - first, QUERN_BAND);
        struct quern_patches swapped = {input_of(pass, layer, sample), layer->taps,
                                        layer->corners + first * layer->area, layer->fan_in,
                                        windows * layer->area};
        kernels_of(pass)->unpool(cells_of(pass, layer, sample) + first * layer->channels,
                                 winners_of(pass, layer, sample) + first * layer->channels, windows,
                                 layer->area, layer->channels, pass->sums);
        kernels_of(pass)->convolve(&swapped, pass->sums, NULL, layer->wide / pass->plan->lanes,
                                   gradient);
    }
}

static void convolution_gradient(const struct quern_pass *pass, layer_plan *layer, size_t sample)
{
    struct quern_planes cells = {cells_of(pass, layer, sample), layer->channels};
    real *gradient = pass->gradient, one = 1;
    if (layer->sparse) {
        struct quern_sparse sparse = by_channel(pass, layer, sample);
        kernels_of(pass)->combine(&sparse, input_of(pass, layer, sample), cells,
                                  (struct quern_planes){gradient + layer->rows, 0}, 1);
    } else if (suits_quads(pass, layer)) {
        struct quern_quads quads = quads_of(pass, layer, sample, input_of(pass, layer, sample));
        kernels_of(pass)->sum_quads(&quads, cells.values, gradient + layer->rows);
    } else {
        add_dense_gradient(pass, layer, sample, gradient + layer->rows);
    }
    kernels_of(pass)->blend(cells, layer->windows, layer->channels, &one, 0,
                            gradient + layer->biases);
}

#endif
