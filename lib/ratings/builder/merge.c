/* Applying the policy for pairs that have several ratings. */
#include "ratings/builder/job.h"

#include <float.h>
#include <math.h>

struct merging {
    struct quern_job *job;
    struct quern_log *merged;
    atomic_uint_fast64_t repeats;
};

/* From a key in storage order back to the log's. */
static uint64_t pair_of(const struct quern_grid_plan *plan, uint32_t row, uint64_t key)
{
    const struct quern_axis *users = &plan->axes[QUERN_USERS], *items = &plan->axes[QUERN_ITEMS];
    const struct quern_key_layout layout = quern_plan_keys(plan);
    const uint32_t user = users->starts[row] + quern_key_user(layout, key);
    const uint32_t item =
        items->starts[quern_key_column(layout, key)] + quern_key_item(layout, key);
    return quern_pair_key(users->numbers[user], items->numbers[item]);
}

static struct quern_quoted quote_id(const struct quern_job *job, uint64_t pair, quern_side side)
{
    const quern_id id = job->ids[side][quern_pair_id(pair, side)];
    return quern_quote(id.bytes, id.length);
}

/* Leaves the one rating that stands for all of `group` in its first record. */
static quern_status merge_group(const struct quern_job *job, struct quern_records group,
                                quern_error *err)
{
    const quern_duplicates policy = job->options->duplicates;
    struct quern_record *result = quern_record_at(&group, 0);
    const uint64_t pair = result->key;
    if (policy == QUERN_DUPLICATES_ERROR)
        return QUERN_FAIL(
            err, QUERN_EINPUT,
            "user '%s' has %zu ratings of item '%s'; remove the duplicates, or choose "
            "to keep the last, their mean, their sum or all",
            quote_id(job, pair, QUERN_USERS).text, group.count,
            quote_id(job, pair, QUERN_ITEMS).text);

    const struct quern_record *latest = result;
    double sum = result->value;
    for (size_t k = 1; k < group.count; k++) {
        const struct quern_record *record = quern_record_at(&group, k);
        sum += record->value;
        if (!job->options->timed || quern_record_time(record) >= quern_record_time(latest))
            latest = record;
    }
    quern_record_copy(result, latest, group.stride);
    if (policy == QUERN_DUPLICATES_LAST) return QUERN_OK;
    if (policy == QUERN_DUPLICATES_SUM && fabs(sum) > FLT_MAX)
        return QUERN_FAIL(err, QUERN_ELIMIT,
                          "the values of user '%s' for item '%s' add up to more than a float holds",
                          quote_id(job, pair, QUERN_USERS).text,
                          quote_id(job, pair, QUERN_ITEMS).text);
    result->value = (float)(policy == QUERN_DUPLICATES_SUM ? sum : sum / (double)group.count);
    return QUERN_OK;
}

static quern_status merge_bucket(void *context, uint64_t bucket, unsigned worker, quern_error *err)
{
    struct merging *merging = context;
    struct quern_job *job = merging->job;
    QUERN_CHECK(
        quern_job_report(job, worker, "merging repeats", bucket, job->shuffle.bucket_count, err));
    QUERN_CHECK(quern_job_load(job, bucket, true, &job->benches[worker], err));
    struct quern_records records = job->benches[worker].records;
    const struct quern_value_set *values = &job->shuffle.values;
    for (size_t k = 0; k < records.count; k++) {
        struct quern_record *record = quern_record_at(&records, k);
        record->key = pair_of(&job->plan, job->shuffle.buckets[bucket].row, record->key);
        if (quern_value_set_coded(values)) record->bits = values->members[record->bits];
    }

    const bool keep_all = job->options->duplicates == QUERN_DUPLICATES_KEEP;
    size_t pairs = 0;
    for (size_t first = 0, end; first < records.count; first = end, pairs++) {
        const struct quern_record *record = quern_record_at(&records, first);
        end = first + 1;
        while (end < records.count && quern_record_at(&records, end)->key == record->key)
            end++;
        if (keep_all) continue;
        if (end - first > 1)
            QUERN_CHECK(merge_group(job, quern_records_part(&records, first, end - first), err));
        quern_record_copy(quern_record_at(&records, pairs), record, records.stride);
    }
    atomic_fetch_add(&merging->repeats, records.count - pairs);
    if (!keep_all) records.count = pairs;
    return quern_log_append(merging->merged, bucket, 0, &records, err);
}

quern_status quern_job_merge(struct quern_job *job, quern_error *err)
{
    struct merging merging = {.job = job};
    QUERN_CHECK(quern_log_create(job->store, &merging.merged, err));
    quern_log_free(job->log);
    job->log = merging.merged;
    QUERN_CHECK(
        quern_workers_for(job->workers, job->shuffle.bucket_count, merge_bucket, &merging, err));
    job->report.repeats = atomic_load(&merging.repeats);
    return QUERN_OK;
}
