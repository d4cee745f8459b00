/* Gathering a band of blocks as CSR, solving its rows, and moving on. */
#include "solvers/half_sweep.h"

#include "base/machine.h"
#include "base/sizes.h"
#include "kernels/gemm.h"
#include "model/model.h"
#include "solvers/gibbs/learned.h"

enum {
    BAND_RATINGS = 1 << 20, /* gathered at a time, unless each worker needs more to have a block */
    TASK_ROWS = 32,
    GRAM_ROWS = 16384, /* at least, in one product */
    GRAM_PARTS = 16    /* at most */
};

struct job {
    const struct quern_half_sweep *sweep;
    struct quern_workers *workers;
    struct quern_row_fit fit;
    uint32_t fixed_count;
    struct quern_csr csr;
    struct quern_row_solver *solvers; /* one for each worker */
    struct quern_swept *sums;         /* one for each task of the band */
    float *grams;                     /* of each part of the fixed side, then of all in the first */
    uint64_t gram_parts;
};

static quern_status multiply_part(void *context, uint64_t part, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const struct quern_row_fit *fit = &job->fit;
    uint32_t rank = fit->spec->rank;
    uint64_t first = part * job->fixed_count / job->gram_parts;
    uint64_t end = (part + 1) * job->fixed_count / job->gram_parts;
    uint64_t mode = quern_float_mode_enter();
    quern_gram(fit->fixed.factors + first * fit->fixed.stride, fit->fixed.stride, rank, end - first,
               job->grams + part * rank * rank);
    quern_float_mode_restore(mode);
    (void)worker, (void)err;
    return QUERN_OK;
}

static quern_status make_gram(struct job *job, quern_error *err)
{
    size_t size = (size_t)job->fit.spec->rank * job->fit.spec->rank;
    job->gram_parts = quern_min(GRAM_PARTS, quern_div_up(job->fixed_count, GRAM_ROWS));
    QUERN_CHECK(QUERN_NEW_ALIGNED(job->grams, job->gram_parts * size, err));
    uint64_t threads = quern_min(quern_workers_count(job->workers), job->gram_parts);
    QUERN_CHECK(quern_gemm_reserve((unsigned)threads, err));
    QUERN_CHECK(quern_workers_for(job->workers, job->gram_parts, multiply_part, job, err));
    for (uint64_t part = 1; part < job->gram_parts; part++)
        job->solvers->kernels->blend(1, job->grams, 1, job->grams + part * size, size, job->grams);
    job->fit.gram = job->grams;
    return QUERN_OK;
}

/* Blanks the ratings whose other row has nothing behind it. Returns whether any that is left
 * says something: to a loss that ranks, only a value above 0 does. */
static bool keep_informed(const struct job *job, uint32_t row)
{
    uint32_t *others = job->csr.others + job->csr.starts[row];
    const float *values = job->csr.values + job->csr.starts[row];
    bool any = false, ranks = quern_loss_ranks(job->fit.spec->loss);
    for (uint32_t i = 0; i < job->csr.lengths[row]; i++) {
        if (job->fit.fixed.counts[others[i]] > 0)
            any |= !ranks || values[i] > 0;
        else
            others[i] = QUERN_NO_INDEX;
    }
    return any;
}

static quern_status solve_row(const struct job *job, struct quern_row_solver *solver, uint32_t row,
                              struct quern_swept *sums, quern_error *err)
{
    const struct quern_half_sweep *sweep = job->sweep;
    quern_side side = job->fit.side;
    uint32_t index = job->csr.first + row, *counts = sweep->counts[side];
    struct quern_csr_row rated = quern_csr_row(&job->csr, index);
    if (counts && !keep_informed(job, row)) return QUERN_OK;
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

static quern_status solve_task(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const struct quern_csr_request *ratings = &job->sweep->ratings;
    uint32_t first = (uint32_t)(task * TASK_ROWS);
    uint32_t end = (uint32_t)quern_min(first + TASK_ROWS, job->csr.count);
    struct quern_row_solver solver = job->solvers[worker]; /* on a cache line of its own */
    struct quern_swept sums = {0};
    quern_status st = QUERN_OK;
    uint64_t mode = quern_float_mode_enter();
    for (uint32_t row = first; row < end && st == QUERN_OK; row++)
        st = solve_row(job, &solver, row, &sums, err);
    quern_float_mode_restore(mode);
    job->solvers[worker] = solver;
    job->sums[task] = sums;
    if (st != QUERN_OK || worker != 0) return st;
    return quern_report(ratings->progress, ratings->progress_user, job->sweep->phase,
                        job->csr.first + end,
                        quern_ratings_ids(ratings->data, ratings->side)->count, err);
}

static quern_status solve_band(struct job *job, uint32_t first_block, uint32_t blocks,
                               struct quern_swept *out, quern_error *err)
{
    struct quern_csr_request request = job->sweep->ratings;
    request.first_block = first_block;
    request.blocks = blocks;
    request.progress = NULL;
    request.values = true;
    quern_status st;
    QUERN_TRY(quern_csr_gather(&job->csr, &request, job->workers, err));
    uint64_t tasks = quern_div_up(job->csr.count, TASK_ROWS);
    QUERN_TRY(QUERN_NEW(job->sums, tasks, err));
    QUERN_TRY(quern_workers_for(job->workers, tasks, solve_task, job, err));
    for (uint64_t task = 0; task < tasks; task++) {
        out->rows += job->sums[task].rows;
        out->ratings += job->sums[task].ratings;
        out->loss += job->sums[task].loss;
    }
done:
    quern_free(job->sums);
    job->sums = NULL;
    quern_csr_release(&job->csr);
    return st;
}

static quern_status solve_bands(struct job *job, struct quern_swept *out, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(job->sweep->ratings.data);
    uint32_t blocks = job->fit.side == QUERN_USERS ? info->user_blocks : info->item_blocks;
    uint64_t band =
        quern_max((uint64_t)BAND_RATINGS * blocks / info->count, quern_workers_count(job->workers));
    for (uint64_t first = 0; first < blocks; first += band)
        QUERN_CHECK(
            solve_band(job, (uint32_t)first, (uint32_t)quern_min(band, blocks - first), out, err));
    return QUERN_OK;
}

quern_status quern_half_sweep(const struct quern_half_sweep *sweep, struct quern_workers *workers,
                              struct quern_swept *out, quern_error *err)
{
    quern_side side = sweep->ratings.side, other = quern_other_side(side);
    unsigned threads = quern_workers_count(workers);
    struct job job = {.sweep = sweep,
                      .workers = workers,
                      .fixed_count = sweep->factors->count[other],
                      .fit = {.spec = sweep->spec,
                              .side = side,
                              .fixed = quern_rows_of(sweep->factors, other, sweep->counts[other]),
                              .draws = {sweep->draws[QUERN_USERS], sweep->draws[QUERN_ITEMS]},
                              .learned = sweep->learned,
                              .steps = sweep->steps}};
    quern_status st;
    *out = (struct quern_swept){0};
    QUERN_TRY(QUERN_NEW(job.solvers, threads, err));
    for (unsigned i = 0; i < threads; i++)
        QUERN_TRY(quern_row_solver_init(&job.solvers[i], sweep->spec->rank, err));
    if (quern_loss_traits(sweep->spec->loss)->all_pairs) QUERN_TRY(make_gram(&job, err));
    st = solve_bands(&job, out, err);
done:
    for (unsigned i = 0; job.solvers && i < threads; i++)
        quern_row_solver_release(&job.solvers[i]);
    quern_free(job.solvers);
    quern_free(job.grams);
    return st;
}
