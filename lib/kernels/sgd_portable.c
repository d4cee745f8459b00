/* SGD in plain loops: the definition, the fallback and the test oracle. */
#include "kernels/sgd.h"

#include "base/sizes.h"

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
    for (uint32_t f = 0; f < model->rank; f++)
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

/* One step for `size` ratings of a user, each slope multiplied by `sign`. */
static void update_group(const struct quern_sgd_model *model, uint32_t user, const uint32_t *items,
                         const float *slopes, uint32_t size, float sign, bool keeps)
{
    struct quern_step *steps = model->steps[QUERN_ITEMS];
    const struct quern_step u = model->steps[QUERN_USERS][user];
    float user_keep = 1;
    for (uint32_t k = 0; k < size; k++)
        user_keep *= u.keep;
    const float user_pull = (float)size * u.rate * model->l1[QUERN_USERS];
    const bool constrained = quern_sgd_is_constrained(model);
    float *p = row(model, QUERN_USERS, user);
    for (uint32_t f = 0; f < model->rank; f++) {
        float new_p = user_keep * p[f];
        for (uint32_t k = 0; k < size; k++) {
            const struct quern_step *i = &steps[items[k]];
            float *q = row(model, QUERN_ITEMS, items[k]);
            const float new_q = (keeps ? i->keep : 1) * q[f] + i->rate * sign * slopes[k] * p[f];
            new_p += u.rate * sign * slopes[k] * q[f];
            q[f] = constrained ? constrain(model, new_q, i->rate * model->l1[QUERN_ITEMS]) : new_q;
        }
        p[f] = constrained ? constrain(model, new_p, user_pull) : new_p;
    }
    float bias = u.bias;
    for (uint32_t k = 0; k < size; k++) {
        struct quern_step *i = &steps[items[k]];
        i->bias = i->bias_keep * i->bias + i->bias_rate * sign * slopes[k];
        bias = u.bias_keep * bias + u.bias_rate * sign * slopes[k];
    }
    model->steps[QUERN_USERS][user].bias = bias;
}

static double hogwild_update(const struct quern_sgd_model *model,
                             const struct quern_sgd_ratings *ratings)
{
    const uint32_t group = ratings->in_quads ? QUERN_QUAD_RATINGS : 1;
    const uint32_t *items = ratings->items, *negatives = ratings->negatives;
    uint32_t batch = ratings->first_batch;
    double loss = 0;
    for (uint32_t first = 0, end; first < ratings->count; first = end, batch++) {
        end = (uint32_t)quern_min(first + model->batch_size, ratings->count);
        for (uint32_t k = first; k < end; k++) {
            const uint32_t user = ratings->users[k / group];
            float score = score_in_epoch(model, user, items[k]);
            if (negatives) score -= score_in_epoch(model, user, negatives[k]);
            loss += quern_sgd_loss(model, score, ratings->values[k], &ratings->slopes[k - first]);
        }
        const bool keeps = batch % model->keep_period == 0;
        for (uint32_t k = first; k < end; k += group) {
            const uint32_t user = ratings->users[k / group];
            const float *slopes = ratings->slopes + (k - first);
            update_group(model, user, items + k, slopes, group, 1, keeps);
            if (negatives) update_group(model, user, negatives + k, slopes, group, -1, keeps);
        }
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
