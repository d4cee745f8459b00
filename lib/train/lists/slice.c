#include "train/lists/slice.h"

#include "base/random.h"
#include "base/sizes.h"
#include "model/blend/scales.h"
#include "ratings/tiles.h"

#include <string.h>

enum {
    LONGEST_HISTORY = 10000, /* a longer one would take the time of many questions */
    MOST_STEPS = 4           /* that are taken off the end of one user's events */
};

static const double HELD_SHARE = .1;        /* of all events */
static const double MOST_OF_A_USER = .2;    /* where a user loses more than the last step */
static const uint64_t SITTING = 3600000000; /* microseconds */

struct cutting {
    const struct quern_slice_request *request;
    struct quern_slice *slice;
    struct quern_events asked; /* a view: the events behind each question */
    uint32_t *order;           /* of the users, shuffled */
    uint32_t *marks, mark;     /* by item: equal if it is had or answered in the question in hand */
    size_t answer_count, answer_capacity;
    int64_t cut_times[2]; /* where the answers begin and, for an earlier slice, end */
    struct quern_events valid;
    uint32_t *valid_user, *valid_item; /* by index of the data; by index of `valid` */
};

/* Bare pairs are answers to a model of ratings too, though a rating of 1 would be a dislike. */
static bool is_liked(const struct cutting *cut, float amount)
{
    const struct quern_slice_request *request = cut->request;
    if (request->method == QUERN_HOLD_OUT_VALID && quern_ratings_describe(request->valid)->implicit)
        return amount > 0;
    return quern_blend_strength(request->blend, amount) > 0;
}

/* Asks for events [first, end) of `source`, given the user's from `start` on. */
static quern_status ask(struct cutting *cut, uint32_t user, uint64_t start,
                        const struct quern_events *source, uint64_t first, uint64_t end,
                        quern_error *err)
{
    const struct quern_blend *blend = cut->request->blend;
    const struct quern_events *events = cut->request->events;
    struct quern_slice *slice = cut->slice;
    const size_t before = cut->answer_count;
    if (cut->asked.users == cut->request->most || start == events->ends[user] || first == end ||
        events->ends[user] - start > LONGEST_HISTORY)
        return QUERN_OK;
    QUERN_CHECK(QUERN_RESERVE(slice->answers, cut->answer_capacity, before + end - first, err));
    cut->mark++;
    for (uint64_t at = start; !blend->repeats && at < events->ends[user]; at++)
        cut->marks[events->items[at]] = cut->mark;
    for (uint64_t at = first; at < end; at++) {
        const uint32_t item =
            source == events ? source->items[at] : cut->valid_item[source->items[at]];
        if (!is_liked(cut, source->amounts[at])) continue;
        if (item != QUERN_NO_INDEX && cut->marks[item] == cut->mark) continue;
        if (item != QUERN_NO_INDEX) cut->marks[item] = cut->mark;
        slice->answers[cut->answer_count++] = item;
    }
    if (cut->answer_count == before) return QUERN_OK;
    slice->questions[cut->asked.users] =
        (struct quern_question){user, before, cut->answer_count - before};
    cut->asked.starts[cut->asked.users] = start;
    cut->asked.ends[cut->asked.users++] = events->ends[user];
    return QUERN_OK;
}

/* Holds out the user's events before `start`, if they make a question. */
static quern_status hold(struct cutting *cut, uint32_t user, uint64_t start, quern_error *err)
{
    uint64_t *rest = &cut->slice->rest.starts[user];
    const uint32_t before = cut->asked.users;
    QUERN_CHECK(ask(cut, user, start, cut->request->events, *rest, start, err));
    if (cut->asked.users > before) *rest = start;
    return QUERN_OK;
}

/* Where the user's events before `time` begin, looking from `at` on. */
static uint64_t before_time(const struct quern_events *events, uint32_t user, uint64_t at,
                            int64_t time)
{
    while (at < events->ends[user] && events->times[at] >= time)
        at++;
    return at;
}

static quern_status cut_by_time(struct cutting *cut, uint32_t user, quern_error *err)
{
    const struct quern_events *events = cut->request->events;
    const uint64_t start = before_time(events, user, events->starts[user], cut->cut_times[0]);
    if (cut->request->earlier)
        cut->slice->rest.starts[user] =
            before_time(events, user, events->starts[user], cut->cut_times[1]);
    QUERN_CHECK(hold(cut, user, start, err));
    cut->slice->rest.starts[user] = start;
    return QUERN_OK;
}

/* A step is all the events of one time. Where users are few, each gives several questions. */
static quern_status cut_last(struct cutting *cut, uint32_t user, quern_error *err)
{
    const struct quern_events *events = cut->request->events;
    const uint64_t steps = quern_min(quern_max(cut->request->most / events->users, 1), MOST_STEPS);
    const double most = MOST_OF_A_USER * (double)quern_events_length(events, user);
    for (uint64_t step = 0, at = events->starts[user]; step < steps && at < events->ends[user];
         step++) {
        at = before_time(events, user, at, events->times[at]);
        if (step > 0 && (double)(at - events->starts[user]) > most) break;
        QUERN_CHECK(hold(cut, user, at, err));
    }
    return QUERN_OK;
}

