/* One list at a time, from memory that was set aside beforehand. */
#include "base/machine.h"
#include "base/sizes.h"
#include "serve/groups.h"
#include "serve/sketch.h"
#include "solvers/gibbs/learned.h"

#include <math.h>

enum { SPARE_MATCHES = 256 };

struct quern_ranker {
    const quern_model *model;
    struct quern_catalogue catalogue;
    struct quern_row_solver solver;
    struct quern_draws draws;
    struct quern_learned_prior learned; /* if the model has a posterior */
    size_t basket_limit;
    struct quern_search search;
    quern_filter filter; /* of the call in hand */
    struct quern_capped list;
    quern_match spare[SPARE_MATCHES]; /* for looking further than a short list has room for */
    void *scratch;
    float *factors; /* of a basket */
    float *liked;   /* [basket_limit]: the values of a basket that has none */
};

static quern_status prepare(quern_ranker *ranker, quern_error *err)
{
    const quern_model *model = ranker->model;
    uint32_t rank = model->spec.rank, items = model->info.items;
    QUERN_CHECK(quern_catalogue_init(&ranker->catalogue, model, QUERN_ITEMS, false, NULL, err));
    quern_catalogue_tighten(&ranker->catalogue);
    QUERN_CHECK(quern_sketch_attach(&ranker->catalogue, err));
    ranker->search.catalogue = &ranker->catalogue;
    ranker->scratch = quern_alloc_zeroed(model->scratch_bytes, 1, err);
    if (!ranker->scratch) return QUERN_ENOMEM;
    if (model->spec.loss == QUERN_LOSS_BPR)
        quern_draws_fill(&ranker->draws, &model->spec, QUERN_ITEMS, ranker->catalogue.survey->rows,
                         items);
    if (model->info.has_spreads)
        QUERN_CHECK(quern_learned_open(&ranker->learned, model, QUERN_USERS, err));
    QUERN_CHECK(quern_row_solver_init(&ranker->solver, rank, err));
    QUERN_CHECK(quern_row_solver_reserve(&ranker->solver, &model->spec, ranker->basket_limit, err));
    QUERN_CHECK(QUERN_NEW(ranker->search.barred, quern_bit_words(items), err));
    QUERN_CHECK(QUERN_NEW(ranker->list.marks, quern_bit_words(items), err));
    QUERN_CHECK(QUERN_NEW(ranker->search.vector, rank, err));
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
    quern_free(ranker->search.barred);
    quern_free(ranker->search.vector);
    quern_free(ranker->list.marks);
    quern_free(ranker->scratch);
    quern_free(ranker->factors);
    quern_free(ranker->liked);
    quern_free(ranker);
}

static quern_status begin(quern_ranker *ranker, const quern_filter *filter, size_t top,
                          quern_match *best, size_t *count, quern_error *err)
{
    *count = 0;
    ranker->list = (struct quern_capped){&ranker->filter, ranker->list.marks, best, 0, top};
    QUERN_CHECK(quern_filter_load(ranker->model, QUERN_ITEMS, filter, &ranker->filter, err));
    return quern_groups_check(ranker->model, QUERN_ITEMS, &ranker->filter, err);
}

/* One pass for the list, in a search that has been started. */
static quern_status search_once(quern_ranker *ranker, quern_error *err)
{
    const quern_filter *filter = &ranker->filter;
    struct quern_search *search = &ranker->search;
    const size_t lacking = ranker->list.top - ranker->list.count;
    const bool deeper = lacking == 0 || (filter->groups && lacking < SPARE_MATCHES);
    search->best = deeper ? ranker->spare : ranker->list.matches + ranker->list.count;
    search->top = deeper ? quern_min(quern_capped_depth(filter, lacking), SPARE_MATCHES) : lacking;
    search->min_ratings = filter->min_ratings;
    quern_capped_bar(&ranker->list, search);
    quern_bits_set(search->barred, filter->blocked, filter->blocked_count, NULL);
    uint64_t mode = quern_float_mode_enter();
    if (filter->candidates) {
        quern_search_among(search, filter->candidates, filter->candidate_count);
    } else {
        quern_search_sparse(search);
        quern_search_run(search);
    }
    quern_float_mode_restore(mode);
    return quern_search_finish(search, err);
}

