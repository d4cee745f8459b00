/* The items that each example is learned on, and what each weight adds to their scores. */
#include "train/lists/exam.h"

#include "base/sizes.h"

#include <string.h>

enum {
    MOST_NOMINATORS = 6,
    NOMINEES = QUERN_CANDIDATES * 5 / 8,
    RUN = 256, /* links that are sifted at once */
    QUESTIONS_PER_TASK = 32
};

/* ---- Choosing candidates ---- */

/* Blends of one part each. */
static size_t list_nominators(const struct quern_exam *exam, const struct quern_blend *blend,
                              struct quern_blend_weights *all)
{
    const float recent = blend->timed ? 1 : 0;
    const struct quern_blend_weights plain = {.gain_powers = {.25F}};
    size_t count = 0;
    for (size_t i = 0; i < MOST_NOMINATORS; i++)
        all[i] = plain;
    if (blend->repeats) all[count++].repeats[1][QUERN_WHOLE] = 1;
    all[count].links[QUERN_NEIGHBOURS][QUERN_RECENT] = recent;
    all[count++].links[QUERN_NEIGHBOURS][QUERN_WHOLE] = 1;
    for (int band = 0; band < QUERN_BANDS; band++) {
        all[count].bands[0][band] = quern_band_start(band, QUERN_BLEND_RANK) < 64 ? 1 : .4F;
        all[count].bands[1][band] = recent * all[count].bands[0][band];
    }
    count += exam->parts.rank > 0;
    all[count] = plain;
    if (exam->parts.graphs[QUERN_LOOKALIKES].rows > 0)
        all[count++].links[QUERN_LOOKALIKES][QUERN_WHOLE] = 1;
    if (!blend->timed) return count;
    all[count++].links[QUERN_FOLLOWERS][QUERN_RECENT] = 1;
    all[count++] = (struct quern_blend_weights){.trends = {.5F, 0, 0, 1, 1}};
    return count;
}

quern_status quern_exam_nominate(struct quern_exam *exam, const struct quern_blend *blend,
                                 const struct quern_job *job, quern_error *err)
{
    struct quern_blend_weights nominators[MOST_NOMINATORS];
    const size_t count = list_nominators(exam, blend, nominators);
    for (size_t i = 0; i < count; i++) {
        struct quern_blend part = *blend;
        part.weights = nominators[i];
        QUERN_CHECK(quern_exam_add_best(exam, &part, NOMINEES * (i + 1) / count, job, err));
    }
    return QUERN_OK;
}

/* ---- Tabulating ---- */

struct tabulation {
    const struct quern_exam *exam;
    const struct quern_weights_problem *problem;
    struct quern_blend blend;
    struct quern_item_scales scales;
    struct quern_item_rows rows;
    uint16_t *slots; /* by worker and item: 1 + its place among the candidates, or 0 */
};

/* For slot 0, which takes what is not a candidate, and then each candidate. */
struct sums {
    float of[QUERN_CANDIDATES + 1][QUERN_HISTORY_WEIGHTS];
};

static void put_hits_first(struct quern_example *example, const struct quern_slice *slice,
                           uint32_t question)
{
    const uint32_t *answers = slice->answers + slice->questions[question].first;
    example->hits = 0;
    for (size_t k = 0; k < slice->questions[question].count; k++) {
        for (size_t at = example->hits; at < example->count; at++) {
            if (example->items[at] != answers[k]) continue;
            example->items[at] = example->items[example->hits];
            example->items[example->hits++] = answers[k];
            break;
        }
    }
}

static void add_profiles(float *restrict sums, const float *restrict weights, float factor)
{
    for (int profile = 0; profile < QUERN_PROFILES; profile++)
        sums[profile] += factor * weights[profile];
}

/* The links that lead to candidates are listed first, as a branch on each could not be foreseen. */
static void sum_run(const struct quern_link *links, size_t count, const float *weights,
                    const uint16_t *slots, struct sums *sums, size_t column)
{
    struct quern_link found[RUN];
    size_t total = 0;
    for (size_t k = 0; k < count; k++) {
        const uint32_t slot = slots[links[k].item];
        found[total] = (struct quern_link){slot, links[k].weight};
        total += slot != 0;
    }
    for (size_t k = 0; k < total; k++)
        add_profiles(sums->of[found[k].item] + column, weights, found[k].weight);
}

static void sum_links(const struct tabulation *all, struct quern_walk walk, const uint16_t *slots,
                      struct sums *sums)
{
    for (struct quern_entry entry; quern_walk_next(&walk, &entry);) {
        for (size_t graph = 0; graph < QUERN_GRAPHS; graph++) {
            const struct quern_link *links = NULL;
            const size_t count =
                quern_graph_row(&all->exam->parts.graphs[graph], entry.item, &links);
            for (size_t first = 0; first < count; first += RUN)
                sum_run(links + first, quern_min(RUN, count - first), entry.weights, slots, sums,
                        QUERN_WEIGHT(links) + graph * QUERN_PROFILES);
        }
        float *own = sums->of[slots[entry.item]] + QUERN_WEIGHT(repeats);
        add_profiles(own, entry.weights, 1);
        add_profiles(own + QUERN_PROFILES, entry.weights, entry.plenty);
    }
}

