#include "solvers/gibbs/prior.h"

#include "base/sizes.h"

#include <string.h>

enum { STRIP = QUERN_STRIP };

/* A precision's gamma prior has shape 1 and one of these rates, in standardized units. They are
 * small, so that a coordinate or a group that explains nothing can fade away. */
static const double ROW_RATE = 0.05, GROUP_RATE = 0.005;

/* The weights of a column of features have one deviation for a strip's factors, and one for the
 * bias. Its prior is half-normal, with one of these deviations. Unlike a gamma prior on the
 * precision, that lets a column without signal come as near to 0 as the data suggest. */
static const double COLUMN_DEVIATIONS[2] = {0.05, 0.15}, LEAST_DEVIATION = 1e-5;

/* The variance of a group's weights at first, over that of the rows. The features, whose
 * deviations grow quickly if need be, share a tenth as much. */
static const float FIRST_GROUP_SHARE = 0.3F;

static void add_entry(struct quern_prior *prior, uint32_t input, uint32_t row, float value)
{
    if (!prior->rows) {
        prior->starts[input + 2]++;
        return;
    }
    uint64_t at = prior->starts[input + 1]++;
    prior->rows[at] = row;
    prior->values[at] = value;
}

/* A counting sort: it counts while there are no arrays, and fills them afterwards. */
static void add_entries(struct quern_prior *prior, const struct quern_side_features *features)
{
    for (uint32_t row = 0; row < prior->count; row++) {
        if (prior->lengths[row] == 0) continue;
        add_entry(prior, QUERN_INPUT_CONSTANT, row, 1);
        if (prior->paired)
            add_entry(prior, QUERN_INPUT_ACTIVITY, row,
                      quern_activity(prior->lengths[row]) - prior->centre);
        if (!features) continue;
        struct quern_feature_row own = quern_feature_row(features->rows, row);
        for (size_t i = 0; i < own.count; i++)
            add_entry(prior, QUERN_OWN_INPUTS + own.features[i], row, own.values[i]);
    }
}

static bool has_repeats(const struct quern_csr *csr)
{
    for (uint32_t index = 0; index < csr->count; index++) {
        const struct quern_csr_row row = quern_csr_row(csr, index);
        for (size_t t = 1; t < row.count; t++)
            if (row.others[t] == row.others[t - 1]) return true;
    }
    return false;
}

quern_status quern_prior_init(struct quern_prior *prior, const struct quern_csr *own,
                              const struct quern_csr *paired,
                              const struct quern_side_features *features, uint32_t rank,
                              quern_error *err)
{
    const size_t width = quern_round_up(rank + 1, STRIP);
    const uint32_t listed = QUERN_OWN_INPUTS + (features ? features->schema->count : 0);
    *prior = (struct quern_prior){.count = own->count,
                                  .groups = QUERN_OWN_INPUTS +
                                            (features ? features->schema->columns : 0) + 1,
                                  .rank = rank,
                                  .width = width,
                                  .lengths = own->lengths,
                                  .paired = paired,
                                  .repeats = paired && has_repeats(paired),
                                  .listed = listed,
                                  .inputs = (uint64_t)listed + (paired ? paired->count : 0)};
    double sum = 0, rated = 0;
    for (uint32_t row = 0; row < own->count; row++)
        if (own->lengths[row]) sum += quern_activity(own->lengths[row]), rated++;
    prior->centre = (float)(sum / fmax(rated, 1));

    QUERN_CHECK(QUERN_NEW(prior->group_of, listed, err));
    for (uint32_t input = 0; input < listed; input++)
        prior->group_of[input] =
            features && input >= QUERN_OWN_INPUTS
                ? QUERN_OWN_INPUTS + features->schema->column_of[input - QUERN_OWN_INPUTS]
                : input;
    QUERN_CHECK(QUERN_NEW(prior->starts, (uint64_t)listed + 2, err));
    add_entries(prior, features);
    for (uint32_t input = 0; input < listed; input++)
        prior->starts[input + 2] += prior->starts[input + 1];
    QUERN_CHECK(QUERN_NEW(prior->rows, prior->starts[listed + 1], err));
    QUERN_CHECK(QUERN_NEW(prior->values, prior->starts[listed + 1], err));
    add_entries(prior, features);
    if (features) QUERN_CHECK(QUERN_NEW_ALIGNED(prior->parts, width * own->count, err));
    return QUERN_NEW(prior->scales, width / STRIP * 2 * own->count, err);
}

