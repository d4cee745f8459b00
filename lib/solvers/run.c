#include "solvers/run.h"

#include "base/machine.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <math.h>

const struct quern_solver_table *quern_solver_table(quern_solver solver)
{
#define TABLE(number, name) [number] = &quern_##name##_solver,
    static const struct quern_solver_table *const tables[] = {QUERN_SOLVERS(TABLE)};
    return tables[solver];
}

/* Negative samples are drawn by the items' popularity, and the biases start from it. The file's own
 * counts would thus give away which items the held-out ratings have. */
static quern_status count_the_sample(struct quern_run *run, quern_error *err)
{
    struct quern_problem *problem = &run->problem;
    struct quern_scan scan = problem->data;
    for (scan.side = QUERN_USERS; scan.side <= QUERN_ITEMS; scan.side++) {
        uint32_t **counts = &run->sample_counts[scan.side];
        QUERN_CHECK(QUERN_NEW(*counts, quern_id_count(problem->info, scan.side), err));
        QUERN_CHECK(quern_scan_count(&scan, *counts, NULL, err));
        problem->counts[scan.side] = *counts;
    }
    uint64_t total = 0;
    for (uint32_t item = 0; item < problem->info->items; item++)
        total += problem->counts[QUERN_ITEMS][item];
    run->sample_info = *problem->info;
    run->sample_info.count = quern_max(total, 1);
    problem->info = &run->sample_info;
    return QUERN_OK;
}

static quern_model_spec spec_of(const struct quern_problem *problem,
                                const quern_train_options *settled)
{
    const struct quern_units *units = &problem->units;
    quern_model_spec spec = {.size = sizeof spec,
                             .rank = (uint32_t)settled->rank,
                             .loss = settled->loss,
                             .solver = settled->solver,
                             .biases = settled->biases,
                             .nonnegative = settled->nonnegative,
                             .clip = settled->clip,
                             .mean = units->mean,
                             .data_mean = units->data_mean,
                             .scale = units->scale,
                             .min = units->min,
                             .max = units->max,
                             .threshold = isnan(settled->threshold) ? 0 : settled->threshold,
                             .confidence = settled->confidence,
                             .rival_skew = settled->rival_skew,
                             .seed = settled->seed,
                             .ratings = problem->info->count};
    for (int side = 0; side < 2; side++) {
        spec.l2[side] = settled->l2[side];
        spec.shrink[side] = settled->shrink[side];
        spec.l1[side] = settled->l1[side];
        spec.bias_l2[side] = settled->bias_l2[side];
        spec.bias_shrink[side] = settled->bias_shrink[side];
    }
    return spec;
}

quern_status quern_run_init(struct quern_run *run, const struct quern_solver_table *solver,
                            const struct quern_problem *problem, const quern_train_options *settled,
                            const struct quern_sample *sample, quern_error *err)
{
    *run = (struct quern_run){.solver = solver,
                              .problem = *problem,
                              .settled = *settled,
                              .spec = spec_of(problem, settled),
                              .deadline = INFINITY};
    run->problem.data.sample = *sample;
    const uint32_t rank = run->spec.rank, *rows = problem->rows.count;
    QUERN_CHECK(quern_require_memory(quern_mul(2, quern_factors_bytes(rank, rows)),
                                     "training a model of this rank", err));
    QUERN_CHECK(quern_factors_alloc(&run->factors, rank, rows, err));
    if (sample->folds > 0 && quern_loss_traits(settled->loss)->samples_negatives)
        QUERN_CHECK(count_the_sample(run, err));
    QUERN_CHECK(quern_start_factors(run, err));
    return solver->start ? solver->start(run, err) : QUERN_OK;
}

static void free_state(struct quern_run *run)
{
    if (run->state) run->solver->free(run);
    run->state = NULL;
}

void quern_run_release(struct quern_run *run)
{
    free_state(run);
    quern_factors_release(&run->factors);
    quern_posterior_free(run->posterior);
    quern_free(run->sample_counts[QUERN_USERS]);
    quern_free(run->sample_counts[QUERN_ITEMS]);
}

quern_status quern_run_epoch(struct quern_run *run, uint32_t planned, quern_epoch *report,
                             quern_error *err)
{
    *report = (quern_epoch){
        .size = sizeof *report, .epoch = ++run->epochs, .epochs = planned, .valid_loss = NAN};
    QUERN_CHECK(run->solver->epoch(run, report, err));
    if (!(report->train_loss < run->solver->hopeless_loss))
        return QUERN_FAIL(err, QUERN_EDIVERGED, "training on %s diverged in epoch %" PRIu32 ": %s",
                          quern_problem_name(&run->problem), run->epochs, run->solver->remedy);
    report->train_loss =
        report->updates == 0
            ? NAN
            : quern_reported_loss(&run->problem.units, run->spec.loss, report->train_loss);
    return QUERN_OK;
}

void quern_run_show(struct quern_run *run)
{
    if (run->solver->show) run->solver->show(run);
}

static bool is_out_of_time(const struct quern_run *run)
{
    return run->epochs > 1 && quern_seconds() >= run->deadline;
}

bool quern_run_may_go_on(const quern_progress *progress, void *user)
{
    const struct quern_run *run = user;
    const struct quern_scan *data = &run->problem.data;
    return !is_out_of_time(run) &&
           (!data->progress || data->progress(progress, data->progress_user));
}

quern_status quern_run_excuse(const struct quern_run *run, quern_status status)
{
    return status == QUERN_ECANCELLED && is_out_of_time(run) ? QUERN_OK : status;
}

quern_status quern_run_finish(struct quern_run *run, quern_error *err)
{
    if (run->solver->finish) QUERN_CHECK(run->solver->finish(run, err));
    free_state(run);
    return QUERN_OK;
}

struct quern_sgd_model quern_kernel_model(const struct quern_run *run,
                                          const struct quern_factors *factors)
{
    const quern_train_options *settled = &run->settled;
    const struct quern_units *units = &run->problem.units;
    const double factor_scale = sqrt(units->scale);
    return (struct quern_sgd_model){
        .rows = {factors->rows[QUERN_USERS], factors->rows[QUERN_ITEMS]},
        .biases = {factors->biases[QUERN_USERS], factors->biases[QUERN_ITEMS]},
        .stride = factors->stride,
        .rank = factors->rank,
        .batch_size = settled->batch_size,
        .keep_period = 1,
        .loss = settled->loss,
        .mean = (float)units->mean,
        .inverse_scale = (float)(1 / units->scale),
        .threshold = (float)settled->threshold,
        .least_score = (float)(run->problem.info->mean / 1000),
        .l1 = {(float)(settled->l1[QUERN_USERS] * factor_scale),
               (float)(settled->l1[QUERN_ITEMS] * factor_scale)},
        .nonnegative = settled->nonnegative};
}
