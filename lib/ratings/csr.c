/* Regrouping tiles into CSR. A block's rows come from its own row or column of tiles, so
 * workers never share one. */
#include "ratings/csr.h"

#include "base/sizes.h"
#include "ratings/scan.h"

struct gathering {
    const struct quern_csr_request *request;
    struct quern_csr *csr;
};

int quern_compare_indices(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

quern_status quern_wrong_counts(const quern_ratings *data, quern_side side, quern_error *err)
{
    return QUERN_DAMAGED(quern_ratings_file(data), err,
                         "its counts for each %s do not match its ratings", quern_side_name(side));
}

static quern_status make_room(struct quern_csr *csr, const struct quern_csr_request *request,
                              quern_error *err)
{
    struct quern_grid grid;
    QUERN_CHECK(quern_ratings_grid(request->data, &grid, err));
    const uint32_t blocks = request->blocks ? request->blocks : grid.blocks[request->side];
    const uint32_t *counts, *starts = grid.starts[request->side] + request->first_block;
    QUERN_CHECK(quern_ratings_counts(request->data, request->side, &counts, err));
    csr->first = starts[0];
    csr->count = starts[blocks] - starts[0];
    QUERN_CHECK(QUERN_NEW(csr->starts, (uint64_t)csr->count + 1, err));
    QUERN_CHECK(QUERN_NEW(csr->lengths, csr->count, err));
    uint64_t total = 0;
    for (uint32_t row = 0; row < csr->count; row++) {
        uint32_t index = csr->first + row;
        if (!request->wanted || request->wanted[index]) total += counts[index];
        csr->starts[row + 1] = total;
    }
    if (total > quern_ratings_describe(request->data)->count)
        return quern_wrong_counts(request->data, request->side, err);
    uint64_t each = sizeof *csr->others + (request->values ? sizeof *csr->values : 0);
    QUERN_CHECK(quern_require_memory(quern_mul(total, each), "listing the ratings", err));
    if (request->values) QUERN_CHECK(QUERN_NEW_ALIGNED(csr->values, total, err));
    return QUERN_NEW_ALIGNED(csr->others, total, err);
}

static quern_status file_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                               unsigned worker, quern_error *err)
{
    (void)index, (void)worker;
    const struct gathering *job = context;
    const struct quern_csr csr = *job->csr;
    const bool *wanted = job->request->wanted, by_user = job->request->side == QUERN_USERS;
    const uint32_t *own = by_user ? chunk->users : chunk->items;
    const uint32_t *others = by_user ? chunk->items : chunk->users;
    for (uint32_t i = 0, count = chunk->count; i < count; i++) {
        if (wanted && !wanted[own[i]]) continue;
        uint32_t row = own[i] - csr.first;
        uint64_t at = csr.starts[row] + csr.lengths[row]++;
        if (at >= csr.starts[row + 1])
            return quern_wrong_counts(job->request->data, job->request->side, err);
        csr.others[at] = others[i];
        if (csr.values) csr.values[at] = chunk->values[i];
    }
    return QUERN_OK;
}

quern_status quern_csr_gather(struct quern_csr *csr, const struct quern_csr_request *request,
                              struct quern_workers *workers, quern_error *err)
{
    const struct quern_scan scan = {.ratings = request->data,
                                    .workers = workers,
                                    .progress = request->progress,
                                    .progress_user = request->progress_user,
                                    .side = request->side,
                                    .sample = request->sample,
                                    .first_block = request->first_block,
                                    .blocks = request->blocks,
                                    .wanted = request->wanted};
    *csr = (struct quern_csr){0};
    QUERN_CHECK(make_room(csr, request, err));
    return quern_scan_run(&scan, "listing ratings", file_chunk, &(struct gathering){request, csr},
                          err);
}

void quern_csr_release(struct quern_csr *csr)
{
    quern_free(csr->starts);
    quern_free(csr->lengths);
    quern_free(csr->others);
    quern_free(csr->values);
    *csr = (struct quern_csr){0};
}
