/* The factors that a run starts from. */
#include "base/random.h"
#include "base/sizes.h"
#include "model/model.h"
#include "solvers/biases.h"
#include "solvers/run.h"

#include <math.h>
#include <string.h>

enum { ROWS_PER_TASK = 4096 };

/* Factors are uniform between `low` and `low + width`. */
struct scatter {
    const struct quern_scan *data;
    const struct quern_factors *factors;
    quern_side side;
    uint64_t seed;
    float low, width;
};

static quern_status scatter_rows(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct scatter scatter = *(const struct scatter *)context;
    const struct quern_factors factors = *scatter.factors;
    struct quern_random random = quern_random_stream(scatter.seed, 2 * task + scatter.side);
    const uint64_t end = quern_min((task + 1) * ROWS_PER_TASK, factors.count[scatter.side]);
    if (worker == 0)
        QUERN_CHECK(quern_report(scatter.data->progress, scatter.data->progress_user,
                                 "starting factors", end, factors.count[scatter.side], err));
    for (uint64_t index = task * ROWS_PER_TASK; index < end; index++) {
        float *row = quern_factors_row(&factors, scatter.side, (uint32_t)index);
        for (size_t f = 0; f < factors.rank; f += 4) { /* the stride leaves room for all four */
            const uint64_t bits = quern_random_next(&random);
            uint16_t draws[4];
            memcpy(draws, &bits, sizeof draws);
            for (size_t d = 0; d < 4; d++)
                row[f + d] = scatter.low + scatter.width * ((float)draws[d] * 0x1p-16F);
        }
        for (size_t f = factors.rank; f < factors.stride; f++)
            row[f] = 0;
        factors.biases[scatter.side][index] = 0;
    }
    return QUERN_OK;
}

static quern_status scatter_side(const struct quern_problem *problem,
                                 const quern_train_options *settled,
                                 const struct quern_factors *factors, quern_side side,
                                 quern_error *err)
{
    const double width = sqrt(12 * problem->units.scale) * settled->deviation;
    /* Factors that must supply a positive mean learn it sooner, and better, from one side of 0. */
    const bool supply_mean =
        settled->no_mean && !problem->units.binary && problem->units.data_mean > 0;
    struct scatter scatter = {&problem->data,
                              factors,
                              side,
                              settled->seed,
                              settled->nonnegative || supply_mean ? 0 : (float)(-width / 2),
                              (float)width};
    return quern_workers_for(problem->data.workers,
                             quern_div_up(factors->count[side], ROWS_PER_TASK), scatter_rows,
                             &scatter, err);
}

static quern_status copy_earlier(const struct quern_problem *problem,
                                 const quern_train_options *settled,
                                 const struct quern_factors *factors, quern_side side,
                                 quern_error *err)
{
    const quern_model *model = settled->from;
    const struct quern_rows *rows = &problem->rows;
    const uint32_t own = quern_id_count(problem->info, side);
    quern_model_rows earlier;
    QUERN_CHECK(
        quern_model_view(model, side, 0, quern_model_ids(model, side)->count, &earlier, err));
    for (uint32_t i = 0, next_carried = 0; i < factors->count[side]; i++) {
        if (i % QUERN_ROWS_PER_REPORT == 0)
            QUERN_CHECK(quern_report(problem->data.progress, problem->data.progress_user,
                                     "copying factors", i, factors->count[side], err));
        while (i >= own && !rows->carried[side][next_carried])
            next_carried++;
        const uint32_t index = i < own ? rows->earlier[side][i] : next_carried++;
        if (index == QUERN_NO_INDEX) continue;
        float *row = quern_factors_row(factors, side, i);
        for (uint32_t f = 0; f < factors->rank; f++) {
            const float factor = earlier.factors[index * earlier.stride + f];
            row[f] = settled->nonnegative && factor < 0 ? 0 : factor;
        }
        if (settled->biases) factors->biases[side][i] = earlier.biases[index];
    }
    return QUERN_OK;
}

/* The best bias alone is the logarithm of an item's popularity. */
static void start_from_popularity(const struct quern_problem *problem, double skew, float *biases)
{
    const uint32_t *earlier = problem->rows.earlier[QUERN_ITEMS];
    const quern_ratings_info *info = problem->info;
    const double weight = fmax(skew, 1) * info->items / (double)info->count;
    for (uint32_t i = 0; i < info->items; i++)
        if (!earlier || earlier[i] == QUERN_NO_INDEX)
            biases[i] = (float)log1p(weight * problem->counts[QUERN_ITEMS][i]);
}

quern_status quern_start_factors(const struct quern_run *run, quern_error *err)
{
    const struct quern_problem *problem = &run->problem;
    const quern_train_options *settled = &run->settled;
    const struct quern_factors *factors = &run->factors;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        QUERN_CHECK(scatter_side(problem, settled, factors, side, err));
        if (settled->from) QUERN_CHECK(copy_earlier(problem, settled, factors, side, err));
    }
    if (!settled->biases || settled->bias_rounds == 0) return QUERN_OK;
    if (!quern_loss_ranks(settled->loss))
        return quern_biases_solve(problem, settled, factors->biases, err);
    start_from_popularity(problem, settled->rival_skew, factors->biases[QUERN_ITEMS]);
    return QUERN_OK;
}
