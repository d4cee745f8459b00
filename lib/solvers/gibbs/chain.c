#include "solvers/gibbs/chain.h"

#include "base/sizes.h"
#include "solvers/gibbs/row.h"

#include <string.h>

enum { TASK_RATINGS = 8192 };

/* Variances to start from. The factors' together explain a tenth of the ratings' or so. */
static const float FIRST_VARIANCES[QUERN_VARIANCES] = {0.5F, 0.05F, 0.03F};
static const float FIRST_FACTOR_VARIANCE = 0.05F, FIRST_BIAS_VARIANCE = 0.1F;

/* With less noise than this, floats could not factor a row's precision. */
static const double LEAST_VARIANCE = 1e-4;

static void carve_state(struct quern_chain *chain, struct quern_carver *carver)
{
    chain->variances = quern_carve(carver, QUERN_VARIANCES);
    chain->mean_variances = quern_carve(carver, QUERN_VARIANCES);
    chain->mean_overlap = quern_carve(carver, 1);
    chain->period_biases = quern_carve(carver, chain->periods.count);
    chain->mean_period_biases = quern_carve(carver, 2 * chain->periods.count);
    for (struct quern_chain_side *side = chain->sides; side < chain->sides + 2; side++) {
        const uint64_t count = side->ratings.count;
        side->rows = quern_carve(carver, count * chain->width);
        side->clarity = quern_carve(carver, count);
        side->deviations = quern_carve(carver, chain->width);
        side->centre = quern_carve(carver, chain->width);
        side->scatter = quern_carve(carver, chain->width);
        side->mean_rows = quern_carve(carver, count * chain->width);
        side->mean_noise = quern_carve(carver, count);
        side->mean_doubt = quern_carve(carver, count);
        quern_prior_carve(&side->prior, carver);
    }
}

/* All rows start as zeros, so the first items are drawn from their prior but for the biases. */
static void start(struct quern_chain *chain)
{
    memcpy(chain->variances, FIRST_VARIANCES, sizeof FIRST_VARIANCES);
    if (chain->periods.count == 0) chain->variances[QUERN_OF_DAYS] = 0;
    if (chain->periods.count == chain->periods.days) chain->variances[QUERN_OF_SITTINGS] = 0;
    const float of_factors = FIRST_FACTOR_VARIANCE * fminf(1, sqrtf(32 / (float)chain->width));
    for (struct quern_chain_side *side = chain->sides; side < chain->sides + 2; side++) {
        quern_prior_start(&side->prior, of_factors, FIRST_BIAS_VARIANCE);
        for (uint32_t row = 0; row < side->ratings.count; row++)
            side->clarity[row] = side->mean_noise[row] = 1;
    }
}

/* A row costs about as much as `width` ratings, besides its own. */
static quern_status cut_tasks(struct quern_chain_side *side, size_t width, quern_error *err)
{
    const struct quern_csr *csr = &side->ratings;
    const uint64_t most = (csr->starts[csr->count] + csr->count * width) / TASK_RATINGS + 1;
    QUERN_CHECK(QUERN_NEW(side->task_starts, most + 1, err));
    uint64_t cost = 0;
    for (uint32_t row = 0; row < csr->count; row++) {
        cost += csr->lengths[row] + width;
        if (cost < TASK_RATINGS && row + 1 < csr->count) continue;
        side->task_starts[++side->tasks] = row + 1;
        cost = 0;
    }
    return QUERN_OK;
}

quern_status quern_chain_init(struct quern_chain *chain,
                              const struct quern_side_features *const features[2], unsigned threads,
                              quern_error *err)
{
    chain->width = quern_round_up(chain->rank + 1, QUERN_STRIP);
    chain->kernels = QUERN_KERNELS_FOR(quern_isa_select(), quern_gibbs);
    chain->row_kernels = quern_row_kernels_select(chain->width);
    size_t longest = 0;
    for (quern_side which = QUERN_USERS; which <= QUERN_ITEMS; which++) {
        struct quern_chain_side *side = &chain->sides[which];
        QUERN_CHECK(cut_tasks(side, chain->width, err));
        QUERN_CHECK(quern_prior_init(&side->prior, &side->ratings, &chain->sides[!which].ratings,
                                     features[which], chain->rank, err));
        for (uint32_t row = 0; row < side->ratings.count; row++) {
            longest = quern_max(longest, side->ratings.lengths[row]);
            if (which == QUERN_USERS) chain->ratings += side->ratings.lengths[row];
        }
    }
    struct quern_carver carver = {0};
    carve_state(chain, &carver);
    chain->state_count = carver.used;
    QUERN_CHECK(quern_carver_fill(&carver, &chain->state, err));
    carve_state(chain, &carver);
    start(chain);
    QUERN_CHECK(QUERN_NEW(chain->spaces, threads, err));
    chain->space_count = threads;
    for (unsigned i = 0; i < threads; i++)
        QUERN_CHECK(quern_row_space_init(&chain->spaces[i], chain->width, longest, err));
    return QUERN_OK;
}

void quern_chain_release(struct quern_chain *chain)
{
    for (struct quern_chain_side *side = chain->sides; side < chain->sides + 2; side++) {
        quern_csr_release(&side->ratings);
        quern_prior_release(&side->prior);
        quern_free(side->task_starts);
    }
    for (unsigned i = 0; i < chain->space_count; i++)
        quern_free(chain->spaces[i].block);
    quern_free(chain->spaces);
    quern_free(chain->state);
    quern_periods_release(&chain->periods);
    *chain = (struct quern_chain){0};
}

