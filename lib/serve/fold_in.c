/* A new model from an old one and the ratings of new users and items. */
#include "base/options.h"
#include "base/sizes.h"
#include "model/build.h"
#include "model/model.h"
#include "serve/fold_in_blend.h"
#include "serve/place.h"
#include "solvers/gibbs/learned.h"
#include "solvers/half_sweep.h"

#include <quern/blend.h>
#include <quern/fold_in.h>

#include <string.h>

struct job {
    const quern_model *model;
    const quern_ratings *data;
    quern_fold_in_options options;
    quern_fold_in_report report;
    struct quern_workers *workers;
    quern_model_rows old[2];
    uint32_t *in_model[2]; /* for each id of the data */
    bool *carried[2];      /* for each id of the model: the data lacks it */
    bool *wanted[2];       /* for each id of the data: it is to be solved for */
    struct quern_factors factors;
    uint32_t *counts[2];
    struct quern_learned_prior learned[2]; /* if the model has a posterior */
    struct quern_aligned_features features[2];
};

void quern_fold_in_options_init(quern_fold_in_options *options, size_t size)
{
    const quern_fold_in_options defaults = {0};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static uint32_t data_count(const struct job *job, quern_side side)
{
    return quern_ratings_ids(job->data, side)->count;
}

static bool is_known(const struct job *job, quern_side side, uint32_t old)
{
    const quern_model_rows *rows = &job->old[side];
    if (side == QUERN_ITEMS) return rows->counts[old] > 0;
    return quern_user_is_known(job->model, rows->factors + old * rows->stride, rows->counts[old]);
}

static quern_status match_side(struct job *job, quern_side side, quern_error *err)
{
    const struct quern_ids *ids = quern_model_ids(job->model, side);
    QUERN_CHECK(quern_model_view(job->model, side, 0, ids->count, &job->old[side], err));
    QUERN_CHECK(quern_ids_map(quern_ratings_ids(job->data, side), ids, &job->in_model[side], err));
    QUERN_CHECK(QUERN_NEW(job->carried[side], ids->count, err));
    QUERN_CHECK(QUERN_NEW(job->wanted[side], data_count(job, side), err));
    memset(job->carried[side], true, ids->count);
    for (uint32_t i = 0; i < data_count(job, side); i++) {
        uint32_t old = job->in_model[side][i];
        if (old == QUERN_NO_INDEX) {
            job->wanted[side][i] = true;
            job->report.added[side]++;
            continue;
        }
        if (!job->carried[side][old])
            return QUERN_DAMAGED(quern_ratings_file(job->data), err, "it lists a %s twice",
                                 quern_side_name(side));
        job->carried[side][old] = false;
        /* A row that says nothing has nothing to lose. */
        job->wanted[side][i] = job->options.refit[side] || !is_known(job, side, old);
        (job->wanted[side][i] ? job->report.refitted : job->report.kept)[side]++;
    }
    quern_file_drop_pages(job->model->file);
    return QUERN_OK;
}

static quern_status check_fit(const struct job *job, quern_error *err)
{
    const char *model = quern_file_name(job->model->file);
    const char *data = quern_file_name(quern_ratings_file(job->data));
    if (job->report.added[QUERN_USERS] == data_count(job, QUERN_USERS) &&
        job->report.added[QUERN_ITEMS] == data_count(job, QUERN_ITEMS))
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has no user or item that %s knows; check the order of its columns "
                          "and the spelling of its ids",
                          data, model);
    const quern_ratings_info *info = quern_ratings_describe(job->data);
    if (job->model->spec.loss == QUERN_LOSS_KL && info->min < 0)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has values down to %g, but the kl loss of %s needs them from 0 up",
                          data, info->min, model);
    if (info->implicit && info->min == 1 && info->max == 1 && !job->model->info.implicit)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has pairs without values, but %s predicts values; add a column of "
                          "ratings",
                          data, model);
    return QUERN_OK;
}

static void copy_row(struct job *job, quern_side side, uint32_t old, uint32_t index)
{
    const quern_model_rows *rows = &job->old[side];
    float *row = quern_factors_row(&job->factors, side, index);
    bool known = old != QUERN_NO_INDEX;
    memset(row, 0, job->factors.stride * sizeof *row);
    if (known) memcpy(row, rows->factors + old * rows->stride, job->factors.rank * sizeof *row);
    job->factors.biases[side][index] = known ? rows->biases[old] : 0;
    job->counts[side][index] = known ? rows->counts[old] : 0;
    if (index % QUERN_ROWS_PER_REPORT == 0) quern_file_drop_pages(job->model->file);
}