void quern_prior_release(struct quern_prior *prior)
{
    quern_free(prior->starts);
    quern_free(prior->rows);
    quern_free(prior->group_of);
    quern_free(prior->values);
    quern_free(prior->scales);
    quern_free(prior->parts);
    *prior = (struct quern_prior){0};
}

float *quern_carve(struct quern_carver *carver, uint64_t count)
{
    float *part = carver->block ? carver->block + carver->used : NULL;
    carver->used = quern_add(carver->used, quern_round_up(count, STRIP));
    return part;
}

quern_status quern_carver_fill(struct quern_carver *carver, float **block, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW_ALIGNED(*block, carver->used, err));
    memset(*block, 0, carver->used * sizeof **block);
    *carver = (struct quern_carver){.block = *block};
    return QUERN_OK;
}

void quern_prior_carve(struct quern_prior *prior, struct quern_carver *carver)
{
    prior->weights = quern_carve(carver, prior->inputs * prior->width);
    prior->means = quern_carve(carver, prior->count * prior->width);
    prior->precisions = quern_carve(carver, prior->width);
    prior->group_precisions = quern_carve(carver, prior->groups * prior->width);
    prior->tightness = quern_carve(carver, prior->count);
    prior->mean_weights = quern_carve(carver, prior->inputs * prior->width);
    prior->mean_variances = quern_carve(carver, prior->width);
}

void quern_prior_start(struct quern_prior *prior, float of_factors, float of_biases)
{
    const uint32_t paired = prior->groups - 1, columns = paired - QUERN_OWN_INPUTS;
    for (size_t k = 0; k < prior->width; k++) {
        prior->precisions[k] = 1 / (k + 1 < prior->width ? of_factors : of_biases);
        for (uint32_t group = 0; group < prior->groups; group++) {
            const uint32_t sharers = group >= QUERN_OWN_INPUTS && group < paired ? 10 * columns : 1;
            prior->group_precisions[group * prior->width + k] =
                group == QUERN_INPUT_CONSTANT
                    ? 1
                    : prior->precisions[k] * (float)sharers / FIRST_GROUP_SHARE;
        }
    }
    for (uint32_t row = 0; row < prior->count; row++)
        prior->tightness[row] = 1;
}

/* One strip while it is drawn. Its means give way to residuals, which are scaled by the root of
 * each row's tightness so that all have the same precision. */
struct strip {
    const struct quern_prior *prior;
    const float *rows;
    const struct quern_manner *manner;
    struct quern_dice *dice;
    size_t first; /* coordinate */
    float *residuals, *weights;
    float *roots, *paired_scales; /* [count] */
};

static void take_residuals(const struct strip *strip)
{
    const struct quern_prior *prior = strip->prior;
    for (uint32_t row = 0; row < prior->count; row++) {
        if (prior->lengths[row] == 0) continue;
        const float *restrict drawn = strip->rows + row * prior->width + strip->first;
        float *restrict residual = strip->residuals + (size_t)row * STRIP;
        const float root = strip->roots[row] = sqrtf(prior->tightness[row]);
        strip->paired_scales[row] = root / sqrtf((float)prior->lengths[row]);
        for (size_t k = 0; k < STRIP; k++)
            residual[k] = (drawn[k] - residual[k]) * root;
    }
}

/* Turns the residuals back into means, and draws their precisions. */
static void restore_means(const struct strip *strip)
{
    const struct quern_prior *prior = strip->prior;
    double squares[STRIP] = {0}, rated = 0;
    for (uint32_t row = 0; row < prior->count; row++) {
        if (prior->lengths[row] == 0) continue;
        const float *restrict drawn = strip->rows + row * prior->width + strip->first;
        float *restrict residual = strip->residuals + (size_t)row * STRIP;
        const float inverse = 1 / strip->roots[row];
        for (size_t k = 0; k < STRIP; k++) {
            squares[k] += residual[k] * residual[k];
            residual[k] = drawn[k] - residual[k] * inverse;
        }
        rated++;
    }
    for (size_t k = 0; k < STRIP; k++) {
        float *precision = &prior->precisions[strip->first + k];
        float *variance = &prior->mean_variances[strip->first + k];
        if (!strip->manner->holds_variances)
            *precision =
                (float)quern_dice_gamma(strip->dice, 1 + rated / 2, ROW_RATE + squares[k] / 2);
        quern_average(variance, 1 / *precision, strip->manner);
    }
}

