/* Opening a model, and reading its parts with the checks that their first use needs. */
#include "model/model.h"

#include "base/sizes.h"
#include "features/schema.h"
#include "kernels/gemm.h"

#include <inttypes.h>
#include <math.h>

const struct quern_side_columns quern_model_columns[2] = {
    {"user_factors", "user_biases", "user_counts"}, {"item_factors", "item_biases", "item_counts"}};

static const struct quern_model_kind *const kinds[] = {&quern_factor_kind, &quern_blend_kind};

/* ---- Opening ---- */

static quern_status open_side(quern_model *model, quern_side side, quern_error *err)
{
    const quern_file *file = model->file;
    const struct quern_side_columns *names = &quern_model_columns[side];
    struct quern_model_side *own = &model->sides[side];
    QUERN_CHECK(quern_ids_open(file, side, &own->ids, err));
    uint64_t count = own->ids.count;
    if (count == 0) return QUERN_DAMAGED(file, err, "it has no %ss", quern_side_name(side));
    if (side == QUERN_ITEMS || model->kind->user_factors)
        QUERN_CHECK(quern_file_column(file, names->factors, QUERN_F32, count * model->stride,
                                      &own->factors, err));
    QUERN_CHECK(quern_file_column(file, names->biases, QUERN_F32, count, &own->biases, err));
    return quern_file_column(file, names->counts, QUERN_U32, count, &own->counts, err);
}

static quern_status open_optional_columns(quern_model *model, quern_error *err)
{
    const quern_file *file = model->file;
    if (quern_file_find(file, QUERN_SEEN_OFFSETS) || quern_file_find(file, QUERN_SEEN_ITEMS)) {
        uint64_t users = model->sides[QUERN_USERS].ids.count;
        QUERN_CHECK(quern_file_column(file, QUERN_SEEN_OFFSETS, QUERN_U64, users + 1,
                                      &model->seen_offsets, err));
        QUERN_CHECK(quern_file_column(file, QUERN_SEEN_ITEMS, QUERN_U32, QUERN_ANY_COUNT,
                                      &model->seen_items, err));
    }
    if (!quern_file_find(file, QUERN_RESUME)) return QUERN_OK;
    return quern_file_column(file, QUERN_RESUME, QUERN_F64, QUERN_ANY_COUNT, &model->resume, err);
}

static quern_status open_columns(quern_model *model, quern_error *err)
{
    int64_t stride;
    QUERN_CHECK(quern_file_expect(model->file, QUERN_KIND_MODEL, err));
    for (size_t i = 0; i < sizeof kinds / sizeof(const struct quern_model_kind *); i++)
        if (kinds[i]->features == model->file->header.required_features) model->kind = kinds[i];
    if (!model->kind) return QUERN_DAMAGED(model->file, err, "its features fit no kind of model");
    QUERN_CHECK((model->kind->read_spec ? model->kind->read_spec
                                        : quern_spec_read)(model->file, &model->spec, err));
    QUERN_CHECK(
        quern_file_integer(model->file, "stride", model->spec.rank, QUERN_MAX_RANK, &stride, err));
    model->stride = (size_t)stride;
    model->kernels = quern_row_kernels_select(model->spec.rank);
    QUERN_CHECK(open_side(model, QUERN_USERS, err));
    QUERN_CHECK(open_side(model, QUERN_ITEMS, err));
    QUERN_CHECK(open_optional_columns(model, err));
    model->info = (quern_model_info){.size = sizeof model->info,
                                     .spec = &model->spec,
                                     .users = model->sides[QUERN_USERS].ids.count,
                                     .items = model->sides[QUERN_ITEMS].ids.count,
                                     .implicit = quern_loss_ranks(model->spec.loss),
                                     .has_seen = model->seen_items != NULL,
                                     .is_checkpoint = model->resume != NULL};
    return model->kind->open ? model->kind->open(model, err) : QUERN_OK;
}

