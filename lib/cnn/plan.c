/* Laying out weights, records and scratch memory for a network. */
#include "cnn/plan.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <inttypes.h>

enum {
    LINE_BYTES = 64,
    /* Below this many weights a channel, visiting the winners costs more than it saves. */
    SPARSE_FAN_IN = 128,
    /* A group shares each pass over the dense weights, but its records should stay in the cache. */
    DENSE_WEIGHTS_PER_SAMPLE = 4096,
    SMALL_GROUP = 4,
    LARGE_GROUP = 64,
    GROUP_BYTES = 16 << 20
};

/* Sets aside `count` units at *end, and returns where they start. */
static size_t take(size_t *end, size_t count)
{
    size_t start = *end;
    *end = quern_add(start, quern_round_up(count, LINE_BYTES));
    return start;
}

size_t quern_with_slack(const struct quern_network_plan *plan, size_t count)
{
    size_t per_line = LINE_BYTES / plan->value_bytes;
    return (quern_div_up(count + plan->lanes, per_line) | 1) * per_line;
}

static void size_layer(const struct quern_network_plan *plan, struct quern_layer_plan *layer)
{
    const quern_layer_info *info = layer->info;
    size_t border = 2 * (size_t)info->padding, pool = quern_max(info->pool, 1);
    layer->convolution = info->filter != 0;
    layer->line = (layer->in.width + border) * layer->in.channels;
    layer->padded = (layer->in.height + border) * layer->line;
    layer->plane = quern_with_slack(plan, layer->padded);
    layer->channels = info->channels;
    layer->wide = quern_round_up(layer->channels, plan->lanes);
    layer->fan_in = info->weights / info->channels;
    layer->row = layer->convolution
                     ? info->filter * quern_round_up(layer->fan_in / info->filter, plan->lanes)
                     : layer->fan_in;
    layer->windows = (info->height / pool) * (info->width / pool);
    layer->area = pool * pool;
    layer->cells = layer->windows * layer->channels;
    layer->stride = quern_with_slack(plan, layer->cells);
    layer->sparse = layer->area > 1 && layer->fan_in >= SPARSE_FAN_IN;
}

static struct quern_winner_lists place_lists(struct quern_network_plan *plan, size_t lists,
                                             size_t terms)
{
    size_t starts = take(&plan->record_bytes, (lists + 1) * sizeof(uint32_t));
    /* Listing writes one term ahead. */
    return (struct quern_winner_lists){
        starts, take(&plan->record_bytes, (terms + 1) * sizeof(struct quern_term))};
}

static void place_layer(struct quern_network_plan *plan, struct quern_layer_plan *layer)
{
    layer->first_cell = plan->cell_values;
    plan->cell_values += layer->stride;
    size_t rows = layer->convolution ? layer->wide : layer->channels;
    layer->rows = take(&plan->gradient_values, rows * layer->row);
    layer->biases = take(&plan->gradient_values, layer->wide);
    layer->input = take(&plan->record_bytes, layer->plane * plan->value_bytes);
    layer->winners = take(&plan->record_bytes, layer->stride * sizeof(int32_t));
    if (!layer->convolution) return;

    size_t positions = layer->windows * layer->area;
    if (layer->sparse) layer->by_channel = place_lists(plan, layer->channels, layer->cells);
    if (layer != plan->layers) layer->by_position = place_lists(plan, positions, layer->cells);
    plan->plane = quern_max(plan->plane, layer->plane);
    plan->area = quern_max(plan->area, layer->area);
    plan->windows = quern_max(plan->windows, layer->windows);
    plan->row = quern_max(plan->row, layer->row);
    plan->band_values = quern_max(plan->band_values, quern_min(layer->windows, QUERN_BAND) *
                                                         layer->area * layer->wide);
    plan->patch_values =
        quern_max(plan->patch_values, positions * quern_round_up(layer->fan_in, plan->lanes));
}

/* A dense layer is a filter that covers its input. */
static void fill_slots(const struct quern_layer_plan *layer, uint32_t *slots, size_t line)
{
    size_t height = layer->convolution ? layer->info->filter : layer->in.height;
    size_t width = layer->convolution ? layer->info->filter : layer->in.width;
    for (size_t c = 0; c < layer->in.channels; c++)
        for (size_t y = 0; y < height; y++)
            for (size_t x = 0; x < width; x++)
                *slots++ = (uint32_t)(y * line + x * layer->in.channels + c);
}

static void fill_corners(const struct quern_layer_plan *layer)
{
    size_t pool = layer->info->pool, across = layer->info->width / pool;
    for (size_t q = 0; q < layer->windows * layer->area; q++) {
        size_t window = q / layer->area, within = q % layer->area;
        size_t y = window / across * pool + within / pool;
        size_t x = window % across * pool + within % pool;
        layer->corners[q] =
            (uint32_t)((y * layer->line + x * layer->in.channels) * layer->info->stride);
    }
}

