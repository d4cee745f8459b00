/* Statistics of ratings, gathered piece by piece. */
#ifndef QUERN_RATINGS_SUMMARY_H
#define QUERN_RATINGS_SUMMARY_H

#include <stddef.h>
#include <stdint.h>

/* Zeroed, it describes no ratings. */
struct quern_summary {
    uint64_t count;
    double mean, squares; /* the latter is the sum of squared differences from the mean */
    float min, max;
    int64_t first_time, last_time;
};

/* Describes at least one rating. `times` may be NULL. */
struct quern_summary quern_summarize(const float *values, const int64_t *times, size_t count);

void quern_summary_add(struct quern_summary *whole, const struct quern_summary *part);

double quern_summary_deviation(const struct quern_summary *summary);

#endif