static quern_status verify_seen(const quern_model *model, quern_progress_fn progress, void *context,
                                quern_error *err)
{
    uint64_t total = 0;
    for (uint32_t user = 0; user < model->info.users; user++) {
        const uint32_t *items;
        size_t count;
        if (user % QUERN_ROWS_PER_REPORT == 0)
            QUERN_CHECK(quern_report(progress, context, "checking seen items", user,
                                     model->info.users, err));
        QUERN_CHECK(quern_model_seen(model, user, &items, &count, err));
        total += count;
    }
    if (total != model->seen_items->count)
        return QUERN_DAMAGED(model->file, err, "some of its seen items belong to no user");
    return QUERN_OK;
}

static quern_status verify_contents(const quern_model *model, quern_progress_fn progress,
                                    void *user, quern_error *err)
{
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        const struct quern_ids *ids = quern_model_ids(model, side);
        quern_model_rows rows;
        QUERN_CHECK(quern_ids_verify(ids, progress, user, err));
        QUERN_CHECK(quern_schema_verify(model->file, side, err));
        for (uint32_t first = 0; first < ids->count; first += QUERN_ROWS_PER_REPORT) {
            const uint32_t count = (uint32_t)quern_min(ids->count - first, QUERN_ROWS_PER_REPORT);
            QUERN_CHECK(quern_report(progress, user, "checking factors", first, ids->count, err));
            QUERN_CHECK(quern_model_view(model, side, first, count, &rows, err));
        }
    }
    if (model->info.has_seen) QUERN_CHECK(verify_seen(model, progress, user, err));
    if (model->kind->verify) QUERN_CHECK(model->kind->verify(model, progress, user, err));
    const double *state;
    size_t count;
    return quern_model_resume(model, &state, &count, err);
}

quern_status quern_model_verify(const quern_model *model, quern_progress_fn progress, void *user,
                                quern_error *err)
{
    QUERN_CHECK(quern_file_verify(model->file, progress, user, err));
    return verify_contents(model, progress, user, err);
}

quern_status quern_model_adopt(quern_file *file, quern_model **out, quern_error *err)
{
    quern_model *model = NULL;
    quern_status st;
    *out = NULL;
    QUERN_TRY(QUERN_NEW(model, 1, err));
    model->file = file;
    file = NULL;
    QUERN_TRY(QUERN_NEW(model->surveys, 2, err));
    QUERN_TRY(open_columns(model, err));
    if (model->file->verified) QUERN_TRY(verify_contents(model, NULL, NULL, err));
    *out = model;
    model = NULL;
done:
    quern_file_close(file);
    quern_model_close(model);
    return st;
}

quern_status quern_model_open(const char *path, const quern_open_options *options,
                              quern_model **out, quern_error *err)
{
    quern_file *file;
    *out = NULL;
    QUERN_CHECK(quern_file_open(path, options, &file, err));
    return quern_model_adopt(file, out, err);
}

quern_status quern_model_open_memory(const void *data, size_t size,
                                     const quern_open_options *options, quern_model **out,
                                     quern_error *err)
{
    quern_file *file;
    *out = NULL;
    QUERN_CHECK(quern_file_open_memory(data, size, options, &file, err));
    return quern_model_adopt(file, out, err);
}

static void free_survey(struct quern_survey *survey)
{
    if (!survey) return;
    quern_free(survey->norms);
    quern_free(survey->gram);
    quern_free(survey->sketch);
    quern_free(survey);
}

void quern_model_close(quern_model *model)
{
    if (!model) return;
    for (int side = 0; model->surveys && side < 2; side++)
        free_survey(model->surveys[side]);
    quern_free((void *)model->surveys);
    quern_free(model->own);
    quern_file_close(model->file);
    quern_free(model);
}

quern_status quern_model_save(const quern_model *model, const char *path, quern_error *err)
{
    return quern_file_save(model->file, path, NULL, NULL, err);
}

