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
    uint8_t codes[QUERN_SEGMENT_RECORDS]; /* of each record, among those values */
};

static void survey_records(struct quern_records records, struct survey *survey)
{
    uint64_t key = 0, item = 0; /* the highest key has the highest user */
    survey->values = (struct quern_value_set){0};
    for (size_t k = 0; k < records.count; k++) {
        const struct quern_record *record = quern_record_at(&records, k);
        key = quern_max(key, record->key);
        item = quern_max(item, quern_pair_id(record->key, QUERN_ITEMS));
        survey->codes[k] = quern_value_set_add(&survey->values, record->bits);
    }
    survey->highest[QUERN_USERS] = quern_pair_id(key, QUERN_USERS);
    survey->highest[QUERN_ITEMS] = (uint32_t)item;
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

/* Input is usually grouped by one side, and increments of one count would wait for each other. */
QUERN_INLINE void count_some(const uint64_t *keys, bool alike, quern_side side, uint64_t *counts)
{
    if (alike) {
        counts[quern_pair_id(keys[0], side)] += QUERN_READ_AHEAD;
        return;
    }
#pragma GCC unroll 8
    for (size_t j = 0; j < QUERN_READ_AHEAD; j++)
        counts[quern_pair_id(keys[j], side)]++;
}

static void count_records(struct quern_records records, uint64_t *users, uint64_t *items)
{
    size_t k = 0;
    for (; k + QUERN_READ_AHEAD <= records.count; k += QUERN_READ_AHEAD) {
        uint64_t keys[QUERN_READ_AHEAD], changes = 0;
#pragma GCC unroll 8
        for (size_t j = 0; j < QUERN_READ_AHEAD; j++) {
            keys[j] = quern_record_at(&records, k + j)->key;
            changes |= keys[j] ^ keys[0];
        }
        count_some(keys, !quern_pair_id(changes, QUERN_USERS), QUERN_USERS, users);
        count_some(keys, !quern_pair_id(changes, QUERN_ITEMS), QUERN_ITEMS, items);
    }
    for (; k < records.count; k++) {
        const uint64_t key = quern_record_at(&records, k)->key;
        users[quern_pair_id(key, QUERN_USERS)]++;
        items[quern_pair_id(key, QUERN_ITEMS)]++;
    }
}

/* Counts the records in, settles how to stow them, and gives the log's code of each surveyed value.
 */
static quern_status admit(struct quern_log *log, struct quern_records records,
                          const struct survey *survey, struct quern_segment *segment,
                          uint8_t *log_codes, quern_error *err)
{
    quern_status st = QUERN_OK;
    pthread_mutex_lock(&log->lock);
    for (int side = 0; side < 2; side++)
        QUERN_TRY(cover_id(log, (quern_side)side, survey->highest[side], err));
    count_records(records, log->counts[QUERN_USERS], log->counts[QUERN_ITEMS]);
    log->total += records.count;
    quern_value_set_add_all(&log->values, &survey->values);
    segment->coded = quern_value_set_coded(&log->values);
    for (uint32_t code = 0; segment->coded && code < survey->values.count; code++)
        log_codes[code] = quern_value_code(&log->values, survey->values.members[code]);
    segment->item_bits = (uint8_t)quern_bit_length(survey->highest[QUERN_ITEMS]);
    const unsigned key_bits = quern_bit_length(survey->highest[QUERN_USERS]) + segment->item_bits;
    segment->form = quern_stowage_of(key_bits, &log->values, records.stride, 1);
done:
    pthread_mutex_unlock(&log->lock);
    return st;
}

QUERN_INLINE void stow_in_place(struct quern_stowage form, struct quern_segment segment,
                                unsigned char *bytes, const uint8_t *codes,
                                const uint8_t *log_codes)
{
    const struct quern_records records = {bytes, .stride = quern_record_stride(form.timed)};
    for (size_t k = 0; k < segment.count; k++) {
        struct quern_loose_record record =
            quern_record_load(quern_record_at(&records, k), form.timed);
        record.key = (uint64_t)quern_pair_id(record.key, QUERN_USERS) << segment.item_bits |
                     quern_pair_id(record.key, QUERN_ITEMS);
        if (segment.coded || !form.bits_follow) record.bits = log_codes[codes[k]];
        quern_stow(form, record, bytes + k * form.size);
    }
}

static quern_status append_segment(struct quern_log *log, struct quern_segment segment,
                                   struct quern_records records, quern_error *err)
{
    struct survey survey;
    uint8_t log_codes[QUERN_MAX_CODED_VALUES] = {0};
    survey_records(records, &survey);
    QUERN_CHECK(admit(log, records, &survey, &segment, log_codes, err));
    QUERN_FOR_STOWAGE(stow_in_place, segment.form, segment, records.bytes, survey.codes, log_codes);
    QUERN_CHECK(quern_store_put(log->store, records.bytes, records.count * segment.form.size,
                                &segment.address, err));
    pthread_mutex_lock(&log->lock);
    const quern_status st =
        QUERN_RESERVE(log->segments, log->segment_capacity, log->segment_count + 1, err);
    if (st == QUERN_OK) log->segments[log->segment_count++] = segment;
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

/* `stowed` may end where the records will. `meanings` has the `bits` for each code. */
QUERN_INLINE void unstow_segment(struct quern_stowage form, struct quern_segment segment,
                                 const unsigned char *stowed, const uint32_t *meanings,
                                 struct quern_records records)
{
    const uint64_t item_mask = (UINT64_C(1) << segment.item_bits) - 1;
    for (size_t k = 0; k < segment.count; k++) {
        struct quern_loose_record record = quern_unstow(form, stowed + k * form.size);
        record.key = quern_pair_key((uint32_t)(record.key >> segment.item_bits),
                                    (uint32_t)(record.key & item_mask));
        if (segment.coded || !form.bits_follow) record.bits = meanings[record.bits];
        quern_record_store(quern_record_at(&records, k), record, form.timed);
    }
}

/* Adds a segment to `records`, which has room for it. */
static quern_status read_segment(const struct quern_log *log, struct quern_segment segment,
                                 bool take, const uint32_t *meanings, struct quern_records *records,
                                 quern_error *err)
{
    unsigned char *out = records->bytes + records->count * records->stride;
    const size_t size = (size_t)segment.count * segment.form.size;
    unsigned char *stowed = out + segment.count * records->stride - size;
    QUERN_CHECK(quern_store_get(log->store, segment.address, size, take, stowed, err));
    QUERN_FOR_STOWAGE(unstow_segment, segment.form, segment, stowed, meanings,
                      quern_records_part(records, records->count, segment.count));
    records->count += segment.count;
    return QUERN_OK;
}

quern_status quern_log_take(struct quern_log *log, size_t first, size_t end,
                            const struct quern_value_set *coding, struct quern_records *records,
                            quern_error *err)
{
    uint32_t meanings[QUERN_MAX_CODED_VALUES];
    memcpy(meanings, log->values.members, sizeof meanings);
    for (uint32_t code = 0; coding && quern_value_set_coded(coding) && code < coding->count; code++)
        meanings[code] = quern_value_code(coding, meanings[code]);
    uint64_t count = 0;
    for (size_t s = first; s < end; s++)
        count += log->segments[s].count;
    QUERN_CHECK(quern_records_reset(records, count, err));
    for (size_t s = first; s < end; s++)
        QUERN_CHECK(read_segment(log, log->segments[s], true, meanings, records, err));
    return QUERN_OK;
}

quern_status quern_log_get(const struct quern_log *log, size_t segment,
                           struct quern_records *records, quern_error *err)
{
    QUERN_CHECK(quern_records_reset(records, log->segments[segment].count, err));
    return read_segment(log, log->segments[segment], false, log->values.members, records, err);
}

uint32_t quern_log_used_ids(const struct quern_log *log, quern_side side)
{
    uint32_t used = 0;
    for (size_t id = 0; id < log->ids[side]; id++)
        used += log->counts[side][id] > 0;
    return used;
}