static struct quern_input_column column_of(const struct strip *strip, uint64_t input)
{
    const struct quern_prior *prior = strip->prior;
    if (input >= prior->listed) {
        struct quern_csr_row row = quern_csr_row(prior->paired, (uint32_t)(input - prior->listed));
        return (struct quern_input_column){row.count, row.others, NULL, strip->paired_scales};
    }
    uint64_t start = prior->starts[input];
    return (struct quern_input_column){prior->starts[input + 1] - start, prior->rows + start,
                                       prior->values + start, strip->roots};
}

/* A row that is listed m times has m times the value, and so m^2 times its square, not m. */
static float mass_of_repeats(const struct quern_input_column *column)
{
    float mass = 0, earlier = 0;
    for (size_t t = 1; t < column->count; t++) {
        earlier = column->rows[t] == column->rows[t - 1] ? earlier + 1 : 0;
        mass += 2 * earlier * quern_input_value(column, t) * quern_input_value(column, t);
    }
    return mass;
}

/* Draws one input's weights, and adds their squares to `squares`. Returns whether any row has it.
 */
static bool draw_weights(const struct strip *strip, uint64_t input, const float *group_precisions,
                         double *restrict squares)
{
    const struct quern_input_column column = column_of(strip, input);
    if (column.count == 0) return false;
    const float *precisions = strip->prior->precisions + strip->first;
    const float *normals = quern_dice_normals(strip->dice, STRIP);
    const float lean = strip->manner->lean, share = strip->manner->share;
    float *restrict weights = strip->weights + input * STRIP;
    float *restrict averages =
        strip->prior->mean_weights + input * strip->prior->width + strip->first;
    float sums[STRIP], steps[STRIP];
    const float mass = strip->dice->kernels->correlate(&column, strip->residuals, sums) +
                       (strip->prior->repeats ? mass_of_repeats(&column) : 0);
    for (size_t k = 0; k < STRIP; k++) {
        float variance = 1 / (precisions[k] * mass + group_precisions[k]);
        float mean = precisions[k] * (sums[k] + mass * weights[k]) * variance;
        float drawn =
            mean + lean * (mean - weights[k]) + sqrtf((1 - lean * lean) * variance) * normals[k];
        steps[k] = drawn - weights[k];
        weights[k] = drawn;
        averages[k] += share * (drawn - averages[k]);
        squares[k] += drawn * drawn;
    }
    strip->dice->kernels->subtract(&column, steps, strip->residuals);
    return true;
}

static uint32_t group_of(const struct quern_prior *prior, uint64_t input)
{
    return input < prior->listed ? prior->group_of[input] : prior->groups - 1;
}

/* Coordinates [first, end) of a strip, whose weights for a column share a deviation. */
struct pool {
    size_t first, end;
    double prior_deviation;
};

/* What the weights of one column come to, by coordinate. Their part is what they add to the means.
 */
struct column_sums {
    double members, squares[STRIP];
    double part_squares[STRIP], part_residuals[STRIP];
};

/* Draws the deviation given the weights, by a Metropolis step from a gamma proposal. */
static double deviation_for_weights(const struct strip *strip, const struct pool *pool,
                                    const struct column_sums *sums, double deviation)
{
    double squares = 0;
    for (size_t k = pool->first; k < pool->end; k++)
        squares += sums->squares[k];
    const double power = (sums->members * (double)(pool->end - pool->first) - 1) / 2;
    const double shape = fmax(power, 1);
    const double proposal = 1 / sqrt(quern_dice_gamma(strip->dice, shape, squares / 2));
    const double log_odds = 2 * (shape - power) * log(proposal / deviation) +
                            (deviation * deviation - proposal * proposal) /
                                (2 * pool->prior_deviation * pool->prior_deviation);
    const bool accepted = log(quern_random_uniform(&strip->dice->random)) < log_odds;
    return accepted && proposal >= LEAST_DEVIATION ? proposal : deviation;
}

/* Draws a factor by which the deviation and the weights grow together. Weights that the rows say
 * little about would otherwise hold their deviation in place (Yu and Meng's interweaving). */
static double common_growth(const struct strip *strip, const struct pool *pool,
                            const struct column_sums *sums, double deviation)
{
    const float *precisions = strip->prior->precisions + strip->first;
    double pull = 0, mass = deviation * deviation / (pool->prior_deviation * pool->prior_deviation);
    for (size_t k = pool->first; k < pool->end; k++) {
        pull += precisions[k] * (sums->part_residuals[k] + sums->part_squares[k]);
        mass += precisions[k] * sums->part_squares[k];
    }
    const double growth = pull / mass + *quern_dice_normals(strip->dice, 1) / sqrt(mass);
    return fabs(growth) * deviation >= LEAST_DEVIATION ? growth : 1;
}

