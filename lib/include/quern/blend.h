/* Models for lists, which quern_train() makes under QUERN_FOR_LISTS. docs/lists.md describes them.
 *
 * Such a model is a blend of factors, item neighbours, what follows what and what is trending. It
 * works in every call that takes a model. This header has what only blends can do. Threads may
 * share the model in these calls, and none allocates. */
#ifndef QUERN_BLEND_H
#define QUERN_BLEND_H

#include <quern/recommend.h>

QUERN_BEGIN_DECLS

/* Which events are held out to choose the blend. The numbers are stored in files. */
typedef enum quern_hold_out {
    QUERN_HOLD_OUT_AUTO = 0,   /* as an option: by the data; as a result: too few events */
    QUERN_HOLD_OUT_TIME = 1,   /* the latest tenth */
    QUERN_HOLD_OUT_LAST = 2,   /* each user's last */
    QUERN_HOLD_OUT_RANDOM = 3, /* some of each user's */
    QUERN_HOLD_OUT_VALID = 4   /* as a result only: those of the validation data */
} quern_hold_out;

/* The length of the lists that a blend is chosen by. */
enum { QUERN_BLEND_TOP = 20 };

typedef struct quern_blend_info {
    size_t size;
    /* The parts that were kept. The rank of the factors is in the model's spec, and may be 0. Each
     * number is the most links from one item, or 0 without the part. */
    uint32_t neighbours, followers, lookalikes;
    bool features[2]; /* by quern_side: ids that have only features can be served */
    bool trends;      /* what is recent counts for more */
    bool repeats;     /* lists may offer again what the user has had */
    /* What its histories hold, and so what folding in takes. */
    bool counts;       /* counts, which add up; otherwise ratings */
    bool timed;        /* times */
    int64_t last_time; /* if so, the latest that is no stray, in microseconds since 1970 */
    uint64_t unfitted; /* events that were folded in after the factors and links were found */
    /* Mean NDCG of so many held-out lists, by weights that were learned from other users; the same
     * for the most popular items and, with times, for the trending ones. NAN if not measured. */
    quern_hold_out hold_out;
    uint32_t lists;
    double ndcg, popular_ndcg, trending_ndcg;
} quern_blend_info;

/* NULL unless the model is a blend. Valid until the model is closed. */
const quern_blend_info *quern_model_blend(const quern_model *model);

/* Sets reasons[k] to the item of the user's history that adds most to the score of matches[k], or
 * to QUERN_NO_INDEX where trends add more than the whole history. Fails with QUERN_EINPUT if the
 * model is no blend, QUERN_EINVAL or QUERN_ECORRUPT. */
quern_status quern_explain_user(const quern_model *model, quern_id user, const quern_match *matches,
                                size_t count, uint32_t *reasons, quern_error *err);

/* The same for a basket, whose items are oldest first. */
quern_status quern_explain_basket(const quern_model *model, const quern_basket *basket,
                                  const quern_match *matches, size_t count, uint32_t *reasons,
                                  quern_error *err);

/* One of the arrays that a blend has besides its factors. formats/blend.md specifies them. */
typedef struct quern_blend_array {
    const char *name; /* NULL after the last */
    const char *type; /* as NumPy spells it: "<f4", "<u4", "<u8" or "<i8" */
    const void *data; /* in the file */
    uint64_t count;
} quern_blend_array;

/* Views array number `index`, from 0, and checks its bytes. A model that is no blend has none.
 * Fails with QUERN_ECORRUPT. */
quern_status quern_model_blend_array(const quern_model *model, size_t index, quern_blend_array *out,
                                     quern_error *err);

QUERN_END_DECLS
#endif