static void sum_bands(const struct tabulation *all, struct quern_walk walk,
                      const struct quern_example *example, struct sums *sums)
{
    const struct quern_item_rows *rows = &all->rows;
    const int tastes_in_use = all->blend.timed ? QUERN_TASTES : 1;
    struct quern_tastes tastes;
    quern_tastes_of(&tastes, rows, walk);
    for (int band = 0; band < QUERN_BANDS; band++) {
        const uint32_t first = quern_band_start(band, rows->rank);
        const struct quern_picked picked = {rows->rows + first, rows->stride,
                                            quern_band_start(band + 1, rows->rank) - first,
                                            example->items, example->count};
        for (int taste = 0; picked.width > 0 && taste < tastes_in_use; taste++) {
            float products[QUERN_CANDIDATES];
            rows->kernels->dots(&picked, tastes.sums[taste] + first, products);
            for (size_t k = 0; k < example->count; k++)
                sums->of[k + 1][taste * QUERN_BANDS + band] = products[k];
        }
    }
}

static quern_status tabulate_questions(void *context, uint64_t first, uint64_t end, unsigned worker,
                                       quern_error *err)
{
    const struct tabulation *all = context;
    const struct quern_events *histories = &all->exam->slice.histories;
    uint16_t *slots = all->slots + (size_t)worker * histories->item_count;
    for (uint64_t question = first; question < end; question++) {
        struct quern_example *example = &all->exam->examples[question];
        if (example->hits == 0) continue;
        const struct quern_walk walk = quern_walk_start(
            &all->blend, all->scales.weights, quern_history_of(histories, (uint32_t)question));
        struct sums sums = {{{0}}};
        memcpy(example->traits, walk.traits, sizeof walk.traits);
        for (size_t k = 0; k < example->count; k++)
            slots[example->items[k]] = (uint16_t)(k + 1);
        sum_links(all, walk, slots, &sums);
        if (all->rows.rank > 0) sum_bands(all, walk, example, &sums);
        for (size_t k = 0; k < example->count; k++) {
            slots[example->items[k]] = 0;
            for (size_t column = 0; column < all->problem->column_count; column++)
                example->sums[column * QUERN_CANDIDATES + k] =
                    sums.of[k + 1][all->problem->columns[column]];
        }
    }
    (void)err;
    return QUERN_OK;
}

static quern_status make_room(struct quern_exam *exam, size_t floats_each, quern_error *err)
{
    const uint32_t questions = exam->slice.histories.users;
    size_t total = 0;
    for (uint32_t question = 0; question < questions; question++) {
        put_hits_first(&exam->examples[question], &exam->slice, question);
        total += exam->examples[question].hits > 0 ? floats_each : 0;
    }
    quern_free(exam->sums);
    QUERN_CHECK(QUERN_NEW_ALIGNED(exam->sums, total, err));
    total = 0;
    for (struct quern_example *at = exam->examples; at < exam->examples + questions; at++) {
        at->sums = at->hits > 0 ? exam->sums + total : NULL;
        total += at->hits > 0 ? floats_each : 0;
    }
    return QUERN_OK;
}

quern_status quern_exam_tabulate(struct quern_exam *exam, const struct quern_blend *blend,
                                 const struct quern_weights_problem *problem,
                                 const struct quern_job *job, quern_error *err)
{
    const struct quern_blend_parts *parts = &exam->parts;
    const struct quern_events *histories = &exam->slice.histories;
    struct tabulation all = {exam, problem, *blend,
                             .rows = {quern_row_kernels_select(parts->rank / 8), parts->factors,
                                      NULL, parts->stride, parts->rank}};
    quern_status st;
    all.blend.now = exam->now;
    all.blend.weights = (struct quern_blend_weights){0};
    QUERN_TRY(make_room(exam, (size_t)problem->column_count * QUERN_CANDIDATES, err));
    QUERN_TRY(
        quern_item_scales_set(&all.scales, &all.blend, exam->facts, histories->item_count, err));
    QUERN_TRY(QUERN_NEW(all.slots,
                        (uint64_t)quern_workers_count(job->workers) * histories->item_count, err));
    st = quern_job_ranges(job, "scoring the parts", histories->users, QUESTIONS_PER_TASK,
                          tabulate_questions, &all, err);
done:
    quern_item_scales_release(&all.scales);
    quern_free(all.slots);
    return st;
}
