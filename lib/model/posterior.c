/* The columns of a posterior: opening, checking, writing and inheriting them. */
#include "base/sizes.h"
#include "model/model.h"

#include <inttypes.h>

#define PERIOD_STARTS "period_starts"
#define SITTINGS "period_sittings"
#define PERIOD_BIASES "period_biases"

static const struct {
    const char *traits, *prior, *doubts;
} names[2] = {{"user_traits", "user_prior", "user_doubts"},
              {"item_traits", "item_prior", "item_doubts"}};

static const char *const variance_names[QUERN_VARIANCES] = {"noise_variance", "day_variance",
                                                            "sitting_variance"};

void quern_posterior_free(struct quern_posterior *posterior)
{
    if (!posterior) return;
    for (int side = 0; side < 2; side++) {
        quern_free(posterior->sides[side].traits);
        quern_free(posterior->sides[side].prior);
    }
    quern_free(posterior->period_starts);
    quern_free(posterior->sittings);
    quern_free(posterior->period_biases);
    quern_free(posterior);
}

/* ---- Reading ---- */

static quern_status open_side(quern_model *model, quern_side side, quern_error *err)
{
    struct quern_stored_posterior *stored = &model->posterior;
    const quern_file *file = model->file;
    const uint64_t line = model->spec.rank + 1;
    const uint64_t traits = model->sides[side].ids.count * quern_traits_width(model->spec.rank);
    QUERN_CHECK(
        quern_file_column(file, names[side].traits, QUERN_F32, traits, &stored->traits[side], err));
    QUERN_CHECK(quern_file_column(file, names[side].doubts, QUERN_F32, QUERN_DOUBTS,
                                  &stored->doubts[side], err));
    QUERN_CHECK(quern_file_column(file, names[side].prior, QUERN_F32, QUERN_ANY_COUNT,
                                  &stored->priors[side], err));
    const uint64_t count = stored->priors[side]->count, fixed = QUERN_PRIOR_LINES * line;
    if (count < fixed || (count - fixed) % (2 * line) != 0 || count / line > UINT32_MAX)
        return QUERN_DAMAGED(file, err, "its column %s has a wrong size", names[side].prior);
    return QUERN_OK;
}

quern_status quern_posterior_open(quern_model *model, quern_error *err)
{
    struct quern_stored_posterior *stored = &model->posterior;
    const quern_file *file = model->file;
    if (!quern_file_find(file, names[QUERN_USERS].traits)) return QUERN_OK;
    if (model->spec.solver != QUERN_SOLVER_GIBBS || model->spec.loss != QUERN_LOSS_SQUARED)
        return QUERN_DAMAGED(file, err, "it has a posterior, which its solver or loss cannot give");
    for (int i = 0; i < QUERN_VARIANCES; i++) {
        QUERN_CHECK(quern_file_real(file, variance_names[i], &stored->variances[i], err));
        if (stored->variances[i] < 0 || (i == QUERN_OF_NOISE && stored->variances[i] == 0))
            return QUERN_DAMAGED(file, err, "its %s cannot be %g", variance_names[i],
                                 stored->variances[i]);
    }
    QUERN_CHECK(open_side(model, QUERN_USERS, err));
    QUERN_CHECK(open_side(model, QUERN_ITEMS, err));
    model->info.has_spreads = true;
    if (!quern_file_find(file, PERIOD_STARTS)) return QUERN_OK;
    model->info.uses_times = true;
    QUERN_CHECK(quern_file_column(file, PERIOD_STARTS, QUERN_U64, model->info.users + 1ULL,
                                  &stored->period_starts, err));
    QUERN_CHECK(
        quern_file_column(file, SITTINGS, QUERN_I32, QUERN_ANY_COUNT, &stored->sittings, err));
    return quern_file_column(file, PERIOD_BIASES, QUERN_F32, 2 * stored->sittings->count,
                             &stored->period_biases, err);
}

static quern_status view_finite(const struct quern_column *column, const float **out,
                                quern_error *err)
{
    const void *view;
    QUERN_CHECK(quern_column_view(column, 0, column->count, &view, err));
    *out = view;
    if (quern_floats_finite(*out, column->count)) return QUERN_OK;
    return QUERN_DAMAGED(column->file, err, "its column %s is not finite", column->entry.name);
}

quern_status quern_posterior_prior(const quern_model *model, quern_side side, const float **lines,
                                   uint32_t *features, quern_error *err)
{
    const struct quern_column *column = model->posterior.priors[side];
    *features = (uint32_t)((column->count / (model->spec.rank + 1) - QUERN_PRIOR_LINES) / 2);
    return view_finite(column, lines, err);
}

