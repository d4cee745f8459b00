#include "model/blend/described.h"

quern_status quern_described_tags(const quern_model *model, uint32_t user,
                                  const struct quern_walk *walk, struct quern_stored_links *tags,
                                  quern_error *err)
{
    *tags = (struct quern_stored_links){0};
    if (user == QUERN_NO_INDEX || walk->strength > 0) return QUERN_OK;
    return quern_blend_links(model, QUERN_USER_TAGS, user, tags, err);
}

/* The key is this times the gain. */
static float raised_trend(float trend, float gain, float favour)
{
    return trend * (1 + favour) / gain;
}

quern_status quern_described_prepare(const quern_model *model, struct quern_stored_links tags,
                                     struct quern_sparse sparse, struct quern_query *query,
                                     quern_error *err)
{
    const uint32_t items = model->info.items;
    const float *trends, *gains;
    QUERN_CHECK(quern_blend_item_column(model, QUERN_ITEM_TRENDS, &trends, err));
    QUERN_CHECK(quern_blend_item_column(model, QUERN_ITEM_GAINS, &gains, err));
    *sparse.count = items;
    for (uint32_t item = 0; item < items; item++) {
        sparse.touched[item] = item;
        sparse.marked[item] = true;
        sparse.sums[item] = 0;
    }
    for (size_t k = 0; k < tags.count; k++) {
        struct quern_stored_links fans;
        QUERN_CHECK(quern_blend_links(model, QUERN_FANS, tags.items[k], &fans, err));
        quern_sparse_scatter(sparse, items, fans, tags.weights[k], items);
    }
    for (uint32_t item = 0; item < items; item++)
        sparse.sums[item] = raised_trend(trends[item], gains[item], sparse.sums[item]);
    *query = (struct quern_query){
        .known = true, .sparse = sparse.sums, .touched = sparse.touched, .touched_count = items};
    return quern_floats_finite(sparse.sums, items) ? QUERN_OK : quern_model_overflows(model, err);
}

quern_status quern_described_score(const quern_model *model, struct quern_stored_links tags,
                                   uint32_t item, float *score, quern_error *err)
{
    const float *trends, *gains;
    float favour = 0;
    QUERN_CHECK(quern_model_check_range(model, QUERN_ITEMS, item, 1, err));
    QUERN_CHECK(quern_blend_item_column(model, QUERN_ITEM_TRENDS, &trends, err));
    QUERN_CHECK(quern_blend_item_column(model, QUERN_ITEM_GAINS, &gains, err));
    for (size_t k = 0; k < tags.count; k++)
        QUERN_CHECK(quern_blend_add_link(model, QUERN_FANS, tags.items[k], item, tags.weights[k],
                                         &favour, err));
    *score = gains[item] * raised_trend(trends[item], gains[item], favour);
    return QUERN_OK;
}
