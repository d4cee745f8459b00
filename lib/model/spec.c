#include "model/spec.h"

#include "base/sizes.h"

#include <math.h>

/* Kinks are rounded over this width, in standard deviations, so that they have a slope. */
static const float KINK = 0.02F;

static float absolute_slope(float target, float z)
{
    return fminf(fmaxf((z - target) / KINK, -1), 1);
}

static float kl_slope(float target, float z)
{
    return 1 - target / fmaxf(z, KINK);
}

static float logistic_slope(float target, float z)
{
    return -target / (1 + expf(fminf(target * z, 80)));
}

static float hinge_slope(float target, float z)
{
    return -target * fminf(fmaxf((1 - target * z) / KINK, 0), 1);
}

static float squared_hinge_slope(float target, float z)
{
    return -target * fmaxf(1 - target * z, 0);
}

static const struct quern_loss_traits losses[] = {
    [QUERN_LOSS_AUTO] = {"auto"},
    [QUERN_LOSS_SQUARED] = {"squared", QUERN_TARGET_VALUE},
    [QUERN_LOSS_ABSOLUTE] = {"absolute", QUERN_TARGET_VALUE, .slope = absolute_slope},
    [QUERN_LOSS_KL] = {"kl", QUERN_TARGET_VALUE, .positive = true, .slope = kl_slope},
    [QUERN_LOSS_LOGISTIC] = {"logistic", QUERN_TARGET_CLASS, .log_odds = true,
                             .slope = logistic_slope},
    [QUERN_LOSS_HINGE] = {"hinge", QUERN_TARGET_CLASS, .slope = hinge_slope},
    [QUERN_LOSS_SQUARED_HINGE] = {"squared-hinge", QUERN_TARGET_CLASS,
                                  .slope = squared_hinge_slope},
    [QUERN_LOSS_BPR] = {"bpr", QUERN_TARGET_RANK, .samples_negatives = true, .log_odds = true,
                        .slope = logistic_slope},
    [QUERN_LOSS_CONFIDENCE] = {"confidence", QUERN_TARGET_RANK, .all_pairs = true}};

const struct quern_loss_traits *quern_loss_traits(quern_loss loss)
{
    return &losses[loss];
}

const char *quern_loss_name(quern_loss loss)
{
    return (size_t)loss < QUERN_LENGTH(losses) ? losses[loss].name : NULL;
}

bool quern_loss_is_binary(quern_loss loss)
{
    return quern_loss_name(loss) && losses[loss].target == QUERN_TARGET_CLASS;
}

bool quern_loss_ranks(quern_loss loss)
{
    return quern_loss_name(loss) && losses[loss].target == QUERN_TARGET_RANK;
}

const char *quern_solver_name(quern_solver solver)
{
#define NAME(number, name) [number] = #name,
    static const char *const names[] = {"auto", QUERN_SOLVERS(NAME)};
    return (size_t)solver < QUERN_LENGTH(names) ? names[solver] : NULL;
}
