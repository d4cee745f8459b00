/* What is popular lately: each item's number of ratings, with older ones counting for less. */
#ifndef QUERN_RATINGS_TREND_H
#define QUERN_RATINGS_TREND_H

#include "ratings/scan.h"

#include <math.h>

/* How far `time` lies before `now`, in units of so many microseconds; 0 if it does not. */
static inline double quern_age(int64_t now, int64_t time, double unit)
{
    return time < now ? ((double)now - (double)time) / unit : 0;
}

/* What an event at `time` still counts for. */
static inline double quern_decay(int64_t now, int64_t time, double half_life)
{
    return exp2(-quern_age(now, time, half_life));
}

/* Moves *first and *last inward past any stray times, such as the 1970 that stands for a missing
 * one. It judges them by a rising sample of the times, which it overwrites. */
void quern_times_trim(int64_t *sample, size_t size, int64_t *first, int64_t *last);

/* A fiftieth of the time that the ratings span, in microseconds: a week, for a year of data. */
double quern_trend_half_life(const quern_ratings_info *info);

/* Copies the ratings' info, less any stray times at either end. The ratings must have times. */
quern_status quern_trend_span(const quern_ratings *ratings, quern_ratings_info *usual,
                              quern_error *err);

/* Sets trend[item] to the sum of 2^((time - now) / half_life) over the scan's ratings up to `now`,
 * leaving out counts of 0 or less. The ratings must have times. The scan's side is ignored, and the
 * result does not depend on its threads. */
quern_status quern_trend_count(const struct quern_scan *scan, int64_t now, double half_life,
                               float *trend, quern_error *err);

#endif
