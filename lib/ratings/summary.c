/* Means and deviations that survive a large offset, by the pairwise update of Chan and others. */
#include "ratings/summary.h"

#include <math.h>

enum { LANES = 4 }; /* independent sums, so that none waits for another's addition */

struct sums {
    double plain[LANES], squared[LANES];
    float min[LANES], max[LANES];
};

static inline void add_value(struct sums *sums, size_t lane, float value, double origin)
{
    const double offset = value - origin;
    sums->plain[lane] += offset;
    sums->squared[lane] += offset * offset;
    sums->min[lane] = value < sums->min[lane] ? value : sums->min[lane];
    sums->max[lane] = value > sums->max[lane] ? value : sums->max[lane];
}

static void summarize_values(struct quern_summary *summary, const float *values, size_t count)
{
    const double origin = values[0];
    struct sums sums = {0};
    for (size_t lane = 0; lane < LANES; lane++)
        sums.min[lane] = sums.max[lane] = values[0];
    size_t k = 0;
    for (; k + LANES <= count; k += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            add_value(&sums, lane, values[k + lane], origin);
    for (; k < count; k++)
        add_value(&sums, 0, values[k], origin);

    double plain = 0, squared = 0;
    summary->min = summary->max = values[0];
    for (size_t lane = 0; lane < LANES; lane++) {
        plain += sums.plain[lane];
        squared += sums.squared[lane];
        if (sums.min[lane] < summary->min) summary->min = sums.min[lane];
        if (sums.max[lane] > summary->max) summary->max = sums.max[lane];
    }
    summary->mean = origin + plain / (double)count;
    summary->squares = fmax(0, squared - plain * plain / (double)count);
}

struct quern_summary quern_summarize(const float *values, const int64_t *times, size_t count)
{
    struct quern_summary summary = {.count = count};
    summarize_values(&summary, values, count);
    if (!times) return summary;
    summary.first_time = summary.last_time = times[0];
    for (size_t k = 1; k < count; k++) {
        if (times[k] < summary.first_time) summary.first_time = times[k];
        if (times[k] > summary.last_time) summary.last_time = times[k];
    }
    return summary;
}

void quern_summary_add(struct quern_summary *whole, const struct quern_summary *part)
{
    if (part->count == 0) return;
    if (whole->count == 0) {
        *whole = *part;
        return;
    }
    const double step = part->mean - whole->mean;
    const double share = (double)part->count / (double)(whole->count + part->count);
    whole->squares += part->squares + step * step * share * (double)whole->count;
    whole->mean += step * share;
    whole->count += part->count;
    if (part->min < whole->min) whole->min = part->min;
    if (part->max > whole->max) whole->max = part->max;
    if (part->first_time < whole->first_time) whole->first_time = part->first_time;
    if (part->last_time > whole->last_time) whole->last_time = part->last_time;
}

double quern_summary_deviation(const struct quern_summary *summary)
{
    return sqrt(summary->squares / (double)summary->count);
}
