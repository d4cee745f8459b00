/* Matching excluded pairs to a model by id. */
#include "serve/exclusion.h"

#include "serve/catalogue.h"

quern_status quern_exclusion_init(struct quern_exclusion *exclusion, const quern_model *model,
                                  const struct quern_csr_request *request,
                                  struct quern_workers *workers, quern_error *err)
{
    *exclusion = (struct quern_exclusion){.data = request->data};
    if (!request->data) return QUERN_OK;
    QUERN_CHECK(quern_ids_map(quern_ratings_ids(request->data, QUERN_ITEMS),
                              quern_model_ids(model, QUERN_ITEMS), &exclusion->model_item, err));
    return quern_csr_gather(&exclusion->csr, request, workers, err);
}

void quern_exclusion_release(struct quern_exclusion *exclusion)
{
    quern_csr_release(&exclusion->csr);
    quern_free(exclusion->model_item);
    *exclusion = (struct quern_exclusion){0};
}

quern_status quern_exclusion_bar(const struct quern_exclusion *exclusion, quern_id user,
                                 uint64_t *barred, quern_error *err)
{
    uint32_t index;
    if (!exclusion->data) return QUERN_OK;
    QUERN_CHECK(quern_ratings_find(exclusion->data, QUERN_USERS, user, &index, err));
    struct quern_csr_row rated = quern_csr_row(&exclusion->csr, index);
    quern_bits_set(barred, rated.others, rated.count, exclusion->model_item);
    return QUERN_OK;
}
