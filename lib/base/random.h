/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef QUERN_BASE_RANDOM_H
#define QUERN_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

struct quern_random {
    uint64_t state;
};

/* A bijection in which every input bit affects every output bit. */
static inline uint64_t quern_mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t quern_random_next(struct quern_random *random)
{
    return quern_mix(random->state += 0x9e3779b97f4a7c15U);
}

/* One of many independent sequences for a seed, so that results need not depend on threads. */
static inline struct quern_random quern_random_stream(uint64_t seed, uint64_t stream)
{
    struct quern_random random = {seed};
    random.state = quern_mix(quern_random_next(&random) + stream);
    return random;
}

/* In [0, bound). */
static inline uint64_t quern_random_below(struct quern_random *random, uint64_t bound)
{
    __extension__ typedef unsigned __int128 wide;
    return (uint64_t)(((wide)quern_random_next(random) * bound) >> 64);
}

/* In (0, 1). */
static inline double quern_random_uniform(struct quern_random *random)
{
    return ((double)(quern_random_next(random) >> 12) + 0.5) * 0x1p-52;
}

double quern_random_normal(struct quern_random *random);

/* Fills `order` with 0 .. count-1, shuffled. */
void quern_random_order(struct quern_random *random, uint32_t *order, uint32_t count);

#endif
