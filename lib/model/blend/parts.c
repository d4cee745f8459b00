#include "model/blend/parts.h"

#include "base/sizes.h"
#include "model/blend/file.h"
#include "ratings/csr.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_PER_TASK = 128, USERS_PER_WRITE = 4096, BATCH = 1024 };

static const char PHASE[] = "writing the model";

uint32_t quern_graph_targets(const struct quern_graph *graph)
{
    uint64_t end = 0;
    for (uint64_t at = 0; graph->rows > 0 && at < graph->starts[graph->rows]; at++)
        end = quern_max(end, graph->links[at].item + 1ULL);
    return (uint32_t)end;
}

void quern_graph_release(struct quern_graph *graph)
{
    quern_free(graph->starts);
    quern_free(graph->links);
    *graph = (struct quern_graph){0};
}

void quern_blend_parts_release(struct quern_blend_parts *parts)
{
    for (int graph = 0; graph < QUERN_STORED_GRAPHS; graph++)
        quern_graph_release(&parts->graphs[graph]);
    quern_free(parts->factors);
    *parts = (struct quern_blend_parts){0};
}

struct building {
    const struct quern_blend_source *source;
    const struct quern_job *job;
    struct quern_writer *writer;
    struct quern_item_facts *facts;
    struct quern_item_scales scales;
    struct quern_item_rows rows;
    uint32_t *counts[2];
    float *floats; /* room for a number for each id, or for the factors of USERS_PER_WRITE */
    uint32_t first_user, *seen;
    const struct quern_graph *graph;
};

static quern_status begin(const struct building *all, const char *name, enum quern_type type,
                          quern_error *err)
{
    return quern_writer_begin(all->writer, name, type, QUERN_CODEC_NONE, QUERN_DEFAULT_CHUNK_BYTES,
                              err);
}

static quern_status write_own(const struct building *all, int column, const void *data,
                              uint64_t count, quern_error *err)
{
    return quern_writer_array(all->writer, quern_blend_columns[column].name,
                              quern_blend_columns[column].type, data, count, err);
}

/* ---- Items ---- */

/* A count of 0 means unknown, so an item that has only features counts 1. */
static quern_status count_newcomers(const struct building *all, quern_error *err)
{
    const struct quern_events *histories = all->source->histories;
    const struct quern_graph *tags = &all->source->parts->graphs[QUERN_ITEM_TAGS];
    bool *had;
    if (tags->rows == 0) return QUERN_OK;
    QUERN_CHECK(QUERN_NEW(had, histories->item_count, err));
    for (uint64_t at = 0; at < histories->starts[histories->users]; at++)
        had[histories->items[at]] = true;
    for (uint32_t item = 0; item < tags->rows; item++)
        if (!had[item] && tags->starts[item + 1] > tags->starts[item])
            all->counts[QUERN_ITEMS][item] = 1;
    quern_free(had);
    return QUERN_OK;
}

/* The weight of newcomers was chosen for a gain of 1, which their first events would change. */
static void cancel_newcomers_gains(const struct building *all)
{
    const struct quern_graph *fresh = &all->source->parts->graphs[QUERN_NEWCOMERS];
    for (uint64_t at = 0; fresh->rows > 0 && at < fresh->starts[fresh->rows]; at++)
        fresh->links[at].weight /= all->scales.gains[fresh->links[at].item];
}

static quern_status write_items(struct building *all, quern_error *err)
{
    const struct quern_side_columns *names = &quern_model_columns[QUERN_ITEMS];
    const struct quern_blend_parts *parts = all->source->parts;
    const uint32_t items = all->source->histories->item_count;
    QUERN_CHECK(begin(all, names->factors, QUERN_F32, err));
    for (size_t item = 0; parts->rank > 0 && item < items; item++) {
        float *row = parts->factors + item * parts->stride;
        all->rows.kernels->blend(all->scales.gains[item], row, 0, row, parts->rank, row);
        QUERN_CHECK(quern_writer_append(all->writer, row, parts->rank * sizeof *row, err));
    }
    QUERN_CHECK(
        quern_writer_array(all->writer, names->biases, QUERN_F32, all->scales.priors, items, err));
    QUERN_CHECK(quern_writer_array(all->writer, names->counts, QUERN_U32, all->counts[QUERN_ITEMS],
                                   items, err));
    QUERN_CHECK(write_own(all, QUERN_ITEM_WEIGHTS, all->scales.weights, items, err));
    QUERN_CHECK(write_own(all, QUERN_ITEM_GAINS, all->scales.gains, items, err));
    /* A trace of popularity orders the items that nobody has had for a long time. */
    for (uint32_t item = 0; item < items; item++)
        all->floats[item] = all->facts[item].trends[all->source->blend->default_trend] +
                            1e-6F * all->facts[item].trends[0];
    return write_own(all, QUERN_ITEM_TRENDS, all->floats, items, err);
}

