#include "model/blend/scales.h"

#include "base/alloc.h"
#include "base/sizes.h"
#include "ratings/trend.h"

#include <stdlib.h>

enum { SAMPLE = 1 << 16 };

static const double RARE = .001;     /* the share of events at either end that may be mistakes */
static const double MOST_AHEAD = .1; /* of the span: how far "now" may lie beyond the others */
/* Along the scale of ratings, liking begins and is complete here: 2 and 4 of 5 stars, or so. */
static const double LIKING_BEGINS = .35, LIKING_ENDS = .7;

static int compare_amounts(const void *a, const void *b)
{
    const float first = ((const struct quern_event *)a)->amount;
    const float second = ((const struct quern_event *)b)->amount;
    return (first > second) - (first < second);
}

/* Evenly spaced events. With none, (*out)[0] is zeros. */
static quern_status sample(const struct quern_events *events, struct quern_event **out,
                           size_t *count, quern_error *err)
{
    const uint64_t stride = quern_events_total(events) / SAMPLE + 1;
    uint64_t skip = 0;
    *count = 0;
    QUERN_CHECK(QUERN_NEW(*out, SAMPLE + 1, err));
    for (uint32_t user = 0; user < events->users; user++) {
        uint64_t at = events->starts[user] + skip;
        for (; at < events->ends[user]; at += stride)
            (*out)[(*count)++] = quern_event_at(events, at);
        skip = at - events->ends[user];
    }
    return QUERN_OK;
}

/* Their times, rising. */
static quern_status sample_times(const struct quern_events *events, int64_t **out, size_t *count,
                                 quern_error *err)
{
    struct quern_event *sampled;
    quern_status st;
    QUERN_CHECK(sample(events, &sampled, count, err));
    QUERN_TRY(QUERN_NEW(*out, *count + 1, err));
    for (size_t k = 0; k < *count; k++)
        (*out)[k] = sampled[k].time;
    qsort(*out, *count, sizeof **out, quern_compare_int64);
done:
    quern_free(sampled);
    return st;
}

static size_t place_of(double share, size_t count)
{
    return (size_t)(share * (double)count);
}

quern_status quern_time_quantiles(const struct quern_events *events, const double *shares,
                                  size_t count, int64_t *out, quern_error *err)
{
    int64_t *sorted;
    size_t total;
    QUERN_CHECK(sample_times(events, &sorted, &total, err));
    for (size_t k = 0; k < count; k++)
        out[k] = sorted[place_of(shares[k], total)];
    quern_free(sorted);
    return QUERN_OK;
}

/* The first and the last of the usual times. */
static quern_status find_ends(const struct quern_events *events, int64_t ends[2], quern_error *err)
{
    int64_t *sorted;
    size_t count;
    QUERN_CHECK(sample_times(events, &sorted, &count, err));
    ends[0] = sorted[place_of(10 * RARE, count)];
    ends[1] = sorted[place_of(1 - RARE, count)];
    quern_times_trim(sorted, count, &ends[0], &ends[1]);
    quern_free(sorted);
    return QUERN_OK;
}

quern_status quern_blend_set_clock(struct quern_blend *blend, const struct quern_events *events,
                                   quern_error *err)
{
    int64_t ends[2] = {0, 0};
    if (events->times) QUERN_CHECK(find_ends(events, ends, err));
    if (blend->span == 0)
        blend->span = (int64_t)fmax(1, fmin((double)ends[1] - (double)ends[0], 0x1p62));
    const double latest = (double)ends[1] + MOST_AHEAD * (double)blend->span;
    blend->now = ends[1];
    for (uint32_t user = 0; events->times && user < events->users; user++) {
        for (uint64_t at = events->starts[user];
             at < events->ends[user] && events->times[at] > blend->now; at++)
            if ((double)events->times[at] <= latest) blend->now = events->times[at];
    }
    return QUERN_OK;
}

quern_status quern_blend_set_units(struct quern_blend *blend, const struct quern_events *events,
                                   quern_error *err)
{
    struct quern_event *sorted;
    size_t count, positive = 0;
    QUERN_CHECK(sample(events, &sorted, &count, err));
    qsort(sorted, count, sizeof *sorted, compare_amounts);
    while (positive < count && !(sorted[positive].amount > 0))
        positive++;
    blend->unit = positive < count ? sorted[positive + (count - positive - 1) / 2].amount : 1;
    /* Ratings of only 4 and 5 stars are all good, so a scale starts by a fifth of its top. */
    double top = sorted[place_of(1 - RARE, count)].amount;
    const double bottom = fmin(sorted[place_of(RARE, count)].amount, top / 5);
    /* Where nearly all values are 0, as clicks among views are, the rare ones are the likes. */
    if (top == bottom && count > 0) top = sorted[count - 1].amount;
    blend->low = bottom + LIKING_BEGINS * (top - bottom);
    blend->high = bottom + LIKING_ENDS * (top - bottom);
    quern_free(sorted);
    return QUERN_OK;
}
