/* Gathering a band of blocks as CSR, solving its rows, and moving on. */
#include "solvers/bands.h"

#include "base/machine.h"
#include "base/sizes.h"
#include "ratings/reader.h"

enum {
    BAND_RATINGS = 1 << 20, /* gathered at a time, unless each worker needs more to have a block */
    TASK_ROWS = 32
};

struct job {
    const struct quern_bands *bands;
    const struct quern_csr *csr;
    struct quern_swept *sums; /* one for each task */
};

static quern_status solve_task(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const struct quern_bands *bands = job->bands;
    const struct quern_csr_request *ratings = bands->ratings;
    const uint32_t first = job->csr->first + (uint32_t)(task * TASK_ROWS);
    const uint32_t end =
        job->csr->first + (uint32_t)quern_min((task + 1) * TASK_ROWS, job->csr->count);
    struct quern_swept sums = {0};
    quern_status st = QUERN_OK;
    const uint64_t mode = quern_float_mode_enter();
    for (uint32_t index = first; index < end && st == QUERN_OK; index++)
        st = bands->solve(bands->context, job->csr, index, worker, &sums, err);
    quern_float_mode_restore(mode);
    job->sums[task] = sums;
    if (st != QUERN_OK || worker != 0) return st;
    return quern_report(ratings->progress, ratings->progress_user, bands->phase, end,
                        quern_ratings_ids(ratings->data, ratings->side)->count, err);
}

static quern_status solve_band(const struct quern_bands *bands, const struct quern_csr *csr,
                               struct quern_workers *workers, struct quern_swept *out,
                               quern_error *err)
{
    struct job job = {.bands = bands, .csr = csr};
    const uint64_t tasks = quern_div_up(csr->count, TASK_ROWS);
    QUERN_CHECK(QUERN_NEW(job.sums, tasks, err));
    const quern_status st = quern_workers_for(workers, tasks, solve_task, &job, err);
    for (uint64_t task = 0; task < tasks; task++) {
        out->rows += job.sums[task].rows;
        out->ratings += job.sums[task].ratings;
        out->loss += job.sums[task].loss;
    }
    quern_free(job.sums);
    return st;
}

quern_status quern_bands_solve(const struct quern_bands *bands, struct quern_workers *workers,
                               struct quern_swept *out, quern_error *err)
{
    *out = (struct quern_swept){0};
    if (bands->kept) return solve_band(bands, bands->kept, workers, out, err);
    struct quern_csr_request request = *bands->ratings;
    const quern_ratings_info *info = quern_ratings_describe(request.data);
    const uint32_t blocks = request.side == QUERN_USERS ? info->user_blocks : info->item_blocks;
    const uint64_t band =
        quern_max((uint64_t)BAND_RATINGS * blocks / info->count, quern_workers_count(workers));
    quern_status st = QUERN_OK;
    request.progress = NULL;
    for (uint64_t first = 0; first < blocks && st == QUERN_OK; first += band) {
        struct quern_csr csr;
        request.first_block = (uint32_t)first;
        request.blocks = (uint32_t)quern_min(band, blocks - first);
        st = quern_csr_gather(&csr, &request, workers, err);
        if (st == QUERN_OK) st = solve_band(bands, &csr, workers, out, err);
        quern_csr_release(&csr);
    }
    return st;
}
