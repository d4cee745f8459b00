/* The recipe for lists: hold events out, fit the parts on the rest, choose a blend, and fit what it
 * keeps on everything. */
#include "train/recipes.h"

#include "base/options.h"
#include "base/sizes.h"
#include "model/blend/scales.h"
#include "ratings/tiles.h"
#include "solvers/blend_parts.h"
#include "solvers/neighbours/content.h"
#include "train/lists/choose.h"
#include "train/lists/effort.h"
#include "train/lists/repeats.h"
#include "train/options.h"

enum {
    LEAST_QUESTIONS = 60, /* weights that are learned from fewer are mostly chance */
    FEWEST_USABLE = 10,   /* even if the caller chose what to hold out */
    HASTY_DEPTH = 16      /* for neighbours, when time has run out */
};

/* Shares of a time budget: what the plan fills, and when choosing and refitting must end. */
static const double PLANNED_SHARE = .7, CHOOSING_ENDS = .7, REFITTING_ENDS = .9;

struct recipe {
    const struct quern_trainer *trainer;
    const quern_ratings *data;
    struct quern_job job, hurried; /* the latter is also cancelled at the deadline */
    double deadline;
    bool out_of_time, cut_short; /* in the stage in hand; in any */
    struct quern_events events, spread, histories;
    struct quern_id_list ids[2]; /* the data's, and then those that have only features */
    struct quern_graph tags[2];
    struct quern_effort effort;
    struct quern_choice choice;
    struct quern_blend_parts parts;
};

static bool watch_clock(const quern_progress *progress, void *user)
{
    struct recipe *recipe = user;
    if (recipe->job.progress && !recipe->job.progress(progress, recipe->job.user)) return false;
    recipe->out_of_time = quern_seconds() > recipe->deadline;
    return !recipe->out_of_time;
}

/* Runs a stage, for which running out of time is no failure. */
static quern_status within(struct recipe *recipe, double share,
                           quern_status (*stage)(struct recipe *, quern_error *), quern_error *err)
{
    const struct quern_trainer *trainer = recipe->trainer;
    quern_error own;
    recipe->deadline = trainer->began + share * (trainer->deadline - trainer->began);
    recipe->out_of_time = false;
    const quern_status st = stage(recipe, &own);
    recipe->cut_short |= recipe->out_of_time;
    if (st == QUERN_OK || (st == QUERN_ECANCELLED && recipe->out_of_time)) return QUERN_OK;
    if (err) *err = own;
    return st;
}

/* ---- Choosing ---- */

static quern_status prepare_exam(const struct recipe *recipe, struct quern_exam *exam,
                                 quern_error *err)
{
    const struct quern_blend_shape shape = {
        recipe->effort.rank, recipe->effort.depth, {QUERN_WIDE_GRAPH, QUERN_WIDE_GRAPH}};
    struct quern_blend blend = recipe->choice.blend;
    struct quern_events histories;
    quern_status st;
    QUERN_TRY(
        quern_events_merge(&histories, &exam->slice.rest, blend.counts, &recipe->hurried, err));
    QUERN_TRY(quern_blend_set_clock(&blend, &exam->slice.rest, err));
    QUERN_TRY(quern_exam_open(exam, &blend, &histories, &recipe->hurried, err));
    QUERN_TRY(quern_blend_parts_fit(&exam->parts, &blend, shape, &exam->slice.rest, &histories,
                                    recipe->choice.seed, &recipe->hurried, err));
    if (recipe->tags[QUERN_ITEMS].rows > 0)
        st =
            quern_lookalikes_find(&exam->parts.graphs[QUERN_LOOKALIKES], &recipe->tags[QUERN_ITEMS],
                                  &histories, QUERN_WIDE_GRAPH, &recipe->hurried, err);
done:
    quern_events_release(&histories);
    return st;
}

