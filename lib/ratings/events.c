#include "ratings/events.h"

#include "base/random.h"
#include "base/sizes.h"
#include "ratings/csr.h"
#include "ratings/scan.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { USERS_PER_TASK = 512 };

uint64_t quern_events_total(const struct quern_events *events)
{
    uint64_t total = 0;
    for (uint32_t user = 0; user < events->users; user++)
        total += quern_events_length(events, user);
    return total;
}

quern_status quern_events_alloc(struct quern_events *events, uint32_t users, uint32_t items,
                                uint64_t total, bool timed, quern_error *err)
{
    *events = (struct quern_events){.users = users, .item_count = items};
    QUERN_CHECK(quern_require_memory(quern_mul(total, timed ? 16 : 8), "listing the events", err));
    QUERN_CHECK(QUERN_NEW(events->starts, users + 1ULL, err));
    QUERN_CHECK(QUERN_NEW(events->ends, users, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(events->items, total, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(events->amounts, total, err));
    return timed ? QUERN_NEW_ALIGNED(events->times, total, err) : QUERN_OK;
}

quern_status quern_events_extend(struct quern_events *events, uint32_t users, quern_error *err)
{
    size_t starts = events->users + 1ULL, ends = events->users;
    QUERN_CHECK(QUERN_RESERVE(events->starts, starts, users + 1ULL, err));
    QUERN_CHECK(QUERN_RESERVE(events->ends, ends, users, err));
    for (; events->users < users; events->users++)
        events->ends[events->users] = events->starts[events->users + 1] =
            events->starts[events->users];
    return QUERN_OK;
}

void quern_events_release(struct quern_events *events)
{
    quern_free(events->starts);
    quern_free(events->ends);
    quern_free(events->items);
    quern_free(events->amounts);
    quern_free(events->times);
    *events = (struct quern_events){0};
}

/* ---- Sorting ---- */

struct keyed_event {
    struct quern_event event;
    uint32_t shuffle, place;
};

struct sorting {
    struct quern_events *events;
    uint64_t seed;
};

/* Among the repeats of a pair at one time, the last to be given counts as the newest. */
static int compare_events(const void *a, const void *b)
{
    const struct keyed_event *first = a, *second = b;
    if (first->event.time != second->event.time)
        return first->event.time > second->event.time ? -1 : 1;
    if (first->shuffle != second->shuffle) return first->shuffle < second->shuffle ? -1 : 1;
    return (first->place < second->place) - (first->place > second->place);
}

static quern_status sort_rows(void *context, uint64_t first, uint64_t end, unsigned worker,
                              quern_error *err)
{
    const struct sorting *sorting = context;
    struct quern_events *events = sorting->events;
    struct keyed_event *row = NULL;
    size_t capacity = 0;
    quern_status st = QUERN_OK;
    for (uint64_t user = first; user < end; user++) {
        const uint64_t start = events->starts[user], length = events->ends[user] - start;
        const uint64_t salt = quern_random_stream(sorting->seed, user).state;
        if (length < 2) continue;
        QUERN_TRY(QUERN_RESERVE(row, capacity, length, err));
        for (uint64_t k = 0; k < length; k++)
            row[k] = (struct keyed_event){quern_event_at(events, start + k),
                                          (uint32_t)quern_mix(salt + events->items[start + k]),
                                          (uint32_t)k};
        qsort(row, length, sizeof *row, compare_events);
        for (uint64_t k = 0; k < length; k++)
            quern_event_put(events, start + k, row[k].event);
    }
done:
    (void)worker;
    quern_free(row);
    return st;
}

quern_status quern_events_sort(struct quern_events *events, uint64_t seed,
                               const struct quern_job *job, quern_error *err)
{
    struct sorting sorting = {events, seed};
    return quern_job_ranges(job, "ordering events", events->users, USERS_PER_TASK, sort_rows,
                            &sorting, err);
}

/* ---- Gathering ---- */

struct gathering {
    const quern_ratings *data;
    struct quern_events *events;
};

static quern_status file_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                               unsigned worker, quern_error *err)
{
    const struct gathering *gathering = context;
    struct quern_events *events = gathering->events;
    for (uint32_t k = 0; k < chunk->count; k++) {
        const uint32_t user = chunk->users[k];
        if (events->ends[user] == events->starts[user + 1])
            return quern_wrong_counts(gathering->data, QUERN_USERS, err);
        quern_event_put(events, events->ends[user]++,
                        (struct quern_event){chunk->times ? chunk->times[k] : 0, chunk->items[k],
                                             chunk->values[k]});
    }
    (void)index, (void)worker;
    return QUERN_OK;
}

quern_status quern_events_gather(struct quern_events *events, const quern_ratings *data,
                                 bool keep_times, uint64_t seed, const struct quern_job *job,
                                 quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(data);
    const struct quern_scan scan = {.ratings = data,
                                    .workers = job->workers,
                                    .times = info->timed &&
                                             (keep_times || info->first_time < info->last_time),
                                    .progress = job->progress,
                                    .progress_user = job->user};
    struct gathering gathering = {data, events};
    const uint32_t *counts;
    *events = (struct quern_events){0};
    QUERN_CHECK(quern_ratings_counts(data, QUERN_USERS, &counts, err));
    QUERN_CHECK(quern_events_alloc(events, info->users, info->items, info->count, scan.times, err));
    for (uint32_t user = 0; user < info->users; user++) {
        events->ends[user] = events->starts[user];
        events->starts[user + 1] = events->starts[user] + counts[user];
    }
    if (events->starts[info->users] > info->count)
        return quern_wrong_counts(data, QUERN_USERS, err);
    QUERN_CHECK(quern_scan_run(&scan, "listing events", file_chunk, &gathering, err));
    return quern_events_sort(events, seed, job, err);
}

/* ---- Regrouping ---- */

quern_status quern_events_merge(struct quern_events *histories, const struct quern_events *events,
                                bool sum, const struct quern_job *job, quern_error *err)
{
    uint64_t *after = NULL, total = 0; /* for each item, 1 + where it was last put */
    quern_status st;
    QUERN_TRY(quern_events_alloc(histories, events->users, events->item_count,
                                 quern_events_total(events), events->times, err));
    QUERN_TRY(QUERN_NEW(after, events->item_count, err));
    for (uint32_t user = 0; user < events->users; user++) {
        QUERN_TRY(quern_job_tick(job, "listing histories", user, events->users, err));
        for (uint64_t at = events->starts[user]; at < events->ends[user]; at++) {
            const struct quern_event event = quern_event_at(events, at);
            if (after[event.item] <= histories->starts[user]) {
                quern_event_put(histories, total, event);
                after[event.item] = ++total;
            } else if (sum) {
                float *amount = &histories->amounts[after[event.item] - 1];
                *amount = fmaxf(-FLT_MAX, fminf(*amount + event.amount, FLT_MAX));
            }
        }
        histories->ends[user] = histories->starts[user + 1] = total;
    }
done:
    quern_free(after);
    return st;
}
