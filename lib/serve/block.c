#include "serve/block.h"

#include "base/machine.h"
#include "base/sizes.h"
#include "kernels/gemm.h"

#include <string.h>

enum {
    BLOCK_BYTES = 12 << 20,
    TILES_PER_CHECK = 32,
    TILE_STRIDE = QUERN_TILE + 16 /* not a power of two, whose rows would share cache sets */
};
static const uint64_t BLOCK_MULTIPLICATIONS = 4000000000; /* a fraction of a second */

size_t quern_block_capacity(const struct quern_catalogue *catalogue, size_t top, uint64_t wanted)
{
    uint64_t bytes = quern_bit_words(catalogue->total) * sizeof(uint64_t) +
                     top * sizeof(quern_match) + catalogue->rank * sizeof(float);
    uint64_t multiplications = (catalogue->count + 1ULL) * (catalogue->rank + 1);
    uint64_t most = quern_min(BLOCK_BYTES / bytes, BLOCK_MULTIPLICATIONS / multiplications);
    return quern_max(1, quern_min(quern_min(most, QUERN_BLOCK_SEARCHES), wanted));
}

quern_status quern_block_init(struct quern_block *block, const struct quern_catalogue *catalogue,
                              size_t capacity, size_t top, quern_error *err)
{
    const size_t words = quern_bit_words(catalogue->total), rank = catalogue->rank;
    *block = (struct quern_block){.scratch =
                                      quern_alloc_zeroed(catalogue->model->scratch_bytes, 1, err)};
    if (!block->scratch) return QUERN_ENOMEM;
    QUERN_CHECK(QUERN_NEW(block->searches, capacity, err));
    QUERN_CHECK(QUERN_NEW(block->running, capacity, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->vectors, capacity * rank, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->packed, capacity * rank, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->tile, TILE_STRIDE * rank, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->estimates, capacity * QUERN_TILE, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->bits, capacity * words, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(block->matches, capacity * top, err));
    for (size_t i = 0; i < capacity; i++)
        block->searches[i] = (struct quern_search){.catalogue = catalogue,
                                                   .barred = block->bits + i * words,
                                                   .vector = block->vectors + i * rank,
                                                   .best = block->matches + i * top,
                                                   .top = top};
    return QUERN_OK;
}

void quern_block_release(struct quern_block *block)
{
    void *owned[] = {
        block->searches, (void *)block->running, block->scratch, block->vectors, block->packed,
        block->tile,     block->estimates,       block->bits,    block->matches};
    for (size_t i = 0; i < QUERN_LENGTH(owned); i++)
        quern_free(owned[i]);
}

static void place(struct quern_block *block, size_t row, struct quern_search *search)
{
    const size_t rank = search->catalogue->rank;
    block->running[row] = search;
    memcpy(block->packed + row * rank, search->vector, rank * sizeof(float));
}

static void estimate_tile(struct quern_block *block, size_t running, size_t first)
{
    const struct quern_catalogue *catalogue = block->searches->catalogue;
    const quern_model_rows *rows = &catalogue->survey->rows;
    const size_t rank = catalogue->rank, count = quern_min(QUERN_TILE, catalogue->count - first);
    if (rank == 0) {
        memset(block->estimates, 0, running * QUERN_TILE * sizeof *block->estimates);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t index = catalogue->members[first + i];
        const float *row = rows->factors + index * rows->stride;
        float weight = catalogue->cosine ? quern_inverse_norm(catalogue->survey, index) : 1;
        for (size_t k = 0; k < rank; k++)
            block->tile[k * TILE_STRIDE + i] = weight * row[k];
    }
    quern_gemm_f32(running, count, rank, 1, block->packed, rank, 1, block->tile, TILE_STRIDE, 1, 0,
                   block->estimates, QUERN_TILE);
}

quern_status quern_block_run(struct quern_block *block, size_t count, quern_error *err)
{
    uint64_t mode = quern_float_mode_enter();
    size_t running = 0;
    for (struct quern_search *search = block->searches; search < block->searches + count; search++)
        if (search->target_count > 0 || (search->norm > 0 && count >= QUERN_PRODUCT_SEARCHES))
            place(block, running++, search);
        else
            quern_search_run(search);
    for (size_t first = 0; first < block->searches->catalogue->count; first += QUERN_TILE) {
        for (size_t row = running; row-- > 0;)
            if (block->running[row]->target_count == 0 &&
                !quern_search_may_improve(block->running[row], first))
                place(block, row, block->running[--running]);
        if (running == 0) break;
        estimate_tile(block, running, first);
        for (size_t row = 0; row < running; row++)
            quern_search_tile(block->running[row], first, block->estimates + row * QUERN_TILE);
        if (!block->check_in || (first / QUERN_TILE + 1) % TILES_PER_CHECK != 0) continue;
        quern_float_mode_restore(mode);
        QUERN_CHECK(block->check_in(block->context, err));
        quern_float_mode_enter();
    }
    quern_float_mode_restore(mode);
    return QUERN_OK;
}
