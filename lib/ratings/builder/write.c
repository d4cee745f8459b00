/* Putting encoded ratings, their grid and their ids into the envelope. */
#include "base/output.h"
#include "base/sizes.h"
#include "ratings/builder/job.h"
#include "ratings/reader.h"

#include <math.h>

/* Ids are gathered from all over memory, so each is fetched this many places early. */
enum { LOOK_AHEAD = 16 };
enum { IDS_PER_REPORT = 1 << 18 };

static quern_status write_properties(const struct quern_job *job, struct quern_writer *writer,
                                     quern_error *err)
{
    const struct quern_summary *summary = &job->encoded.summary;
    const double mean = fmin(fmax(summary->mean, summary->min), summary->max);
    QUERN_CHECK(quern_writer_integer(writer, "ratings", (int64_t)summary->count, err));
    QUERN_CHECK(quern_writer_integer(writer, "repeats", (int64_t)job->encoded.repeats, err));
    QUERN_CHECK(quern_writer_integer(writer, "implicit", job->options->implicit, err));
    QUERN_CHECK(quern_writer_real(writer, "min", summary->min, err));
    QUERN_CHECK(quern_writer_real(writer, "max", summary->max, err));
    QUERN_CHECK(quern_writer_real(writer, "mean", mean, err));
    QUERN_CHECK(quern_writer_real(writer, "deviation", quern_summary_deviation(summary), err));
    if (!job->options->timed) return QUERN_OK;
    if (job->options->merged ||
        (job->report.repeats && job->report.policy != QUERN_DUPLICATES_KEEP))
        QUERN_CHECK(quern_writer_integer(writer, "merged", 1, err));
    QUERN_CHECK(quern_writer_integer(writer, "first_time", summary->first_time, err));
    return quern_writer_integer(writer, "last_time", summary->last_time, err);
}

static quern_status write_chunks(const unsigned char *bytes, size_t size,
                                 struct quern_writer *writer, quern_error *err)
{
    for (size_t at = 0; at < size;) {
        struct quern_packed chunk;
        memcpy(&chunk, bytes + at, sizeof chunk);
        chunk.stored = bytes + at + sizeof chunk;
        QUERN_CHECK(quern_writer_chunk(writer, &chunk, err));
        at += sizeof chunk + chunk.stored_bytes;
    }
    return QUERN_OK;
}

static quern_status write_fields(const struct quern_job *job, struct quern_writer *writer,
                                 quern_error *err)
{
    const size_t buckets = job->shuffle.bucket_count;
    const size_t fields = job->options->timed ? QUERN_FIELDS : QUERN_FIELD_TIMES;
    struct quern_buffer buffer = {0};
    quern_status st = QUERN_OK;
    for (size_t field = 0; field < fields; field++) {
        QUERN_TRY(quern_writer_begin(writer, quern_field_column((enum quern_field)field), QUERN_U8,
                                     job->options->codec, 0, err));
        for (size_t bucket = 0; bucket < buckets; bucket++) {
            const struct quern_stretch extent = job->encoded.extents[bucket][field];
            QUERN_TRY(quern_job_report(job, 0, "writing", field * buckets + bucket,
                                       fields * buckets, err));
            QUERN_TRY(QUERN_RESERVE(buffer.data, buffer.capacity, extent.size, err));
            QUERN_TRY(
                quern_store_get(job->store, extent.address, extent.size, false, buffer.data, err));
            QUERN_TRY(write_chunks(buffer.data, extent.size, writer, err));
        }
    }
done:
    quern_free(buffer.data);
    return st;
}

/* One side's ids and their counts, in the order of the file. */
struct side_columns {
    struct quern_id_list list;
    uint32_t *counts;
};

static quern_status gather_side(const struct quern_job *job, quern_side side, unsigned worker,
                                struct side_columns *columns, quern_error *err)
{
    const struct quern_axis *axis = &job->plan.axes[side];
    const quern_id *ids = job->ids[side];
    QUERN_CHECK(QUERN_NEW_ALIGNED(columns->counts, axis->ids, err));
    for (uint32_t i = 0; i < axis->ids; i++)
        columns->counts[i] =
            (uint32_t)quern_min(job->log->counts[side][axis->numbers[i]], UINT32_MAX);
    for (uint32_t i = 0; i < axis->ids; i++) {
        if (i % IDS_PER_REPORT == 0) {
            if (quern_workers_failed(job->workers)) return QUERN_OK;
            QUERN_CHECK(quern_job_report(job, worker, "writing ids", i, axis->ids, err));
        }
        if (i + 2 * LOOK_AHEAD < axis->ids) {
            __builtin_prefetch(&ids[axis->numbers[i + 2 * LOOK_AHEAD]]);
            __builtin_prefetch(ids[axis->numbers[i + LOOK_AHEAD]].bytes);
        }
        QUERN_CHECK(quern_id_list_add(&columns->list, ids[axis->numbers[i]], err));
    }
    return quern_id_list_index(&columns->list, side, err);
}

