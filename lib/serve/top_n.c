#include "serve/top_n.h"

#include "base/sizes.h"
#include "serve/sketch.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { GROUP = 8 }; /* rows that are scored together */

int quern_compare_matches(const void *a, const void *b)
{
    quern_match first = *(const quern_match *)a, second = *(const quern_match *)b;
    return quern_match_before(second, first) - quern_match_before(first, second);
}

static void offer(struct quern_search *search, quern_match match)
{
    quern_heap_offer(search->best, &search->count, search->top, match);
}

void quern_search_sort(struct quern_search *search)
{
    quern_heap_sort(search->best, search->count);
}

/* No lower key can enter the list. */
static float least_key(const struct quern_search *search)
{
    if (search->top == 0) return INFINITY;
    return search->count < search->top ? -INFINITY : search->best[0].score;
}

/* ---- Starting and finishing ---- */

quern_status quern_search_start(struct quern_search *search, const struct quern_query *query,
                                quern_error *err)
{
    const struct quern_catalogue *catalogue = search->catalogue;
    const size_t rank = catalogue->rank;
    search->query = *query;
    search->fixed = query->by_count ? catalogue->survey->popularity : NULL;
    if (query->by_trend && catalogue->survey->trend) search->fixed = catalogue->survey->trend;
    search->count = search->target_count = 0;
    memcpy(search->vector, query->vector ? query->vector : quern_zero_row, rank * sizeof(float));
    search->norm =
        query->vector ? quern_norm(catalogue->model->kernels, search->vector, catalogue->rank) : 0;
    memset(search->barred, 0, quern_bit_words(catalogue->total) * sizeof *search->barred);
    /* Estimates that overflow compare as NaN, and rows would drop out of the list unseen. */
    float most =
        search->norm * catalogue->later_norm[0] + query->prior_weight * catalogue->bias_size;
    return isfinite(most) ? QUERN_OK : quern_model_overflows(catalogue->model, err);
}

quern_status quern_search_start_user(struct quern_search *search, uint32_t user, bool include_seen,
                                     void *scratch, quern_error *err)
{
    const quern_model *model = search->catalogue->model;
    struct quern_query query;
    const uint32_t *seen;
    size_t count;
    QUERN_CHECK(model->kind->prepare_user(model, user, scratch, &query, err));
    QUERN_CHECK(quern_search_start(search, &query, err));
    if (user == QUERN_NO_INDEX || include_seen) return QUERN_OK;
    QUERN_CHECK(quern_model_seen(model, user, &seen, &count, err));
    quern_bits_set(search->barred, seen, count, NULL);
    return QUERN_OK;
}

quern_status quern_search_finish(struct quern_search *search, quern_error *err)
{
    quern_search_sort(search);
    for (size_t i = 0; i < search->count; i++) {
        float *score = &search->best[i].score;
        *score += search->query.offset;
        if (!isfinite(*score)) return quern_model_overflows(search->catalogue->model, err);
        if (search->catalogue->cosine && search->norm > 0)
            *score = fmaxf(-1, fminf(*score / search->norm, 1));
    }
    return QUERN_OK;
}

/* ---- Exact keys ---- */

