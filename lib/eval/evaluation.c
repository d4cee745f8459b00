/* Matching held-out ratings to a model. */
#include "eval/evaluation.h"

#include "base/options.h"

#include <math.h>

void quern_eval_options_init(quern_eval_options *options, size_t size)
{
    const quern_eval_options defaults = {.threshold = NAN, .top = 10, .whole_order = true};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

/* An implicit model's item with a count of 0 is as unknown as one that it lacks. Such a user keeps
 * the index, as the model may store their items. */
static quern_status match_side(struct quern_evaluation *evaluation, quern_side side,
                               quern_error *err)
{
    const quern_model *model = evaluation->model;
    const struct quern_ids *ids = quern_ratings_ids(evaluation->data, side);
    QUERN_CHECK(quern_ids_map(ids, quern_model_ids(model, side), &evaluation->in_model[side], err));
    uint32_t *indices = evaluation->in_model[side];
    for (uint32_t i = 0; side == QUERN_ITEMS && model->info.implicit && i < ids->count; i++) {
        quern_model_rows row;
        if (indices[i] == QUERN_NO_INDEX) continue;
        QUERN_CHECK(quern_model_view(model, side, indices[i], 1, &row, err));
        if (row.counts[0] == 0) indices[i] = QUERN_NO_INDEX;
    }
    return QUERN_OK;
}

quern_status quern_evaluation_init(struct quern_evaluation *evaluation, const quern_model *model,
                                   const quern_ratings *data, const quern_eval_options *options,
                                   const struct quern_eval_scope *scope, quern_error *err)
{
    *evaluation = (struct quern_evaluation){
        .model = model, .data = data, .scope = *scope, .workers = scope->workers};
    quern_eval_options *own = &evaluation->options;
    quern_eval_options_init(own, sizeof *own);
    QUERN_CHECK(quern_struct_load(own, sizeof *own, options, err));
    if (isnan(own->threshold) && quern_loss_is_binary(model->spec.loss))
        own->threshold = model->spec.threshold;
    QUERN_CHECK(match_side(evaluation, QUERN_USERS, err));
    QUERN_CHECK(match_side(evaluation, QUERN_ITEMS, err));
    QUERN_CHECK(QUERN_NEW(evaluation->named, quern_ratings_describe(data)->items, err));
    for (size_t i = 0; own->candidate_ids && i < own->candidate_id_count; i++) {
        uint32_t item;
        QUERN_CHECK(quern_ratings_find(data, QUERN_ITEMS, own->candidate_ids[i], &item, err));
        if (item != QUERN_NO_INDEX) evaluation->named[item] = true;
    }
    if (!scope->workers)
        QUERN_CHECK(quern_workers_create(own->threads, quern_ratings_describe(data)->users,
                                         &evaluation->workers, err));
    const struct quern_csr_request request = {.data = own->exclude,
                                              .sample = scope->excluded.sample,
                                              .wanted = scope->excluded.users,
                                              .progress = own->progress,
                                              .progress_user = own->progress_user};
    return quern_exclusion_init(&evaluation->exclusion, model, &request, evaluation->workers, err);
}

void quern_evaluation_release(struct quern_evaluation *evaluation)
{
    quern_exclusion_release(&evaluation->exclusion);
    if (!evaluation->scope.workers) quern_workers_free(evaluation->workers);
    quern_free(evaluation->named);
    quern_free(evaluation->in_model[QUERN_USERS]);
    quern_free(evaluation->in_model[QUERN_ITEMS]);
}

double quern_standard_error(double sum, double squares, double count)
{
    return count > 1 ? sqrt(fmax(squares - sum * sum / count, 0) / (count - 1) / count) : NAN;
}
