#include "ratings/trend.h"

#include <math.h>

struct pass {
    int64_t now;
    double half_life, *sums;
    bool counts;
};

double quern_trend_half_life(const quern_ratings_info *info)
{
    return fmax(((double)info->last_time - (double)info->first_time) / 50, 1);
}

static quern_status add_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                              unsigned worker, quern_error *err)
{
    const struct pass *pass = context;
    for (uint32_t k = 0; k < chunk->count; k++)
        if (chunk->times[k] <= pass->now && (chunk->values[k] > 0 || !pass->counts))
            pass->sums[chunk->items[k]] +=
                exp2(((double)chunk->times[k] - (double)pass->now) / pass->half_life);
    (void)index, (void)worker, (void)err;
    return QUERN_OK;
}

quern_status quern_trend_count(const struct quern_scan *scan, int64_t now, double half_life,
                               float *trend, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(scan->ratings);
    struct pass pass = {.now = now, .half_life = half_life, .counts = info->implicit};
    struct quern_scan by_item = *scan;
    by_item.side = QUERN_ITEMS;
    by_item.times = true;
    QUERN_CHECK(QUERN_NEW(pass.sums, info->items, err));
    quern_status st = quern_scan_run(&by_item, "finding trends", add_chunk, &pass, err);
    for (uint32_t item = 0; item < info->items; item++)
        trend[item] = (float)pass.sums[item];
    quern_free(pass.sums);
    return st;
}
