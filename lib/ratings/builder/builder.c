/* The public builder: checks ratings, numbers their ids and logs them, lane by lane. */
#include "base/options.h"
#include "base/sizes.h"
#include "ratings/builder/interner.h"
#include "ratings/builder/job.h"
#include "ratings/builder/padded.h"

#include <math.h>

/* Ratings on their way to the log. Lanes do not share a cache line. */
struct lane {
    _Alignas(64) struct quern_records waiting;
    uint64_t ordinal;
    bool closed; /* by finishing, or by a failure that lost ratings */
};

struct quern_builder {
    quern_builder_options options;
    struct quern_store *store;
    struct quern_log *log;
    struct quern_interner *interners[2];
    struct lane *lanes;
    size_t lane_records;
};

static const quern_builder_options defaults = {.size = sizeof defaults};

void quern_builder_options_init(quern_builder_options *options, size_t size)
{
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static quern_status load_options(quern_builder_options *options, const quern_builder_options *given,
                                 quern_error *err)
{
    *options = defaults;
    QUERN_CHECK(quern_struct_load(options, sizeof *options, given, err));
    if ((unsigned)options->duplicates > QUERN_DUPLICATES_ERROR)
        return QUERN_FAIL(err, QUERN_EINVAL, "%d is not a policy for duplicates",
                          (int)options->duplicates);
    if ((unsigned)options->codec > QUERN_CODEC_LZ4)
        return QUERN_FAIL(err, QUERN_EINVAL, "%d is not a codec", (int)options->codec);
    return QUERN_OK;
}

/* Together they hold at most an eighth of the memory. */
static quern_status create_lanes(quern_builder *builder, quern_error *err)
{
    const quern_builder_options *options = &builder->options;
    const size_t stride = quern_record_stride(options->timed);
    const uint64_t affordable = options->memory / 8 / options->threads / stride;
    builder->lane_records =
        quern_min(QUERN_SEGMENT_RECORDS, quern_max(QUERN_INTERN_BATCH, affordable));
    QUERN_CHECK(QUERN_NEW_ALIGNED(builder->lanes, options->threads, err));
    for (unsigned lane = 0; lane < options->threads; lane++)
        builder->lanes[lane] = (struct lane){.waiting.stride = stride};
    return QUERN_OK;
}

quern_status quern_builder_create(const quern_builder_options *options, quern_builder **out,
                                  quern_error *err)
{
    quern_builder *builder = NULL;
    quern_status st;
    *out = NULL;
    QUERN_TRY(QUERN_NEW(builder, 1, err));
    QUERN_TRY(load_options(&builder->options, options, err));
    QUERN_TRY(quern_job_prepare(&builder->options, &builder->store, err));
    QUERN_TRY(quern_log_create(builder->store, &builder->log, err));
    for (int side = 0; side < 2; side++)
        QUERN_TRY(quern_interner_create((quern_side)side, &builder->interners[side], err));
    QUERN_TRY(create_lanes(builder, err));
    *out = builder;
    builder = NULL;
done:
    quern_builder_free(builder);
    return st;
}

void quern_builder_free(quern_builder *builder)
{
    if (!builder) return;
    for (unsigned lane = 0; builder->lanes && lane < builder->options.threads; lane++)
        quern_records_release(&builder->lanes[lane].waiting);
    quern_free(builder->lanes);
    quern_interner_free(builder->interners[QUERN_USERS]);
    quern_interner_free(builder->interners[QUERN_ITEMS]);
    quern_log_free(builder->log);
    quern_store_free(builder->store);
    quern_free(builder);
}

static quern_status check_usable(const struct lane *lane, quern_error *err)
{
    if (!lane->closed) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL,
                      "the builder has finished or failed, and can only be freed");
}

static quern_status check_ids(const quern_id *ids, size_t count, quern_side side, quern_error *err)
{
    for (size_t k = 0; k < count; k++)
        if (ids[k].length > QUERN_ID_MAX_LENGTH)
            return QUERN_FAIL(err, QUERN_EINVAL,
                              "the %s id '%s' is longer than the limit of %d bytes",
                              quern_side_name(side), quern_quote(ids[k].bytes, ids[k].length).text,
                              QUERN_ID_MAX_LENGTH);
    return QUERN_OK;
}

