/* Ratings while a file is being built, and sorting them. */
#ifndef QUERN_RATINGS_BUILDER_RECORDS_H
#define QUERN_RATINGS_BUILDER_RECORDS_H

#include "base/alloc.h"

#include <string.h>

#define QUERN_INLINE static inline __attribute__((always_inline))

/* Loops that store to scattered places read this many records first, since a load that follows such
 * a store may have to wait for its address. */
enum { QUERN_READ_AHEAD = 8 };

/* In an array of timed records, each is followed by its int64_t time. */
struct __attribute__((packed, aligned(4))) quern_record {
    uint64_t key;
    union {
        float value;
        uint32_t bits;
    };
};

enum {
    QUERN_PLAIN_RECORD = sizeof(struct quern_record),
    QUERN_TIMED_RECORD = sizeof(struct quern_record) + sizeof(int64_t)
};

static inline size_t quern_record_stride(bool timed)
{
    return timed ? QUERN_TIMED_RECORD : QUERN_PLAIN_RECORD;
}

struct quern_records {
    unsigned char *bytes;
    size_t count, capacity;
    size_t stride; /* one of the two sizes above, unless they are stowed for sorting */
};

static inline struct quern_record *quern_record_at(const struct quern_records *records, size_t k)
{
    return (void *)(records->bytes + k * records->stride);
}

/* A view of `count` records from `first`. */
static inline struct quern_records quern_records_part(const struct quern_records *records,
                                                      size_t first, size_t count)
{
    return (struct quern_records){records->bytes + first * records->stride, count, count,
                                  records->stride};
}

static inline int64_t quern_record_time(const struct quern_record *record)
{
    int64_t time;
    memcpy(&time, (const unsigned char *)record + QUERN_PLAIN_RECORD, sizeof time);
    return time;
}

static inline void quern_record_set_time(struct quern_record *record, int64_t time)
{
    memcpy((unsigned char *)record + QUERN_PLAIN_RECORD, &time, sizeof time);
}

/* The two may be the same. */
static inline void quern_record_copy(struct quern_record *to, const struct quern_record *from,
                                     size_t stride)
{
    *to = *from;
    if (stride == QUERN_TIMED_RECORD) quern_record_set_time(to, quern_record_time(from));
}

/* The key of a rating whose ids have these numbers, and the way back. */
static inline uint64_t quern_pair_key(uint32_t user, uint32_t item)
{
    return (uint64_t)user << 32 | item;
}

static inline uint32_t quern_pair_id(uint64_t key, quern_side side)
{
    return (uint32_t)(side == QUERN_USERS ? key >> 32 : key);
}

/* How many bits `number` needs. */
static inline unsigned quern_bit_length(uint64_t number)
{
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

/* A mask of up to 64 bits. */
static inline uint64_t quern_low_bits(unsigned bits)
{
    return bits ? UINT64_MAX >> (64 - bits) : 0;
}

static inline void quern_records_trade(struct quern_records *a, struct quern_records *b)
{
    const struct quern_records first = *a;
    *a = *b;
    *b = first;
}

/* Replaces each count with the sum of those before it. */
static inline void quern_counts_to_places(uint32_t *counts, size_t length)
{
    uint32_t place = 0;
    for (size_t k = 0; k < length; k++) {
        const uint32_t count = counts[k];
        counts[k] = place;
        place += count;
    }
}

/* Empties `records` and makes room for `capacity`, which is at most UINT32_MAX. */
quern_status quern_records_reset(struct quern_records *records, uint64_t capacity,
                                 quern_error *err);
void quern_records_release(struct quern_records *records);

/* Sorts by the low `bits` of the keys, and keeps equal ones in order. The stride may be any
 * multiple of 4 up to a timed record's. `spare` needs the same stride and room; the two may trade
 * their arrays. */
void quern_records_sort(struct quern_records *records, struct quern_records *spare, unsigned bits);

#endif
