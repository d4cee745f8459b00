/* Finding where each user's held-out items fall among all the others. docs/metrics.md gives the
 * formulas.
 *
 * The relevant items are barred from a user's search like the excluded ones, so it finds the best
 * of the rest, the negatives. Each relevant item is then placed behind every negative that scores
 * at least as much. */
#include "base/options.h"
#include "base/sizes.h"
#include "eval/evaluation.h"
#include "kernels/gemm.h"
#include "serve/top_n.h"

#include <math.h>
#include <stdlib.h>

enum { MODEL, BASELINE, RANKINGS };
enum { LEAST_BLOCKS = 16 }; /* so that even a few users keep the threads busy */

struct sums {
    double precision, recall, ndcg, map, hits, auc, percentile;
};

struct tally {
    struct sums sums[RANKINGS];
    uint64_t users, unknown_users, relevant, unknown_items, overlap;
};

struct user {
    size_t first_target, targets; /* the relevant items that the model knows */
    size_t relevant;
};

struct space {
    struct quern_block block;
    struct user *users; /* one for each search */
    struct quern_target *targets;
    size_t target_capacity;
    uint64_t *listed[RANKINGS]; /* a bit for each item that is in some list */
};

struct job {
    struct quern_evaluation on;
    struct quern_lists lists;
    struct quern_catalogue catalogue;
    uint32_t *users, user_count; /* of the data, who have held-out ratings */
    quern_match *popular;        /* the catalogue, the most rated first */
    size_t top, block_size;
    uint64_t blocks;
    atomic_bool cancelled;
    struct space *spaces;  /* one for each worker */
    struct tally *tallies; /* one for each block, so that sums do not depend on threads */
};

static bool is_relevant(const struct job *job, float value)
{
    if (!isnan(job->on.options.threshold)) return value >= (float)job->on.options.threshold;
    return value > 0 || !quern_ratings_describe(job->on.data)->implicit;
}

