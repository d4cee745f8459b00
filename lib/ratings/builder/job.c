/* Sharing out memory and threads, and taking a log through the steps that make it a file. */
#include "ratings/builder/job.h"

#include "base/machine.h"
#include "base/sizes.h"

enum {
    /* Of the memory limit, the store gets this many eighths, and the workers' arrays two. */
    STORE_EIGHTHS = 5,
    CACHED_RECORDS = 40000, /* two arrays of them fit in a core's cache */
    /* Each batch holds a slice of each bucket, so many of both would make slices tiny. */
    USUAL_BATCHES = 256,
    USUAL_BUCKETS = 1024,
    LEAST_RECORDS = 1024,
    LEAST_WORKERS = 4
};

quern_status quern_job_prepare(quern_builder_options *options, struct quern_store **store,
                               quern_error *err)
{
    if (options->memory == 0) options->memory = quern_machine_memory() / 4;
    if (options->threads == 0) options->threads = quern_default_threads();
    if (options->threads > QUERN_MAX_THREADS)
        return QUERN_FAIL(err, QUERN_EINVAL, "%u threads are more than the limit of %d",
                          options->threads, QUERN_MAX_THREADS);
    if (options->duplicates == QUERN_DUPLICATES_AUTO)
        options->duplicates = options->implicit ? QUERN_DUPLICATES_SUM : QUERN_DUPLICATES_LAST;
    return quern_store_create(options->memory / 8 * STORE_EIGHTHS, options->spill_directory, store,
                              err);
}

quern_status quern_job_report(const struct quern_job *job, unsigned worker, const char *phase,
                              uint64_t done, uint64_t total, quern_error *err)
{
    if (worker != 0) return QUERN_OK;
    return quern_report(job->options->progress, job->options->progress_user, phase, done, total,
                        err);
}

/* When memory is short, fewer workers with long arrays do better than many with short ones. */
static quern_status hire_workers(struct quern_job *job, quern_error *err)
{
    const size_t stride = quern_record_stride(job->options->timed);
    const uint64_t affordable = job->options->memory / 4 / (2 * stride);
    const uint64_t wanted = quern_max(CACHED_RECORDS, job->log->total / USUAL_BATCHES);
    const uint64_t most = quern_min(quern_div_up(job->log->total, QUERN_SEGMENT_RECORDS),
                                    quern_max(LEAST_WORKERS, affordable / wanted));
    QUERN_CHECK(quern_workers_create(job->options->threads, most, &job->workers, err));
    const unsigned workers = quern_workers_count(job->workers);
    job->batch_records = quern_max(LEAST_RECORDS, quern_min(wanted, affordable / workers));
    job->bucket_records =
        quern_min(job->batch_records, quern_max(CACHED_RECORDS, job->log->total / USUAL_BUCKETS));
    QUERN_CHECK(QUERN_NEW_ALIGNED(job->benches, workers, err));
    for (unsigned w = 0; w < workers; w++)
        job->benches[w] = (struct quern_bench){{.stride = stride}, {.stride = stride}};
    return QUERN_OK;
}

static void dismiss_workers(struct quern_job *job)
{
    for (unsigned w = 0; job->benches && w < quern_workers_count(job->workers); w++) {
        quern_records_release(&job->benches[w].records);
        quern_records_release(&job->benches[w].spare);
    }
    quern_free(job->benches);
    quern_workers_free(job->workers);
}

static void forget_layout(struct quern_job *job)
{
    quern_encoded_release(&job->encoded);
    quern_shuffle_release(&job->shuffle);
    quern_plan_release(&job->plan);
}

static quern_status lay_out(struct quern_job *job, quern_error *err)
{
    forget_layout(job);
    QUERN_CHECK(quern_job_plan(job, err));
    return quern_job_shuffle(job, err);
}

static quern_status encode_kept_ratings(struct quern_job *job, quern_error *err)
{
    const quern_builder_options *options = job->options;
    const bool pruning = options->min_user_ratings > 1 || options->min_item_ratings > 1;
    QUERN_CHECK(lay_out(job, err));
    if (!pruning) {
        QUERN_CHECK(quern_job_encode(job, err));
        job->report.repeats = job->encoded.repeats;
        if (job->encoded.repeats == 0 || options->duplicates == QUERN_DUPLICATES_KEEP)
            return QUERN_OK;
    }
    QUERN_CHECK(quern_job_merge(job, err));
    if (pruning) QUERN_CHECK(quern_job_prune(job, err));
    QUERN_CHECK(lay_out(job, err));
    return quern_job_encode(job, err);
}

quern_status quern_job_run(struct quern_job *job, quern_error *err)
{
    quern_status st;
    job->report.added = job->log->total;
    job->report.policy = job->options->duplicates;
    if (job->log->total == 0) QUERN_TRY(QUERN_FAIL(err, QUERN_EINPUT, "there are no ratings"));
    QUERN_TRY(hire_workers(job, err));
    QUERN_TRY(encode_kept_ratings(job, err));
    st = quern_job_write(job, err);
done:
    job->report.spilled_bytes = quern_store_spilled(job->store);
    forget_layout(job);
    dismiss_workers(job);
    quern_log_free(job->log);
    job->log = NULL;
    return st;
}
