/* Comparing predictions with values, a chunk at a time. */
#include "base/options.h"
#include "base/sizes.h"
#include "eval/evaluation.h"
#include "ratings/reader.h"
#include "ratings/scan.h"

#include <math.h>
#include <stdlib.h>

/* KL needs a positive prediction; this is the least, as a share of the model's scale. */
static const double KL_FLOOR = 1e-6;

enum { STRIP = 512 };

enum { SQUARED, FOURTH_POWERS, ABSOLUTE, LOG_LOSS, RIGHT, KL, SUMS };

struct tally {
    double model[SUMS], baseline[SUMS];
    uint64_t ratings, positive, unknown[2], either_unknown, overlap;
};

struct job {
    struct quern_evaluation on;
    bool binary;
    uint32_t *in_excluded[2];  /* for each id of the data; NULL if nothing is excluded */
    const uint32_t *counts[2]; /* the model's */
    uint64_t chunks;
    struct tally *tallies; /* one for each chunk, so that sums do not depend on threads */
};

static bool holds(const uint32_t *rising, size_t count, uint32_t index)
{
    return count > 0 && bsearch(&index, rising, count, sizeof index, quern_compare_indices);
}

static quern_status count_overlap(const struct job *job, const struct quern_chunk *chunk,
                                  uint64_t *overlap, quern_error *err)
{
    struct quern_csr_row listed = {0};
    const uint32_t *seen = NULL;
    size_t seen_count = 0;
    for (uint32_t i = 0; i < chunk->count; i++) {
        uint32_t user = chunk->users[i], item = chunk->items[i];
        if (i == 0 || user != chunk->users[i - 1]) {
            uint32_t known = job->on.in_model[QUERN_USERS][user];
            seen_count = 0;
            if (known != QUERN_NO_INDEX && !job->on.model->repeats)
                QUERN_CHECK(quern_model_seen(job->on.model, known, &seen, &seen_count, err));
            if (job->in_excluded[QUERN_USERS])
                listed = quern_csr_row(&job->on.exclusion.csr, job->in_excluded[QUERN_USERS][user]);
        }
        *overlap += holds(seen, seen_count, job->on.in_model[QUERN_ITEMS][item]) ||
                    (listed.count &&
                     holds(listed.others, listed.count, job->in_excluded[QUERN_ITEMS][item]));
    }
    return QUERN_OK;
}

static void add_error(double *sums, const quern_model_spec *spec, double value, double prediction)
{
    const double square = (value - prediction) * (value - prediction);
    sums[SQUARED] += square;
    sums[FOURTH_POWERS] += square * square;
    sums[ABSOLUTE] += fabs(value - prediction);
    if (spec->loss != QUERN_LOSS_KL) return;
    double z = fmax(prediction, KL_FLOOR * spec->scale);
    sums[KL] += value > 0 ? value * log(value / z) - value + z : z - value;
}

static double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static void add_rating(const struct job *job, struct tally *tally, float value, float prediction)
{
    const quern_model_spec *spec = &job->on.model->spec;
    float threshold = (float)job->on.options.threshold;
    bool positive = value >= threshold;
    tally->positive += positive;
    if (job->binary) {
        tally->model[LOG_LOSS] += softplus(positive ? -prediction : prediction);
        tally->model[RIGHT] += positive == (prediction >= 0);
    } else {
        tally->model[RIGHT] += positive == (prediction >= threshold);
        add_error(tally->model, spec, value, prediction);
        add_error(tally->baseline, spec, value, spec->data_mean);
    }
}

/* As in predicting, an id that the model has no ratings for is as unknown as one that it lacks. */
static bool is_unknown(const struct job *job, quern_side side, uint32_t index)
{
    return index == QUERN_NO_INDEX || job->counts[side][index] == 0;
}

static quern_status tally_strip(const struct job *job, const struct quern_chunk *chunk,
                                size_t first, struct tally *tally, quern_error *err)
{
    size_t count = quern_min(STRIP, chunk->count - first);
    uint32_t users[STRIP] = {0}, items[STRIP] = {0};
    float predictions[STRIP];
    for (size_t i = 0; i < count; i++) {
        users[i] = job->on.in_model[QUERN_USERS][chunk->users[first + i]];
        items[i] = job->on.in_model[QUERN_ITEMS][chunk->items[first + i]];
        const bool no_user = is_unknown(job, QUERN_USERS, users[i]);
        const bool no_item = is_unknown(job, QUERN_ITEMS, items[i]);
        tally->unknown[QUERN_USERS] += no_user;
        tally->unknown[QUERN_ITEMS] += no_item;
        tally->either_unknown += no_user || no_item;
    }
    if (job->on.model->info.implicit) return QUERN_OK; /* its scores are no values */
    const struct quern_timed_pairs pairs = {count, users, items,
                                            chunk->times ? chunk->times + first : NULL};
    QUERN_CHECK(quern_model_predict_timed(job->on.model, &pairs, false, predictions, NULL, err));
    for (size_t i = 0; i < count; i++)
        add_rating(job, tally, chunk->values[first + i], predictions[i]);
    return QUERN_OK;
}