/* One side's rows, and beside them the other side's prior. Each depends only on the other side's
 * rows, and the prior, which has few tasks and long ones, need not hold up the threads. */
struct half {
    const struct quern_chain *chain;
    const struct quern_sweep *sweep;
    quern_side side;
    uint64_t strips;
    struct quern_row_sums *sums; /* one for each task of rows */
    float *moments;              /* theirs */
};

static quern_status run_task(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct half *half = context;
    const struct quern_chain *chain = half->chain;
    const struct quern_sweep *sweep = half->sweep;
    const struct quern_chain_side *own = &chain->sides[half->side];
    const struct quern_chain_side *other = &chain->sides[!half->side];
    struct quern_dice dice = quern_chain_dice(chain, sweep->number, half->side, task);
    if (task < half->strips) {
        quern_prior_draw(&other->prior, other->rows, &sweep->manner, task, &dice);
        return QUERN_OK;
    }
    task -= half->strips;
    const struct quern_row_draw draw = {chain, half->side, &sweep->manner, &chain->spaces[worker],
                                        &dice};
    struct quern_row_sums sums = {.moments = half->moments + task * 2 * chain->width};
    memset(sums.moments, 0, 2 * chain->width * sizeof(float));
    for (uint32_t row = own->task_starts[task]; row < own->task_starts[task + 1]; row++)
        if (own->ratings.lengths[row] > 0) quern_row_draw(&draw, row, &sums);
    half->sums[task] = sums;
    return quern_report(worker == 0 ? sweep->data->progress : NULL, sweep->data->progress_user,
                        half->side == QUERN_USERS ? "drawing users" : "drawing items",
                        own->task_starts[task + 1], own->ratings.count, err);
}

static void add_up(const struct half *half, struct quern_row_sums *total)
{
    const struct quern_chain *chain = half->chain;
    const struct quern_chain_side *own = &chain->sides[half->side];
    const double ratings = (double)quern_max(chain->ratings, 1);
    *total = (struct quern_row_sums){0};
    for (const struct quern_row_sums *part = half->sums; part < half->sums + own->tasks; part++) {
        total->errors += part->errors;
        for (int i = 0; i < QUERN_VARIANCES; i++)
            total->squares[i] += part->squares[i];
    }
    for (size_t k = 0; k < chain->rank; k++) {
        double sum = 0, squares = 0;
        for (uint32_t task = 0; task < own->tasks; task++) {
            sum += half->sums[task].moments[k];
            squares += half->sums[task].moments[chain->width + k];
        }
        own->centre[k] = (float)(sum / ratings);
        own->scatter[k] = (float)fmax(squares / ratings - sum * sum / (ratings * ratings), 0);
    }
}

static quern_status draw_side(const struct quern_chain *chain, const struct quern_sweep *sweep,
                              quern_side side, struct quern_row_sums *total, quern_error *err)
{
    const struct quern_chain_side *own = &chain->sides[side];
    const bool first = sweep->number == 1 && side == QUERN_ITEMS; /* there are no users yet */
    struct half half = {chain, sweep, side, first ? 0 : chain->width / QUERN_STRIP};
    quern_status st;
    for (size_t k = 0; k < chain->width; k++)
        own->deviations[k] =
            k < chain->rank || k + 1 == chain->width ? 1 / sqrtf(own->prior.precisions[k]) : 0;
    QUERN_TRY(QUERN_NEW(half.sums, own->tasks, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(half.moments, 2 * chain->width * own->tasks, err));
    QUERN_TRY(
        quern_workers_for(sweep->data->workers, half.strips + own->tasks, run_task, &half, err));
    add_up(&half, total);
done:
    quern_free(half.sums);
    quern_free(half.moments);
    return st;
}

static void draw_variances(const struct quern_chain *chain, const struct quern_sweep *sweep,
                           const struct quern_row_sums *sums)
{
    const double counts[QUERN_VARIANCES] = {(double)chain->ratings, (double)chain->periods.days,
                                            (double)chain->periods.count};
    const double rates[QUERN_VARIANCES] = {0.1, 0.01, 0.01}; /* of the precisions' gamma priors */
    struct quern_dice dice = quern_chain_dice(chain, sweep->number, QUERN_ITEMS + 1, 0);
    for (int i = 0; i < QUERN_VARIANCES; i++) {
        if (chain->variances[i] > 0 && !sweep->manner.holds_variances) {
            double rate = rates[i] + sums->squares[i] / 2;
            double precision = quern_dice_gamma(&dice, 1 + counts[i] / 2, rate);
            chain->variances[i] = (float)fmax(1 / precision, LEAST_VARIANCE);
        }
        quern_average(&chain->mean_variances[i], chain->variances[i], &sweep->manner);
    }
}

quern_status quern_chain_sweep(struct quern_chain *chain, const struct quern_sweep *sweep,
                               double *error, quern_error *err)
{
    struct quern_row_sums sums;
    QUERN_CHECK(draw_side(chain, sweep, QUERN_ITEMS, &sums, err));
    QUERN_CHECK(draw_side(chain, sweep, QUERN_USERS, &sums, err));
    draw_variances(chain, sweep, &sums);
    quern_average(chain->mean_overlap,
                  chain->row_kernels->dot(chain->sides[QUERN_USERS].centre,
                                          chain->sides[QUERN_ITEMS].centre, chain->width),
                  &sweep->manner);
    *error = sums.errors / (double)quern_max(chain->ratings, 1);
    return QUERN_OK;
}
