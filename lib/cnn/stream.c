/* Streaming the full Jacobian, one layer's or the samples' gradients to a sink in chunks of
 * samples. */
#include "base/alloc.h"
#include "base/sizes.h"
#include "cnn/evaluator.h"

#include <inttypes.h>

/* Each thread's part of a chunk. More would only push it out of the cache before the sink. */
enum { THREAD_BYTES = 4 << 20 };

struct stream {
    enum { LAYER_JACOBIAN, FULL_JACOBIAN, GRADIENTS } kind;
    uint32_t layer;
    uint64_t values; /* of one sample */
    quern_jacobian_fn sink;
    void *user;
    uint64_t sample_bytes;
    unsigned char *chunk;
};

static quern_status write_group(const struct quern_sweep *sweep, struct quern_lane *lane,
                                uint64_t first, quern_error *err)
{
    const struct stream *stream = sweep->context;
    const struct quern_engine *engine = sweep->evaluator->engine;
    (void)err;
    for (size_t i = 0; i < lane->pass.count; i++) {
        void *out = stream->chunk + (first + i - sweep->first) * stream->sample_bytes;
        engine->jacobians(&lane->pass, i, stream->layer);
        if (stream->kind == FULL_JACOBIAN)
            engine->write_jacobian(&lane->pass, i, out);
        else
            engine->write_layer(&lane->pass, i, stream->layer, out);
    }
    return QUERN_OK;
}

static quern_status write_gradients(const struct quern_sweep *sweep, struct quern_lane *lane,
                                    uint64_t first, quern_error *err)
{
    const struct stream *stream = sweep->context;
    const struct quern_engine *engine = sweep->evaluator->engine;
    for (size_t i = 0; i < lane->pass.count; i++) {
        QUERN_CHECK(quern_sweep_score(sweep, lane, first, i, err));
        engine->seed(&lane->pass, i, lane->z);
    }
    engine->chain(&lane->pass);
    for (size_t i = 0; i < lane->pass.count; i++)
        engine->write_gradient(&lane->pass, i,
                               stream->chunk + (first + i - sweep->first) * stream->sample_bytes);
    return QUERN_OK;
}

static uint64_t chunk_samples(const quern_evaluator *evaluator, uint64_t sample_bytes)
{
    uint64_t wanted =
        quern_div_up(THREAD_BYTES, sample_bytes) * quern_workers_count(evaluator->workers);
    return quern_max(quern_min(wanted, evaluator->options.memory / sample_bytes), 1);
}

static quern_status run_stream(quern_evaluator *evaluator, const quern_samples *samples,
                               struct stream *stream, quern_error *err)
{
    const struct quern_network_plan *plan = &evaluator->plan;
    static const enum quern_scratch scratch[] = {[LAYER_JACOBIAN] = QUERN_SCRATCH_LAYER_JACOBIANS,
                                                 [FULL_JACOBIAN] = QUERN_SCRATCH_FULL_JACOBIAN,
                                                 [GRADIENTS] = QUERN_SCRATCH_FORWARD};
    bool gradients = stream->kind == GRADIENTS;
    struct quern_source source;
    struct quern_sweep sweep = {.phase = "differentiating",
                                .scratch = scratch[stream->kind],
                                .listing = gradients ? QUERN_LIST_ALL : QUERN_LIST_POSITIONS,
                                .visit = gradients ? write_gradients : write_group,
                                .context = stream};
    quern_error ignored;
    quern_status st = QUERN_OK;
    QUERN_CHECK(quern_sweep_prepare(&sweep, evaluator, samples, gradients, &source,
                                    &evaluator->current, err));
    stream->sample_bytes = quern_mul(stream->values, plan->value_bytes);
    uint64_t total = sweep.count;
    uint64_t most = quern_min(chunk_samples(evaluator, stream->sample_bytes), total);
    uint64_t bytes = quern_mul(most, stream->sample_bytes);
    QUERN_CHECK(quern_require_memory(bytes, "a chunk of these derivatives", err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(stream->chunk, bytes, err));
    for (; sweep.first < total; sweep.first += sweep.count) {
        sweep.count = quern_min(most, total - sweep.first);
        QUERN_TRY(quern_sweep_run(&sweep, err));
        QUERN_TRY(stream->sink(sweep.first, sweep.count, stream->chunk,
                               sweep.count * stream->sample_bytes, stream->user,
                               err ? err : &ignored));
    }
done:
    quern_free(stream->chunk);
    return st;
}

quern_status quern_evaluator_jacobian(quern_evaluator *evaluator, const quern_samples *samples,
                                      quern_jacobian_fn sink, void *user, quern_error *err)
{
    struct stream stream = {
        FULL_JACOBIAN, 0,
        quern_mul(evaluator->plan.shape->info.parameters, evaluator->plan.outputs), sink, user};
    QUERN_CHECK(quern_network_plan_check_jacobian(&evaluator->plan, false, err));
    return run_stream(evaluator, samples, &stream, err);
}

quern_status quern_evaluator_layer_jacobian(quern_evaluator *evaluator,
                                            const quern_samples *samples, uint32_t layer,
                                            quern_jacobian_fn sink, void *user, quern_error *err)
{
    const quern_layer_info *info = quern_network_layer(evaluator->network, layer);
    if (!info)
        return QUERN_FAIL(err, QUERN_EINVAL, "no such layer: the network has %" PRIu32,
                          evaluator->plan.layer_count);
    uint64_t values = (uint64_t)info->channels * info->height * info->width;
    struct stream stream = {LAYER_JACOBIAN, layer, quern_mul(values, evaluator->plan.outputs), sink,
                            user};
    return run_stream(evaluator, samples, &stream, err);
}

quern_status quern_evaluator_gradients(quern_evaluator *evaluator, const quern_samples *samples,
                                       quern_jacobian_fn sink, void *user, quern_error *err)
{
    struct stream stream = {GRADIENTS, 0, evaluator->plan.shape->info.parameters, sink, user};
    return run_stream(evaluator, samples, &stream, err);
}
