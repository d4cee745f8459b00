#include "train/lists/choose.h"

#include "base/alloc.h"
#include "base/sizes.h"
#include "solvers/neighbours/graph.h"

#include <string.h>

enum { LEAST_RANK = 8, CONVINCING_LISTS = 100 };

/* A part or a change must add this share to the held-out gain. */
static const double LEAST_GAIN = .001;
/* Of the objective, for the kind of future that the data looks less like. Near the best blend for
 * the main kind, a small share costs that kind almost nothing and helps the other a lot. */
static const double SECOND_SHARE = .12;
static const double EARLIER_SHARE = .42; /* for an earlier slice of the main kind */
static const double RARITY_STEP = .15, MOST_RARITY = .61;

struct search {
    struct quern_choice *choice;
    const struct quern_job *job;
    struct quern_weights_problem problem;
    struct quern_weights_trial kept, best; /* the latter is what simpler blends must come near */
};

struct quern_blend_weights quern_default_weights(const struct quern_blend *blend)
{
    const float timed = blend->timed ? 1 : 0;
    return (struct quern_blend_weights){.links = {[QUERN_NEIGHBOURS] = {1, 0, timed / 4},
                                                  [QUERN_FOLLOWERS] = {0, 0, timed / 2},
                                                  [QUERN_LOOKALIKES] = {.1F, 0, timed / 40},
                                                  [QUERN_NEWCOMERS] = {.1F, 0, timed / 40}},
                                        .repeats[1] = {blend->repeats ? 4 : 0},
                                        .trends = {.02F, 0, timed / 20, timed / 20},
                                        .gain_powers = {.25F}};
}

static bool has_column(const struct search *search, size_t weight)
{
    const struct quern_blend *blend = &search->choice->blend;
    if (search->kept.dropped[weight]) return false;
    if (weight < QUERN_WEIGHT(links))
        return (blend->timed || weight < QUERN_BANDS) &&
               quern_band_start((int)(weight % QUERN_BANDS), QUERN_BLEND_RANK) <
                   search->choice->exams[0].parts.rank;
    if (!blend->timed && (weight - QUERN_WEIGHT(links)) % QUERN_PROFILES != QUERN_WHOLE)
        return false;
    if (weight >= QUERN_WEIGHT(repeats)) return blend->repeats;
    return search->choice->exams[0]
        .parts.graphs[(weight - QUERN_WEIGHT(links)) / QUERN_PROFILES]
        .rows;
}

static quern_status tabulate(struct search *search, const struct quern_blend *blend, uint32_t width,
                             quern_error *err)
{
    struct quern_weights_problem *problem = &search->problem;
    problem->column_count = 0;
    for (uint32_t weight = 0; weight < QUERN_HISTORY_WEIGHTS; weight++)
        if (has_column(search, weight)) problem->columns[problem->column_count++] = weight;
    for (size_t i = 0; i < problem->set_count; i++) {
        struct quern_exam *exam = &search->choice->exams[i];
        for (int graph = 0; graph < QUERN_GRAPHS; graph++)
            exam->parts.graphs[graph].width = width;
        QUERN_CHECK(quern_exam_tabulate(exam, blend, problem, search->job, err));
    }
    return QUERN_OK;
}

/* What a trial must do to be kept. Learning is noisy, so a part goes only if it adds nothing as it
 * stands, or if both folds do better for learning without it. */
enum bar { ANYTHING, AS_IT_STANDS, NO_WORSE, BETTER };

static quern_status attempt(struct search *search, struct quern_weights_trial trial, enum bar bar,
                            bool *kept, quern_error *err)
{
    QUERN_CHECK(quern_weights_try(&search->problem, &trial, bar != AS_IT_STANDS, search->job, err));
    const double first = quern_weights_lead(&search->problem, &trial, &search->best, 0);
    const double second = quern_weights_lead(&search->problem, &trial, &search->best, 1);
    const double lead = (first + second) / 2;
    if (bar == AS_IT_STANDS)
        *kept = lead >= -LEAST_GAIN;
    else
        *kept = bar == ANYTHING ||
                (fmin(first, second) >= 0 && (bar == NO_WORSE || lead >= LEAST_GAIN));
    if (!*kept) return QUERN_OK;
    if (lead > 0 || bar == ANYTHING) search->best = trial;
    search->kept = trial;
    search->choice->blend.weights = quern_weights_mean(&trial);
    return QUERN_OK;
}

