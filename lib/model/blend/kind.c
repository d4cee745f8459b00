/* Scoring by a blend. */
#include "model/blend/described.h"

static struct quern_sparse sparse_in(void *scratch, size_t items)
{
    struct quern_sparse sparse = {scratch};
    sparse.vector = (float *)(sparse.count + 1);
    sparse.sums = sparse.vector + QUERN_BLEND_RANK;
    sparse.touched = (uint32_t *)(sparse.sums + items);
    sparse.marked = (bool *)(sparse.touched + items + 1);
    return sparse;
}

static quern_status open_blend(quern_model *model, quern_error *err)
{
    model->scratch_bytes = sizeof(size_t) + QUERN_BLEND_RANK * sizeof(float) +
                           (model->info.items + 1ULL) * (sizeof(float) + sizeof(uint32_t) + 1);
    return quern_blend_open(model, err);
}

static quern_status add_history(const quern_model *model, struct quern_walk walk,
                                struct quern_sparse sparse, quern_error *err)
{
    const uint32_t items = model->info.items;
    for (size_t k = 0, count = *sparse.count; k < count; k++) {
        sparse.sums[sparse.touched[k]] = 0;
        sparse.marked[sparse.touched[k]] = false;
    }
    *sparse.count = 0;
    for (struct quern_entry entry; quern_walk_next(&walk, &entry);) {
        for (enum quern_graph_name graph = 0; graph < QUERN_GRAPHS; graph++) {
            const float weight = quern_entry_links(walk.blend, &entry, graph);
            struct quern_stored_links links;
            if (weight == 0) continue;
            QUERN_CHECK(quern_blend_links(model, graph, entry.item, &links, err));
            *sparse.count = quern_sparse_scatter(sparse, *sparse.count, links, weight, items);
        }
        const struct quern_stored_links itself = {walk.blend->repeats, &entry.item, &(float){1}};
        *sparse.count = quern_sparse_scatter(sparse, *sparse.count, itself,
                                             quern_entry_repeat(walk.blend, &entry), items);
    }
    bool finite = true;
    for (size_t k = 0, count = *sparse.count; k < count; k++)
        finite &= isfinite(sparse.sums[sparse.touched[k]]) != 0;
    return finite ? QUERN_OK : quern_model_overflows(model, err);
}

static quern_status prepare(const quern_model *model, struct quern_walk walk, const float *vector,
                            struct quern_sparse sparse, struct quern_query *query, quern_error *err)
{
    *query = (struct quern_query){.by_count = true, .by_trend = true};
    if (!(walk.strength > 0)) return QUERN_OK;
    QUERN_CHECK(add_history(model, walk, sparse, err));
    *query = (struct quern_query){.known = true,
                                  .vector = vector,
                                  .prior_weight = 1,
                                  .sparse = sparse.sums,
                                  .touched = sparse.touched,
                                  .touched_count = *sparse.count};
    return QUERN_OK;
}

static quern_status start_user(const quern_model *model, uint32_t user, struct quern_walk *walk,
                               quern_model_rows *row, quern_error *err)
{
    struct quern_history history;
    *row = (quern_model_rows){quern_zero_row};
    QUERN_CHECK(quern_blend_history(model, user, &history, err));
    if (user != QUERN_NO_INDEX)
        QUERN_CHECK(quern_model_view(model, QUERN_USERS, user, 1, row, err));
    return quern_blend_walk(model, history, walk, err);
}

/* ---- Queries ---- */

static quern_status prepare_user(const quern_model *model, uint32_t user, void *scratch,
                                 struct quern_query *query, quern_error *err)
{
    struct quern_walk walk;
    quern_model_rows row;
    const struct quern_sparse sparse = sparse_in(scratch, model->info.items);
    struct quern_stored_links tags;
    QUERN_CHECK(start_user(model, user, &walk, &row, err));
    QUERN_CHECK(quern_described_tags(model, user, &walk, &tags, err));
    if (tags.count > 0) return quern_described_prepare(model, tags, sparse, query, err);
    return prepare(model, walk, row.factors, sparse, query, err);
}

