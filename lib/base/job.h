/* What a long call hands down to its steps: its threads, and whom to tell of progress. */
#ifndef QUERN_BASE_JOB_H
#define QUERN_BASE_JOB_H

#include "base/error.h"
#include "base/workers.h"

struct quern_job {
    struct quern_workers *workers;
    quern_progress_fn progress; /* may be NULL */
    void *user;
};

typedef quern_status (*quern_range_fn)(void *context, uint64_t first, uint64_t end, unsigned worker,
                                       quern_error *err);

/* Cuts [0, count) into ranges of `step`, runs `range` on each as quern_workers_for() would, and
 * reports `phase` between them. */
quern_status quern_job_ranges(const struct quern_job *job, const char *phase, uint64_t count,
                              uint64_t step, quern_range_fn range, void *context, quern_error *err);

/* For a loop on the calling thread: reports at every few thousandth `done`. */
static inline quern_status quern_job_tick(const struct quern_job *job, const char *phase,
                                          uint64_t done, uint64_t total, quern_error *err)
{
    return done % 4096 ? QUERN_OK : quern_report(job->progress, job->user, phase, done, total, err);
}

#endif
