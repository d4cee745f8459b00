/* Judges the values by the file's summary and a sorted sample. Each tile mixes users and items of
 * all kinds, so the first tiles are a fair sample. */
#include "input/reading.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLED = 1 << 15, FEWEST_JUDGED = 10, LARGEST_RATING = 100 };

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

static bool doubt_marker(const char *title, struct sample sample)
{
    const size_t high = count_high_markers(sample), heap = high ? high : count_low_markers(sample);
    const double marker = sample.values[high ? sample.count - 1 : 0];
    if (heap)
        cli_warn(
            "%s: about %.2g%% of the values are %g, which stands apart from the ratings; if it "
            "means unrated, add --missing %g",
            title, 100.0 * (double)heap / (double)sample.count, marker, marker);
    return heap != 0;
}

/* Counts up to 999 and then 1.001 to 999.999 are what thousands points leave. */
static bool doubt_points(const char *title, struct sample sample)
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
    cli_warn("%s: most values are whole, but some are like %.3f; if that point groups thousands, "
             "add --decimal comma",
             title, example);
    return true;
}

static bool doubt_size(const char *title, struct sample sample, const quern_ratings_info *info)
{
    const size_t large = sample.count - count_up_to(sample, LARGEST_RATING);
    for (size_t k = 0; k < sample.count; k++)
        if (sample.values[k] != floorf(sample.values[k])) return false;
    if (large < FEWEST_JUDGED || large * 500 < sample.count) return false;
    cli_warn("%s: whole numbers from %g to %g are read as ratings; if they are counts, add "
             "--implicit, and if they are something else, choose other --columns",
             title, (double)info->min, (double)info->max);
    return true;
}

/* Gives one warning at most, and none that the header has led to already. */
static bool doubt_sample(const input_reading *reading, struct sample sample,
                         const quern_ratings_info *info)
{
    const char *title = input_reading_title(reading);
    if (reading->options.decimal == QUERN_DECIMAL_AUTO && !strstr(reading->doubt, "`decimal") &&
        doubt_points(title, sample))
        return true;
    if (info->implicit || strstr(reading->doubt, "is read as ratings")) return true;
    if (info->min != info->max)
        return doubt_marker(title, sample) || doubt_size(title, sample, info);
    cli_warn("%s: every value is %g, so there is nothing to learn from them as ratings; to learn "
             "from which pairs occur, add --implicit",
             title, (double)info->min);
    return true;
}

static quern_status doubt_strays(const input_reading *reading, const quern_ratings *ratings,
                                 quern_error *err)
{
    quern_strays strays = {.size = sizeof strays};
    quern_id user, item;
    CLI_CHECK(quern_ratings_strays(ratings, cli_show_progress, reading->cli, &strays, err));
    if (!strays.count) return QUERN_OK;
    CLI_CHECK(quern_ratings_id(ratings, QUERN_USERS, strays.user, &user, err));
    CLI_CHECK(quern_ratings_id(ratings, QUERN_ITEMS, strays.item, &item, err));
    cli_warn("%s: %s stray value%s %g (user '%.*s', item '%.*s'), where all others go from %g to "
             "%g; correct the file, or leave that value out with --missing %g",
             input_reading_title(reading), cli_count(strays.count).text,
             strays.count == 1 ? "," : "s, such as", (double)strays.farthest,
             (int)(user.length < 60 ? user.length : 60), user.bytes,
             (int)(item.length < 60 ? item.length : 60), item.bytes, (double)strays.min,
             (double)strays.max, (double)strays.farthest);
    return QUERN_OK;
}

quern_status input_doubt_values(const input_reading *reading, const quern_ratings *ratings,
                                bool name_strays, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(ratings);
    if (!(reading->traits & INPUT_TEXT_VALUES) || info->count < FEWEST_JUDGED) return QUERN_OK;
    struct sample sample = {malloc(MOST_SAMPLED * sizeof *sample.values), 0};
    if (!sample.values) return cli_out_of_memory(err);
    quern_status st = take_sample(ratings, &sample, err);
    if (st == QUERN_OK && sample.count && !doubt_sample(reading, sample, info) && name_strays)
        st = doubt_strays(reading, ratings, err);
    free(sample.values);
    return st;
}