static quern_status sort_links(void *context, uint64_t first, uint64_t end, unsigned worker,
                               quern_error *err)
{
    const struct quern_graph *graph = ((const struct building *)context)->graph;
    for (uint64_t item = first; item < end; item++) {
        const struct quern_link *links = NULL;
        qsort(graph->links + graph->starts[item], quern_graph_row(graph, (uint32_t)item, &links),
              sizeof *links, quern_compare_indices);
    }
    (void)worker, (void)err;
    return QUERN_OK;
}

/* Writes the items of the links, or else their weights. */
static quern_status write_links(const struct building *all, int column, bool weights,
                                quern_error *err)
{
    QUERN_CHECK(
        begin(all, quern_blend_columns[column].name, quern_blend_columns[column].type, err));
    for (uint32_t item = 0; item < all->graph->rows; item++) {
        const struct quern_link *links = NULL;
        const size_t count = quern_graph_row(all->graph, item, &links);
        for (size_t first = 0; first < count; first += BATCH) {
            const size_t size = quern_min(BATCH, count - first);
            uint32_t words[BATCH];
            for (size_t k = 0; k < size; k++)
                memcpy(&words[k],
                       weights ? (const void *)&links[first + k].weight : &links[first + k],
                       sizeof *words);
            QUERN_CHECK(quern_writer_append(all->writer, words, size * sizeof *words, err));
        }
    }
    return QUERN_OK;
}

static quern_status write_graph(struct building *all, int name, quern_error *err)
{
    const int column = QUERN_GRAPH_COLUMNS + 3 * name;
    uint64_t total = 0;
    all->graph = &all->source->parts->graphs[name];
    if (all->graph->rows == 0) return QUERN_OK;
    const struct quern_events *histories = all->source->histories;
    const uint32_t rows = name == QUERN_FANS        ? all->graph->rows
                          : name == QUERN_USER_TAGS ? histories->users
                                                    : histories->item_count;
    QUERN_CHECK(
        quern_job_ranges(all->job, PHASE, all->graph->rows, ROWS_PER_TASK, sort_links, all, err));
    QUERN_CHECK(begin(all, quern_blend_columns[column].name, QUERN_U64, err));
    for (uint32_t item = 0; item <= rows; item++) {
        const struct quern_link *links;
        QUERN_CHECK(quern_writer_append(all->writer, &total, sizeof total, err));
        total += quern_graph_row(all->graph, item, &links);
    }
    QUERN_CHECK(write_links(all, column + 1, false, err));
    return write_links(all, column + 2, true, err);
}

/* ---- Users ---- */

static quern_status describe_users(void *context, uint64_t first, uint64_t end, unsigned worker,
                                   quern_error *err)
{
    const struct building *all = context;
    const struct quern_blend *blend = all->source->blend;
    for (uint64_t row = first; row < end; row++) {
        const uint32_t user = all->first_user + (uint32_t)row;
        const struct quern_history history = quern_history_of(all->source->histories, user);
        uint32_t *seen = all->seen + all->source->histories->starts[user], liked = 0;
        struct quern_tastes tastes;
        quern_tastes_of(&tastes, &all->rows, quern_walk_start(blend, all->scales.weights, history));
        quern_tastes_vector(&tastes, blend, &all->rows, all->floats + row * all->rows.rank);
        for (size_t k = 0; k < history.count; k++)
            liked += quern_blend_strength(blend, history.amounts[k]) > 0;
        const struct quern_link *tags;
        all->counts[QUERN_USERS][user] =
            liked + (liked == 0 && quern_graph_row(&all->source->parts->graphs[QUERN_USER_TAGS],
                                                   user, &tags) > 0);
        memcpy(seen, history.items, history.count * sizeof *seen);
        qsort(seen, history.count, sizeof *seen, quern_compare_indices);
    }
    (void)worker, (void)err;
    return QUERN_OK;
}

static quern_status write_users(struct building *all, quern_error *err)
{
    const struct quern_side_columns *names = &quern_model_columns[QUERN_USERS];
    const struct quern_events *histories = all->source->histories;
    const uint64_t users = histories->users, total = histories->starts[users];
    struct quern_writer *writer = all->writer;
    QUERN_CHECK(begin(all, names->factors, QUERN_F32, err));
    for (all->first_user = 0; all->first_user < users; all->first_user += USERS_PER_WRITE) {
        const uint64_t count = quern_min(USERS_PER_WRITE, users - all->first_user);
        QUERN_CHECK(
            quern_job_ranges(all->job, PHASE, count, ROWS_PER_TASK, describe_users, all, err));
        QUERN_CHECK(
            quern_writer_append(writer, all->floats, count * all->rows.rank * sizeof(float), err));
    }
    memset(all->floats, 0, users * sizeof(float));
    QUERN_CHECK(quern_writer_array(writer, names->biases, QUERN_F32, all->floats, users, err));
    QUERN_CHECK(
        quern_writer_array(writer, names->counts, QUERN_U32, all->counts[QUERN_USERS], users, err));
    QUERN_CHECK(quern_writer_array(writer, QUERN_SEEN_OFFSETS, QUERN_U64, histories->starts,
                                   users + 1, err));
    QUERN_CHECK(quern_writer_array(writer, QUERN_SEEN_ITEMS, QUERN_U32, all->seen, total, err));
    QUERN_CHECK(write_own(all, QUERN_HISTORY_ITEMS, histories->items, total, err));
    QUERN_CHECK(write_own(all, QUERN_HISTORY_AMOUNTS, histories->amounts, total, err));
    return histories->times ? write_own(all, QUERN_HISTORY_TIMES, histories->times, total, err)
                            : QUERN_OK;
}

