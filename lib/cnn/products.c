/* Linearizing a network on some samples, and the products with its Jacobian there. */
#include "base/alloc.h"
#include "base/sizes.h"
#include "cnn/evaluator.h"
#include "cnn/loss.h"

#include <inttypes.h>

/* Multiply-adds of the sparse kernels that take as long as one stored value does to come from
 * memory and be used twice. */
enum { STORED_VALUE_COST = 16 };

/* Stored Jacobians spare each product two passes through the weights of all layers but the first,
 * at the price of reading them. */
static bool storing_pays(const struct quern_network_plan *plan)
{
    uint64_t spared = 0;
    for (uint32_t m = 1; m < plan->layer_count; m++)
        spared = quern_add(spared, 2 * plan->layers[m].cells * plan->layers[m].fan_in);
    return spared > quern_mul(plan->cell_values * STORED_VALUE_COST, plan->outputs);
}

static uint64_t bytes_kept(const struct quern_network_plan *plan, quern_products products,
                           uint64_t samples)
{
    if (products == QUERN_PRODUCTS_RECOMPUTED) return 0;
    return quern_mul(samples, quern_sample_record_bytes(plan, products == QUERN_PRODUCTS_STORED));
}

static quern_products choose_products(const quern_evaluator *evaluator, uint64_t samples)
{
    const struct quern_network_plan *plan = &evaluator->plan;
    uint64_t budget = evaluator->options.memory;
    if (evaluator->options.products) return evaluator->options.products;
    if (storing_pays(plan) && bytes_kept(plan, QUERN_PRODUCTS_STORED, samples) <= budget)
        return QUERN_PRODUCTS_STORED;
    if (bytes_kept(plan, QUERN_PRODUCTS_MATRIX_FREE, samples) <= budget)
        return QUERN_PRODUCTS_MATRIX_FREE;
    return QUERN_PRODUCTS_RECOMPUTED;
}

static quern_status reserve_records(quern_evaluator *evaluator, uint64_t bytes, quern_error *err)
{
    struct quern_linearization *linear = &evaluator->linear;
    if (bytes > evaluator->options.memory)
        return QUERN_FAIL(err, QUERN_ENOMEM,
                          "these products need %" PRIu64 " bytes, but the memory budget is %" PRIu64
                          "; raise it, take fewer samples or leave the kind of products automatic",
                          bytes, evaluator->options.memory);
    if (bytes <= linear->capacity) return QUERN_OK;
    quern_free(linear->records);
    linear->records = NULL;
    linear->capacity = 0;
    QUERN_CHECK(quern_require_memory(bytes, "the linearization", err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(linear->records, bytes, err));
    linear->capacity = bytes;
    return QUERN_OK;
}

static quern_status linearize_group(const struct quern_sweep *sweep, struct quern_lane *lane,
                                    uint64_t first, quern_error *err)
{
    (void)first;
    (void)err;
    for (size_t i = 0; sweep->stored && i < lane->pass.count; i++)
        sweep->evaluator->engine->jacobians(&lane->pass, i, 0);
    return QUERN_OK;
}

quern_status quern_evaluator_linearize(quern_evaluator *evaluator, const quern_samples *samples,
                                       quern_products *chosen, quern_error *err)
{
    struct quern_linearization *linear = &evaluator->linear;
    struct quern_sweep sweep = {
        .phase = "linearizing", .listing = QUERN_LIST_ALL, .visit = linearize_group};
    linear->products = QUERN_PRODUCTS_AUTO;
    QUERN_CHECK(quern_sweep_prepare(&sweep, evaluator, samples, false, &linear->source,
                                    &linear->snapshot, err));
    quern_products products = choose_products(evaluator, sweep.count);
    if (products != QUERN_PRODUCTS_RECOMPUTED) {
        QUERN_CHECK(
            reserve_records(evaluator, bytes_kept(&evaluator->plan, products, sweep.count), err));
        sweep.records = linear->records;
        sweep.stored = products == QUERN_PRODUCTS_STORED;
        QUERN_CHECK(quern_sweep_run(&sweep, err));
    }
    linear->products = products;
    if (chosen) *chosen = products;
    return QUERN_OK;
}

/* With `jv` it is J v, with `u` it is J' u, and with neither the Gauss-Newton product. */
struct product {
    const double *v, *u;
    double *jv, *gradient;
};

static quern_status multiply_group(const struct quern_sweep *sweep, struct quern_lane *lane,
                                   uint64_t first, quern_error *err)
{
    const struct product *product = sweep->context;
    const struct quern_engine *engine = sweep->evaluator->engine;
    const struct quern_pass *pass = &lane->pass;
    size_t outputs = pass->plan->outputs;
    (void)err;
    if (product->v) engine->tangent(pass);
    for (size_t i = 0; i < pass->count; i++) {
        if (product->jv) {
            engine->read_tangent(pass, i, product->jv + (first + i) * outputs);
        } else if (product->u) {
            engine->seed(pass, i, product->u + (first + i) * outputs);
        } else {
            engine->read_tangent(pass, i, lane->u);
            engine->read_outputs(pass, i, lane->z);
            quern_output_hessian(sweep->evaluator->options.loss, lane->z, lane->u, outputs);
            engine->seed(pass, i, lane->u);
        }
    }
    if (product->gradient) engine->backward(pass);
    return QUERN_OK;
}

static quern_status multiply(quern_evaluator *evaluator, struct product product, quern_error *err)
{
    const struct quern_linearization *linear = &evaluator->linear;
    if (linear->products == QUERN_PRODUCTS_AUTO)
        return QUERN_FAIL(err, QUERN_EINVAL, "call quern_evaluator_linearize() before a product");
    if (product.v)
        QUERN_CHECK(quern_evaluator_pack(evaluator, product.v, false, &evaluator->direction, err));
    bool kept = linear->products != QUERN_PRODUCTS_RECOMPUTED;
    uint64_t count = linear->source.samples.count;
    struct quern_sweep sweep = {.evaluator = evaluator,
                                .phase = "multiplying",
                                .source = &linear->source,
                                .snapshot = &linear->snapshot,
                                .count = count,
                                .records = kept ? linear->records : NULL,
                                .stored = linear->products == QUERN_PRODUCTS_STORED,
                                .filled = kept,
                                .listing = QUERN_LIST_ALL,
                                .visit = multiply_group,
                                .context = &product,
                                .gradient = product.gradient,
                                .factor = product.u ? 1 : 1 / (double)count};
    return quern_sweep_run(&sweep, err);
}

quern_status quern_evaluator_jv(quern_evaluator *evaluator, const double *v, double *out,
                                quern_error *err)
{
    return multiply(evaluator, (struct product){.v = v, .jv = out}, err);
}

quern_status quern_evaluator_jtv(quern_evaluator *evaluator, const double *u, double *out,
                                 quern_error *err)
{
    return multiply(evaluator, (struct product){.u = u, .gradient = out}, err);
}

quern_status quern_evaluator_gauss_newton(quern_evaluator *evaluator, const double *v, double *out,
                                          quern_error *err)
{
    return multiply(evaluator, (struct product){.v = v, .gradient = out}, err);
}