static quern_status prepare_basket(const quern_model *model, const quern_basket *basket,
                                   const quern_model_rows *fitted, void *scratch,
                                   struct quern_query *query, quern_error *err)
{
    const struct quern_sparse sparse = sparse_in(scratch, model->info.items);
    struct quern_item_rows rows;
    struct quern_tastes tastes;
    struct quern_walk walk;
    QUERN_CHECK(quern_blend_walk(model, quern_basket_history(basket), &walk, err));
    QUERN_CHECK(quern_blend_item_rows(model, &rows, err));
    quern_tastes_of(&tastes, &rows, walk);
    quern_tastes_vector(&tastes, walk.blend, &rows, sparse.vector);
    (void)fitted;
    return prepare(model, walk, sparse.vector, sparse, query, err);
}

/* ---- Pairs. They are summed in the order of a list's, so the two agree to the last bit. ---- */

quern_status quern_blend_add_sparse(const quern_model *model, const struct quern_entry *entry,
                                    uint32_t item, float *sum, quern_error *err)
{
    const struct quern_blend *blend = quern_blend_of(model);
    for (enum quern_graph_name graph = 0; graph < QUERN_GRAPHS; graph++) {
        const float weight = quern_entry_links(blend, entry, graph);
        if (weight != 0)
            QUERN_CHECK(quern_blend_add_link(model, graph, entry->item, item, weight, sum, err));
    }
    if (blend->repeats && entry->item == item) *sum += quern_entry_repeat(blend, entry);
    return QUERN_OK;
}

static quern_status score_pair(const quern_model *model, struct quern_walk walk,
                               const float *vector, uint32_t item, float *score, quern_error *err)
{
    quern_model_rows row;
    const float *column;
    float sparse = 0;
    QUERN_CHECK(quern_model_view(model, QUERN_ITEMS, item, 1, &row, err));
    if (!(walk.strength > 0)) {
        QUERN_CHECK(quern_blend_item_column(model, QUERN_ITEM_TRENDS, &column, err));
        *score = walk.blend->timed ? column[item] : (float)row.counts[0];
        return QUERN_OK;
    }
    QUERN_CHECK(quern_blend_item_column(model, QUERN_ITEM_GAINS, &column, err));
    for (struct quern_entry entry; quern_walk_next(&walk, &entry);)
        QUERN_CHECK(quern_blend_add_sparse(model, &entry, item, &sparse, err));
    *score = model->kernels->dot(vector, row.factors, model->spec.rank) + row.biases[0];
    *score += column[item] * sparse;
    return QUERN_OK;
}

static quern_status score(const quern_model *model, const uint32_t *users, const uint32_t *items,
                          size_t count, float *scores, quern_error *err)
{
    struct quern_walk walk = {0};
    quern_model_rows row = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || users[i] != users[i - 1])
            QUERN_CHECK(start_user(model, users[i], &walk, &row, err));
        scores[i] = 0;
        if (items[i] == QUERN_NO_INDEX) continue;
        struct quern_stored_links tags;
        QUERN_CHECK(quern_described_tags(model, users[i], &walk, &tags, err));
        QUERN_CHECK(tags.count > 0
                        ? quern_described_score(model, tags, items[i], &scores[i], err)
                        : score_pair(model, walk, row.factors, items[i], &scores[i], err));
    }
    return quern_floats_finite(scores, count) ? QUERN_OK : quern_model_overflows(model, err);
}

const struct quern_model_kind quern_blend_kind = {.features = QUERN_FEATURE_BLEND,
                                                  .user_factors = true,
                                                  .read_spec = quern_blend_spec_read,
                                                  .open = open_blend,
                                                  .verify = quern_blend_verify,
                                                  .survey = quern_blend_survey_file,
                                                  .score = score,
                                                  .prepare_user = prepare_user,
                                                  .prepare_basket = prepare_basket};
