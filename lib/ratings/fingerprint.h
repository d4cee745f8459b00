/* Telling one set of ratings from another. */
#ifndef QUERN_RATINGS_FINGERPRINT_H
#define QUERN_RATINGS_FINGERPRINT_H

#include "ratings/scan.h"

/* A hash of the ids, pairs and values, whatever the codec and the times. formats/model.md specifies
 * it, as checkpoints store it. */
quern_status quern_fingerprint(const struct quern_scan *scan, uint64_t *out, quern_error *err);

#endif
