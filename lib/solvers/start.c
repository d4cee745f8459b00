/* The factors that a run starts from. */
#include "base/random.h"
#include "base/sizes.h"
#include "model/model.h"
#include "solvers/biases.h"
#include "solvers/run.h"

#include <math.h>
#include <string.h>

enum { ROWS_PER_TASK = 4096 };

struct scatter {
    const struct quern_run *run;
    quern_side side;
};

/* Factors are uniform about 0, or from 0 up. */
static quern_status scatter_rows(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct quern_run *run = ((const struct scatter *)context)->run;
    const quern_side side = ((const struct scatter *)context)->side;
    const struct quern_units *units = &run->problem.units;
    const struct quern_factors factors = run->factors;
    const float width = (float)(sqrt(12 * units->scale) * run->settled.deviation);
    /* Factors that must supply a positive mean learn it sooner, and better, from one side of 0. */
    const bool supply_mean = run->settled.no_mean && !units->binary && units->data_mean > 0;
    const float low = run->settled.nonnegative || supply_mean ? 0 : -width / 2;
    struct quern_random random = quern_random_stream(run->settled.seed, 2 * task + side);
    const uint64_t end = quern_min((task + 1) * ROWS_PER_TASK, factors.count[side]);
    if (worker == 0)
        QUERN_CHECK(quern_report(run->problem.data.progress, run->problem.data.progress_user,
                                 "starting factors", end, factors.count[side], err));
    for (uint64_t index = task * ROWS_PER_TASK; index < end; index++) {
        float *row = quern_factors_row(&factors, side, (uint32_t)index);
        for (size_t f = 0; f < factors.rank; f += 4) { /* the stride leaves room for all four */
            const uint64_t bits = quern_random_next(&random);
            uint16_t draws[4];
            memcpy(draws, &bits, sizeof draws);
            for (size_t d = 0; d < 4; d++)
                row[f + d] = low + width * ((float)draws[d] * 0x1p-16F);
        }
        for (size_t f = factors.rank; f < factors.stride; f++)
            row[f] = 0;
        factors.biases[side][index] = 0;
    }
    return QUERN_OK;
}

static quern_status copy_earlier(const struct quern_run *run, quern_side side, quern_error *err)
{
    const struct quern_problem *problem = &run->problem;
    const struct quern_factors *factors = &run->factors;
    const quern_model *model = run->settled.from;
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
            row[f] = run->spec.nonnegative && factor < 0 ? 0 : factor;
        }
        if (run->spec.biases) factors->biases[side][i] = earlier.biases[index];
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
        const uint64_t tasks = quern_div_up(factors->count[side], ROWS_PER_TASK);
        QUERN_CHECK(quern_workers_for(problem->data.workers, tasks, scatter_rows,
                                      &(struct scatter){run, side}, err));
        if (settled->from) QUERN_CHECK(copy_earlier(run, side, err));
    }
    if (!settled->biases || settled->bias_rounds == 0) return QUERN_OK;
    if (!quern_loss_ranks(settled->loss))
        return quern_biases_solve(problem, settled, factors->biases, err);
    start_from_popularity(problem, settled->rival_skew, factors->biases[QUERN_ITEMS]);
    return QUERN_OK;
}
