#include "model/blend/file.h"

#include "base/sizes.h"

#include <inttypes.h>

const struct quern_blend_column_name quern_blend_columns[QUERN_BLEND_COLUMNS] = {
    {"history_items", QUERN_U32}, {"history_amounts", QUERN_F32}, {"history_times", QUERN_I64},
    {"item_weights", QUERN_F32},  {"item_gains", QUERN_F32},      {"item_trends", QUERN_F32},
    {"near_starts", QUERN_U64},   {"near_items", QUERN_U32},      {"near_weights", QUERN_F32},
    {"next_starts", QUERN_U64},   {"next_items", QUERN_U32},      {"next_weights", QUERN_F32},
    {"alike_starts", QUERN_U64},  {"alike_items", QUERN_U32},     {"alike_weights", QUERN_F32},
    {"fresh_starts", QUERN_U64},  {"fresh_items", QUERN_U32},     {"fresh_weights", QUERN_F32},
    {"trait_starts", QUERN_U64},  {"trait_features", QUERN_U32},  {"trait_weights", QUERN_F32},
    {"tag_starts", QUERN_U64},    {"tag_features", QUERN_U32},    {"tag_weights", QUERN_F32},
    {"fan_starts", QUERN_U64},    {"fan_items", QUERN_U32},       {"fan_weights", QUERN_F32}};

static quern_status open_column(const quern_model *model, int column, uint64_t count,
                                quern_error *err)
{
    struct quern_blend_file *own = model->own;
    return quern_file_column(model->file, quern_blend_columns[column].name,
                             quern_blend_columns[column].type, count, &own->columns[column], err);
}

quern_status quern_blend_open(quern_model *model, quern_error *err)
{
    const uint64_t items = model->info.items;
    struct quern_blend_file *own;
    QUERN_CHECK(QUERN_NEW(own, 1, err));
    model->own = own;
    QUERN_CHECK(quern_blend_settings_read(model->file, own, err));
    if (!model->info.has_seen || model->info.is_checkpoint)
        return QUERN_DAMAGED(model->file, err, "it has the wrong columns for a blend");
    for (int column = 0; column < QUERN_GRAPH_COLUMNS; column++)
        if (column != QUERN_HISTORY_TIMES || own->blend.timed)
            QUERN_CHECK(open_column(model, column,
                                    column < QUERN_ITEM_WEIGHTS ? model->seen_items->count : items,
                                    err));
    for (int column = QUERN_GRAPH_COLUMNS; column < QUERN_BLEND_COLUMNS; column += 3) {
        if (!quern_file_find(model->file, quern_blend_columns[column].name)) continue;
        const int graph = (column - QUERN_GRAPH_COLUMNS) / 3;
        const uint64_t rows = graph == QUERN_USER_TAGS ? model->info.users : items;
        QUERN_CHECK(
            open_column(model, column, graph == QUERN_FANS ? QUERN_ANY_COUNT : rows + 1, err));
        if (graph == QUERN_USER_TAGS || graph == QUERN_ITEM_TAGS)
            own->info.features[graph - QUERN_USER_TAGS] = true;
        QUERN_CHECK(open_column(model, column + 1, QUERN_ANY_COUNT, err));
        QUERN_CHECK(open_column(model, column + 2, own->columns[column + 1]->count, err));
    }
    model->repeats = own->blend.repeats;
    return QUERN_OK;
}

const quern_blend_info *quern_model_blend(const quern_model *model)
{
    const struct quern_blend_file *own = model->own;
    return model->kind == &quern_blend_kind ? &own->info : NULL;
}

/* ---- Reading ---- */

quern_status quern_blend_item_column(const quern_model *model, enum quern_blend_column column,
                                     const float **out, quern_error *err)
{
    const struct quern_blend_file *own = model->own;
    const void *view;
    QUERN_CHECK(quern_column_view(own->columns[column], 0, model->info.items, &view, err));
    *out = view;
    return QUERN_OK;
}

