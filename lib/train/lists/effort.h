/* How large the parts of a blend may be, and how many questions choose it. */
#ifndef QUERN_TRAIN_LISTS_EFFORT_H
#define QUERN_TRAIN_LISTS_EFFORT_H

#include "ratings/events.h"

struct quern_effort {
    uint32_t rank;
    uint32_t depth;     /* of a user's items that go into neighbours and factors */
    uint32_t questions; /* in the main exam */
    bool more_exams;
};

/* As much as the data can use, and less if that would take more than `seconds`, which may be
 * infinite. A `rank` that is not negative is kept. */
struct quern_effort quern_effort_for(const struct quern_events *events, int32_t rank,
                                     double seconds, unsigned threads);

#endif
