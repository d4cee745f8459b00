/* A new blend from an old one and later events. Its weights and the sizes of its parts stay.
 * Trends and users are worked out again, and so are factors and links once they have grown stale.
 */
#include "serve/fold_in_blend.h"

#include "base/sizes.h"
#include "model/blend/file.h"
#include "model/blend/scales.h"
#include "ratings/tiles.h"
#include "solvers/blend_parts.h"
#include "solvers/neighbours/content.h"

static const char PHASE[] = "folding in";

/* Factors and links are found again once they lack this share of the events. So a few events cost
 * little, and many bring their new items into the parts. */
static const double STALE_SHARE = .005;

struct folding {
    const quern_model *model;
    const quern_ratings *data;
    quern_fold_in_report report;
    struct quern_job job;
    struct quern_blend blend;
    struct quern_id_list ids[2];
    uint32_t *indices[2];    /* in the new model, of each id of the data */
    struct quern_events old; /* a view of the model's file */
    struct quern_events later, joined, histories;
    struct quern_blend_parts parts;
    struct quern_graph tags[2];
    bool *young; /* by item, or NULL */
    struct quern_feature_schema schemas[2];
};

static quern_status check_fit(const struct folding *all, quern_error *err)
{
    const char *model = quern_file_name(all->model->file);
    const char *data = quern_file_name(quern_ratings_file(all->data));
    const quern_ratings_info *info = quern_ratings_describe(all->data);
    /* Training takes ratings that are all the same as counts. */
    const bool constant = info->min == info->max && info->min == all->model->spec.min &&
                          info->max == all->model->spec.max;
    if (all->blend.timed && !info->timed)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has no times, but %s orders its histories by time; add a column of "
                          "times",
                          data, model);
    if (all->blend.counts && !info->implicit && !constant)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has ratings, but %s was trained on counts; if its values are counts "
                          "too, read it with `implicit`",
                          data, model);
    if (!all->blend.counts && info->implicit)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has only counts or pairs, but %s was trained on ratings; give it a "
                          "column of ratings",
                          data, model);
    return QUERN_OK;
}

/* The model's ids keep their indices, and the new ones follow. */
static quern_status join_ids(struct folding *all, quern_side side, quern_error *err)
{
    const struct quern_ids *known = quern_model_ids(all->model, side);
    QUERN_CHECK(quern_id_list_add_from(&all->ids[side], known, NULL, err));
    if (!all->data) return QUERN_OK;
    const struct quern_ids *given = quern_ratings_ids(all->data, side);
    QUERN_CHECK(quern_ids_verify(given, all->job.progress, all->job.user, err));
    QUERN_CHECK(quern_ids_map(given, known, &all->indices[side], err));
    for (uint32_t i = 0; i < given->count; i++) {
        quern_id id;
        if (all->indices[side][i] != QUERN_NO_INDEX) continue;
        all->indices[side][i] = all->ids[side].count;
        QUERN_CHECK(quern_ids_get(given, i, &id, err));
        QUERN_CHECK(quern_id_list_add(&all->ids[side], id, err));
    }
    if (side == QUERN_ITEMS)
        all->report.kept[side] = given->count - (all->ids[side].count - known->count);
    return QUERN_OK;
}