/* Adds an exam, unless there is too little to learn from in this way. */
static quern_status add_exam(struct recipe *recipe, quern_hold_out method, quern_error *err)
{
    struct quern_choice *choice = &recipe->choice;
    struct quern_exam *exam = &choice->exams[choice->exam_count];
    const bool asked_for = method == QUERN_HOLD_OUT_VALID || recipe->trainer->given.hold_out;
    const bool again = choice->exam_count > 0 && choice->exams[0].slice.method == method;
    const uint32_t fewer = again ? 2 : 1 + 3 * (choice->exam_count > 0);
    const struct quern_slice_request request = {.blend = &choice->blend,
                                                .events = recipe->spread.starts ? &recipe->spread
                                                                                : &recipe->events,
                                                .method = method,
                                                .earlier = again,
                                                .most = recipe->effort.questions / fewer,
                                                .seed = choice->seed,
                                                .data = recipe->data,
                                                .valid = recipe->trainer->valid};
    QUERN_CHECK(quern_slice_cut(&exam->slice, &request, &recipe->hurried, err));
    if (exam->slice.histories.users == 0 && method == QUERN_HOLD_OUT_VALID)
        return QUERN_FAIL(err, QUERN_EINPUT, "%s has no %sitem for any user of %s",
                          quern_file_name(quern_ratings_file(request.valid)),
                          choice->blend.repeats ? "" : "new ",
                          quern_file_name(quern_ratings_file(recipe->data)));
    if (exam->slice.histories.users < (asked_for ? FEWEST_USABLE : LEAST_QUESTIONS)) {
        quern_exam_release(exam);
        return QUERN_OK;
    }
    QUERN_CHECK(prepare_exam(recipe, exam, err));
    if (quern_exam_answerable(exam) > 0) {
        choice->exam_count++;
        return QUERN_OK;
    }
    quern_exam_release(exam);
    if (method != QUERN_HOLD_OUT_VALID) return QUERN_OK;
    return QUERN_FAIL(
        err, QUERN_EINPUT,
        "%s asks only for items that nobody likes in %s; check how the ids are spelled",
        quern_file_name(quern_ratings_file(request.valid)),
        quern_file_name(quern_ratings_file(recipe->data)));
}

static quern_status add_exams(struct recipe *recipe, quern_error *err)
{
    const quern_hold_out named = recipe->trainer->given.hold_out;
    if (recipe->trainer->valid) {
        QUERN_CHECK(add_exam(recipe, QUERN_HOLD_OUT_VALID, err));
        if (recipe->choice.exam_count > 0) return QUERN_OK;
        QUERN_WARN(
            recipe->trainer, QUERN_WARNING_SMALL_VALID, recipe->trainer->valid,
            "`valid` has items for too few known users to choose a blend by, so it is not used");
    }
    /* Merged counts do not say when the earlier events were, and no times say nothing of order. */
    const bool merged =
        recipe->choice.blend.counts && !quern_ratings_describe(recipe->data)->repeats;
    if (recipe->choice.blend.repeats && (merged || !recipe->events.times))
        QUERN_CHECK(quern_events_spread(&recipe->spread, &recipe->events, merged,
                                        recipe->choice.seed, &recipe->hurried, err));
    if (named) return add_exam(recipe, named, err);
    if (recipe->events.times) {
        const bool sittings = quern_events_come_in_sittings(&recipe->events);
        QUERN_CHECK(add_exam(recipe, sittings ? QUERN_HOLD_OUT_LAST : QUERN_HOLD_OUT_TIME, err));
        if (recipe->effort.more_exams || recipe->choice.exam_count == 0)
            QUERN_CHECK(
                add_exam(recipe, sittings ? QUERN_HOLD_OUT_TIME : QUERN_HOLD_OUT_LAST, err));
    }
    return recipe->choice.exam_count ? QUERN_OK : add_exam(recipe, QUERN_HOLD_OUT_RANDOM, err);
}

static quern_status choose(struct recipe *recipe, quern_error *err)
{
    QUERN_CHECK(add_exams(recipe, err));
    if (recipe->choice.exam_count == 0) return QUERN_OK;
    /* A slice of time holds one episode of what trends, so a second keeps that from deciding. */
    if (recipe->choice.exams[0].slice.method == QUERN_HOLD_OUT_TIME && recipe->effort.more_exams)
        QUERN_CHECK(add_exam(recipe, QUERN_HOLD_OUT_TIME, err));
    return quern_choose_blend(&recipe->choice, &recipe->hurried, err);
}

/* ---- Refitting ---- */

/* The parts that the chosen weights use. */
static struct quern_blend_shape shape_chosen(const struct recipe *recipe)
{
    const struct quern_choice *choice = &recipe->choice;
    const bool hasty = recipe->cut_short && !choice->info.hold_out;
    struct quern_blend_shape shape = {
        (uint32_t)quern_min(quern_blend_rank(&choice->blend), recipe->effort.rank),
        hasty ? HASTY_DEPTH : recipe->effort.depth};
    if (choice->fixed_rank && !hasty) shape.rank = recipe->effort.rank;
    for (int graph = 0; graph < QUERN_GRAPHS; graph++)
        for (int profile = 0; profile < QUERN_PROFILES; profile++)
            if (choice->blend.weights.links[graph][profile] > 0)
                shape.widths[graph] = choice->width;
    return shape;
}

