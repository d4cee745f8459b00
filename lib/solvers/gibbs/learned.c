#include "solvers/gibbs/learned.h"

#include "base/sizes.h"
#include "model/model.h"
#include "solvers/gibbs/prior.h"

#include <float.h>
#include <string.h>

enum { MOST_LINE = QUERN_MAX_RANK + 1, VECTORS = 5 };

quern_status quern_learned_open(struct quern_learned_prior *prior, const quern_model *model,
                                quern_side side, quern_error *err)
{
    const struct quern_column *column = model->posterior.traits[!side];
    const void *traits, *doubts;
    QUERN_CHECK(quern_column_view(column, 0, column->count, &traits, err));
    QUERN_CHECK(quern_column_view(model->posterior.doubts[!side], 0, QUERN_DOUBTS, &doubts, err));
    *prior =
        (struct quern_learned_prior){.model = model,
                                     .kernels = QUERN_KERNELS_FOR(quern_isa_select(), quern_gibbs),
                                     .traits = traits,
                                     .doubts = doubts};
    return quern_posterior_prior(model, side, &prior->lines, &prior->feature_count, err);
}

quern_status quern_learned_encode(const quern_model *model, quern_side side,
                                  const quern_features *features, struct quern_feature_rows *rows,
                                  quern_error *err)
{
    struct quern_feature_schema schema = {0};
    const float *lines;
    uint32_t count;
    quern_status st;
    if (!model->info.has_spreads || !quern_schema_is_stored(model->file, side))
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "`%s_features` would do nothing, as %s was trained without them",
                          quern_side_name(side), quern_file_name(model->file));
    QUERN_TRY(quern_schema_read(model->file, side, &schema, err));
    QUERN_TRY(quern_posterior_prior(model, side, &lines, &count, err));
    if (count != schema.count)
        QUERN_TRY(
            QUERN_DAMAGED(model->file, err, "its features and their weights differ in number"));
    st = quern_features_encode(features, &schema, rows, err);
done:
    quern_schema_release(&schema);
    return st;
}

static const float *line_at(const struct quern_learned_prior *prior, size_t line)
{
    return prior->lines + line * (prior->model->spec.rank + 1);
}

static void add(const struct quern_learned_prior *prior, float times, const float *line, float *sum)
{
    prior->model->kernels->blend(1, sum, times, line, prior->model->spec.rank + 1, sum);
}

static void add_features(const struct quern_learned_prior *prior, struct quern_feature_row features,
                         size_t first_line, float *sum)
{
    for (size_t i = 0; i < features.count; i++)
        add(prior, features.values[i], line_at(prior, first_line + features.features[i]), sum);
}

void quern_learned_place(const struct quern_learned_prior *prior, struct quern_feature_row features,
                         float *factors, float *bias)
{
    const size_t rank = prior->model->spec.rank;
    float sum[MOST_LINE];
    memcpy(sum, line_at(prior, QUERN_LINE_UNRATED), (rank + 1) * sizeof *sum);
    add_features(prior, features, (size_t)QUERN_PRIOR_LINES + prior->feature_count, sum);
    memcpy(factors, sum, rank * sizeof *sum);
    *bias = fabsf(sum[rank]) >= FLT_MIN ? sum[rank] : FLT_MIN;
}

static size_t width_of(uint32_t rank)
{
    return quern_round_up(rank + 1, QUERN_STRIP);
}

uint64_t quern_learned_floats(uint32_t rank, size_t ratings)
{
    const size_t width = width_of(rank);
    return quern_add(quern_mul(quern_add(ratings, VECTORS), width),
                     quern_posterior_scratch(width) + QUERN_FEW_RATINGS);
}

