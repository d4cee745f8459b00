/* From amounts and times to the numbers that a blend keeps for each item. */
#include "model/blend/blend.h"

#include "base/alloc.h"
#include "ratings/trend.h"

#include <math.h>

/* In every prior, so that items which a history does not reach are still in a sensible order. */
static const float LEAST_POPULARITY = 1e-6F;
static const double MOST_RATIO = 1e6;   /* of a count to the usual one */
static const double UNSEEN_EVENTS = .5; /* added to both sides of a lift, against chance */

float quern_blend_strength(const struct quern_blend *blend, float amount)
{
    if (!blend->counts) {
        if (amount >= blend->high) return 1;
        return amount > blend->low ? (float)((amount - blend->low) / (blend->high - blend->low))
                                   : 0;
    }
    if (amount == blend->unit) return 1;
    if (!(amount > 0)) return 0;
    return powf(log2f(1 + (float)fmin(amount / blend->unit, MOST_RATIO)), (float)blend->power);
}

uint32_t quern_blend_rank(const struct quern_blend *blend)
{
    int bands = QUERN_BANDS;
    while (bands > 0 && blend->weights.bands[0][bands - 1] == 0 &&
           blend->weights.bands[1][bands - 1] == 0)
        bands--;
    return quern_band_start(bands, QUERN_BLEND_RANK);
}

/* Half-lives go from a quarter of the span down to 1/1024 of it, a quarter as long each time. */
static void add_event(const struct quern_blend *blend, const struct quern_events *histories,
                      uint64_t at, double strength, double sums[QUERN_TRENDS])
{
    sums[0] += strength;
    if (!histories->times) return;
    double left = quern_decay(blend->now, histories->times[at], (double)blend->span / 4);
    for (int trend = 1; trend < QUERN_TRENDS && left > 1e-30; trend++) {
        sums[trend] += strength * left;
        left *= left;
        left *= left;
    }
}

static void describe_items(const double *sums, uint32_t items, struct quern_item_facts *facts)
{
    double totals[QUERN_TRENDS] = {0}, squares[QUERN_TRENDS] = {0};
    for (size_t at = 0; at < (size_t)items * QUERN_TRENDS; at++) {
        totals[at % QUERN_TRENDS] += sums[at];
        squares[at % QUERN_TRENDS] += sums[at] * sums[at];
    }
    /* The popularity of the item of an average event. */
    const double usual = totals[0] > 0 ? squares[0] / totals[0] : 1;
    for (uint32_t item = 0; item < items; item++) {
        const double *own = sums + (size_t)item * QUERN_TRENDS;
        for (int trend = 0; trend < QUERN_TRENDS; trend++) {
            const double expected = own[0] > 0 ? own[0] * totals[trend] / totals[0] : 0;
            facts[item].trends[trend] =
                squares[trend] > 0 ? (float)(own[trend] / sqrt(squares[trend])) : 0;
            facts[item].traits[trend] = (float)log(
                (own[trend] + UNSEEN_EVENTS) / ((trend == 0 ? usual : expected) + UNSEEN_EVENTS));
        }
    }
}

quern_status quern_blend_survey(const struct quern_blend *blend,
                                const struct quern_events *histories, const struct quern_job *job,
                                struct quern_item_facts *facts, uint32_t *counts, quern_error *err)
{
    double *sums = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW(sums, (uint64_t)histories->item_count * QUERN_TRENDS, err));
    for (uint32_t item = 0; item < histories->item_count; item++)
        counts[item] = 0;
    for (uint32_t user = 0; user < histories->users; user++) {
        QUERN_TRY(quern_job_tick(job, "finding trends", user, histories->users, err));
        for (uint64_t at = histories->starts[user]; at < histories->ends[user]; at++) {
            const size_t item = histories->items[at];
            const float strength = quern_blend_strength(blend, histories->amounts[at]);
            counts[item] += strength > 0;
            add_event(blend, histories, at, strength, sums + item * QUERN_TRENDS);
        }
    }
    describe_items(sums, histories->item_count, facts);
done:
    quern_free(sums);
    return st;
}

float quern_blend_factor(const float *powers, const float *traits, size_t count)
{
    float exponent = 0;
    for (size_t i = 0; i < count; i++)
        exponent += powers[i] * traits[i];
    return quern_bounded_exp(exponent);
}

quern_status quern_item_scales_set(struct quern_item_scales *scales,
                                   const struct quern_blend *blend,
                                   const struct quern_item_facts *facts, uint32_t items,
                                   quern_error *err)
{
    const struct quern_blend_weights *weights = &blend->weights;
    const float rarity = (float)-blend->rarity;
    if (!scales->weights) QUERN_CHECK(QUERN_NEW_ALIGNED(scales->weights, 3ULL * items, err));
    scales->gains = scales->weights + items;
    scales->priors = scales->gains + items;
    for (uint32_t item = 0; item < items; item++) {
        const float *traits = facts[item].traits;
        float prior = LEAST_POPULARITY * facts[item].trends[0];
        for (int trend = 0; trend < QUERN_TRENDS; trend++)
            prior += weights->trends[trend] * facts[item].trends[trend];
        scales->weights[item] = quern_blend_factor(&rarity, traits, 1);
        /* Only features speak for an item that nobody likes, and their weight allows for that. */
        scales->gains[item] = facts[item].trends[0] == 0
                                  ? 1
                                  : quern_blend_factor(weights->gain_powers, traits, QUERN_TRENDS);
        scales->priors[item] = prior;
    }
    return QUERN_OK;
}

void quern_item_scales_release(struct quern_item_scales *scales)
{
    quern_free(scales->weights);
    *scales = (struct quern_item_scales){0};
}