static quern_status refit(struct recipe *recipe, quern_error *err)
{
    struct quern_blend_parts parts;
    QUERN_CHECK(quern_blend_parts_fit(&parts, &recipe->choice.blend, shape_chosen(recipe),
                                      &recipe->events, &recipe->histories, recipe->choice.seed,
                                      &recipe->hurried, err));
    quern_blend_parts_release(&recipe->parts);
    recipe->parts = parts;
    return QUERN_OK;
}

/* The main exam's parts have seen everything if the answers came from elsewhere, and stand in if
 * there proves to be no time to refit. */
static void end_exams(struct recipe *recipe)
{
    struct quern_choice *choice = &recipe->choice;
    const struct quern_blend_shape shape = shape_chosen(recipe);
    if (choice->info.hold_out == QUERN_HOLD_OUT_VALID ||
        (choice->exam_count > 0 && isfinite(recipe->trainer->deadline))) {
        recipe->parts = choice->exams[0].parts;
        choice->exams[0].parts = (struct quern_blend_parts){0};
        recipe->parts.rank = (uint32_t)quern_min(shape.rank, recipe->parts.rank);
        for (int graph = 0; graph < QUERN_GRAPHS; graph++) {
            recipe->parts.graphs[graph].width = shape.widths[graph];
            if (shape.widths[graph] == 0) quern_graph_release(&recipe->parts.graphs[graph]);
        }
    }
    for (size_t i = 0; i < QUERN_MOST_SETS; i++)
        quern_exam_release(&choice->exams[i]);
    quern_events_release(&recipe->spread);
}

static quern_status build(struct recipe *recipe, quern_model **out, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(recipe->data);
    const quern_model_spec spec = {
        .min = info->min, .max = info->max, .seed = recipe->choice.seed, .ratings = info->count};
    struct quern_blend *blend = &recipe->choice.blend;
    struct quern_blend_source source = {blend,       &recipe->choice.info, &spec,
                                        recipe->ids, &recipe->histories,   &recipe->parts};
    quern_events_release(&recipe->events);
    QUERN_CHECK(quern_events_extend(&recipe->histories, recipe->ids[QUERN_USERS].count, err));
    for (int side = 0; side < 2; side++) {
        const quern_features *features = recipe->trainer->given.features[side];
        if (features) source.schemas[side] = &features->schema;
        recipe->parts.graphs[QUERN_USER_TAGS + side] = recipe->tags[side];
        recipe->tags[side] = (struct quern_graph){0};
    }
    if (blend->weights.links[QUERN_NEWCOMERS][QUERN_WHOLE] == 0)
        blend->weights.links[QUERN_NEWCOMERS][QUERN_WHOLE] =
            quern_default_weights(blend).links[QUERN_NEWCOMERS][QUERN_WHOLE];
    QUERN_CHECK(quern_content_fit(&recipe->parts, blend, &recipe->histories,
                                  shape_chosen(recipe).widths[QUERN_LOOKALIKES], NULL, &recipe->job,
                                  err));
    return quern_blend_build(&source, &recipe->job, out, err);
}

static quern_status list_ids(struct recipe *recipe, quern_side side, quern_error *err)
{
    const struct quern_ids *ids = quern_ratings_ids(recipe->data, side);
    const quern_features *features = recipe->trainer->given.features[side];
    uint32_t *indices = NULL;
    quern_status st;
    QUERN_TRY(quern_id_list_add_from(&recipe->ids[side], ids, NULL, err));
    if (!features) goto done;
    QUERN_TRY(quern_features_map(features, ids, &indices, err));
    st = quern_tags_set(&recipe->tags[side], &recipe->ids[side], features, &features->rows, indices,
                        err);
done:
    quern_free(indices);
    return st;
}