/* Keeps the model's tags, but for the ids of `features`, which may be NULL. */
static quern_status join_features(struct folding *all, quern_side side,
                                  const quern_features *features, quern_error *err)
{
    const quern_model *model = all->model;
    struct quern_feature_rows rows = {0};
    uint32_t *indices = NULL, *in_data = NULL;
    quern_status st = QUERN_OK;
    if (!quern_model_blend(model)->features[side]) {
        if (!features) return QUERN_OK;
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s cannot place %ss by features, as it was trained without "
                          "`%s_features`",
                          quern_file_name(model->file), quern_side_name(side),
                          quern_side_name(side));
    }
    QUERN_TRY(quern_schema_read(model->file, side, &all->schemas[side], err));
    QUERN_TRY(quern_blend_graph(model, QUERN_USER_TAGS + side, &all->job, &all->tags[side], err));
    if (!features) goto done;
    QUERN_TRY(quern_features_encode(features, &all->schemas[side], &rows, err));
    QUERN_TRY(quern_features_map(features, quern_model_ids(model, side), &indices, err));
    if (all->data)
        QUERN_TRY(quern_features_map(features, quern_ratings_ids(all->data, side), &in_data, err));
    for (uint32_t i = 0; i < rows.count; i++) {
        if (in_data && in_data[i] != QUERN_NO_INDEX) indices[i] = all->indices[side][in_data[i]];
        all->report.unsolved[side] +=
            indices[i] == QUERN_NO_INDEX && quern_feature_row(&rows, i).count == 0;
    }
    st = quern_tags_set(&all->tags[side], &all->ids[side], features, &rows, indices, err);
done:
    quern_feature_rows_release(&rows);
    quern_free(indices);
    quern_free(in_data);
    return st;
}

/* ---- Histories ---- */

/* Whether the entry of a history has taken an event of its pair in already. A rating at the same
 * time with another value is a correction. */
static bool covers(const struct quern_blend *blend, struct quern_event entry,
                   struct quern_event event)
{
    if (!blend->timed) return !blend->counts && entry.amount == event.amount;
    return event.time < entry.time ||
           (event.time == entry.time && (blend->counts || entry.amount == event.amount));
}

/* Appends the data's row to the user's old history. `places` has, for each item, 1 + where it was
 * last put as part of an old history. */
static void add_events(struct folding *all, uint32_t row, uint32_t user, uint64_t *places)
{
    struct quern_events *joined = &all->joined;
    const uint64_t start = joined->starts[user], old_end = joined->ends[user];
    for (uint64_t at = start; at < old_end; at++)
        places[joined->items[at]] = at + 1;
    /* Oldest first, as sorting takes the last of equals for the newest. */
    for (uint64_t at = all->later.ends[row]; at-- > all->later.starts[row];) {
        struct quern_event event = quern_event_at(&all->later, at);
        event.item = all->indices[QUERN_ITEMS][event.item];
        uint64_t *place = &places[event.item];
        const bool had = *place > start && *place <= old_end;
        if (had && covers(&all->blend, quern_event_at(joined, *place - 1), event)) {
            all->report.skipped_events++;
            continue;
        }
        all->report.events++;
        all->report.repeated_events += had;
        quern_event_put(joined, joined->ends[user]++, event);
    }
    if (user < all->old.users)
        (joined->ends[user] > old_end ? all->report.refitted : all->report.kept)[QUERN_USERS]++;
}

/* Copies the old histories, and leaves room behind each for the user's events. */
static quern_status copy_histories(struct folding *all, quern_error *err)
{
    struct quern_events *joined = &all->joined;
    const uint64_t total = quern_events_total(&all->old) + quern_events_total(&all->later);
    QUERN_CHECK(quern_events_alloc(joined, all->ids[QUERN_USERS].count, all->ids[QUERN_ITEMS].count,
                                   total, all->blend.timed, err));
    for (uint32_t row = 0; row < all->later.users; row++)
        joined->starts[all->indices[QUERN_USERS][row] + 1] += quern_events_length(&all->later, row);
    for (uint32_t user = 0; user < joined->users; user++) {
        const size_t length = user < all->old.users ? quern_events_length(&all->old, user) : 0;
        QUERN_CHECK(quern_job_tick(&all->job, PHASE, user, joined->users, err));
        for (size_t k = 0; k < length; k++)
            quern_event_put(joined, joined->starts[user] + k,
                            quern_event_at(&all->old, all->old.starts[user] + k));
        joined->ends[user] = joined->starts[user] + length;
        joined->starts[user + 1] += joined->ends[user];
    }
    return QUERN_OK;
}

