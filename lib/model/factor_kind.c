/* The kind of model that is factors and biases alone. */
#include "base/sizes.h"
#include "model/model.h"

enum {
    STRIP = 16, /* pairs whose rows are on their way from memory together */
    LINE_FLOATS = 16,
    PREFETCH_FLOATS = 128
};

struct located {
    const float *factors, *bias; /* NULL for an id that the model lacks */
};

static quern_status locate(const quern_model *model, quern_side side, uint32_t index,
                           struct located *out, quern_error *err)
{
    const struct quern_model_side *own = &model->sides[side];
    const void *factors, *bias;
    *out = (struct located){0};
    if (index == QUERN_NO_INDEX) return QUERN_OK;
    if (index >= own->ids.count) return quern_model_check_range(model, side, index, 1, err);
    QUERN_CHECK(quern_column_view(own->biases, index, 1, &bias, err));
    /* In a finished model a row with no ratings is all 0, which scores as an unknown id does unless
     * the means differ. */
    if (model->spec.data_mean != model->spec.mean || model->info.is_checkpoint) {
        const void *count;
        QUERN_CHECK(quern_column_view(own->counts, index, 1, &count, err));
        if (!quern_row_is_informed(model, *(const uint32_t *)count, *(const float *)bias))
            return QUERN_OK;
    }
    QUERN_CHECK(
        quern_column_view(own->factors, index * model->stride, model->stride, &factors, err));
    *out = (struct located){factors, bias};
    __builtin_prefetch(bias);
    for (size_t k = 0; k < quern_min(model->stride, PREFETCH_FLOATS); k += LINE_FLOATS)
        __builtin_prefetch(out->factors + k);
    return QUERN_OK;
}

/* Summed in the order that ranking uses, so that the two agree to the last bit. */
static float score_pair(const quern_model *model, struct located user, struct located item)
{
    float key = item.bias ? *item.bias : 0;
    if (!user.bias || !item.bias)
        return key + ((float)model->spec.data_mean + (user.bias ? *user.bias : 0));
    key += model->kernels->dot(user.factors, item.factors, model->spec.rank);
    return key + ((float)model->spec.mean + *user.bias);
}

/* A pair's score is not finite. Its rows tell whether the file is to blame. */
static quern_status blame(const quern_model *model, uint32_t user, uint32_t item, quern_error *err)
{
    quern_model_rows row;
    if (user != QUERN_NO_INDEX)
        QUERN_CHECK(quern_model_view(model, QUERN_USERS, user, 1, &row, err));
    if (item != QUERN_NO_INDEX)
        QUERN_CHECK(quern_model_view(model, QUERN_ITEMS, item, 1, &row, err));
    return quern_model_overflows(model, err);
}

static quern_status score(const quern_model *model, const uint32_t *users, const uint32_t *items,
                          size_t count, float *scores, quern_error *err)
{
    for (size_t first = 0; first < count; first += STRIP) {
        struct located user_rows[STRIP], item_rows[STRIP];
        size_t strip = quern_min(STRIP, count - first);
        for (size_t i = 0; i < strip; i++) {
            if (i > 0 && users[first + i] == users[first + i - 1])
                user_rows[i] = user_rows[i - 1];
            else
                QUERN_CHECK(locate(model, QUERN_USERS, users[first + i], &user_rows[i], err));
            QUERN_CHECK(locate(model, QUERN_ITEMS, items[first + i], &item_rows[i], err));
        }
        for (size_t i = 0; i < strip; i++)
            scores[first + i] = score_pair(model, user_rows[i], item_rows[i]);
    }
    /* A number that is not finite spoils any score that it enters, so the rows need no check. */
    if (quern_floats_finite(scores, count)) return QUERN_OK;
    size_t bad = 0;
    while (isfinite(scores[bad]))
        bad++;
    return blame(model, users[bad], items[bad], err);
}

bool quern_user_is_known(const quern_model *model, const float *factors, size_t ratings)
{
    if (ratings == 0 || model->spec.loss != QUERN_LOSS_CONFIDENCE) return ratings > 0;
    return model->spec.rank == 0 ||
           quern_norm(model->kernels, factors, model->spec.rank) > 0x1p-60F;
}

/* An unknown user goes by the items' biases, or by their counts where biases say too little. */
static struct quern_query query_of(const quern_model *model, const quern_model_rows *row)
{
    if (row->counts &&
        quern_user_is_known(model, row->factors,
                            quern_row_is_informed(model, row->counts[0], row->biases[0])))
        return (struct quern_query){.known = true,
                                    .vector = row->factors,
                                    .prior_weight = 1,
                                    .offset = (float)model->spec.mean + row->biases[0]};
    if (model->info.implicit || !model->spec.biases) return (struct quern_query){.by_count = true};
    return (struct quern_query){.prior_weight = 1, .offset = (float)model->spec.data_mean};
}

static quern_status prepare_user(const quern_model *model, uint32_t user, void *scratch,
                                 struct quern_query *query, quern_error *err)
{
    quern_model_rows row = {0};
    if (user != QUERN_NO_INDEX)
        QUERN_CHECK(quern_model_view(model, QUERN_USERS, user, 1, &row, err));
    *query = query_of(model, &row);
    (void)scratch;
    return QUERN_OK;
}

static quern_status prepare_basket(const quern_model *model, const quern_basket *basket,
                                   const quern_model_rows *fitted, void *scratch,
                                   struct quern_query *query, quern_error *err)
{
    *query = query_of(model, fitted);
    (void)basket, (void)scratch, (void)err;
    return QUERN_OK;
}

static quern_status verify(const quern_model *model, quern_progress_fn progress, void *user,
                           quern_error *err)
{
    (void)progress, (void)user;
    return quern_posterior_verify(model, err);
}

const struct quern_model_kind quern_factor_kind = {.user_factors = true,
                                                   .fits_baskets = true,
                                                   .open = quern_posterior_open,
                                                   .verify = verify,
                                                   .score = score,
                                                   .prepare_user = prepare_user,
                                                   .prepare_basket = prepare_basket};
