/* Sharing groups of samples among an evaluator's threads, and summing what they find. */
#include "base/alloc.h"
#include "base/machine.h"
#include "base/sizes.h"
#include "cnn/evaluator.h"
#include "kernels/gemm.h"

#include <string.h>

enum {
    /* Samples summed in the network's precision before the sum moves to doubles. */
    DRAIN_SAMPLES = 256,
    SUM_SLICE = 1 << 15
};

struct schedule {
    const struct quern_sweep *sweep;
    uint64_t group, groups;
    unsigned lanes; /* that have work */
};

size_t quern_sample_record_bytes(const struct quern_network_plan *plan, bool stored)
{
    return quern_add(plan->record_bytes, stored ? plan->jacobian_bytes : 0);
}

/* ---- Scratch memory ---- */

/* Hands out parts of a block or, while `memory` is NULL, only adds up their sizes. */
struct carver {
    unsigned char *memory;
    uint64_t bytes;
};

static void *carve(struct carver *carver, uint64_t count, size_t size)
{
    void *part = carver->memory ? carver->memory + carver->bytes : NULL;
    carver->bytes = quern_add(carver->bytes, quern_round_up(quern_mul(count, size), 64));
    return part;
}

/* Points the lane's arrays into its memory, and returns how many bytes they take. */
static uint64_t carve_lane(const quern_evaluator *evaluator, struct quern_lane *lane,
                           enum quern_scratch scratch)
{
    const struct quern_network_plan *plan = &evaluator->plan;
    struct quern_pass *pass = &lane->pass;
    struct carver carver = {lane->memory, 0};
    size_t value = plan->value_bytes;
    lane->records = carve(&carver, plan->group, plan->record_bytes);
    lane->image = carve(&carver, quern_network_pixels(evaluator->network), sizeof(double));
    lane->z = carve(&carver, plan->outputs, sizeof(double));
    lane->u = carve(&carver, plan->outputs, sizeof(double));
    lane->targets = carve(&carver, plan->outputs, sizeof(float));
    lane->gradient = carve(&carver, plan->shape->info.parameters, sizeof(double));
    pass->cells = carve(&carver, plan->group * plan->cell_values, value);
    pass->sums = carve(&carver, plan->band_values, value);
    pass->points = carve(&carver, plan->point_values, value);
    pass->slots = carve(&carver, plan->slot_values, value);
    pass->planes = carve(&carver, QUERN_PLANES * plan->plane, value);
    pass->gradient = carve(&carver, plan->gradient_values, value);
    pass->cursors = carve(&carver, plan->area + 1, sizeof(uint32_t));
    if (scratch >= QUERN_SCRATCH_LAYER_JACOBIANS)
        pass->jacobians = carve(&carver, plan->jacobian_bytes, 1);
    if (scratch >= QUERN_SCRATCH_FULL_JACOBIAN) {
        pass->patches = carve(&carver, plan->patch_values, value);
        pass->factors = carve(&carver, QUERN_PLANES * plan->windows, value);
        pass->rows = carve(&carver, QUERN_PLANES * plan->row, value);
        pass->terms = carve(&carver, plan->windows, sizeof(struct quern_term));
    }
    return carver.bytes;
}

static quern_status equip_lanes(quern_evaluator *evaluator, unsigned count,
                                enum quern_scratch scratch, quern_error *err)
{
    bool checked = false;
    for (struct quern_lane *lane = evaluator->lanes; lane < evaluator->lanes + count; lane++) {
        if (lane->scratch >= scratch) continue;
        quern_free(lane->memory);
        *lane =
            (struct quern_lane){.pass = {.plan = &evaluator->plan, .kernels = evaluator->kernels}};
        uint64_t bytes = carve_lane(evaluator, lane, scratch);
        if (!checked)
            QUERN_CHECK(quern_require_memory(quern_mul(bytes, count),
                                             "running this network on these threads", err));
        checked = true;
        QUERN_CHECK(QUERN_NEW_ALIGNED(lane->memory, bytes, err));
        memset(lane->memory, 0, bytes);
        carve_lane(evaluator, lane, scratch);
        lane->scratch = scratch;
    }
    return QUERN_OK;
}

/* ---- One thread's share ---- */

static quern_status run_group(const struct quern_sweep *sweep, struct quern_lane *lane,
                              uint64_t first, quern_error *err)
{
    const quern_evaluator *evaluator = sweep->evaluator;
    const struct quern_snapshot *snapshot = sweep->snapshot;
    struct quern_pass *pass = &lane->pass;
    pass->records = sweep->records ? sweep->records + first * pass->record_stride : lane->records;
    if (!sweep->filled) {
        for (size_t i = 0; i < pass->count; i++) {
            QUERN_CHECK(quern_source_image(sweep->source, first + i,
                                           quern_network_pixels(evaluator->network),
                                           snapshot->scale, snapshot->mean, lane->image, err));
            evaluator->engine->load(pass, i, lane->image);
        }
        evaluator->engine->forward(pass, sweep->listing);
    }
    return sweep->visit(sweep, lane, first, err);
}

