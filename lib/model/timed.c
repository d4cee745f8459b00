/* Predicting pairs at their times, and how far off a prediction may be. */
#include "model/model.h"

#include <math.h>

int32_t quern_sitting_of(int64_t time)
{
    const int64_t length = 86400000000 / QUERN_SITTINGS_PER_DAY, most = 1 << 30;
    const int64_t sitting = time / length - (time % length < 0);
    return (int32_t)(sitting > most ? most : sitting < -most ? -most : sitting);
}

/* What a pair's time adds to its score, and to its variance. */
struct moment {
    float bias;
    double variance;
};

static quern_status view_traits(const quern_model *model, quern_side side, uint32_t index,
                                const float **out, quern_error *err)
{
    static const float usual[QUERN_TRAIT_WEIGHTS] = {[QUERN_TRAIT_NOISE] = 1};
    const void *traits = usual;
    if (index != QUERN_NO_INDEX)
        QUERN_CHECK(quern_column_view(model->posterior.traits[side],
                                      index * quern_traits_width(model->spec.rank),
                                      QUERN_TRAIT_WEIGHTS, &traits, err));
    *out = traits;
    return QUERN_OK;
}

/* The first of a user's periods that is not before `sitting`. */
static uint64_t first_from(const struct quern_user_periods *periods, int32_t sitting)
{
    uint64_t low = 0, high = periods->count;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (periods->sittings[middle] < sitting)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static quern_status find_moment(const quern_model *model, uint32_t user, int64_t time,
                                struct moment *out, quern_error *err)
{
    const int32_t sitting = quern_sitting_of(time), day = quern_day_of(sitting);
    struct quern_user_periods own;
    const float *traits;
    QUERN_CHECK(quern_posterior_periods(model, user, &own, err));
    const uint64_t at = first_from(&own, sitting);
    if (at < own.count && own.sittings[at] == sitting) {
        *out = (struct moment){own.biases[2 * at], 0};
        return QUERN_OK;
    }
    for (uint64_t near = at - (at > 0); near <= at && near < own.count; near++)
        if (quern_day_of(own.sittings[near]) == day) {
            *out = (struct moment){own.biases[2 * near + 1],
                                   model->posterior.variances[QUERN_OF_SITTINGS]};
            return QUERN_OK;
        }
    QUERN_CHECK(view_traits(model, QUERN_USERS, user, &traits, err));
    out->bias = traits[QUERN_TRAIT_OTHER_DAY];
    return QUERN_OK;
}

static quern_status find_doubt_class(const quern_model *model, quern_side side, uint32_t index,
                                     unsigned *out, quern_error *err)
{
    uint32_t ratings;
    const void *bias;
    *out = 0;
    if (index == QUERN_NO_INDEX) return QUERN_OK;
    QUERN_CHECK(quern_model_count(model, side, index, &ratings, err));
    *out = quern_doubt_class(ratings);
    if (ratings > 0) return QUERN_OK;
    QUERN_CHECK(quern_column_view(model->sides[side].biases, index, 1, &bias, err));
    if (quern_row_is_informed(model, 0, *(const float *)bias)) *out = QUERN_DOUBT_PLACED;
    return QUERN_OK;
}

static quern_status find_spread(const quern_model *model, const uint32_t pair[2], double variance,
                                float *spread, quern_error *err)
{
    double noise = model->posterior.variances[QUERN_OF_NOISE];
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        const float *traits;
        const void *doubt;
        unsigned class;
        QUERN_CHECK(find_doubt_class(model, side, pair[side], &class, err));
        QUERN_CHECK(view_traits(model, side, pair[side], &traits, err));
        QUERN_CHECK(quern_column_view(model->posterior.doubts[side], class, 1, &doubt, err));
        noise *= traits[QUERN_TRAIT_NOISE];
        variance += *(const float *)doubt;
    }
    *spread = (float)(sqrt(noise + variance) * model->spec.scale);
    if (isfinite(*spread)) return QUERN_OK;
    return QUERN_DAMAGED(model->file, err, "its variances give no spread");
}

static quern_status refine(const quern_model *model, const struct quern_timed_pairs *pairs,
                           float *values, float *spreads, quern_error *err)
{
    const double *variances = model->posterior.variances;
    for (size_t i = 0; i < pairs->count; i++) {
        const uint32_t pair[2] = {pairs->users[i], pairs->items[i]};
        struct moment moment = {0, variances[QUERN_OF_DAYS] + variances[QUERN_OF_SITTINGS]};
        if (pairs->times && model->info.uses_times)
            QUERN_CHECK(find_moment(model, pair[QUERN_USERS], pairs->times[i], &moment, err));
        if (!isfinite(moment.bias))
            return QUERN_DAMAGED(model->file, err, "the bias of a period is not finite");
        values[i] += moment.bias;
        if (spreads) QUERN_CHECK(find_spread(model, pair, moment.variance, &spreads[i], err));
    }
    return quern_floats_finite(values, pairs->count) ? QUERN_OK : quern_model_overflows(model, err);
}

quern_status quern_model_predict_timed(const quern_model *model,
                                       const struct quern_timed_pairs *pairs, bool raw,
                                       float *values, float *spreads, quern_error *err)
{
    QUERN_CHECK(
        quern_model_score_indices(model, pairs->users, pairs->items, pairs->count, values, err));
    if (spreads || (pairs->times && model->info.uses_times))
        QUERN_CHECK(refine(model, pairs, values, spreads, err));
    if (raw || !model->spec.clip) return QUERN_OK;
    const float min = (float)model->spec.min, max = (float)model->spec.max;
    for (size_t i = 0; i < pairs->count; i++) {
        const float raised = values[i] < min ? min : values[i];
        values[i] = raised > max ? max : raised;
    }
    return QUERN_OK;
}