static quern_status answer(quern_ranker *ranker, const struct quern_query *query,
                           const uint32_t *seen, size_t seen_count, size_t *count, quern_error *err)
{
    do {
        QUERN_CHECK(quern_search_start(&ranker->search, query, err));
        if (!ranker->filter.include_seen)
            quern_bits_set(ranker->search.barred, seen, seen_count, NULL);
        QUERN_CHECK(search_once(ranker, err));
    } while (!quern_capped_admit(&ranker->list, &ranker->search));
    *count = ranker->list.count;
    return QUERN_OK;
}

quern_status quern_rank_user(quern_ranker *ranker, quern_id user, const quern_filter *filter,
                             size_t top, quern_match *best, size_t *count, quern_error *err)
{
    const quern_model *model = ranker->model;
    struct quern_query query;
    const uint32_t *seen = NULL;
    size_t seen_count = 0;
    uint32_t index;
    QUERN_CHECK(begin(ranker, filter, top, best, count, err));
    QUERN_CHECK(quern_model_find(ranker->model, QUERN_USERS, &user, 1, &index, err));
    QUERN_CHECK(model->kind->prepare_user(model, index, ranker->scratch, &query, err));
    if (index != QUERN_NO_INDEX)
        QUERN_CHECK(quern_model_seen(model, index, &seen, &seen_count, err));
    return answer(ranker, &query, seen, seen_count, count, err);
}

quern_status quern_rank_factors(quern_ranker *ranker, const float *factors, float bias,
                                const quern_filter *filter, size_t top, quern_match *best,
                                size_t *count, quern_error *err)
{
    const quern_model_spec *spec = &ranker->model->spec;
    const struct quern_query query = {
        .vector = factors, .prior_weight = 1, .offset = (float)spec->mean + bias};
    QUERN_CHECK(begin(ranker, filter, top, best, count, err));
    if (!quern_floats_finite(factors, spec->rank) || !isfinite(bias))
        return QUERN_FAIL(err, QUERN_EINVAL, "a factor or the bias is not finite");
    return answer(ranker, &query, NULL, 0, count, err);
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
                                 float *bias, uint32_t *used, quern_error *err)
{
    const quern_model *model = ranker->model;
    const struct quern_row_fit fit = {.spec = &model->spec,
                                      .side = QUERN_USERS,
                                      .fixed = ranker->catalogue.survey->rows,
                                      .draws[QUERN_ITEMS] = &ranker->draws,
                                      .gram = ranker->catalogue.survey->gram,
                                      .learned = &ranker->learned};
    struct quern_csr_row rated = {basket->count, basket->items, basket->values};
    if (!rated.values && !model->info.implicit) {
        for (size_t i = 0; i < rated.count; i++)
            ranker->liked[i] = (float)model->spec.max;
        rated.values = ranker->liked;
    }
    uint64_t mode = quern_float_mode_enter();
    const struct quern_learned_row row = {.index = QUERN_NO_INDEX, .rated = rated};
    *used = (uint32_t)(model->info.has_spreads && rated.count > 0
                           ? quern_learned_solve(&ranker->solver, &fit, &row, factors, bias)
                           : quern_solve_row(&ranker->solver, &fit, rated, factors, bias));
    quern_float_mode_restore(mode);
    if (!quern_floats_finite(factors, model->spec.rank) || !isfinite(*bias))
        return QUERN_FAIL(err, QUERN_EDIVERGED, "the basket's values are too large for the model");
    return QUERN_OK;
}

quern_status quern_fold_in_user(quern_ranker *ranker, const quern_basket *basket, float *factors,
                                float *bias, quern_error *err)
{
    uint32_t used;
    QUERN_CHECK(check_basket(ranker, basket, err));
    if (!ranker->model->kind->fits_baskets)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has no factors for a basket; rank the basket itself",
                          quern_file_name(ranker->model->file));
    return solve_basket(ranker, basket, factors, bias, &used, err);
}

quern_status quern_rank_basket(quern_ranker *ranker, const quern_basket *basket,
                               const quern_filter *filter, size_t top, quern_match *best,
                               size_t *count, quern_error *err)
{
    const quern_model *model = ranker->model;
    struct quern_query query;
    float bias = 0;
    uint32_t used = 0;
    const quern_model_rows fitted = {ranker->factors, model->spec.rank, &bias, &used};
    QUERN_CHECK(begin(ranker, filter, top, best, count, err));
    QUERN_CHECK(check_basket(ranker, basket, err));
    if (model->kind->fits_baskets)
        QUERN_CHECK(solve_basket(ranker, basket, ranker->factors, &bias, &used, err));
    QUERN_CHECK(model->kind->prepare_basket(model, basket, &fitted, ranker->scratch, &query, err));
    return answer(ranker, &query, basket->items, basket->count, count, err);
}