quern_status quern_blend_item_rows(const quern_model *model, struct quern_item_rows *out,
                                   quern_error *err)
{
    const struct quern_column *factors = model->sides[QUERN_ITEMS].factors;
    const void *view;
    QUERN_CHECK(quern_column_view(factors, 0, factors->count, &view, err));
    *out = (struct quern_item_rows){model->kernels, view, NULL, model->stride, model->spec.rank};
    return quern_blend_item_column(model, QUERN_ITEM_GAINS, &out->gains, err);
}

quern_status quern_blend_history(const quern_model *model, uint32_t user, struct quern_history *out,
                                 quern_error *err)
{
    const struct quern_blend_file *own = model->own;
    const void *views[QUERN_HISTORY_TIMES + 1] = {NULL}, *view;
    *out = (struct quern_history){0};
    if (user == QUERN_NO_INDEX) return QUERN_OK;
    QUERN_CHECK(quern_model_check_range(model, QUERN_USERS, user, 1, err));
    QUERN_CHECK(quern_column_view(model->seen_offsets, user, 2, &view, err));
    const uint64_t *offsets = view, count = offsets[1] - offsets[0];
    for (int column = 0; column < QUERN_HISTORY_TIMES + own->blend.timed; column++)
        QUERN_CHECK(
            quern_column_view(own->columns[column], offsets[0], count, &views[column], err));
    const struct quern_history history = {count, views[0], views[1], views[2]};
    bool sound = quern_floats_finite(history.amounts, count);
    for (uint64_t k = 0; k < count; k++)
        sound &= history.items[k] < model->info.items;
    for (uint64_t k = 1; history.times && k < count; k++)
        sound &= history.times[k] <= history.times[k - 1];
    if (!sound)
        return QUERN_DAMAGED(model->file, err,
                             "the history of user %" PRIu32 " is out of range or order", user);
    *out = history;
    return QUERN_OK;
}

quern_status quern_blend_histories(const quern_model *model, const struct quern_job *job,
                                   struct quern_events *out, quern_error *err)
{
    const struct quern_blend_file *own = model->own;
    const uint32_t users = model->info.users;
    const void *views[QUERN_HISTORY_TIMES + 1] = {NULL}, *offsets;
    for (uint32_t user = 0; user < users; user++) {
        struct quern_history history;
        QUERN_CHECK(quern_job_tick(job, "reading histories", user, users, err));
        QUERN_CHECK(quern_blend_history(model, user, &history, err));
    }
    QUERN_CHECK(quern_column_view(model->seen_offsets, 0, users + 1ULL, &offsets, err));
    for (int column = 0; column < QUERN_HISTORY_TIMES + own->blend.timed; column++)
        QUERN_CHECK(quern_column_view(own->columns[column], 0, model->seen_items->count,
                                      &views[column], err));
    *out = (struct quern_events){users,
                                 model->info.items,
                                 (uint64_t *)offsets,
                                 (uint64_t *)offsets + 1,
                                 (uint32_t *)views[0],
                                 (float *)views[1],
                                 (int64_t *)views[2]};
    return QUERN_OK;
}

struct quern_history quern_basket_history(const quern_basket *basket)
{
    return (struct quern_history){basket->count, basket->items, basket->values, NULL, true};
}

quern_status quern_blend_walk(const quern_model *model, struct quern_history history,
                              struct quern_walk *out, quern_error *err)
{
    const struct quern_blend_file *own = model->own;
    const float *weights;
    QUERN_CHECK(quern_blend_item_column(model, QUERN_ITEM_WEIGHTS, &weights, err));
    *out = quern_walk_start(&own->blend, weights, history);
    return QUERN_OK;
}