static quern_status verify_periods(const quern_model *model, quern_error *err)
{
    const float *biases;
    uint64_t total = 0;
    QUERN_CHECK(view_finite(model->posterior.period_biases, &biases, err));
    for (uint32_t user = 0; user < model->info.users; user++) {
        struct quern_user_periods periods;
        QUERN_CHECK(quern_posterior_periods(model, user, &periods, err));
        for (uint64_t i = 1; i < periods.count; i++)
            if (periods.sittings[i] <= periods.sittings[i - 1])
                return QUERN_DAMAGED(model->file, err,
                                     "the periods of user %" PRIu32 " are out of order", user);
        total += periods.count;
    }
    if (total == model->posterior.sittings->count) return QUERN_OK;
    return QUERN_DAMAGED(model->file, err, "some of its periods belong to no user");
}

quern_status quern_posterior_verify(const quern_model *model, quern_error *err)
{
    if (!model->info.has_spreads) return QUERN_OK;
    for (int side = 0; side < 2; side++) {
        const float *floats;
        QUERN_CHECK(view_finite(model->posterior.traits[side], &floats, err));
        QUERN_CHECK(view_finite(model->posterior.priors[side], &floats, err));
        QUERN_CHECK(view_finite(model->posterior.doubts[side], &floats, err));
    }
    return model->info.uses_times ? verify_periods(model, err) : QUERN_OK;
}

quern_status quern_posterior_periods(const quern_model *model, uint32_t user,
                                     struct quern_user_periods *out, quern_error *err)
{
    const struct quern_stored_posterior *stored = &model->posterior;
    const void *bounds, *sittings, *biases;
    *out = (struct quern_user_periods){0};
    if (user == QUERN_NO_INDEX) return QUERN_OK;
    QUERN_CHECK(quern_column_view(stored->period_starts, user, 2, &bounds, err));
    const uint64_t first = *(const uint64_t *)bounds, count = ((const uint64_t *)bounds)[1] - first;
    QUERN_CHECK(quern_column_view(stored->sittings, first, count, &sittings, err));
    QUERN_CHECK(quern_column_view(stored->period_biases, 2 * first, 2 * count, &biases, err));
    *out = (struct quern_user_periods){count, sittings, biases};
    return QUERN_OK;
}

/* ---- Writing ---- */

static quern_status write_variances(const double *variances, struct quern_writer *writer,
                                    quern_error *err)
{
    for (int i = 0; i < QUERN_VARIANCES; i++)
        QUERN_CHECK(quern_writer_real(writer, variance_names[i], variances[i], err));
    return QUERN_OK;
}

static quern_status write_finite(struct quern_writer *writer, const char *name, const float *floats,
                                 uint64_t count, quern_error *err)
{
    if (!quern_floats_finite(floats, count))
        return QUERN_FAIL(err, QUERN_EDIVERGED, "the model's column %s is not finite", name);
    return quern_writer_array(writer, name, QUERN_F32, floats, count, err);
}

