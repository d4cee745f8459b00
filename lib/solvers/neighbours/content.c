#include "solvers/neighbours/content.h"

#include "base/random.h"
#include "base/sizes.h"

#include <math.h>

/* The most ids that one feature links an item to, so that a genre does not cost items x items. */
enum { WIDEST_FEATURE = 2048 };

/* A newcomer's links fade out over so many users, as its own events come to speak for it. */
static const float SETTLED_USERS = 10;

/* A cosine alone favours items with a tag or two, which match by chance. */
static const float LENGTH_POWER = .15F;

quern_status quern_tags_set(struct quern_graph *tags, struct quern_id_list *ids,
                            const quern_features *features, const struct quern_feature_rows *rows,
                            uint32_t *indices, quern_error *err)
{
    struct quern_graph made = {.width = UINT32_MAX};
    uint32_t *given = NULL; /* for each id, 1 + its row */
    uint64_t total = 0;
    quern_status st = QUERN_OK;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (indices[i] != QUERN_NO_INDEX) continue;
        indices[i] = ids->count;
        QUERN_TRY(quern_id_list_add(ids, quern_id_list_at(&features->ids, i), err));
    }
    made.rows = ids->count;
    QUERN_TRY(QUERN_NEW(given, made.rows, err));
    QUERN_TRY(QUERN_NEW(made.starts, made.rows + 1ULL, err));
    QUERN_TRY(QUERN_NEW(
        made.links, rows->starts[rows->count] + (tags->rows ? tags->starts[tags->rows] : 0), err));
    for (uint32_t i = 0; i < rows->count; i++)
        given[indices[i]] = i + 1;
    for (uint32_t id = 0; id < made.rows; id++) {
        const struct quern_feature_row row = quern_feature_row(rows, given[id] - 1);
        const struct quern_link *old = NULL;
        for (size_t k = 0, count = given[id] ? 0 : quern_graph_row(tags, id, &old); k < count; k++)
            made.links[total++] = old[k];
        for (size_t k = 0; k < row.count; k++)
            if (row.values[k] > 0)
                made.links[total++] = (struct quern_link){row.features[k], row.values[k]};
        made.starts[id + 1] = total;
    }
    quern_graph_release(tags);
    *tags = made;
    made = (struct quern_graph){0};
done:
    quern_graph_release(&made);
    quern_free(given);
    return st;
}

/* Fills an id's row, and returns the sum of its tags' squared rarities. */
static float weigh_row(struct quern_pair_rows *ids, const struct quern_graph *tags, uint32_t id,
                       const float *rarities)
{
    const struct quern_link *links = NULL;
    const size_t count = quern_graph_row(tags, id, &links);
    const uint64_t start = ids->starts[id];
    double squares = 0, length = 0;
    for (size_t k = 0; k < count; k++) {
        const float rarity = rarities[links[k].item];
        ids->others[start + k] = links[k].item;
        ids->values[start + k] = fminf(links[k].weight, 2) * rarity;
        squares += (double)ids->values[start + k] * ids->values[start + k];
        length += rarity * rarity;
    }
    for (size_t k = 0; squares > 0 && k < count; k++)
        ids->values[start + k] = (float)(ids->values[start + k] / sqrt(squares));
    ids->starts[id + 1] = start + count;
    return (float)length;
}

/* An id's `popularity` is the length that weigh_row() gives. */
quern_status quern_tags_matrix(struct quern_pairs_matrix *matrix, const struct quern_graph *tags,
                               uint32_t count, const bool *wanted, const struct quern_job *job,
                               quern_error *err)
{
    struct quern_pair_rows *ids = &matrix->sides[QUERN_ITEMS];
    const uint64_t total = tags->starts[tags->rows];
    const uint32_t features = quern_graph_targets(tags);
    float *rarities = NULL;
    quern_status st;
    *matrix = (struct quern_pairs_matrix){0};
    QUERN_TRY(quern_pair_rows_alloc(ids, count, total, err));
    QUERN_TRY(QUERN_NEW(matrix->popularity, count, err));
    QUERN_TRY(QUERN_NEW(rarities, features, err));
    for (uint64_t at = 0; at < total; at++)
        rarities[tags->links[at].item]++;
    for (uint32_t feature = 0; feature < features; feature++)
        rarities[feature] = logf(((float)count + 1) / fmaxf(rarities[feature], 1));
    for (uint32_t id = 0; id < count; id++)
        matrix->popularity[id] = weigh_row(ids, tags, id, rarities);
    st = quern_pair_rows_transpose(&matrix->sides[QUERN_USERS],
                                   quern_pair_rows_view(ids, features, wanted), job, err);
done:
    quern_free(rarities);
    return st;
}

/* ---- Lookalikes ---- */