void quern_search_keys(const struct quern_search *search, const uint32_t *indices, size_t count,
                       float *keys)
{
    const struct quern_catalogue *catalogue = search->catalogue;
    const struct quern_survey *survey = catalogue->survey;
    const struct quern_picked picked = {survey->rows.factors, survey->rows.stride, catalogue->rank,
                                        indices, count};
    const float *biases = survey->rows.biases, *sparse = search->query.sparse,
                weight = search->query.prior_weight;
    if (search->fixed) {
        for (size_t i = 0; i < count; i++)
            keys[i] = search->fixed[indices[i]];
        return;
    }
    if (search->norm > 0)
        catalogue->model->kernels->dots(&picked, search->vector, keys);
    else
        memset(keys, 0, count * sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = catalogue->cosine ? keys[i] * quern_inverse_norm(survey, indices[i])
                                    : keys[i] + weight * biases[indices[i]];
    for (size_t i = 0; sparse && i < count; i++)
        keys[i] += survey->gains[indices[i]] * sparse[indices[i]];
}

void quern_search_count(const struct quern_search *search, const float *keys, size_t count,
                        int step)
{
    struct quern_target *targets = search->targets;
    const bool many = search->target_count >= QUERN_MANY_TARGETS;
    for (uint32_t p = 0, before = 0; !many && p < search->target_count; p++) {
        const float bounds[2] = {targets[p].match.score, INFINITY};
        uint32_t ahead[2];
        search->catalogue->model->kernels->count_from(keys, count, bounds, ahead);
        targets[p].between += (uint32_t)step * (ahead[0] - before);
        before = ahead[0];
    }
    for (size_t i = 0; many && i < count; i++) {
        struct quern_target *first = targets;
        for (size_t left = search->target_count; left > 1; left -= left / 2)
            first += first[left / 2 - 1].match.score > keys[i] ? left / 2 : 0;
        if (first->match.score <= keys[i]) first->between += (uint32_t)step;
    }
}

static bool allowed(const struct quern_search *search, uint32_t index)
{
    return !quern_bit(search->barred, index) &&
           (!search->min_ratings ||
            search->catalogue->survey->rows.counts[index] >= search->min_ratings);
}

static void offer_rows(struct quern_search *search, const uint32_t *indices, size_t count,
                       float *keys)
{
    quern_search_keys(search, indices, count, keys);
    for (size_t i = 0; i < count; i++)
        if (!(keys[i] < least_key(search))) offer(search, (quern_match){indices[i], keys[i]});
}

void quern_search_among(struct quern_search *search, const uint32_t *indices, size_t count)
{
    for (size_t i = 0; i < count;) {
        uint32_t group[QUERN_TILE];
        float keys[QUERN_TILE];
        size_t size = 0;
        for (; i < count && size < QUERN_TILE; i++) {
            if (indices[i] == QUERN_NO_INDEX || !allowed(search, indices[i]) ||
                quern_bit(search->catalogue->outside, indices[i]))
                continue;
            quern_bit_set(search->barred, indices[i]);
            group[size++] = indices[i];
        }
        offer_rows(search, group, size, keys);
        quern_search_count(search, keys, size, 1);
    }
}

/* The rows with the most from the sparse part and the prior are likely winners. Trying them first
 * sets a high bar for the rest. */
static void try_likeliest(struct quern_search *search)
{
    const struct quern_query query = search->query;
    const struct quern_survey *survey = search->catalogue->survey;
    const size_t wanted = quern_min(2 * search->top, QUERN_TILE);
    quern_match likeliest[QUERN_TILE];
    uint32_t indices[QUERN_TILE];
    size_t count = 0;
    float least = -INFINITY;
    for (size_t i = 0; wanted > 0 && i < query.touched_count; i++) {
        const uint32_t index = query.touched[i];
        const float known = query.prior_weight * survey->rows.biases[index] +
                            survey->gains[index] * query.sparse[index];
        if (!(known > least) || quern_bit(search->barred, index)) continue;
        quern_heap_offer(likeliest, &count, wanted, (quern_match){index, known});
        if (count == wanted) least = likeliest[0].score;
    }
    for (size_t i = 0; i < count; i++)
        indices[i] = likeliest[i].index;
    quern_search_among(search, indices, count);
}

/* Tries those of some touched rows that their norms let reach the list, and bars them all. */
static void try_within_reach(struct quern_search *search, const uint32_t *touched, size_t count)
{
    const struct quern_query query = search->query;
    const struct quern_survey survey = *search->catalogue->survey;
    const float reach = search->norm * (1 + FLT_EPSILON * (float)(search->catalogue->rank + 16));
    const float least = least_key(search);
    uint32_t near[QUERN_TILE] = {0};
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t index = touched[i];
        const float prior = query.prior_weight * survey.rows.biases[index];
        const float sparse = survey.gains[index] * query.sparse[index];
        const float rounding = 8 * FLT_EPSILON * (fabsf(prior) + fabsf(sparse));
        near[total] = index;
        total += !(reach * survey.norms[index] + prior + sparse + rounding < least);
    }
    quern_search_among(search, near, total);
    quern_bits_set(search->barred, touched, count, NULL);
}

void quern_search_sparse(struct quern_search *search)
{
    const uint32_t *touched = search->query.touched;
    const size_t count = search->query.sparse ? search->query.touched_count : 0;
    if (search->target_count > 0) {
        quern_search_among(search, touched, count);
    } else if (count > 0) {
        try_likeliest(search);
        for (size_t first = 0; first < count; first += QUERN_TILE)
            try_within_reach(search, touched + first, quern_min(QUERN_TILE, count - first));
    }
    search->query.sparse = NULL;
}

/* ---- Estimates ---- */

/* How far rounding can put an estimate from its key, from the tile at `first` on. */
static float margin(const struct quern_search *search, size_t first)
{
    const struct quern_catalogue *catalogue = search->catalogue;
    if (search->norm == 0) return 0;
    float product = search->norm * catalogue->later_norm[first / QUERN_TILE];
    return FLT_EPSILON * ((float)(catalogue->rank + 8) * product +
                          4 * search->query.prior_weight * catalogue->bias_size);
}

/* No product exceeds that of the two norms. */
bool quern_search_may_improve(const struct quern_search *search, size_t first)
{
    const struct quern_catalogue *catalogue = search->catalogue;
    float most = search->norm * catalogue->later_norm[first / QUERN_TILE] +
                 search->query.prior_weight * catalogue->later_bias[first / QUERN_TILE];
    return most + margin(search, first) >= least_key(search);
}

/* Offers those of up to a tile of members whose key, by `estimates` of the products, may be enough.
 */