static struct quern_model_parts parts_of(const struct job *job)
{
    return (struct quern_model_parts){
        .spec = &job->model->spec,
        .factors = &job->factors,
        .counts = {job->counts[QUERN_USERS], job->counts[QUERN_ITEMS]},
        .data = job->data,
        .earlier = job->model,
        .carried = {job->carried[QUERN_USERS], job->carried[QUERN_ITEMS]},
        .inherits_posterior = job->model->info.has_spreads,
        .keep_seen = job->model->info.has_seen,
        .workers = job->workers,
        .progress = job->options.progress,
        .progress_user = job->options.progress_user};
}

/* The old model, the data's rows, and first the rows for solving and then the new model. */
static quern_status require_memory(const struct job *job, const uint32_t solving[2],
                                   quern_error *err)
{
    const struct quern_model_parts parts = parts_of(job);
    const uint32_t rank = job->model->spec.rank;
    const uint32_t own[2] = {data_count(job, QUERN_USERS), data_count(job, QUERN_ITEMS)};
    uint64_t bytes = job->model->file->size + quern_factors_bytes(rank, own) +
                     quern_max(quern_factors_bytes(rank, solving), quern_model_build_bytes(&parts));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        bytes += quern_parts_sources(&parts, side) * (sizeof(bool) + sizeof(uint32_t));
    return quern_require_memory(bytes, "folding in", err);
}

/* The data's ids come first. A loss that ranks sets each row against the whole other side, so the
 * model's other ids follow where that side is needed. */
static quern_status copy_rows(struct job *job, quern_error *err)
{
    uint32_t count[2], rank = job->model->spec.rank;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        quern_side other = quern_other_side(side);
        bool whole =
            job->model->info.implicit && job->report.added[other] + job->report.refitted[other] > 0;
        count[side] = whole ? quern_model_ids(job->model, side)->count + job->report.added[side]
                            : data_count(job, side);
    }
    QUERN_CHECK(require_memory(job, count, err));
    QUERN_CHECK(quern_factors_alloc(&job->factors, rank, count, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        uint32_t next = 0;
        QUERN_CHECK(QUERN_NEW(job->counts[side], count[side], err));
        for (; next < data_count(job, side); next++)
            copy_row(job, side, job->in_model[side][next], next);
        for (uint32_t old = 0; next < count[side]; old++) {
            if (old % QUERN_ROWS_PER_REPORT == 0)
                QUERN_CHECK(quern_report(job->options.progress, job->options.progress_user,
                                         "folding in", next, count[side], err));
            if (job->carried[side][old]) copy_row(job, side, old, next++);
        }
    }
    return QUERN_OK;
}

static quern_status open_prior(struct job *job, quern_side side, quern_error *err)
{
    const quern_features *features = job->options.features[side];
    struct quern_feature_rows rows = {0};
    if (job->model->info.has_spreads)
        QUERN_CHECK(quern_learned_open(&job->learned[side], job->model, side, err));
    job->learned[side].in_model = job->in_model[quern_other_side(side)];
    job->learned[side].features = &job->features[side].rows;
    if (!features) return QUERN_OK;
    quern_status st = quern_learned_encode(job->model, side, features, &rows, err);
    if (st == QUERN_OK)
        st = quern_features_align(features, &rows, quern_ratings_ids(job->data, side),
                                  &job->features[side], err);
    quern_feature_rows_release(&rows);
    return st;
}

/* Solves for the wanted rows that have a rating with a known row, which are then wanted no more. */
static quern_status solve_side(struct job *job, quern_side side, quern_error *err)
{
    if (!memchr(job->wanted[side], true, data_count(job, side))) return QUERN_OK;
    const quern_model_spec *spec = &job->model->spec;
    quern_side other = quern_other_side(side);
    struct quern_draws draws[2];
    if (spec->loss == QUERN_LOSS_BPR) {
        /* The side that is being written is drawn from the old model. */
        quern_draws_fill(&draws[side], spec, side, job->old[side],
                         quern_model_ids(job->model, side)->count);
        quern_draws_fill(&draws[other], spec, other,
                         quern_rows_of(&job->factors, other, job->counts[other]),
                         job->factors.count[other]);
    }
    const struct quern_half_sweep sweep = {
        .ratings = {.data = job->data,
                    .side = side,
                    .wanted = job->wanted[side],
                    .progress = job->options.progress,
                    .progress_user = job->options.progress_user},
        .spec = spec,
        .factors = &job->factors,
        .counts = {job->counts[QUERN_USERS], job->counts[QUERN_ITEMS]},
        .draws = {&draws[QUERN_USERS], &draws[QUERN_ITEMS]},
        .learned = job->model->info.has_spreads ? &job->learned[side] : NULL,
        .phase = side == QUERN_USERS ? "folding in users" : "folding in items"};
    struct quern_swept swept;
    QUERN_CHECK(quern_half_sweep(&sweep, job->workers, &swept, err));
    job->report.unsolved[side] = 0;
    for (uint32_t i = 0; i < data_count(job, side); i++) {
        job->wanted[side][i] = job->wanted[side][i] && job->counts[side][i] == 0;
        const bool placed = quern_feature_row(&job->features[side].rows, i).count > 0 ||
                            quern_row_is_informed(job->model, 0, job->factors.biases[side][i]);
        job->report.unsolved[side] += job->wanted[side][i] && !placed;
    }
    return QUERN_OK;
}

