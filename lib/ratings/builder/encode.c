/* Packing sorted buckets into the chunks of each field. */
#include "base/sizes.h"
#include "ratings/builder/job.h"

/* A worker's chunk, taken apart, and what it has packed of its present bucket. */
struct encoder {
    uint32_t count, first_user;
    uint32_t gaps[QUERN_CHUNK_RATINGS], items[QUERN_CHUNK_RATINGS];
    uint32_t codes[QUERN_CHUNK_RATINGS];
    float values[QUERN_CHUNK_RATINGS];
    int64_t times[QUERN_CHUNK_RATINGS];
    unsigned char plain[QUERN_FIELD_BYTES], compressed[QUERN_FIELD_BYTES];
    struct quern_buffer fields[QUERN_FIELDS];
};

struct encoding {
    struct quern_job *job;
    struct encoder *encoders;        /* by worker */
    struct quern_summary *summaries; /* by tile, so that their sum does not depend on buckets */
    atomic_uint_fast64_t repeats;
};

static void take_apart(const struct quern_job *job, struct quern_records chunk, struct encoder *e)
{
    const struct quern_key_layout layout = quern_plan_keys(&job->plan);
    const struct quern_value_set *set = &job->shuffle.values;
    const bool coded = quern_value_set_coded(set);
    uint32_t last_user = quern_key_user(layout, quern_record_at(&chunk, 0)->key);
    e->count = (uint32_t)chunk.count;
    e->first_user = last_user;
    for (size_t k = 0; k < chunk.count; k++) {
        const struct quern_record record = *quern_record_at(&chunk, k);
        const uint32_t user = quern_key_user(layout, record.key);
        e->gaps[k] = user - last_user;
        last_user = user;
        e->items[k] = quern_key_item(layout, record.key);
        e->codes[k] = record.bits;
        memcpy(&e->values[k], coded ? &set->members[record.bits] : &e->codes[k], sizeof(float));
    }
    for (size_t k = 0; job->options->timed && k < chunk.count; k++)
        e->times[k] = quern_record_time(quern_record_at(&chunk, k));
}

/* Succeeds if all times are a whole number of ticks after the first. Inlined, it divides by a
 * constant. The halves go where the gaps and items were. */
static inline __attribute__((always_inline)) bool count_ticks(struct encoder *e, uint64_t tick,
                                                              struct quern_time_scale *scale)
{
    for (size_t k = 0; k < e->count; k++) {
        const uint64_t since = (uint64_t)e->times[k] - (uint64_t)scale->first;
        if (since % tick != 0) return false;
        e->gaps[k] = (uint32_t)(since / tick);
        e->items[k] = (uint32_t)(since / tick >> 32);
    }
    scale->tick = tick;
    return true;
}

static size_t pack_times(struct encoder *e, int64_t first_time)
{
    const uint64_t millisecond = 1000, second = 1000 * millisecond, day = 86400 * second;
    struct quern_time_scale scale = {.first = first_time};
    if (!count_ticks(e, day, &scale) && !count_ticks(e, second, &scale) &&
        !count_ticks(e, millisecond, &scale))
        count_ticks(e, 1, &scale);
    memcpy(e->plain, &scale, sizeof scale);
    const size_t size = sizeof scale + quern_run_pack(e->gaps, e->count, e->plain + sizeof scale);
    return size + quern_run_pack(e->items, e->count, e->plain + size);
}

static size_t pack_users(struct encoder *e)
{
    const size_t prefix = sizeof e->first_user;
    memcpy(e->plain, &e->first_user, prefix);
    return prefix + quern_run_pack(e->gaps, e->count, e->plain + prefix);
}

/* Adds the `size` plain bytes to a field as its next chunk. */
static quern_status keep(struct encoder *e, enum quern_field field, quern_codec codec, size_t size,
                         quern_error *err)
{
    const struct quern_packed packed = quern_pack(codec, e->plain, size, e->compressed);
    QUERN_CHECK(quern_buffer_append(&e->fields[field], &packed, sizeof packed, err));
    return quern_buffer_append(&e->fields[field], packed.stored, packed.stored_bytes, err);
}

static quern_status encode_chunk(const struct quern_job *job, struct quern_records chunk,
                                 struct encoder *e, struct quern_summary *tile, quern_error *err)
{
    const quern_codec codec = job->options->codec;
    const bool timed = job->options->timed;
    take_apart(job, chunk, e);
    const struct quern_summary part = quern_summarize(e->values, timed ? e->times : NULL, e->count);
    quern_summary_add(tile, &part);
    QUERN_CHECK(keep(e, QUERN_FIELD_USERS, codec, pack_users(e), err));
    QUERN_CHECK(
        keep(e, QUERN_FIELD_ITEMS, codec, quern_run_pack(e->items, e->count, e->plain), err));
    QUERN_CHECK(
        keep(e, QUERN_FIELD_VALUES, codec, quern_run_pack(e->codes, e->count, e->plain), err));
    return timed ? keep(e, QUERN_FIELD_TIMES, codec, pack_times(e, part.first_time), err)
                 : QUERN_OK;
}