/* Every event of counts, but only the last rating of a pair. */
static quern_status gather_events(struct folding *all, quern_error *err)
{
    QUERN_CHECK(
        quern_events_gather(&all->later, all->data, true, all->model->spec.seed, &all->job, err));
    if (all->blend.counts) return QUERN_OK;
    struct quern_events every = all->later;
    const quern_status st = quern_events_merge(&all->later, &every, false, &all->job, err);
    quern_events_release(&every);
    return st;
}

static quern_status join_histories(struct folding *all, quern_error *err)
{
    const int64_t before = all->blend.now;
    uint64_t *places = NULL;
    quern_status st;
    QUERN_TRY(quern_blend_histories(all->model, &all->job, &all->old, err));
    if (all->data) QUERN_TRY(gather_events(all, err));
    QUERN_TRY(copy_histories(all, err));
    QUERN_TRY(QUERN_NEW(places, all->joined.item_count, err));
    for (uint32_t row = 0; row < all->later.users; row++) {
        QUERN_TRY(quern_job_tick(&all->job, PHASE, row, all->later.users, err));
        add_events(all, row, all->indices[QUERN_USERS][row], places);
    }
    QUERN_TRY(quern_events_sort(&all->joined, all->model->spec.seed, &all->job, err));
    QUERN_TRY(quern_events_merge(&all->histories, &all->joined, all->blend.counts, &all->job, err));
    QUERN_TRY(quern_blend_set_clock(&all->blend, &all->histories, err));
    if (all->blend.now < before || all->report.events == 0) all->blend.now = before;
done:
    quern_free(places);
    quern_events_release(&all->later);
    quern_events_release(&all->joined);
    return st;
}

/* ---- Parts ---- */

/* New items have factors of 0. */
static quern_status copy_factors(struct folding *all, quern_error *err)
{
    const uint32_t rank = all->model->spec.rank, items = all->model->info.items;
    struct quern_item_rows rows;
    all->parts.rank = all->parts.stride = rank;
    QUERN_CHECK(quern_blend_item_rows(all->model, &rows, err));
    QUERN_CHECK(QUERN_NEW(all->parts.factors, (uint64_t)all->histories.item_count * rank, err));
    for (size_t item = 0; item < items; item++) {
        QUERN_CHECK(quern_job_tick(&all->job, PHASE, item, items, err));
        for (size_t k = 0; k < rank; k++)
            all->parts.factors[item * rank + k] =
                rows.rows[item * rows.stride + k] / rows.gains[item];
    }
    return QUERN_OK;
}

static quern_status make_parts(struct folding *all, const quern_blend_info *info, quern_error *err)
{
    const quern_model_spec *spec = &all->model->spec;
    const struct quern_blend_shape shape = {
        spec->rank,
        QUERN_BLEND_DEPTH,
        {[QUERN_NEIGHBOURS] = info->neighbours, [QUERN_FOLLOWERS] = info->followers}};
    if (all->report.refreshed)
        return quern_blend_parts_fit(&all->parts, &all->blend, shape, &all->histories,
                                     &all->histories, spec->seed, &all->job, err);
    QUERN_CHECK(copy_factors(all, err));
    for (enum quern_graph_name graph = QUERN_NEIGHBOURS; graph <= QUERN_FOLLOWERS; graph++) {
        QUERN_CHECK(
            quern_blend_graph(all->model, graph, &all->job, &all->parts.graphs[graph], err));
        all->parts.graphs[graph].width = shape.widths[graph];
    }
    return QUERN_OK;
}

/* Marks the items that came by their features, now or since training. Without lookalikes, nothing
 * else would offer them once they have an event. */
