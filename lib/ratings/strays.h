/* Ratings with their stray values pulled in. */
#ifndef QUERN_RATINGS_STRAYS_H
#define QUERN_RATINGS_STRAYS_H

#include "ratings/reader.h"

/* Finds the strays, and makes *view read as `ratings` do with each stray replaced by the nearest
 * ordinary value. The view owns nothing, and lasts as long as the ratings. */
quern_status quern_ratings_clamp(const quern_ratings *ratings, quern_progress_fn progress,
                                 void *user, quern_strays *strays, quern_ratings *view,
                                 quern_error *err);

#endif
