/* Which rows a list may hold, and the order in which to try them. */
#include "base/options.h"
#include "base/sizes.h"
#include "serve/top_n.h"

#include <math.h>

/* Members are ordered by classes of promise, which takes one pass, and keeps each class in the
 * order of memory. */
enum { CLASSES = 256 };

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

static void apply_filter(const struct quern_catalogue *catalogue, const quern_filter *filter,
                         uint64_t *barred)
{
    if (filter->candidates) {
        quern_bits_set(barred, filter->candidates, filter->candidate_count, NULL);
        for (size_t word = 0; word < quern_bit_words(catalogue->total); word++)
            barred[word] = ~barred[word];
    }
    quern_bits_set(barred, filter->blocked, filter->blocked_count, NULL);
    for (uint32_t i = 0; filter->min_ratings > 0 && i < catalogue->total; i++)
        if (catalogue->survey->rows.counts[i] < filter->min_ratings) quern_bit_set(barred, i);
}

/* The highest key that a row could have against a vector as long as itself. */
static double promise(const struct quern_catalogue *catalogue, uint32_t index)
{
    double norm = catalogue->survey->norms[index];
    return catalogue->cosine ? 0 : norm * norm + catalogue->survey->rows.biases[index];
}

struct classes {
    double most, width;
};

static struct classes find_classes(const struct quern_catalogue *catalogue)
{
    double least = INFINITY, most = -INFINITY;
    for (uint32_t i = 0; i < catalogue->total; i++) {
        double value = promise(catalogue, i);
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    return (struct classes){most, most > least ? most - least : 1};
}

/* Most rows promise little, so the classes are narrowest at that end. */
static size_t class_of(const struct quern_catalogue *catalogue, struct classes classes,
                       uint32_t index)
{
    double height = 1 - (classes.most - promise(catalogue, index)) / classes.width;
    return (size_t)((CLASSES - 1) * (1 - sqrt(height > 0 ? height : 0)));
}

/* The most promising come first: they fill a list early, and the rest may then be out of reach. */
static void order_members(struct quern_catalogue *catalogue, const uint64_t *barred)
{
    struct classes classes = find_classes(catalogue);
    uint32_t starts[CLASSES + 1] = {0};
    for (uint32_t i = 0; i < catalogue->total; i++)
        if (!quern_bit(barred, i)) starts[class_of(catalogue, classes, i) + 1]++;
    for (size_t i = 0; i < CLASSES; i++)
        starts[i + 1] += starts[i];
    catalogue->count = starts[CLASSES];
    for (uint32_t i = 0; i < catalogue->total; i++) {
        if (quern_bit(barred, i)) continue;
        uint32_t at = starts[class_of(catalogue, classes, i)]++;
        catalogue->members[at] = i;
        catalogue->reaches[at] = catalogue->cosine ? 1 : catalogue->survey->norms[i];
        catalogue->biases[at] = catalogue->cosine ? 0 : catalogue->survey->rows.biases[i];
    }
}

static void find_bounds(struct quern_catalogue *catalogue)
{
    float reach = 0, bias = -INFINITY, size = 0;
    for (uint32_t at = catalogue->count; at-- > 0;) {
        if (catalogue->reaches[at] > reach) reach = catalogue->reaches[at];
        if (catalogue->biases[at] > bias) bias = catalogue->biases[at];
        if (fabsf(catalogue->biases[at]) > size) size = fabsf(catalogue->biases[at]);
        catalogue->later_reach[at / QUERN_TILE] = reach;
        catalogue->later_bias[at / QUERN_TILE] = bias;
    }
    catalogue->bias_size = size;
}

quern_status quern_catalogue_init(struct quern_catalogue *catalogue,
                                  const struct quern_survey *survey, uint32_t rank, uint32_t total,
                                  bool cosine, const quern_filter *filter, quern_error *err)
{
    uint64_t tiles = quern_div_up(total, QUERN_TILE);
    *catalogue = (struct quern_catalogue){.kernels = quern_row_kernels_select(rank),
                                          .survey = survey,
                                          .rank = rank,
                                          .total = total,
                                          .cosine = cosine};
    QUERN_CHECK(QUERN_NEW(catalogue->outside, quern_bit_words(total), err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(catalogue->members, total, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(catalogue->reaches, total, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(catalogue->biases, total, err));
    QUERN_CHECK(QUERN_NEW(catalogue->later_reach, tiles, err));
    QUERN_CHECK(QUERN_NEW(catalogue->later_bias, tiles, err));
    if (filter) apply_filter(catalogue, filter, catalogue->outside);
    order_members(catalogue, catalogue->outside);
    find_bounds(catalogue);
    return QUERN_OK;
}

void quern_catalogue_release(struct quern_catalogue *catalogue)
{
    quern_free(catalogue->outside);
    quern_free(catalogue->members);
    quern_free(catalogue->reaches);
    quern_free(catalogue->biases);
    quern_free(catalogue->later_reach);
    quern_free(catalogue->later_bias);
    *catalogue = (struct quern_catalogue){0};
}
