/* Finding where each user's held-out items fall among all the others.
 *
 * The relevant items are barred from a user's search like the excluded ones, so it finds the best
 * of the rest, the negatives. Each relevant item is then placed behind every negative that scores
 * at least as much. */
#include "base/machine.h"
#include "base/options.h"
#include "base/sizes.h"
#include "eval/evaluation.h"
#include "eval/figures.h"
#include "kernels/gemm.h"
#include "ratings/trend.h"
#include "serve/block.h"

#include <math.h>
#include <stdlib.h>

enum { MODEL, POPULARITY, TRENDING, RANKINGS };
enum { LEAST_BLOCKS = 16 }; /* so that even a few users keep the threads busy */

struct tally {
    double sums[RANKINGS][QUERN_FIGURES];
    uint64_t users, unknown_users, relevant, unknown_items, overlap, filtered;
};

/* One worker's. */
struct space {
    struct job *job;
    uint64_t index; /* of the block in hand */
    struct tally tally;
    struct quern_block block;
    struct quern_judged_user *users; /* one for each search */
    struct quern_target *targets;
    size_t target_capacity;
    uint64_t *listed; /* for each ranking, a bit for each item that is in some list */
};

/* A ranking that is the same for all users. */
struct baseline {
    const float *keys;
    quern_match *falling; /* the catalogue's members */
};

struct job {
    struct quern_evaluation on;
    struct quern_csr held;
    struct quern_catalogue catalogue;
    uint32_t *users, user_count;          /* of the data, who have held-out ratings */
    struct baseline popularity, trending; /* the latter has no keys if there are no times */
    struct baseline own_trend;            /* the model's, for the users whom it does not know */
    float *trend;                         /* worked out from the excluded data */
    quern_filter filter;
    size_t block_size, words; /* in a bitmap of the items */
    uint64_t blocks;
    atomic_bool cancelled;
    struct space *spaces;
    struct tally *tallies; /* one for each block, so that sums do not depend on threads */
};

/* ---- A block of users ---- */

/* For a search that has been run and sorted. */
static void add_user(struct space *space, int ranking, const struct quern_search *search,
                     const struct quern_judged_user *user)
{
    const struct job *job = space->job;
    quern_figures_add_top(search, user, job->on.options.top, space->tally.sums[ranking]);
    quern_mark_listed(search, user->targets, space->listed + (size_t)ranking * job->words);
    if (job->on.options.whole_order)
        quern_figures_add_order(search, user, space->tally.sums[ranking]);
}

static bool is_relevant(const struct job *job, float value)
{
    if (!isnan(job->on.options.threshold)) return value >= (float)job->on.options.threshold;
    return value > 0 || !quern_ratings_describe(job->on.data)->implicit;
}

/* Makes a target of each relevant item, and bars it. */
static void choose_targets(const struct job *job, struct quern_csr_row rated, uint64_t *barred,
                           struct quern_target *targets, struct quern_judged_user *user,
                           struct tally *tally)
{
    uint32_t previous = QUERN_NO_INDEX;
    for (size_t i = 0; i < rated.count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the rows were given values */
        if (rated.others[i] == previous || !is_relevant(job, rated.values[i])) continue;
        previous = rated.others[i];
        uint32_t item = job->on.in_model[QUERN_ITEMS][previous];
        if (item == QUERN_NO_INDEX ? job->filter.candidates && !job->on.named[previous]
                                   : quern_bit(job->catalogue.outside, item)) {
            tally->filtered++;
        } else if (item == QUERN_NO_INDEX) {
            tally->unknown_items++;
            user->relevant++;
        } else if (quern_bit(barred, item)) {
            tally->overlap++;
        } else {
            quern_bit_set(barred, item);
            targets[user->targets++] = (struct quern_target){.match.index = item};
            user->relevant++;
        }
    }
}

/* Gives the targets their keys, and puts the best first. */
static void key_targets(const struct job *job, struct quern_search *search, size_t count)
{
    for (struct quern_target *target = search->targets; target < search->targets + count;
         target++) {
        target->between = 0;
        quern_search_keys(search, &target->match.index, 1, &target->match.score);
    }
    qsort(search->targets, count, sizeof *search->targets, quern_compare_matches);
    search->target_count = job->on.options.whole_order ? count : 0;
}

