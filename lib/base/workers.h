/* A team of threads that lives as long as one long call or one object. */
#ifndef QUERN_BASE_WORKERS_H
#define QUERN_BASE_WORKERS_H

#include <quern/core.h>

enum { QUERN_MAX_THREADS = 1024 };

struct quern_workers;

/* `worker` is below quern_workers_count(), and is 0 on the calling thread: the only one that may
 * report progress. `err` is never NULL. */
typedef quern_status (*quern_job_fn)(void *context, unsigned worker, quern_error *err);
typedef quern_status (*quern_task_fn)(void *context, uint64_t index, unsigned worker,
                                      quern_error *err);

/* A team of `threads` (0: the default) counting the caller, but no more than `most` (0: any
 * number): pass how many tasks there are. The new threads block asynchronous signals. */
quern_status quern_workers_create(unsigned threads, uint64_t most, struct quern_workers **out,
                                  quern_error *err);
void quern_workers_free(struct quern_workers *workers);
unsigned quern_workers_count(const struct quern_workers *workers);

/* Runs `job` once on every worker and waits. The first failure is the result. */
quern_status quern_workers_run(struct quern_workers *workers, quern_job_fn job, void *context,
                               quern_error *err);

/* Whether some worker of the present run has failed: a long job should look, and return. */
bool quern_workers_failed(const struct quern_workers *workers);

/* Runs `task` for each index below `count`, handed out in order, until one fails. Of several
 * failures the lowest index is the result, so errors do not depend on timing. */
quern_status quern_workers_for(struct quern_workers *workers, uint64_t count, quern_task_fn task,
                               void *context, quern_error *err);

#endif