/* ---- The file ---- */

/* An upper bound. */
static uint64_t file_bytes(const struct quern_blend_source *source)
{
    const struct quern_events *histories = source->histories;
    const uint64_t ids = (uint64_t)histories->users + histories->item_count;
    uint64_t bytes = (1 << 16) +
                     ids * (source->parts->rank * sizeof(float) + 40 + 8 * QUERN_STORED_GRAPHS) +
                     histories->starts[histories->users] * (histories->times ? 20 : 12) +
                     source->ids[QUERN_USERS].bytes.size + source->ids[QUERN_ITEMS].bytes.size;
    for (const struct quern_graph *graph = source->parts->graphs;
         graph < source->parts->graphs + QUERN_STORED_GRAPHS; graph++)
        if (graph->rows > 0)
            bytes += (graph->rows + graph->starts[graph->rows]) * sizeof *graph->links;
    for (int side = 0; side < 2; side++)
        if (source->schemas[side]) bytes += quern_schema_bytes(source->schemas[side]);
    return bytes + bytes / 1024;
}

static quern_status write_blend(struct building *all, quern_error *err)
{
    const struct quern_blend_source *source = all->source;
    struct quern_blend_file own = {*source->blend, *source->info};
    quern_model_spec spec = *source->spec;
    spec.rank = source->parts->rank;
    own.info.neighbours = source->parts->graphs[QUERN_NEIGHBOURS].width;
    own.info.followers = source->parts->graphs[QUERN_FOLLOWERS].width;
    own.info.lookalikes = source->parts->graphs[QUERN_LOOKALIKES].width;
    quern_writer_require(all->writer, QUERN_FEATURE_BLEND);
    quern_writer_watch(all->writer, all->job->progress, all->job->user);
    QUERN_CHECK(quern_writer_integer(all->writer, "stride", spec.rank, err));
    QUERN_CHECK(quern_blend_settings_write(&spec, &own, all->writer, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        QUERN_CHECK(quern_ids_write(&source->ids[side], side, all->writer, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        if (source->schemas[side])
            QUERN_CHECK(quern_schema_write(source->schemas[side], side, all->writer, err));
    QUERN_CHECK(count_newcomers(all, err));
    cancel_newcomers_gains(all);
    QUERN_CHECK(write_items(all, err));
    QUERN_CHECK(write_users(all, err));
    for (int graph = 0; graph < QUERN_STORED_GRAPHS; graph++)
        QUERN_CHECK(write_graph(all, graph, err));
    return quern_writer_finish(all->writer, err);
}

quern_status quern_blend_build(const struct quern_blend_source *source, const struct quern_job *job,
                               quern_model **out, quern_error *err)
{
    const struct quern_events *histories = source->histories;
    const struct quern_blend_parts *parts = source->parts;
    const uint32_t users = histories->users, items = histories->item_count;
    struct building all = {source, job};
    quern_file *file;
    size_t size;
    quern_status st;
    *out = NULL;
    QUERN_TRY(quern_require_memory(file_bytes(source), "the model", err));
    QUERN_TRY(QUERN_NEW(all.facts, items, err));
    QUERN_TRY(QUERN_NEW(all.counts[QUERN_USERS], users, err));
    QUERN_TRY(QUERN_NEW(all.counts[QUERN_ITEMS], items, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(all.seen, histories->starts[users], err));
    QUERN_TRY(QUERN_NEW_ALIGNED(
        all.floats, quern_max(quern_max(users, items), (uint64_t)USERS_PER_WRITE * parts->rank),
        err));
    QUERN_TRY(
        quern_blend_survey(source->blend, histories, job, all.facts, all.counts[QUERN_ITEMS], err));
    QUERN_TRY(quern_item_scales_set(&all.scales, source->blend, all.facts, items, err));
    all.rows = (struct quern_item_rows){quern_row_kernels_select(parts->rank), parts->factors,
                                        all.scales.gains, parts->stride, parts->rank};
    QUERN_TRY(quern_writer_create(QUERN_KIND_MODEL, NULL, file_bytes(source), &all.writer, err));
    QUERN_TRY(write_blend(&all, err));
    void *bytes = quern_writer_take(all.writer, &size);
    QUERN_TRY(quern_file_adopt(bytes, size, "the model", &file, err));
    st = quern_model_adopt(file, out, err);
done:
    quern_writer_free(all.writer);
    quern_item_scales_release(&all.scales);
    quern_free(all.facts);
    quern_free(all.counts[QUERN_USERS]);
    quern_free(all.counts[QUERN_ITEMS]);
    quern_free(all.seen);
    quern_free(all.floats);
    return st;
}