static quern_status check_numbers(const quern_builder *builder, const float *values,
                                  const int64_t *times, size_t count, quern_error *err)
{
    if (count > 0 && builder->options.timed != (times != NULL))
        return QUERN_FAIL(err, QUERN_EINVAL, "the builder is %s",
                          times ? "not timed, but times were given"
                                : "timed, but no times were given");
    for (size_t k = 0; values && k < count; k++)
        if (!isfinite(values[k]))
            return QUERN_FAIL(err, QUERN_EINVAL, "value %zu of the %zu given is not finite", k + 1,
                              count);
    return QUERN_OK;
}

static quern_status flush_lane(quern_builder *builder, unsigned number, quern_error *err)
{
    struct lane *lane = &builder->lanes[number];
    QUERN_CHECK(quern_log_append(builder->log, lane->ordinal, number, &lane->waiting, err));
    lane->waiting.count = 0;
    return QUERN_OK;
}

/* Adds `count` of the rows, from `first`: no more than can be interned at once. */
static quern_status add_batch(quern_builder *builder, unsigned lane, const quern_builder_rows *rows,
                              size_t first, size_t count, bool padded, quern_error *err)
{
    uint32_t users[QUERN_INTERN_BATCH], items[QUERN_INTERN_BATCH];
    struct quern_records *waiting = &builder->lanes[lane].waiting;
    if (!waiting->bytes) QUERN_CHECK(quern_records_reset(waiting, builder->lane_records, err));
    if (waiting->count + count > builder->lane_records) QUERN_CHECK(flush_lane(builder, lane, err));
    QUERN_CHECK(quern_intern(builder->interners[QUERN_USERS], rows->users + first, count, padded,
                             users, err));
    QUERN_CHECK(quern_intern(builder->interners[QUERN_ITEMS], rows->items + first, count, padded,
                             items, err));

    const struct quern_records added = quern_records_part(waiting, waiting->count, count);
    const float *values = rows->values;
    for (size_t k = 0; k < count; k++)
        *quern_record_at(&added, k) = (struct quern_record){
            .key = quern_pair_key(users[k], items[k]), .value = values ? values[first + k] : 1};
    for (size_t k = 0; rows->times && k < count; k++)
        quern_record_set_time(quern_record_at(&added, k), rows->times[first + k]);
    waiting->count += count;
    return QUERN_OK;
}

static quern_status add_checked(quern_builder *builder, unsigned lane, uint64_t ordinal,
                                const quern_builder_rows *rows, bool padded, quern_error *err)
{
    quern_status st = QUERN_OK;
    if (ordinal != builder->lanes[lane].ordinal) QUERN_TRY(flush_lane(builder, lane, err));
    builder->lanes[lane].ordinal = ordinal;
    for (size_t first = 0; first < rows->count; first += QUERN_INTERN_BATCH)
        QUERN_TRY(add_batch(builder, lane, rows, first,
                            quern_min(rows->count - first, QUERN_INTERN_BATCH), padded, err));
done:
    builder->lanes[lane].closed = st != QUERN_OK;
    return st;
}

static quern_status check_lane(const quern_builder *builder, unsigned lane, quern_error *err)
{
    if (lane < builder->options.threads) return check_usable(&builder->lanes[lane], err);
    return QUERN_FAIL(err, QUERN_EINVAL, "the builder has no lane %u: it has %u threads", lane,
                      builder->options.threads);
}

quern_status quern_builder_add_rows(quern_builder *builder, unsigned lane, uint64_t ordinal,
                                    const quern_builder_rows *rows, quern_error *err)
{
    QUERN_CHECK(check_lane(builder, lane, err));
    QUERN_CHECK(check_numbers(builder, rows->values, rows->times, rows->count, err));
    QUERN_CHECK(check_ids(rows->users, rows->count, QUERN_USERS, err));
    QUERN_CHECK(check_ids(rows->items, rows->count, QUERN_ITEMS, err));
    return add_checked(builder, lane, ordinal, rows, false, err);
}

