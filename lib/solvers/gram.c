#include "solvers/gram.h"

#include "base/alloc.h"
#include "base/machine.h"
#include "base/sizes.h"
#include "kernels/gemm.h"

enum { PART_ROWS = 2048 /* at least */, MOST_PARTS = 16 };

struct job {
    const struct quern_factors *factors;
    quern_side side;
    uint64_t parts;
    float *grams; /* of each part, and then of all in the first */
};

static quern_status multiply_part(void *context, uint64_t part, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const struct quern_factors *factors = job->factors;
    const uint64_t count = factors->count[job->side], first = part * count / job->parts;
    const uint64_t mode = quern_float_mode_enter();
    quern_gram(quern_factors_row(factors, job->side, (uint32_t)first), factors->stride,
               factors->rank, (part + 1) * count / job->parts - first,
               job->grams + part * factors->rank * factors->rank);
    quern_float_mode_restore(mode);
    (void)worker, (void)err;
    return QUERN_OK;
}

quern_status quern_side_gram(const struct quern_factors *factors, quern_side side,
                             struct quern_workers *workers, float **gram, quern_error *err)
{
    const struct quern_row_kernels *kernels = quern_row_kernels_select(factors->rank);
    const size_t size = (size_t)factors->rank * factors->rank;
    const uint64_t parts = quern_min(MOST_PARTS, quern_div_up(factors->count[side], PART_ROWS));
    QUERN_CHECK(QUERN_NEW_ALIGNED(*gram, parts * size, err));
    QUERN_CHECK(quern_gemm_reserve((unsigned)quern_min(quern_workers_count(workers), parts), err));
    struct job job = {factors, side, parts, *gram};
    QUERN_CHECK(quern_workers_for(workers, parts, multiply_part, &job, err));
    for (uint64_t part = 1; part < parts; part++)
        kernels->blend(1, *gram, 1, *gram + part * size, size, *gram);
    return QUERN_OK;
}
