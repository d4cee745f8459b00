/* Each user's events, newest first.
 *
 * Events at one time, and all events of data without times, are in an order that depends only on
 * the seed and the indices. So the start of a row is both its latest part and a fair sample. */
#ifndef QUERN_RATINGS_EVENTS_H
#define QUERN_RATINGS_EVENTS_H

#include "base/job.h"

#include <quern/ratings.h>

/* Row u is [starts[u], ends[u]). A copy with other bounds is a view of part of the events. */
struct quern_events {
    uint32_t users, item_count;
    uint64_t *starts, *ends;
    uint32_t *items;
    float *amounts;
    int64_t *times; /* NULL without times */
};

struct quern_event {
    int64_t time;
    uint32_t item;
    float amount;
};

static inline size_t quern_events_length(const struct quern_events *events, uint32_t user)
{
    return events->ends[user] - events->starts[user];
}

static inline struct quern_event quern_event_at(const struct quern_events *events, uint64_t at)
{
    return (struct quern_event){events->times ? events->times[at] : 0, events->items[at],
                                events->amounts[at]};
}

static inline void quern_event_put(struct quern_events *events, uint64_t at,
                                   struct quern_event event)
{
    events->items[at] = event.item;
    events->amounts[at] = event.amount;
    if (events->times) events->times[at] = event.time;
}

uint64_t quern_events_total(const struct quern_events *events);

/* The calls that make events leave something to release after a failure too. */
void quern_events_release(struct quern_events *events);

/* Empty rows, and room for `total` events. */
quern_status quern_events_alloc(struct quern_events *events, uint32_t users, uint32_t items,
                                uint64_t total, bool timed, quern_error *err);

/* Data whose times are all equal comes out without times, unless `keep_times`. */
quern_status quern_events_gather(struct quern_events *events, const quern_ratings *data,
                                 bool keep_times, uint64_t seed, const struct quern_job *job,
                                 quern_error *err);

/* Adds empty rows to events that own theirs, up to so many users. */
quern_status quern_events_extend(struct quern_events *events, uint32_t users, quern_error *err);

/* Puts every row in order. */
quern_status quern_events_sort(struct quern_events *events, uint64_t seed,
                               const struct quern_job *job, quern_error *err);

/* Makes histories: each user's items once, at their latest time, with the sum of their amounts or
 * else the latest. The rows follow each other with no gaps. */
quern_status quern_events_merge(struct quern_events *histories, const struct quern_events *events,
                                bool sum, const struct quern_job *job, quern_error *err);

#endif
