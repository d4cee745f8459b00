/* Gibbs sampling as a solver: each epoch is a sweep, and the model is the average of the sweeps. */
#include "base/machine.h"
#include "base/sizes.h"
#include "solvers/defaults.h"
#include "solvers/gibbs/summary.h"

#include <string.h>

/* The first sweeps hold the variances, which factors that have learned nothing would collapse. */
enum { WARM_SWEEPS = 5, SWEEPS_PER_ALIGNMENT = 4 };

struct gibbs {
    struct quern_chain chain;
    struct quern_aligned_features aligned[2];
    struct quern_side_features own_features[2];
    const struct quern_side_features *features[2]; /* NULL for a side without any */
};

/* A coordinate that the data does not need fades away, so the rank is a matter of time. */
static quern_status choose_defaults(const struct quern_problem *problem,
                                    quern_train_options *options, quern_error *err)
{
    if (problem->info->implicit && problem->info->min == problem->info->max)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has no ratings to predict, only what was chosen; use `purpose=lists`",
                          quern_problem_name(problem));
    const double ratings = (double)problem->info->count;
    const double rows = (double)problem->info->users + problem->info->items;
    quern_settle_integer(&options->rank, ratings < 6 * rows ? 15 : ratings < 100 * rows ? 31 : 63);
    /* Small sets get more sweeps: they cost little, and rows with few ratings mix slowly. Many
     * more would let the factors of very sparse data drift into imitating its noise. */
    const double cost = (ratings + 30 * rows) * fmax(options->rank + 1, 16) / 32;
    quern_settle_integer(&options->epochs, (int32_t)fmax(60, fmin(10 * floor(8e6 / cost), 250)));
    options->schedule = QUERN_SCHEDULE_STRATA; /* in that it keeps the same promise */
    return QUERN_OK;
}

static quern_status require_memory(const struct quern_run *run, quern_error *err)
{
    enum { STATE_ROWS = 5, MODEL_ROWS = 4 }; /* for each id */
    const quern_ratings_info *info = run->problem.info;
    const uint64_t rows = (uint64_t)info->users + info->items;
    const uint64_t row_bytes = quern_round_up(run->spec.rank + 1, QUERN_STRIP) * sizeof(float);
    return quern_require_memory(quern_add(quern_mul(info->count, info->timed ? 28 : 16),
                                          quern_mul(rows, (STATE_ROWS + MODEL_ROWS) * row_bytes)),
                                "Gibbs sampling", err);
}

static quern_status gather_side(const struct quern_run *run, quern_side side, quern_error *err)
{
    struct gibbs *gibbs = run->state;
    const struct quern_scan *data = &run->problem.data;
    const struct quern_csr_request request = {.data = data->ratings,
                                              .side = side,
                                              .sample = data->sample,
                                              .values = true,
                                              .progress = data->progress,
                                              .progress_user = data->progress_user};
    struct quern_csr *csr = &gibbs->chain.sides[side].ratings;
    QUERN_CHECK(quern_csr_gather(csr, &request, data->workers, err));
    const double mean = run->problem.units.data_mean, inverse = 1 / run->problem.units.scale;
    for (uint32_t row = 0; row < csr->count; row++)
        for (uint64_t at = csr->starts[row]; at < csr->starts[row] + csr->lengths[row]; at++)
            csr->values[at] = (float)((csr->values[at] - mean) * inverse);

    const quern_features *features = run->settled.features[side];
    if (!features) return QUERN_OK;
    gibbs->own_features[side] =
        (struct quern_side_features){&features->schema, &gibbs->aligned[side].rows};
    gibbs->features[side] = &gibbs->own_features[side];
    return quern_features_align(features, &features->rows, quern_ratings_ids(data->ratings, side),
                                &gibbs->aligned[side], err);
}

static quern_status start(struct quern_run *run, quern_error *err)
{
    struct gibbs *gibbs;
    QUERN_CHECK(require_memory(run, err));
    QUERN_CHECK(QUERN_NEW(gibbs, 1, err));
    run->state = gibbs;
    struct quern_chain *chain = &gibbs->chain;
    chain->rank = run->spec.rank;
    chain->seed = run->spec.seed;
    QUERN_CHECK(gather_side(run, QUERN_USERS, err));
    QUERN_CHECK(gather_side(run, QUERN_ITEMS, err));
    const struct quern_csr *ratings[2] = {&chain->sides[0].ratings, &chain->sides[1].ratings};
    QUERN_CHECK(quern_periods_find(&chain->periods, &run->problem.data, ratings, err));
    return quern_chain_init(chain, gibbs->features, quern_workers_count(run->problem.data.workers),
                            err);
}

