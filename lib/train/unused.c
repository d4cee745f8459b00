#include "train/unused.h"

#include "base/sizes.h"

#include <math.h>

static bool either_is_set(const double sides[2])
{
    return sides[QUERN_USERS] > 0 || sides[QUERN_ITEMS] > 0;
}

quern_status quern_refuse_unused(const quern_train_options *given,
                                 const quern_train_options *settled, quern_error *err)
{
    /* Each is the reason why its options do nothing here, or NULL. */
    const bool bpr = settled->loss == QUERN_LOSS_BPR;
    const char *steps = settled->solver == QUERN_SOLVER_ALS
                            ? "ALS takes no steps; leave it out, or use --solver sgd"
                            : NULL;
    const char *pages = steps ? "only SGD gives pages back; use --solver sgd" : NULL;
    const char *last_step = settled->decay == QUERN_DECAY_CONSTANT ? "the step is constant" : NULL;
    const char *factors = settled->rank == 0
                              ? "rank 0 has no factors; --bias-l2 and --bias-shrink restrain biases"
                              : NULL;
    const char *biases = settled->biases ? NULL : "the model has no biases";
    const char *rounds = bpr ? "bpr starts its biases in one round; give 0 or 1" : NULL;
    const char *rivals = bpr ? biases : "it is for --loss bpr";
    const char *classes =
        quern_loss_is_binary(settled->loss) ? NULL : "it is for the logistic and hinge losses";
    const char *weights =
        settled->loss == QUERN_LOSS_CONFIDENCE ? NULL : "it is for --loss confidence";
    const char *values =
        quern_loss_ranks(settled->loss) ? "the losses that rank keep every value" : NULL;
    const char *earlier = given->from ? NULL : "it is for --from";
    const struct {
        const char *flag;
        bool set;
        const char *reason;
    } options[] = {
        {"lr", given->lr > 0, steps},
        {"final-lr", given->final_lr > 0, steps},
        {"decay", given->decay != QUERN_DECAY_AUTO, steps},
        {"damping", given->damping > 0, steps},
        {"batch-size", given->batch_size > 0, steps},
        {"drop-pages", given->drop_pages, pages},
        {"final-lr", given->final_lr != QUERN_AUTO && given->final_lr != given->lr, last_step},
        {"l2", either_is_set(given->l2), factors},
        {"shrink", either_is_set(given->shrink), factors},
        {"l1", either_is_set(given->l1), factors},
        {"deviation", given->deviation > 0, factors},
        {"nonnegative", given->nonnegative > 0, factors},
        {"bias-l2", either_is_set(given->bias_l2), biases},
        {"bias-shrink", either_is_set(given->bias_shrink), biases},
        {"bias-rounds", given->bias_rounds > 0, biases},
        {"bias-rounds", given->bias_rounds > 1, rounds},
        {"rival-skew", given->rival_skew > 0, rivals},
        {"threshold", !isnan(given->threshold), classes},
        {"confidence", given->confidence > 0, weights},
        {"keep-strays", given->keep_strays, values},
        {"drop-absent", given->drop_absent, earlier},
    };
    for (size_t i = 0; i < QUERN_LENGTH(options); i++)
        if (options[i].set && options[i].reason)
            return QUERN_FAIL(err, QUERN_EINVAL, "--%s would do nothing, as %s", options[i].flag,
                              options[i].reason);
    return QUERN_OK;
}

void quern_clear_unused(quern_train_options *settled)
{
    if (settled->solver == QUERN_SOLVER_ALS) {
        settled->lr = settled->final_lr = settled->damping = 0;
        settled->batch_size = 0;
        settled->decay = QUERN_DECAY_AUTO;
    }
    if (settled->rank == 0) {
        for (int side = 0; side < 2; side++)
            settled->l2[side] = settled->shrink[side] = settled->l1[side] = 0;
        settled->deviation = 0;
        settled->nonnegative = 0;
    }
    if (!settled->biases) {
        for (int side = 0; side < 2; side++)
            settled->bias_l2[side] = settled->bias_shrink[side] = 0;
        settled->bias_rounds = 0;
    }
    if (!quern_loss_is_binary(settled->loss)) settled->threshold = NAN;
}
