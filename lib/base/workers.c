#include "base/workers.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

struct worker {
    struct quern_workers *team;
    pthread_t thread;
    unsigned number;
    uint64_t failed_task;
};

struct quern_workers {
    unsigned count;
    struct worker *members;
    atomic_bool failed;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t begun, ended;
    uint64_t runs;
    unsigned busy;
    bool closing;
    quern_job_fn job;
    void *context;
    quern_error error;
    uint64_t failed_task;
};

static void run_job(struct worker *worker)
{
    struct quern_workers *team = worker->team;
    quern_error error;
    error.message[0] = '\0';
    worker->failed_task = 0;
    error.status = team->job(team->context, worker->number, &error);

    pthread_mutex_lock(&team->lock);
    if (error.status != QUERN_OK &&
        (!atomic_exchange(&team->failed, true) || worker->failed_task < team->failed_task)) {
        team->error = error;
        team->failed_task = worker->failed_task;
    }
    if (--team->busy == 0) pthread_cond_signal(&team->ended);
    pthread_mutex_unlock(&team->lock);
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    struct quern_workers *team = worker->team;
    for (uint64_t served = 0;; served++) {
        pthread_mutex_lock(&team->lock);
        while (team->runs == served && !team->closing)
            pthread_cond_wait(&team->begun, &team->lock);
        bool closing = team->closing;
        pthread_mutex_unlock(&team->lock);
        if (closing) return NULL;
        run_job(worker);
    }
}

/* The host's handlers should run on its own threads; faults must still reach the one at fault. */
static quern_status start_threads(struct quern_workers *team, unsigned count, quern_error *err)
{
    static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGPROF};
    sigset_t blocked, callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < QUERN_LENGTH(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &callers);
    for (; team->count < count; team->count++) {
        struct worker *worker = &team->members[team->count];
        if (pthread_create(&worker->thread, NULL, serve, worker) != 0) break;
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (team->count == count) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_ENOMEM, "cannot start thread %u of %u: ask for fewer threads",
                      team->count + 1, count);
}

quern_status quern_workers_create(unsigned threads, uint64_t most, struct quern_workers **out,
                                  quern_error *err)
{
    *out = NULL;
    if (threads > QUERN_MAX_THREADS)
        return QUERN_FAIL(err, QUERN_EINVAL, "%u threads is more than the limit of %d", threads,
                          QUERN_MAX_THREADS);
    if (most == 0 || most > QUERN_MAX_THREADS) most = QUERN_MAX_THREADS;
    if (threads == 0) threads = most == 1 ? 1 : quern_default_threads();
    unsigned count = (unsigned)quern_min(threads, most);

    struct quern_workers *team;
    quern_status st;
    QUERN_CHECK(QUERN_NEW(team, 1, err));
    *team = (struct quern_workers){.count = 1,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .begun = PTHREAD_COND_INITIALIZER,
                                   .ended = PTHREAD_COND_INITIALIZER};
    QUERN_TRY(QUERN_NEW(team->members, count, err));
    for (unsigned i = 0; i < count; i++)
        team->members[i] = (struct worker){.team = team, .number = i};
    QUERN_TRY(start_threads(team, count, err));
    *out = team;
    team = NULL;
done:
    quern_workers_free(team);
    return st;
}

void quern_workers_free(struct quern_workers *workers)
{
    if (!workers) return;
    pthread_mutex_lock(&workers->lock);
    workers->closing = true;
    pthread_cond_broadcast(&workers->begun);
    pthread_mutex_unlock(&workers->lock);
    for (unsigned i = 1; i < workers->count; i++)
        pthread_join(workers->members[i].thread, NULL);
    pthread_cond_destroy(&workers->begun);
    pthread_cond_destroy(&workers->ended);
    pthread_mutex_destroy(&workers->lock);
    quern_free(workers->members);
    quern_free(workers);
}

unsigned quern_workers_count(const struct quern_workers *workers)
{
    return workers->count;
}

quern_status quern_workers_run(struct quern_workers *workers, quern_job_fn job, void *context,
                               quern_error *err)
{
    pthread_mutex_lock(&workers->lock);
    workers->job = job;
    workers->context = context;
    workers->busy = workers->count;
    workers->runs++;
    atomic_store(&workers->failed, false);
    pthread_cond_broadcast(&workers->begun);
    pthread_mutex_unlock(&workers->lock);

    run_job(&workers->members[0]);

    pthread_mutex_lock(&workers->lock);
    while (workers->busy > 0)
        pthread_cond_wait(&workers->ended, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
    if (!quern_workers_failed(workers)) return QUERN_OK;
    if (err) *err = workers->error;
    return workers->error.status;
}

bool quern_workers_failed(const struct quern_workers *workers)
{
    return atomic_load_explicit(&workers->failed, memory_order_relaxed);
}

struct loop {
    struct quern_workers *team;
    quern_task_fn task;
    void *context;
    uint64_t count;
    atomic_uint_fast64_t next;
};

static quern_status run_tasks(void *context, unsigned worker, quern_error *err)
{
    struct loop *loop = context;
    while (!quern_workers_failed(loop->team)) {
        uint64_t index = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed);
        if (index >= loop->count) break;
        quern_status st = loop->task(loop->context, index, worker, err);
        if (st != QUERN_OK) {
            loop->team->members[worker].failed_task = index;
            return st;
        }
    }
    return QUERN_OK;
}

quern_status quern_workers_for(struct quern_workers *workers, uint64_t count, quern_task_fn task,
                               void *context, quern_error *err)
{
    struct loop loop = {.team = workers, .task = task, .context = context, .count = count};
    return quern_workers_run(workers, run_tasks, &loop, err);
}
