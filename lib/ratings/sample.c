#include "ratings/sample.h"

#include "base/random.h"

void quern_sample_filter(const struct quern_sample *sample, struct quern_chunk *chunk)
{
    if (sample->folds == 0) return;
    const uint64_t salt = quern_random_stream(sample->seed, sample->folds).state;
    uint32_t kept = 0;
    for (uint32_t k = 0; k < chunk->count; k++) {
        uint64_t hash = quern_mix(((uint64_t)chunk->users[k] << 32 | chunk->items[k]) + salt);
        bool inside = ((hash >> 32) * sample->folds) >> 32 == sample->fold;
        chunk->users[kept] = chunk->users[k];
        chunk->items[kept] = chunk->items[k];
        chunk->values[kept] = chunk->values[k];
        if (chunk->times) chunk->times[kept] = chunk->times[k];
        kept += inside == sample->only;
    }
    chunk->count = kept;
}
