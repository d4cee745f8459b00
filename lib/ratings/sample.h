/* A random part of a file's ratings, chosen by pair while they are decoded, so that holding some
 * out needs no copy. */
#ifndef QUERN_RATINGS_SAMPLE_H
#define QUERN_RATINGS_SAMPLE_H

#include "ratings/tiles.h"

/* Pairs fall into `folds` equal parts. Zeroed, it keeps everything. */
struct quern_sample {
    uint64_t seed;
    uint32_t folds, fold;
    bool only; /* keep part `fold` alone, rather than all the others */
};

/* Removes the ratings that `sample` does not keep, which may be all of them. */
void quern_sample_filter(const struct quern_sample *sample, struct quern_chunk *chunk);

#endif
