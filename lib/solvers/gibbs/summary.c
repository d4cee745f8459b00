#include "solvers/gibbs/summary.h"

#include "base/sizes.h"
#include "solvers/gibbs/frame.h"

#include <string.h>

enum { UNRATED_DRAWS = 60, UNRATED_BURN_IN = 20, SAMPLED_RATINGS = 64 /* of a row */ };

/* The penalties that come nearest to the priors, for folding into a model that has no posterior. */
static void set_penalties(const struct quern_chain *chain, quern_model_spec *spec)
{
    const double noise = chain->variances[QUERN_OF_NOISE];
    for (int side = 0; side < 2; side++) {
        const float *precisions = chain->sides[side].prior.precisions;
        double variances = 0;
        for (size_t k = 0; k < chain->rank; k++)
            variances += 1 / precisions[k];
        spec->shrink[side] = chain->rank ? noise * chain->rank / variances : 0;
        spec->bias_shrink[side] = noise * precisions[chain->width - 1];
    }
}

void quern_chain_to_factors(const struct quern_chain *chain, struct quern_run *run)
{
    struct quern_frame frame;
    quern_frame_factors(&frame, chain, run);
    set_penalties(chain, &run->spec);
}

/* Adds `times` a standardized row to a line of the model. */
static void add_line(const struct quern_frame *frame, float times, const float *row, float *line)
{
    const size_t rank = frame->chain->rank, last = frame->chain->width - 1;
    for (size_t k = 0; k < rank; k++)
        line[k] += times * row[k] * frame->units[k];
    line[rank] += times * row[last] * frame->units[last];
}

static void set_traits(const struct quern_frame *frame, quern_side which, float *traits)
{
    const struct quern_chain *chain = frame->chain;
    const struct quern_chain_side *side = &chain->sides[which];
    const struct quern_prior *paired = &chain->sides[!which].prior;
    for (uint32_t row = 0; row < side->ratings.count;
         row++, traits += quern_traits_width(chain->rank)) {
        traits[QUERN_TRAIT_NOISE] = side->mean_noise[row];
        traits[QUERN_TRAIT_OTHER_DAY] =
            -quern_usual_period_bias(chain, which, row) * frame->units[chain->width - 1];
        add_line(frame, 1, paired->mean_weights + ((size_t)paired->listed + row) * chain->width,
                 traits + QUERN_TRAIT_WEIGHTS);
    }
}

/* The variance of a newcomer's scores about those of a row of zeros, or else about those of its
 * mean under `prior`, which has these `features`. The side's rows must be in the frame. */
static float doubt_without_ratings(const struct quern_frame *frame, quern_side which,
                                   const struct quern_factors *factors,
                                   const struct quern_prior *prior,
                                   const struct quern_feature_rows *features)
{
    const struct quern_chain *chain = frame->chain;
    const struct quern_chain_side *side = &chain->sides[which];
    const struct quern_row_kernels *kernels = chain->row_kernels;
    double sum = 0, squares = 0, total = 0;
    for (uint32_t row = 0; row < side->ratings.count; row++) {
        const struct quern_csr_row rated = quern_csr_row(&side->ratings, row);
        const size_t count = quern_min(rated.count, SAMPLED_RATINGS);
        if (count == 0 || (prior && quern_feature_row(features, row).count == 0)) continue;
        const double weight = quern_newcomer_weight(side->ratings.lengths[row]) / (double)count;
        float miss[QUERN_MOST_WIDTH];
        memset(miss, 0, chain->width * sizeof *miss);
        if (prior) quern_prior_mean(prior, row, miss);
        kernels->blend(1, side->rows + row * chain->width, -1, miss, chain->width, miss);
        for (size_t t = 0; t < count; t++) {
            const float *other =
                quern_factors_row(factors, !which, rated.others[t * rated.count / count]);
            const double gap = miss[chain->width - 1] + kernels->dot(miss, other, chain->rank) /
                                                            sqrtf(frame->units[chain->width - 1]);
            sum += weight * gap;
            squares += weight * (gap * gap + side->mean_doubt[row]);
            total += weight;
        }
    }
    return total > 0 ? (float)fmax(squares / total - sum * sum / (total * total), 0) : 0;
}

static void set_doubts(const struct quern_frame *frame, quern_side which,
                       const struct quern_factors *factors, float *doubts)
{
    const struct quern_chain_side *side = &frame->chain->sides[which];
    double sums[QUERN_DOUBTS] = {0}, weights[QUERN_DOUBTS] = {0};
    for (uint32_t row = 0; row < side->ratings.count; row++) {
        const uint32_t count = side->ratings.lengths[row];
        sums[quern_doubt_class(count)] += count * (double)side->mean_doubt[row];
        weights[quern_doubt_class(count)] += count;
    }
    doubts[0] = doubts[QUERN_DOUBT_PLACED] =
        doubt_without_ratings(frame, which, factors, NULL, NULL);
    for (size_t i = 1; i < QUERN_DOUBT_PLACED; i++)
        doubts[i] = weights[i] > 0 ? (float)(sums[i] / weights[i]) : doubts[i - 1];
}

