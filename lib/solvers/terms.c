/* Each loss as a sum of terms in one row's scores, and the slopes of those terms. */
#include "base/random.h"
#include "base/sizes.h"
#include "solvers/row_solver.h"

#include <math.h>

enum { BPR_NEGATIVES = 8 }; /* items that a new one is compared with, for each of its users */

size_t quern_terms_bound(const quern_model_spec *spec, size_t ratings)
{
    if (!quern_loss_traits(spec->loss)->samples_negatives) return ratings;
    return quern_add(quern_mul(ratings, BPR_NEGATIVES), QUERN_DRAWS);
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

static float offset_of(const struct quern_row_fit *fit, uint32_t other)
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

static double chances(const struct quern_draws *draws, const quern_model_spec *spec,
                      quern_side side, double ratings)
{
    if (side == QUERN_USERS) return ratings;
    return quern_tickets(spec->rival_skew, ratings, draws->count, spec->ratings);
}

/* At even steps through the chances, which varies less than drawing at random. */
void quern_draws_fill(struct quern_draws *draws, const quern_model_spec *spec, quern_side side,
                      quern_model_rows rows, uint32_t count)
{
    *draws = (struct quern_draws){.rows = rows, .count = count};
    for (uint32_t i = 0; i < count; i++)
        draws->total += chances(draws, spec, side, rows.counts[i]);
    double passed = 0;
    for (uint32_t i = 0, drawn = 0; i < count; i++) {
        passed += chances(draws, spec, side, rows.counts[i]);
        while (drawn < QUERN_DRAWS && (drawn + 0.5) * draws->total <= passed * QUERN_DRAWS)
            draws->indices[drawn++] = i;
    }
}

float quern_bias_shift(const struct quern_row_fit *fit, double ratings)
{
    return (float)log(chances(fit->draws[QUERN_ITEMS], fit->spec, QUERN_ITEMS, ratings));
}

static float shifted_bias(const struct quern_row_fit *fit, size_t item)
{
    const quern_model_rows *items = &fit->draws[QUERN_ITEMS]->rows;
    return items->biases[item] - quern_bias_shift(fit, items->counts[item]);
}

/* The user's score for a random negative sample of the item in hand. */
static float negative_score(const struct quern_row_solver *solver, const struct quern_row_fit *fit,
                            uint32_t user, struct quern_random *random)
{
    const struct quern_draws *items = fit->draws[QUERN_ITEMS];
    size_t item = items->indices[quern_random_below(random, QUERN_DRAWS)];
    return shifted_bias(fit, item) +
           solver->kernels->dot(fit->fixed.factors + user * fit->fixed.stride,
                                items->rows.factors + item * items->rows.stride, fit->spec->rank);
}

/* A model need not store what a user chose. But BPR's scores are log odds of being chosen, so the
 * softmax over random items tells what such a choice scores. */
static float chosen_score(const struct quern_row_solver *solver, const struct quern_row_fit *fit,
                          uint32_t user, struct quern_random *random)
{
    float scores[4 * BPR_NEGATIVES], best = -INFINITY, sum = 0, total = 0;
    for (size_t i = 0; i < QUERN_LENGTH(scores); i++) {
        scores[i] = negative_score(solver, fit, user, random);
        best = fmaxf(best, scores[i]);
    }
    for (size_t i = 0; i < QUERN_LENGTH(scores); i++) {
        float odds = expf(scores[i] - best);
        sum += odds * scores[i];
        total += odds;
    }
    return sum / total;
}

static void add_bpr_positive(struct quern_row_solver *solver, const struct quern_row_fit *fit,
                             uint32_t other)
{
    if (fit->side == QUERN_USERS) {
        add_term(&solver->terms, other, shifted_bias(fit, other), 1, 1);
        return;
    }
    struct quern_random random = quern_random_stream(fit->spec->seed, other);
    for (int i = 0; i < BPR_NEGATIVES; i++)
        add_term(&solver->terms, other, -negative_score(solver, fit, other, &random), 1,
                 1.0F / BPR_NEGATIVES);
}

/* A user's items are set against as great a weight of all items, either side of a free threshold:
 * that bounds the loss over their pairs. An item is drawn as a negative by each user in proportion
 * to that user's ratings. */
static void add_bpr_negatives(struct quern_row_solver *solver, const struct quern_row_fit *fit,
                              size_t ratings)
{
    struct quern_random random = quern_random_stream(fit->spec->seed, UINT64_MAX);
    const struct quern_draws *others = fit->draws[quern_other_side(fit->side)];
    const struct quern_draws *items = fit->draws[QUERN_ITEMS];
    double weight = fit->side == QUERN_USERS
                        ? (double)ratings
                        : others->total * chances(items, fit->spec, QUERN_ITEMS, (double)ratings) /
                              items->total;
    for (size_t first = 0, end = 0; first < QUERN_DRAWS; first = end) {
        uint32_t other = others->indices[first];
        while (end < QUERN_DRAWS && others->indices[end] == other)
            end++;
        float offset = fit->side == QUERN_USERS ? shifted_bias(fit, other)
                                                : -chosen_score(solver, fit, other, &random);
        add_term(&solver->terms, other, offset, -1,
                 (float)(weight * (double)(end - first) / QUERN_DRAWS));
    }
}

size_t quern_terms_fill(struct quern_row_solver *solver, const struct quern_row_fit *fit,
                        struct quern_csr_row rated)
{
    const quern_model_spec *spec = fit->spec;
    struct quern_terms *terms = &solver->terms;
    const struct quern_loss_traits loss = *quern_loss_traits(spec->loss);
    size_t used = 0;
    terms->count = 0;
    for (size_t i = 0; i < rated.count; i++) {
        uint32_t other = rated.others[i];
        float value = rated.values ? rated.values[i] : 1;
        if (other == QUERN_NO_INDEX) continue;
        if (loss.samples_negatives && value <= 0) continue; /* no choice, as in training */
        used++;
        if (loss.all_pairs)
            add_confidence(terms, spec, other, value);
        else if (loss.samples_negatives)
            add_bpr_positive(solver, fit, other);
        else if (loss.target == QUERN_TARGET_CLASS)
            add_term(terms, other, offset_of(fit, other), value >= (float)spec->threshold ? 1 : -1,
                     1);
        else
            add_term(terms, other, offset_of(fit, other), (float)(value / spec->scale), 1);
    }
    if (loss.samples_negatives && used > 0) add_bpr_negatives(solver, fit, used);
    return used;
}

void quern_terms_slopes(const struct quern_terms *terms, quern_loss loss, size_t first,
                        size_t count, float *scores)
{
    const float *offsets = terms->offsets + first, *targets = terms->targets + first;
    const float *weights = terms->weights + first;
    float (*const slope)(float, float) = quern_loss_traits(loss)->slope;
    if (!slope) {
        for (size_t i = 0; i < count; i++)
            scores[i] = weights[i] * (scores[i] + offsets[i]) - targets[i];
    } else {
        for (size_t i = 0; i < count; i++)
            scores[i] = weights[i] * slope(targets[i], scores[i] + offsets[i]);
    }
}