quern_status quern_blend_links(const quern_model *model, enum quern_graph_name graph, uint32_t item,
                               struct quern_stored_links *out, quern_error *err)
{
    const struct quern_blend_file *own = model->own;
    const struct quern_column *const *columns = own->columns + QUERN_GRAPH_COLUMNS + 3 * graph;
    const void *view, *items, *weights;
    *out = (struct quern_stored_links){0};
    if (!columns[0]) return QUERN_OK;
    QUERN_CHECK(quern_column_view(columns[0], item, 2, &view, err));
    const uint64_t *starts = view, count = starts[1] - starts[0];
    QUERN_CHECK(quern_column_view(columns[1], starts[0], count, &items, err));
    QUERN_CHECK(quern_column_view(columns[2], starts[0], count, &weights, err));
    *out = (struct quern_stored_links){count, items, weights};
    return QUERN_OK;
}

static const struct quern_column *array_at(const quern_model *model, size_t index)
{
    const struct quern_blend_file *own = model->own;
    if (index-- == 0) return model->seen_offsets;
    for (int column = 0; column < QUERN_BLEND_COLUMNS; column++)
        if (own->columns[column] && index-- == 0) return own->columns[column];
    const char *name = quern_blend_weights_column(index);
    return name ? quern_file_find(model->file, name) : NULL;
}

quern_status quern_model_blend_array(const quern_model *model, size_t index, quern_blend_array *out,
                                     quern_error *err)
{
    static const char *const types[] = {
        [QUERN_U32] = "<u4", [QUERN_U64] = "<u8", [QUERN_I64] = "<i8", [QUERN_F32] = "<f4"};
    const struct quern_column *column = quern_model_blend(model) ? array_at(model, index) : NULL;
    const void *view;
    *out = (quern_blend_array){0};
    if (!column) return QUERN_OK;
    QUERN_CHECK(quern_column_view(column, 0, column->count, &view, err));
    *out = (quern_blend_array){column->entry.name, types[column->entry.type], view, column->count};
    return QUERN_OK;
}

/* ---- Checking ---- */

static quern_status check_item_column(const quern_model *model, enum quern_blend_column column,
                                      const float **out, quern_error *err)
{
    QUERN_CHECK(quern_blend_item_column(model, column, out, err));
    bool sound = quern_floats_finite(*out, model->info.items);
    for (uint32_t item = 0; column != QUERN_ITEM_TRENDS && item < model->info.items; item++)
        sound &= (*out)[item] > 0;
    if (sound) return QUERN_OK;
    return QUERN_DAMAGED(model->file, err, "its %s are out of range",
                         quern_blend_columns[column].name);
}

quern_status quern_blend_survey_file(const quern_model *model, quern_side side,
                                     struct quern_survey *survey, quern_error *err)
{
    const float *weights;
    if (side == QUERN_USERS) return QUERN_OK;
    QUERN_CHECK(check_item_column(model, QUERN_ITEM_WEIGHTS, &weights, err));
    QUERN_CHECK(check_item_column(model, QUERN_ITEM_GAINS, &survey->gains, err));
    QUERN_CHECK(check_item_column(model, QUERN_ITEM_TRENDS, &survey->trend, err));
    if (!quern_model_blend(model)->timed) survey->trend = NULL;
    return QUERN_OK;
}

/* How many indices a graph's links may have. */
static quern_status count_targets(const quern_model *model, enum quern_graph_name graph,
                                  uint32_t *targets, quern_error *err)
{
    struct quern_feature_schema schema;
    *targets = model->info.items;
    if (graph != QUERN_USER_TAGS && graph != QUERN_ITEM_TAGS) return QUERN_OK;
    const quern_side side = graph == QUERN_USER_TAGS ? QUERN_USERS : QUERN_ITEMS;
    if (!quern_schema_is_stored(model->file, side))
        return QUERN_DAMAGED(model->file, err, "its %ss' features have no schema",
                             quern_side_name(side));
    const quern_status st = quern_schema_read(model->file, side, &schema, err);
    *targets = schema.count;
    quern_schema_release(&schema);
    return st;
}