static quern_status write_side(const struct quern_axis *axis, quern_side side,
                               const struct side_columns *columns, struct quern_writer *writer,
                               quern_error *err)
{
    QUERN_CHECK(quern_writer_array(writer, quern_starts_column(side), QUERN_U32, axis->starts,
                                   axis->blocks + 1, err));
    QUERN_CHECK(quern_writer_array(writer, quern_counts_column(side), QUERN_U32, columns->counts,
                                   axis->ids, err));
    return quern_ids_write(&columns->list, side, writer, err);
}

struct writing {
    const struct quern_job *job;
    struct quern_writer *writer;
    struct side_columns sides[2];
    atomic_uint next_side;
};

/* While the first worker writes the ratings, others get the ids ready. */
static quern_status write_or_gather(void *context, unsigned worker, quern_error *err)
{
    struct writing *writing = context;
    if (worker == 0) QUERN_CHECK(write_fields(writing->job, writing->writer, err));
    for (unsigned side; (side = atomic_fetch_add(&writing->next_side, 1)) <= QUERN_ITEMS;)
        QUERN_CHECK(
            gather_side(writing->job, (quern_side)side, worker, &writing->sides[side], err));
    return QUERN_OK;
}

/* A little more than the file will take. */
static uint64_t estimate_size(const struct quern_job *job)
{
    enum { BYTES_PER_ID = 21, BYTES_BESIDES = 16384 };
    uint64_t size = BYTES_BESIDES + quern_plan_tiles(&job->plan) * 2 * sizeof(uint64_t);
    for (size_t bucket = 0; bucket < job->shuffle.bucket_count; bucket++)
        for (int field = 0; field < QUERN_FIELDS; field++)
            size += job->encoded.extents[bucket][field].size;
    for (int side = 0; side < 2; side++)
        for (size_t id = 0; id < job->log->ids[side]; id++)
            size += job->log->counts[side][id] ? BYTES_PER_ID + job->ids[side][id].length : 0;
    return size + size / 1024;
}

static quern_status deliver_image(struct quern_job *job, struct quern_writer *writer,
                                  quern_error *err)
{
    size_t size;
    quern_file *file;
    void *bytes = quern_writer_take(writer, &size);
    const char *name = job->options->name ? job->options->name : "the data";
    QUERN_CHECK(quern_file_adopt(bytes, size, name, &file, err));
    QUERN_CHECK(quern_ratings_adopt(file, &job->in_memory, err));
    return job->output ? quern_output_write(job->output, bytes, size, err) : QUERN_OK;
}

quern_status quern_job_write(struct quern_job *job, quern_error *err)
{
    const struct quern_value_set *values = &job->shuffle.values;
    quern_output *file = job->output && !quern_output_is_direct(job->output) ? job->output : NULL;
    struct quern_writer *writer = NULL;
    struct writing writing = {.job = job};
    quern_status st;
    QUERN_TRY(
        quern_writer_create(QUERN_KIND_RATINGS, file, file ? 0 : estimate_size(job), &writer, err));
    QUERN_TRY(quern_writer_touch(writer, job->workers, err));
    QUERN_TRY(write_properties(job, writer, err));
    writing.writer = writer;
    QUERN_TRY(quern_workers_run(job->workers, write_or_gather, &writing, err));
    QUERN_TRY(quern_writer_array(writer, "value_table", QUERN_F32, values->members,
                                 quern_value_set_coded(values) ? values->count : 0, err));
    QUERN_TRY(quern_writer_array(writer, "tile_chunks", QUERN_U64, job->encoded.tile_chunks,
                                 quern_plan_tiles(&job->plan) + 1, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        QUERN_TRY(write_side(&job->plan.axes[side], side, &writing.sides[side], writer, err));
    QUERN_TRY(quern_writer_finish(writer, err));
    if (!file) st = deliver_image(job, writer, err);
done:
    for (int side = 0; side < 2; side++) {
        quern_id_list_clear(&writing.sides[side].list);
        quern_free(writing.sides[side].counts);
    }
    quern_writer_free(writer);
    return st;
}