const quern_file *quern_model_file(const quern_model *model)
{
    return model->file;
}

const quern_model_info *quern_model_describe(const quern_model *model)
{
    return &model->info;
}

/* ---- Reading ---- */

quern_status quern_model_check_range(const quern_model *model, quern_side side, uint32_t first,
                                     uint32_t count, quern_error *err)
{
    QUERN_CHECK(quern_check_side(side, err));
    const struct quern_ids *ids = quern_model_ids(model, side);
    const uint64_t end = (uint64_t)first + count;
    return end <= ids->count ? QUERN_OK : quern_ids_check_index(ids, end - (count > 0), err);
}

quern_status quern_model_id(const quern_model *model, quern_side side, uint32_t index, quern_id *id,
                            quern_error *err)
{
    QUERN_CHECK(quern_model_check_range(model, side, index, 1, err));
    return quern_ids_get(quern_model_ids(model, side), index, id, err);
}

quern_status quern_model_count(const quern_model *model, quern_side side, uint32_t index,
                               uint32_t *ratings, quern_error *err)
{
    const void *count;
    QUERN_CHECK(quern_model_check_range(model, side, index, 1, err));
    QUERN_CHECK(quern_column_view(model->sides[side].counts, index, 1, &count, err));
    *ratings = *(const uint32_t *)count;
    return QUERN_OK;
}

quern_status quern_model_find(const quern_model *model, quern_side side, const quern_id *ids,
                              size_t count, uint32_t *indices, quern_error *err)
{
    QUERN_CHECK(quern_check_side(side, err));
    for (size_t i = 0; i < count; i++) {
        /* Pairs often come in runs of one user. */
        if (i > 0 && quern_same_id(ids[i], ids[i - 1]))
            indices[i] = indices[i - 1];
        else
            QUERN_CHECK(quern_ids_find(quern_model_ids(model, side), ids[i], &indices[i], err));
    }
    return QUERN_OK;
}

quern_status quern_model_view(const quern_model *model, quern_side side, uint32_t first,
                              uint32_t count, quern_model_rows *out, quern_error *err)
{
    QUERN_CHECK(quern_model_check_range(model, side, first, count, err));
    const struct quern_model_side *own = &model->sides[side];
    const void *factors = quern_zero_row, *biases, *counts;
    const size_t stride = own->factors ? model->stride : 0, floats = count * stride;
    if (own->factors)
        QUERN_CHECK(quern_column_view(own->factors, first * stride, floats, &factors, err));
    QUERN_CHECK(quern_column_view(own->biases, first, count, &biases, err));
    QUERN_CHECK(quern_column_view(own->counts, first, count, &counts, err));
    if (!quern_floats_finite(factors, floats) || !quern_floats_finite(biases, count))
        return QUERN_DAMAGED(model->file, err, "a factor or bias of its %ss is not finite",
                             quern_side_name(side));
    *out = (quern_model_rows){factors, stride, biases, counts};
    return QUERN_OK;
}

quern_status quern_model_overflows(const quern_model *model, quern_error *err)
{
    return QUERN_FAIL(err, QUERN_ELIMIT,
                      "%s: the factors or biases are too large for scores to fit 32-bit floats; "
                      "scale the values down and train again",
                      quern_file_name(model->file));
}

quern_status quern_model_seen(const quern_model *model, uint32_t user, const uint32_t **items,
                              size_t *count, quern_error *err)
{
    const void *view;
    *items = NULL;
    *count = 0;
    QUERN_CHECK(quern_model_check_range(model, QUERN_USERS, user, 1, err));
    if (!model->info.has_seen) return QUERN_OK;
    QUERN_CHECK(quern_column_view(model->seen_offsets, user, 2, &view, err));
    const uint64_t *offsets = view;
    uint64_t length = offsets[1] - offsets[0];
    QUERN_CHECK(quern_column_view(model->seen_items, offsets[0], length, &view, err));
    const uint32_t *seen = view;
    for (uint64_t i = 0; i < length; i++)
        if (seen[i] >= model->info.items || (i > 0 && seen[i] <= seen[i - 1]))
            return QUERN_DAMAGED(model->file, err,
                                 "the seen items of user %" PRIu32 " are out of range or order",
                                 user);
    *items = seen;
    *count = length;
    return QUERN_OK;
}

