/* quern_sgd_loss() on vectors. */
#ifndef QUERN_KERNELS_SGD_LOSSES_VECTOR_H
#define QUERN_KERNELS_SGD_LOSSES_VECTOR_H

#include "kernels/sgd.h"
#include "kernels/vector_math.h"

struct losses {
    vfloat loss, slope;
};

QUERN_INLINE struct losses logistic_losses(vfloat margin)
{
    const vfloat odds = vfloat_exp_minus(vfloat_abs(margin));
    return (struct losses){vfloat_log(1 + odds) + vfloat_at_least(-margin, 0),
                           vfloat_select(margin > 0, odds, vfloat_splat(1)) / (1 + odds)};
}

/* BPR's. The margin is an item's score less its negative's. */
QUERN_INLINE struct losses ranking_losses(vfloat margin, vfloat value)
{
    const struct losses logistic = logistic_losses(margin);
    return (struct losses){vfloat_where(value > 0, logistic.loss),
                           vfloat_where(value > 0, logistic.slope)};
}

static inline struct losses other_losses(const struct quern_sgd_model *model, vfloat score,
                                         vfloat value)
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
    default: /* squared hinge */
        return (struct losses){shortfall * shortfall / 2, label * shortfall};
    }
}

QUERN_INLINE struct losses losses(const struct quern_sgd_model *model, vfloat score, vfloat value)
{
    if (model->loss != QUERN_LOSS_SQUARED) return other_losses(model, score, value);
    const vfloat error = (value - score) * model->inverse_scale;
    return (struct losses){error * error / 2, error};
}

#endif