/* The records from `first` that share its tile, or as many of them as a chunk holds. */
static struct quern_records next_chunk(const struct quern_records *records, size_t first,
                                       struct quern_key_layout layout)
{
    const uint32_t column = quern_key_column(layout, quern_record_at(records, first)->key);
    size_t low = first + 1, high = quern_min(records->count, first + QUERN_CHUNK_RATINGS);
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (quern_key_column(layout, quern_record_at(records, middle)->key) == column)
            low = middle + 1;
        else
            high = middle;
    }
    return quern_records_part(records, first, low - first);
}

static uint64_t count_repeats(const struct quern_records *records)
{
    uint64_t repeats = 0;
    for (size_t k = 1; k < records->count; k++)
        repeats += quern_record_at(records, k)->key == quern_record_at(records, k - 1)->key;
    return repeats;
}

static bool given_up(const struct encoding *encoding)
{
    return encoding->job->options->duplicates != QUERN_DUPLICATES_KEEP &&
           atomic_load(&encoding->repeats) > 0;
}

static quern_status encode_bucket(void *context, uint64_t bucket, unsigned worker, quern_error *err)
{
    struct encoding *encoding = context;
    struct quern_job *job = encoding->job;
    struct encoder *e = &encoding->encoders[worker];
    const struct quern_records *records = &job->benches[worker].records;
    if (given_up(encoding)) return QUERN_OK;
    QUERN_CHECK(quern_job_report(job, worker, "packing", bucket, job->shuffle.bucket_count, err));
    QUERN_CHECK(quern_job_load(job, bucket, false, &job->benches[worker], err));
    atomic_fetch_add(&encoding->repeats, count_repeats(records));
    if (given_up(encoding)) return QUERN_OK;

    const struct quern_key_layout layout = quern_plan_keys(&job->plan);
    const size_t row = job->shuffle.buckets[bucket].row;
    for (size_t first = 0; first < records->count;) {
        const struct quern_records chunk = next_chunk(records, first, layout);
        const size_t tile = row * job->plan.axes[QUERN_ITEMS].blocks +
                            quern_key_column(layout, quern_record_at(&chunk, 0)->key);
        QUERN_CHECK(encode_chunk(job, chunk, e, &encoding->summaries[tile], err));
        job->encoded.tile_chunks[tile + 1]++;
        first += chunk.count;
    }
    for (int field = 0; field < QUERN_FIELDS; field++) {
        struct quern_stretch *extent = &job->encoded.extents[bucket][field];
        extent->size = e->fields[field].size;
        e->fields[field].size = 0;
        QUERN_CHECK(quern_store_put(job->store, e->fields[field].data, extent->size,
                                    &extent->address, err));
    }
    return QUERN_OK;
}

quern_status quern_job_encode(struct quern_job *job, quern_error *err)
{
    struct quern_encoded *encoded = &job->encoded;
    const unsigned workers = quern_workers_count(job->workers);
    const size_t tiles = quern_plan_tiles(&job->plan);
    struct encoding encoding = {.job = job};
    quern_status st;
    QUERN_TRY(QUERN_NEW(encoding.encoders, workers, err));
    QUERN_TRY(QUERN_NEW(encoding.summaries, tiles, err));
    QUERN_TRY(QUERN_NEW(encoded->tile_chunks, tiles + 1, err));
    QUERN_TRY(QUERN_NEW(encoded->extents, job->shuffle.bucket_count, err));
    QUERN_TRY(
        quern_workers_for(job->workers, job->shuffle.bucket_count, encode_bucket, &encoding, err));
    encoded->repeats = atomic_load(&encoding.repeats);
    for (size_t tile = 0; tile < tiles; tile++) {
        encoded->tile_chunks[tile + 1] += encoded->tile_chunks[tile];
        quern_summary_add(&encoded->summary, &encoding.summaries[tile]);
    }
done:
    for (unsigned w = 0; encoding.encoders && w < workers; w++)
        for (int field = 0; field < QUERN_FIELDS; field++)
            quern_free(encoding.encoders[w].fields[field].data);
    quern_free(encoding.encoders);
    quern_free(encoding.summaries);
    return st;
}

void quern_encoded_release(struct quern_encoded *encoded)
{
    quern_free(encoded->extents);
    quern_free(encoded->tile_chunks);
    *encoded = (struct quern_encoded){0};
}
