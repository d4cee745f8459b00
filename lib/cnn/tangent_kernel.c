/* The tangent kernel: cutting the samples into blocks that fit the budget, and sharing each pair of
 * blocks among the threads. */
#include "base/alloc.h"
#include "base/machine.h"
#include "base/sizes.h"
#include "cnn/evaluator.h"

#include <string.h>

/* With this many rows in a block, rebuilding them costs a tenth of multiplying them. */
enum { BLOCK_ROWS = 1024 };

struct share {
    struct quern_pairing pairing;
    double *sums; /* [left's rows][right's rows] */
};

struct kernel {
    quern_evaluator *evaluator;
    struct quern_sketch_plan plan;
    struct quern_source sources[2];
    bool symmetric; /* both sides are sources[0] */
    uint64_t counts[2];
    size_t block; /* the most samples in one */
    struct quern_block blocks[2];
    const struct quern_block *right; /* either of those */
    unsigned threads;
    struct share *shares;
    uint32_t *counting;

    /* The result's rows for `band` samples from `first`. Only a band of all can use symmetry. */
    unsigned char *result;
    uint64_t first, band;
    bool mirrored;
    uint64_t pairs, all_pairs; /* of samples, for the progress */
};

/* ---- Memory ---- */

static uint64_t result_bytes(const struct kernel *kernel, uint64_t samples)
{
    uint64_t rows = kernel->plan.rows;
    return quern_mul(quern_mul(samples, kernel->counts[1]),
                     quern_mul(rows * rows, kernel->evaluator->plan.value_bytes));
}

static uint64_t working_bytes(const struct kernel *kernel, uint64_t block)
{
    uint64_t rows = block * kernel->plan.rows, strip = quern_min(block, QUERN_STRIP);
    uint64_t panel = quern_mul(rows, kernel->plan.panel_row * kernel->evaluator->plan.value_bytes);
    uint64_t sums = quern_mul(rows * sizeof(double), rows + strip * (kernel->plan.rows + 1));
    uint64_t share = quern_add(quern_mul(panel, 2), sums);
    return quern_add(quern_mul(2 * block, kernel->plan.bytes), quern_mul(share, kernel->threads));
}

/* Half of the budget is for the work, and half for the result. */
static void choose_sizes(struct kernel *kernel)
{
    uint64_t half = kernel->evaluator->options.memory / 2;
    uint64_t most = quern_max(kernel->counts[0], kernel->counts[1]);
    uint64_t block = quern_min(quern_max(BLOCK_ROWS / kernel->plan.rows, 1), most);
    while (block > 1 && working_bytes(kernel, block) > half)
        block--;
    kernel->block = quern_div_up(most, quern_div_up(most, block));
    kernel->mirrored = kernel->symmetric && result_bytes(kernel, kernel->counts[0]) <= half;
    kernel->band = kernel->mirrored ? kernel->counts[0]
                                    : quern_min(quern_min(kernel->block, kernel->counts[0]),
                                                quern_max(half / result_bytes(kernel, 1), 1));
}

static quern_status allocate_share(const struct kernel *kernel, struct share *share,
                                   quern_error *err)
{
    struct quern_pairing *pairing = &share->pairing;
    size_t rows = kernel->block * kernel->plan.rows, strip = quern_min(kernel->block, QUERN_STRIP);
    pairing->plan = &kernel->plan;
    pairing->counting = kernel->counting;
    for (int side = 0; side < 2; side++) {
        pairing->panels[side] = quern_alloc_aligned(rows * kernel->plan.panel_row,
                                                    kernel->evaluator->plan.value_bytes, err);
        if (!pairing->panels[side]) return QUERN_ENOMEM;
        QUERN_CHECK(QUERN_NEW(pairing->alive[side], rows, err));
    }
    QUERN_CHECK(QUERN_NEW(pairing->inputs, strip * rows, err));
    QUERN_CHECK(QUERN_NEW(pairing->factors, strip * kernel->plan.rows * rows, err));
    return QUERN_NEW(share->sums, rows * rows, err);
}

