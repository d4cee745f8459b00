/* Matching held-out ratings to a model. */
#include "eval/evaluation.h"

#include "base/options.h"

#include <math.h>

void quern_eval_options_init(quern_eval_options *options, size_t size)
{
    const quern_eval_options defaults = {.threshold = NAN, .top = 10, .whole_order = true};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

quern_status quern_evaluation_init(struct quern_evaluation *evaluation, const quern_model *model,
                                   const quern_ratings *data, const quern_eval_options *options,
                                   quern_error *err)
{
    *evaluation = (struct quern_evaluation){.model = model, .data = data};
    quern_eval_options *own = &evaluation->options;
    quern_eval_options_init(own, sizeof *own);
    QUERN_CHECK(quern_struct_load(own, sizeof *own, options, err));
    if (isnan(own->threshold) && quern_loss_is_binary(model->spec.loss))
        own->threshold = model->spec.threshold;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        QUERN_CHECK(quern_ids_map(quern_ratings_ids(data, side), quern_model_ids(model, side),
                                  &evaluation->in_model[side], err));
    QUERN_CHECK(quern_workers_create(own->threads, quern_ratings_describe(data)->users,
                                     &evaluation->workers, err));
    const struct quern_lists_request request = {
        .data = own->exclude, .progress = own->progress, .progress_user = own->progress_user};
    return quern_exclusion_init(&evaluation->exclusion, model, &request, evaluation->workers, err);
}

void quern_evaluation_release(struct quern_evaluation *evaluation)
{
    quern_exclusion_release(&evaluation->exclusion);
    quern_workers_free(evaluation->workers);
    quern_free(evaluation->in_model[QUERN_USERS]);
    quern_free(evaluation->in_model[QUERN_ITEMS]);
}
