/* Writing a model's file in memory. */
#include "model/build.h"

#include "base/sizes.h"
#include "model/model.h"
#include "ratings/scan.h"

enum {
    ROW_EXTRA_BYTES = 32,   /* a bias, a count, an id's offset and slots, and a seen offset */
    ROW_SCRATCH_BYTES = 32, /* offsets and slots while the ids are being indexed */
    FIXED_BYTES = 1 << 16
};

uint32_t quern_parts_sources(const struct quern_model_parts *parts, quern_side side)
{
    return quern_ratings_ids(parts->data, side)->count +
           (parts->earlier ? quern_model_ids(parts->earlier, side)->count : 0);
}

bool quern_parts_keep(const struct quern_model_parts *parts, quern_side side, uint32_t source)
{
    const uint32_t own = quern_ratings_ids(parts->data, side)->count;
    if (source >= own) return parts->carried[side][source - own];
    return side == QUERN_ITEMS || !parts->wanted_users || parts->wanted_users[source];
}

static uint32_t row_count(const struct quern_model_parts *parts, quern_side side)
{
    uint32_t rows = 0;
    for (uint32_t at = 0, end = quern_parts_sources(parts, side); at < end; at++)
        rows += quern_parts_keep(parts, side, at);
    return rows;
}

static uint64_t id_bytes(const struct quern_model_parts *parts, quern_side side)
{
    return quern_ratings_ids(parts->data, side)->bytes->count +
           (parts->earlier ? quern_model_ids(parts->earlier, side)->bytes->count : 0);
}

/* At least the size of the file. */
static uint64_t file_bytes(const struct quern_model_parts *parts)
{
    uint64_t bytes = FIXED_BYTES, row_bytes = parts->spec->rank * sizeof(float) + ROW_EXTRA_BYTES;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        bytes += row_count(parts, side) * row_bytes + id_bytes(parts, side);
    if (parts->keep_seen) {
        bytes += quern_ratings_describe(parts->data)->count * sizeof(uint32_t);
        if (parts->earlier && parts->earlier->seen_items)
            bytes += parts->earlier->seen_items->count * sizeof(uint32_t);
    }
    const uint32_t rows[2] = {row_count(parts, QUERN_USERS), row_count(parts, QUERN_ITEMS)};
    if (parts->posterior) bytes += quern_posterior_bytes(parts->posterior, parts->spec->rank, rows);
    if (parts->inherits_posterior) bytes += quern_posterior_copy_bytes(parts->earlier, rows);
    bytes += parts->resume_count * sizeof *parts->resume;
    return bytes + bytes / 1024; /* and the chunk table */
}

uint64_t quern_model_build_bytes(const struct quern_model_parts *parts)
{
    uint64_t scratch = 0;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        scratch = quern_max(scratch, (uint64_t)row_count(parts, side) * ROW_SCRATCH_BYTES +
                                         2 * id_bytes(parts, side));
    if (parts->keep_seen) scratch += quern_ratings_describe(parts->data)->count * sizeof(uint32_t);
    return file_bytes(parts) + scratch;
}

static quern_status write_ids(const struct quern_model_parts *parts, quern_side side,
                              struct quern_writer *writer, quern_error *err)
{
    const struct quern_ids *ids = quern_ratings_ids(parts->data, side);
    const bool *wanted = side == QUERN_USERS ? parts->wanted_users : NULL;
    if (!wanted && row_count(parts, side) == ids->count) return quern_ids_copy(ids, writer, err);
    struct quern_id_list list = {0};
    quern_status st;
    QUERN_TRY(quern_id_list_add_from(&list, ids, wanted, err));
    if (parts->earlier)
        QUERN_TRY(quern_id_list_add_from(&list, quern_model_ids(parts->earlier, side),
                                         parts->carried[side], err));
    st = quern_ids_write(&list, side, writer, err);
done:
    quern_id_list_clear(&list);
    return st;
}

/* ---- Counts ---- */

/* A loss that ranks learns nothing about an id with no value above 0, so its count is what the
 * earlier model had, or 0. Sets *out to the count of each id of the data. */
