/* SGD on vectors: the arithmetic of sgd_portable.c, with one rating of a batch in each lane. */
#include "kernels/sgd.h"
#include "kernels/vector_math.h"

enum { LINE_FLOATS = 16 };

struct losses {
    vfloat loss, slope;
};

QUERN_INLINE struct losses logistic_losses(vfloat margin)
{
    const vfloat odds = vfloat_exp_minus(vfloat_abs(margin));
    return (struct losses){vfloat_log(1 + odds) + vfloat_at_least(-margin, 0),
                           vfloat_select(margin > 0, odds, vfloat_splat(1)) / (1 + odds)};
}

static struct losses other_losses(const struct quern_sgd_model *model, vfloat score, vfloat value)
{
    const vfloat one = vfloat_splat(1);
    const vfloat error = (value - score) * model->inverse_scale;
    const vfloat label = vfloat_select(value >= model->threshold, one, -one);
    const vfloat shortfall = vfloat_at_least(1 - label * score, 0);
    struct losses logistic;
    vfloat ratio;
    switch (model->loss) {
    case QUERN_LOSS_ABSOLUTE:
        return (struct losses){vfloat_abs(error),
                               vfloat_where(error > 0, one) - vfloat_where(error < 0, one)};
    case QUERN_LOSS_KL:
        score = vfloat_at_least(score, model->least_score);
        ratio = value / score;
        return (struct losses){(value * vfloat_log(ratio) - value + score) * model->inverse_scale,
                               vfloat_at_most(ratio - 1, QUERN_STEEPEST_SLOPE)};
    case QUERN_LOSS_LOGISTIC:
        logistic = logistic_losses(label * score);
        return (struct losses){logistic.loss, label * logistic.slope};
    case QUERN_LOSS_HINGE: return (struct losses){shortfall, vfloat_where(shortfall > 0, label)};
    case QUERN_LOSS_SQUARED_HINGE:
        return (struct losses){shortfall * shortfall / 2, label * shortfall};
    default: /* BPR */
        logistic = logistic_losses(score);
        return (struct losses){vfloat_where(value > 0, logistic.loss),
                               vfloat_where(value > 0, logistic.slope)};
    }
}

QUERN_INLINE struct losses losses(const struct quern_sgd_model *model, vfloat score, vfloat value)
{
    if (model->loss != QUERN_LOSS_SQUARED) return other_losses(model, score, value);
    const vfloat error = (value - score) * model->inverse_scale;
    return (struct losses){error * error / 2, error};
}

/* Its lanes add up to the score less the mean. */
QUERN_INLINE vfloat partial_score(const struct quern_sgd_model *model, size_t stride, size_t user,
                                  size_t item)
{
    const float *p = model->rows[QUERN_USERS] + user * stride;
    const float *q = model->rows[QUERN_ITEMS] + item * stride;
    vfloat sum = {model->biases[QUERN_USERS][user] + model->biases[QUERN_ITEMS][item]};
    _Pragma("GCC unroll 8") for (size_t f = 0; f < stride; f += QUERN_FLOATS) sum +=
        vfloat_load(p + f) * vfloat_load(q + f);
    return sum;
}

/* The scores of the pairs at `first`, `first + gap` and so on. Lanes from `end` on hold the mean.
 */
QUERN_INLINE vfloat score_lanes(const struct quern_sgd_model *model, size_t stride,
                                const uint32_t *users, const uint32_t *items, size_t first,
                                size_t gap, size_t end)
{
    vfloat folded[QUERN_FLOATS / 4];
    size_t k = first;
    for (int quad = 0; quad < QUERN_FLOATS / 4; quad++) {
        vfloat sums[4];
        QUERN_UNROLL
        for (int lane = 0; lane < 4; lane++, k += gap)
            sums[lane] = k < end ? partial_score(model, stride, users[k], items[k]) : (vfloat){0};
        folded[quad] = vfloat_fold_four(sums);
    }
    return model->mean + vfloat_fold_quads(folded);
}

QUERN_INLINE vfloat constrain(const struct quern_sgd_model *model, vfloat factors, float pull)
{
    const vfloat above = vfloat_at_least(factors - pull, 0);
    return model->nonnegative ? above : above + vfloat_at_most(factors + pull, 0);
}

