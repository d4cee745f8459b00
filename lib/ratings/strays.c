/* One pass sets the highest and the lowest values aside and summarizes the rest. The values that
 * were set aside then rejoin the rest, nearest first, until the next one is too far away. */
#include "ratings/reader.h"

#include "base/alloc.h"
#include "base/options.h"
#include "base/sizes.h"
#include "ratings/summary.h"

#include <math.h>

enum { LOW, HIGH };

/* The greatest values so far, as a heap with the least on top. The low tail holds them negated. */
struct tail {
    float *values;
    size_t count;
    float extreme;
    uint32_t user, item; /* of the extreme */
};

struct census {
    struct tail tails[2];
    struct quern_summary rest;
};

/* One in a thousand, or in a small set ten, as long as that is one in a hundred. */
static size_t most_strays(uint64_t ratings)
{
    return quern_min(quern_max(ratings / 1000, quern_min(ratings / 100, 10)), 100000);
}

/* Whether a value could be stray. Strays inflate the deviation, but are too few to hide in it. */
static bool reaches_far(const quern_ratings_info *info)
{
    return fmax(info->max - info->mean, info->mean - info->min) > 6 * info->deviation &&
           info->deviation > 0;
}

/* How many deviations from the mean of the rest. */
static double distance_of(const struct quern_summary *rest, float value)
{
    return fabs(value - rest->mean) / quern_summary_deviation(rest);
}

/* Puts `value` in place of the heap's top, and returns that. */
static float replace_top(struct tail *tail, float value)
{
    float *heap = tail->values;
    const float top = heap[0];
    size_t at = 0;
    for (size_t child = 1; child < tail->count; at = child, child = 2 * at + 1) {
        child += child + 1 < tail->count && heap[child + 1] < heap[child];
        if (heap[child] >= value) break;
        heap[at] = heap[child];
    }
    heap[at] = value;
    return top;
}

static void pop(struct tail *tail)
{
    tail->count--;
    replace_top(tail, tail->values[tail->count]);
}

/* Returns the value that this one displaces, which may be itself, or -INFINITY for none. */
static float offer(struct tail *tail, float value)
{
    return value > tail->values[0] ? replace_top(tail, value) : value;
}

/* `passed` has room for the batch. */
static void sift(struct census *census, const quern_ratings_batch *batch, float *passed)
{
    size_t count = 0;
    for (size_t k = 0; k < batch->count; k++) {
        const float value = batch->values[k];
        for (int end = LOW; end <= HIGH; end++) {
            if (value != census->tails[end].extreme) continue;
            census->tails[end].user = batch->users[k];
            census->tails[end].item = batch->items[k];
        }
        const float not_high = offer(&census->tails[HIGH], value);
        if (isinf(not_high)) continue;
        passed[count] = -offer(&census->tails[LOW], -not_high);
        count += !isinf(passed[count]);
    }
    if (count == 0) return;
    const struct quern_summary part = quern_summarize(passed, NULL, count);
    quern_summary_add(&census->rest, &part);
}

static void add_copies(struct quern_summary *summary, float value, uint64_t count)
{
    quern_summary_add(summary, &(struct quern_summary){count, value, .min = value, .max = value});
}

/* Leaves only the strays in the tails. A stray is far out, and the longer the tail of the other
 * values, the wider the gap before it must be. That tail ends at `edge`: the farthest value that is
 * too common to be stray, or else the last far one that was let in. */
