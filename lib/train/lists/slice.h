/* Holding out some of the events as the future will be, to choose a blend by. */
#ifndef QUERN_TRAIN_LISTS_SLICE_H
#define QUERN_TRAIN_LISTS_SLICE_H

#include "model/blend/blend.h"

/* A question is a history, and its answers are the items that came next. */
struct quern_slice {
    quern_hold_out method;
    struct quern_events rest;      /* a view of what is not held out; only `starts` is its own */
    struct quern_events histories; /* a row for each question */
    struct quern_question {
        uint32_t user;
        uint64_t first, count; /* of its answers */
    } * questions;
    uint32_t *answers; /* each once; QUERN_NO_INDEX for an item that the events lack */
};

struct quern_slice_request {
    const struct quern_blend *blend;
    const struct quern_events *events;
    quern_hold_out method;
    bool earlier;  /* by time: ask for the tenth before the latest */
    uint32_t most; /* questions */
    uint64_t seed;
    const quern_ratings *data, *valid; /* for QUERN_HOLD_OUT_VALID: the events', and the answers' */
};

/* There may be no questions. Release the slice after a failure too. */
quern_status quern_slice_cut(struct quern_slice *slice, const struct quern_slice_request *request,
                             const struct quern_job *job, quern_error *err);
void quern_slice_release(struct quern_slice *slice);

/* Whether most users' last step came within an hour of the one before. Such users do everything in
 * a sitting, so their next item follows their last one, and not the calendar. */
bool quern_events_come_in_sittings(const struct quern_events *events);

#endif
