#include "serve/place.h"

#include "base/sizes.h"
#include "model/model.h"
#include "solvers/gibbs/learned.h"

/* The rows of a side are the model's, and then those of the ids that only the features have. */
struct side {
    struct quern_learned_prior prior;
    struct quern_aligned_features aligned; /* zeroed without features */
    quern_model_rows old;
    uint32_t old_count;
};

struct job {
    const quern_model *model;
    struct side sides[2];
    struct quern_renumbering ids;
};

static quern_status match_side(struct job *job, quern_side which, const quern_features *features,
                               quern_fold_in_report *report, quern_error *err)
{
    struct side *side = &job->sides[which];
    const struct quern_ids *ids = quern_model_ids(job->model, which);
    struct quern_feature_rows rows = {0};
    quern_status st;
    side->old_count = ids->count;
    QUERN_TRY(quern_model_view(job->model, which, 0, ids->count, &side->old, err));
    if (features) {
        QUERN_TRY(quern_learned_encode(job->model, which, features, &rows, err));
        QUERN_TRY(quern_features_align(features, &rows, ids, &side->aligned, err));
        QUERN_TRY(quern_learned_open(&side->prior, job->model, which, err));
    }
    const uint32_t count = job->ids.counts[which] = ids->count + side->aligned.extra.count;
    QUERN_TRY(QUERN_NEW(job->ids.earlier[which], count, err));
    for (uint32_t i = 0; i < count; i++) {
        const bool described = quern_feature_row(&side->aligned.rows, i).count > 0;
        job->ids.earlier[which][i] = i < ids->count ? i : QUERN_NO_INDEX;
        if (i >= ids->count) {
            report->added[which]++;
            report->unsolved[which] += !described;
        } else if (described && side->old.counts[i] == 0) {
            report->refitted[which]++;
        }
    }
done:
    quern_feature_rows_release(&rows);
    return st;
}

static quern_status write_ids(const struct job *job, quern_side side, struct quern_writer *writer,
                              quern_error *err)
{
    const struct quern_id_list *extra = &job->sides[side].aligned.extra;
    struct quern_id_list list = {0};
    quern_status st;
    QUERN_TRY(quern_id_list_add_from(&list, quern_model_ids(job->model, side), NULL, err));
    for (uint32_t i = 0; i < extra->count; i++)
        QUERN_TRY(quern_id_list_add(&list, quern_id_list_at(extra, i), err));
    st = quern_ids_write(&list, side, writer, err);
done:
    quern_id_list_clear(&list);
    return st;
}

static quern_status begin(struct quern_writer *writer, const char *name, enum quern_type type,
                          quern_error *err)
{
    return quern_writer_begin(writer, name, type, QUERN_CODEC_NONE, QUERN_DEFAULT_CHUNK_BYTES, err);
}

static quern_status write_rows(const struct job *job, quern_side which, struct quern_writer *writer,
                               quern_error *err)
{
    const struct quern_side_columns *names = &quern_model_columns[which];
    const struct side *side = &job->sides[which];
    const uint32_t rank = job->model->spec.rank, count = job->ids.counts[which];
    float *biases = NULL, placed[QUERN_MAX_RANK];
    uint32_t *counts = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW(biases, count, err));
    QUERN_TRY(QUERN_NEW(counts, count, err));
    QUERN_TRY(begin(writer, names->factors, QUERN_F32, err));
    for (uint32_t i = 0; i < count; i++) {
        const struct quern_feature_row features = quern_feature_row(&side->aligned.rows, i);
        const float *factors = quern_zero_row;
        if (i < side->old_count) {
            factors = side->old.factors + i * side->old.stride;
            biases[i] = side->old.biases[i];
            counts[i] = side->old.counts[i];
        }
        if (counts[i] == 0 && features.count > 0) {
            quern_learned_place(&side->prior, features, placed, &biases[i]);
            factors = placed;
            if (!quern_floats_finite(placed, rank) || !isfinite(biases[i]))
                QUERN_TRY(quern_model_overflows(job->model, err));
        }
        QUERN_TRY(quern_writer_append(writer, factors, rank * sizeof *factors, err));
    }
    QUERN_TRY(quern_writer_array(writer, names->biases, QUERN_F32, biases, count, err));
    st = quern_writer_array(writer, names->counts, QUERN_U32, counts, count, err);
done:
    quern_free(biases);
    quern_free(counts);
    return st;
}

/* New users have seen nothing. */
static quern_status write_seen(const struct job *job, struct quern_writer *writer, quern_error *err)
{
    const struct quern_column *items = job->model->seen_items, *offsets = job->model->seen_offsets;
    const void *view;
    QUERN_CHECK(quern_column_view(items, 0, items->count, &view, err));
    QUERN_CHECK(quern_writer_array(writer, QUERN_SEEN_ITEMS, QUERN_U32, view, items->count, err));
    QUERN_CHECK(quern_column_view(offsets, 0, offsets->count, &view, err));
    QUERN_CHECK(begin(writer, QUERN_SEEN_OFFSETS, QUERN_U64, err));
    QUERN_CHECK(quern_writer_append(writer, view, offsets->count * sizeof(uint64_t), err));
    for (uint32_t i = 0; i < job->sides[QUERN_USERS].aligned.extra.count; i++)
        QUERN_CHECK(quern_writer_append(writer, &items->count, sizeof items->count, err));
    return QUERN_OK;
}

static quern_status write_model(const struct job *job, struct quern_writer *writer,
                                quern_error *err)
{
    QUERN_CHECK(quern_spec_write(&job->model->spec, writer, err));
    QUERN_CHECK(quern_writer_integer(writer, "stride", job->model->spec.rank, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        QUERN_CHECK(write_ids(job, side, writer, err));
        QUERN_CHECK(write_rows(job, side, writer, err));
    }
    if (job->model->info.has_seen) QUERN_CHECK(write_seen(job, writer, err));
    QUERN_CHECK(quern_posterior_copy(job->model, &job->ids, writer, err));
    return quern_writer_finish(writer, err);
}

quern_status quern_place_by_features(const quern_model *model, const quern_fold_in_options *options,
                                     quern_model **out, quern_fold_in_report *report,
                                     quern_error *err)
{
    struct job job = {.model = model};
    struct quern_writer *writer = NULL;
    uint64_t bytes = model->file->size;
    quern_file *file;
    size_t size;
    quern_status st;
    *out = NULL;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        QUERN_TRY(match_side(&job, side, options->features[side], report, err));
        const struct quern_id_list *extra = &job.sides[side].aligned.extra;
        bytes += extra->count * (model->spec.rank + 16ULL) * 2 * sizeof(float) + extra->bytes.size;
    }
    QUERN_TRY(quern_writer_create(QUERN_KIND_MODEL, NULL, bytes, &writer, err));
    quern_writer_watch(writer, options->progress, options->progress_user);
    QUERN_TRY(write_model(&job, writer, err));
    void *image = quern_writer_take(writer, &size);
    QUERN_TRY(quern_file_adopt(image, size, "the model", &file, err));
    st = quern_model_adopt(file, out, err);
done:
    quern_writer_free(writer);
    for (int side = 0; side < 2; side++) {
        quern_aligned_features_release(&job.sides[side].aligned);
        quern_free(job.ids.earlier[side]);
    }
    return st;
}
