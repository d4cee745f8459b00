/* Making repeats that can be held out, from data that merged them or does not order them. */
#ifndef QUERN_TRAIN_LISTS_REPEATS_H
#define QUERN_TRAIN_LISTS_REPEATS_H

#include "ratings/events.h"

/* Copies the events so that a repeat can be held out. If `split`, a count becomes several events,
 * at times of the user's own; without times, rows are shuffled. Release after a failure too. */
quern_status quern_events_spread(struct quern_events *spread, const struct quern_events *events,
                                 bool split, uint64_t seed, const struct quern_job *job,
                                 quern_error *err);

#endif
