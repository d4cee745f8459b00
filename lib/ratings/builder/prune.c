/* Dropping users and items that have too few ratings. Dropping one can leave another short, so the
 * log is filtered until none is. */
#include "ratings/builder/job.h"

#include <inttypes.h>

/* Most data settles within these, and they cost less than making lists of partners. */
enum { PLAIN_ROUNDS = 6 };

struct pruning {
    struct quern_job *job;
    uint64_t least[2];
    struct quern_log *kept;
};

static bool any_short(const struct pruning *pruning)
{
    const struct quern_log *log = pruning->job->log;
    for (int side = 0; side < 2; side++)
        for (size_t id = 0; id < log->ids[side]; id++)
            if (log->counts[side][id] > 0 && log->counts[side][id] < pruning->least[side])
                return true;
    return false;
}

static quern_status filter_segment(void *context, uint64_t segment, unsigned worker,
                                   quern_error *err)
{
    const struct pruning *pruning = context;
    struct quern_job *job = pruning->job;
    struct quern_log *log = job->log;
    QUERN_CHECK(
        quern_job_report(job, worker, "dropping rare ids", segment, log->segment_count, err));
    QUERN_CHECK(
        quern_log_take(log, segment, segment + 1, NULL, &job->benches[worker].records, err));
    struct quern_records records = job->benches[worker].records;
    size_t kept = 0;
    for (size_t k = 0; k < records.count; k++) {
        const struct quern_record *record = quern_record_at(&records, k);
        bool enough = true;
        for (int side = 0; side < 2; side++)
            enough &= log->counts[side][quern_pair_id(record->key, (quern_side)side)] >=
                      pruning->least[side];
        quern_record_copy(quern_record_at(&records, kept), record, records.stride);
        kept += enough;
    }
    records.count = kept;
    return quern_log_append(pruning->kept, segment, 0, &records, err);
}

static quern_status filter_log(struct pruning *pruning, quern_error *err)
{
    struct quern_job *job = pruning->job;
    quern_log_order(job->log);
    QUERN_CHECK(quern_log_create(job->store, &pruning->kept, err));
    const quern_status st =
        quern_workers_for(job->workers, job->log->segment_count, filter_segment, pruning, err);
    quern_log_free(job->log);
    job->log = pruning->kept;
    return st;
}

quern_status quern_job_prune(struct quern_job *job, quern_error *err)
{
    struct pruning pruning = {
        .job = job, .least = {job->options->min_user_ratings, job->options->min_item_ratings}};
    const uint64_t ratings = job->log->total;
    const uint32_t users = quern_log_used_ids(job->log, QUERN_USERS);
    const uint32_t items = quern_log_used_ids(job->log, QUERN_ITEMS);
    for (uint64_t round = 0; any_short(&pruning); round++) {
        if (round >= PLAIN_ROUNDS) QUERN_CHECK(quern_job_peel(job, pruning.least, err));
        QUERN_CHECK(filter_log(&pruning, err));
    }
    job->report.dropped_ratings = ratings - job->log->total;
    job->report.dropped_users = users - quern_log_used_ids(job->log, QUERN_USERS);
    job->report.dropped_items = items - quern_log_used_ids(job->log, QUERN_ITEMS);
    if (job->log->total > 0) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "no ratings are left when each user needs %" PRIu64 " and each item %" PRIu64
                      "; lower the minimum counts",
                      pruning.least[QUERN_USERS], pruning.least[QUERN_ITEMS]);
}