/* Makes a target of each relevant item, and bars it. */
static void choose_targets(const struct job *job, struct quern_rated rated, uint64_t *barred,
                           struct quern_target *targets, struct user *user, struct tally *tally)
{
    uint32_t previous = QUERN_NO_INDEX;
    for (size_t i = 0; i < rated.count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the lists were given values */
        if (rated.others[i] == previous || !is_relevant(job, rated.values[i])) continue;
        previous = rated.others[i];
        uint32_t item = job->on.in_model[QUERN_ITEMS][previous];
        if (item == QUERN_NO_INDEX) {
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
static void key_targets(const struct job *job, const struct quern_search *search,
                        struct quern_target *targets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        targets[i].between = 0;
        quern_search_keys(&job->catalogue, search, &targets[i].match.index, 1,
                          &targets[i].match.score);
    }
    qsort(targets, count, sizeof *targets, quern_compare_matches);
}

/* Starts a search for each user of the block who has a relevant item. */
static quern_status start_searches(const struct job *job, uint64_t block, struct space *space,
                                   struct tally *tally, quern_error *err)
{
    uint32_t first = (uint32_t)(block * job->block_size);
    uint32_t end = (uint32_t)quern_min(first + job->block_size, job->user_count);
    uint64_t ratings =
        job->lists.starts[job->users[end - 1] + 1] - job->lists.starts[job->users[first]];
    QUERN_CHECK(QUERN_RESERVE(space->targets, space->target_capacity, ratings + 1, err));
    size_t targets = 0;
    for (uint32_t at = first; at < end; at++) {
        const uint32_t index = job->users[at];
        struct quern_search *search = &space->block.searches[tally->users];
        struct user user = {.first_target = targets};
        quern_id id;
        bool known;
        QUERN_CHECK(quern_search_start_user(&job->catalogue, search, job->on.model,
                                            job->on.in_model[QUERN_USERS][index], false, &known,
                                            err));
        QUERN_CHECK(quern_ratings_id(job->on.data, QUERN_USERS, index, &id, err));
        QUERN_CHECK(quern_exclusion_bar(&job->on.exclusion, id, search->barred, err));
        choose_targets(job, quern_lists_at(&job->lists, index), search->barred,
                       space->targets + targets, &user, tally);
        if (user.relevant == 0) continue;
        key_targets(job, search, space->targets + targets, user.targets);
        search->targets = space->targets + targets;
        search->target_count = job->on.options.whole_order && !search->by_count ? user.targets : 0;
        targets += user.targets;
        tally->unknown_users += !known;
        tally->relevant += user.relevant;
        space->users[tally->users++] = user;
    }
    return QUERN_OK;
}

/* How many of the falling matches score at least `key`. */
static size_t count_down_to(const quern_match *falling, size_t count, float key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (falling[middle].score >= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Does what a search by count would, from the order that all users share. */
static void rank_by_popularity(const struct job *job, struct quern_search *search, size_t targets)
{
    size_t items = job->catalogue.count;
    search->by_count = true;
    search->vector = NULL;
    search->count = 0;
    for (size_t i = 0; i < items && search->count < search->top; i++)
        if (!quern_bit(search->barred, job->popular[i].index))
            search->best[search->count++] = job->popular[i];
    key_targets(job, search, search->targets, targets);
    for (size_t p = 0, before = 0; p < targets; p++) {
        size_t ahead = count_down_to(job->popular, items, search->targets[p].match.score);
        search->targets[p].between = (uint32_t)(ahead - before);
        before = ahead;
    }
}

/* Takes the barred items out of each target's count. Returns the number of negatives. */
static size_t count_negatives(const struct job *job, const struct quern_search *search,
                              size_t targets)
{
    size_t negatives = job->catalogue.count, words = quern_bit_words(job->catalogue.total);
    for (size_t word = 0; word < words;) {
        uint32_t items[QUERN_TILE];
        float keys[QUERN_TILE];
        size_t count = 0;
        for (; word < words && count + 64 <= QUERN_TILE; word++)
            for (uint64_t bits = search->barred[word] & ~job->catalogue.outside[word]; bits;
                 bits &= bits - 1)
                items[count++] = (uint32_t)(word * 64 + (size_t)__builtin_ctzll(bits));
        quern_search_keys(&job->catalogue, search, items, count, keys);
        quern_targets_count(job->catalogue.kernels, search->targets, targets, keys, count, -1);
        negatives -= count;
    }
    return negatives;
}

static void add_whole_order(const struct job *job, const struct quern_search *search,
                            const struct user *user, struct sums *sums)
{
    double negatives = (double)count_negatives(job, search, user->targets);
    double others = negatives + (double)user->targets - 1;
    double ahead = 0, beaten = 0, percentiles = (double)(user->relevant - user->targets);
    for (size_t p = 0; p < user->targets; p++) {
        ahead += search->targets[p].between;
        beaten += negatives > 0 ? 1 - ahead / negatives : 1;
        percentiles += others > 0 ? (ahead + (double)p) / others : 0;
    }
    sums->auc += beaten / (double)user->relevant;
    sums->percentile += percentiles / (double)user->relevant;
}

/* What a hit at this place in a list, from 0, adds to its discounted gain. */
static double discount(size_t place)
{
    return 1 / log2((double)place + 2);
}

static void add_top(const struct job *job, const struct quern_search *search,
                    const struct user *user, struct sums *sums)
{
    size_t top = job->on.options.top, possible = quern_min(user->relevant, top), hits = 0;
    double gain = 0, best_gain = 0, precisions = 0;
    for (; hits < user->targets; hits++) {
        size_t place =
            hits + count_down_to(search->best, search->count, search->targets[hits].match.score);
        if (place >= top) break;
        gain += discount(place);
        precisions += (double)(hits + 1) / (double)(place + 1);
    }
    for (size_t place = 0; place < possible; place++)
        best_gain += discount(place);
    sums->precision += (double)hits / (double)top;
    sums->recall += (double)hits / (double)user->relevant;
    sums->ndcg += gain / best_gain;
    sums->map += precisions / (double)possible;
    sums->hits += hits > 0;
}

/* Marks the list that recommending would give: the best of the negatives and the targets. */
static void mark_listed(const struct quern_search *search, size_t targets, uint64_t *listed)
{
    for (size_t n = 0, p = 0; n + p < search->top && (n < search->count || p < targets);) {
        bool negative =
            p == targets ||
            (n < search->count && quern_match_before(search->best[n], search->targets[p].match));
        quern_bit_set(listed,
                      negative ? search->best[n++].index : search->targets[p++].match.index);
    }
}

static void add_user(const struct job *job, const struct quern_search *search,
                     const struct user *user, struct sums *sums, uint64_t *listed)
{
    add_top(job, search, user, sums);
    mark_listed(search, user->targets, listed);
    if (job->on.options.whole_order) add_whole_order(job, search, user, sums);
}

struct turn {
    const struct job *job;
    atomic_bool *cancelled;
    uint64_t block;
    unsigned worker;
};

static quern_status check_in(void *context, quern_error *err)
{
    const struct turn *turn = context;
    const struct job *job = turn->job;
    if (turn->worker != 0)
        return *turn->cancelled ? QUERN_FAIL(err, QUERN_ECANCELLED, "cancelled while ranking")
                                : QUERN_OK;
    quern_status st = quern_report(job->on.options.progress, job->on.options.progress_user,
                                   "ranking", turn->block, job->blocks, err);
    *turn->cancelled = st != QUERN_OK;
    return st;
}

static quern_status tally_block(void *context, uint64_t block, unsigned worker, quern_error *err)
{
    struct job *job = context;
    struct space *space = &job->spaces[worker];
    struct tally tally = {0};
    QUERN_CHECK(start_searches(job, block, space, &tally, err));
    struct turn turn = {job, &job->cancelled, block, worker};
    QUERN_CHECK(quern_block_run(&space->block, &job->catalogue, tally.users, check_in, &turn, err));
    for (size_t i = 0; i < tally.users; i++) {
        struct quern_search *search = &space->block.searches[i];
        const struct user *user = &space->users[i];
        if (search->by_count)
            rank_by_popularity(job, search, user->targets);
        else
            quern_search_sort(search);
        add_user(job, search, user, &tally.sums[MODEL], space->listed[MODEL]);
        rank_by_popularity(job, search, user->targets);
        add_user(job, search, user, &tally.sums[BASELINE], space->listed[BASELINE]);
        if (user->targets >= QUERN_MANY_TARGETS) QUERN_CHECK(check_in(&turn, err));
    }
    job->tallies[block] = tally;
    return check_in(&turn, err);
}

static double coverage(const struct job *job, int ranking)
{
    uint64_t listed = 0;
    for (size_t word = 0; word < quern_bit_words(job->catalogue.total); word++) {
        uint64_t bits = 0;
        for (unsigned i = 0; i < quern_workers_count(job->on.workers); i++)
            bits |= job->spaces[i].listed[ranking][word];
        listed += (uint64_t)__builtin_popcountll(bits);
    }
    return (double)listed / (double)quern_max(job->catalogue.count, 1);
}

static quern_ranking_figures figures(const struct job *job, int ranking, double users)
{
    struct sums total = {0};
    for (uint64_t block = 0; block < job->blocks; block++) {
        const struct sums *sums = &job->tallies[block].sums[ranking];
        total.precision += sums->precision;
        total.recall += sums->recall;
        total.ndcg += sums->ndcg;
        total.map += sums->map;
        total.hits += sums->hits;
        total.auc += sums->auc;
        total.percentile += sums->percentile;
    }
    bool whole = job->on.options.whole_order;
    return (quern_ranking_figures){.precision = total.precision / users,
                                   .recall = total.recall / users,
                                   .ndcg = total.ndcg / users,
                                   .map = total.map / users,
                                   .hit_rate = total.hits / users,
                                   .auc = whole ? total.auc / users : NAN,
                                   .percentile_rank = whole ? total.percentile / users : NAN,
                                   .coverage = coverage(job, ranking)};
}

static quern_ranking_metrics sum_up(const struct job *job)
{
    quern_ranking_metrics metrics = {0};
    for (const struct tally *tally = job->tallies; tally < job->tallies + job->blocks; tally++) {
        metrics.users += tally->users;
        metrics.unknown_users += tally->unknown_users;
        metrics.relevant += tally->relevant;
        metrics.unknown_items += tally->unknown_items;
        metrics.overlap += tally->overlap;
    }
    metrics.model = figures(job, MODEL, (double)metrics.users);
    metrics.baseline = figures(job, BASELINE, (double)metrics.users);
    return metrics;
}

static quern_status prepare_space(const struct job *job, struct space *space, quern_error *err)
{
    QUERN_CHECK(quern_block_init(&space->block, &job->catalogue, job->block_size, job->top, err));
    for (int ranking = 0; ranking < RANKINGS; ranking++)
        QUERN_CHECK(QUERN_NEW(space->listed[ranking], quern_bit_words(job->catalogue.total), err));
    return QUERN_NEW(space->users, job->block_size, err);
}

static quern_status prepare(struct job *job, quern_error *err)
{
    const quern_model *model = job->on.model;
    const struct quern_survey *survey;
    if (job->on.options.top == 0)
        return QUERN_FAIL(err, QUERN_EINVAL, "the length of the lists must be at least 1");
    QUERN_CHECK(quern_model_survey(model, QUERN_ITEMS, &survey, err));
    quern_filter filter;
    QUERN_CHECK(quern_filter_load(model, QUERN_ITEMS, NULL, &filter, err));
    QUERN_CHECK(quern_catalogue_init(&job->catalogue, survey, model->spec.rank, model->info.items,
                                     false, &filter, err));
    const uint32_t items = job->catalogue.count, *members = job->catalogue.members;
    QUERN_CHECK(QUERN_NEW(job->popular, items, err));
    for (uint32_t i = 0; i < items; i++)
        job->popular[i] = (quern_match){members[i], (float)survey->rows.counts[members[i]]};
    qsort(job->popular, items, sizeof *job->popular, quern_compare_matches);

    const struct quern_lists_request request = {.data = job->on.data,
                                                .sample = job->on.scope.held.sample,
                                                .wanted = job->on.scope.held.users,
                                                .values = true,
                                                .progress = job->on.options.progress,
                                                .progress_user = job->on.options.progress_user};
    QUERN_CHECK(quern_lists_gather(&job->lists, &request, job->on.workers, err));
    QUERN_CHECK(QUERN_NEW(job->users, job->lists.count, err));
    for (uint32_t user = 0; user < job->lists.count; user++)
        if (job->lists.lengths[user] > 0) job->users[job->user_count++] = user;
    job->top = quern_min(job->on.options.top, items);
    job->block_size = quern_block_capacity(&job->catalogue, job->top,
                                           quern_div_up(job->user_count, LEAST_BLOCKS));
    job->blocks = quern_div_up(job->user_count, job->block_size);
    QUERN_CHECK(QUERN_NEW(job->tallies, job->blocks, err));
    QUERN_CHECK(QUERN_NEW(job->spaces, quern_workers_count(job->on.workers), err));
    for (unsigned i = 0; i < quern_workers_count(job->on.workers); i++)
        QUERN_CHECK(prepare_space(job, &job->spaces[i], err));
    return QUERN_OK;
}

static void release(struct job *job)
{
    for (unsigned i = 0; job->spaces && i < quern_workers_count(job->on.workers); i++) {
        struct space *space = &job->spaces[i];
        quern_block_release(&space->block);
        quern_free(space->users);
        quern_free(space->targets);
        quern_free(space->listed[MODEL]);
        quern_free(space->listed[BASELINE]);
    }
    quern_free(job->spaces);
    quern_free(job->tallies);
    quern_free(job->users);
    quern_free(job->popular);
    quern_lists_release(&job->lists);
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
                          metrics.overlap ? "each relevant pair is excluded as training data; "
                                            "evaluate on ratings that were held out"
                                          : "no value is relevant; lower the threshold");
    quern_struct_store(out, out->size, &metrics, sizeof metrics);
    return QUERN_OK;
}