static quern_status recount(const struct quern_model_parts *parts, quern_side side,
                            struct quern_workers *workers, uint32_t **out, quern_error *err)
{
    const struct quern_ids *ids = quern_ratings_ids(parts->data, side);
    const struct quern_scan scan = {.ratings = parts->data,
                                    .workers = workers,
                                    .side = side,
                                    .sample = parts->sample,
                                    .progress = parts->progress,
                                    .progress_user = parts->progress_user};
    bool *chosen = NULL;
    uint32_t *earlier = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW(*out, ids->count, err));
    QUERN_TRY(QUERN_NEW(chosen, ids->count, err));
    QUERN_TRY(quern_scan_count(&scan, *out, chosen, err));
    if (parts->earlier)
        QUERN_TRY(quern_ids_map(ids, quern_model_ids(parts->earlier, side), &earlier, err));
    for (uint32_t i = 0; i < ids->count; i++) {
        uint64_t count = chosen[i] ? (*out)[i] : 0;
        if (earlier && earlier[i] != QUERN_NO_INDEX) {
            quern_model_rows row;
            QUERN_TRY(quern_model_view(parts->earlier, side, earlier[i], 1, &row, err));
            count = quern_max(count, row.counts[0]);
        }
        (*out)[i] = (uint32_t)quern_min(count, parts->counts[side][i]);
    }
done:
    quern_free(chosen);
    quern_free(earlier);
    return st;
}

/* ---- Rows ---- */

/* Goes through a side's rows in runs that are consecutive where they come from. */
struct cursor {
    const struct quern_model_parts *parts;
    quern_side side;
    const uint32_t *counts; /* of the data's ids */
    uint32_t source, row;   /* the next, among the sources and in the factors */
};

/* An unknown id is stored as zeros, but a checkpoint needs its row in order to resume exactly, and
 * features may have placed a row that is inherited. */
static bool is_blank(const struct cursor *at, uint32_t own)
{
    return at->source < own && at->counts[at->source] == 0 && !at->parts->resume &&
           !at->parts->inherits_posterior;
}

/* *count is 0 at the end. */
static quern_status next_run(struct cursor *at, quern_model_rows *rows, uint32_t *count,
                             quern_error *err)
{
    const struct quern_model_parts *parts = at->parts;
    const struct quern_factors *factors = parts->factors;
    const quern_side side = at->side;
    const uint32_t own = quern_ratings_ids(parts->data, side)->count;
    const uint32_t sources = quern_parts_sources(parts, side);
    for (; at->source < sources && !quern_parts_keep(parts, side, at->source); at->source++)
        at->row += at->source < own;
    *count = 0;
    if (at->source == sources) return QUERN_OK;

    const uint32_t first = at->source, row = at->row;
    const uint64_t end =
        quern_min(first < own ? own : sources, (uint64_t)first + QUERN_ROWS_PER_REPORT);
    const bool blank = is_blank(at, own);
    at->source++;
    while (!blank && at->source < end && quern_parts_keep(parts, side, at->source) &&
           !is_blank(at, own))
        at->source++;
    *count = at->source - first;
    at->row += *count;
    if (row >= factors->count[side]) {
        /* Otherwise the earlier model would end up in memory beside the new one. */
        if (row / QUERN_ROWS_PER_REPORT != at->row / QUERN_ROWS_PER_REPORT)
            quern_file_drop_pages(parts->earlier->file);
        return quern_model_view(parts->earlier, side, first - own, *count, rows, err);
    }
    *rows = (quern_model_rows){blank ? quern_zero_row : quern_factors_row(factors, side, row),
                               blank ? factors->rank : factors->stride,
                               blank ? quern_zero_row : factors->biases[side] + row,
                               (first < own ? at->counts : parts->counts[side]) + row};
    return QUERN_OK;
}

static quern_status append_factors(const struct cursor *at, quern_model_rows rows, uint32_t count,
                                   struct quern_writer *writer, quern_error *err)
{
    const size_t rank = at->parts->spec->rank;
    if (!quern_floats_finite(rows.factors, count * rows.stride) ||
        !quern_floats_finite(rows.biases, count))
        return QUERN_FAIL(err, QUERN_EDIVERGED, "a factor or bias of the %ss is not finite",
                          quern_side_name(at->side));
    uint32_t run = rows.stride == rank ? count : 1; /* rows with no padding between */
    for (uint32_t i = 0; i < count; i += run)
        QUERN_CHECK(quern_writer_append(writer, rows.factors + i * rows.stride,
                                        run * rank * sizeof(float), err));
    return QUERN_OK;
}

enum column { FACTORS, BIASES, COUNTS };

static quern_status write_column(struct cursor at, enum column column, const char *name,
                                 struct quern_writer *writer, quern_error *err)
{
    QUERN_CHECK(quern_writer_begin(writer, name, column == COUNTS ? QUERN_U32 : QUERN_F32,
                                   QUERN_CODEC_NONE, QUERN_DEFAULT_CHUNK_BYTES, err));
    for (;;) {
        quern_model_rows rows;
        uint32_t count;
        QUERN_CHECK(next_run(&at, &rows, &count, err));
        if (count == 0) return QUERN_OK;
        const void *values = column == BIASES ? (const void *)rows.biases : rows.counts;
        QUERN_CHECK(column == FACTORS
                        ? append_factors(&at, rows, count, writer, err)
                        : quern_writer_append(writer, values, count * sizeof(float), err));
    }
}