quern_status quern_posterior_write(const struct quern_posterior *posterior, uint32_t rank,
                                   const uint32_t counts[2], struct quern_writer *writer,
                                   quern_error *err)
{
    QUERN_CHECK(write_variances(posterior->variances, writer, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        const struct quern_posterior_side *own = &posterior->sides[side];
        QUERN_CHECK(write_finite(writer, names[side].traits, own->traits,
                                 counts[side] * quern_traits_width(rank), err));
        QUERN_CHECK(write_finite(writer, names[side].prior, own->prior,
                                 quern_prior_floats(own, rank), err));
        QUERN_CHECK(write_finite(writer, names[side].doubts, own->doubts, QUERN_DOUBTS, err));
        if (own->schema) QUERN_CHECK(quern_schema_write(own->schema, side, writer, err));
    }
    if (!posterior->period_starts) return QUERN_OK;
    const uint64_t periods = posterior->period_starts[counts[QUERN_USERS]];
    QUERN_CHECK(quern_writer_array(writer, PERIOD_STARTS, QUERN_U64, posterior->period_starts,
                                   counts[QUERN_USERS] + 1ULL, err));
    QUERN_CHECK(quern_writer_array(writer, SITTINGS, QUERN_I32, posterior->sittings, periods, err));
    return write_finite(writer, PERIOD_BIASES, posterior->period_biases, 2 * periods, err);
}

static uint64_t bytes_by_id(uint32_t rank, const uint32_t counts[2])
{
    return ((uint64_t)counts[0] + counts[1]) * quern_traits_width(rank) * sizeof(float) +
           counts[QUERN_USERS] * sizeof(uint64_t);
}

uint64_t quern_posterior_bytes(const struct quern_posterior *posterior, uint32_t rank,
                               const uint32_t counts[2])
{
    uint64_t bytes = bytes_by_id(rank, counts);
    for (const struct quern_posterior_side *own = posterior->sides; own < posterior->sides + 2;
         own++)
        bytes += quern_prior_floats(own, rank) * sizeof(float) +
                 (own->schema ? quern_schema_bytes(own->schema) : 0);
    if (!posterior->period_starts) return bytes;
    return bytes + posterior->period_starts[counts[QUERN_USERS]] * 3 * sizeof(float);
}

/* ---- Inheriting ---- */

static quern_status begin(struct quern_writer *writer, const char *name, enum quern_type type,
                          quern_error *err)
{
    return quern_writer_begin(writer, name, type, QUERN_CODEC_NONE, QUERN_DEFAULT_CHUNK_BYTES, err);
}

static quern_status copy_traits(const quern_model *model, const struct quern_renumbering *ids,
                                quern_side side, struct quern_writer *writer, quern_error *err)
{
    static const float usual[QUERN_TRAIT_WEIGHTS + QUERN_MAX_RANK + 1] = {[QUERN_TRAIT_NOISE] = 1};
    const size_t width = quern_traits_width(model->spec.rank);
    QUERN_CHECK(begin(writer, names[side].traits, QUERN_F32, err));
    for (uint32_t i = 0; i < ids->counts[side]; i++) {
        const uint32_t earlier = ids->earlier[side][i];
        const void *traits = usual;
        if (earlier != QUERN_NO_INDEX)
            QUERN_CHECK(quern_column_view(model->posterior.traits[side], earlier * width, width,
                                          &traits, err));
        QUERN_CHECK(quern_writer_append(writer, traits, width * sizeof(float), err));
    }
    return QUERN_OK;
}

static quern_status copy_side(const quern_model *model, const struct quern_renumbering *ids,
                              quern_side side, struct quern_writer *writer, quern_error *err)
{
    const struct quern_column *columns[] = {model->posterior.priors[side],
                                            model->posterior.doubts[side]};
    QUERN_CHECK(copy_traits(model, ids, side, writer, err));
    for (size_t i = 0; i < 2; i++) {
        const float *floats;
        QUERN_CHECK(view_finite(columns[i], &floats, err));
        QUERN_CHECK(quern_writer_array(writer, columns[i]->entry.name, QUERN_F32, floats,
                                       columns[i]->count, err));
    }
    if (!quern_schema_is_stored(model->file, side)) return QUERN_OK;
    struct quern_feature_schema schema = {0};
    quern_status st = quern_schema_read(model->file, side, &schema, err);
    if (st == QUERN_OK) st = quern_schema_write(&schema, side, writer, err);
    quern_schema_release(&schema);
    return st;
}

/* Writes the column of which `like` is the earlier model's. */
static quern_status copy_periods(const quern_model *model, const struct quern_renumbering *ids,
                                 const struct quern_column *like, struct quern_writer *writer,
                                 quern_error *err)
{
    const struct quern_stored_posterior *stored = &model->posterior;
    uint64_t end = 0;
    QUERN_CHECK(begin(writer, like->entry.name, like->entry.type, err));
    if (like == stored->period_starts)
        QUERN_CHECK(quern_writer_append(writer, &end, sizeof end, err));
    for (uint32_t user = 0; user < ids->counts[QUERN_USERS]; user++) {
        struct quern_user_periods own;
        QUERN_CHECK(quern_posterior_periods(model, ids->earlier[QUERN_USERS][user], &own, err));
        end += own.count;
        if (like == stored->period_starts)
            QUERN_CHECK(quern_writer_append(writer, &end, sizeof end, err));
        else if (own.count > 0 && like == stored->sittings)
            QUERN_CHECK(
                quern_writer_append(writer, own.sittings, own.count * sizeof(int32_t), err));
        else if (own.count > 0)
            QUERN_CHECK(
                quern_writer_append(writer, own.biases, 2 * own.count * sizeof(float), err));
    }
    return QUERN_OK;
}

quern_status quern_posterior_copy(const quern_model *model, const struct quern_renumbering *ids,
                                  struct quern_writer *writer, quern_error *err)
{
    const struct quern_stored_posterior *stored = &model->posterior;
    QUERN_CHECK(write_variances(stored->variances, writer, err));
    QUERN_CHECK(copy_side(model, ids, QUERN_USERS, writer, err));
    QUERN_CHECK(copy_side(model, ids, QUERN_ITEMS, writer, err));
    if (!model->info.uses_times) return QUERN_OK;
    QUERN_CHECK(copy_periods(model, ids, stored->period_starts, writer, err));
    QUERN_CHECK(copy_periods(model, ids, stored->sittings, writer, err));
    return copy_periods(model, ids, stored->period_biases, writer, err);
}

uint64_t quern_posterior_copy_bytes(const quern_model *model, const uint32_t counts[2])
{
    uint64_t rest = model->file->size; /* what does not grow with the ids, and a little more */
    for (int side = 0; side < 2; side++)
        rest -= quern_min(rest, model->posterior.traits[side]->entry.stored_bytes +
                                    model->sides[side].ids.count * model->stride * sizeof(float));
    return bytes_by_id(model->spec.rank, counts) + rest;
}
