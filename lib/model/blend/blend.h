/* A blend: the kind of model that `train --for lists` makes. formats/blend.md specifies it.
 *
 * Every item of a user's history gets a weight under each of four profiles, from "all of them
 * alike" to "only the newest". Item j then scores
 *
 *     gain[j] * (factors + links + repeats)  +  prior[j],
 *
 * where each of the three is a sum over the history. So a basket is ranked as a user is, and a
 * score can be traced to the items behind it. */
#ifndef QUERN_MODEL_BLEND_BLEND_H
#define QUERN_MODEL_BLEND_BLEND_H

#include "ratings/events.h"

#include <quern/blend.h>

#include <math.h>

enum {
    QUERN_PROFILES = 4,
    QUERN_TASTES = 2, /* the profiles that factors use: the whole history, and the recent part */
    QUERN_BANDS = 8,  /* ranges of coordinates that share a weight */
    QUERN_BLEND_RANK = 512,
    QUERN_TRENDS = 6, /* popularity, and then counts that decay ever faster */
    QUERN_USER_TRAITS = 2
};

enum quern_profile { QUERN_WHOLE, QUERN_LATELY, QUERN_RECENT, QUERN_NEWEST };

/* Sparse links. The first four go from an item to others, and have weights in the blend. */
enum quern_graph_name {
    QUERN_NEIGHBOURS, /* that the same users like */
    QUERN_FOLLOWERS,  /* that come soon after */
    QUERN_LOOKALIKES, /* whose features are alike */
    QUERN_NEWCOMERS,  /* the same, among those that are new */
    QUERN_GRAPHS,
    QUERN_USER_TAGS = QUERN_GRAPHS, /* from an id to its features, by quern_side */
    QUERN_ITEM_TAGS,
    QUERN_FANS, /* from a feature of users to the items that they favour */
    QUERN_STORED_GRAPHS
};

static inline enum quern_profile quern_taste_profile(int taste)
{
    return taste == 0 ? QUERN_WHOLE : QUERN_RECENT;
}

/* The first coordinate of a band, or the end of the last, in rows of this rank. */
static inline uint32_t quern_band_start(int band, uint32_t rank)
{
    const uint32_t start = band == 0 ? 0 : band == 1 ? 2 : 2U << band;
    return start < rank ? start : rank;
}

/* What is learned from held-out events. The bands may be negative: neighbours overrate what
 * everybody has in common, which is what the first factors hold. */
struct quern_blend_weights {
    float bands[QUERN_TASTES][QUERN_BANDS];
    float links[QUERN_GRAPHS][QUERN_PROFILES];
    float repeats[2][QUERN_PROFILES]; /* by strength, and by amount */
    float trends[QUERN_TRENDS];
    float gain_powers[QUERN_TRENDS]; /* of an item's traits */
    float user_powers[QUERN_USER_TRAITS];
};

struct quern_blend {
    struct quern_blend_weights weights;
    bool counts;           /* amounts are counts, which add up; otherwise they are ratings */
    bool timed;            /* histories have times */
    bool repeats;          /* a list may hold what the user has had */
    double unit, power;    /* a count's strength is log2(1 + count / unit) ^ power */
    double low, high;      /* a rating's goes from 0 to 1 between these */
    double rarity;         /* an item of a history weighs its popularity ^ -rarity */
    int64_t now, span;     /* the time that ages count from, and the unit of half-lives */
    int64_t default_trend; /* the one that unknown users get */
};

/* How much an amount says that the user likes the item: about 1 as a rule, and never below 0. */
float quern_blend_strength(const struct quern_blend *blend, float amount);

/* The end of the last band that has a weight. */
uint32_t quern_blend_rank(const struct quern_blend *blend);

/* ---- What the histories say about each item ---- */

struct quern_item_facts {
    float trends[QUERN_TRENDS]; /* each has a norm of 1 over the items */
    float traits[QUERN_TRENDS]; /* the logs of relative popularity, and of each trend's lift */
};

/* Fills facts[items], and counts[items] with the users who like each. */
quern_status quern_blend_survey(const struct quern_blend *blend,
                                const struct quern_events *histories, const struct quern_job *job,
                                struct quern_item_facts *facts, uint32_t *counts, quern_error *err);

/* Keeps a gain far from 0 and from overflow. */
static inline float quern_bounded_exp(float x)
{
    const float most = 12;
    return expf(x > most ? most : x > -most ? x : -most);
}

/* That of powers . traits. */
float quern_blend_factor(const float *powers, const float *traits, size_t count);

/* For each item: its weight in a history, its gain and its prior. */
struct quern_item_scales {
    float *weights, *gains, *priors;
};

/* Allocates on the first call. Release after a failure too. */
quern_status quern_item_scales_set(struct quern_item_scales *scales,
                                   const struct quern_blend *blend,
                                   const struct quern_item_facts *facts, uint32_t items,
                                   quern_error *err);
void quern_item_scales_release(struct quern_item_scales *scales);

#endif