static quern_status attempt_without(struct search *search, struct quern_weights_trial trial,
                                    bool *kept, quern_error *err)
{
    QUERN_CHECK(attempt(search, trial, AS_IT_STANDS, kept, err));
    return *kept ? QUERN_OK : attempt(search, trial, NO_WORSE, kept, err);
}

/* Tries other settings, which change the sums. */
static quern_status attempt_change(struct search *search, const struct quern_blend *blend,
                                   uint32_t width, enum bar bar, bool *kept, quern_error *err)
{
    struct quern_choice *choice = search->choice;
    QUERN_CHECK(tabulate(search, blend, width, err));
    QUERN_CHECK(attempt(search, search->kept, bar, kept, err));
    if (!*kept) return QUERN_OK;
    choice->blend.rarity = blend->rarity;
    choice->blend.power = blend->power;
    choice->width = width;
    return QUERN_OK;
}

/* Weights may favour items that no part nominated, and on which they have never been judged. So
 * those join the candidates, and learning goes on. */
static quern_status widen(struct search *search, size_t candidates, quern_error *err)
{
    struct quern_choice *choice = search->choice;
    bool kept;
    for (size_t i = 0; i < choice->exam_count; i++)
        QUERN_CHECK(
            quern_exam_add_best(&choice->exams[i], &choice->blend, candidates, search->job, err));
    return attempt_change(search, &choice->blend, choice->width, ANYTHING, &kept, err);
}

static quern_status learn_first(struct search *search, quern_error *err)
{
    struct quern_choice *choice = search->choice;
    bool kept;
    for (size_t i = 0; i < choice->exam_count; i++)
        QUERN_CHECK(quern_exam_nominate(&choice->exams[i], &choice->blend, search->job, err));
    QUERN_CHECK(attempt_change(search, &choice->blend, choice->width, ANYTHING, &kept, err));
    return widen(search, QUERN_CANDIDATES * 7 / 8, err);
}

static void drop(struct quern_weights_trial *trial, size_t first, size_t count)
{
    memset(trial->dropped + first, true, count);
}

static quern_status try_rank(struct search *search, int bands, bool *kept, quern_error *err)
{
    struct quern_weights_trial trial = search->kept;
    for (size_t taste = 0; taste < QUERN_TASTES; taste++)
        drop(&trial, taste * QUERN_BANDS + (size_t)bands, (size_t)(QUERN_BANDS - bands));
    QUERN_CHECK(attempt_without(search, trial, kept, err));
    for (size_t i = 0; *kept && i < search->choice->exam_count; i++) {
        uint32_t *rank = &search->choice->exams[i].parts.rank;
        *rank = quern_band_start(bands, *rank);
    }
    return QUERN_OK;
}

static quern_status lower_rank(struct search *search, quern_error *err)
{
    const uint32_t rank = search->choice->exams[0].parts.rank;
    bool kept = true;
    for (int bands = QUERN_BANDS - 1; kept && bands >= 0; bands--) {
        const uint32_t lower = quern_band_start(bands, rank);
        if (lower < rank && (lower >= LEAST_RANK || lower == 0))
            QUERN_CHECK(try_rank(search, bands, &kept, err));
    }
    return QUERN_OK;
}

static quern_status drop_parts(struct search *search, quern_error *err)
{
    struct quern_choice *choice = search->choice;
    struct quern_weights_trial trial;
    bool kept;
    for (size_t graph = 0; graph < QUERN_GRAPHS; graph++) {
        if (choice->exams[0].parts.graphs[graph].rows == 0) continue;
        trial = search->kept;
        drop(&trial, QUERN_WEIGHT(links) + graph * QUERN_PROFILES, QUERN_PROFILES);
        QUERN_CHECK(attempt_without(search, trial, &kept, err));
        for (size_t i = 0; kept && graph != QUERN_LOOKALIKES && i < choice->exam_count; i++)
            quern_graph_release(&choice->exams[i].parts.graphs[graph]);
    }
    if (!choice->blend.timed) return QUERN_OK;
    trial = search->kept;
    drop(&trial, QUERN_WEIGHT(trends) + 1, QUERN_TRENDS - 1);
    drop(&trial, QUERN_WEIGHT(gain_powers) + 1, QUERN_TRENDS - 1);
    return attempt_without(search, trial, &kept, err);
}

