#include "train/lists/repeats.h"

#include "base/random.h"

#include <math.h>

enum { MOST_PIECES = 8 }; /* of a count */

static uint64_t pieces_of(float amount, float least)
{
    return least > 0 && amount >= 2 * least ? (uint64_t)fminf(amount / least, MOST_PIECES) : 1;
}

static void shuffle_row(struct quern_events *events, uint32_t user, struct quern_random *random)
{
    const uint64_t start = events->starts[user];
    for (uint64_t at = start + 1; at < events->ends[user]; at++) {
        const uint64_t other = start + quern_random_below(random, at - start + 1);
        const struct quern_event event = quern_event_at(events, at);
        quern_event_put(events, at, quern_event_at(events, other));
        quern_event_put(events, other, event);
    }
}

quern_status quern_events_spread(struct quern_events *spread, const struct quern_events *events,
                                 bool split, uint64_t seed, const struct quern_job *job,
                                 quern_error *err)
{
    const uint64_t count = events->starts[events->users];
    struct quern_random random = quern_random_stream(seed, count);
    uint64_t total = 0;
    float least = 0;
    for (uint64_t at = 0; split && at < count; at++)
        if (events->amounts[at] > 0 && (least == 0 || events->amounts[at] < least))
            least = events->amounts[at];
    for (uint64_t at = 0; at < count; at++)
        total += pieces_of(events->amounts[at], least);
    QUERN_CHECK(
        quern_events_alloc(spread, events->users, events->item_count, total, events->times, err));
    total = 0;
    for (uint32_t user = 0; user < events->users; user++) {
        QUERN_CHECK(quern_job_tick(job, "listing repeats", user, events->users, err));
        for (uint64_t at = events->starts[user]; at < events->ends[user]; at++) {
            struct quern_event event = quern_event_at(events, at);
            const uint64_t pieces = pieces_of(event.amount, least);
            event.amount /= (float)pieces;
            for (uint64_t piece = 0; piece < pieces; piece++) {
                quern_event_put(spread, total++, event);
                const uint64_t earlier = at + quern_random_below(&random, events->ends[user] - at);
                event.time = quern_event_at(events, earlier).time;
            }
        }
        spread->ends[user] = spread->starts[user + 1] = total;
        if (!events->times) shuffle_row(spread, user, &random);
    }
    return events->times ? quern_events_sort(spread, seed, job, err) : QUERN_OK;
}
