/* BLIS aborts when it cannot allocate. It packs operands into large blocks, which it keeps in two
 * pools, so this fills the pools while a lack of memory can still be seen and reported. */
#include "kernels/gemm.h"

#include "base/alloc.h"

#include <blis.h>
#include <sys/mman.h>

/* Room for BLIS's tables, and for the small records of each product. */
enum { TABLE_BYTES = 2 << 20, RECORD_BYTES = 128 << 10 };

/* Maps what malloc() would, and so meets the same limits, but leaves the heap as it was. */
static quern_status require_room(size_t bytes, unsigned threads, quern_error *err)
{
    bytes += TABLE_BYTES + (size_t)threads * RECORD_BYTES;
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return QUERN_FAIL(err, QUERN_ENOMEM,
                          "out of memory: matrix products need about 20 MB for each thread%s",
                          threads > 1 ? "; ask for fewer threads" : "");
    (void)munmap(room, bytes);
    return QUERN_OK;
}

#ifdef QUERN_BLIS_HIDES_POOLS

/* Before 0.9 there is no way to fill them, only to see that there is room. */
quern_status quern_gemm_reserve(unsigned threads, quern_error *err)
{
    return require_room((size_t)threads * 20000000, threads, err);
}

#else

enum { POOLS = 2 };

static pool_t *pool_of(int side)
{
    packbuf_t kind = side ? BLIS_BUFFER_FOR_B_PANEL : BLIS_BUFFER_FOR_A_BLOCK;
    return bli_pba_pool((dim_t)bli_packbuf_index(kind), bli_pba_query());
}

/* What it would take for each pool to have `wanted` idle blocks. */
static size_t missing_bytes(unsigned wanted)
{
    size_t bytes = 0;
    bli_pba_lock(bli_pba_query());
    for (int side = 0; side < POOLS; side++) {
        pool_t *pool = pool_of(side);
        size_t idle = bli_pool_num_blocks(pool) - bli_pool_top_index(pool);
        if (idle < wanted) bytes += (wanted - idle) * bli_pool_block_size(pool);
    }
    bli_pba_unlock(bli_pba_query());
    return bytes;
}

/* A pool is a stack, whose blocks from the top index on are idle. BLIS exports no call that takes
 * one or gives it back. `blocks` starts zeroed, and stays so for a pool that has none. */
static void borrow(pblk_t blocks[POOLS])
{
    bli_pba_lock(bli_pba_query());
    for (int side = 0; side < POOLS; side++) {
        pool_t *pool = pool_of(side);
        if (bli_pool_is_exhausted(pool)) continue;
        siz_t top = bli_pool_top_index(pool);
        blocks[side] = ((pblk_t *)bli_pool_block_ptrs(pool))[top];
        bli_pool_set_top_index(top + 1, pool);
    }
    bli_pba_unlock(bli_pba_query());
}

static void give_back(pblk_t blocks[POOLS])
{
    bli_pba_lock(bli_pba_query());
    for (int side = 0; side < POOLS; side++) {
        pool_t *pool = pool_of(side);
        /* A pool that changes its size of block counts anew, and forgets those that are out. */
        if (!bli_pblk_buf(&blocks[side]) ||
            bli_pblk_block_size(&blocks[side]) != bli_pool_block_size(pool))
            continue;
        siz_t top = bli_pool_top_index(pool) - 1;
        ((pblk_t *)bli_pool_block_ptrs(pool))[top] = blocks[side];
        bli_pool_set_top_index(top, pool);
    }
    bli_pba_unlock(bli_pba_query());
}

/* A small product that is made to pack. BLIS adds a block to each pool that has none idle. */
static void pack_something(void)
{
    enum { SIDE = 4 };
    float operand[SIDE * SIDE] = {0}, product[SIDE * SIDE], one = 1, zero = 0;
    rntm_t runtime = BLIS_RNTM_INITIALIZER;
    bli_rntm_set_num_threads(1, &runtime);
    bli_rntm_disable_l3_sup(&runtime);
    bli_sgemm_ex(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, SIDE, SIDE, SIDE, &one, operand, SIDE, 1,
                 operand, SIDE, 1, &zero, product, SIDE, 1, NULL, &runtime);
}

quern_status quern_gemm_reserve(unsigned threads, quern_error *err)
{
    pblk_t *borrowed;
    QUERN_CHECK(require_room(0, threads, err));
    bli_init();
    size_t missing = missing_bytes(threads);
    if (!missing) return QUERN_OK;
    QUERN_CHECK(require_room(missing, threads, err));
    QUERN_CHECK(QUERN_NEW(borrowed, (size_t)threads * POOLS, err));
    for (size_t i = 0; i < threads; i++) {
        pack_something();
        borrow(borrowed + i * POOLS);
    }
    for (size_t i = threads; i-- > 0;)
        give_back(borrowed + i * POOLS);
    quern_free(borrowed);
    return QUERN_OK;
}

#endif