quern_status quern_model_resume(const quern_model *model, const double **state, size_t *count,
                                quern_error *err)
{
    const void *view;
    *state = NULL;
    *count = 0;
    if (!model->resume) return QUERN_OK;
    QUERN_CHECK(quern_column_view(model->resume, 0, model->resume->count, &view, err));
    const double *values = view;
    for (uint64_t i = 0; i < model->resume->count; i++)
        if (!isfinite(values[i]))
            return QUERN_DAMAGED(model->file, err, "its state for resuming is not finite");
    *state = values;
    *count = model->resume->count;
    return QUERN_OK;
}

static quern_status fill_survey(const quern_model *model, quern_side side,
                                struct quern_survey *survey, quern_error *err)
{
    const uint32_t count = quern_model_ids(model, side)->count, rank = model->spec.rank;
    const quern_model_rows *rows = &survey->rows;
    QUERN_CHECK(quern_model_view(model, side, 0, count, &survey->rows, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(survey->norms, 2ULL * count, err));
    survey->popularity = survey->norms + count;
    for (uint32_t i = 0; i < count; i++) {
        survey->norms[i] = quern_norm(model->kernels, rows->factors + i * rows->stride, rank);
        survey->popularity[i] = (float)rows->counts[i];
    }
    if (side == QUERN_ITEMS && model->kind->fits_baskets &&
        model->spec.loss == QUERN_LOSS_CONFIDENCE) {
        QUERN_CHECK(QUERN_NEW_ALIGNED(survey->gram, (uint64_t)rank * rank, err));
        QUERN_CHECK(quern_gemm_reserve(1, err));
        quern_gram(rows->factors, rows->stride, rank, count, survey->gram);
    }
    return model->kind->survey ? model->kind->survey(model, side, survey, err) : QUERN_OK;
}

quern_status quern_model_survey(const quern_model *model, quern_side side,
                                const struct quern_survey **out, quern_error *err)
{
    struct quern_survey *made = NULL, *published = model->surveys[side];
    quern_status st = QUERN_OK;
    if (!published) {
        QUERN_TRY(QUERN_NEW(made, 1, err));
        QUERN_TRY(fill_survey(model, side, made, err));
        /* Threads that race here make equal surveys, and all use the first. */
        if (atomic_compare_exchange_strong(&model->surveys[side], &published, made)) {
            published = made;
            made = NULL;
        }
    }
done:
    free_survey(made);
    *out = published;
    return st;
}

/* ---- Scoring ---- */

quern_status quern_model_score_indices(const quern_model *model, const uint32_t *users,
                                       const uint32_t *items, size_t count, float *scores,
                                       quern_error *err)
{
    return model->kind->score(model, users, items, count, scores, err);
}

quern_status quern_model_predict_indices(const quern_model *model, const uint32_t *users,
                                         const uint32_t *items, size_t count, float *values,
                                         quern_error *err)
{
    const struct quern_timed_pairs pairs = {count, users, items};
    return quern_model_predict_timed(model, &pairs, false, values, NULL, err);
}

quern_status quern_model_predict(const quern_model *model, quern_id user, quern_id item,
                                 float *value, quern_error *err)
{
    uint32_t user_index, item_index;
    QUERN_CHECK(quern_model_find(model, QUERN_USERS, &user, 1, &user_index, err));
    QUERN_CHECK(quern_model_find(model, QUERN_ITEMS, &item, 1, &item_index, err));
    return quern_model_predict_indices(model, &user_index, &item_index, 1, value, err);
}
