/* Each loss as a sum of terms in one row's scores, and the slopes of those terms. */
#include "base/random.h"
#include "base/sizes.h"
#include "mf/model.h"
#include "mf/solver.h"

#include <math.h>

enum {
    BPR_NEGATIVES = 1024, /* rows that stand for all of the other side */
    BPR_RIVALS = 8        /* random items that a new item is compared with, for each user */
};

/* A threshold splits a pair's margin in two, and the loss is much steeper at half the margin. This
 * weight makes up for that: with it, folded-in users rank about as well as trained ones. */
static const float BPR_USER_WEIGHT = 0.25F;

/* Kinks are rounded over this width, in standard deviations, so that they have a slope. */
static const float KINK = 0.02F;

size_t quern_terms_bound(const quern_model_spec *spec, size_t ratings)
{
    if (spec->loss != QUERN_LOSS_BPR) return ratings;
    return quern_add(quern_mul(ratings, BPR_RIVALS), BPR_NEGATIVES);
}

static void add_term(struct quern_terms *terms, uint32_t other, float offset, float target,
                     float weight)
{
    size_t at = terms->count++;
    terms->others[at] = other;
    terms->offsets[at] = offset;
    terms->targets[at] = target;
    terms->weights[at] = weight;
}

static float offset_of(const struct quern_fit *fit, uint32_t other)
{
    return (float)((fit->spec->mean + fit->fixed.biases[other]) / fit->spec->scale);
}

/* A quadratic term is  weight z^2 / 2 - target z.  Under the confidence loss the Gram matrix
 * supplies z^2 / 2 for every pair, so a rating adds the rest. */
static void add_confidence(struct quern_terms *terms, const quern_model_spec *spec, uint32_t other,
                           float value)
{
    float extra = (float)spec->confidence * quern_strength(value);
    add_term(terms, other, 0, value > 0 ? 1 + extra : 0, extra);
}

/* ---- BPR, as logistic terms ---- */

/* The standardized score, without the user's own part, of one of an item's peers. */
static float rival_score(const struct quern_solver_space *space, const struct quern_fit *fit,
                         uint32_t user, struct quern_random *random)
{
    size_t item = quern_random_below(random, fit->peer_count);
    float product =
        space->kernels->dot(fit->fixed.factors + user * fit->fixed.stride,
                            fit->peers.factors + item * fit->peers.stride, fit->spec->rank);
    return (product + fit->peers.biases[item]) / (float)fit->spec->scale;
}

/* A model need not store what a user chose. But BPR's scores are log odds of being chosen, so the
 * softmax over random items tells what such a choice scores. */
static float chosen_score(const struct quern_solver_space *space, const struct quern_fit *fit,
                          uint32_t user, struct quern_random *random)
{
    float scores[4 * BPR_RIVALS], best = -INFINITY, sum = 0, total = 0;
    for (size_t i = 0; i < QUERN_LENGTH(scores); i++) {
        scores[i] = rival_score(space, fit, user, random);
        best = fmaxf(best, scores[i]);
    }
    for (size_t i = 0; i < QUERN_LENGTH(scores); i++) {
        float odds = expf(scores[i] - best);
        sum += odds * scores[i];
        total += odds;
    }
    return sum / total;
}

static void add_bpr_positive(struct quern_solver_space *space, const struct quern_fit *fit,
                             uint32_t other)
{
    if (fit->side == QUERN_USERS) {
        add_term(&space->terms, other, offset_of(fit, other), 1, BPR_USER_WEIGHT);
        return;
    }
    struct quern_random random = quern_random_stream(fit->spec->seed, other);
    for (int i = 0; i < BPR_RIVALS; i++)
        add_term(&space->terms, other, -rival_score(space, fit, other, &random), 1,
                 1.0F / BPR_RIVALS);
}

/* A user's items are set against as great a weight of all items, either side of a free threshold:
 * that bounds the loss over their pairs. An item is drawn as a negative by each user in proportion
 * to that user's ratings. */
static void add_bpr_negatives(struct quern_solver_space *space, const struct quern_fit *fit,
                              size_t ratings)
{
    struct quern_random random = quern_random_stream(fit->spec->seed, UINT64_MAX);
    uint64_t samples = quern_min(BPR_NEGATIVES, fit->fixed_count);
    for (uint64_t i = 0; i < samples; i++) {
        uint32_t other = (uint32_t)(i * fit->fixed_count / samples);
        if (fit->side == QUERN_USERS) {
            add_term(&space->terms, other, offset_of(fit, other), -1,
                     BPR_USER_WEIGHT * (float)ratings / (float)samples);
        } else {
            double draws = (double)fit->fixed.counts[other] / fit->peer_count;
            add_term(&space->terms, other, -chosen_score(space, fit, other, &random), -1,
                     (float)(draws * fit->fixed_count / (double)samples));
        }
    }
}

size_t quern_terms_fill(struct quern_solver_space *space, const struct quern_fit *fit,
                        struct quern_rated rated)
{
    const quern_model_spec *spec = fit->spec;
    struct quern_terms *terms = &space->terms;
    size_t used = 0;
    terms->count = 0;
    for (size_t i = 0; i < rated.count; i++) {
        uint32_t other = rated.others[i];
        float value = rated.values ? rated.values[i] : 1;
        if (other == QUERN_NO_INDEX) continue;
        used++;
        if (spec->loss == QUERN_LOSS_CONFIDENCE)
            add_confidence(terms, spec, other, value);
        else if (spec->loss == QUERN_LOSS_BPR)
            add_bpr_positive(space, fit, other);
        else if (quern_loss_is_binary(spec->loss))
            add_term(terms, other, offset_of(fit, other), value >= (float)spec->threshold ? 1 : -1,
                     1);
        else
            add_term(terms, other, offset_of(fit, other), (float)(value / spec->scale), 1);
    }
    if (spec->loss == QUERN_LOSS_BPR && used > 0) add_bpr_negatives(space, fit, used);
    return used;
}

static float clamp(float value, float least, float most)
{
    return fminf(fmaxf(value, least), most);
}

static float slope(quern_loss loss, float target, float z)
{
    switch (loss) {
    case QUERN_LOSS_ABSOLUTE: return clamp((z - target) / KINK, -1, 1);
    case QUERN_LOSS_KL: return 1 - target / fmaxf(z, KINK);
    case QUERN_LOSS_HINGE: return -target * clamp((1 - target * z) / KINK, 0, 1);
    case QUERN_LOSS_SQUARED_HINGE: return -target * fmaxf(1 - target * z, 0);
    default: return -target / (1 + expf(fminf(target * z, 80))); /* logistic, and BPR */
    }
}

void quern_terms_slopes(const struct quern_terms *terms, quern_loss loss, size_t first,
                        size_t count, float *scores)
{
    const float *offsets = terms->offsets + first, *targets = terms->targets + first;
    const float *weights = terms->weights + first;
    if (loss == QUERN_LOSS_SQUARED || loss == QUERN_LOSS_CONFIDENCE) {
        for (size_t i = 0; i < count; i++)
            scores[i] = weights[i] * (scores[i] + offsets[i]) - targets[i];
    } else {
        for (size_t i = 0; i < count; i++)
            scores[i] = weights[i] * slope(loss, targets[i], scores[i] + offsets[i]);
    }
}