/* Adds to `line` what the features of a side's rows give on average, times `sign`. Rows count by
 * how much they are like a newcomer. */
static void add_usual_features(const struct quern_frame *frame, const struct quern_prior *prior,
                               const struct quern_feature_rows *features, float sign, float *line)
{
    float sum[QUERN_MOST_WIDTH] = {0};
    double total = 0;
    for (uint32_t row = 0; row < prior->count; row++) {
        const struct quern_feature_row own = quern_feature_row(features, row);
        const double weight = own.count ? quern_newcomer_weight(prior->lengths[row]) : 0;
        for (size_t i = 0; i < own.count; i++)
            frame->chain->row_kernels->blend(
                1, sum, (float)weight * own.values[i],
                prior->mean_weights + (QUERN_OWN_INPUTS + (size_t)own.features[i]) * prior->width,
                prior->width, sum);
        total += weight;
    }
    if (total > 0) add_line(frame, sign / (float)total, sum, line);
}

static void add_feature_lines(const struct quern_frame *frame, const struct quern_prior *prior,
                              float *lines)
{
    for (size_t input = QUERN_OWN_INPUTS; input < prior->listed; input++)
        add_line(frame, 1, prior->mean_weights + input * prior->width,
                 lines + (input - QUERN_OWN_INPUTS) * (frame->chain->rank + 1));
}

/* The chain's prior is that of a row whose bias lacks the product of its factors with the tilt. */
static void set_prior(const struct quern_frame *frame, quern_side side,
                      const struct quern_side_features *features, float *lines)
{
    const struct quern_chain *chain = frame->chain;
    const struct quern_prior *prior = &chain->sides[side].prior;
    const size_t line = chain->rank + 1, width = chain->width;
    const float *activity = prior->mean_weights + QUERN_INPUT_ACTIVITY * width;
    float row[QUERN_MOST_WIDTH] = {0}, *constant = lines + QUERN_LINE_CONSTANT * line;
    for (size_t k = 0; k < width; k++)
        row[k] = sqrtf(prior->mean_variances[k]);
    add_line(frame, 1, row, lines + QUERN_LINE_DEVIATIONS * line);
    add_line(frame, 1, frame->newcomers[!side], lines + QUERN_LINE_TILT * line);
    lines[QUERN_LINE_TILT * line + chain->rank] = 0;
    add_line(frame, 1, activity, lines + QUERN_LINE_ACTIVITY * line);

    float bias = frame->lifts[side];
    for (size_t k = 0; k < chain->rank; k++)
        bias += frame->newcomers[side][k] * frame->centres[!side][k];
    add_line(frame, 1, prior->mean_weights + QUERN_INPUT_CONSTANT * width, constant);
    add_line(frame, -prior->centre, activity, constant);
    add_line(frame, -1, frame->newcomers[side], constant);
    constant[chain->rank] += bias * frame->units[width - 1];
    if (!features) return;
    add_usual_features(frame, prior, features->rows, 1, lines + QUERN_LINE_NO_FEATURES * line);
    add_feature_lines(frame, prior, lines + QUERN_PRIOR_LINES * line);
}

/* The bias that rows placed by `lines` lack to match their ratings on average. */
static float placing_level(const struct quern_chain *chain, quern_side side,
                           const struct quern_side_features *features, const struct quern_run *run,
                           const float *lines)
{
    const struct quern_csr *csr = &chain->sides[side].ratings;
    const struct quern_row_kernels *kernels = chain->row_kernels;
    const struct quern_units *units = &run->problem.units;
    const size_t rank = chain->rank, line = rank + 1;
    const float *by_feature = lines + (QUERN_PRIOR_LINES + features->schema->count) * line;
    double sum = 0, total = 0;
    for (uint32_t row = 0; row < csr->count; row++) {
        const struct quern_feature_row own = quern_feature_row(features->rows, row);
        const struct quern_csr_row rated = quern_csr_row(csr, row);
        const double weight = quern_newcomer_weight(csr->lengths[row]);
        float placed[QUERN_MOST_WIDTH];
        double missed = 0;
        if (own.count == 0 || rated.count == 0) continue;
        memcpy(placed, lines + QUERN_LINE_UNRATED * line, line * sizeof *placed);
        for (size_t i = 0; i < own.count; i++)
            kernels->blend(1, placed, own.values[i], by_feature + own.features[i] * line, line,
                           placed);
        for (size_t t = 0; t < rated.count; t++)
            missed += csr->values[csr->starts[row] + t] * units->scale -
                      run->factors.biases[!side][rated.others[t]] -
                      kernels->dot(placed, quern_factors_row(&run->factors, !side, rated.others[t]),
                                   rank);
        sum += weight * (missed / (double)rated.count - placed[rank]);
        total += weight;
    }
    return (float)(units->data_mean - units->mean + (total > 0 ? sum / total : 0));
}

