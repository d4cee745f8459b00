#include "solvers/biases.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

struct total {
    double sum, count;
};

/* For each id of one side, the total of its standardized targets less the other side's biases. */
struct residuals {
    const struct quern_problem *problem;
    struct quern_scan scan;
    const float *other_biases;
    struct total *totals;
    double *squares; /* per chunk, so that their sum has one order */
    uint32_t count;
};

static quern_status add_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                              unsigned worker, quern_error *err)
{
    (void)worker, (void)err;
    const struct residuals *residuals = context;
    const struct quern_units units = residuals->problem->units;
    const bool by_user = residuals->scan.side == QUERN_USERS;
    const uint32_t *ids = by_user ? chunk->users : chunk->items;
    const uint32_t *others = by_user ? chunk->items : chunk->users;
    const float *other_biases = residuals->other_biases, *values = chunk->values;
    const double inverse_scale = 1 / units.scale;
    struct total *totals = residuals->totals;
    double squares = 0;
    for (uint32_t k = 0; k < chunk->count; k++) {
        double target =
            units.binary ? units.targets[values[k] >= units.threshold] : values[k] - units.mean;
        double residual = (target - other_biases[others[k]]) * inverse_scale;
        totals[ids[k]].sum += residual;
        totals[ids[k]].count++;
        squares += residual * residual;
    }
    residuals->squares[index] = squares;
    return QUERN_OK;
}

static quern_status residuals_init(struct residuals *residuals, const struct quern_problem *problem,
                                   quern_error *err)
{
    const quern_ratings_info *info = problem->info;
    *residuals = (struct residuals){.problem = problem, .scan = problem->data};
    QUERN_CHECK(QUERN_NEW_ALIGNED(residuals->totals, quern_max(info->users, info->items), err));
    return QUERN_NEW(residuals->squares, problem->data.ratings->chunk_count, err);
}

static void residuals_release(struct residuals *residuals)
{
    quern_free(residuals->totals);
    quern_free(residuals->squares);
}

static quern_status residuals_gather(struct residuals *residuals, quern_side side,
                                     float *const biases[2], quern_error *err)
{
    const struct quern_problem *problem = residuals->problem;
    const bool some_users = side == QUERN_USERS && residuals->scan.user_blocks > 0;
    residuals->scan.side = side;
    residuals->other_biases = biases[!side];
    residuals->count = some_users ? problem->grid.starts[side][residuals->scan.user_blocks]
                                  : quern_id_count(problem->info, side);
    memset(residuals->totals, 0, residuals->count * sizeof *residuals->totals);
    return quern_scan_run(&residuals->scan, "fitting biases", add_chunk, residuals, err);
}

/* An id with n ratings gets their sum over (1 + l2) n + shrink. */
static void residuals_apply(const struct residuals *residuals, double l2, double shrink,
                            const uint32_t *earlier, float *biases)
{
    const struct quern_units *units = &residuals->problem->units;
    /* One Newton step overshoots where a class is rare. */
    const double limit = units->binary ? 4 : INFINITY;
    for (uint32_t i = 0; i < residuals->count; i++) {
        const struct total total = residuals->totals[i];
        if (total.count == 0 || (earlier && earlier[i] != QUERN_NO_INDEX)) continue;
        const double bias = total.sum / ((1 + l2) * total.count + shrink);
        biases[i] = (float)((fabs(bias) > limit ? copysign(limit, bias) : bias) * units->scale);
    }
}

/* One of MacKay's updates for `side`. freedom[] holds each side's effective number of biases. */
static void weigh_evidence(const struct residuals *residuals, quern_side side, double freedom[2],
                           struct quern_bias_evidence *evidence)
{
    double squares = 0, bias_squares = 0, ratings = 0;
    freedom[side] = 0;
    for (uint64_t i = 0; i < residuals->scan.ratings->chunk_count; i++)
        squares += residuals->squares[i];
    for (uint32_t i = 0; i < residuals->count; i++) {
        const struct total total = residuals->totals[i];
        if (total.count == 0) continue;
        const double weight = 1 / (total.count + evidence->shrink[side]), bias = total.sum * weight;
        ratings += total.count;
        freedom[side] += total.count * weight;
        bias_squares += bias * bias;
        squares -= bias * (2 * total.sum - total.count * bias);
    }
    const double variance =
        fmax(squares, 0) / fmax(ratings - freedom[0] - freedom[1], ratings / 10);
    evidence->noise = sqrt(variance);
    evidence->shrink[side] = fmax(fmin(variance * freedom[side] / bias_squares, 1000), 0.1);
}

quern_status quern_biases_study(const struct quern_problem *problem, uint32_t user_blocks,
                                struct quern_bias_evidence *out, quern_error *err)
{
    enum { ROUNDS = 3, UPDATES = 3 };
    struct residuals residuals;
    float *biases[2] = {NULL, NULL};
    double freedom[2] = {0, 0};
    quern_status st;
    *out = (struct quern_bias_evidence){{5, 5}, 1};
    QUERN_TRY(residuals_init(&residuals, problem, err));
    residuals.scan.user_blocks = user_blocks;
    QUERN_TRY(QUERN_NEW(biases[QUERN_USERS], problem->info->users, err));
    QUERN_TRY(QUERN_NEW(biases[QUERN_ITEMS], problem->info->items, err));
    for (int pass = 0; pass < 2 * ROUNDS; pass++) {
        const quern_side side = pass % 2 == 0 ? QUERN_ITEMS : QUERN_USERS;
        QUERN_TRY(residuals_gather(&residuals, side, biases, err));
        for (int update = 0; update < UPDATES; update++)
            weigh_evidence(&residuals, side, freedom, out);
        residuals_apply(&residuals, 0, out->shrink[side], NULL, biases[side]);
    }
done:
    quern_free(biases[QUERN_USERS]);
    quern_free(biases[QUERN_ITEMS]);
    residuals_release(&residuals);
    return st;
}

quern_status quern_biases_solve(const struct quern_problem *problem,
                                const quern_train_options *settled, float *const biases[2],
                                quern_error *err)
{
    const double curvature = problem->units.curvature;
    struct residuals residuals;
    quern_status st;
    QUERN_TRY(residuals_init(&residuals, problem, err));
    for (int pass = 0; pass < 2 * settled->bias_rounds; pass++) {
        const quern_side side = pass % 2 == 0 ? QUERN_ITEMS : QUERN_USERS;
        QUERN_TRY(residuals_gather(&residuals, side, biases, err));
        residuals_apply(&residuals, settled->bias_l2[side] / curvature,
                        settled->bias_shrink[side] / curvature, problem->rows.earlier[side],
                        biases[side]);
    }
done:
    residuals_release(&residuals);
    return st;
}
