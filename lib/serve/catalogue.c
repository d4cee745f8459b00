#include "serve/catalogue.h"

#include "base/machine.h"
#include "base/options.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* Members are bucketed by norm and bias, so that likely winners are scored first. That is quicker
 * than sorting, and keeps each bucket in the order of memory. */
enum { BUCKETS = 256 };

void quern_filter_init(quern_filter *filter, size_t size)
{
    const quern_filter defaults = {0};
    quern_struct_store(filter, size, &defaults, sizeof defaults);
}

quern_status quern_check_indices(const quern_model *model, quern_side side, const uint32_t *indices,
                                 size_t count, quern_error *err)
{
    if (count > 0 && !indices)
        return QUERN_FAIL(err, QUERN_EINVAL, "an array of indices is NULL but its count is not 0");
    uint32_t total = quern_model_ids(model, side)->count;
    for (size_t i = 0; i < count; i++)
        if (indices[i] >= total && indices[i] != QUERN_NO_INDEX)
            return quern_model_check_range(model, side, indices[i], 1, err);
    return QUERN_OK;
}

quern_status quern_filter_load(const quern_model *model, quern_side side, const quern_filter *given,
                               quern_filter *filter, quern_error *err)
{
    quern_filter_init(filter, sizeof *filter);
    QUERN_CHECK(quern_struct_load(filter, sizeof *filter, given, err));
    if (model->info.implicit && filter->min_ratings == 0) filter->min_ratings = 1;
    filter->include_seen |= model->repeats;
    QUERN_CHECK(quern_check_indices(model, side, filter->candidates, filter->candidate_count, err));
    return quern_check_indices(model, side, filter->blocked, filter->blocked_count, err);
}

void quern_bits_set(uint64_t *bits, const uint32_t *indices, size_t count, const uint32_t *map)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t index = map ? map[indices[i]] : indices[i];
        if (index != QUERN_NO_INDEX) quern_bit_set(bits, index);
    }
}

static void apply_filter(const struct quern_catalogue *catalogue, const quern_filter *filter)
{
    uint64_t *outside = catalogue->outside;
    if (filter->candidates) {
        quern_bits_set(outside, filter->candidates, filter->candidate_count, NULL);
        for (size_t word = 0; word < quern_bit_words(catalogue->total); word++)
            outside[word] = ~outside[word];
    }
    quern_bits_set(outside, filter->blocked, filter->blocked_count, NULL);
    for (uint32_t i = 0; filter->min_ratings > 0 && i < catalogue->total; i++)
        if (catalogue->survey->rows.counts[i] < filter->min_ratings) quern_bit_set(outside, i);
}

/* The highest key that a row could have against a vector of its own norm. */
static double best_key(const struct quern_catalogue *catalogue, uint32_t index)
{
    double norm = catalogue->survey->norms[index];
    return catalogue->cosine ? 0 : norm * norm + catalogue->survey->rows.biases[index];
}

/* Most rows have low keys, so the buckets are narrowest at that end. */
static size_t bucket_of(double key, double least, double most)
{
    return most > least ? (size_t)((BUCKETS - 1) *
                                   (1 - sqrt((key > least ? key - least : 0) / (most - least))))
                        : 0;
}

