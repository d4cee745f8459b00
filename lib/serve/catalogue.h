/* The rows of one side that a list may hold, in the order in which they are tried. */
#ifndef QUERN_SERVE_CATALOGUE_H
#define QUERN_SERVE_CATALOGUE_H

#include "kernels/bytes.h"
#include "model/model.h"

#include <float.h>

enum {
    QUERN_TILE = 256, /* members that are estimated at once */
    QUERN_BAND = 1024 /* members whose strips are bounded at once */
};

/* Threads may share it. */
struct quern_catalogue {
    const quern_model *model;
    const struct quern_survey *survey;
    uint32_t rank, total; /* of the side */
    bool cosine;
    uint32_t count, *members;
    uint64_t *outside;                 /* a bit for each row that is no member */
    float *norms, *biases;             /* of each member; under `cosine`, 1 and 0 */
    float *later_norm, *later_bias;    /* for each tile, the largest in it and in all that follow */
    float *strip_norms, *strip_biases; /* for each strip, the largest in it */
    float bias_size;                   /* the largest magnitude */
    const struct quern_sketch *sketch; /* may be NULL */
};

/* Release the catalogue after a failure too. `filter` must have been loaded, or be NULL. */
quern_status quern_catalogue_init(struct quern_catalogue *catalogue, const quern_model *model,
                                  quern_side side, bool cosine, const quern_filter *filter,
                                  quern_error *err);
void quern_catalogue_release(struct quern_catalogue *catalogue);

/* Orders each band by norm. Its members are alike in promise, so those of a strip are then alike in
 * norm and in bias, and its bounds are close. That repays a catalogue that serves single queries.
 */
void quern_catalogue_tighten(struct quern_catalogue *catalogue);

/* Copies `given` (may be NULL) and checks its indices against the model. The copy also leaves out
 * the ids that an implicit model knows nothing about. */
quern_status quern_filter_load(const quern_model *model, quern_side side, const quern_filter *given,
                               quern_filter *filter, quern_error *err);

/* QUERN_EINVAL unless each index exists or is QUERN_NO_INDEX. */
quern_status quern_check_indices(const quern_model *model, quern_side side, const uint32_t *indices,
                                 size_t count, quern_error *err);

static inline float quern_inverse_norm(const struct quern_survey *survey, uint32_t index)
{
    return survey->norms[index] >= FLT_MIN ? 1 / survey->norms[index] : 0;
}

static inline size_t quern_bit_words(uint32_t bits)
{
    return ((size_t)bits + 63) / 64;
}

static inline bool quern_bit(const uint64_t *bits, uint32_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static inline void quern_bit_set(uint64_t *bits, uint32_t index)
{
    bits[index / 64] |= (uint64_t)1 << index % 64;
}

/* Sets the bit of each index, or of map[index] if there is a map, but for QUERN_NO_INDEX. */
void quern_bits_set(uint64_t *bits, const uint32_t *indices, size_t count, const uint32_t *map);

#endif
