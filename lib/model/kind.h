/* What serving and metrics need from a kind of model.
 *
 * Every kind has ids, counts and biases for both sides, and a row of factors for each item, which
 * is also what items are compared by. A user or a basket becomes a query, and item j then has the
 * key
 *
 *     vector . factors[j]  +  prior_weight * biases[j]  +  gains[j] * sparse[j].
 *
 * Lists are ordered by key, and a score is the key plus the query's offset. To add a kind, fill in
 * a table in a file of its own, give it a bit in container/layout.h, and list it in model.c. */
#ifndef QUERN_MODEL_KIND_H
#define QUERN_MODEL_KIND_H

#include <quern/recommend.h>

/* What the first use of a whole side works out. It lasts as long as the model. */
struct quern_survey {
    quern_model_rows rows;     /* all of them, checked */
    float *norms, *popularity; /* [count]: each row's norm, and its count as a key */
    const float *gains;        /* [count], finite, in the file; only for kinds with a sparse part */
    const float *trend;        /* [count], finite, in the file: only for kinds that store a trend */
    float *gram;               /* [rank][rank], for fitting baskets under the confidence loss */
    _Atomic(struct quern_sketch *) sketch; /* one allocation, made for the first ranker */
};

/* Its arrays may lie in the scratch memory, and then last until the next query is prepared there.
 */
struct quern_query {
    bool known;          /* if not, it asks for the best items overall */
    bool by_count;       /* the key is the item's count instead */
    bool by_trend;       /* or, with that, its trend if the survey has one */
    const float *vector; /* [rank]; NULL stands for zeros */
    float prior_weight;  /* at least 0 */
    float offset;
    const float *sparse;     /* [items], finite; NULL stands for zeros */
    const uint32_t *touched; /* every item at which `sparse` is not 0 */
    size_t touched_count;
};

struct quern_model_kind {
    uint32_t features; /* the required feature bits of its files */
    bool user_factors; /* it stores them; if not, users' rows read as zeros */
    bool fits_baskets; /* prepare_basket() wants the row that fits the basket */

    /* These may be NULL. Opening takes constant time, and may set model->own, for quern_free(), and
     * model->scratch_bytes. The survey has its rows, norms and popularity already. */
    quern_status (*read_spec)(const quern_file *file, quern_model_spec *spec, quern_error *err);
    quern_status (*open)(quern_model *model, quern_error *err);
    quern_status (*verify)(const quern_model *model, quern_progress_fn progress, void *user,
                           quern_error *err);
    quern_status (*survey)(const quern_model *model, quern_side side, struct quern_survey *survey,
                           quern_error *err);

    /* As quern_model_score_indices(). */
    quern_status (*score)(const quern_model *model, const uint32_t *users, const uint32_t *items,
                          size_t count, float *scores, quern_error *err);

    /* These allocate nothing. `scratch` is one thread's model->scratch_bytes, zeroed at first and
     * then as the last call left it. `user`, and a basket's items, may be QUERN_NO_INDEX. */
    quern_status (*prepare_user)(const quern_model *model, uint32_t user, void *scratch,
                                 struct quern_query *query, quern_error *err);
    quern_status (*prepare_basket)(const quern_model *model, const quern_basket *basket,
                                   const quern_model_rows *fitted, void *scratch,
                                   struct quern_query *query, quern_error *err);
};

extern const struct quern_model_kind quern_factor_kind, quern_blend_kind;

#endif