static quern_status begin(struct recipe *recipe, quern_error *err)
{
    const struct quern_trainer *trainer = recipe->trainer;
    const quern_train_options *given = &trainer->given;
    const quern_ratings_info *info = quern_ratings_describe(recipe->data);
    const char *name = quern_file_name(quern_ratings_file(recipe->data));
    struct quern_choice *choice = &recipe->choice;
    QUERN_CHECK(quern_refuse_unused_by_lists(given, err));
    if (given->rank > QUERN_BLEND_RANK)
        return QUERN_FAIL(err, QUERN_EINVAL, "`rank` is at most %d for lists", QUERN_BLEND_RANK);
    if (given->hold_out && given->valid)
        return QUERN_FAIL(err, QUERN_EINVAL, "`hold_out` would do nothing, as there is `valid`");
    if (info->implicit && !(info->max > 0))
        return QUERN_FAIL(err, QUERN_EINPUT, "%s has no count above 0 to make lists from", name);
    QUERN_CHECK(
        quern_events_gather(&recipe->events, recipe->data, false, given->seed, &recipe->job, err));
    if (!recipe->events.times && given->hold_out && given->hold_out != QUERN_HOLD_OUT_RANDOM)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has no times that differ, so `hold_out` can only be random", name);
    QUERN_CHECK(list_ids(recipe, QUERN_USERS, err));
    QUERN_CHECK(list_ids(recipe, QUERN_ITEMS, err));
    recipe->events.item_count = recipe->ids[QUERN_ITEMS].count;
    *choice = (struct quern_choice){
        .fixed_rank = given->rank >= 0,
        .amounts_vary = info->min < info->max || info->repeats > 0,
        .seed = given->seed,
        /* A constant value says only that something happened. */
        .blend = {.counts = info->implicit || (info->min == info->max && info->min > 0),
                  .timed = recipe->events.times,
                  .repeats = given->repeats,
                  .power = .5,
                  .rarity = .15,
                  .default_trend = recipe->events.times ? QUERN_TRENDS / 2 : 0},
        .width = QUERN_WIDE_GRAPH,
        .info = {.ndcg = NAN, .popular_ndcg = NAN, .trending_ndcg = NAN}};
    choice->blend.weights = quern_default_weights(&choice->blend);
    QUERN_CHECK(quern_blend_set_units(&choice->blend, &recipe->events, err));
    recipe->effort = quern_effort_for(&recipe->events, given->rank,
                                      PLANNED_SHARE * (trainer->deadline - quern_seconds()),
                                      quern_workers_count(recipe->job.workers));
    return quern_blend_set_clock(&choice->blend, &recipe->events, err);
}

quern_status quern_train_for_lists(struct quern_trainer *trainer, quern_model **out,
                                   quern_train_result *result, quern_error *err)
{
    const struct quern_scan *scan = &trainer->problem.data;
    struct recipe recipe = {trainer, scan->ratings, {NULL, scan->progress, scan->progress_user}};
    quern_status st;
    QUERN_TRY(quern_workers_create(trainer->given.threads, trainer->problem.info->count / 256 + 1,
                                   &recipe.job.workers, err));
    recipe.hurried = (struct quern_job){recipe.job.workers, watch_clock, &recipe};
    QUERN_TRY(begin(&recipe, err));
    QUERN_TRY(within(&recipe, CHOOSING_ENDS, choose, err));
    end_exams(&recipe);
    QUERN_TRY(quern_events_merge(&recipe.histories, &recipe.events, recipe.choice.blend.counts,
                                 &recipe.job, err));
    if (recipe.choice.info.hold_out != QUERN_HOLD_OUT_VALID)
        QUERN_TRY(within(&recipe, REFITTING_ENDS, refit, err));
    QUERN_TRY(build(&recipe, out, err));
    const quern_train_result full = {.ending = recipe.cut_short ? QUERN_TRAIN_OUT_OF_TIME
                                                                : QUERN_TRAIN_FINISHED,
                                     .train_loss = NAN,
                                     .valid_loss = 1 - recipe.choice.info.ndcg};
    if (result) quern_struct_store(result, result->size, &full, sizeof full);
done:
    for (size_t i = 0; i < QUERN_MOST_SETS; i++)
        quern_exam_release(&recipe.choice.exams[i]);
    quern_blend_parts_release(&recipe.parts);
    quern_events_release(&recipe.events);
    quern_events_release(&recipe.spread);
    quern_events_release(&recipe.histories);
    for (int side = 0; side < 2; side++) {
        quern_id_list_clear(&recipe.ids[side]);
        quern_graph_release(&recipe.tags[side]);
    }
    quern_workers_free(recipe.job.workers);
    return st;
}