static quern_status write_side(const struct quern_model_parts *parts, quern_side side,
                               struct quern_workers *workers, struct quern_writer *writer,
                               quern_error *err)
{
    const struct quern_side_columns *names = &quern_model_columns[side];
    uint32_t *counts = NULL;
    quern_status st;
    if (quern_loss_ranks(parts->spec->loss) &&
        (parts->sample.folds > 0 || quern_ratings_describe(parts->data)->min <= 0))
        QUERN_TRY(recount(parts, side, workers, &counts, err));
    const struct cursor start = {
        .parts = parts, .side = side, .counts = counts ? counts : parts->counts[side]};
    QUERN_TRY(write_ids(parts, side, writer, err));
    QUERN_TRY(write_column(start, FACTORS, names->factors, writer, err));
    QUERN_TRY(write_column(start, BIASES, names->biases, writer, err));
    st = write_column(start, COUNTS, names->counts, writer, err);
done:
    quern_free(counts);
    return st;
}

static quern_status inherit_posterior(const struct quern_model_parts *parts,
                                      struct quern_writer *writer, quern_error *err)
{
    struct quern_renumbering ids = {0};
    uint32_t *own = NULL;
    quern_status st;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        const struct quern_ids *data = quern_ratings_ids(parts->data, side);
        const uint32_t sources = quern_parts_sources(parts, side);
        quern_free(own);
        own = NULL;
        QUERN_TRY(quern_ids_map(data, quern_model_ids(parts->earlier, side), &own, err));
        QUERN_TRY(QUERN_NEW(ids.earlier[side], sources, err));
        for (uint32_t at = 0; at < sources; at++)
            if (quern_parts_keep(parts, side, at))
                ids.earlier[side][ids.counts[side]++] =
                    at < data->count ? own[at] : at - data->count;
    }
    st = quern_posterior_copy(parts->earlier, &ids, writer, err);
done:
    quern_free(own);
    quern_free(ids.earlier[QUERN_USERS]);
    quern_free(ids.earlier[QUERN_ITEMS]);
    return st;
}

static quern_status write_model(const struct quern_model_parts *parts,
                                struct quern_workers *workers, struct quern_writer *writer,
                                quern_error *err)
{
    QUERN_CHECK(quern_writer_touch(writer, workers, err));
    QUERN_CHECK(quern_spec_write(parts->spec, writer, err));
    QUERN_CHECK(quern_writer_integer(writer, "stride", parts->factors->rank, err));
    QUERN_CHECK(write_side(parts, QUERN_USERS, workers, writer, err));
    QUERN_CHECK(write_side(parts, QUERN_ITEMS, workers, writer, err));
    if (parts->keep_seen) QUERN_CHECK(quern_seen_write(parts, workers, writer, err));
    if (parts->posterior)
        QUERN_CHECK(quern_posterior_write(parts->posterior, parts->spec->rank,
                                          parts->factors->count, writer, err));
    if (parts->inherits_posterior) QUERN_CHECK(inherit_posterior(parts, writer, err));
    if (parts->resume)
        QUERN_CHECK(quern_writer_array(writer, QUERN_RESUME, QUERN_F64, parts->resume,
                                       parts->resume_count, err));
    return quern_writer_finish(writer, err);
}

quern_status quern_model_build(const struct quern_model_parts *parts, quern_model **out,
                               quern_error *err)
{
    struct quern_writer *writer = NULL;
    struct quern_workers *alone = NULL;
    quern_file *file;
    size_t size;
    quern_status st;
    *out = NULL;
    if (!parts->workers) QUERN_TRY(quern_workers_create(1, 1, &alone, err));
    QUERN_TRY(quern_writer_create(QUERN_KIND_MODEL, NULL, file_bytes(parts), &writer, err));
    quern_writer_watch(writer, parts->progress, parts->progress_user);
    QUERN_TRY(write_model(parts, alone ? alone : parts->workers, writer, err));
    void *bytes = quern_writer_take(writer, &size);
    QUERN_TRY(quern_file_adopt(bytes, size, "the model", &file, err));
    st = quern_model_adopt(file, out, err);
done:
    quern_writer_free(writer);
    quern_workers_free(alone);
    return st;
}
