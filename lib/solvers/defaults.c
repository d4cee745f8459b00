#include "solvers/defaults.h"

#include "base/sizes.h"
#include "solvers/biases.h"

#include <math.h>

enum { DEFAULT_RANK = 64 };

double quern_rounded(double value)
{
    if (value == 0) return 0;
    const double digits = 2 - floor(log10(fabs(value))), power = pow(10, fabs(digits));
    return digits > 0 ? round(value * power) / power : round(value / power) * power;
}

void quern_settle_epochs(const struct quern_problem *problem, quern_train_options *options,
                         double least, double most)
{
    quern_settle_integer(&options->epochs,
                         (int32_t)fmax(least, fmin(40e6 / (double)problem->info->count, most)));
}

/* Whether the file will not stay in memory. Solving for the items' biases jumps all over it. */
static bool is_too_large(const struct quern_problem *problem)
{
    return quern_require_memory(quern_mul(2, problem->data.ratings->file->size), "the file",
                                NULL) != QUERN_OK;
}

quern_status quern_defaults_for_values(const struct quern_problem *problem,
                                       quern_train_options *options, double growth,
                                       quern_error *err)
{
    enum { STUDIED_RATINGS = 250000, MANY_RATINGS = 2000000 };
    const quern_ratings_info *info = problem->info;
    const struct quern_units *units = &problem->units;
    const uint64_t blocks =
        quern_div_up((uint64_t)STUDIED_RATINGS * info->user_blocks, info->count);
    struct quern_bias_evidence evidence;
    QUERN_CHECK(quern_biases_study(problem, (uint32_t)quern_min(blocks, info->user_blocks),
                                   &evidence, err));
    if (options->drop_pages || is_too_large(problem))
        quern_settle_integer(&options->bias_rounds, 0);
    quern_settle_integer(&options->bias_rounds, info->count > MANY_RATINGS ? 1 : 4);
    quern_settle_integer(&options->rank, DEFAULT_RANK);

    const double penalty =
        units->curvature * fmax(evidence.noise, 0.1) * quern_freedom(options) * growth;
    /* Where factors must supply the mean, shrinking a rare id's would drag its scores to 0. */
    const bool plain_product = units->mean == 0 && (options->nonnegative || options->no_mean) &&
                               !units->binary && info->mean > 0;
    for (int side = 0; side < 2; side++) {
        quern_settle_real(
            &options->l2[side],
            quern_rounded((plain_product && options->nonnegative ? 0.12 : 0.032) * penalty));
        quern_settle_real(&options->shrink[side],
                          quern_rounded((plain_product ? 0.4 : 4.7) * penalty));
        quern_settle_real(&options->bias_shrink[side],
                          quern_rounded(units->curvature * evidence.shrink[side]));
    }
    if (plain_product && options->rank > 0) /* so that scores start at the mean */
        quern_settle_real(&options->deviation,
                          quern_rounded(sqrt(info->mean / units->scale / (3.0 * options->rank))));
    return QUERN_OK;
}

quern_status quern_choose_defaults(const struct quern_solver_table *solver,
                                   const struct quern_problem *problem,
                                   quern_train_options *options, quern_error *err)
{
    QUERN_CHECK(solver->choose_defaults(problem, options, err));
    quern_settle_integer(&options->rank, DEFAULT_RANK);
    for (int side = 0; side < 2; side++) {
        quern_settle_real(&options->shrink[side], 0);
        quern_settle_real(&options->l1[side], 0);
        quern_settle_real(&options->bias_l2[side], 0);
        quern_settle_real(&options->bias_shrink[side], 0);
    }
    quern_settle_real(&options->confidence, 0);
    quern_settle_real(&options->rival_skew, 0);
    quern_settle_integer(&options->bias_rounds, 0);
    quern_settle_real(&options->deviation, quern_rounded(0.16 / sqrt(fmax(options->rank, 1))));
    /* A falling step gains most at the end, so a pause in the middle is no reason to stop. */
    quern_settle_integer(&options->patience, (int32_t)fmax(3, options->epochs / 4.0));
    return QUERN_OK;
}
