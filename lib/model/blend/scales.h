/* The units of a blend, from the events: what a usual amount is, and how long the data lasts. They
 * come from quantiles, so that a stray value or a wrong date does not move them. */
#ifndef QUERN_MODEL_BLEND_SCALES_H
#define QUERN_MODEL_BLEND_SCALES_H

#include "model/blend/blend.h"

/* Each out[k] is the time with shares[k] of the events before it, or 0 if there are no events. */
quern_status quern_time_quantiles(const struct quern_events *events, const double *shares,
                                  size_t count, int64_t *out, quern_error *err);

/* Sets `now` and, if it is 0, `span`. */
quern_status quern_blend_set_clock(struct quern_blend *blend, const struct quern_events *events,
                                   quern_error *err);

/* Sets `unit`, `low` and `high`. */
quern_status quern_blend_set_units(struct quern_blend *blend, const struct quern_events *events,
                                   quern_error *err);

#endif