/* Does what a search by the baseline's keys would, borrowing the memory of one that has not run. */
static void add_baseline(struct space *space, int ranking, const struct baseline *baseline,
                         struct quern_search search, const struct quern_judged_user *user)
{
    const size_t items = search.catalogue->count;
    search.fixed = baseline->keys;
    for (size_t i = 0; i < items && search.count < search.top; i++)
        if (!quern_bit(search.barred, baseline->falling[i].index))
            search.best[search.count++] = baseline->falling[i];
    key_targets(space->job, &search, user->targets);
    for (size_t p = 0, before = 0; p < search.target_count; p++) {
        size_t ahead = quern_count_down_to(baseline->falling, items, search.targets[p].match.score);
        search.targets[p].between = (uint32_t)(ahead - before);
        before = ahead;
    }
    add_user(space, ranking, &search, user);
}

/* Only the caller's thread may report, so the others learn of a cancellation from it. */
static quern_status check_in(void *context, quern_error *err)
{
    const struct space *space = context;
    struct job *job = space->job;
    if (space != job->spaces)
        return job->cancelled ? QUERN_FAIL(err, QUERN_ECANCELLED, "cancelled while ranking")
                              : QUERN_OK;
    quern_status st = quern_report(job->on.options.progress, job->on.options.progress_user,
                                   "ranking", space->index, job->blocks, err);
    job->cancelled = st != QUERN_OK;
    return st;
}

/* Adds the user's baselines, and sets *pending if the search has yet to run. */
static quern_status start_user(struct space *space, uint32_t index, struct quern_search *search,
                               struct quern_judged_user *user, bool *pending, quern_error *err)
{
    const struct job *job = space->job;
    quern_id id;
    *user = (struct quern_judged_user){0};
    QUERN_CHECK(quern_search_start_user(search, job->on.in_model[QUERN_USERS][index],
                                        job->filter.include_seen, space->block.scratch, err));
    QUERN_CHECK(quern_ratings_id(job->on.data, QUERN_USERS, index, &id, err));
    QUERN_CHECK(quern_exclusion_bar(&job->on.exclusion, id, search->barred, err));
    choose_targets(job, quern_csr_row(&job->held, index), search->barred, search->targets, user,
                   &space->tally);
    *pending = user->relevant > 0 && !search->query.by_count;
    if (user->relevant == 0) return QUERN_OK;
    space->tally.users++;
    space->tally.unknown_users += !search->query.known;
    space->tally.relevant += user->relevant;
    if (job->on.options.whole_order)
        user->negatives = job->catalogue.count - quern_pass_barred(search, false);
    add_baseline(space, POPULARITY, &job->popularity, *search, user);
    if (job->trending.keys) add_baseline(space, TRENDING, &job->trending, *search, user);
    if (*pending) {
        uint64_t mode = quern_float_mode_enter();
        key_targets(job, search, user->targets);
        quern_search_sparse(search);
        quern_float_mode_restore(mode);
    } else {
        const bool by_trend = search->query.by_trend && job->own_trend.keys;
        add_baseline(space, MODEL, by_trend ? &job->own_trend : &job->popularity, *search, user);
    }
    return user->targets >= QUERN_MANY_TARGETS ? check_in(space, err) : QUERN_OK;
}

static quern_status tally_block(void *context, uint64_t block, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    struct space *space = &job->spaces[worker];
    struct quern_search *searches = space->block.searches;
    const uint32_t *users = job->users + block * job->block_size;
    const size_t count = quern_min(job->block_size, job->user_count - block * job->block_size);
    const uint64_t *starts = job->held.starts,
                   ratings = starts[users[count - 1] + 1] - starts[users[0]];
    size_t started = 0;
    QUERN_CHECK(QUERN_RESERVE(space->targets, space->target_capacity, ratings, err));
    space->index = block;
    space->tally = (struct tally){0};
    for (size_t i = 0; i < count; i++) {
        bool pending;
        searches[started].targets = space->targets + (starts[users[i]] - starts[users[0]]);
        QUERN_CHECK(
            start_user(space, users[i], &searches[started], &space->users[started], &pending, err));
        started += pending;
    }
    QUERN_CHECK(quern_block_run(&space->block, started, err));
    for (size_t i = 0; i < started; i++) {
        uint64_t mode = quern_float_mode_enter();
        quern_search_sort(&searches[i]);
        add_user(space, MODEL, &searches[i], &space->users[i]);
        quern_float_mode_restore(mode);
        if (searches[i].target_count >= QUERN_MANY_TARGETS) QUERN_CHECK(check_in(space, err));
    }
    job->tallies[block] = space->tally;
    return check_in(space, err);
}

/* ---- All users ---- */