static uint64_t bound(const void *context, uint32_t item)
{
    const struct quern_pair_rows *sides = context, *items = &sides[QUERN_ITEMS];
    const uint64_t *starts = sides[QUERN_USERS].starts;
    uint64_t total = 0;
    for (uint64_t at = items->starts[item]; at < items->starts[item + 1]; at++)
        total += starts[items->others[at] + 1] - starts[items->others[at]];
    return total;
}

/* Items look at different parts of a wide feature, so that all of its ids get links. */
static void add_row(const void *context, uint32_t item, struct quern_row_sums *sums)
{
    const struct quern_pair_rows *sides = context;
    const struct quern_pair_rows features = sides[QUERN_USERS], items = sides[QUERN_ITEMS];
    const double lot = (double)(quern_mix(item) >> 11) * 0x1p-53;
    struct quern_row_sums row = *sums;
    for (uint64_t at = items.starts[item]; at < items.starts[item + 1]; at++) {
        const uint64_t first = features.starts[items.others[at]];
        const uint64_t end = features.starts[items.others[at] + 1];
        uint64_t k = first + (uint64_t)(lot * (double)(end - first));
        for (uint64_t left = quern_min(end - first, WIDEST_FEATURE); left > 0; left--, k++) {
            if (k == end) k = first;
            quern_row_sums_add(&row, features.others[k], items.values[at] * features.values[k]);
        }
    }
    *sums = row;
}

static void favour_long_rows(struct quern_pairs_matrix *matrix)
{
    struct quern_pair_rows *features = &matrix->sides[QUERN_USERS];
    const uint32_t items = matrix->sides[QUERN_ITEMS].count;
    double mean = 1e-30;
    for (uint32_t item = 0; item < items; item++)
        mean += (double)matrix->popularity[item] / items;
    for (uint32_t item = 0; item < items; item++)
        matrix->popularity[item] = powf((float)(matrix->popularity[item] / mean), LENGTH_POWER);
    for (uint64_t at = 0; at < features->starts[features->count]; at++)
        features->values[at] *= matrix->popularity[features->others[at]];
}

static void fade(struct quern_pair_rows *features, const float *users)
{
    for (uint64_t at = 0; at < features->starts[features->count]; at++)
        features->values[at] *= 1 - users[features->others[at]] / SETTLED_USERS;
}

static quern_status link_by_tags(struct quern_graph *graph, const struct quern_graph *tags,
                                 const struct quern_events *histories, bool newcomers,
                                 const bool *young, uint32_t width, const struct quern_job *job,
                                 quern_error *err)
{
    const uint32_t items = histories->item_count;
    struct quern_pairs_matrix matrix = {0};
    float *popularity = NULL;
    bool *wanted = NULL;
    quern_status st;
    quern_graph_release(graph);
    QUERN_TRY(QUERN_NEW(popularity, items, err));
    QUERN_TRY(QUERN_NEW(wanted, items, err));
    for (uint64_t at = 0; at < histories->starts[histories->users]; at++)
        popularity[histories->items[at]]++;
    for (uint32_t item = 0; item < items; item++)
        wanted[item] = young && young[item] ? popularity[item] < SETTLED_USERS
                                            : (popularity[item] == 0) == newcomers;
    QUERN_TRY(quern_tags_matrix(&matrix, tags, items, wanted, job, err));
    favour_long_rows(&matrix);
    if (young) fade(&matrix.sides[QUERN_USERS], popularity);
    const struct quern_graph_recipe recipe = {
        "comparing items' features", items, width, popularity, bound, add_row, matrix.sides};
    st = quern_graph_build(graph, &recipe, job, err);
done:
    quern_pairs_release(&matrix);
    quern_free(popularity);
    quern_free(wanted);
    return st;
}

quern_status quern_lookalikes_find(struct quern_graph *graph, const struct quern_graph *tags,
                                   const struct quern_events *histories, uint32_t width,
                                   const struct quern_job *job, quern_error *err)
{
    return link_by_tags(graph, tags, histories, false, NULL, width, job, err);
}

quern_status quern_content_fit(struct quern_blend_parts *parts, const struct quern_blend *blend,
                               const struct quern_events *histories, uint32_t width,
                               const bool *young, const struct quern_job *job, quern_error *err)
{
    struct quern_graph *graphs = parts->graphs;
    const struct quern_graph *tags = &graphs[QUERN_ITEM_TAGS];
    if (tags->rows > 0 && width > 0)
        QUERN_CHECK(
            quern_lookalikes_find(&graphs[QUERN_LOOKALIKES], tags, histories, width, job, err));
    if (tags->rows > 0)
        QUERN_CHECK(link_by_tags(&graphs[QUERN_NEWCOMERS], tags, histories, true, young,
                                 QUERN_WIDE_GRAPH, job, err));
    if (graphs[QUERN_USER_TAGS].rows == 0) return QUERN_OK;
    return quern_fans_find(&graphs[QUERN_FANS], blend, &graphs[QUERN_USER_TAGS], histories, job,
                           err);
}