static quern_status allocate(struct kernel *kernel, quern_error *err)
{
    size_t rows = kernel->block * kernel->plan.rows;
    uint64_t result = result_bytes(kernel, kernel->band);
    QUERN_CHECK(quern_require_memory(quern_add(working_bytes(kernel, kernel->block), result),
                                     "this kernel", err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(kernel->result, result, err));
    for (int side = 0; side < 2; side++)
        QUERN_CHECK(QUERN_NEW_ALIGNED(kernel->blocks[side].sketches,
                                      kernel->block * kernel->plan.bytes, err));
    QUERN_CHECK(QUERN_NEW(kernel->counting, rows, err));
    for (size_t row = 0; row < rows; row++)
        kernel->counting[row] = (uint32_t)row;
    QUERN_CHECK(QUERN_NEW(kernel->shares, kernel->threads, err));
    for (unsigned t = 0; t < kernel->threads; t++)
        QUERN_CHECK(allocate_share(kernel, &kernel->shares[t], err));
    return QUERN_OK;
}

static void release(struct kernel *kernel)
{
    for (unsigned t = 0; kernel->shares && t < kernel->threads; t++) {
        struct quern_pairing *pairing = &kernel->shares[t].pairing;
        for (int side = 0; side < 2; side++) {
            quern_free(pairing->panels[side]);
            quern_free(pairing->alive[side]);
        }
        quern_free(pairing->inputs);
        quern_free(pairing->factors);
        quern_free(kernel->shares[t].sums);
    }
    quern_free(kernel->shares);
    quern_free(kernel->counting);
    quern_free(kernel->blocks[0].sketches);
    quern_free(kernel->blocks[1].sketches);
    quern_free(kernel->result);
    quern_free(kernel);
}

/* ---- Sketching a block ---- */

static quern_status report(const struct kernel *kernel, uint64_t pairs, quern_error *err)
{
    const quern_evaluator_options *options = &kernel->evaluator->options;
    return quern_report(options->progress, options->progress_user, "multiplying",
                        kernel->pairs + pairs, kernel->all_pairs, err);
}

struct sketching {
    const struct kernel *kernel;
    const struct quern_block *block;
};

static quern_status sketch_group(const struct quern_sweep *sweep, struct quern_lane *lane,
                                 uint64_t first, quern_error *err)
{
    const struct sketching *sketching = sweep->context;
    const struct quern_sketch_plan *plan = &sketching->kernel->plan;
    unsigned char *out = sketching->block->sketches + (first - sweep->first) * plan->bytes;
    (void)err;
    for (size_t i = 0; i < lane->pass.count; i++)
        sweep->evaluator->engine->sketch(&lane->pass, i, plan, out + i * plan->bytes);
    return QUERN_OK;
}

static quern_status fill_block(struct kernel *kernel, int side, uint64_t first, uint64_t end,
                               quern_error *err)
{
    struct quern_block *block = &kernel->blocks[side];
    size_t count = quern_min(kernel->block, end - first);
    if (block->first == first && block->count == count) return QUERN_OK;
    block->first = first;
    block->count = count;
    struct sketching sketching = {kernel, block};
    struct quern_sweep sweep = {.evaluator = kernel->evaluator,
                                .phase = "multiplying",
                                .done = kernel->pairs,
                                .total = kernel->all_pairs,
                                .source = &kernel->sources[side],
                                .snapshot = &kernel->evaluator->current,
                                .first = first,
                                .count = count,
                                .scratch = QUERN_SCRATCH_FULL_JACOBIAN,
                                .listing = QUERN_LIST_POSITIONS,
                                .visit = sketch_group,
                                .context = &sketching};
    return quern_sweep_run(&sweep, err);
}

/* ---- A pair of blocks ---- */

static struct quern_pass bare_pass(const struct kernel *kernel)
{
    return (struct quern_pass){.plan = &kernel->evaluator->plan,
                               .kernels = kernel->evaluator->kernels};
}

/* Each slice goes to a fixed thread, so that sums are taken in the same order every time. */
static quern_status add_slices(void *context, unsigned worker, quern_error *err)
{
    const struct kernel *kernel = context;
    const quern_evaluator *evaluator = kernel->evaluator;
    struct share *share = &kernel->shares[worker];
    struct quern_pass pass = bare_pass(kernel);
    size_t pairs = kernel->blocks[0].count * kernel->right->count, turn = 0;
    uint32_t layers = evaluator->plan.shape->info.convolutions;
    share->pairing.left = &kernel->blocks[0];
    share->pairing.right = kernel->right;
    memset(share->sums, 0, pairs * kernel->plan.rows * kernel->plan.rows * sizeof(double));
    for (uint32_t m = 0; m < layers; m++) {
        size_t slice = kernel->plan.layers[m].slice, channels = evaluator->plan.layers[m].channels;
        for (size_t c = 0; slice && c < channels; c += slice) {
            if (turn++ % kernel->threads != worker) continue;
            if (quern_workers_failed(evaluator->workers)) return QUERN_OK;
            if (worker == 0)
                QUERN_CHECK(report(kernel, pairs * (m * channels + c) / (layers * channels), err));
            uint64_t mode = quern_float_mode_enter();
            evaluator->engine->add_slice(&pass, &share->pairing, m, c, share->sums);
            quern_float_mode_restore(mode);
        }
    }
    return QUERN_OK;
}

static void put(const struct kernel *kernel, uint64_t row, uint64_t column, double value)
{
    size_t at = row * kernel->counts[1] * kernel->plan.rows + column;
    if (kernel->evaluator->plan.value_bytes == sizeof(double))
        ((double *)kernel->result)[at] = value;
    else
        ((float *)kernel->result)[at] = (float)value;
}

static quern_status finish_strip(void *context, uint64_t strip, unsigned worker, quern_error *err)
{
    const struct kernel *kernel = context;
    const struct quern_block *left = &kernel->blocks[0];
    struct quern_pass pass = bare_pass(kernel);
    size_t rows = kernel->plan.rows, stride = kernel->right->count * rows;
    size_t first = strip * QUERN_STRIP, count = quern_min(left->count - first, QUERN_STRIP);
    uint64_t top = (left->first - kernel->first) * rows, side = kernel->right->first * rows;
    uint64_t mode = quern_float_mode_enter();
    (void)err;
    kernel->evaluator->engine->add_strip(&pass, &kernel->shares[worker].pairing, first, count,
                                         kernel->shares[0].sums + first * rows * stride);
    for (size_t i = first * rows; i < (first + count) * rows; i++) {
        for (size_t j = 0; j < (left == kernel->right ? i + 1 : stride); j++) {
            double sum = 0;
            for (unsigned t = 0; t < kernel->threads; t++)
                sum += kernel->shares[t].sums[i * stride + j];
            put(kernel, top + i, side + j, sum);
            if (kernel->mirrored) put(kernel, side + j, top + i, sum);
        }
    }
    quern_float_mode_restore(mode);
    return QUERN_OK;
}

/* The left block against all that it needs of the right side. */
static quern_status multiply_block(struct kernel *kernel, quern_error *err)
{
    struct quern_workers *workers = kernel->evaluator->workers;
    const struct quern_block *left = &kernel->blocks[0];
    uint64_t end = kernel->mirrored ? left->first + left->count : kernel->counts[1];
    for (uint64_t first = 0; first < end; first += kernel->block) {
        bool diagonal = kernel->mirrored && first == left->first;
        kernel->right = &kernel->blocks[!diagonal];
        if (!diagonal) QUERN_CHECK(fill_block(kernel, 1, first, end, err));
        QUERN_CHECK(quern_workers_run(workers, add_slices, kernel, err));
        QUERN_CHECK(quern_workers_for(workers, quern_div_up(left->count, QUERN_STRIP), finish_strip,
                                      kernel, err));
        kernel->pairs += left->count * kernel->right->count;
        QUERN_CHECK(report(kernel, 0, err));
    }
    return QUERN_OK;
}

/* ---- All of them ---- */

static uint64_t count_pairs(const struct kernel *kernel)
{
    if (!kernel->mirrored) return quern_mul(kernel->counts[0], kernel->counts[1]);
    uint64_t count = kernel->counts[0], rest = count % kernel->block;
    return (count * count + (count - rest) * kernel->block + rest * rest) / 2;
}

static quern_status run(struct kernel *kernel, quern_jacobian_fn sink, void *user, quern_error *err)
{
    quern_error ignored;
    choose_sizes(kernel);
    QUERN_CHECK(allocate(kernel, err));
    kernel->all_pairs = count_pairs(kernel);
    for (; kernel->first < kernel->counts[0]; kernel->first += kernel->band) {
        uint64_t count = quern_min(kernel->band, kernel->counts[0] - kernel->first);
        uint64_t end = kernel->first + count;
        for (uint64_t first = kernel->first; first < end; first += kernel->block) {
            QUERN_CHECK(fill_block(kernel, 0, first, end, err));
            QUERN_CHECK(multiply_block(kernel, err));
        }
        QUERN_CHECK(sink(kernel->first, count, kernel->result, result_bytes(kernel, count), user,
                         err ? err : &ignored));
    }
    return QUERN_OK;
}

quern_status quern_evaluator_kernel(quern_evaluator *evaluator, const quern_samples *samples,
                                    const quern_samples *others, quern_kernel_kind kind,
                                    quern_jacobian_fn sink, void *user, quern_error *err)
{
    struct kernel *kernel;
    quern_status st = QUERN_OK;
    if (kind != QUERN_KERNEL_FULL && kind != QUERN_KERNEL_TRACE)
        return QUERN_FAIL(err, QUERN_EINVAL, "the kind of kernel is unknown");
    QUERN_CHECK(quern_network_plan_check_jacobian(&evaluator->plan, true, err));
    QUERN_CHECK(QUERN_NEW(kernel, 1, err));
    kernel->evaluator = evaluator;
    kernel->symmetric = !others;
    kernel->threads = quern_workers_count(evaluator->workers);
    quern_sketch_plan_make(&kernel->plan, &evaluator->plan, kind == QUERN_KERNEL_FULL);
    for (int side = 0; side < 2; side++) {
        struct quern_sweep sweep;
        QUERN_TRY(quern_sweep_prepare(&sweep, evaluator, side && others ? others : samples, false,
                                      &kernel->sources[side], &evaluator->current, err));
        kernel->counts[side] = sweep.count;
    }
    st = run(kernel, sink, user, err);
done:
    release(kernel);
    return st;
}
