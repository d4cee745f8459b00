#include "solvers/gibbs/row.h"

#include <string.h>

enum { STRIP = QUERN_STRIP };

/* Tightness and squared clarity have gamma priors with a mean of 1, and these degrees of freedom.
 */
static const double TIGHTNESS_FREEDOM = 8, CLARITY_FREEDOM = 16;

static void carve_space(struct quern_row_space *space, size_t width, size_t longest,
                        struct quern_carver *carver)
{
    space->scratch = quern_carve(carver, quern_posterior_scratch(width));
    space->normals = quern_carve(carver, width + QUERN_FEW_RATINGS);
    space->prior_mean = quern_carve(carver, width);
    space->prior_deviation = quern_carve(carver, width);
    space->mean = quern_carve(carver, width);
    space->noise = quern_carve(carver, width);
    space->targets = quern_carve(carver, longest);
    space->roots = quern_carve(carver, longest);
    space->errors = quern_carve(carver, longest);
    space->pulls = quern_carve(carver, longest);
    space->masses = quern_carve(carver, longest);
}

quern_status quern_row_space_init(struct quern_row_space *space, size_t width, size_t longest,
                                  quern_error *err)
{
    struct quern_carver carver = {0};
    carve_space(space, width, longest, &carver);
    QUERN_CHECK(quern_carver_fill(&carver, &space->block, err));
    carve_space(space, width, longest, &carver);
    return QUERN_OK;
}

/* One row while it is drawn. */
struct row {
    const struct quern_chain *chain;
    const struct quern_chain_side *own, *other;
    const struct quern_manner *manner;
    const struct quern_row_space *space;
    struct quern_dice *dice;
    uint32_t index;
    struct quern_csr_row rated;
    const uint32_t *periods; /* of each rating, or NULL */
    float *drawn;
    struct quern_row_sums *sums;
};

