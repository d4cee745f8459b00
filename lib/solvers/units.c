/* How a loss sees the values of the data. */
#include "solvers/problem.h"

#include <math.h>
#include <stdatomic.h>

struct census {
    float threshold;
    atomic_uint_fast64_t positives;
};

static quern_status count_positives(void *context, const struct quern_chunk *chunk, uint64_t index,
                                    unsigned worker, quern_error *err)
{
    (void)index, (void)worker, (void)err;
    struct census *census = context;
    uint64_t positives = 0;
    for (uint32_t k = 0; k < chunk->count; k++)
        positives += chunk->values[k] >= census->threshold;
    atomic_fetch_add(&census->positives, positives);
    return QUERN_OK;
}

static quern_status find_classes(struct quern_problem *problem, const quern_train_options *options,
                                 quern_error *err)
{
    struct quern_units *units = &problem->units;
    const uint64_t count = problem->info->count;
    struct census census = {.threshold = (float)options->threshold};
    QUERN_CHECK(quern_scan_run(&problem->data, "counting classes", count_positives, &census, err));
    const uint64_t positives = atomic_load(&census.positives);
    if ((positives == 0 || positives == count) && !options->from)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "the %s loss needs values on both sides of the threshold, %g, and %s has "
                          "none %s it: set `threshold`, or use `loss=bpr` for one class",
                          quern_loss_name(options->loss), options->threshold,
                          quern_problem_name(problem), positives == 0 ? "at or above" : "below");

    const double share = ((double)positives + 1) / ((double)count + 2);
    const double variance = share * (1 - share);
    const bool logistic = quern_loss_traits(options->loss)->log_odds;
    const double gap = logistic ? 1 / variance : 2; /* between the two targets */
    units->binary = true;
    units->threshold = census.threshold;
    units->targets[0] = (float)(-share * gap);
    units->targets[1] = (float)((1 - share) * gap);
    units->mean = logistic ? log(share / (1 - share)) : 2 * share - 1;
    units->curvature = logistic ? variance : 1;
    units->spread = gap * sqrt(variance);
    return QUERN_OK;
}

quern_status quern_units_find(struct quern_problem *problem, quern_train_options *options,
                              const quern_model_spec *earlier, quern_error *err)
{
    const double least_scale = 1e-35; /* whose inverse is still a float */
    const quern_ratings_info *info = problem->info;
    const quern_loss loss = options->loss;
    const bool binary = quern_loss_is_binary(loss);
    struct quern_units *units = &problem->units;
    *units = (struct quern_units){
        .scale = 1, .min = info->min, .max = info->max, .curvature = 1, .spread = 1};
    if (isnan(options->threshold))
        options->threshold = !binary                      ? 0
                             : info->distinct_values == 2 ? (units->min + units->max) / 2
                                                          : (float)info->mean;
    if (binary) {
        QUERN_CHECK(find_classes(problem, options, err));
    } else if (!quern_loss_ranks(loss)) {
        const double size = info->deviation > 0 ? info->deviation : fabs(info->mean);
        units->mean = info->mean;
        units->scale = size > 0 ? fmax(size, least_scale) : 1;
    }
    /* Non-negative factors alone are a plain product, with no offset. */
    units->data_mean = units->mean;
    if (options->nonnegative && !options->biases && !binary) units->mean = 0;
    if (earlier) {
        units->mean = earlier->mean;
        units->data_mean = earlier->data_mean;
        /* Steps would be far too large for values of quite another size than the model's. */
        const double size = hypot(info->deviation, info->mean - earlier->data_mean);
        const bool outgrown = !binary && !quern_loss_ranks(loss) && size > 3 * earlier->scale;
        units->scale = outgrown ? size : earlier->scale;
    }
    /* Where the data has strays, the earlier model's range may well hold them too. */
    if (earlier && !problem->data.ratings->unclamped) {
        units->min = fmin(units->min, earlier->min);
        units->max = fmax(units->max, earlier->max);
    }
    if (options->no_mean) units->mean = 0;
    if (quern_loss_traits(loss)->positive) units->curvature = units->scale / info->mean;
    return QUERN_OK;
}

double quern_reported_loss(const struct quern_units *units, quern_loss loss, double mean)
{
    return units->scale * (loss == QUERN_LOSS_SQUARED ? sqrt(2 * mean) : mean);
}
