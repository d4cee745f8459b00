/* One list at a time, from memory that was set aside beforehand. */
#include "base/machine.h"
#include "serve/top_n.h"
#include "solvers/row_solver.h"

#include <math.h>

struct quern_ranker {
    const quern_model *model;
    struct quern_catalogue catalogue;
    struct quern_row_solver solver;
    struct quern_draws draws;
    size_t basket_limit;
    uint64_t *barred;
    float *factors; /* of a basket */
    float *liked;   /* [basket_limit]: the values of a basket that has none */
};

static quern_status prepare(quern_ranker *ranker, quern_error *err)
{
    const quern_model *model = ranker->model;
    const struct quern_survey *survey;
    uint32_t rank = model->spec.rank, items = model->info.items;
    QUERN_CHECK(quern_model_survey(model, QUERN_ITEMS, &survey, err));
    QUERN_CHECK(quern_catalogue_init(&ranker->catalogue, survey, rank, items, false, NULL, err));
    if (model->spec.loss == QUERN_LOSS_BPR)
        quern_draws_fill(&ranker->draws, &model->spec, QUERN_ITEMS, survey->rows, items);
    QUERN_CHECK(quern_row_solver_init(&ranker->solver, rank, err));
    QUERN_CHECK(quern_row_solver_reserve(&ranker->solver, &model->spec, ranker->basket_limit, err));
    QUERN_CHECK(QUERN_NEW(ranker->barred, quern_bit_words(items), err));
    QUERN_CHECK(QUERN_NEW(ranker->factors, rank, err));
    return QUERN_NEW(ranker->liked, ranker->basket_limit, err);
}

quern_status quern_ranker_create(const quern_model *model, size_t basket_limit, quern_ranker **out,
                                 quern_error *err)
{
    quern_ranker *ranker = NULL;
    quern_status st;
    *out = NULL;
    QUERN_TRY(QUERN_NEW(ranker, 1, err));
    ranker->model = model;
    ranker->basket_limit = basket_limit;
    QUERN_TRY(prepare(ranker, err));
    *out = ranker;
    ranker = NULL;
done:
    quern_ranker_free(ranker);
    return st;
}

void quern_ranker_free(quern_ranker *ranker)
{
    if (!ranker) return;
    quern_catalogue_release(&ranker->catalogue);
    quern_row_solver_release(&ranker->solver);
    quern_free(ranker->barred);
    quern_free(ranker->factors);
    quern_free(ranker->liked);
    quern_free(ranker);
}

struct query {
    quern_filter filter;
    struct quern_search search;
};

static quern_status open_query(const quern_ranker *ranker, const quern_filter *filter, size_t top,
                               quern_match *best, struct query *query, quern_error *err)
{
    query->search = (struct quern_search){.barred = ranker->barred, .best = best, .top = top};
    return quern_filter_load(ranker->model, QUERN_ITEMS, filter, &query->filter, err);
}

static quern_status answer(const quern_ranker *ranker, struct query *query, size_t *count,
                           quern_error *err)
{
    const quern_filter *filter = &query->filter;
    struct quern_search *search = &query->search;
    search->min_ratings = filter->min_ratings;
    quern_bits_set(search->barred, filter->blocked, filter->blocked_count, NULL);
    uint64_t mode = quern_float_mode_enter();
    if (filter->candidates)
        quern_search_among(&ranker->catalogue, search, filter->candidates, filter->candidate_count);
    else
        quern_search_run(&ranker->catalogue, search);
    quern_float_mode_restore(mode);
    QUERN_CHECK(quern_search_finish(&ranker->catalogue, search, ranker->model, err));
    *count = search->count;
    return QUERN_OK;
}

quern_status quern_rank_user(quern_ranker *ranker, quern_id user, const quern_filter *filter,
                             size_t top, quern_match *best, size_t *count, quern_error *err)
{
    struct query query;
    uint32_t index;
    bool known;
    *count = 0;
    QUERN_CHECK(open_query(ranker, filter, top, best, &query, err));
    QUERN_CHECK(quern_model_find(ranker->model, QUERN_USERS, &user, 1, &index, err));
    QUERN_CHECK(quern_search_start_user(&ranker->catalogue, &query.search, ranker->model, index,
                                        query.filter.include_seen, &known, err));
    return answer(ranker, &query, count, err);
}

