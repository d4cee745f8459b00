#include "solvers/gibbs/periods.h"

#include "base/sizes.h"
#include "model/posterior.h"

#include <stdlib.h>
#include <string.h>

enum { TASK_ROWS = 256 };

/* Until the periods are numbered, `places` hold each rating's sitting. */
struct job {
    struct quern_periods *periods;
    const struct quern_scan *data;
    const struct quern_csr *csr; /* of `side` */
    quern_side side;
    uint32_t *filled; /* for each row of that side */
    bool whole_days;
};

static int32_t first_of_day(int32_t sitting)
{
    return quern_day_of(sitting) * QUERN_SITTINGS_PER_DAY;
}

static int compare_sittings(const void *a, const void *b)
{
    const int32_t first = *(const int32_t *)a, second = *(const int32_t *)b;
    return (first > second) - (first < second);
}

/* A scan meets each row's ratings in the order of its CSR. */
static quern_status note_sittings(void *context, const struct quern_chunk *chunk, uint64_t index,
                                  unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const uint32_t *rows = job->side == QUERN_USERS ? chunk->users : chunk->items;
    for (uint32_t k = 0; k < chunk->count; k++)
        job->periods->places[job->side][job->csr->starts[rows[k]] + job->filled[rows[k]]++] =
            (uint32_t)quern_sitting_of(chunk->times[k]);
    (void)index, (void)worker, (void)err;
    return QUERN_OK;
}

static quern_status read_side(struct job *job, const struct quern_csr *csr, quern_side side,
                              quern_error *err)
{
    struct quern_scan scan = *job->data;
    scan.times = true;
    scan.side = job->side = side;
    job->csr = csr;
    quern_free(job->filled);
    QUERN_CHECK(QUERN_NEW(job->filled, csr->count, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(job->periods->places[side], csr->starts[csr->count], err));
    return quern_scan_run(&scan, "reading times", note_sittings, job, err);
}

static quern_status for_rows(struct job *job, quern_task_fn task, quern_error *err)
{
    return quern_workers_for(job->data->workers, quern_div_up(job->csr->count, TASK_ROWS), task,
                             job, err);
}

static quern_status report(const struct job *job, uint64_t task, unsigned worker, quern_error *err)
{
    return quern_report(worker == 0 ? job->data->progress : NULL, job->data->progress_user,
                        "sorting times", task * TASK_ROWS, job->csr->count, err);
}

static quern_status sort_users(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const struct quern_csr *csr = job->csr;
    for (uint64_t user = task * TASK_ROWS; user < quern_min((task + 1) * TASK_ROWS, csr->count);
         user++) {
        int32_t *own = job->periods->sittings + csr->starts[user];
        memcpy(own, job->periods->places[QUERN_USERS] + csr->starts[user],
               csr->lengths[user] * sizeof *own);
        qsort(own, csr->lengths[user], sizeof *own, compare_sittings);
    }
    return report(job, task, worker, err);
}

/* Chooses the kind of period. Returns whether any is worth having. */
static bool choose_periods(struct job *job)
{
    const struct quern_csr *csr = job->csr;
    double ratings = 0, users = 0, days = 0, sittings = 0;
    for (uint32_t user = 0; user < csr->count; user++) {
        const int32_t *own = job->periods->sittings + csr->starts[user];
        for (uint32_t i = 0; i < csr->lengths[user]; i++) {
            days += i == 0 || quern_day_of(own[i]) != quern_day_of(own[i - 1]);
            sittings += i == 0 || own[i] != own[i - 1];
        }
        ratings += csr->lengths[user];
        users += csr->lengths[user] > 0;
    }
    /* Each level must have a tenth more members than the one above it. */
    const double step = 1.1;
    job->whole_days = sittings < step * days || ratings < step * sittings;
    job->periods->days = (uint64_t)days;
    return days >= step * users && ratings >= step * days && sittings < UINT32_MAX;
}

static void list_periods(const struct job *job)
{
    struct quern_periods *periods = job->periods;
    for (uint32_t user = 0; user < job->csr->count; user++) {
        const int32_t *own = periods->sittings + job->csr->starts[user];
        for (uint32_t i = 0; i < job->csr->lengths[user]; i++) {
            const int32_t sitting = job->whole_days ? first_of_day(own[i]) : own[i];
            if (i == 0 || sitting != periods->sittings[periods->count - 1])
                periods->sittings[periods->count++] = sitting;
        }
        periods->starts[user + 1] = periods->count;
    }
}

/* The last of the user's periods that starts no later than `sitting`. */
static uint32_t period_of(const struct quern_periods *periods, uint64_t user, int32_t sitting)
{
    uint64_t first = periods->starts[user];
    for (uint64_t count = periods->starts[user + 1] - first; count > 1; count -= count / 2)
        if (periods->sittings[first + count / 2] <= sitting) first += count / 2;
    return (uint32_t)first;
}

static quern_status number_rows(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const struct quern_csr *csr = job->csr;
    uint32_t *places = job->periods->places[job->side];
    for (uint64_t row = task * TASK_ROWS; row < quern_min((task + 1) * TASK_ROWS, csr->count);
         row++)
        for (uint64_t at = csr->starts[row]; at < csr->starts[row] + csr->lengths[row]; at++)
            places[at] = period_of(job->periods, job->side == QUERN_USERS ? row : csr->others[at],
                                   (int32_t)places[at]);
    return report(job, task, worker, err);
}

quern_status quern_periods_find(struct quern_periods *periods, const struct quern_scan *data,
                                const struct quern_csr *const ratings[2], quern_error *err)
{
    const struct quern_csr *users = ratings[QUERN_USERS];
    struct job job = {.periods = periods, .data = data};
    quern_status st;
    *periods = (struct quern_periods){0};
    if (!quern_ratings_describe(data->ratings)->timed) return QUERN_OK;
    QUERN_TRY(read_side(&job, users, QUERN_USERS, err));
    QUERN_TRY(QUERN_NEW(periods->sittings, users->starts[users->count], err));
    QUERN_TRY(for_rows(&job, sort_users, err));
    if (!choose_periods(&job)) {
        quern_periods_release(periods);
        goto done;
    }
    QUERN_TRY(QUERN_NEW(periods->starts, users->count + 1ULL, err));
    list_periods(&job);
    QUERN_TRY(for_rows(&job, number_rows, err));
    QUERN_TRY(read_side(&job, ratings[QUERN_ITEMS], QUERN_ITEMS, err));
    st = for_rows(&job, number_rows, err);
done:
    quern_free(job.filled);
    return st;
}

void quern_periods_release(struct quern_periods *periods)
{
    quern_free(periods->starts);
    quern_free(periods->sittings);
    quern_free(periods->places[QUERN_USERS]);
    quern_free(periods->places[QUERN_ITEMS]);
    *periods = (struct quern_periods){0};
}
