/* Ranking every item for the held-out questions. Serving prunes by bounds that hold for one blend
 * and a file; here blends change, so the scores are worked out whole, a block at a time. */
#include "train/lists/exam.h"

#include "base/random.h"
#include "base/sizes.h"
#include "eval/evaluation.h"
#include "kernels/gemm.h"
#include "serve/heap.h"
#include "solvers/neighbours/graph.h"

#include <string.h>

enum { MOST_BLOCK = 192, LEAST_BLOCK = 12, BLOCK_FLOATS = 6 << 20, ROOM = 3 * QUERN_CANDIDATES };

quern_status quern_exam_open(struct quern_exam *exam, const struct quern_blend *blend,
                             const struct quern_events *histories, const struct quern_job *job,
                             quern_error *err)
{
    const struct quern_slice *slice = &exam->slice;
    exam->now = blend->now;
    QUERN_CHECK(QUERN_NEW(exam->facts, histories->item_count, err));
    QUERN_CHECK(QUERN_NEW(exam->counts, histories->item_count, err));
    QUERN_CHECK(QUERN_NEW(exam->examples, slice->histories.users, err));
    for (uint32_t i = 0; i < slice->histories.users; i++) {
        exam->examples[i].fold = (int)(quern_mix(slice->questions[i].user) >> 63);
        for (size_t place = 0; place < quern_min(slice->questions[i].count, QUERN_BLEND_TOP);
             place++)
            exam->examples[i].ideal += (float)quern_discount(place);
    }
    return quern_blend_survey(blend, histories, job, exam->facts, exam->counts, err);
}

uint32_t quern_exam_answerable(const struct quern_exam *exam)
{
    const struct quern_slice *slice = &exam->slice;
    uint32_t count = 0;
    for (uint32_t question = 0; question < slice->histories.users; question++) {
        const uint32_t *answers = slice->answers + slice->questions[question].first;
        bool answerable = false;
        for (size_t k = 0; k < slice->questions[question].count; k++)
            answerable |= answers[k] != QUERN_NO_INDEX && exam->counts[answers[k]] > 0;
        count += answerable;
    }
    return count;
}

void quern_exam_release(struct quern_exam *exam)
{
    quern_slice_release(&exam->slice);
    quern_blend_parts_release(&exam->parts);
    quern_free(exam->facts);
    quern_free(exam->counts);
    quern_free(exam->examples);
    quern_free(exam->sums);
    *exam = (struct quern_exam){0};
}

/* ---- Scoring all items ---- */

struct ranking;

/* What becomes of a question's scores, which lack the items' gains and priors. It may change them.
 */
struct use {
    void (*apply)(const struct ranking *ranking, uint64_t question, float *scores);
    size_t limit;    /* of an example's candidates */
    double *results; /* by question */
};

struct ranking {
    struct use use;
    const struct quern_exam *exam;
    struct quern_blend blends[2];
    struct quern_item_scales scales[2];
    struct quern_item_rows rows;
    size_t items, block;
    float *scores, *vectors; /* by worker: [block][items], [block][rank] */
};

static struct quern_walk walk_of(const struct ranking *ranking, uint64_t question)
{
    const int fold = ranking->exam->examples[question].fold;
    return quern_walk_start(&ranking->blends[fold], ranking->scales[fold].weights,
                            quern_history_of(&ranking->exam->slice.histories, (uint32_t)question));
}

static void add_links(const struct ranking *ranking, struct quern_walk walk, float *scores)
{
    for (struct quern_entry entry; quern_walk_next(&walk, &entry);) {
        for (enum quern_graph_name graph = 0; graph < QUERN_GRAPHS; graph++) {
            const float weight = quern_entry_links(walk.blend, &entry, graph);
            const struct quern_link *links = NULL;
            const size_t count = weight > 0 ? quern_graph_row(&ranking->exam->parts.graphs[graph],
                                                              entry.item, &links)
                                            : 0;
            for (size_t k = 0; k < count; k++)
                scores[links[k].item] += weight * links[k].weight;
        }
        scores[entry.item] += quern_entry_repeat(walk.blend, &entry);
    }
}