quern_status quern_rank_factors(quern_ranker *ranker, const float *factors, float bias,
                                const quern_filter *filter, size_t top, quern_match *best,
                                size_t *count, quern_error *err)
{
    const quern_model_spec *spec = &ranker->model->spec;
    struct query query;
    *count = 0;
    QUERN_CHECK(open_query(ranker, filter, top, best, &query, err));
    if (!quern_floats_finite(factors, spec->rank) || !isfinite(bias))
        return QUERN_FAIL(err, QUERN_EINVAL, "a factor or the bias is not finite");
    quern_search_start(&ranker->catalogue, &query.search, factors, (float)spec->mean + bias);
    return answer(ranker, &query, count, err);
}

static quern_status check_basket(const quern_ranker *ranker, const quern_basket *basket,
                                 quern_error *err)
{
    if (basket->count > ranker->basket_limit)
        return QUERN_FAIL(err, QUERN_ELIMIT,
                          "the basket has %zu items, but the ranker was made for %zu",
                          basket->count, ranker->basket_limit);
    if (basket->values && !quern_floats_finite(basket->values, basket->count))
        return QUERN_FAIL(err, QUERN_EINVAL, "a value in the basket is not finite");
    return quern_check_indices(ranker->model, QUERN_ITEMS, basket->items, basket->count, err);
}

static quern_status solve_basket(quern_ranker *ranker, const quern_basket *basket, float *factors,
                                 float *bias, size_t *used, quern_error *err)
{
    const quern_model *model = ranker->model;
    QUERN_CHECK(check_basket(ranker, basket, err));
    const struct quern_row_fit fit = {.spec = &model->spec,
                                      .side = QUERN_USERS,
                                      .fixed = ranker->catalogue.survey->rows,
                                      .draws[QUERN_ITEMS] = &ranker->draws,
                                      .gram = ranker->catalogue.survey->gram};
    struct quern_csr_row rated = {basket->count, basket->items, basket->values};
    if (!rated.values && !model->info.implicit) {
        for (size_t i = 0; i < rated.count; i++)
            ranker->liked[i] = (float)model->spec.max;
        rated.values = ranker->liked;
    }
    uint64_t mode = quern_float_mode_enter();
    *used = quern_solve_row(&ranker->solver, &fit, rated, factors, bias);
    quern_float_mode_restore(mode);
    if (!quern_floats_finite(factors, model->spec.rank) || !isfinite(*bias))
        return QUERN_FAIL(err, QUERN_EDIVERGED, "the basket's values are too large for the model");
    return QUERN_OK;
}

quern_status quern_fold_in_user(quern_ranker *ranker, const quern_basket *basket, float *factors,
                                float *bias, quern_error *err)
{
    size_t used;
    return solve_basket(ranker, basket, factors, bias, &used, err);
}

quern_status quern_rank_basket(quern_ranker *ranker, const quern_basket *basket,
                               const quern_filter *filter, size_t top, quern_match *best,
                               size_t *count, quern_error *err)
{
    struct query query;
    float bias;
    size_t used;
    bool known;
    *count = 0;
    QUERN_CHECK(open_query(ranker, filter, top, best, &query, err));
    QUERN_CHECK(solve_basket(ranker, basket, ranker->factors, &bias, &used, err));
    if (quern_user_is_known(ranker->model, ranker->factors, used))
        quern_search_start(&ranker->catalogue, &query.search, ranker->factors,
                           (float)ranker->model->spec.mean + bias);
    else
        QUERN_CHECK(quern_search_start_user(&ranker->catalogue, &query.search, ranker->model,
                                            QUERN_NO_INDEX, true, &known, err));
    if (!query.filter.include_seen)
        quern_bits_set(query.search.barred, basket->items, basket->count, NULL);
    return answer(ranker, &query, count, err);
}