static float total(const float sums[STRIP])
{
    float quarters[4] = {0};
    for (size_t k = 0; k < STRIP; k += 4)
        for (size_t i = 0; i < 4; i++)
            quarters[i] += sums[k + i];
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

static void set_prior(const struct row *row)
{
    const struct quern_prior *prior = &row->own->prior;
    const float scale = 1 / sqrtf(prior->tightness[row->index]);
    quern_prior_mean(prior, row->index, row->space->prior_mean);
    memset(row->space->prior_mean + row->chain->rank, 0,
           (prior->width - 1 - row->chain->rank) * sizeof(float));
    row->chain->row_kernels->blend(scale, row->own->deviations, 0, row->own->deviations,
                                   prior->width, row->space->prior_deviation);
}

static void set_ratings(const struct row *row)
{
    const float root = row->own->clarity[row->index] / sqrtf(row->chain->variances[QUERN_OF_NOISE]);
    const float *clarity = row->other->clarity, *biases = row->chain->period_biases;
    const struct quern_csr_row rated = row->rated;
    float *roots = row->space->roots, *targets = row->space->targets;
    for (size_t t = 0; t < rated.count; t++)
        roots[t] = root * clarity[rated.others[t]];
    for (size_t t = 0; row->periods && t < rated.count; t++)
        targets[t] = rated.values[t] - biases[row->periods[t]];
}

static void draw_factors(const struct row *row)
{
    const struct quern_row_space *space = row->space;
    const struct quern_row_kernels *kernels = row->chain->row_kernels;
    const size_t width = row->chain->width;
    const struct quern_row_evidence evidence = {.width = width,
                                                .count = row->rated.count,
                                                .fixed = row->other->rows,
                                                .others = row->rated.others,
                                                .targets = row->periods ? space->targets
                                                                        : row->rated.values,
                                                .roots = space->roots,
                                                .prior_mean = space->prior_mean,
                                                .prior_deviation = space->prior_deviation};
    for (size_t k = 0; k < width + QUERN_FEW_RATINGS; k += STRIP)
        memcpy(space->normals + k, quern_dice_normals(row->dice, STRIP), STRIP * sizeof(float));
    row->chain->kernels->posterior(&evidence, space->normals, space->scratch, space->mean,
                                   space->noise);
    const float lean = row->manner->lean, share = row->manner->share;
    kernels->blend(-lean, row->drawn, 1 + lean, space->mean, width, row->drawn);
    kernels->blend(1, row->drawn, sqrtf(1 - lean * lean), space->noise, width, row->drawn);

    /* The conditional mean has the draw's expectation, and less variance. */
    float *average = row->own->mean_rows + row->index * width;
    space->mean[width - 1] += kernels->dot(space->mean, row->other->centre, width);
    kernels->blend(1 - share, average, share, space->mean, width, average);
}

/* The draw's noise, as it would show in the score of a typical pair. */
static void measure_doubt(const struct row *row)
{
    const size_t width = row->chain->width;
    const float *noise = row->space->noise, *scatter = row->other->scatter;
    const float shift =
        noise[width - 1] + row->chain->row_kernels->dot(noise, row->other->centre, width);
    float squares[STRIP] = {0};
    for (size_t first = 0; first < width; first += STRIP)
        for (size_t k = 0; k < STRIP; k++)
            squares[k] += noise[first + k] * noise[first + k] * scatter[first + k];
    quern_average(&row->own->mean_doubt[row->index], shift * shift + total(squares), row->manner);
}

static void add_moments(const struct row *row)
{
    const size_t width = row->chain->width;
    const float count = (float)row->rated.count;
    for (size_t first = 0; first < width; first += STRIP) {
        float *sums = row->sums->moments + first, *squares = sums + width, drawn[STRIP];
        memcpy(drawn, row->drawn + first, sizeof drawn);
        for (size_t k = 0; k < STRIP; k++)
            sums[k] += count * drawn[k];
        for (size_t k = 0; k < STRIP; k++)
            squares[k] += count * drawn[k] * drawn[k];
    }
}

static void draw_tightness(const struct row *row)
{
    const float *precisions = row->own->prior.precisions, *mean = row->space->prior_mean;
    float squares[STRIP] = {0};
    for (size_t first = 0; first < row->chain->width; first += STRIP)
        for (size_t k = 0; k < STRIP; k++) {
            const float miss = row->drawn[first + k] - mean[first + k];
            squares[k] += precisions[first + k] * miss * miss;
        }
    row->own->prior.tightness[row->index] =
        (float)quern_dice_gamma(row->dice, (TIGHTNESS_FREEDOM + row->chain->rank + 1) / 2,
                                (TIGHTNESS_FREEDOM + total(squares)) / 2);
}

/* What the rows miss of each rating, before the periods' biases. */
static void take_errors(const struct row *row)
{
    const size_t width = row->chain->width;
    const struct quern_csr_row rated = row->rated;
    const struct quern_picked others = {row->other->rows, width, width, rated.others, rated.count};
    const float bias = row->drawn[width - 1];
    float *query = row->space->noise, *errors = row->space->errors;
    memcpy(query, row->drawn, width * sizeof *query);
    query[width - 1] = 1;
    row->chain->row_kernels->dots(&others, query, errors);
    for (size_t t = 0; t < rated.count; t++)
        errors[t] = rated.values[t] - bias - errors[t];
}

/* Draws the bias of a day with its sittings summed out, and then theirs. Its `count` periods start
 * at `period`, and each has a sum of weighted errors and a sum of weights. */
static void draw_day(const struct row *row, uint64_t period, size_t count, const float *pulls,
                     const float *masses)
{
    const struct quern_chain *chain = row->chain;
    const float of_sittings = chain->variances[QUERN_OF_SITTINGS];
    float pull = 0, mass = 1 / chain->variances[QUERN_OF_DAYS];
    for (size_t i = 0; i < count; i++) {
        const float left = 1 / (1 + masses[i] * of_sittings);
        pull += pulls[i] * left;
        mass += masses[i] * left;
    }
    const float mean = pull / mass, day = mean + *quern_dice_normals(row->dice, 1) / sqrtf(mass);
    row->sums->squares[QUERN_OF_DAYS] += day * day;
    for (size_t i = 0; i < count; i++, period++) {
        const float variance = of_sittings / (1 + masses[i] * of_sittings);
        const float sitting = (pulls[i] - masses[i] * day) * variance +
                              sqrtf(variance) * *quern_dice_normals(row->dice, 1);
        row->sums->squares[QUERN_OF_SITTINGS] += sitting * sitting;
        chain->period_biases[period] = day + sitting;
        quern_average(&chain->mean_period_biases[2 * period],
                      mean + (pulls[i] - masses[i] * mean) * variance, row->manner);
        quern_average(&chain->mean_period_biases[2 * period + 1], mean, row->manner);
    }
}

static void draw_periods(const struct row *row)
{
    const struct quern_periods *periods = &row->chain->periods;
    const uint64_t start = periods->starts[row->index];
    const size_t count = periods->starts[row->index + 1] - start;
    const int32_t *sittings = periods->sittings + start;
    const float *roots = row->space->roots;
    float *pulls = row->space->pulls, *masses = row->space->masses;
    memset(pulls, 0, count * sizeof *pulls);
    memset(masses, 0, count * sizeof *masses);
    for (size_t t = 0; t < row->rated.count; t++) {
        const float weight = roots[t] * roots[t];
        masses[row->periods[t] - start] += weight;
        pulls[row->periods[t] - start] += weight * row->space->errors[t];
    }
    for (size_t first = 0, end = 1; first < count; end++) {
        if (end < count && quern_day_of(sittings[end]) == quern_day_of(sittings[first])) continue;
        draw_day(row, start + first, end - first, pulls + first, masses + first);
        first = end;
    }
}

static void draw_clarity(const struct row *row)
{
    const size_t count = row->rated.count;
    const float *roots = row->space->roots, *biases = row->chain->period_biases;
    float *errors = row->space->errors, *clarity = &row->own->clarity[row->index];
    for (size_t t = 0; row->periods && t < count; t++)
        errors[t] -= biases[row->periods[t]];
    row->sums->errors += row->chain->row_kernels->dot(errors, errors, count);
    for (size_t t = 0; t < count; t++)
        errors[t] *= roots[t];
    const double weighted =
        row->chain->row_kernels->dot(errors, errors, count) / (*clarity * *clarity);
    const double shape = (CLARITY_FREEDOM + (double)count) / 2;
    const double rate = (CLARITY_FREEDOM + weighted) / 2;
    if (!row->manner->holds_variances)
        *clarity = sqrtf((float)quern_dice_gamma(row->dice, shape, rate));
    quern_average(&row->own->mean_noise[row->index], (float)(rate / (shape - 1)), row->manner);
    row->sums->squares[QUERN_OF_NOISE] +=
        weighted * *clarity * *clarity * row->chain->variances[QUERN_OF_NOISE];
}

void quern_row_draw(const struct quern_row_draw *draw, uint32_t index, struct quern_row_sums *sums)
{
    const struct quern_chain *chain = draw->chain;
    const struct quern_chain_side *own = &chain->sides[draw->side];
    const uint32_t *places = chain->periods.places[draw->side];
    const uint64_t start = own->ratings.starts[index];
    const struct row row = {.chain = chain,
                            .own = own,
                            .other = &chain->sides[!draw->side],
                            .manner = draw->manner,
                            .space = draw->space,
                            .dice = draw->dice,
                            .index = index,
                            .rated = {own->ratings.lengths[index], own->ratings.others + start,
                                      own->ratings.values + start},
                            .periods = places ? places + start : NULL,
                            .drawn = own->rows + index * chain->width,
                            .sums = sums};
    set_prior(&row);
    set_ratings(&row);
    draw_factors(&row);
    measure_doubt(&row);
    add_moments(&row);
    if (!draw->manner->holds_variances) draw_tightness(&row);
    take_errors(&row);
    if (places && draw->side == QUERN_USERS) draw_periods(&row);
    draw_clarity(&row);
}
