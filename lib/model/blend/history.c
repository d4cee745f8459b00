#include "model/blend/history.h"

#include "ratings/trend.h"

#include <math.h>
#include <string.h>

/* From one place to the next older one. */
static const float DECAYS[QUERN_PROFILES] = {1, .95F, .7F, .2F};
static const float LEAST_PROFILE = 1e-3F; /* below this an item's links are not worth reading */
static const float USUAL_LENGTH = 16, AGES_PER_SPAN = 64, MOST_PLENTY = 1e3F;

static size_t position(const struct quern_history *history, size_t place)
{
    return history->oldest_first ? history->count - 1 - place : place;
}

static float strength_at(const struct quern_walk *walk, size_t at)
{
    if (walk->history.items[at] == QUERN_NO_INDEX) return 0;
    return walk->history.amounts ? quern_blend_strength(walk->blend, walk->history.amounts[at]) : 1;
}

struct quern_walk quern_walk_start(const struct quern_blend *blend, const float *item_weights,
                                   struct quern_history history)
{
    struct quern_walk walk = {blend, item_weights, history, .left = {1, 1, 1, 1}};
    double strength = 0;
    for (size_t at = 0; at < history.count; at++)
        strength += strength_at(&walk, at);
    walk.strength = (float)strength;
    if (!(walk.strength > 0)) {
        walk.place = history.count;
        return walk;
    }
    walk.traits[0] = logf(walk.strength / USUAL_LENGTH);
    if (history.times)
        walk.traits[1] = log1pf(
            AGES_PER_SPAN * (float)quern_age(blend->now, history.times[0], (double)blend->span));
    walk.scale = quern_blend_factor(blend->weights.user_powers, walk.traits, QUERN_USER_TRAITS);
    walk.profiles[QUERN_WHOLE] = 1 / sqrtf(walk.strength);
    return walk;
}

/* Equal times carry no order, so their items share the mean of their places' profiles. */
static void start_tie(struct quern_walk *walk)
{
    const int64_t *times = walk->history.times;
    walk->tie_end = walk->place + 1;
    while (times && walk->tie_end < walk->history.count &&
           times[walk->tie_end] == times[walk->place])
        walk->tie_end++;
    const size_t size = walk->tie_end - walk->place;
    for (int profile = QUERN_LATELY; profile < QUERN_PROFILES; profile++) {
        const float decay = DECAYS[profile], across = size == 1 ? decay : powf(decay, (float)size);
        const float mean = walk->left[profile] * (1 - across) / ((1 - decay) * (float)size);
        walk->profiles[profile] = mean >= LEAST_PROFILE ? mean : 0;
        walk->left[profile] = mean >= LEAST_PROFILE ? walk->left[profile] * across : 0;
    }
}

bool quern_walk_next(struct quern_walk *walk, struct quern_entry *entry)
{
    const struct quern_history *history = &walk->history;
    const struct quern_blend *blend = walk->blend;
    for (; walk->place < history->count; walk->place++) {
        const size_t at = position(history, walk->place);
        if (history->items[at] == QUERN_NO_INDEX) continue;
        if (blend->timed && walk->place >= walk->tie_end) start_tie(walk);
        const float strength = strength_at(walk, at);
        if (!(strength > 0)) continue;
        const float weight = walk->scale * strength * walk->item_weights[history->items[at]];
        entry->item = history->items[at];
        for (int profile = 0; profile < QUERN_PROFILES; profile++)
            entry->weights[profile] = weight * walk->profiles[profile];
        entry->plenty = 1;
        if (blend->repeats && blend->counts && history->amounts)
            entry->plenty = (float)fmin(history->amounts[at] / blend->unit / strength, MOST_PLENTY);
        walk->place++;
        return true;
    }
    return false;
}

static float weigh(const float weights[QUERN_PROFILES], const struct quern_entry *entry)
{
    float sum = 0;
    for (int profile = 0; profile < QUERN_PROFILES; profile++)
        sum += weights[profile] * entry->weights[profile];
    return sum;
}

float quern_entry_links(const struct quern_blend *blend, const struct quern_entry *entry,
                        enum quern_graph_name graph)
{
    return weigh(blend->weights.links[graph], entry);
}

float quern_entry_repeat(const struct quern_blend *blend, const struct quern_entry *entry)
{
    return weigh(blend->weights.repeats[0], entry) +
           weigh(blend->weights.repeats[1], entry) * entry->plenty;
}

void quern_tastes_clear(struct quern_tastes *tastes, const struct quern_item_rows *rows)
{
    for (int taste = 0; taste < QUERN_TASTES; taste++)
        memset(tastes->sums[taste], 0, rows->rank * sizeof(float));
}

void quern_tastes_add(struct quern_tastes *tastes, const struct quern_item_rows *rows,
                      const struct quern_entry *entry)
{
    for (int taste = 0; rows->rank > 0 && taste < QUERN_TASTES; taste++) {
        float weight = entry->weights[quern_taste_profile(taste)], *sum = tastes->sums[taste];
        if (weight == 0) continue;
        if (rows->gains) weight /= rows->gains[entry->item];
        rows->kernels->blend(weight, rows->rows + entry->item * rows->stride, 1, sum, rows->rank,
                             sum);
    }
}

void quern_tastes_of(struct quern_tastes *tastes, const struct quern_item_rows *rows,
                     struct quern_walk walk)
{
    quern_tastes_clear(tastes, rows);
    for (struct quern_entry entry; rows->rank > 0 && quern_walk_next(&walk, &entry);)
        quern_tastes_add(tastes, rows, &entry);
}

void quern_tastes_vector(const struct quern_tastes *tastes, const struct quern_blend *blend,
                         const struct quern_item_rows *rows, float *vector)
{
    const struct quern_blend_weights *weights = &blend->weights;
    for (int band = 0; band < QUERN_BANDS; band++) {
        const uint32_t first = quern_band_start(band, rows->rank);
        rows->kernels->blend(weights->bands[0][band], tastes->sums[0] + first,
                             weights->bands[1][band], tastes->sums[1] + first,
                             quern_band_start(band + 1, rows->rank) - first, vector + first);
    }
}