/* A short row loses an event by chance, so that light users weigh as they would in a test set. */
static quern_status cut_at_random(struct cutting *cut, uint32_t user, quern_error *err)
{
    const struct quern_events *events = cut->request->events;
    const double share =
        fmin(MOST_OF_A_USER, HELD_SHARE * fmax((double)events->users / cut->request->most, 1));
    struct quern_random random = quern_random_stream(~cut->request->seed, user);
    const double held =
        share * (double)quern_events_length(events, user) + quern_random_uniform(&random);
    return hold(cut, user, quern_min(events->starts[user] + (uint64_t)held, events->ends[user]),
                err);
}

static quern_status cut_valid(struct cutting *cut, uint32_t user, quern_error *err)
{
    const uint32_t row = cut->valid_user[user];
    if (row == QUERN_NO_INDEX) return QUERN_OK;
    return ask(cut, user, cut->request->events->starts[user], &cut->valid, cut->valid.starts[row],
               cut->valid.ends[row], err);
}

static quern_status open_valid(struct cutting *cut, const struct quern_job *job, quern_error *err)
{
    const quern_ratings *data = cut->request->data, *valid = cut->request->valid;
    struct quern_events events;
    quern_status st;
    QUERN_TRY(quern_events_gather(&events, valid, false, cut->request->seed, job, err));
    QUERN_TRY(quern_events_merge(&cut->valid, &events, cut->request->blend->counts, job, err));
    QUERN_TRY(quern_ids_map(quern_ratings_ids(data, QUERN_USERS),
                            quern_ratings_ids(valid, QUERN_USERS), &cut->valid_user, err));
    st = quern_ids_map(quern_ratings_ids(valid, QUERN_ITEMS), quern_ratings_ids(data, QUERN_ITEMS),
                       &cut->valid_item, err);
done:
    quern_events_release(&events);
    return st;
}

static quern_status cut_users(struct cutting *cut, const struct quern_job *job, quern_error *err)
{
    static quern_status (*const cutters[])(struct cutting *, uint32_t, quern_error *) = {
        [QUERN_HOLD_OUT_TIME] = cut_by_time,
        [QUERN_HOLD_OUT_LAST] = cut_last,
        [QUERN_HOLD_OUT_RANDOM] = cut_at_random,
        [QUERN_HOLD_OUT_VALID] = cut_valid};
    const struct quern_slice_request *request = cut->request;
    const uint32_t users = request->events->users;
    struct quern_random random = quern_random_stream(request->seed, request->method);
    const double shares[2] = {1 - (1 + request->earlier) * HELD_SHARE, 1 - HELD_SHARE};
    if (request->method == QUERN_HOLD_OUT_VALID) QUERN_CHECK(open_valid(cut, job, err));
    if (request->method == QUERN_HOLD_OUT_TIME)
        QUERN_CHECK(quern_time_quantiles(request->events, shares, 2, cut->cut_times, err));
    quern_random_order(&random, cut->order, users);
    for (uint32_t i = 0; i < users; i++) {
        QUERN_CHECK(quern_job_tick(job, "holding events out", i, users, err));
        QUERN_CHECK(cutters[request->method](cut, cut->order[i], err));
    }
    return QUERN_OK;
}

quern_status quern_slice_cut(struct quern_slice *slice, const struct quern_slice_request *request,
                             const struct quern_job *job, quern_error *err)
{
    const struct quern_events *events = request->events;
    struct cutting cut = {request, slice, *events};
    quern_status st;
    *slice = (struct quern_slice){request->method, *events};
    cut.asked.users = 0;
    cut.asked.starts = slice->rest.starts = NULL;
    QUERN_TRY(QUERN_NEW(slice->rest.starts, events->users, err));
    QUERN_TRY(QUERN_NEW(slice->questions, request->most, err));
    QUERN_TRY(QUERN_NEW(cut.asked.starts, 2ULL * request->most, err));
    QUERN_TRY(QUERN_NEW(cut.order, events->users, err));
    QUERN_TRY(QUERN_NEW(cut.marks, events->item_count, err));
    cut.asked.ends = cut.asked.starts + request->most;
    memcpy(slice->rest.starts, events->starts, events->users * sizeof *events->starts);
    QUERN_TRY(cut_users(&cut, job, err));
    st = quern_events_merge(&slice->histories, &cut.asked, request->blend->counts, job, err);
done:
    quern_events_release(&cut.valid);
    quern_free(cut.valid_user);
    quern_free(cut.valid_item);
    quern_free(cut.asked.starts);
    quern_free(cut.order);
    quern_free(cut.marks);
    return st;
}

void quern_slice_release(struct quern_slice *slice)
{
    quern_free(slice->rest.starts);
    quern_events_release(&slice->histories);
    quern_free(slice->questions);
    quern_free(slice->answers);
    *slice = (struct quern_slice){0};
}

bool quern_events_come_in_sittings(const struct quern_events *events)
{
    int64_t votes = 0;
    for (uint32_t user = 0; user < events->users; user++) {
        const uint64_t start = events->starts[user];
        if (start == events->ends[user]) continue;
        const uint64_t before = before_time(events, user, start, events->times[start]);
        if (before == events->ends[user]) continue;
        votes +=
            (uint64_t)events->times[start] - (uint64_t)events->times[before] <= SITTING ? 1 : -1;
    }
    return votes > 0;
}
