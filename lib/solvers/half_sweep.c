#include "solvers/half_sweep.h"

#include "model/model.h"
#include "solvers/gibbs/learned.h"
#include "solvers/gram.h"

struct job {
    const struct quern_half_sweep *sweep;
    struct quern_row_fit fit;
    struct quern_row_solver *solvers; /* one for each worker */
};

/* Blanks the ratings whose other row has nothing behind it. Returns whether any that is left
 * says something: to a loss that ranks, only a value above 0 does. */
static bool keep_informed(const struct job *job, const struct quern_csr *csr, uint32_t row)
{
    uint32_t *others = csr->others + csr->starts[row];
    const float *values = csr->values + csr->starts[row];
    bool any = false, ranks = quern_loss_ranks(job->fit.spec->loss);
    for (uint32_t i = 0; i < csr->lengths[row]; i++) {
        if (job->fit.fixed.counts[others[i]] > 0)
            any |= !ranks || values[i] > 0;
        else
            others[i] = QUERN_NO_INDEX;
    }
    return any;
}

static quern_status solve_row(void *context, const struct quern_csr *csr, uint32_t index,
                              unsigned worker, struct quern_swept *sums, quern_error *err)
{
    const struct job *job = context;
    struct quern_row_solver *solver = &job->solvers[worker];
    const struct quern_half_sweep *sweep = job->sweep;
    quern_side side = job->fit.side;
    uint32_t *counts = sweep->counts[side];
    struct quern_csr_row rated = quern_csr_row(csr, index);
    if (counts && !keep_informed(job, csr, index - csr->first)) return QUERN_OK;
    QUERN_CHECK(quern_row_solver_reserve(solver, sweep->spec, rated.count, err));
    float *factors = quern_factors_row(sweep->factors, side, index);
    float *bias = &sweep->factors->biases[side][index];
    const struct quern_learned_row own = {index, counts && counts[index] == 0 && *bias != 0, rated};
    size_t used = sweep->learned ? quern_learned_solve(solver, &job->fit, &own, factors, bias)
                                 : quern_solve_row(solver, &job->fit, rated, factors, bias);
    if (counts) counts[index] = (uint32_t)used;
    if (sweep->steps && side == QUERN_ITEMS) sums->loss += quern_row_solver_loss(solver, &job->fit);
    sums->rows++;
    sums->ratings += used;
    return QUERN_OK;
}

quern_status quern_half_sweep(const struct quern_half_sweep *sweep, struct quern_workers *workers,
                              struct quern_swept *out, quern_error *err)
{
    quern_side side = sweep->ratings.side, other = quern_other_side(side);
    unsigned threads = quern_workers_count(workers);
    struct job job = {.sweep = sweep,
                      .fit = {.spec = sweep->spec,
                              .side = side,
                              .fixed = quern_rows_of(sweep->factors, other, sweep->counts[other]),
                              .draws = {sweep->draws[QUERN_USERS], sweep->draws[QUERN_ITEMS]},
                              .learned = sweep->learned,
                              .steps = sweep->steps}};
    struct quern_csr_request ratings = sweep->ratings;
    ratings.values = true;
    const struct quern_bands bands = {&ratings, sweep->kept, sweep->phase, solve_row, &job};
    float *gram = NULL;
    quern_status st;
    QUERN_TRY(quern_row_solvers_create(threads, sweep->spec->rank, &job.solvers, err));
    if (quern_loss_traits(sweep->spec->loss)->all_pairs)
        QUERN_TRY(quern_side_gram(sweep->factors, other, workers, &gram, err));
    job.fit.gram = gram;
    st = quern_bands_solve(&bands, workers, out, err);
done:
    quern_row_solvers_free(job.solvers, threads);
    quern_free(gram);
    return st;
}