QUERN_INLINE void update_pair(const struct quern_sgd_model *model, size_t stride, bool constrained,
                              size_t user, size_t item, float slope)
{
    float *p = model->rows[QUERN_USERS] + user * stride;
    float *q = model->rows[QUERN_ITEMS] + item * stride;
    const struct quern_step u = model->steps[QUERN_USERS][user];
    const struct quern_step i = model->steps[QUERN_ITEMS][item];
    const vfloat user_step = u.rate * vfloat_splat(slope), item_step = i.rate * vfloat_splat(slope);
    _Pragma("GCC unroll 8") for (size_t f = 0; f < stride; f += QUERN_FLOATS)
    {
        const vfloat old_p = vfloat_load(p + f), old_q = vfloat_load(q + f);
        vfloat new_p = u.keep * old_p + user_step * old_q;
        vfloat new_q = i.keep * old_q + item_step * old_p;
        if (constrained) {
            new_p = constrain(model, new_p, u.rate * model->l1[QUERN_USERS]);
            new_q = constrain(model, new_q, i.rate * model->l1[QUERN_ITEMS]);
        }
        vfloat_store(p + f, new_p);
        vfloat_store(q + f, new_q);
    }
    float *user_bias = &model->biases[QUERN_USERS][user];
    float *item_bias = &model->biases[QUERN_ITEMS][item];
    *user_bias = u.bias_keep * *user_bias + u.bias_rate * slope;
    *item_bias = i.bias_keep * *item_bias + i.bias_rate * slope;
}

QUERN_INLINE void prefetch_row(const float *row, size_t stride)
{
    _Pragma("GCC unroll 8") for (size_t f = 0; f < stride; f += LINE_FLOATS)
        __builtin_prefetch(row + f, 1);
}

/* `plain` promises no rivals and no constraints. Copies of the arguments stay in registers. */
QUERN_INLINE double hogwild_update_rows(const struct quern_sgd_model *shared,
                                        const struct quern_sgd_ratings ratings, size_t stride,
                                        bool plain, bool constrained)
{
    const struct quern_sgd_model model = *shared;
    const uint32_t *users = ratings.users, *items = ratings.items;
    const uint32_t *rivals = plain ? NULL : ratings.rivals;
    const size_t count = ratings.count, batches = (count + model.batch_size - 1) / model.batch_size;
    vfloat loss = {0};
    for (size_t first = 0; first < batches; first++) {
        float *slopes = ratings.slopes;
        for (size_t k = first; k < count; slopes += QUERN_FLOATS) {
            const size_t start = k;
            int32_t lanes = 0;
            for (; lanes < QUERN_FLOATS && k < count; lanes++, k += batches)
                slopes[lanes] = ratings.values[k];
            vfloat scores = score_lanes(&model, stride, users, items, start, batches, count);
            if (rivals) scores -= score_lanes(&model, stride, users, rivals, start, batches, count);
            const struct losses found = losses(shared, scores, vfloat_load(slopes));
            vfloat_store(slopes, found.slope);
            loss += vfloat_where(vint_first(lanes), found.loss);
        }
        slopes = ratings.slopes;
        for (size_t k = first; k < count; k += batches, slopes++) {
#ifndef NOPF
            prefetch_row(model.rows[QUERN_ITEMS] + items[k + 1] * stride, stride);
#endif
#ifdef PFU
            prefetch_row(model.rows[QUERN_USERS] + users[k + 1] * stride, stride);
#endif
            update_pair(&model, stride, constrained, users[k], items[k], *slopes);
            if (rivals) update_pair(&model, stride, constrained, users[k], rivals[k], -*slopes);
        }
    }
    return vfloat_sum(loss);
}

static double hogwild_update(const struct quern_sgd_model *model,
                             const struct quern_sgd_ratings *ratings)
{
    const bool constrained =
        model->nonnegative || model->l1[QUERN_USERS] > 0 || model->l1[QUERN_ITEMS] > 0;
    if (!constrained && !ratings->rivals) {
        switch (model->stride) { /* a constant stride unrolls every loop over a row */
        case 16: return hogwild_update_rows(model, *ratings, 16, true, false);
        case 32: return hogwild_update_rows(model, *ratings, 32, true, false);
        case 48: return hogwild_update_rows(model, *ratings, 48, true, false);
        case 64: return hogwild_update_rows(model, *ratings, 64, true, false);
        case 128: return hogwild_update_rows(model, *ratings, 128, true, false);
        default: break;
        }
    }
    return hogwild_update_rows(model, *ratings, model->stride, false, constrained);
}

static void score(const struct quern_sgd_model *model, const struct quern_sgd_ratings *ratings,
                  float *scores)
{
    for (size_t k = 0; k < ratings->count; k += QUERN_FLOATS)
        vfloat_store(scores + k, score_lanes(model, model->stride, ratings->users, ratings->items,
                                             k, 1, ratings->count));
}

const struct quern_sgd_kernels QUERN_VECTOR_NAME(quern_sgd) = {QUERN_FLOATS, hogwild_update, score};