static quern_status tally_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                                unsigned worker, quern_error *err)
{
    const struct job *job = context;
    struct tally tally = {.ratings = chunk->count};
    if (job->on.options.exclude || job->on.model->info.has_seen)
        QUERN_CHECK(count_overlap(job, chunk, &tally.overlap, err));
    for (size_t first = 0; first < chunk->count; first += STRIP)
        QUERN_CHECK(tally_strip(job, chunk, first, &tally, err));
    job->tallies[index] = tally;
    (void)worker;
    return QUERN_OK;
}

static struct tally add_tallies(const struct job *job)
{
    struct tally total = {0};
    for (const struct tally *part = job->tallies; part < job->tallies + job->chunks; part++) {
        for (int sum = 0; sum < SUMS; sum++) {
            total.model[sum] += part->model[sum];
            total.baseline[sum] += part->baseline[sum];
        }
        total.ratings += part->ratings;
        total.positive += part->positive;
        total.unknown[QUERN_USERS] += part->unknown[QUERN_USERS];
        total.unknown[QUERN_ITEMS] += part->unknown[QUERN_ITEMS];
        total.either_unknown += part->either_unknown;
        total.overlap += part->overlap;
    }
    /* The best constant guess of the class, and of its probability. */
    double yes = (double)total.positive, no = (double)(total.ratings - total.positive);
    total.baseline[RIGHT] = fmax(yes, no);
    if (yes > 0 && no > 0) total.baseline[LOG_LOSS] = yes * log1p(no / yes) + no * log1p(yes / no);
    return total;
}

static quern_value_figures figures(const struct job *job, const double *sums, double count)
{
    const quern_model *model = job->on.model;
    bool valued = !job->binary && !model->info.implicit;
    bool classed = !model->info.implicit && !isnan(job->on.options.threshold);
    return (quern_value_figures){.rmse = valued ? sqrt(sums[SQUARED] / count) : NAN,
                                 .mae = valued ? sums[ABSOLUTE] / count : NAN,
                                 .log_loss = job->binary ? sums[LOG_LOSS] / count : NAN,
                                 .accuracy = classed ? sums[RIGHT] / count : NAN,
                                 .kl = model->spec.loss == QUERN_LOSS_KL ? sums[KL] / count : NAN};
}

static void store_metrics(const struct job *job, quern_value_metrics *out)
{
    struct tally total = add_tallies(job);
    quern_value_metrics metrics = {.ratings = total.ratings,
                                   .unknown_users = total.unknown[QUERN_USERS],
                                   .unknown_items = total.unknown[QUERN_ITEMS],
                                   .unknown = total.either_unknown,
                                   .overlap = total.overlap,
                                   .model = figures(job, total.model, (double)total.ratings),
                                   .baseline = figures(job, total.baseline, (double)total.ratings)};
    /* A root moves by half the relative change of its square. */
    const double error = quern_standard_error(total.model[SQUARED], total.model[FOURTH_POWERS],
                                              (double)total.ratings);
    metrics.rmse_error = metrics.model.rmse == 0 ? error : error / (2 * metrics.model.rmse);
    quern_struct_store(out, out->size, &metrics, sizeof metrics);
}

static quern_status prepare(struct job *job, quern_error *err)
{
    const quern_ratings *data = job->on.data, *exclude = job->on.options.exclude;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        const struct quern_column *column = job->on.model->sides[side].counts;
        const void *counts;
        QUERN_CHECK(quern_column_view(column, 0, column->count, &counts, err));
        job->counts[side] = counts;
    }
    for (quern_side side = QUERN_USERS; exclude && side <= QUERN_ITEMS; side++)
        QUERN_CHECK(quern_ids_map(quern_ratings_ids(data, side), quern_ratings_ids(exclude, side),
                                  &job->in_excluded[side], err));
    job->chunks = data->chunk_count;
    return QUERN_NEW(job->tallies, job->chunks, err);
}

quern_status quern_eval_values(const quern_model *model, const quern_ratings *data,
                               const quern_eval_options *options, quern_value_metrics *out,
                               quern_error *err)
{
    struct job job = {.binary = quern_loss_is_binary(model->spec.loss)};
    quern_status st;
    QUERN_CHECK(quern_struct_check(out, err));
    QUERN_TRY(
        quern_evaluation_init(&job.on, model, data, options, &(struct quern_eval_scope){0}, err));
    QUERN_TRY(prepare(&job, err));
    const struct quern_scan scan = {.ratings = data,
                                    .workers = job.on.workers,
                                    .times = model->info.uses_times,
                                    .progress = job.on.options.progress,
                                    .progress_user = job.on.options.progress_user};
    QUERN_TRY(quern_scan_run(&scan, "evaluating", tally_chunk, &job, err));
    store_metrics(&job, out);
done:
    quern_free(job.tallies);
    quern_free(job.in_excluded[QUERN_USERS]);
    quern_free(job.in_excluded[QUERN_ITEMS]);
    quern_evaluation_release(&job.on);
    return st;
}