static quern_status find_young(struct folding *all, quern_error *err)
{
    struct quern_graph fresh;
    quern_status st;
    QUERN_TRY(quern_blend_graph(all->model, QUERN_NEWCOMERS, &all->job, &fresh, err));
    QUERN_TRY(QUERN_NEW(all->young, all->histories.item_count, err));
    for (uint32_t item = 0; item < all->histories.item_count; item++)
        all->young[item] = true;
    for (uint64_t at = 0; at < all->old.starts[all->old.users]; at++)
        all->young[all->old.items[at]] = false;
    for (uint64_t at = 0; fresh.rows > 0 && at < fresh.starts[fresh.rows]; at++)
        all->young[fresh.links[at].item] = true;
done:
    quern_graph_release(&fresh);
    return st;
}

static quern_status build(struct folding *all, quern_model **out, quern_error *err)
{
    quern_blend_info info = *quern_model_blend(all->model);
    quern_model_spec spec = all->model->spec;
    if (all->data) {
        const quern_ratings_info *given = quern_ratings_describe(all->data);
        spec.min = fmin(spec.min, given->min);
        spec.max = fmax(spec.max, given->max);
    }
    spec.ratings = quern_min(spec.ratings + all->report.events, INT64_MAX);
    info.unfitted += all->report.events;
    all->report.refreshed = (double)info.unfitted >= STALE_SHARE * (double)spec.ratings;
    if (all->report.refreshed) info.unfitted = 0;
    QUERN_CHECK(make_parts(all, &info, err));
    if (info.features[QUERN_ITEMS] && info.lookalikes == 0) QUERN_CHECK(find_young(all, err));
    quern_file_drop_pages(all->model->file);
    struct quern_blend_source source = {&all->blend, &info,           &spec,
                                        all->ids,    &all->histories, &all->parts};
    for (int side = 0; side < 2; side++) {
        if (info.features[side]) source.schemas[side] = &all->schemas[side];
        all->parts.graphs[QUERN_USER_TAGS + side] = all->tags[side];
        all->tags[side] = (struct quern_graph){0};
    }
    QUERN_CHECK(quern_content_fit(&all->parts, &all->blend, &all->histories, info.lookalikes,
                                  all->young, &all->job, err));
    return quern_blend_build(&source, &all->job, out, err);
}

quern_status quern_fold_in_blend(const quern_model *model, const quern_ratings *data,
                                 const quern_fold_in_options *options, quern_model **out,
                                 quern_fold_in_report *report, quern_error *err)
{
    struct folding all = {model,
                          data,
                          {0},
                          {NULL, options->progress, options->progress_user},
                          *quern_blend_of(model)};
    quern_status st;
    if (options->refit[QUERN_USERS] || options->refit[QUERN_ITEMS])
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "`refit` would do nothing, as %s keeps histories and updates every user",
                          quern_file_name(model->file));
    if (data) QUERN_TRY(check_fit(&all, err));
    QUERN_TRY(quern_require_memory(quern_mul(model->file->size, 2), PHASE, err));
    /* All of it is copied, and damage must not pass into a file with fresh checksums. */
    QUERN_TRY(quern_model_verify(model, options->progress, options->progress_user, err));
    QUERN_TRY(quern_workers_create(options->threads, model->seen_items->count / 256 + 1,
                                   &all.job.workers, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        QUERN_TRY(join_ids(&all, side, err));
        QUERN_TRY(join_features(&all, side, options->features[side], err));
        all.report.added[side] = all.ids[side].count - quern_model_ids(model, side)->count;
    }
    QUERN_TRY(join_histories(&all, err));
    QUERN_TRY(build(&all, out, err));
    *report = all.report;
done:
    quern_blend_parts_release(&all.parts);
    quern_events_release(&all.histories);
    quern_free(all.young);
    for (int side = 0; side < 2; side++) {
        quern_id_list_clear(&all.ids[side]);
        quern_free(all.indices[side]);
        quern_graph_release(&all.tags[side]);
        quern_schema_release(&all.schemas[side]);
    }
    quern_workers_free(all.job.workers);
    return st;
}
