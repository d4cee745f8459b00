/* The tables of a forward pass by kernels/winograd.h. */
#include "base/alloc.h"
#include "base/sizes.h"
#include "cnn/plan.h"

/* With fewer input channels, the transforms cost more than the products save. */
enum { LEAST_CHANNELS = 12 };

static void list_points(size_t filter, struct quern_point *point)
{
    static const double shares[2][QUERN_AXIS_SLOTS][3] = {
        {{1, 0}, {1, 1}, {0}, {0, 1}}, {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
    for (size_t first = 0, size; first < filter; first += size) {
        size = quern_piece(filter - first);
        for (size_t slot = 0; slot < QUERN_AXIS_SLOTS; slot++)
            if (size == 3 || slot != 2)
                *point++ = (struct quern_point){slot, first, size, shares[size - 2][slot]};
    }
}

/* `deep` values separate two points of a window. */
static void list_taps(struct quern_winograd_plan *winograd, size_t points, size_t channels,
                      size_t deep)
{
    uint32_t count = 0;
    for (size_t slot = 0; slot < QUERN_SLOTS; slot++) {
        for (size_t k = 0; k < points * points; k++) {
            size_t y = winograd->points[k / points].slot, x = winograd->points[k % points].slot;
            if (y * QUERN_AXIS_SLOTS + x != slot) continue;
            winograd->ranks[k] = count;
            for (size_t c = 0; c < channels; c++)
                winograd->taps[count++] = (uint32_t)(k * deep + c);
        }
        winograd->starts[slot + 1] = count;
    }
}

quern_status quern_winograd_choose(struct quern_network_plan *plan, struct quern_layer_plan *layer,
                                   quern_error *err)
{
    const quern_layer_info *info = layer->info;
    size_t points = quern_points(info->filter), channels = layer->in.channels;
    size_t deep = quern_round_up(channels, plan->lanes);
    size_t stride = quern_with_slack(plan, points * points * deep);
    /* A layer that is not sparse needs its direct panels for the tangents. */
    if (!layer->sparse || layer->area != QUERN_WINDOW_AREA || info->stride != 1 ||
        info->filter < 3 || channels < LEAST_CHANNELS || stride > UINT32_MAX / QUERN_BAND)
        return QUERN_OK;

    QUERN_CHECK(QUERN_NEW(layer->winograd, 1, err));
    struct quern_winograd_plan *winograd = layer->winograd;
    QUERN_CHECK(QUERN_NEW(winograd->points, points, err));
    QUERN_CHECK(QUERN_NEW(winograd->ranks, points * points, err));
    QUERN_CHECK(QUERN_NEW(winograd->taps, points * points * channels, err));
    list_points(info->filter, winograd->points);
    list_taps(winograd, points, channels, deep);
    winograd->stride = stride;
    for (size_t p = 0; p < QUERN_BAND; p++)
        winograd->corners[p] = (uint32_t)(p * stride);

    size_t band = quern_min(layer->windows, QUERN_BAND);
    plan->point_values = quern_max(plan->point_values, band * stride);
    plan->slot_values =
        quern_max(plan->slot_values, QUERN_SLOTS * quern_with_slack(plan, band * layer->wide));
    return QUERN_OK;
}

void quern_winograd_free(struct quern_winograd_plan *winograd)
{
    if (!winograd) return;
    quern_free(winograd->points);
    quern_free(winograd->ranks);
    quern_free(winograd->taps);
    quern_free(winograd);
}