/* `scores` has the factors' part. */
static void finish_question(const struct ranking *ranking, uint64_t question, float *scores)
{
    const struct quern_walk walk = walk_of(ranking, question);
    add_links(ranking, walk, scores);
    for (size_t k = 0; !walk.blend->repeats && k < walk.history.count; k++)
        scores[walk.history.items[k]] = -INFINITY;
    ranking->use.apply(ranking, question, scores);
}

static quern_status rank_block(void *context, uint64_t first, uint64_t end, unsigned worker,
                               quern_error *err)
{
    const struct ranking *ranking = context;
    const struct quern_item_rows *rows = &ranking->rows;
    const size_t items = ranking->items;
    float *scores = ranking->scores + worker * ranking->block * items;
    float *vectors = ranking->vectors + worker * ranking->block * rows->rank;
    for (uint64_t question = first; rows->rank > 0 && question < end; question++) {
        const struct quern_walk walk = walk_of(ranking, question);
        struct quern_tastes tastes;
        quern_tastes_of(&tastes, rows, walk);
        quern_tastes_vector(&tastes, walk.blend, rows, vectors + (question - first) * rows->rank);
    }
    if (rows->rank > 0)
        quern_gemm_f32(end - first, items, rows->rank, 1, vectors, rows->rank, 1, rows->rows, 1,
                       rows->stride, 0, scores, items);
    for (uint64_t question = first; question < end; question++) {
        if (rows->rank == 0) memset(scores, 0, items * sizeof *scores);
        finish_question(ranking, question, scores + (rows->rank ? (question - first) * items : 0));
    }
    (void)err;
    return QUERN_OK;
}

