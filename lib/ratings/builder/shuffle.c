/* Grouping a log's ratings by bucket. Each batch of the log is ordered by bucket on its own, and a
 * bucket is then its slices of all the batches, which keeps it in the order of input. */
#include "base/sizes.h"
#include "ratings/builder/job.h"

/* A user block that is too heavy for a worker is halved by items until its parts are not. */
static quern_status cut_buckets(struct quern_job *job, quern_error *err)
{
    struct quern_shuffle *shuffle = &job->shuffle;
    const struct quern_axis *users = &job->plan.axes[QUERN_USERS];
    const unsigned all_bits = quern_bit_length(job->plan.axes[QUERN_ITEMS].blocks - 1);
    unsigned widest = 0;
    QUERN_CHECK(QUERN_NEW(shuffle->row_buckets, users->blocks, err));
    for (uint32_t row = 0; row < users->blocks; row++) {
        unsigned halvings = 0;
        while (halvings < all_bits && users->loads[row] >> halvings > job->bucket_records)
            halvings++;
        const size_t end = shuffle->bucket_count + ((size_t)1 << halvings);
        QUERN_CHECK(QUERN_RESERVE(shuffle->buckets, shuffle->bucket_capacity, end, err));
        shuffle->row_buckets[row] = (uint32_t)shuffle->bucket_count;
        const unsigned bits = all_bits - halvings;
        for (uint32_t column = 0; shuffle->bucket_count < end; column += 1U << bits)
            shuffle->buckets[shuffle->bucket_count++] = (struct quern_bucket){row, column, bits};
        widest = (unsigned)quern_max(widest, bits);
    }
    shuffle->values = job->log->values;
    quern_value_set_number(&shuffle->values);
    shuffle->form = quern_stowage_of(quern_plan_keys(&job->plan).column_shift + widest,
                                     &shuffle->values, quern_record_stride(job->options->timed), 4);
    return QUERN_OK;
}

static quern_status cut_batches(struct quern_job *job, quern_error *err)
{
    struct quern_shuffle *shuffle = &job->shuffle;
    const struct quern_log *log = job->log;
    for (size_t first = 0, end; first < log->segment_count; first = end) {
        uint64_t records = 0;
        for (end = first; end < log->segment_count && records < job->batch_records; end++)
            records += log->segments[end].count;
        QUERN_CHECK(QUERN_RESERVE(shuffle->batches, shuffle->batch_capacity,
                                  shuffle->batch_count + 1, err));
        shuffle->batches[shuffle->batch_count++] = (struct quern_batch){first, end, 0};
    }
    return QUERN_NEW(shuffle->ends, quern_mul(shuffle->batch_count, shuffle->bucket_count), err);
}

/* Gives records their keys in storage order, notes the bucket of each, and counts by bucket. */
static void assign_buckets(const struct quern_job *job, struct quern_records records,
                           uint32_t *bucket_of, uint32_t *counts)
{
    const struct quern_place *users = job->plan.axes[QUERN_USERS].places;
    const struct quern_place *items = job->plan.axes[QUERN_ITEMS].places;
    const struct quern_key_layout layout = quern_plan_keys(&job->plan);
    const struct quern_bucket *buckets = job->shuffle.buckets;
    const uint32_t *row_buckets = job->shuffle.row_buckets;
    /* Input is usually grouped by user, so what follows from the user is kept for the next row. */
    uint32_t last_user = QUERN_NO_INDEX, first = 0;
    unsigned column_bits = 0;
    uint64_t user_key = 0;
    for (size_t k = 0; k < records.count; k++) {
        struct quern_record *record = quern_record_at(&records, k);
        const uint32_t user = quern_pair_id(record->key, QUERN_USERS);
        const struct quern_place item = items[quern_pair_id(record->key, QUERN_ITEMS)];
        if (user != last_user) {
            last_user = user;
            user_key = quern_key_make(layout, users[user], (struct quern_place){0});
            first = row_buckets[users[user].block];
            column_bits = buckets[first].column_bits;
        }
        record->key = user_key | quern_key_make(layout, (struct quern_place){0}, item);
        bucket_of[k] = first + (item.block >> column_bits);
    }
    size_t k = 0;
    for (uint32_t ahead[QUERN_READ_AHEAD]; k + QUERN_READ_AHEAD <= records.count;
         k += QUERN_READ_AHEAD) {
        memcpy(ahead, bucket_of + k, sizeof ahead);
#pragma GCC unroll 8
        for (size_t j = 0; j < QUERN_READ_AHEAD; j++)
            counts[ahead[j]]++;
    }
    for (; k < records.count; k++)
        counts[bucket_of[k]]++;
}

/* Stows `count` records from `first`, at most QUERN_READ_AHEAD. */
QUERN_INLINE void stow_some(struct quern_stowage form, struct quern_records from, size_t first,
                            size_t count, const uint32_t *bucket_of, uint32_t *places,
                            unsigned char *to)
{
    struct quern_loose_record held[QUERN_READ_AHEAD];
    uint32_t targets[QUERN_READ_AHEAD];
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++)
        targets[k] = bucket_of[first + k];
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++)
        targets[k] = places[targets[k]]++;
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++) {
        held[k] = quern_record_load(quern_record_at(&from, first + k), form.timed);
        held[k].key &= quern_low_bits(form.key_bits);
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k++)
        quern_stow(form, held[k], to + (size_t)targets[k] * form.size);
}

