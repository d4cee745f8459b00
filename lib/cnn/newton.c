/* One iteration of subsampled Newton-CG with Levenberg-Marquardt damping, as in Wang, Tan and Lin,
 * "Newton Methods for Convolutional Neural Networks". */
#include "cnn/train.h"

#include <float.h>
#include <math.h>

enum { MAX_HALVINGS = 30 };

/* A direction d, and the quadratic model of the objective along it. */
struct direction {
    double *d;
    double slope;     /* g . d */
    double curvature; /* d' G d, with the penalty but not the damping */
};

/* The objective at the trial's weights and, if asked, its gradient. */
static quern_status evaluate(struct quern_training *training, bool with_gradient,
                             quern_network_iteration *figures, quern_error *err)
{
    double *gradient = with_gradient ? training->gradient : NULL;
    QUERN_CHECK(quern_evaluator_loss(training->evaluator, &training->samples, &figures->loss,
                                     &figures->accuracy, gradient, err));
    figures->objective = figures->loss + quern_training_penalty(training);
    for (size_t i = 0; gradient && i < training->parameters; i++)
        gradient[i] += training->penalty * training->trial->weights[i];
    return QUERN_OK;
}

static double gradient_norm(const struct quern_training *training)
{
    return sqrt(quern_inner_product(training->gradient, training->gradient, training->parameters));
}

/* Solves (G + damping I) d = -g roughly, by conjugate gradients. */
static quern_status solve(struct quern_training *training, struct direction *direction,
                          uint32_t *steps, quern_error *err)
{
    size_t n = training->parameters;
    const double *g = training->gradient;
    double *d = direction->d, *residual = d + n, *p = residual + n, *product = p + n;
    double damping = training->run.damping, shift = damping + training->penalty;
    for (size_t i = 0; i < n; i++) {
        d[i] = 0;
        p[i] = residual[i] = -g[i];
    }
    double square = quern_inner_product(g, g, n);
    double enough = training->options.cg_tolerance * sqrt(square);
    for (*steps = 0; *steps < training->options.cg_steps && sqrt(square) > enough; ++*steps) {
        QUERN_CHECK(quern_evaluator_gauss_newton(training->evaluator, p, product, err));
        for (size_t i = 0; i < n; i++)
            product[i] += shift * p[i];
        double curvature = quern_inner_product(p, product, n);
        if (!isfinite(curvature) && *steps == 0) return quern_training_diverged(err);
        if (!isfinite(curvature) || curvature <= 0) break;
        double length = square / curvature, before = square;
        for (size_t i = 0; i < n; i++) {
            d[i] += length * p[i];
            residual[i] -= length * product[i];
        }
        square = quern_inner_product(residual, residual, n);
        for (size_t i = 0; i < n; i++)
            p[i] = residual[i] + square / before * p[i];
    }
    /* The residual is -g - (G + damping I) d, which gives d' G d without another product. */
    direction->slope = quern_inner_product(g, d, n);
    direction->curvature = -direction->slope - quern_inner_product(residual, d, n) -
                           damping * quern_inner_product(d, d, n);
    return QUERN_OK;
}

/* Halves the step until the objective falls enough. The whole step nearly always does, so that
 * trial takes the next gradient along. */
static quern_status search_line(struct quern_training *training, const struct direction *direction,
                                quern_network_iteration *figures, quern_error *err)
{
    double *weights = direction->d + training->parameters;
    for (int halvings = 0; halvings <= MAX_HALVINGS; halvings++) {
        figures->step = ldexp(1, -halvings);
        for (size_t i = 0; i < training->parameters; i++)
            weights[i] = training->run.latest[i] + figures->step * direction->d[i];
        if (!quern_network_assign(training->trial, weights)) continue;
        QUERN_CHECK(evaluate(training, halvings == 0, figures, err));
        double change = figures->objective - training->objective;
        double promised = figures->step * direction->slope;
        if (change < 0 && change <= training->options.sufficient_decrease * promised)
            return halvings == 0 ? QUERN_OK : evaluate(training, true, figures, err);
    }
    training->ending = QUERN_NETWORK_NO_STEP;
    return QUERN_OK;
}

static void adapt_damping(struct quern_training *training, const struct direction *direction,
                          quern_network_iteration *figures)
{
    double step = figures->step, *damping = &training->run.damping;
    double predicted = step * direction->slope + step * step * direction->curvature / 2;
    figures->ratio = (figures->objective - training->objective) / predicted;
    if (figures->ratio < 0.25)
        *damping = fmin(*damping * training->options.damping_boost, DBL_MAX);
    else if (figures->ratio >= 0.75)
        *damping *= training->options.damping_drop;
    figures->damping = *damping;
}

quern_status quern_newton_iterate(struct quern_training *training, quern_network_iteration *figures,
                                  quern_error *err)
{
    if (!training->evaluated) {
        QUERN_CHECK(evaluate(training, true, figures, err));
        training->objective = figures->objective;
        training->evaluated = true;
    }
    if (!isfinite(training->objective) || !isfinite(gradient_norm(training)))
        return quern_training_diverged(err);

    quern_samples sample = training->samples;
    sample.count = training->options.sample_size;
    sample.indices = training->order;
    quern_training_draw(training, figures->iteration, sample.count);
    QUERN_CHECK(quern_evaluator_linearize(training->evaluator, &sample, NULL, err));

    struct direction direction = {.d = training->vectors};
    QUERN_CHECK(solve(training, &direction, &figures->cg_steps, err));
    if (!(direction.slope < 0)) training->ending = QUERN_NETWORK_NO_DESCENT;
    if (!training->ending) QUERN_CHECK(search_line(training, &direction, figures, err));
    if (training->ending) return QUERN_OK;

    adapt_damping(training, &direction, figures);
    training->next = training->trial->weights;
    training->objective = figures->objective;
    figures->gradient_norm = gradient_norm(training);
    return QUERN_OK;
}