/* A sweep counts in proportion to its number. That forgets the start with no burn-in to choose, so
 * the run can end after any sweep. Overrelaxation grows as the chain settles. */
static struct quern_manner manner_of(uint32_t sweep)
{
    if (sweep <= WARM_SWEEPS) return (struct quern_manner){.share = 1, .holds_variances = true};
    const float settled = (float)(sweep - WARM_SWEEPS);
    return (struct quern_manner){.share = 2 / (settled + 1),
                                 .lean = 0.85F * (settled + 10) / (settled + 20)};
}

static quern_status run_epoch(struct quern_run *run, quern_epoch *report, quern_error *err)
{
    struct gibbs *gibbs = run->state;
    struct quern_scan data = run->problem.data;
    /* A sweep that is cut short does no harm once it is a small part of the averages. */
    if (run->epochs > 2 * WARM_SWEEPS) {
        data.progress = quern_run_may_go_on;
        data.progress_user = run;
    }
    const struct quern_sweep sweep = {run->epochs, manner_of(run->epochs), &data};
    const double began = quern_seconds();
    double error;
    const quern_status st = quern_chain_sweep(&gibbs->chain, &sweep, &error, err);
    report->update = quern_seconds() - began;
    if (st != QUERN_OK) return data.progress_user == run ? quern_run_excuse(run, st) : st;
    report->updates = gibbs->chain.ratings;
    report->train_loss = error / 2;
    if (sweep.number > WARM_SWEEPS && sweep.number % SWEEPS_PER_ALIGNMENT == 0)
        QUERN_CHECK(quern_chain_align(&gibbs->chain, data.workers, err));
    report->update = quern_seconds() - began;
    return QUERN_OK;
}

static void show(struct quern_run *run)
{
    quern_chain_to_factors(&((struct gibbs *)run->state)->chain, run);
}

/* Of the features, as a whole number that a double holds. */
static double fingerprint(const struct quern_chain *chain)
{
    uint64_t hash = 0;
    for (const struct quern_chain_side *side = chain->sides; side < chain->sides + 2; side++) {
        const struct quern_prior *prior = &side->prior;
        const uint64_t first = prior->starts[QUERN_OWN_INPUTS];
        const size_t bytes = (prior->starts[prior->listed] - first) * sizeof(float);
        hash = quern_mix(hash + quern_checksum(prior->rows + first, bytes));
        hash = quern_mix(hash + quern_checksum(prior->values + first, bytes));
    }
    return (double)(hash >> 12);
}

/* Two finite floats side by side are a finite double. */
static size_t save(const struct quern_run *run, double *state)
{
    const struct quern_chain *chain = &((const struct gibbs *)run->state)->chain;
    if (state) {
        state[0] = fingerprint(chain);
        memcpy(state + 1, chain->state, chain->state_count * sizeof *chain->state);
    }
    return 1 + chain->state_count / 2;
}

static quern_status restore(struct quern_run *run, const double *state, size_t count,
                            quern_error *err)
{
    struct quern_chain *chain = &((struct gibbs *)run->state)->chain;
    const quern_file *file = quern_model_file(run->settled.from);
    if (count > 0 && state[0] != fingerprint(chain))
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "%s was trained with other features; give the same ones to resume it",
                          quern_file_name(file));
    if (count != save(run, NULL))
        return QUERN_DAMAGED(file, err, "its checkpoint state has a wrong size");
    memcpy(chain->state, state + 1, chain->state_count * sizeof *chain->state);
    return QUERN_OK;
}

static quern_status finish(struct quern_run *run, quern_error *err)
{
    struct gibbs *gibbs = run->state;
    return quern_chain_to_posterior(&gibbs->chain, gibbs->features, run, err);
}

static void free_state(struct quern_run *run)
{
    struct gibbs *gibbs = run->state;
    quern_chain_release(&gibbs->chain);
    quern_aligned_features_release(&gibbs->aligned[QUERN_USERS]);
    quern_aligned_features_release(&gibbs->aligned[QUERN_ITEMS]);
    quern_free(gibbs);
}

static bool fits(const struct quern_loss_traits *loss)
{
    return loss == quern_loss_traits(QUERN_LOSS_SQUARED);
}

const struct quern_solver_table quern_gibbs_solver = {.samples = true,
                                                      .implicit_loss = QUERN_LOSS_SQUARED,
                                                      .hopeless_loss = INFINITY,
                                                      .remedy = "use `solver=sgd`",
                                                      .fits = fits,
                                                      .choose_defaults = choose_defaults,
                                                      .epoch = run_epoch,
                                                      .start = start,
                                                      .show = show,
                                                      .save = save,
                                                      .restore = restore,
                                                      .finish = finish,
                                                      .free = free_state};