/* Steps a setting up for as long as that pays, or else down. */
static quern_status tune(struct search *search, size_t offset, double step, double least,
                         double most, quern_error *err)
{
    bool moved = false;
    for (int direction = 1; direction >= -1 && !moved; direction -= 2) {
        for (bool kept = true; kept; moved |= kept) {
            struct quern_blend blend = search->choice->blend;
            double value;
            memcpy(&value, (char *)&blend + offset, sizeof value);
            value += direction * step;
            if (value < least || value > most) break;
            memcpy((char *)&blend + offset, &value, sizeof value);
            QUERN_CHECK(attempt_change(search, &blend, search->choice->width, BETTER, &kept, err));
        }
    }
    return QUERN_OK;
}

static quern_status refine(struct search *search, quern_error *err)
{
    struct quern_choice *choice = search->choice;
    const struct quern_graph *graphs = choice->exams[0].parts.graphs;
    bool kept, linked = false;
    QUERN_CHECK(
        tune(search, offsetof(struct quern_blend, rarity), RARITY_STEP, -.01, MOST_RARITY, err));
    if (choice->blend.counts && choice->amounts_vary)
        QUERN_CHECK(tune(search, offsetof(struct quern_blend, power), .375, .1, 1.3, err));
    for (int graph = 0; graph < QUERN_GRAPHS; graph++)
        linked |= graphs[graph].rows > 0;
    if (linked && choice->width > QUERN_NARROW_GRAPH)
        QUERN_CHECK(
            attempt_change(search, &choice->blend, QUERN_NARROW_GRAPH, AS_IT_STANDS, &kept, err));
    return widen(search, QUERN_CANDIDATES, err);
}

/* ---- Against the baselines ---- */

static double mean_of(const double *values, uint32_t count)
{
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += values[i];
    return sum / count;
}

/* Whether `own` is behind `other` by more than the standard error of their difference. */
static bool clearly_behind(const double *own, const double *other, uint32_t count)
{
    const double gap = mean_of(other, count) - mean_of(own, count);
    double squares = 0;
    for (uint32_t i = 0; i < count; i++)
        squares += (other[i] - own[i] - gap) * (other[i] - own[i] - gap);
    return gap > sqrt(squares) / count;
}

/* Grades popularity and each trend alone. `ndcg` has room for every one's figures. */
static quern_status grade_baselines(struct search *search, double *ndcg, quern_error *err)
{
    struct quern_choice *choice = search->choice;
    const uint32_t count = choice->exams[0].slice.histories.users;
    for (int trend = 0; trend < (choice->blend.timed ? QUERN_TRENDS : 1); trend++) {
        struct quern_blend blends[2] = {choice->blend, choice->blend};
        double *own = ndcg + (size_t)trend * count;
        blends[0].weights = (struct quern_blend_weights){0};
        blends[0].weights.trends[trend] = 1;
        blends[1].weights = blends[0].weights;
        QUERN_CHECK(quern_exam_grade(&choice->exams[0], blends, own, search->job, err));
        if (trend == 0) {
            choice->info.popular_ndcg = mean_of(own, count);
        } else if (!(choice->info.trending_ndcg >= mean_of(own, count))) {
            choice->info.trending_ndcg = mean_of(own, count);
            choice->blend.default_trend = trend;
        }
    }
    return QUERN_OK;
}

