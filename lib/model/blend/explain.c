/* Tracing a blend's scores to the items of the history. */
#include "model/blend/file.h"

#include "base/sizes.h"

enum { BATCH = 64 }; /* matches that are explained in one walk */

struct account {
    float total, most;
};

static quern_status explain_batch(const quern_model *model, const struct quern_item_rows *rows,
                                  struct quern_walk walk, const quern_match *matches, size_t count,
                                  uint32_t *reasons, quern_error *err)
{
    struct account accounts[BATCH] = {{0}};
    float priors[BATCH];
    for (size_t k = 0; k < count; k++) {
        quern_model_rows row;
        QUERN_CHECK(quern_model_view(model, QUERN_ITEMS, matches[k].index, 1, &row, err));
        priors[k] = row.biases[0];
        reasons[k] = QUERN_NO_INDEX;
    }
    for (struct quern_entry entry; quern_walk_next(&walk, &entry);) {
        struct quern_tastes tastes;
        float vector[QUERN_BLEND_RANK];
        quern_tastes_clear(&tastes, rows);
        quern_tastes_add(&tastes, rows, &entry);
        quern_tastes_vector(&tastes, walk.blend, rows, vector);
        for (size_t k = 0; k < count; k++) {
            const uint32_t item = matches[k].index;
            float sparse = 0;
            QUERN_CHECK(quern_blend_add_sparse(model, &entry, item, &sparse, err));
            const float share =
                rows->kernels->dot(vector, rows->rows + item * rows->stride, rows->rank) +
                rows->gains[item] * sparse;
            accounts[k].total += share;
            if (!(share > accounts[k].most)) continue;
            accounts[k].most = share;
            reasons[k] = entry.item;
        }
    }
    for (size_t k = 0; k < count; k++)
        if (priors[k] > accounts[k].total && priors[k] > accounts[k].most)
            reasons[k] = QUERN_NO_INDEX;
    return QUERN_OK;
}

static quern_status explain(const quern_model *model, struct quern_history history,
                            const quern_match *matches, size_t count, uint32_t *reasons,
                            quern_error *err)
{
    struct quern_item_rows rows;
    struct quern_walk walk;
    QUERN_CHECK(quern_blend_item_rows(model, &rows, err));
    QUERN_CHECK(quern_blend_walk(model, history, &walk, err));
    for (size_t first = 0; first < count; first += BATCH)
        QUERN_CHECK(explain_batch(model, &rows, walk, matches + first,
                                  quern_min(BATCH, count - first), reasons + first, err));
    return QUERN_OK;
}

static quern_status require_blend(const quern_model *model, quern_error *err)
{
    if (quern_model_blend(model)) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "%s keeps no histories, so it cannot say why; train it with `purpose=lists`",
                      quern_file_name(model->file));
}

quern_status quern_explain_user(const quern_model *model, quern_id user, const quern_match *matches,
                                size_t count, uint32_t *reasons, quern_error *err)
{
    struct quern_history history;
    uint32_t index;
    QUERN_CHECK(require_blend(model, err));
    QUERN_CHECK(quern_model_find(model, QUERN_USERS, &user, 1, &index, err));
    QUERN_CHECK(quern_blend_history(model, index, &history, err));
    return explain(model, history, matches, count, reasons, err);
}

quern_status quern_explain_basket(const quern_model *model, const quern_basket *basket,
                                  const quern_match *matches, size_t count, uint32_t *reasons,
                                  quern_error *err)
{
    QUERN_CHECK(require_blend(model, err));
    if (basket->values && !quern_floats_finite(basket->values, basket->count))
        return QUERN_FAIL(err, QUERN_EINVAL, "a value in the basket is not finite");
    for (size_t k = 0; k < basket->count; k++)
        if (basket->items[k] != QUERN_NO_INDEX)
            QUERN_CHECK(quern_model_check_range(model, QUERN_ITEMS, basket->items[k], 1, err));
    return explain(model, quern_basket_history(basket), matches, count, reasons, err);
}
