/* Model files past their checksums: whatever opens must be safe to score, rank and fold into. */
#include "reseal.h"

#include <quern/blend.h>

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { TOP = 3 };

static void check_matches(const quern_model *model, const quern_match *matches, size_t count)
{
    if (count > TOP) abort();
    for (size_t i = 0; i < count; i++)
        if (matches[i].index >= quern_model_describe(model)->items) abort();
}

static quern_status check_list(const quern_list *list, void *model, quern_error *err)
{
    (void)err;
    check_matches(model, list->matches, list->count);
    return QUERN_OK;
}

static void serve(quern_model *model)
{
    const quern_id user = quern_id_of("u1"), item = quern_id_of("i1");
    const uint32_t last = quern_model_describe(model)->items - 1;
    const quern_basket basket = {&last, &(const float){2}, 1};
    quern_list_options options;
    quern_ranker *ranker;
    quern_match best[TOP];
    size_t count;
    float value;
    quern_list_options_init(&options, sizeof options);
    options.top = TOP;
    options.threads = 1;
    (void)quern_model_predict(model, user, item, &value, NULL);
    (void)quern_recommend(model, NULL, 0, &options, check_list, model, NULL);
    (void)quern_similar(model, QUERN_ITEMS, &item, 1, &options, check_list, model, NULL);
    if (quern_ranker_create(model, 1, &ranker, NULL) != QUERN_OK) return;
    if (quern_rank_user(ranker, user, NULL, TOP, best, &count, NULL) == QUERN_OK) {
        uint32_t reasons[TOP];
        check_matches(model, best, count);
        (void)quern_explain_user(model, user, best, count, reasons, NULL);
    }
    if (quern_rank_basket(ranker, &basket, NULL, TOP, best, &count, NULL) == QUERN_OK)
        check_matches(model, best, count);
    quern_ranker_free(ranker);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void *image = malloc(size + 1);
    if (!image) return 0;
    memcpy(image, data, size);
    reseal(image, size);
    for (int verify = 0; verify < 2; verify++) {
        const quern_open_options options = {.size = sizeof options, .verify = verify};
        quern_model *model;
        if (quern_model_open_memory(image, size, &options, &model, NULL) == QUERN_OK) serve(model);
        quern_model_close(model);
    }
    free(image);
    return 0;
}