/* Sets *rows, to 0 if the graph is absent. */
static quern_status verify_graph(const quern_model *model, enum quern_graph_name graph,
                                 const struct quern_job *job, uint32_t *rows, quern_error *err)
{
    const int column = QUERN_GRAPH_COLUMNS + 3 * (int)graph;
    const struct quern_column *const *columns =
        ((const struct quern_blend_file *)model->own)->columns + column;
    uint64_t total = 0;
    uint32_t targets;
    *rows = 0;
    if (!columns[0]) return QUERN_OK;
    bool sound = columns[0]->count - 2 < QUERN_ID_MAX_COUNT;
    *rows = (uint32_t)(columns[0]->count - 1);
    QUERN_CHECK(count_targets(model, graph, &targets, err));
    for (uint32_t row = 0; sound && row < *rows; row++) {
        struct quern_stored_links links;
        QUERN_CHECK(quern_job_tick(job, "checking links", row, *rows, err));
        QUERN_CHECK(quern_blend_links(model, graph, row, &links, err));
        sound = quern_floats_finite(links.weights, links.count);
        for (size_t k = 0; k < links.count; k++)
            sound &= links.items[k] < targets && links.weights[k] >= 0 &&
                     (k == 0 || links.items[k] > links.items[k - 1]);
        total += links.count;
    }
    if (sound && total == columns[1]->count) return QUERN_OK;
    return QUERN_DAMAGED(model->file, err, "its %s are out of range or order",
                         quern_blend_columns[column + 1].name);
}

quern_status quern_blend_graph(const quern_model *model, enum quern_graph_name name,
                               const struct quern_job *job, struct quern_graph *graph,
                               quern_error *err)
{
    const struct quern_blend_file *own = model->own;
    uint32_t rows;
    *graph = (struct quern_graph){0};
    QUERN_CHECK(verify_graph(model, name, job, &rows, err));
    if (rows == 0) return QUERN_OK;
    QUERN_CHECK(QUERN_NEW(graph->starts, rows + 1ULL, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(graph->links,
                                  own->columns[QUERN_GRAPH_COLUMNS + 3 * name + 1]->count, err));
    for (graph->width = UINT32_MAX; graph->rows < rows; graph->rows++) {
        struct quern_link *to = graph->links + graph->starts[graph->rows];
        struct quern_stored_links links;
        QUERN_CHECK(quern_blend_links(model, name, graph->rows, &links, err));
        for (size_t k = 0; k < links.count; k++)
            to[k] = (struct quern_link){links.items[k], links.weights[k]};
        graph->starts[graph->rows + 1] = graph->starts[graph->rows] + links.count;
    }
    return QUERN_OK;
}

/* A history holds the user's seen items, each once. `marks` has one for each item. */
static quern_status verify_history(const quern_model *model, uint32_t user, uint32_t *marks,
                                   quern_error *err)
{
    struct quern_history history;
    const uint32_t *seen;
    size_t count;
    QUERN_CHECK(quern_blend_history(model, user, &history, err));
    QUERN_CHECK(quern_model_seen(model, user, &seen, &count, err));
    for (size_t k = 0; k < history.count; k++)
        marks[history.items[k]] = user + 1;
    for (size_t k = 0; k < count; k++)
        if (marks[seen[k]] != user + 1)
            return QUERN_DAMAGED(model->file, err,
                                 "the history of user %" PRIu32 " differs from its seen items",
                                 user);
    return QUERN_OK;
}

quern_status quern_blend_verify(const quern_model *model, quern_progress_fn progress, void *user,
                                quern_error *err)
{
    const struct quern_job job = {NULL, progress, user};
    struct quern_survey survey;
    uint32_t *marks = NULL;
    quern_status st;
    QUERN_TRY(quern_blend_survey_file(model, QUERN_ITEMS, &survey, err));
    for (enum quern_graph_name graph = 0; graph < QUERN_STORED_GRAPHS; graph++)
        QUERN_TRY(verify_graph(model, graph, &job, &(uint32_t){0}, err));
    QUERN_TRY(QUERN_NEW(marks, model->info.items, err));
    for (uint32_t index = 0; index < model->info.users; index++) {
        QUERN_TRY(quern_job_tick(&job, "checking histories", index, model->info.users, err));
        QUERN_TRY(verify_history(model, index, marks, err));
    }
done:
    quern_free(marks);
    return st;
}
