/* Laying out the sketches of cnn/tangent_kernel.h. */
#include "base/sizes.h"
#include "cnn/tangent_kernel.h"

/* A rebuilt row has about this many values, over which to spread the cost of storing a sum. */
enum { SLICE_VALUES = 6144 };

static size_t take(struct quern_sketch_plan *sketch, uint64_t count, size_t size)
{
    size_t start = sketch->bytes;
    sketch->bytes = quern_add(start, quern_round_up(quern_mul(count, size), 64));
    return start;
}

static void place_convolution(struct quern_sketch_plan *sketch,
                              const struct quern_network_plan *plan, uint32_t m)
{
    const struct quern_layer_plan *layer = &plan->layers[m];
    struct quern_layer_sketch *part = &sketch->layers[m];
    part->column = sketch->columns;
    sketch->columns += layer->channels;
    if (layer->fan_in <= layer->windows) {
        sketch->columns += layer->channels * layer->fan_in;
        return;
    }
    part->input = take(sketch, layer->plane, plan->value_bytes);
    part->starts = take(sketch, layer->channels + 1, sizeof(uint32_t));
    part->terms = take(sketch, layer->cells + 1, sizeof(struct quern_term));
    part->factors = take(sketch, quern_mul(layer->cells, plan->outputs), plan->value_bytes);
    size_t channel = sketch->folded * layer->row;
    part->slice = quern_min(quern_max(SLICE_VALUES / channel, 1), layer->channels);
    sketch->panel_row = quern_max(sketch->panel_row, quern_with_slack(plan, part->slice * channel));
}

void quern_sketch_plan_make(struct quern_sketch_plan *sketch, const struct quern_network_plan *plan,
                            bool full)
{
    *sketch = (struct quern_sketch_plan){.rows = full ? plan->outputs : 1,
                                         .folded = full ? 1 : plan->outputs};
    for (uint32_t m = 0; m < plan->layer_count; m++) {
        const struct quern_layer_plan *layer = &plan->layers[m];
        if (layer->convolution) {
            place_convolution(sketch, plan, m);
            continue;
        }
        sketch->layers[m].input = take(sketch, layer->plane, plan->value_bytes);
        /* The last layer's factors are the identity. */
        if (m + 1 < plan->layer_count)
            sketch->layers[m].factors =
                take(sketch, quern_mul(plan->outputs, layer->wide), plan->value_bytes);
    }
    sketch->columns = quern_round_up(sketch->columns, plan->lanes);
    sketch->direct = take(sketch, quern_mul(plan->outputs, sketch->columns), plan->value_bytes);
    /* An odd number of cache lines keeps the same part of many sketches in different cache sets. */
    sketch->bytes |= 64;
}