static quern_ranking_figures figures(const struct job *job, int ranking, double users)
{
    double means[QUERN_FIGURES] = {0}, listed = 0;
    if (ranking == TRENDING && !job->trending.keys)
        return (quern_ranking_figures){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    for (int figure = 0; figure < QUERN_FIGURES; figure++) {
        for (uint64_t block = 0; block < job->blocks; block++)
            means[figure] += job->tallies[block].sums[ranking][figure];
        means[figure] /= users;
    }
    for (size_t word = 0; word < job->words; word++) {
        uint64_t bits = 0;
        for (unsigned i = 0; i < quern_workers_count(job->on.workers); i++)
            bits |= job->spaces[i].listed[(size_t)ranking * job->words + word];
        listed += __builtin_popcountll(bits);
    }
    if (!job->on.options.whole_order) means[QUERN_AUC] = means[QUERN_PERCENTILE] = NAN;
    return (quern_ranking_figures){.precision = means[QUERN_PRECISION],
                                   .recall = means[QUERN_RECALL],
                                   .ndcg = means[QUERN_NDCG],
                                   .map = means[QUERN_MAP],
                                   .hit_rate = means[QUERN_HITS],
                                   .auc = means[QUERN_AUC],
                                   .percentile_rank = means[QUERN_PERCENTILE],
                                   .coverage = listed / fmax(job->catalogue.count, 1)};
}

static quern_ranking_metrics sum_up(const struct job *job)
{
    quern_ranking_metrics metrics = {0};
    double sum = 0, squares = 0;
    for (const struct tally *tally = job->tallies; tally < job->tallies + job->blocks; tally++) {
        metrics.users += tally->users;
        metrics.unknown_users += tally->unknown_users;
        metrics.relevant += tally->relevant;
        metrics.unknown_items += tally->unknown_items;
        metrics.overlap += tally->overlap;
        metrics.filtered += tally->filtered;
        sum += tally->sums[MODEL][QUERN_NDCG];
        squares += tally->sums[MODEL][QUERN_NDCG_SQUARES];
    }
    metrics.model = figures(job, MODEL, (double)metrics.users);
    metrics.baseline = figures(job, POPULARITY, (double)metrics.users);
    metrics.trending = figures(job, TRENDING, (double)metrics.users);
    metrics.ndcg_error = quern_standard_error(sum, squares, (double)metrics.users);
    return metrics;
}

static quern_status order_baseline(const struct quern_catalogue *catalogue, const float *keys,
                                   struct baseline *baseline, quern_error *err)
{
    baseline->keys = keys;
    QUERN_CHECK(QUERN_NEW(baseline->falling, catalogue->count, err));
    for (uint32_t i = 0; i < catalogue->count; i++)
        baseline->falling[i] = (quern_match){catalogue->members[i], keys[catalogue->members[i]]};
    qsort(baseline->falling, catalogue->count, sizeof *baseline->falling, quern_compare_matches);
    return QUERN_OK;
}

/* Sets job->trend, by the model's items, from the times of the excluded data. */
static quern_status count_trend(struct job *job, quern_error *err)
{
    const quern_eval_options *options = &job->on.options;
    const quern_ratings_info *info = quern_ratings_describe(options->exclude);
    const struct quern_scan scan = {.ratings = options->exclude,
                                    .workers = job->on.workers,
                                    .progress = options->progress,
                                    .progress_user = options->progress_user};
    const uint32_t *model_item = job->on.exclusion.model_item;
    quern_ratings_info usual;
    float *own = NULL;
    quern_status st;
    QUERN_TRY(quern_trend_span(options->exclude, &usual, err));
    QUERN_TRY(QUERN_NEW(own, info->items, err));
    QUERN_TRY(QUERN_NEW(job->trend, job->catalogue.total, err));
    QUERN_TRY(quern_trend_count(&scan, usual.last_time, quern_trend_half_life(&usual), own, err));
    for (uint32_t item = 0; item < info->items; item++)
        if (model_item[item] != QUERN_NO_INDEX) job->trend[model_item[item]] = own[item];
done:
    quern_free(own);
    return st;
}

static quern_status prepare_baselines(struct job *job, quern_error *err)
{
    const struct quern_catalogue *catalogue = &job->catalogue;
    const quern_ratings *exclude = job->on.options.exclude;
    QUERN_CHECK(order_baseline(catalogue, catalogue->survey->popularity, &job->popularity, err));
    if (catalogue->survey->trend)
        QUERN_CHECK(order_baseline(catalogue, catalogue->survey->trend, &job->own_trend, err));
    if (job->on.scope.no_trending) return QUERN_OK;
    if (exclude && quern_ratings_describe(exclude)->timed) QUERN_CHECK(count_trend(job, err));
    const float *trend = job->trend ? job->trend : catalogue->survey->trend;
    return trend ? order_baseline(catalogue, trend, &job->trending, err) : QUERN_OK;
}

static quern_status prepare(struct job *job, quern_error *err)
{
    const quern_eval_options *options = &job->on.options;
    struct quern_catalogue *catalogue = &job->catalogue;
    if (options->top == 0)
        return QUERN_FAIL(err, QUERN_EINVAL, "the length of the lists must be at least 1");
    QUERN_CHECK(quern_filter_load(job->on.model, QUERN_ITEMS, options->filter, &job->filter, err));
    if (job->filter.groups)
        return QUERN_FAIL(err, QUERN_EINVAL, "evaluating takes a filter without groups");
    QUERN_CHECK(
        quern_catalogue_init(catalogue, job->on.model, QUERN_ITEMS, false, &job->filter, err));
    QUERN_CHECK(prepare_baselines(job, err));

    const struct quern_csr_request request = {.data = job->on.data,
                                              .sample = job->on.scope.held.sample,
                                              .wanted = job->on.scope.held.users,
                                              .values = true,
                                              .progress = options->progress,
                                              .progress_user = options->progress_user};
    QUERN_CHECK(quern_csr_gather(&job->held, &request, job->on.workers, err));
    QUERN_CHECK(QUERN_NEW(job->users, job->held.count, err));
    for (uint32_t user = 0; user < job->held.count; user++)
        if (job->held.lengths[user] > 0) job->users[job->user_count++] = user;
    const size_t top = quern_min(options->top, catalogue->count);
    job->words = quern_bit_words(catalogue->total);
    job->block_size =
        quern_block_capacity(catalogue, top, quern_div_up(job->user_count, LEAST_BLOCKS));
    job->blocks = quern_div_up(job->user_count, job->block_size);
    QUERN_CHECK(QUERN_NEW(job->tallies, job->blocks, err));
    QUERN_CHECK(QUERN_NEW(job->spaces, quern_workers_count(job->on.workers), err));
    for (unsigned i = 0; i < quern_workers_count(job->on.workers); i++) {
        struct space *space = &job->spaces[i];
        QUERN_CHECK(quern_block_init(&space->block, catalogue, job->block_size, top, err));
        QUERN_CHECK(QUERN_NEW(space->listed, RANKINGS * job->words, err));
        QUERN_CHECK(QUERN_NEW(space->users, job->block_size, err));
        space->job = job;
        space->block.check_in = check_in;
        space->block.context = space;
    }
    return QUERN_OK;
}

static void release(struct job *job)
{
    for (unsigned i = 0; job->spaces && i < quern_workers_count(job->on.workers); i++) {
        quern_block_release(&job->spaces[i].block);
        quern_free(job->spaces[i].users);
        quern_free(job->spaces[i].targets);
        quern_free(job->spaces[i].listed);
    }
    quern_free(job->spaces);
    quern_free(job->tallies);
    quern_free(job->users);
    quern_free(job->popularity.falling);
    quern_free(job->trending.falling);
    quern_free(job->own_trend.falling);
    quern_free(job->trend);
    quern_csr_release(&job->held);
    quern_catalogue_release(&job->catalogue);
    quern_evaluation_release(&job->on);
}

quern_status quern_eval_ranking_within(const quern_model *model, const quern_ratings *data,
                                       const quern_eval_options *options,
                                       const struct quern_eval_scope *scope,
                                       quern_ranking_metrics *out, quern_error *err)
{
    struct job job = {0};
    quern_status st;
    QUERN_TRY(quern_evaluation_init(&job.on, model, data, options, scope, err));
    QUERN_TRY(prepare(&job, err));
    QUERN_TRY(quern_gemm_reserve(quern_workers_count(job.on.workers), err));
    QUERN_TRY(quern_workers_for(job.on.workers, job.blocks, tally_block, &job, err));
    *out = sum_up(&job);
done:
    release(&job);
    return st;
}

quern_status quern_eval_ranking(const quern_model *model, const quern_ratings *data,
                                const quern_eval_options *options, quern_ranking_metrics *out,
                                quern_error *err)
{
    quern_ranking_metrics metrics;
    QUERN_CHECK(quern_struct_check(out, err));
    QUERN_CHECK(quern_eval_ranking_within(model, data, options, &(struct quern_eval_scope){0},
                                          &metrics, err));
    if (metrics.users == 0)
        return QUERN_FAIL(err, QUERN_EINPUT, "%s has nothing to rank: %s",
                          quern_file_name(quern_ratings_file(data)),
                          metrics.filtered  ? "none of its relevant items may be offered"
                          : metrics.overlap ? "each relevant pair is excluded as training data; "
                                              "evaluate on ratings that were held out"
                                            : "no value is relevant; lower the threshold");
    quern_struct_store(out, out->size, &metrics, sizeof metrics);
    return QUERN_OK;
}