static quern_status conclude(struct search *search, quern_error *err)
{
    struct quern_choice *choice = search->choice;
    quern_blend_info *info = &choice->info;
    const uint32_t count = choice->exams[0].slice.histories.users;
    struct quern_blend blends[2] = {choice->blend, choice->blend};
    double *ndcg = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW(ndcg, (uint64_t)count * (1 + QUERN_TRENDS), err));
    QUERN_TRY(quern_weights_finish(&search->problem, &search->kept, search->job,
                                   &choice->blend.weights, err));
    for (int fold = 0; fold < 2; fold++)
        blends[fold].weights = search->kept.halves[fold].named;
    QUERN_TRY(quern_exam_grade(&choice->exams[0], blends, ndcg, search->job, err));
    info->ndcg = mean_of(ndcg, count);
    QUERN_TRY(grade_baselines(search, ndcg + count, err));
    const int64_t trend =
        info->trending_ndcg > info->popular_ndcg ? choice->blend.default_trend : 0;
    const double *baseline = ndcg + (size_t)(1 + trend) * count;
    if (!clearly_behind(ndcg, baseline, count)) goto done;
    choice->blend.weights = (struct quern_blend_weights){0};
    choice->blend.weights.trends[trend] = 1;
    info->ndcg = mean_of(baseline, count);
done:
    quern_free(ndcg);
    return st;
}

/* No held-out event can speak for an item that has none. So a newcomer gets the score that the
 * blend gives, on average, to known items whose features match the history as well. */
static quern_status weigh_newcomers(struct quern_choice *choice, const struct quern_job *job,
                                    quern_error *err)
{
    struct quern_exam *exam = &choice->exams[0];
    struct quern_blend_weights *weights = &choice->blend.weights;
    const struct quern_blend_weights usual = quern_default_weights(&choice->blend);
    struct quern_blend alike = choice->blend;
    double matched, scored;
    if (exam->parts.graphs[QUERN_LOOKALIKES].rows == 0) return QUERN_OK;
    alike.weights = (struct quern_blend_weights){0};
    memcpy(alike.weights.links[QUERN_LOOKALIKES], usual.links[QUERN_NEWCOMERS],
           sizeof *usual.links);
    memcpy(alike.weights.user_powers, weights->user_powers, sizeof weights->user_powers);
    for (uint32_t question = 0; question < exam->slice.histories.users; question++)
        exam->examples[question].count = 0;
    QUERN_CHECK(quern_exam_add_best(exam, &alike, QUERN_BLEND_TOP, job, err));
    QUERN_CHECK(quern_exam_total(exam, &alike, &matched, job, err));
    QUERN_CHECK(quern_exam_total(exam, &choice->blend, &scored, job, err));
    const double ratio = matched > 0 ? fmin(fmax(scored / matched, 1e-3), 1e3) : 1;
    for (int profile = 0; profile < QUERN_PROFILES; profile++)
        weights->links[QUERN_NEWCOMERS][profile] =
            (float)ratio * usual.links[QUERN_NEWCOMERS][profile];
    return QUERN_OK;
}

quern_status quern_choose_blend(struct quern_choice *choice, const struct quern_job *job,
                                quern_error *err)
{
    struct search search = {choice, job,
                            .problem = {.set_count = choice->exam_count,
                                        .timed = choice->blend.timed,
                                        .seed = choice->seed}};
    struct quern_examples *sets = search.problem.sets;
    double left = 1;
    for (size_t i = choice->exam_count; i-- > 0;) {
        const struct quern_exam *exam = &choice->exams[i];
        const double count = exam->slice.histories.users;
        const double share =
            exam->slice.method == choice->exams[0].slice.method ? EARLIER_SHARE : SECOND_SHARE;
        sets[i] =
            (struct quern_examples){exam->examples, exam->slice.histories.users, exam->facts,
                                    i == 0 ? left : share * count / (count + CONVINCING_LISTS)};
        left -= sets[i].share;
    }
    QUERN_CHECK(learn_first(&search, err));
    choice->info.hold_out = choice->exams[0].slice.method;
    choice->info.lists = sets[0].count;
    if (!choice->fixed_rank) QUERN_CHECK(lower_rank(&search, err));
    QUERN_CHECK(drop_parts(&search, err));
    QUERN_CHECK(refine(&search, err));
    QUERN_CHECK(conclude(&search, err));
    return weigh_newcomers(choice, job, err);
}