static void sift(struct quern_search *search, size_t first, size_t count, const float *estimates)
{
    const struct quern_catalogue *catalogue = search->catalogue;
    const struct quern_row_kernels *kernels = catalogue->model->kernels;
    const float *priors = catalogue->biases + first;
    float slack = margin(search, first), least = least_key(search) - slack, weighted[QUERN_TILE];
    if (search->query.prior_weight != 1) {
        kernels->blend(search->query.prior_weight, priors, 0, priors, count, weighted);
        priors = weighted;
    }
    uint32_t found[QUERN_TILE];
    size_t total = kernels->collect(estimates, priors, count, least, found);
    for (size_t i = 0; i < total;) {
        uint32_t group[GROUP] = {0};
        float keys[GROUP];
        size_t size = 0;
        for (; i < total && size < GROUP; i++) {
            group[size] = catalogue->members[first + found[i]];
            size += estimates[found[i]] + priors[found[i]] >= least && allowed(search, group[size]);
        }
        offer_rows(search, group, size, keys);
        least = least_key(search) - slack;
    }
}

/* Tries a band's strips, but for those that their largest norm and bias rule out. */
static void search_band(struct quern_search *search, const struct quern_sketch_query *query,
                        size_t first)
{
    const struct quern_catalogue *catalogue = search->catalogue;
    const struct quern_row_kernels *kernels = catalogue->model->kernels;
    const size_t strips =
        quern_div_up(quern_min(QUERN_BAND, catalogue->count - first), QUERN_STRIP);
    const float slack = margin(search, first);
    float most[QUERN_BAND / QUERN_STRIP];
    uint32_t found[QUERN_BAND / QUERN_STRIP];
    kernels->blend(search->norm, catalogue->strip_norms + first / QUERN_STRIP,
                   search->query.prior_weight, catalogue->strip_biases + first / QUERN_STRIP,
                   strips, most);
    const size_t total =
        kernels->collect(most, quern_zero_row, strips, least_key(search) - slack, found);
    for (size_t i = 0; i < total; i++) {
        if (most[found[i]] < least_key(search) - slack) continue;
        const size_t at = first + (size_t)found[i] * QUERN_STRIP;
        const size_t next = first + (size_t)found[quern_min(i + 1, total - 1)] * QUERN_STRIP;
        const size_t count = quern_min(QUERN_STRIP, catalogue->count - at);
        const float *norms = catalogue->norms + at;
        float bounds[QUERN_STRIP];
        __builtin_prefetch(catalogue->biases + next);
        if (!query || !quern_sketch_bound(catalogue, query, at, next, bounds))
            kernels->blend(search->norm, norms, 0, norms, count, bounds);
        sift(search, at, count, bounds);
    }
}

void quern_search_run(struct quern_search *search)
{
    const struct quern_catalogue *catalogue = search->catalogue;
    for (uint32_t at = 0; search->fixed && at < catalogue->count; at++) {
        const quern_match match = {catalogue->members[at], search->fixed[catalogue->members[at]]};
        if (match.score >= least_key(search) && allowed(search, match.index)) offer(search, match);
    }
    if (search->fixed) return;
    struct quern_sketch_query query;
    const bool sketched = quern_sketch_prepare(catalogue, search->vector, search->norm, &query);
    for (size_t first = 0; first < catalogue->count && quern_search_may_improve(search, first);
         first += QUERN_BAND)
        search_band(search, sketched ? &query : NULL, first);
}

/* Counts a tile's members for the targets by estimates of their keys, unless too many of those are
 * too close to a target to tell. */
static bool count_by_estimates(const struct quern_search *search, size_t first, size_t count,
                               const float *estimates)
{
    const float slack = margin(search, first);
    uint32_t ahead[QUERN_MANY_TARGETS], doubts = 0;
    if (search->target_count >= QUERN_MANY_TARGETS) return false;
    for (size_t p = 0; p < search->target_count; p++) {
        const float score = search->targets[p].match.score;
        const float bounds[2] = {score + slack, score - slack};
        uint32_t counts[2];
        search->catalogue->model->kernels->count_from(estimates, count, bounds, counts);
        doubts += counts[1] - counts[0];
        if (doubts > QUERN_TILE / 8) return false;
        ahead[p] = counts[0];
        for (size_t i = 0, close = counts[1] - counts[0]; close > 0 && i < count; i++) {
            if ((estimates[i] >= bounds[0]) == (estimates[i] >= bounds[1])) continue;
            float key;
            quern_search_keys(search, &search->catalogue->members[first + i], 1, &key);
            ahead[p] += key >= score;
            close--;
        }
    }
    for (size_t p = 0; p < search->target_count; p++)
        search->targets[p].between += ahead[p] - (p > 0 ? ahead[p - 1] : 0);
    return true;
}

void quern_search_tile(struct quern_search *search, size_t first, float *estimates)
{
    const struct quern_catalogue *catalogue = search->catalogue;
    const size_t count = quern_min(QUERN_TILE, catalogue->count - first);
    sift(search, first, count, estimates);
    if (search->target_count == 0) return;
    catalogue->model->kernels->blend(1, estimates, search->query.prior_weight,
                                     catalogue->biases + first, count, estimates);
    if (count_by_estimates(search, first, count, estimates)) return;
    quern_search_keys(search, catalogue->members + first, count, estimates);
    quern_search_count(search, estimates, count, 1);
}