/* Fills the solver's terms and `packed`, standardized, and adds up the paired ids' weights. */
static size_t list_ratings(const struct quern_row_solver *solver, const struct quern_row_fit *fit,
                           struct quern_csr_row rated, float *packed, float *paired)
{
    const struct quern_learned_prior *prior = fit->learned;
    const double *variances = prior->model->posterior.variances, scale = fit->spec->scale;
    const size_t rank = fit->spec->rank, width = width_of(fit->spec->rank);
    const float unit = (float)(1 / sqrt(scale));
    size_t used = 0;
    for (size_t t = 0; t < rated.count; t++) {
        const uint32_t other = rated.others[t];
        if (other == QUERN_NO_INDEX) continue;
        const uint32_t known = prior->in_model ? prior->in_model[other] : other;
        double noise = variances[QUERN_OF_NOISE];
        if (known != QUERN_NO_INDEX) {
            const float *traits = prior->traits + known * quern_traits_width(fit->spec->rank);
            noise *= traits[QUERN_TRAIT_NOISE];
            add(prior, 1, traits + QUERN_TRAIT_WEIGHTS, paired);
        }
        noise += variances[QUERN_OF_DAYS] + variances[QUERN_OF_SITTINGS] +
                 prior->doubts[quern_doubt_class(fit->fixed.counts[other])];
        float *row = packed + used * width;
        memset(row, 0, width * sizeof *row);
        solver->kernels->blend(unit, fit->fixed.factors + other * fit->fixed.stride, unit,
                               line_at(prior, QUERN_LINE_TILT), rank, row);
        solver->terms.others[used] = (uint32_t)used;
        solver->terms.weights[used] = (float)(1 / sqrt(noise));
        solver->terms.targets[used++] =
            (float)((rated.values[t] - fit->spec->mean - fit->fixed.biases[other]) / scale);
    }
    return used;
}

/* Adds to `mean` all of the prior's mean but the paired ids' part. */
static void add_own_inputs(const struct quern_learned_prior *prior,
                           const struct quern_learned_row *row, size_t used, const float *factors,
                           float bias, float *mean)
{
    const quern_model_spec *spec = &prior->model->spec;
    struct quern_feature_row features = {0};
    if (prior->features) features = quern_feature_row(prior->features, row->index);
    add(prior, 1, line_at(prior, QUERN_LINE_CONSTANT), mean);
    add(prior, quern_activity((double)used), line_at(prior, QUERN_LINE_ACTIVITY), mean);
    add_features(prior, features, QUERN_PRIOR_LINES, mean);
    if (features.count > 0) return;
    add(prior, 1, line_at(prior, QUERN_LINE_NO_FEATURES), mean);
    if (!row->is_placed) return;
    prior->model->kernels->blend(1, mean, 1, factors, spec->rank, mean);
    mean[spec->rank] +=
        bias - prior->model->kernels->dot(factors, line_at(prior, QUERN_LINE_TILT), spec->rank);
    add(prior, -1, line_at(prior, QUERN_LINE_USUAL), mean);
}

static void standardize(const quern_model_spec *spec, const float *line, float *row)
{
    const size_t width = width_of(spec->rank);
    memset(row, 0, width * sizeof *row);
    for (size_t k = 0; k < spec->rank; k++)
        row[k] = (float)(line[k] / sqrt(spec->scale));
    row[width - 1] = (float)(line[spec->rank] / spec->scale);
}

size_t quern_learned_solve(const struct quern_row_solver *solver, const struct quern_row_fit *fit,
                           const struct quern_learned_row *row, float *factors, float *bias)
{
    const struct quern_learned_prior *prior = fit->learned;
    const quern_model_spec *spec = fit->spec;
    const size_t rank = spec->rank, width = width_of(spec->rank);
    float *prior_mean = solver->learned, *deviation = prior_mean + width, *mean = deviation + width;
    float *noise = mean + width, *normals = noise + width;
    float *scratch = normals + width + QUERN_FEW_RATINGS;
    float *packed = scratch + quern_posterior_scratch(width), line[MOST_LINE];
    memset(line, 0, (rank + 1) * sizeof *line);
    const size_t used = list_ratings(solver, fit, row->rated, packed, line);
    if (used == 0) {
        memset(factors, 0, rank * sizeof *factors);
        *bias = 0;
        return 0;
    }
    solver->kernels->blend(1 / sqrtf((float)used), line, 0, line, rank + 1, line);
    add_own_inputs(prior, row, used, factors, *bias, line);
    standardize(spec, line, prior_mean);
    standardize(spec, line_at(prior, QUERN_LINE_DEVIATIONS), deviation);
    memset(normals, 0, (width + QUERN_FEW_RATINGS) * sizeof *normals);
    const struct quern_row_evidence evidence = {.width = width,
                                                .count = used,
                                                .fixed = packed,
                                                .others = solver->terms.others,
                                                .targets = solver->terms.targets,
                                                .roots = solver->terms.weights,
                                                .prior_mean = prior_mean,
                                                .prior_deviation = deviation};
    prior->kernels->posterior(&evidence, normals, scratch, mean, noise);
    solver->kernels->blend((float)sqrt(spec->scale), mean, 0, mean, rank, factors);
    *bias = (float)(mean[width - 1] * spec->scale) +
            solver->kernels->dot(factors, line_at(prior, QUERN_LINE_TILT), rank);
    return used;
}