/* Turns the counts into where each bucket ends. */
QUERN_INLINE void group_by_bucket(struct quern_stowage form, struct quern_records from,
                                  unsigned char *to, const uint32_t *bucket_of, uint32_t *counts,
                                  size_t buckets)
{
    size_t k = 0;
    quern_counts_to_places(counts, buckets);
    for (; k + QUERN_READ_AHEAD <= from.count; k += QUERN_READ_AHEAD)
        stow_some(form, from, k, QUERN_READ_AHEAD, bucket_of, counts, to);
    for (; k < from.count; k++)
        stow_some(form, from, k, 1, bucket_of, counts, to);
}

struct shuffling {
    struct quern_job *job;
    uint32_t *bucket_of; /* [worker][longest] */
    size_t longest;
};

static quern_status shuffle_batch(void *context, uint64_t index, unsigned worker, quern_error *err)
{
    const struct shuffling *shuffling = context;
    struct quern_job *job = shuffling->job;
    const struct quern_shuffle *shuffle = &job->shuffle;
    struct quern_batch *batch = &shuffle->batches[index];
    struct quern_records *records = &job->benches[worker].records;
    struct quern_records *grouped = &job->benches[worker].spare;
    uint32_t *ends = shuffle->ends + index * shuffle->bucket_count;
    uint32_t *bucket_of = shuffling->bucket_of + worker * shuffling->longest;

    QUERN_CHECK(quern_job_report(job, worker, "grouping", index, shuffle->batch_count, err));
    QUERN_CHECK(quern_log_take(job->log, batch->first_segment, batch->end_segment, &shuffle->values,
                               records, err));
    QUERN_CHECK(quern_records_reset(grouped, records->count, err));
    assign_buckets(job, *records, bucket_of, ends);
    QUERN_FOR_STOWAGE(group_by_bucket, shuffle->form, *records, grouped->bytes, bucket_of, ends,
                      shuffle->bucket_count);
    return quern_store_put(job->store, grouped->bytes, records->count * shuffle->form.size,
                           &batch->address, err);
}

quern_status quern_job_shuffle(struct quern_job *job, quern_error *err)
{
    struct shuffling shuffling = {job, NULL, job->batch_records + QUERN_SEGMENT_RECORDS};
    quern_log_order(job->log);
    QUERN_CHECK(cut_buckets(job, err));
    QUERN_CHECK(cut_batches(job, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(shuffling.bucket_of,
                                  shuffling.longest * quern_workers_count(job->workers), err));
    const quern_status st =
        quern_workers_for(job->workers, job->shuffle.batch_count, shuffle_batch, &shuffling, err);
    quern_free(shuffling.bucket_of);
    return st;
}

void quern_shuffle_release(struct quern_shuffle *shuffle)
{
    quern_free(shuffle->buckets);
    quern_free(shuffle->row_buckets);
    quern_free(shuffle->batches);
    quern_free(shuffle->ends);
    *shuffle = (struct quern_shuffle){0};
}

struct slice {
    size_t first, count;
};

static struct slice slice_of(const struct quern_shuffle *shuffle, size_t batch, size_t bucket)
{
    const uint32_t *ends = shuffle->ends + batch * shuffle->bucket_count;
    const uint32_t first = bucket > 0 ? ends[bucket - 1] : 0;
    return (struct slice){first, ends[bucket] - first};
}

/* `column` has the bits of a key that all of the bucket shares. */
QUERN_INLINE void unstow_bucket(struct quern_stowage form, const unsigned char *stowed,
                                uint64_t column, struct quern_records records)
{
    for (size_t k = 0; k < records.count; k++) {
        struct quern_loose_record record = quern_unstow(form, stowed + k * form.size);
        record.key |= column;
        quern_record_store(quern_record_at(&records, k), record, form.timed);
    }
}

quern_status quern_job_load(struct quern_job *job, size_t bucket, bool take,
                            struct quern_bench *bench, quern_error *err)
{
    const struct quern_shuffle *shuffle = &job->shuffle;
    struct quern_records *records = &bench->records;
    uint64_t total = 0;
    for (size_t batch = 0; batch < shuffle->batch_count; batch++)
        total += slice_of(shuffle, batch, bucket).count;
    QUERN_CHECK(quern_records_reset(records, total, err));
    QUERN_CHECK(quern_records_reset(&bench->spare, total, err));

    /* They are sorted while they are still small. */
    struct quern_records stowed = {records->bytes, .stride = shuffle->form.size};
    struct quern_records spare = {bench->spare.bytes, .stride = shuffle->form.size};
    for (size_t batch = 0; batch < shuffle->batch_count; batch++) {
        const struct slice slice = slice_of(shuffle, batch, bucket);
        const uint64_t address = shuffle->batches[batch].address + slice.first * stowed.stride;
        QUERN_CHECK(quern_store_get(job->store, address, slice.count * stowed.stride, take,
                                    stowed.bytes + stowed.count * stowed.stride, err));
        stowed.count += slice.count;
    }
    const unsigned tile_bits = quern_plan_keys(&job->plan).column_shift;
    quern_records_sort(&stowed, &spare, tile_bits + shuffle->buckets[bucket].column_bits);
    if (stowed.bytes == records->bytes) quern_records_trade(records, &bench->spare);
    records->count = stowed.count;
    QUERN_FOR_STOWAGE(unstow_bucket, shuffle->form, stowed.bytes,
                      (uint64_t)shuffle->buckets[bucket].column << tile_bits, *records);
    return QUERN_OK;
}