static quern_status make_tables(struct quern_layer_plan *layer, size_t lanes, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(layer->slots, layer->fan_in, err));
    if (!layer->convolution) {
        fill_slots(layer, layer->slots, layer->line);
        return QUERN_OK;
    }
    size_t run = layer->row / layer->info->filter;
    QUERN_CHECK(QUERN_NEW(layer->taps, layer->fan_in, err));
    QUERN_CHECK(QUERN_NEW(layer->corners, layer->windows * layer->area, err));
    QUERN_CHECK(QUERN_NEW(layer->row_starts, layer->channels, err));
    QUERN_CHECK(QUERN_NEW(layer->row_steps, layer->row / lanes, err));
    QUERN_CHECK(QUERN_NEW(layer->patch_steps, layer->row / lanes, err));
    fill_slots(layer, layer->slots, run);
    fill_slots(layer, layer->taps, layer->line);
    fill_corners(layer);
    for (size_t c = 0; c < layer->channels; c++)
        layer->row_starts[c] = (uint32_t)(c * layer->row);
    for (size_t k = 0; k < layer->row; k += lanes) {
        layer->row_steps[k / lanes] = (uint32_t)k;
        layer->patch_steps[k / lanes] = (uint32_t)(k / run * layer->line + k % run);
    }
    return QUERN_OK;
}

static size_t choose_group(const struct quern_network_plan *plan)
{
    const quern_network_info *info = &plan->shape->info;
    uint64_t dense = info->parameters - plan->shape->layers[info->convolutions].first_parameter;
    uint64_t wanted = info->convolutions ? dense / DENSE_WEIGHTS_PER_SAMPLE : LARGE_GROUP;
    wanted = quern_min(quern_max(wanted, SMALL_GROUP), LARGE_GROUP);
    return quern_max(quern_min(wanted, GROUP_BYTES / plan->record_bytes), 1);
}

quern_status quern_network_plan_make(struct quern_network_plan *plan,
                                     const struct quern_shape *shape, size_t lanes,
                                     quern_error *err)
{
    plan->shape = shape;
    plan->value_bytes = shape->info.precision;
    plan->lanes = lanes;
    plan->outputs = shape->info.outputs;
    QUERN_CHECK(QUERN_NEW(plan->layers, shape->info.layers, err));
    plan->layer_count = shape->info.layers;
    for (uint32_t m = 0; m < plan->layer_count; m++) {
        struct quern_layer_plan *layer = &plan->layers[m];
        layer->info = &shape->layers[m];
        layer->in = quern_shape_input(shape, m);
        size_layer(plan, layer);
        place_layer(plan, layer);
    }
    plan->record_outputs = take(&plan->record_bytes, plan->outputs * plan->value_bytes);
    plan->jacobian_bytes = quern_mul(plan->cell_values * plan->value_bytes, plan->outputs);
    plan->group = choose_group(plan);
    QUERN_CHECK(quern_require_memory(plan->record_bytes, "one image in this network", err));

    plan->packed_values = plan->gradient_values;
    for (struct quern_layer_plan *layer = plan->layers; layer < plan->layers + plan->layer_count;
         layer++) {
        QUERN_CHECK(quern_winograd_choose(plan, layer, err));
        size_t taps = layer->winograd ? layer->winograd->starts[QUERN_SLOTS] : layer->fan_in;
        if (layer->convolution) layer->panels = take(&plan->packed_values, layer->wide * taps);
        if (layer->winograd) layer->winograd->zeros = take(&plan->packed_values, layer->wide);
        QUERN_CHECK(make_tables(layer, lanes, err));
    }
    return QUERN_OK;
}

quern_status quern_network_plan_check_jacobian(const struct quern_network_plan *plan, bool sketched,
                                               quern_error *err)
{
    uint64_t values = plan->patch_values;
    for (uint32_t m = 0; sketched && m < plan->shape->info.convolutions; m++)
        values = quern_max(values, quern_mul(plan->layers[m].cells, plan->outputs));
    if (values <= UINT32_MAX) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_ELIMIT,
                      "a layer needs %" PRIu64 " values for one image, and %s allows %" PRIu32
                      "; use products with the Jacobian instead",
                      values, sketched ? "a kernel" : "the full Jacobian", UINT32_MAX);
}

void quern_network_plan_release(struct quern_network_plan *plan)
{
    for (uint32_t m = 0; m < plan->layer_count; m++) {
        struct quern_layer_plan *layer = &plan->layers[m];
        quern_free(layer->slots);
        quern_free(layer->taps);
        quern_free(layer->corners);
        quern_free(layer->row_starts);
        quern_free(layer->row_steps);
        quern_free(layer->patch_steps);
        quern_winograd_free(layer->winograd);
    }
    quern_free(plan->layers);
}
