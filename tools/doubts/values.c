/* Judges the values by the file's summary and a sorted sample. Each tile mixes users and items of
 * all kinds, so the first tiles are a fair sample. */
#include "doubts/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLED = 1 << 13, FEWEST_JUDGED = 10, LARGEST_RATING = 100 };

struct sample {
    float *values; /* in rising order */
    size_t count;
};

static int compare_values(const void *a, const void *b)
{
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

static quern_status take_sample(const quern_ratings *ratings, struct sample *sample,
                                quern_error *err)
{
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch = {.count = 1};
    quern_status st = quern_ratings_cursor_create(ratings, &cursor, err);
    while (st == QUERN_OK && batch.count && sample->count < MOST_SAMPLED) {
        st = quern_ratings_cursor_next(cursor, &batch, err);
        for (size_t k = 0; st == QUERN_OK && k < batch.count && sample->count < MOST_SAMPLED; k++)
            sample->values[sample->count++] = batch.values[k];
    }
    quern_ratings_cursor_free(cursor);
    qsort(sample->values, sample->count, sizeof *sample->values, compare_values);
    return st;
}

static size_t count_up_to(struct sample sample, float limit)
{
    size_t count = 0;
    while (count < sample.count && sample.values[count] <= limit)
        count++;
    return count;
}

/* A scale has three steps or more. With fewer, the values are classes, such as likes. */
static bool is_scale(struct sample sample)
{
    size_t steps = 1;
    for (size_t k = 1; k < sample.count; k++)
        steps += sample.values[k] != sample.values[k - 1];
    return steps >= 3;
}

/* How many values are a marker below the scale: a negative number where no other is, or a 0 that
 * far outnumbers the lowest ratings. */
static size_t count_low_markers(struct sample all)
{
    const float marker = all.values[0];
    const size_t heap = count_up_to(all, marker);
    const struct sample rest = {all.values + heap, all.count - heap};
    if (heap < 3 || marker > 0 || !is_scale(rest)) return 0;
    const float low = rest.values[0], high = rest.values[rest.count - 1];
    if (marker < 0) {
        const bool apart = (low >= 0 && high > -2 * marker) || low - marker > high - low;
        return apart && marker == floorf(marker) ? heap : 0;
    }
    const size_t lowest = count_up_to(rest, fmaxf(low, high / 5));
    const bool common = heap * 10 >= all.count && heap * 2 > lowest * 5;
    const bool steep = heap * 50 >= all.count && heap > lowest * 5;
    return heap >= FEWEST_JUDGED && (common || steep) ? heap : 0;
}

/* How many are a marker far above the scale, as 99 is. */
static size_t count_high_markers(struct sample all)
{
    const float marker = all.values[all.count - 1];
    const struct sample rest = {all.values, count_up_to(all, nextafterf(marker, -INFINITY))};
    const size_t heap = all.count - rest.count;
    if (heap < 3 || rest.count < FEWEST_JUDGED) return 0;
    const float low = rest.values[0], high = rest.values[rest.count - 1];
    return high > low && marker - high > 2 * (high - low) && marker > 3 * high ? heap : 0;
}

static bool doubt_marker(char *message, struct sample sample)
{
    const size_t high = count_high_markers(sample), heap = high ? high : count_low_markers(sample);
    const double marker = sample.values[high ? sample.count - 1 : 0];
    if (heap)
        (void)snprintf(
            message, VALUES_DOUBT_SIZE,
            "about %.2g%% of the values are %g, which stands apart from the ratings; if it "
            "means unrated, add `missing=%g`",
            100.0 * (double)heap / (double)sample.count, marker, marker);
    return heap != 0;
}

/* Counts up to 999 and then 1.001 to 999.999 are what thousands points leave. */
static bool doubt_points(char *message, struct sample sample)
{
    size_t fractions = 0;
    double example = 0, largest_whole = 0;
    for (size_t k = 0; k < sample.count; k++) {
        const double value = sample.values[k], thousandths = round(value * 1000);
        if (value < 0 || value >= 1000 || (float)(thousandths / 1000) != sample.values[k] ||
            (value > 0 && value < 1))
            return false;
        if (value == floor(value)) largest_whole = value;
        fractions += value != floor(value);
        if (fmod(thousandths, 10) != 0) example = value;
    }
    if (example == 0 || fractions * 2 > sample.count || largest_whole <= LARGEST_RATING)
        return false;
    (void)snprintf(message, VALUES_DOUBT_SIZE,
                   "most values are whole, but some are like %.3f; if that point groups thousands, "
                   "add `decimal=comma`",
                   example);
    return true;
}

static bool doubt_size(char *message, struct sample sample, const quern_ratings_info *info)
{
    const size_t large = sample.count - count_up_to(sample, LARGEST_RATING);
    for (size_t k = 0; k < sample.count; k++)
        if (sample.values[k] != floorf(sample.values[k])) return false;
    if (large < FEWEST_JUDGED || large * 500 < sample.count) return false;
    (void)snprintf(message, VALUES_DOUBT_SIZE,
                   "whole numbers from %g to %g are read as ratings; if they are counts, add "
                   "`implicit`, and if they are something else, choose other `columns`",
                   (double)info->min, (double)info->max);
    return true;
}

static bool doubt_sample(char *message, struct sample sample, const quern_ratings_info *info,
                         const char *earlier, bool points)
{
    if (points && !strstr(earlier, "`decimal") && doubt_points(message, sample)) return true;
    if (info->implicit || strstr(earlier, "is read as ratings")) return true;
    if (info->min != info->max)
        return doubt_marker(message, sample) || doubt_size(message, sample, info);
    (void)snprintf(message, VALUES_DOUBT_SIZE,
                   "every value is %g, so there is nothing to learn from them as ratings; to learn "
                   "from which pairs occur, add `implicit`",
                   (double)info->min);
    return true;
}

quern_status values_judge(const quern_ratings *ratings, const char *earlier, bool points,
                          values_doubt *out, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(ratings);
    *out = (values_doubt){.settled = info->count < FEWEST_JUDGED};
    if (out->settled) return QUERN_OK;
    struct sample sample = {malloc(MOST_SAMPLED * sizeof *sample.values), 0};
    if (!sample.values) {
        *err = (quern_error){QUERN_ENOMEM, "out of memory"};
        return err->status;
    }
    const quern_status st = take_sample(ratings, &sample, err);
    if (st == QUERN_OK)
        out->settled = !sample.count || doubt_sample(out->message, sample, info, earlier, points);
    free(sample.values);
    return st;
}
