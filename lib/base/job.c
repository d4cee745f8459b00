#include "base/job.h"

#include "base/machine.h"
#include "base/sizes.h"

struct ranges {
    const struct quern_job *job;
    const char *phase;
    uint64_t count, step;
    quern_range_fn range;
    void *context;
};

static quern_status run_range(void *context, uint64_t index, unsigned worker, quern_error *err)
{
    const struct ranges *all = context;
    const uint64_t first = index * all->step, end = quern_min(first + all->step, all->count);
    if (worker == 0)
        QUERN_CHECK(
            quern_report(all->job->progress, all->job->user, all->phase, first, all->count, err));
    const uint64_t mode = quern_float_mode_enter();
    const quern_status st = all->range(all->context, first, end, worker, err);
    quern_float_mode_restore(mode);
    return st;
}

quern_status quern_job_ranges(const struct quern_job *job, const char *phase, uint64_t count,
                              uint64_t step, quern_range_fn range, void *context, quern_error *err)
{
    struct ranges all = {job, phase, count, step, range, context};
    return quern_workers_for(job->workers, quern_div_up(count, step), run_range, &all, err);
}
