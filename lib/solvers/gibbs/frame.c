#include "solvers/gibbs/frame.h"

#include <string.h>

/* An unknown id is a rare one that the data missed, which is about as likely as a rating of an id
 * with just one (Good and Turing), or else so likely to be new and like any other. The share is a
 * generous one: where ids are missed, they are in few pairs, but new ones may be in most. */
static const double NEW_SHARE = 0.1;

double quern_newcomer_weight(uint32_t ratings)
{
    return ratings ? 1 / ((double)ratings * ratings) + NEW_SHARE * ratings : 0;
}

float quern_usual_period_bias(const struct quern_chain *chain, quern_side side, uint32_t row)
{
    const struct quern_csr *csr = &chain->sides[QUERN_USERS].ratings;
    if (side == QUERN_ITEMS || chain->periods.count == 0 || csr->lengths[row] == 0) return 0;
    const uint32_t *places = chain->periods.places[QUERN_USERS] + csr->starts[row];
    double sum = 0;
    for (uint32_t t = 0; t < csr->lengths[row]; t++)
        sum += chain->mean_period_biases[2 * (size_t)places[t]];
    return (float)(sum / csr->lengths[row]);
}

static void find_means(struct quern_frame *frame, quern_side which)
{
    const struct quern_chain_side *side = &frame->chain->sides[which];
    const size_t width = frame->chain->width;
    double centre[QUERN_MOST_WIDTH] = {0}, newcomer[QUERN_MOST_WIDTH] = {0}, total = 0;
    for (uint32_t row = 0; row < side->ratings.count; row++) {
        const double count = side->ratings.lengths[row];
        const double weight = quern_newcomer_weight(side->ratings.lengths[row]);
        for (size_t k = 0; k < width; k++) {
            centre[k] += count * side->mean_rows[row * width + k];
            newcomer[k] += weight * side->mean_rows[row * width + k];
        }
        total += weight;
    }
    for (size_t k = 0; k < width && total > 0; k++) {
        frame->centres[which][k] = (float)(centre[k] / (double)frame->chain->ratings);
        frame->newcomers[which][k] = (float)(newcomer[k] / total);
    }
}

static void find_frame(struct quern_frame *frame, const struct quern_chain *chain, double scale)
{
    *frame = (struct quern_frame){.chain = chain};
    find_means(frame, QUERN_USERS);
    find_means(frame, QUERN_ITEMS);
    for (size_t k = 0; k < chain->rank; k++)
        frame->units[k] = (float)sqrt(scale);
    frame->units[chain->width - 1] = (float)scale;
}

static float score_of_newcomers(const struct quern_frame *frame)
{
    const struct quern_chain *chain = frame->chain;
    const size_t last = chain->width - 1;
    float score = frame->newcomers[0][last] + frame->newcomers[1][last] - *chain->mean_overlap;
    for (size_t k = 0; k < chain->rank; k++)
        score += (frame->newcomers[0][k] - frame->centres[0][k]) *
                 (frame->newcomers[1][k] - frame->centres[1][k]);
    return score;
}

void quern_frame_row(const struct quern_frame *frame, quern_side side, uint32_t row, float *out)
{
    const size_t width = frame->chain->width;
    const float *mean = frame->chain->sides[side].mean_rows + row * width;
    float bias = 0;
    memset(out, 0, width * sizeof *out);
    for (size_t k = 0; k < frame->chain->rank; k++) {
        out[k] = mean[k] - frame->newcomers[side][k];
        bias += out[k] * (frame->newcomers[!side][k] - frame->centres[!side][k]);
    }
    out[width - 1] = mean[width - 1] - frame->newcomers[side][width - 1] + bias;
}

/* What a side's `biases` alone miss of the ratings of the other side's newcomers. */
static float find_lift(const struct quern_chain *chain, quern_side side, const float *biases,
                       double scale)
{
    const struct quern_csr *csr = &chain->sides[!side].ratings;
    double sum = 0, total = 0;
    for (uint32_t row = 0; row < csr->count; row++) {
        const struct quern_csr_row rated = quern_csr_row(csr, row);
        const double weight = quern_newcomer_weight(csr->lengths[row]);
        double values = 0, scores = 0;
        if (rated.count == 0) continue;
        for (size_t t = 0; t < rated.count; t++) {
            values += csr->values[csr->starts[row] + t];
            scores += biases[rated.others[t]];
        }
        sum += weight * (values - scores / scale) / (double)rated.count;
        total += weight;
    }
    return total > 0 ? (float)(sum / total) : 0;
}

/* A pair with an unknown id scores the data's mean plus the other's bias, and so gains one lift.
 * A known pair gains both, which the model's mean makes up for. */
static void lift_biases(struct quern_frame *frame, struct quern_run *run)
{
    const struct quern_chain *chain = frame->chain;
    struct quern_units *units = &run->problem.units;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        frame->lifts[side] = find_lift(chain, side, run->factors.biases[side], units->scale);
    const float unknown = frame->lifts[0] + frame->lifts[1] - score_of_newcomers(frame);
    run->spec.mean = units->mean = units->data_mean - unknown * units->scale;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        const struct quern_csr *csr = &chain->sides[side].ratings;
        for (uint32_t row = 0; row < csr->count; row++)
            run->factors.biases[side][row] +=
                (csr->lengths[row] ? frame->lifts[side] : unknown) * (float)units->scale;
    }
}

void quern_frame_factors(struct quern_frame *frame, const struct quern_chain *chain,
                         struct quern_run *run)
{
    const size_t last = chain->width - 1;
    find_frame(frame, chain, run->problem.units.scale);
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        for (uint32_t row = 0; row < chain->sides[side].ratings.count; row++) {
            float shifted[QUERN_MOST_WIDTH], *factors = quern_factors_row(&run->factors, side, row);
            quern_frame_row(frame, side, row, shifted);
            if (chain->sides[side].ratings.lengths[row] == 0) /* all of them are held out */
                memset(shifted, 0, chain->width * sizeof *shifted);
            for (size_t k = 0; k < chain->rank; k++)
                factors[k] = shifted[k] * frame->units[k];
            run->factors.biases[side][row] =
                (shifted[last] + quern_usual_period_bias(chain, side, row)) * frame->units[last];
        }
    lift_biases(frame, run);
}
