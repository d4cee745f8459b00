/* SGD in plain loops: the definition, the fallback and the test oracle. */
#include "kernels/sgd.h"

#include <math.h>

static float logistic_loss(float margin, float *slope)
{
    *slope = 1 / (1 + expf(margin));
    return log1pf(expf(-fabsf(margin))) + fmaxf(-margin, 0);
}

float quern_sgd_loss(const struct quern_sgd_model *model, float score, float value, float *slope)
{
    const float error = (value - score) * model->inverse_scale;
    const float label = value >= model->threshold ? 1 : -1;
    const float shortfall = label * score >= 1 ? 0 : 1 - label * score;
    float loss, ratio;
    switch (model->loss) {
    case QUERN_LOSS_ABSOLUTE: *slope = (float)((error > 0) - (error < 0)); return fabsf(error);
    case QUERN_LOSS_KL:
        if (score < model->least_score) score = model->least_score;
        ratio = value / score;
        *slope = fminf(ratio - 1, QUERN_STEEPEST_SLOPE);
        return ((ratio > 0 ? value * logf(ratio) : 0) - value + score) * model->inverse_scale;
    case QUERN_LOSS_LOGISTIC:
        loss = logistic_loss(label * score, slope);
        *slope *= label;
        return loss;
    case QUERN_LOSS_HINGE: *slope = shortfall > 0 ? label : 0; return shortfall;
    case QUERN_LOSS_SQUARED_HINGE: *slope = label * shortfall; return shortfall * shortfall / 2;
    case QUERN_LOSS_BPR: *slope = 0; return value > 0 ? logistic_loss(score, slope) : 0;
    default: *slope = error; return error * error / 2;
    }
}

static float *row(const struct quern_sgd_model *model, quern_side side, uint32_t index)
{
    return model->rows[side] + (size_t)index * model->stride;
}

static float score_pair(const struct quern_sgd_model *model, uint32_t user, uint32_t item,
                        float biases)
{
    const float *p = row(model, QUERN_USERS, user), *q = row(model, QUERN_ITEMS, item);
    float sum = biases;
    for (uint32_t f = 0; f < model->stride; f++)
        sum += p[f] * q[f];
    return model->mean + sum;
}

static float score_in_epoch(const struct quern_sgd_model *model, uint32_t user, uint32_t item)
{
    return score_pair(model, user, item,
                      model->steps[QUERN_USERS][user].bias + model->steps[QUERN_ITEMS][item].bias);
}

static float constrain(const struct quern_sgd_model *model, float factor, float pull)
{
    if (factor > pull) return factor - pull;
    if (factor < -pull && !model->nonnegative) return factor + pull;
    return isnan(factor) ? factor : 0;
}

static void update_pair(const struct quern_sgd_model *model, uint32_t user, uint32_t item,
                        float slope)
{
    float *p = row(model, QUERN_USERS, user), *q = row(model, QUERN_ITEMS, item);
    const struct quern_step u = model->steps[QUERN_USERS][user];
    const struct quern_step i = model->steps[QUERN_ITEMS][item];
    const float *l1 = model->l1;
    const bool constrained = quern_sgd_is_constrained(model);
    for (uint32_t f = 0; f < model->stride; f++) {
        float new_p = u.keep * p[f] + u.rate * slope * q[f];
        float new_q = i.keep * q[f] + i.rate * slope * p[f];
        p[f] = constrained ? constrain(model, new_p, u.rate * l1[QUERN_USERS]) : new_p;
        q[f] = constrained ? constrain(model, new_q, i.rate * l1[QUERN_ITEMS]) : new_q;
    }
    model->steps[QUERN_USERS][user].bias = u.bias_keep * u.bias + u.bias_rate * slope;
    model->steps[QUERN_ITEMS][item].bias = i.bias_keep * i.bias + i.bias_rate * slope;
}

/* The ratings at `first`, `first + gap` and so on, up to `end`. */
static double hogwild_batch(const struct quern_sgd_model *model,
                            const struct quern_sgd_ratings *ratings, uint32_t first, uint32_t gap,
                            uint32_t end)
{
    const uint32_t *users = ratings->users, *items = ratings->items,
                   *negatives = ratings->negatives;
    double loss = 0;
    for (uint32_t k = first, n = 0; k < end; k += gap, n++) {
        float score = score_in_epoch(model, users[k], items[k]);
        if (negatives) score -= score_in_epoch(model, users[k], negatives[k]);
        loss += quern_sgd_loss(model, score, ratings->values[k], &ratings->slopes[n]);
    }
    for (uint32_t k = first, n = 0; k < end; k += gap, n++) {
        update_pair(model, users[k], items[k], ratings->slopes[n]);
        if (negatives) update_pair(model, users[k], negatives[k], -ratings->slopes[n]);
    }
    return loss;
}

static double hogwild_update(const struct quern_sgd_model *model,
                             const struct quern_sgd_ratings *ratings)
{
    const uint32_t hand = model->batch_size * QUERN_HAND_BATCHES;
    double loss = 0;
    for (uint32_t start = 0; start < ratings->count; start += hand) {
        const uint32_t size = ratings->count - start < hand ? ratings->count - start : hand;
        const uint32_t batches = (size + model->batch_size - 1) / model->batch_size;
        for (uint32_t batch = 0; batch < batches; batch++)
            loss += hogwild_batch(model, ratings, start + batch, batches, start + size);
    }
    return loss;
}

static void score(const struct quern_sgd_model *model, const struct quern_sgd_ratings *ratings,
                  float *scores)
{
    for (uint32_t k = 0; k < ratings->count; k++) {
        const uint32_t user = ratings->users[k], item = ratings->items[k];
        scores[k] = score_pair(model, user, item,
                               model->biases[QUERN_USERS][user] + model->biases[QUERN_ITEMS][item]);
    }
}

const struct quern_sgd_kernels quern_sgd_portable = {1, hogwild_update, score};
