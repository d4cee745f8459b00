#include "solvers/als/rotation.h"

#include "base/alloc.h"
#include "base/machine.h"
#include "base/sizes.h"
#include "kernels/gemm.h"
#include "solvers/eigen.h"
#include "solvers/gram.h"

#include <string.h>

enum { BLOCK_ROWS = 192 }; /* in one product; they and their copy stay in L2 */

struct job {
    struct quern_factors *factors;
    uint64_t user_blocks;
    float *rotation; /* [rank][stride]: its columns are the eigenvectors */
    float *copies;   /* a block for each worker */
};

static quern_status rotate_block(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const size_t rank = job->factors->rank, stride = job->factors->stride;
    const quern_side side = task < job->user_blocks ? QUERN_USERS : QUERN_ITEMS;
    const uint64_t first = (side == QUERN_USERS ? task : task - job->user_blocks) * BLOCK_ROWS;
    const size_t count = quern_min(BLOCK_ROWS, job->factors->count[side] - first);
    float *rows = quern_factors_row(job->factors, side, (uint32_t)first);
    float *copy = job->copies + worker * stride * BLOCK_ROWS;
    memcpy(copy, rows, count * stride * sizeof *rows);
    const uint64_t mode = quern_float_mode_enter();
    quern_gemm_f32(count, rank, rank, 1, copy, stride, 1, job->rotation, stride, 1, 0, rows,
                   stride);
    quern_float_mode_restore(mode);
    (void)err;
    return QUERN_OK;
}

static void find_rotation(const struct job *job, float *gram, float *diagonal)
{
    const size_t rank = job->factors->rank, stride = job->factors->stride;
    float *rotation = job->rotation;
    quern_eigen(gram, job->factors->rank, diagonal, rotation);
    /* BLIS is quickest with all three matrices stored by rows. */
    for (size_t i = 0; i < rank; i++) {
        for (size_t j = 0; j < i; j++) {
            const float below = rotation[i * stride + j];
            rotation[i * stride + j] = rotation[j * stride + i];
            rotation[j * stride + i] = below;
        }
    }
}

quern_status quern_rotate_factors(struct quern_factors *factors, quern_side side,
                                  struct quern_workers *workers, float *diagonal, quern_error *err)
{
    struct job job = {.factors = factors,
                      .user_blocks = quern_div_up(factors->count[QUERN_USERS], BLOCK_ROWS)};
    const uint64_t blocks = job.user_blocks + quern_div_up(factors->count[QUERN_ITEMS], BLOCK_ROWS);
    const uint64_t threads = quern_workers_count(workers), stride = factors->stride;
    float *gram = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW_ALIGNED(job.rotation, factors->rank * stride, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(job.copies, threads * stride * BLOCK_ROWS, err));
    QUERN_TRY(quern_side_gram(factors, side, workers, &gram, err));
    QUERN_TRY(quern_gemm_reserve((unsigned)quern_min(threads, blocks), err));
    find_rotation(&job, gram, diagonal);
    st = quern_workers_for(workers, blocks, rotate_block, &job, err);
done:
    quern_free(gram);
    quern_free(job.rotation);
    quern_free(job.copies);
    return st;
}
