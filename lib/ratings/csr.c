/* Regrouping tiles into CSR. A block's rows come from its own row or column of tiles, so
 * workers never share one. */
#include "ratings/csr.h"

#include "base/sizes.h"

struct gathering {
    const struct quern_csr_request *request;
    struct quern_csr *csr;
    struct quern_grid grid;
    uint32_t blocks;
    struct quern_chunk *chunks; /* one for each worker */
};

int quern_compare_indices(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static quern_status wrong_counts(const struct quern_csr_request *request, quern_error *err)
{
    return QUERN_DAMAGED(quern_ratings_file(request->data), err,
                         "its counts for each %s do not match its ratings",
                         quern_side_name(request->side));
}

static quern_status make_room(struct gathering *job, quern_error *err)
{
    const struct quern_csr_request *request = job->request;
    struct quern_csr *csr = job->csr;
    const uint32_t *counts, *starts = job->grid.starts[request->side] + request->first_block;
    QUERN_CHECK(quern_ratings_counts(request->data, request->side, &counts, err));
    csr->first = starts[0];
    csr->count = starts[job->blocks] - starts[0];
    QUERN_CHECK(QUERN_NEW(csr->starts, (uint64_t)csr->count + 1, err));
    QUERN_CHECK(QUERN_NEW(csr->lengths, csr->count, err));
    uint64_t total = 0;
    for (uint32_t row = 0; row < csr->count; row++) {
        uint32_t index = csr->first + row;
        if (!request->wanted || request->wanted[index]) total += counts[index];
        csr->starts[row + 1] = total;
    }
    if (total > quern_ratings_describe(request->data)->count) return wrong_counts(request, err);
    uint64_t each = sizeof *csr->others + (request->values ? sizeof *csr->values : 0);
    QUERN_CHECK(quern_require_memory(quern_mul(total, each), "listing the ratings", err));
    if (request->values) QUERN_CHECK(QUERN_NEW_ALIGNED(csr->values, total, err));
    return QUERN_NEW_ALIGNED(csr->others, total, err);
}

static quern_status file_chunk(const struct gathering *job, const struct quern_chunk *chunk,
                               quern_error *err)
{
    const struct quern_csr csr = *job->csr;
    const bool *wanted = job->request->wanted, by_user = job->request->side == QUERN_USERS;
    const uint32_t *own = by_user ? chunk->users : chunk->items;
    const uint32_t *others = by_user ? chunk->items : chunk->users;
    for (uint32_t i = 0, count = chunk->count; i < count; i++) {
        if (wanted && !wanted[own[i]]) continue;
        uint32_t row = own[i] - csr.first;
        uint64_t at = csr.starts[row] + csr.lengths[row]++;
        if (at >= csr.starts[row + 1]) return wrong_counts(job->request, err);
        csr.others[at] = others[i];
        if (csr.values) csr.values[at] = chunk->values[i];
    }
    return QUERN_OK;
}

static quern_status gather_block(void *context, uint64_t index, unsigned worker, quern_error *err)
{
    const struct gathering *job = context;
    const struct quern_csr_request *request = job->request;
    const struct quern_grid *grid = &job->grid;
    struct quern_chunk *chunk = &job->chunks[worker];
    uint64_t block = request->first_block + index, columns = grid->blocks[QUERN_ITEMS];
    const uint32_t *bounds = grid->starts[request->side] + block;
    const uint64_t *starts = job->csr->starts;
    if (starts[bounds[0] - job->csr->first] == starts[bounds[1] - job->csr->first]) return QUERN_OK;

    bool by_user = request->side == QUERN_USERS;
    for (uint64_t across = 0; across < grid->blocks[by_user ? QUERN_ITEMS : QUERN_USERS];
         across++) {
        uint64_t tile = by_user ? block * columns + across : across * columns + block;
        for (uint64_t c = grid->tile_chunks[tile]; c < grid->tile_chunks[tile + 1]; c++) {
            QUERN_CHECK(quern_chunk_decode(chunk, request->data, grid, tile, c, err));
            quern_sample_filter(&request->sample, chunk);
            QUERN_CHECK(file_chunk(job, chunk, err));
        }
    }
    if (worker != 0) return QUERN_OK;
    return quern_report(request->progress, request->progress_user, "listing ratings", index,
                        job->blocks, err);
}

quern_status quern_csr_gather(struct quern_csr *csr, const struct quern_csr_request *request,
                              struct quern_workers *workers, quern_error *err)
{
    struct gathering job = {.request = request, .csr = csr};
    unsigned threads = quern_workers_count(workers);
    quern_status st;
    *csr = (struct quern_csr){0};
    QUERN_TRY(quern_ratings_grid(request->data, &job.grid, err));
    job.blocks = request->blocks ? request->blocks : job.grid.blocks[request->side];
    QUERN_TRY(make_room(&job, err));
    QUERN_TRY(QUERN_NEW(job.chunks, threads, err));
    for (unsigned i = 0; i < threads; i++)
        QUERN_TRY(quern_chunk_init(&job.chunks[i], request->data, false, err));
    st = quern_workers_for(workers, job.blocks, gather_block, &job, err);
done:
    for (unsigned i = 0; job.chunks && i < threads; i++)
        quern_chunk_release(&job.chunks[i]);
    quern_free(job.chunks);
    return st;
}

void quern_csr_release(struct quern_csr *csr)
{
    quern_free(csr->starts);
    quern_free(csr->lengths);
    quern_free(csr->others);
    quern_free(csr->values);
    *csr = (struct quern_csr){0};
}
