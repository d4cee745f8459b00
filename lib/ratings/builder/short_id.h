/* Ids that fit in a word, with a byte to spare. */
#ifndef QUERN_RATINGS_BUILDER_SHORT_ID_H
#define QUERN_RATINGS_BUILDER_SHORT_ID_H

#include <quern/core.h>

#include <string.h>

enum { QUERN_SHORT_ID = 7 };

static inline bool quern_id_is_short(quern_id id)
{
    return id.length - 1 < QUERN_SHORT_ID;
}

/* A word that starts with a short id. Only a `padded` one is read beyond its end. */
static inline uint64_t quern_short_id_word(quern_id id, bool padded)
{
    uint64_t word;
    if (padded) {
        memcpy(&word, id.bytes, sizeof word);
        return word;
    }
    /* Lengths vary at random, so both ways of loading are taken. */
    static const unsigned char zeros[QUERN_SHORT_ID + sizeof(uint32_t)] = {0};
    const unsigned char *bytes = (const unsigned char *)id.bytes;
    const unsigned char *const sources[2] = {zeros + sizeof(uint32_t), bytes};
    const unsigned char *words = sources[id.length / sizeof(uint32_t)];
    uint32_t head, tail;
    memcpy(&head, words, sizeof head);
    memcpy(&tail, words + id.length - sizeof tail, sizeof tail);
    const size_t last = id.length - 1, middle = id.length / 2;
    return head | (uint64_t)tail << (8 * (id.length - sizeof tail) & 63) | bytes[0] |
           (uint64_t)bytes[middle] << 8 * middle | (uint64_t)bytes[last] << 8 * last;
}

#endif