static void rejoin(struct census *census, size_t most)
{
    const double far = 9;
    struct tail *low = &census->tails[LOW], *high = &census->tails[HIGH];
    struct quern_summary *rest = &census->rest;
    float edge = 0;
    for (size_t left = low->count + high->count; left > 0; left--) {
        const bool is_high =
            low->count == 0 ||
            (high->count > 0 && high->values[0] - rest->mean < rest->mean + low->values[0]);
        const float value = is_high ? high->values[0] : -low->values[0];
        if (left == most)
            edge = rest->max - rest->mean > rest->mean - rest->min ? rest->max : rest->min;
        if (left <= most && rest->squares > 0 && distance_of(rest, value) > far) {
            const double reach = distance_of(rest, edge);
            if (distance_of(rest, value) > reach * fmax(2, reach - 1)) return;
            edge = value;
        }
        if (rest->squares == 0) edge = value; /* a rare second value is a class, not a mistake */
        pop(is_high ? high : low);
        add_copies(rest, value, 1);
    }
}

static quern_status take_census(const quern_ratings *ratings, quern_progress_fn progress,
                                void *user, struct census *census, quern_error *err)
{
    const size_t most = most_strays(ratings->info.count);
    quern_ratings_cursor *cursor = NULL;
    quern_ratings_batch batch = {.count = 1};
    float *room = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW(room, 2 * most + QUERN_CHUNK_RATINGS, err));
    for (size_t i = 0; i < 2 * most; i++)
        room[i] = -INFINITY;
    census->tails[LOW] = (struct tail){room, most, .extreme = ratings->info.min};
    census->tails[HIGH] = (struct tail){room + most, most, .extreme = ratings->info.max};
    QUERN_TRY(quern_ratings_cursor_create(ratings, &cursor, err));
    for (uint64_t done = 0; batch.count > 0; done += batch.count) {
        QUERN_TRY(quern_report(progress, user, "checking values", done, ratings->info.count, err));
        QUERN_TRY(quern_ratings_cursor_next(cursor, &batch, err));
        sift(census, &batch, room + 2 * most);
    }
    if (census->rest.count == 0) /* the file holds fewer ratings than it says */
        QUERN_TRY(QUERN_DAMAGED(ratings->file, err, "its count of ratings is wrong"));
    rejoin(census, most);
done:
    quern_ratings_cursor_free(cursor);
    quern_free(room);
    return st;
}

quern_status quern_ratings_clamp(const quern_ratings *ratings, quern_progress_fn progress,
                                 void *user, quern_strays *strays, quern_ratings *view,
                                 quern_error *err)
{
    const quern_ratings_info *info = &ratings->info;
    struct census census = {0};
    *view = *ratings;
    *strays = (quern_strays){.size = sizeof *strays, .min = info->min, .max = info->max};
    if (most_strays(info->count) == 0 || !reaches_far(info)) return QUERN_OK;
    QUERN_CHECK(take_census(ratings, progress, user, &census, err));
    const struct tail *low = &census.tails[LOW], *high = &census.tails[HIGH];
    struct quern_summary *rest = &census.rest;
    if (low->count + high->count == 0) return QUERN_OK;

    const struct tail *far = info->max - rest->mean > rest->mean - info->min ? high : low;
    *strays = (quern_strays){
        sizeof *strays, low->count + high->count, rest->min, rest->max, far->extreme, far->user,
        far->item};
    add_copies(rest, rest->min, low->count);
    add_copies(rest, rest->max, high->count);
    view->unclamped = ratings;
    view->info.min = rest->min;
    view->info.max = rest->max;
    view->info.mean = rest->mean;
    view->info.deviation = quern_summary_deviation(rest);
    for (uint32_t code = 0; code < info->distinct_values; code++)
        view->info.distinct_values -=
            ratings->values[code] < rest->min || ratings->values[code] > rest->max;
    return QUERN_OK;
}

quern_status quern_ratings_strays(const quern_ratings *ratings, quern_progress_fn progress,
                                  void *user, quern_strays *out, quern_error *err)
{
    quern_strays strays;
    quern_ratings view;
    QUERN_CHECK(quern_struct_check(out, err));
    QUERN_CHECK(quern_ratings_clamp(ratings, progress, user, &strays, &view, err));
    quern_struct_store(out, out->size, &strays, sizeof strays);
    return QUERN_OK;
}