static quern_status rank_all(const struct quern_exam *exam, const struct quern_blend blends[2],
                             struct use use, const struct quern_job *job, quern_error *err)
{
    const uint32_t items = exam->slice.histories.item_count;
    const uint32_t rank = (uint32_t)quern_min(
        exam->parts.rank, quern_max(quern_blend_rank(&blends[0]), quern_blend_rank(&blends[1])));
    const uint64_t block = quern_min(quern_max(BLOCK_FLOATS / items, LEAST_BLOCK), MOST_BLOCK);
    const unsigned threads = quern_workers_count(job->workers);
    struct ranking ranking = {use,
                              exam,
                              {blends[0], blends[1]},
                              .rows = {quern_row_kernels_select(rank), exam->parts.factors, NULL,
                                       exam->parts.stride, rank},
                              items,
                              block};
    quern_status st;
    for (int fold = 0; fold < 2; fold++) {
        ranking.blends[fold].now = exam->now;
        QUERN_TRY(
            quern_item_scales_set(&ranking.scales[fold], &blends[fold], exam->facts, items, err));
        for (uint32_t item = 0; item < items; item++)
            if (exam->counts[item] == 0) ranking.scales[fold].priors[item] = -INFINITY;
    }
    QUERN_TRY(QUERN_NEW_ALIGNED(ranking.scores, threads * block * items, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(ranking.vectors, threads * block * rank, err));
    if (rank > 0) QUERN_TRY(quern_gemm_reserve(threads, err));
    st = quern_job_ranges(job, "ranking for held-out users", exam->slice.histories.users, block,
                          rank_block, &ranking, err);
done:
    quern_item_scales_release(&ranking.scales[0]);
    quern_item_scales_release(&ranking.scales[1]);
    quern_free(ranking.scores);
    quern_free(ranking.vectors);
    return st;
}

/* ---- Using the scores ---- */

/* Items that may be among the best pile up, and are thinned out when there is no more room. */
static size_t find_best(const float *scores, struct quern_item_scales scales, uint32_t items,
                        size_t top, struct quern_link best[ROOM])
{
    const size_t room = quern_min(4 * top + 64, ROOM);
    size_t count = 0;
    float least = -INFINITY;
    for (uint32_t item = 0; top > 0 && item < items; item++) {
        const float score = scales.gains[item] * scores[item] + scales.priors[item];
        if (!(score > least)) continue;
        best[count++] = (struct quern_link){item, score};
        if (count < room) continue;
        quern_links_select(best, count, top);
        least = best[0].weight;
        for (count = 1; count < top; count++)
            least = best[count].weight < least ? best[count].weight : least;
    }
    quern_links_select(best, count, top);
    return quern_min(count, top);
}

static double gain_of(const struct quern_slice *slice, uint64_t question,
                      const struct quern_link *best, size_t count)
{
    const uint32_t *answers = slice->answers + slice->questions[question].first;
    quern_match list[QUERN_BLEND_TOP];
    size_t length = 0;
    double gain = 0;
    for (size_t k = 0; k < count; k++)
        quern_heap_offer(list, &length, count, (quern_match){best[k].item, best[k].weight});
    quern_heap_sort(list, length);
    for (size_t place = 0; place < length; place++)
        for (size_t k = 0; k < slice->questions[question].count; k++)
            if (answers[k] == list[place].index) gain += quern_discount(place);
    return gain;
}

static void add_candidates(const struct ranking *ranking, uint64_t question, float *scores)
{
    struct quern_example *example = &ranking->exam->examples[question];
    struct quern_link best[ROOM];
    for (size_t k = 0; k < example->count; k++)
        scores[example->items[k]] = -INFINITY;
    const size_t count = find_best(scores, ranking->scales[example->fold], (uint32_t)ranking->items,
                                   ranking->use.limit - example->count, best);
    for (size_t k = 0; k < count; k++)
        example->items[example->count++] = best[k].item;
}

static void grade_list(const struct ranking *ranking, uint64_t question, float *scores)
{
    const struct quern_example *example = &ranking->exam->examples[question];
    struct quern_link best[ROOM];
    const size_t count = find_best(scores, ranking->scales[example->fold], (uint32_t)ranking->items,
                                   QUERN_BLEND_TOP, best);
    ranking->use.results[question] =
        gain_of(&ranking->exam->slice, question, best, count) / example->ideal;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other uses change the scores */
static void sum_candidates(const struct ranking *ranking, uint64_t question, float *scores)
{
    const struct quern_example *example = &ranking->exam->examples[question];
    const struct quern_item_scales *scales = &ranking->scales[example->fold];
    for (const uint32_t *item = example->items; item < example->items + example->count; item++)
        ranking->use.results[question] +=
            scales->gains[*item] * scores[*item] + scales->priors[*item];
}

quern_status quern_exam_add_best(struct quern_exam *exam, const struct quern_blend *blend,
                                 size_t limit, const struct quern_job *job, quern_error *err)
{
    const struct quern_blend blends[2] = {*blend, *blend};
    return rank_all(exam, blends, (struct use){add_candidates, limit}, job, err);
}

quern_status quern_exam_grade(const struct quern_exam *exam, const struct quern_blend blends[2],
                              double *ndcg, const struct quern_job *job, quern_error *err)
{
    return rank_all(exam, blends, (struct use){grade_list, .results = ndcg}, job, err);
}

quern_status quern_exam_total(const struct quern_exam *exam, const struct quern_blend *blend,
                              double *total, const struct quern_job *job, quern_error *err)
{
    const struct quern_blend blends[2] = {*blend, *blend};
    double *each;
    QUERN_CHECK(QUERN_NEW(each, exam->slice.histories.users, err));
    const quern_status st =
        rank_all(exam, blends, (struct use){sum_candidates, .results = each}, job, err);
    *total = 0;
    for (uint32_t question = 0; question < exam->slice.histories.users; question++)
        *total += each[question];
    quern_free(each);
    return st;
}
