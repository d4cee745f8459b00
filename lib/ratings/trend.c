#include "ratings/trend.h"

#include "base/sizes.h"

#include <stdlib.h>

enum { SAMPLED_TIMES = 4096, FEWEST_JUDGED = 20 };

struct pass {
    int64_t now;
    double half_life, *sums;
    bool counts;
};

double quern_trend_half_life(const quern_ratings_info *info)
{
    return fmax(((double)info->last_time - (double)info->first_time) / 50, 1);
}

/* Takes times at even steps through the file, rising. */
static quern_status sample_times(const quern_ratings *ratings, int64_t times[SAMPLED_TIMES],
                                 size_t *count, quern_error *err)
{
    const uint64_t step = quern_div_up(quern_ratings_describe(ratings)->count, SAMPLED_TIMES);
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch = {.count = 1};
    quern_status st = quern_ratings_cursor_create(ratings, &cursor, err);
    for (uint64_t at = 0; st == QUERN_OK && batch.count > 0; at -= batch.count) {
        st = quern_ratings_cursor_next(cursor, &batch, err);
        for (; at < batch.count; at += step)
            times[(*count)++] = batch.times[at];
    }
    quern_ratings_cursor_free(cursor);
    qsort(times, *count, sizeof *times, quern_compare_int64);
    return st;
}

/* A time is stray if it lies farther from the middle 98% than they are wide. Times of 0 have no say
 * in that, as they stand for missing ones, which may be many. */
void quern_times_trim(int64_t *sample, size_t size, int64_t *first, int64_t *last)
{
    size_t count = 0;
    for (size_t k = 0; k < size; k++)
        if (sample[k] != 0) sample[count++] = sample[k];
    if (count < FEWEST_JUDGED) return;
    const size_t tail = quern_div_up(count, 100);
    const double low = (double)sample[tail], high = (double)sample[count - 1 - tail];
    if (low == high) return;
    for (size_t k = 0; (double)*first < low - (high - low); k++)
        *first = sample[k];
    for (size_t k = count; (double)*last > high + (high - low); k--)
        *last = sample[k - 1];
}

quern_status quern_trend_span(const quern_ratings *ratings, quern_ratings_info *usual,
                              quern_error *err)
{
    int64_t times[SAMPLED_TIMES];
    size_t count = 0;
    *usual = *quern_ratings_describe(ratings);
    QUERN_CHECK(sample_times(ratings, times, &count, err));
    quern_times_trim(times, count, &usual->first_time, &usual->last_time);
    return QUERN_OK;
}

static quern_status add_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                              unsigned worker, quern_error *err)
{
    const struct pass *pass = context;
    for (uint32_t k = 0; k < chunk->count; k++)
        if (chunk->times[k] <= pass->now && (chunk->values[k] > 0 || !pass->counts))
            pass->sums[chunk->items[k]] += quern_decay(pass->now, chunk->times[k], pass->half_life);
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
