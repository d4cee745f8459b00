/* Appending to a log of ratings, and taking them back. */
#include "ratings/builder/log.h"

#include "base/sizes.h"

#include <stdlib.h>

quern_status quern_log_create(struct quern_store *store, struct quern_log **out, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(*out, 1, err));
    **out = (struct quern_log){.store = store, .lock = PTHREAD_MUTEX_INITIALIZER};
    return QUERN_OK;
}

void quern_log_free(struct quern_log *log)
{
    if (!log) return;
    pthread_mutex_destroy(&log->lock);
    quern_free(log->segments);
    quern_free(log->counts[QUERN_USERS]);
    quern_free(log->counts[QUERN_ITEMS]);
    quern_free(log);
}

/* What can be learnt about records without holding the lock. */
struct survey {
    uint32_t highest[2];
    struct quern_value_set values;
};

static void survey_records(struct quern_records records, struct survey *survey)
{
    uint32_t user = 0, item = 0;
    for (size_t k = 0; k < records.count; k++) {
        const struct quern_record *record = quern_record_at(&records, k);
        user = (uint32_t)quern_max(user, quern_pair_id(record->key, QUERN_USERS));
        item = (uint32_t)quern_max(item, quern_pair_id(record->key, QUERN_ITEMS));
        quern_value_set_add(&survey->values, record->bits);
    }
    survey->highest[QUERN_USERS] = user;
    survey->highest[QUERN_ITEMS] = item;
}

static quern_status cover_id(struct quern_log *log, quern_side side, size_t id, quern_error *err)
{
    const size_t known = log->ids[side];
    if (id < known) return QUERN_OK;
    QUERN_CHECK(QUERN_RESERVE(log->counts[side], log->count_capacity[side], id + 1, err));
    memset(log->counts[side] + known, 0, (id + 1 - known) * sizeof *log->counts[side]);
    log->ids[side] = id + 1;
    return QUERN_OK;
}

static void count_records(struct quern_records records, uint64_t *users, uint64_t *items)
{
    for (size_t k = 0; k < records.count; k++) {
        const uint64_t key = quern_record_at(&records, k)->key;
        users[quern_pair_id(key, QUERN_USERS)]++;
        items[quern_pair_id(key, QUERN_ITEMS)]++;
    }
}

static quern_status append_segment(struct quern_log *log, struct quern_segment segment,
                                   struct quern_records records, quern_error *err)
{
    struct survey survey = {0};
    quern_status st;
    survey_records(records, &survey);
    QUERN_CHECK(quern_store_put(log->store, records.bytes, records.count * records.stride,
                                &segment.address, err));
    pthread_mutex_lock(&log->lock);
    QUERN_TRY(QUERN_RESERVE(log->segments, log->segment_capacity, log->segment_count + 1, err));
    for (int side = 0; side < 2; side++)
        QUERN_TRY(cover_id(log, (quern_side)side, survey.highest[side], err));
    count_records(records, log->counts[QUERN_USERS], log->counts[QUERN_ITEMS]);
    quern_value_set_add_all(&log->values, &survey.values);
    log->segments[log->segment_count++] = segment;
    log->total += records.count;
done:
    pthread_mutex_unlock(&log->lock);
    return st;
}

quern_status quern_log_append(struct quern_log *log, uint64_t ordinal, unsigned lane,
                              const struct quern_records *records, quern_error *err)
{
    for (size_t first = 0; first < records->count; first += QUERN_SEGMENT_RECORDS) {
        const size_t count = quern_min(records->count - first, QUERN_SEGMENT_RECORDS);
        const struct quern_segment segment = {ordinal, 0, lane, (uint32_t)count};
        QUERN_CHECK(append_segment(log, segment, quern_records_part(records, first, count), err));
    }
    return QUERN_OK;
}

static int compare_segments(const void *left, const void *right)
{
    const struct quern_segment *a = left, *b = right;
    if (a->ordinal != b->ordinal) return a->ordinal < b->ordinal ? -1 : 1;
    if (a->lane != b->lane) return a->lane < b->lane ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

void quern_log_order(struct quern_log *log)
{
    if (log->segment_count > 1)
        qsort(log->segments, log->segment_count, sizeof *log->segments, compare_segments);
}

quern_status quern_log_take(struct quern_log *log, size_t first, size_t end,
                            struct quern_records *records, quern_error *err)
{
    uint64_t count = 0;
    for (size_t s = first; s < end; s++)
        count += log->segments[s].count;
    QUERN_CHECK(quern_records_reset(records, count, err));
    for (size_t s = first; s < end; s++) {
        const struct quern_segment *segment = &log->segments[s];
        QUERN_CHECK(quern_store_get(log->store, segment->address, segment->count * records->stride,
                                    true, quern_record_at(records, records->count), err));
        records->count += segment->count;
    }
    return QUERN_OK;
}

uint32_t quern_log_used_ids(const struct quern_log *log, quern_side side)
{
    uint32_t used = 0;
    for (size_t id = 0; id < log->ids[side]; id++)
        used += log->counts[side][id] > 0;
    return used;
}