static void order_members(struct quern_catalogue *catalogue)
{
    double least = INFINITY, most = -INFINITY;
    uint32_t starts[BUCKETS + 1] = {0};
    for (uint32_t i = 0; i < catalogue->total; i++) {
        double key = best_key(catalogue, i);
        least = key < least ? key : least;
        most = key > most ? key : most;
    }
    for (uint32_t i = 0; i < catalogue->total; i++)
        if (!quern_bit(catalogue->outside, i))
            starts[bucket_of(best_key(catalogue, i), least, most) + 1]++;
    for (size_t i = 0; i < BUCKETS; i++)
        starts[i + 1] += starts[i];
    catalogue->count = starts[BUCKETS];
    for (uint32_t i = 0; i < catalogue->total; i++) {
        if (quern_bit(catalogue->outside, i)) continue;
        uint32_t at = starts[bucket_of(best_key(catalogue, i), least, most)]++;
        catalogue->members[at] = i;
        catalogue->norms[at] = catalogue->cosine ? 1 : catalogue->survey->norms[i];
        catalogue->biases[at] = catalogue->cosine ? 0 : catalogue->survey->rows.biases[i];
    }
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

static void find_bounds(struct quern_catalogue *catalogue)
{
    float later_norm = 0, later_bias = -INFINITY, size = 0;
    for (size_t strip = quern_div_up(catalogue->count, QUERN_STRIP); strip-- > 0;) {
        const size_t first = strip * QUERN_STRIP;
        float norm = 0, bias = -INFINITY;
        for (size_t at = first; at < quern_min(first + QUERN_STRIP, catalogue->count); at++) {
            norm = larger(catalogue->norms[at], norm);
            bias = larger(catalogue->biases[at], bias);
            size = larger(fabsf(catalogue->biases[at]), size);
        }
        catalogue->strip_norms[strip] = norm;
        catalogue->strip_biases[strip] = bias;
        catalogue->later_norm[first / QUERN_TILE] = later_norm = larger(norm, later_norm);
        catalogue->later_bias[first / QUERN_TILE] = later_bias = larger(bias, later_bias);
    }
    catalogue->bias_size = size;
}

/* By falling norm, as far as buckets tell. */
static void order_band(const struct quern_catalogue *catalogue, size_t first, size_t count)
{
    uint32_t *members = catalogue->members + first, old_members[QUERN_BAND];
    float *norms = catalogue->norms + first, old_norms[QUERN_BAND];
    float *biases = catalogue->biases + first, old_biases[QUERN_BAND];
    memcpy(old_members, members, count * sizeof *members);
    memcpy(old_norms, norms, count * sizeof *norms);
    memcpy(old_biases, biases, count * sizeof *biases);
    float most = FLT_MIN;
    for (size_t i = 0; i < count; i++)
        most = larger(norms[i], most);
    const double scale = (BUCKETS - 1.0) / most;
    uint8_t buckets[QUERN_BAND];
    uint16_t starts[BUCKETS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        buckets[i] = (uint8_t)(((double)most - norms[i]) * scale);
        starts[buckets[i] + 1]++;
    }
    for (size_t i = 0; i < BUCKETS; i++)
        starts[i + 1] = (uint16_t)(starts[i + 1] + starts[i]);
    for (size_t i = 0; i < count; i++) {
        const size_t at = starts[buckets[i]]++;
        members[at] = old_members[i];
        norms[at] = old_norms[i];
        biases[at] = old_biases[i];
    }
}

void quern_catalogue_tighten(struct quern_catalogue *catalogue)
{
    const uint64_t mode = quern_float_mode_enter();
    for (size_t first = 0; first < catalogue->count; first += QUERN_BAND)
        order_band(catalogue, first, quern_min(QUERN_BAND, catalogue->count - first));
    quern_float_mode_restore(mode);
    find_bounds(catalogue);
}

quern_status quern_catalogue_init(struct quern_catalogue *catalogue, const quern_model *model,
                                  quern_side side, bool cosine, const quern_filter *filter,
                                  quern_error *err)
{
    const uint32_t total = quern_model_ids(model, side)->count;
    const uint64_t tiles = quern_div_up(total, QUERN_TILE),
                   strips = quern_div_up(total, QUERN_STRIP);
    *catalogue = (struct quern_catalogue){
        .model = model, .rank = model->spec.rank, .total = total, .cosine = cosine};
    QUERN_CHECK(quern_model_survey(model, side, &catalogue->survey, err));
    QUERN_CHECK(QUERN_NEW(catalogue->outside, quern_bit_words(total), err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(catalogue->members, total, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(catalogue->norms, total, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(catalogue->biases, total, err));
    QUERN_CHECK(QUERN_NEW(catalogue->later_norm, tiles, err));
    QUERN_CHECK(QUERN_NEW(catalogue->later_bias, tiles, err));
    QUERN_CHECK(QUERN_NEW(catalogue->strip_norms, strips, err));
    QUERN_CHECK(QUERN_NEW(catalogue->strip_biases, strips, err));
    if (filter) apply_filter(catalogue, filter);
    const uint64_t mode = quern_float_mode_enter(); /* so that every thread finds the same order */
    order_members(catalogue);
    quern_float_mode_restore(mode);
    find_bounds(catalogue);
    return QUERN_OK;
}

void quern_catalogue_release(struct quern_catalogue *catalogue)
{
    quern_free(catalogue->outside);
    quern_free(catalogue->members);
    quern_free(catalogue->norms);
    quern_free(catalogue->biases);
    quern_free(catalogue->later_norm);
    quern_free(catalogue->later_bias);
    quern_free(catalogue->strip_norms);
    quern_free(catalogue->strip_biases);
}