static void start_lane(const struct quern_sweep *sweep, struct quern_lane *lane)
{
    const struct quern_network_plan *plan = &sweep->evaluator->plan;
    lane->pass.weights = sweep->snapshot->packed;
    lane->pass.direction = sweep->evaluator->direction;
    lane->pass.stored = sweep->stored;
    lane->pass.record_stride = quern_sample_record_bytes(plan, sweep->stored);
    lane->loss = 0;
    lane->correct = lane->one_hot = 0;
    if (sweep->gradient) memset(lane->gradient, 0, plan->shape->info.parameters * sizeof(double));
}

static quern_status run_lane(void *context, unsigned worker, quern_error *err)
{
    const struct schedule *schedule = context;
    const struct quern_sweep *sweep = schedule->sweep;
    const quern_evaluator *evaluator = sweep->evaluator;
    struct quern_lane *lane = &evaluator->lanes[worker];
    quern_status st = QUERN_OK;
    if (worker >= schedule->lanes) return QUERN_OK;
    start_lane(sweep, lane);
    uint64_t end = sweep->first + sweep->count, undrained = 0;
    for (uint64_t g = worker; g < schedule->groups; g += schedule->lanes) {
        uint64_t first = sweep->first + g * schedule->group;
        if (worker == 0)
            st = quern_report(evaluator->options.progress, evaluator->options.progress_user,
                              sweep->phase, sweep->total ? sweep->done : first,
                              sweep->total ? sweep->total : sweep->source->samples.count, err);
        uint64_t mode = quern_float_mode_enter();
        lane->pass.count = quern_min(schedule->group, end - first);
        if (st == QUERN_OK) st = run_group(sweep, lane, first, err);
        undrained += lane->pass.count;
        bool last = st != QUERN_OK || quern_workers_failed(evaluator->workers) ||
                    g + schedule->lanes >= schedule->groups;
        /* Also after a failure, so that the next sweep starts from zero. */
        if (sweep->gradient && (last || undrained >= DRAIN_SAMPLES)) {
            evaluator->engine->drain(&lane->pass, lane->gradient);
            undrained = 0;
        }
        quern_float_mode_restore(mode);
        if (last) break;
    }
    return st;
}

/* ---- All of them ---- */

static quern_status sum_slice(void *context, uint64_t slice, unsigned worker, quern_error *err)
{
    const struct schedule *schedule = context;
    const struct quern_sweep *sweep = schedule->sweep;
    const struct quern_lane *lanes = sweep->evaluator->lanes;
    size_t first = slice * SUM_SLICE;
    size_t end = quern_min(first + SUM_SLICE, sweep->evaluator->plan.shape->info.parameters);
    uint64_t mode = quern_float_mode_enter();
    (void)worker;
    (void)err;
    for (unsigned t = 1; t < schedule->lanes; t++)
        for (size_t i = first; i < end; i++)
            lanes[0].gradient[i] += lanes[t].gradient[i];
    for (size_t i = first; i < end; i++)
        sweep->gradient[i] = lanes[0].gradient[i] * sweep->factor;
    quern_float_mode_restore(mode);
    return QUERN_OK;
}

/* Groups of nearly equal size, and as many for each thread. */
static struct schedule make_schedule(const struct quern_sweep *sweep)
{
    uint64_t threads = quern_workers_count(sweep->evaluator->workers);
    uint64_t rounds = quern_div_up(sweep->count, threads * sweep->evaluator->plan.group);
    uint64_t group = quern_div_up(sweep->count, threads * rounds);
    uint64_t groups = quern_div_up(sweep->count, group);
    return (struct schedule){sweep, group, groups, (unsigned)quern_min(threads, groups)};
}

quern_status quern_sweep_run(struct quern_sweep *sweep, quern_error *err)
{
    quern_evaluator *evaluator = sweep->evaluator;
    struct schedule schedule = make_schedule(sweep);
    QUERN_CHECK(equip_lanes(evaluator, schedule.lanes,
                            sweep->scratch ? sweep->scratch : QUERN_SCRATCH_FORWARD, err));
    QUERN_CHECK(quern_gemm_reserve(schedule.lanes, err));
    QUERN_CHECK(quern_workers_run(evaluator->workers, run_lane, &schedule, err));
    uint64_t mode = quern_float_mode_enter();
    for (unsigned t = 0; t < schedule.lanes; t++) {
        sweep->loss += evaluator->lanes[t].loss;
        sweep->correct += evaluator->lanes[t].correct;
        sweep->one_hot += evaluator->lanes[t].one_hot;
    }
    quern_float_mode_restore(mode);
    if (!sweep->gradient) return QUERN_OK;
    uint64_t slices = quern_div_up(evaluator->plan.shape->info.parameters, SUM_SLICE);
    return quern_workers_for(evaluator->workers, slices, sum_slice, &schedule, err);
}