/* Leaves minus the part of inputs [first, end) in `parts`. */
static void find_part(const struct strip *strip, uint64_t first, uint64_t end, float *parts,
                      struct column_sums *sums)
{
    const size_t floats = (size_t)strip->prior->count * STRIP;
    memset(parts, 0, floats * sizeof *parts);
    for (uint64_t input = first; input < end; input++) {
        const struct quern_input_column column = column_of(strip, input);
        strip->dice->kernels->subtract(&column, strip->weights + input * STRIP, parts);
    }
    for (size_t at = 0; at < floats; at += STRIP)
        for (size_t k = 0; k < STRIP; k++) {
            sums->part_squares[k] += parts[at + k] * parts[at + k];
            sums->part_residuals[k] -= parts[at + k] * strip->residuals[at + k];
        }
}

static void draw_column_precisions(const struct strip *strip, uint64_t first, uint64_t end,
                                   struct column_sums *sums, float *precisions)
{
    const struct quern_prior *prior = strip->prior;
    const size_t factors = quern_min(prior->rank - quern_min(prior->rank, strip->first), STRIP);
    const size_t bias = strip->first + STRIP == prior->width ? STRIP - 1 : STRIP;
    const struct pool pools[2] = {{0, factors, COLUMN_DEVIATIONS[0]},
                                  {bias, STRIP, COLUMN_DEVIATIONS[1]}};
    float *parts = prior->parts + strip->first * prior->count, gains[STRIP] = {0};
    find_part(strip, first, end, parts, sums);
    for (const struct pool *pool = pools; pool < pools + 2; pool++) {
        if (pool->first == pool->end) continue;
        const double deviation =
            deviation_for_weights(strip, pool, sums, 1 / sqrtf(precisions[pool->first]));
        const double growth = common_growth(strip, pool, sums, deviation);
        for (size_t k = pool->first; k < pool->end; k++) {
            precisions[k] = (float)pow(growth * deviation, -2);
            gains[k] = (float)growth - 1;
        }
    }
    for (size_t at = first * STRIP; at < end * STRIP; at += STRIP)
        for (size_t k = 0; k < STRIP; k++)
            strip->weights[at + k] *= 1 + gains[k];
    for (size_t at = 0; at < (size_t)prior->count * STRIP; at += STRIP)
        for (size_t k = 0; k < STRIP; k++)
            strip->residuals[at + k] += gains[k] * parts[at + k];
}

/* Draws the group that starts at `input`, and returns where the next one does. */
static uint64_t draw_group(const struct strip *strip, uint64_t input)
{
    const struct quern_prior *prior = strip->prior;
    const uint32_t group = group_of(prior, input);
    float *precisions = prior->group_precisions + group * prior->width + strip->first;
    const uint64_t first = input;
    struct column_sums sums = {0};
    for (; input < prior->inputs && group_of(prior, input) == group; input++)
        sums.members += draw_weights(strip, input, precisions, sums.squares);
    if (group == QUERN_INPUT_CONSTANT || sums.members == 0 || strip->manner->holds_variances)
        return input;
    if (group >= QUERN_OWN_INPUTS && group < prior->groups - 1) {
        draw_column_precisions(strip, first, input, &sums, precisions);
        return input;
    }
    for (size_t k = 0; k < STRIP; k++)
        precisions[k] = (float)quern_dice_gamma(strip->dice, 1 + sums.members / 2,
                                                GROUP_RATE + sums.squares[k] / 2);
    return input;
}

void quern_prior_draw(const struct quern_prior *prior, const float *rows,
                      const struct quern_manner *manner, size_t index, struct quern_dice *dice)
{
    const size_t first = index * STRIP;
    const struct strip strip = {.prior = prior,
                                .rows = rows,
                                .manner = manner,
                                .dice = dice,
                                .first = first,
                                .residuals = prior->means + first * prior->count,
                                .weights = prior->weights + first * prior->inputs,
                                .roots = prior->scales + 2 * index * prior->count,
                                .paired_scales = prior->scales + (2 * index + 1) * prior->count};
    take_residuals(&strip);
    for (uint64_t input = 0; input < prior->inputs;)
        input = draw_group(&strip, input);
    restore_means(&strip);
}