/* Makes room for the new model, which takes the other rows straight from the old one. */
static quern_status keep_data_rows(struct job *job, quern_error *err)
{
    const uint32_t own[2] = {data_count(job, QUERN_USERS), data_count(job, QUERN_ITEMS)};
    if (memcmp(own, job->factors.count, sizeof own) == 0) return QUERN_OK;
    struct quern_factors all = job->factors;
    quern_status st = quern_factors_alloc(&job->factors, all.rank, own, err);
    memcpy(all.count, own, sizeof own);
    if (st == QUERN_OK) quern_factors_copy(&job->factors, &all);
    quern_factors_release(&all);
    return st;
}

static quern_status fold_in_ratings(const quern_model *model, const quern_ratings *data,
                                    const quern_fold_in_options *options, quern_model **out,
                                    quern_fold_in_report *report, quern_error *err)
{
    struct job job = {.model = model, .data = data, .options = *options};
    quern_status st;
    QUERN_TRY(match_side(&job, QUERN_USERS, err));
    QUERN_TRY(match_side(&job, QUERN_ITEMS, err));
    QUERN_TRY(check_fit(&job, err));
    QUERN_TRY(open_prior(&job, QUERN_USERS, err));
    QUERN_TRY(open_prior(&job, QUERN_ITEMS, err));
    QUERN_TRY(copy_rows(&job, err));
    QUERN_TRY(quern_workers_create(job.options.threads, quern_ratings_describe(data)->count,
                                   &job.workers, err));
    QUERN_TRY(solve_side(&job, QUERN_USERS, err));
    QUERN_TRY(solve_side(&job, QUERN_ITEMS, err));
    QUERN_TRY(solve_side(&job, QUERN_USERS, err)); /* those who rated only new items */
    QUERN_TRY(keep_data_rows(&job, err));
    const struct quern_model_parts parts = parts_of(&job);
    QUERN_TRY(quern_model_build(&parts, out, err));
    *report = job.report;
done:
    quern_workers_free(job.workers);
    quern_factors_release(&job.factors);
    for (int side = 0; side < 2; side++) {
        quern_free(job.in_model[side]);
        quern_free(job.carried[side]);
        quern_free(job.wanted[side]);
        quern_free(job.counts[side]);
        quern_aligned_features_release(&job.features[side]);
    }
    return st;
}

quern_status quern_fold_in(const quern_model *model, const quern_ratings *data,
                           const quern_fold_in_options *options, quern_model **out,
                           quern_fold_in_report *report, quern_error *err)
{
    quern_fold_in_options loaded;
    quern_fold_in_report counts = {0};
    quern_model *rated = NULL;
    *out = NULL;
    QUERN_CHECK(quern_struct_check(report, err));
    quern_fold_in_options_init(&loaded, sizeof loaded);
    QUERN_CHECK(quern_struct_load(&loaded, sizeof loaded, options, err));
    const bool described = loaded.features[QUERN_USERS] || loaded.features[QUERN_ITEMS];
    if (!data && !described) return QUERN_FAIL(err, QUERN_EINVAL, "there is nothing to fold in");
    const bool blend = quern_model_blend(model) != NULL;
    if (blend)
        QUERN_CHECK(quern_fold_in_blend(model, data, &loaded, out, &counts, err));
    else if (data)
        QUERN_CHECK(fold_in_ratings(model, data, &loaded, described ? &rated : out, &counts, err));
    if (described && !blend) {
        quern_fold_in_report placed = {0};
        const quern_status st =
            quern_place_by_features(rated ? rated : model, &loaded, out, &placed, err);
        quern_model_close(rated);
        QUERN_CHECK(st);
        for (int side = 0; side < 2; side++) {
            counts.added[side] += placed.added[side];
            counts.unsolved[side] += placed.unsolved[side];
            if (!data) counts.refitted[side] = placed.refitted[side];
        }
    }
    if (report) quern_struct_store(report, report->size, &counts, sizeof counts);
    return QUERN_OK;
}
