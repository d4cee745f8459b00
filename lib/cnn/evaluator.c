/* Making an evaluator, and its outputs, loss and gradient. */
#include "cnn/evaluator.h"

#include "base/alloc.h"
#include "base/machine.h"
#include "base/options.h"
#include "base/sizes.h"
#include "cnn/loss.h"

#include <math.h>
#include <string.h>

static const quern_evaluator_options defaults = {.size = sizeof defaults,
                                                 .memory = QUERN_NETWORK_DEFAULT_MEMORY};

void quern_evaluator_options_init(quern_evaluator_options *options, size_t size)
{
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static quern_status set_up(quern_evaluator *evaluator, const quern_evaluator_options *given,
                           quern_error *err)
{
    const struct quern_shape *shape = &evaluator->network->shape;
    quern_evaluator_options *options = &evaluator->options;
    size_t lanes;
    *options = defaults;
    QUERN_CHECK(quern_struct_load(options, sizeof *options, given, err));
    if ((unsigned)options->loss > QUERN_NETWORK_LOSS_CROSS_ENTROPY)
        return QUERN_FAIL(err, QUERN_EINVAL, "the loss is unknown");
    if ((unsigned)options->products > QUERN_PRODUCTS_RECOMPUTED)
        return QUERN_FAIL(err, QUERN_EINVAL, "the kind of products is unknown");
    if (!options->loss) options->loss = evaluator->network->run.loss;
    evaluator->engine =
        shape->info.precision == QUERN_PRECISION_F32 ? &quern_engine_f32 : &quern_engine_f64;
    evaluator->kernels = evaluator->engine->kernels(quern_isa_select(), &lanes);
    QUERN_CHECK(quern_network_plan_make(&evaluator->plan, shape, lanes, err));
    QUERN_CHECK(quern_workers_create(options->threads, 0, &evaluator->workers, err));
    return QUERN_NEW(evaluator->lanes, quern_workers_count(evaluator->workers), err);
}

quern_status quern_evaluator_create(const quern_network *network,
                                    const quern_evaluator_options *options, quern_evaluator **out,
                                    quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(*out, 1, err));
    (*out)->network = network;
    quern_status st = set_up(*out, options, err);
    if (st != QUERN_OK) {
        quern_evaluator_free(*out);
        *out = NULL;
    }
    return st;
}

static void release_snapshot(struct quern_snapshot *snapshot)
{
    quern_free(snapshot->packed);
    quern_free(snapshot->mean);
}

void quern_evaluator_free(quern_evaluator *evaluator)
{
    if (!evaluator) return;
    for (unsigned t = 0; evaluator->lanes && t < quern_workers_count(evaluator->workers); t++)
        quern_free(evaluator->lanes[t].memory);
    quern_free(evaluator->lanes);
    quern_workers_free(evaluator->workers);
    quern_network_plan_release(&evaluator->plan);
    release_snapshot(&evaluator->current);
    release_snapshot(&evaluator->linear.snapshot);
    quern_free(evaluator->linear.records);
    quern_free(evaluator->direction);
    quern_free(evaluator);
}

quern_network_loss quern_evaluator_chosen_loss(const quern_evaluator *evaluator)
{
    return evaluator->options.loss ? evaluator->options.loss : QUERN_NETWORK_LOSS_SQUARED;
}

quern_status quern_evaluator_pack(const quern_evaluator *evaluator, const double *flat,
                                  bool forward, void **packed, quern_error *err)
{
    const struct quern_network_plan *plan = &evaluator->plan;
    if (!*packed) {
        *packed = quern_alloc_aligned(plan->packed_values, plan->value_bytes, err);
        if (!*packed) return QUERN_ENOMEM;
        memset(*packed, 0, plan->packed_values * plan->value_bytes);
    }
    uint64_t mode = quern_float_mode_enter();
    evaluator->engine->pack(plan, flat, forward, *packed);
    quern_float_mode_restore(mode);
    return QUERN_OK;
}

static quern_status take_snapshot(const quern_evaluator *evaluator, struct quern_snapshot *snapshot,
                                  quern_error *err)
{
    const quern_network *network = evaluator->network;
    size_t pixels = quern_network_pixels(network);
    if (snapshot->revision == network->revision) return QUERN_OK;
    if (!snapshot->mean) QUERN_CHECK(QUERN_NEW(snapshot->mean, pixels, err));
    QUERN_CHECK(quern_evaluator_pack(evaluator, network->weights, true, &snapshot->packed, err));
    memcpy(snapshot->mean, network->mean, pixels * sizeof(double));
    snapshot->scale = network->scale;
    snapshot->revision = network->revision;
    return QUERN_OK;
}

quern_status quern_sweep_prepare(struct quern_sweep *sweep, quern_evaluator *evaluator,
                                 const quern_samples *samples, bool answers,
                                 struct quern_source *source, struct quern_snapshot *snapshot,
                                 quern_error *err)
{
    QUERN_CHECK(quern_source_open(source, samples, evaluator->network, answers, err));
    sweep->evaluator = evaluator;
    sweep->source = source;
    sweep->snapshot = snapshot;
    sweep->count = source->samples.count;
    return take_snapshot(evaluator, snapshot, err);
}

/* ---- Outputs ---- */

struct predictions {
    double *outputs;
    int64_t *labels;
};

