/* What a model of the Gibbs solver holds besides its rows: biases for periods of time, variances,
 * and the priors that place new ids. formats/model.md specifies it. Variances are standardized,
 * and the rest is in the data's units. */
#ifndef QUERN_MODEL_POSTERIOR_H
#define QUERN_MODEL_POSTERIOR_H

#include "features/schema.h"

#include <quern/model.h>

/* A sitting is ten minutes. */
enum { QUERN_SITTINGS_PER_DAY = 144 };

/* The sitting of a time, and the day of a sitting, both counted from 1970. */
int32_t quern_sitting_of(int64_t time);
static inline int32_t quern_day_of(int32_t sitting)
{
    return sitting / QUERN_SITTINGS_PER_DAY - (sitting % QUERN_SITTINGS_PER_DAY < 0);
}

/* An id's traits are these, and then what it adds to the prior of an id that it is paired with. */
enum { QUERN_TRAIT_NOISE, QUERN_TRAIT_OTHER_DAY, QUERN_TRAIT_WEIGHTS };

static inline size_t quern_traits_width(uint32_t rank)
{
    return QUERN_TRAIT_WEIGHTS + rank + 1;
}

/* A side's prior is these lines, each of factors and a bias. Then comes one for each feature, and
 * one more for each feature of an id without ratings. */
enum quern_prior_line {
    QUERN_LINE_DEVIATIONS,
    QUERN_LINE_TILT,
    QUERN_LINE_CONSTANT,
    QUERN_LINE_ACTIVITY,
    QUERN_LINE_NO_FEATURES,
    QUERN_LINE_UNRATED,
    QUERN_LINE_USUAL, /* where the usual features place an id */
    QUERN_PRIOR_LINES
};

/* The variance that a row adds to a score goes by the bits in its count of ratings. A row that
 * features alone have placed is a class of its own. */
enum { QUERN_DOUBT_PLACED = 33, QUERN_DOUBTS };
static inline unsigned quern_doubt_class(uint32_t ratings)
{
    return ratings ? 32 - (unsigned)__builtin_clz(ratings) : 0;
}

enum quern_variance { QUERN_OF_NOISE, QUERN_OF_DAYS, QUERN_OF_SITTINGS, QUERN_VARIANCES };

/* As training leaves it, for the ids of the data. The arrays are for quern_free(). */
struct quern_posterior {
    double variances[QUERN_VARIANCES];
    struct quern_posterior_side {
        const struct quern_feature_schema *schema; /* NULL without features */
        float *traits, *prior;
        float doubts[QUERN_DOUBTS];
    } sides[2];
    uint64_t *period_starts; /* [users + 1]; NULL if time plays no part */
    int32_t *sittings;       /* rising within a user */
    float *period_biases;    /* [][2]: for a time in that sitting, and elsewhere in its day */
};

static inline uint64_t quern_prior_floats(const struct quern_posterior_side *side, uint32_t rank)
{
    return (QUERN_PRIOR_LINES + (side->schema ? 2ULL * side->schema->count : 0)) * (rank + 1);
}

void quern_posterior_free(struct quern_posterior *posterior);

/* In an open model. */
struct quern_stored_posterior {
    double variances[QUERN_VARIANCES];
    const struct quern_column *traits[2], *priors[2], *doubts[2];
    const struct quern_column *period_starts, *sittings, *period_biases; /* or all NULL */
};

/* Takes constant time, and sets the model's `has_spreads` and `uses_times`. */
quern_status quern_posterior_open(quern_model *model, quern_error *err);
quern_status quern_posterior_verify(const quern_model *model, quern_error *err);

/* A side's prior where it lies, finite, and how many features it has lines for. */
quern_status quern_posterior_prior(const quern_model *model, quern_side side, const float **lines,
                                   uint32_t *features, quern_error *err);

struct quern_user_periods {
    uint64_t count;
    const int32_t *sittings;
    const float *biases; /* [count][2] */
};

/* For a model that `uses_times`. QUERN_NO_INDEX has none. */
quern_status quern_posterior_periods(const quern_model *model, uint32_t user,
                                     struct quern_user_periods *out, quern_error *err);

/* For a model with these counts of ids, and no less than what that adds to its file. */
quern_status quern_posterior_write(const struct quern_posterior *posterior, uint32_t rank,
                                   const uint32_t counts[2], struct quern_writer *writer,
                                   quern_error *err);
uint64_t quern_posterior_bytes(const struct quern_posterior *posterior, uint32_t rank,
                               const uint32_t counts[2]);

/* The ids of a new model, each as its index in an earlier one or QUERN_NO_INDEX. */
struct quern_renumbering {
    uint32_t counts[2];
    uint32_t *earlier[2];
};

/* The same two for a new model that inherits from `model`. */
quern_status quern_posterior_copy(const quern_model *model, const struct quern_renumbering *ids,
                                  struct quern_writer *writer, quern_error *err);
uint64_t quern_posterior_copy_bytes(const quern_model *model, const uint32_t counts[2]);

/* Pairs of indices, of which either may be QUERN_NO_INDEX. */
struct quern_timed_pairs {
    size_t count;
    const uint32_t *users, *items;
    const int64_t *times; /* may be NULL */
};

/* Scores any model's pairs at their times, and clips them unless `raw`. `spreads` may be NULL, and
 * must be for a model that has none. Allocates nothing. */
quern_status quern_model_predict_timed(const quern_model *model,
                                       const struct quern_timed_pairs *pairs, bool raw,
                                       float *values, float *spreads, quern_error *err);

#endif