/* The chain's weights give a feature only what the paired ids leave unexplained. An id without
 * ratings needs others, so the final rows are regressed on the features alone. */
static quern_status set_unrated(const struct quern_frame *frame, quern_side which,
                                const struct quern_side_features *features,
                                const struct quern_run *run, struct quern_posterior_side *out,
                                quern_error *err)
{
    const struct quern_chain *chain = frame->chain;
    const struct quern_chain_side *side = &chain->sides[which];
    const struct quern_scan *data = &run->problem.data;
    const size_t line = chain->rank + 1;
    struct quern_prior prior;
    struct quern_carver carver = {0};
    float *state = NULL, *lines = out->prior;
    quern_status st;
    QUERN_TRY(quern_prior_init(&prior, &side->ratings, NULL, features, chain->rank, err));
    quern_prior_carve(&prior, &carver);
    QUERN_TRY(quern_carver_fill(&carver, &state, err));
    quern_prior_carve(&prior, &carver);
    quern_prior_start(&prior, 0.05F, 0.1F);
    for (uint32_t draw = 0; draw < UNRATED_DRAWS; draw++) {
        const struct quern_manner manner = {
            .share = draw < UNRATED_BURN_IN ? 1 : 1 / (float)(draw + 1 - UNRATED_BURN_IN),
            .lean = 0.5F};
        struct quern_dice dice = quern_chain_dice(chain, 0, which, draw);
        QUERN_TRY(quern_report(data->progress, data->progress_user, "weighing features", draw,
                               UNRATED_DRAWS, err));
        for (size_t strip = 0; strip < chain->width / QUERN_STRIP; strip++)
            quern_prior_draw(&prior, side->rows, &manner, strip, &dice);
    }
    add_usual_features(frame, &prior, features->rows, -1, lines + QUERN_LINE_UNRATED * line);
    add_feature_lines(frame, &prior, lines + (QUERN_PRIOR_LINES + features->schema->count) * line);
    const float level = placing_level(chain, which, features, run, lines);
    lines[QUERN_LINE_UNRATED * line + chain->rank] += level;
    lines[QUERN_LINE_USUAL * line + chain->rank] = level;
    const float doubt = doubt_without_ratings(frame, which, &run->factors, &prior, features->rows);
    if (doubt > 0) out->doubts[QUERN_DOUBT_PLACED] = doubt; /* else no row has features */
done:
    quern_prior_release(&prior);
    quern_free(state);
    return st;
}

static quern_status set_periods(const struct quern_frame *frame, struct quern_chain *chain,
                                struct quern_posterior *posterior, quern_error *err)
{
    struct quern_periods *periods = &chain->periods;
    QUERN_CHECK(QUERN_NEW(posterior->period_biases, 2 * periods->count, err));
    for (uint32_t user = 0; user < chain->sides[QUERN_USERS].ratings.count; user++) {
        const float usual = quern_usual_period_bias(chain, QUERN_USERS, user);
        for (uint64_t i = 2 * periods->starts[user]; i < 2 * periods->starts[user + 1]; i++)
            posterior->period_biases[i] =
                (chain->mean_period_biases[i] - usual) * frame->units[chain->width - 1];
    }
    posterior->period_starts = periods->starts;
    posterior->sittings = periods->sittings;
    periods->starts = NULL;
    periods->sittings = NULL;
    return QUERN_OK;
}

quern_status quern_chain_to_posterior(struct quern_chain *chain,
                                      const struct quern_side_features *const features[2],
                                      struct quern_run *run, quern_error *err)
{
    struct quern_frame frame;
    quern_frame_factors(&frame, chain, run);
    set_penalties(chain, &run->spec);
    QUERN_CHECK(QUERN_NEW(run->posterior, 1, err));
    for (int i = 0; i < QUERN_VARIANCES; i++)
        run->posterior->variances[i] = chain->mean_variances[i];
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        struct quern_posterior_side *out = &run->posterior->sides[side];
        const uint64_t rows = chain->sides[side].ratings.count;
        out->schema = features[side] ? features[side]->schema : NULL;
        QUERN_CHECK(QUERN_NEW(out->traits, rows * quern_traits_width(chain->rank), err));
        QUERN_CHECK(QUERN_NEW(out->prior, quern_prior_floats(out, chain->rank), err));
        for (uint32_t row = 0; row < rows; row++)
            quern_frame_row(&frame, side, row, chain->sides[side].rows + row * chain->width);
        set_traits(&frame, side, out->traits);
        set_doubts(&frame, side, &run->factors, out->doubts);
        set_prior(&frame, side, features[side], out->prior);
        if (features[side]) QUERN_CHECK(set_unrated(&frame, side, features[side], run, out, err));
    }
    return chain->periods.count ? set_periods(&frame, chain, run->posterior, err) : QUERN_OK;
}