static quern_status predict_group(const struct quern_sweep *sweep, struct quern_lane *lane,
                                  uint64_t first, quern_error *err)
{
    const struct predictions *out = sweep->context;
    const quern_network *network = sweep->evaluator->network;
    size_t outputs = network->shape.info.outputs;
    (void)err;
    for (size_t i = 0; i < lane->pass.count; i++) {
        double *z = out->outputs ? out->outputs + (first + i) * outputs : lane->z;
        sweep->evaluator->engine->read_outputs(&lane->pass, i, z);
        size_t best = quern_first_largest(z, outputs);
        if (out->labels)
            out->labels[first + i] = network->labelled ? network->labels[best] : (int64_t)best;
    }
    return QUERN_OK;
}

quern_status quern_evaluator_predict(quern_evaluator *evaluator, const quern_samples *samples,
                                     double *outputs, int64_t *labels, quern_error *err)
{
    struct predictions out;
    struct quern_source source;
    struct quern_sweep sweep = {.phase = "predicting", .visit = predict_group, .context = &out};
    out.outputs = outputs;
    out.labels = labels;
    QUERN_CHECK(
        quern_sweep_prepare(&sweep, evaluator, samples, false, &source, &evaluator->current, err));
    return quern_sweep_run(&sweep, err);
}

/* ---- Loss and gradient ---- */

/* Whether the targets name one class among several, as Keras's to_categorical writes labels. */
static bool is_one_hot(const double *targets, size_t count)
{
    size_t ones = 0, zeros = 0;
    for (size_t k = 0; k < count; k++) {
        ones += targets[k] == 1;
        zeros += targets[k] == 0;
    }
    return ones == 1 && zeros > 0 && ones + zeros == count;
}

quern_status quern_sweep_score(const struct quern_sweep *sweep, struct quern_lane *lane,
                               uint64_t first, size_t sample, quern_error *err)
{
    const quern_evaluator *evaluator = sweep->evaluator;
    size_t outputs = evaluator->plan.outputs;
    QUERN_CHECK(quern_source_targets(sweep->source, first + sample, evaluator->network,
                                     lane->targets, lane->u, err));
    evaluator->engine->read_outputs(&lane->pass, sample, lane->z);
    lane->correct += lane->u[quern_first_largest(lane->z, outputs)] == 1;
    lane->one_hot += is_one_hot(lane->u, outputs);
    lane->loss += quern_output_loss(evaluator->options.loss, lane->z, lane->u, outputs);
    return QUERN_OK;
}

static quern_status score_group(const struct quern_sweep *sweep, struct quern_lane *lane,
                                uint64_t first, quern_error *err)
{
    const struct quern_engine *engine = sweep->evaluator->engine;
    for (size_t i = 0; i < lane->pass.count; i++) {
        QUERN_CHECK(quern_sweep_score(sweep, lane, first, i, err));
        if (sweep->gradient) engine->seed(&lane->pass, i, lane->z);
    }
    if (sweep->gradient) engine->backward(&lane->pass);
    return QUERN_OK;
}

quern_status quern_evaluator_loss(quern_evaluator *evaluator, const quern_samples *samples,
                                  double *loss, double *accuracy, double *gradient,
                                  quern_error *err)
{
    struct quern_source source;
    struct quern_sweep sweep = {.phase = "evaluating",
                                .listing = gradient ? QUERN_LIST_ALL : QUERN_LIST_NONE,
                                .visit = score_group};
    QUERN_CHECK(
        quern_sweep_prepare(&sweep, evaluator, samples, true, &source, &evaluator->current, err));
    double count = (double)sweep.count;
    sweep.gradient = gradient;
    sweep.factor = 1 / count;
    QUERN_CHECK(quern_sweep_run(&sweep, err));
    if (loss) *loss = sweep.loss / count;
    bool classified = source.labelled || sweep.one_hot == sweep.count;
    if (accuracy) *accuracy = classified ? (double)sweep.correct / count : (double)NAN;
    return QUERN_OK;
}

/* ---- The norm of each sample's gradient ---- */

/* Divides `values` by a power of two near their largest magnitude, and returns it. */
static double normalize(double *values, size_t count)
{
    double largest = 0;
    for (size_t k = 0; k < count; k++)
        largest = fmax(largest, fabs(values[k]));
    if (!isnormal(largest)) return 1;
    double unit = ldexp(1, ilogb(largest));
    for (size_t k = 0; k < count; k++)
        values[k] /= unit;
    return unit;
}

static quern_status measure_group(const struct quern_sweep *sweep, struct quern_lane *lane,
                                  uint64_t first, quern_error *err)
{
    const struct quern_engine *engine = sweep->evaluator->engine;
    double *norms = (double *)sweep->context + first;
    for (size_t i = 0; i < lane->pass.count; i++) {
        QUERN_CHECK(quern_sweep_score(sweep, lane, first, i, err));
        /* The gradient of a sample that is fitted well would vanish when squared. */
        norms[i] = normalize(lane->z, lane->pass.plan->outputs);
        engine->seed(&lane->pass, i, lane->z);
    }
    engine->chain(&lane->pass);
    for (size_t i = 0; i < lane->pass.count; i++)
        norms[i] *= sqrt(engine->gradient_square(&lane->pass, i));
    return QUERN_OK;
}

quern_status quern_evaluator_gradient_norms(quern_evaluator *evaluator,
                                            const quern_samples *samples, double *norms,
                                            quern_error *err)
{
    struct quern_source source;
    struct quern_sweep sweep = {
        .phase = "differentiating", .listing = QUERN_LIST_ALL, .visit = measure_group};
    sweep.context = norms;
    QUERN_CHECK(
        quern_sweep_prepare(&sweep, evaluator, samples, true, &source, &evaluator->current, err));
    return quern_sweep_run(&sweep, err);
}