quern_status quern_builder_add_padded(quern_builder *builder, unsigned lane, uint64_t ordinal,
                                      const quern_builder_rows *rows, quern_error *err)
{
    QUERN_CHECK(check_lane(builder, lane, err));
    QUERN_CHECK(check_numbers(builder, NULL, rows->times, rows->count, err));
    return add_checked(builder, lane, ordinal, rows, true, err);
}

quern_status quern_builder_add(quern_builder *builder, const char *user, const char *item,
                               float value, int64_t time, quern_error *err)
{
    const quern_id ids[2] = {quern_id_of(user), quern_id_of(item)};
    const quern_builder_rows row = {1, &ids[QUERN_USERS], &ids[QUERN_ITEMS], &value,
                                    builder->options.timed ? &time : NULL};
    return quern_builder_add_rows(builder, 0, builder->lanes[0].ordinal, &row, err);
}

enum { INTEGER_DIGITS = 20, INTEGER_BATCH = 128 };

/* By hand, as each rating needs two: 8 ns of CPU an id, against 55 for snprintf(). */
static quern_id spell_integer(int64_t number, char room[INTEGER_DIGITS])
{
    char *const end = room + INTEGER_DIGITS, *first = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0) *--first = '-';
    return (quern_id){first, (size_t)(end - first)};
}

quern_status quern_builder_add_integers(quern_builder *builder, const int64_t *users,
                                        const int64_t *items, const float *values,
                                        const int64_t *times, size_t count, quern_error *err)
{
    char text[2][INTEGER_BATCH][INTEGER_DIGITS];
    quern_id ids[2][INTEGER_BATCH];
    QUERN_CHECK(check_usable(&builder->lanes[0], err));
    QUERN_CHECK(check_numbers(builder, values, times, count, err));
    for (size_t first = 0; first < count; first += INTEGER_BATCH) {
        const quern_builder_rows rows = {quern_min(count - first, INTEGER_BATCH), ids[QUERN_USERS],
                                         ids[QUERN_ITEMS], values ? values + first : NULL,
                                         times ? times + first : NULL};
        for (size_t k = 0; k < rows.count; k++) {
            ids[QUERN_USERS][k] = spell_integer(users[first + k], text[QUERN_USERS][k]);
            ids[QUERN_ITEMS][k] = spell_integer(items[first + k], text[QUERN_ITEMS][k]);
        }
        QUERN_CHECK(add_checked(builder, 0, builder->lanes[0].ordinal, &rows, false, err));
    }
    return QUERN_OK;
}

/* Closes every lane, whatever happens, and logs what waits in them. */
static quern_status close_lanes(quern_builder *builder, quern_error *err)
{
    quern_status st = QUERN_OK;
    for (unsigned number = 0; number < builder->options.threads; number++) {
        struct lane *lane = &builder->lanes[number];
        if (st == QUERN_OK) st = check_usable(lane, err);
        if (st == QUERN_OK) st = flush_lane(builder, number, err);
        quern_records_release(&lane->waiting);
        lane->closed = true;
    }
    return st;
}

quern_status quern_builder_finish(quern_builder *builder, const char *path, quern_ratings **out,
                                  quern_builder_report *report, quern_error *err)
{
    struct quern_job job = {.options = &builder->options, .store = builder->store};
    quern_status st;
    if (out) *out = NULL;
    if (!path && !out)
        return QUERN_FAIL(err, QUERN_EINVAL, "finishing needs a path, or a place for the ratings");
    QUERN_CHECK(quern_struct_check(report, err));
    QUERN_TRY(close_lanes(builder, err));
    if (path) QUERN_TRY(quern_output_create(path, &job.output, err));
    for (int side = 0; side < 2; side++)
        job.ids[side] = quern_interner_finish(builder->interners[side]);
    job.log = builder->log;
    builder->log = NULL;
    QUERN_TRY(quern_job_run(&job, err));
    if (report) quern_struct_store(report, report->size, &job.report, sizeof job.report);
    if (path) QUERN_TRY(quern_output_commit(job.output, err));
    if (out && !job.in_memory) {
        st = quern_ratings_open(path, NULL, out, err);
    } else if (out) {
        *out = job.in_memory;
        job.in_memory = NULL;
    }
done:
    quern_ratings_close(job.in_memory);
    quern_output_free(job.output);
    return st;
}
