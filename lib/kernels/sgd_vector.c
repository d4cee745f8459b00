/* SGD on vectors: the arithmetic of sgd_portable.c, with one rating of a batch in each lane.
 *
 * The instruction count is the limit: about 80 an update at rank 64, half of them reading and
 * writing the two rows. A scale for each row would cost as many as the penalty's product that it
 * saves, and a user has too few ratings in a tile to repay holding the row in registers. Steps lie
 * apart from the rows, as a cache line after each would take a quarter more memory at rank 64.
 * Prefetching each rating's rows pays only for a large catalogue. */
#include "base/sizes.h"
#include "kernels/sgd_losses_vector.h"

enum { LINE_FLOATS = 16, HAND = QUERN_FLOATS * QUERN_HAND_BATCHES };

#define UNROLL_ROW _Pragma("GCC unroll 16")

/* A full hand of one vector to a batch. Working out all its addresses at once, on vectors, saves a
 * tenth of an update's instructions. */
struct hand {
    _Alignas(64) float *rows[2][HAND];
    struct quern_step *steps[2][HAND];
    float values[QUERN_HAND_BATCHES][QUERN_FLOATS];
};

/* Ratings `first`, `first + gap` and so on. A caller makes what it can of this constant, so that
 * loops unroll and branches vanish. */
struct batch {
    const uint32_t *ids[2], *negatives;
    const float *values;
    const struct hand *hand; /* or NULL */
    size_t first, gap, size;
    size_t stride;
    size_t ahead; /* how far on the next batch lies, to prefetch its rows; or 0 */
    bool constrained;
    bool resting; /* no epoch is running, so the biases are in their own arrays */
};

/* Where one id's numbers lie. */
struct place {
    float *row, *bias;
    const struct quern_step *step;
};

QUERN_INLINE float *row_of(const struct quern_sgd_model *model, quern_side side, size_t index,
                           size_t stride)
{
    float *row = model->rows[side] + index * stride;
    /* Keeps it in one register: on Intel, each access by base and index costs an extra slot. */
    __asm__("" : "+r"(row));
    return row;
}

QUERN_INLINE struct place place_of(const struct quern_sgd_model *model, const struct batch *batch,
                                   quern_side side, size_t n)
{
    const size_t k = batch->first + n * batch->gap;
    const struct hand *hand = batch->hand;
    const size_t index = batch->ids[side][k];
    float *row = hand ? hand->rows[side][k] : row_of(model, side, index, batch->stride);
    if (batch->resting) return (struct place){row, &model->biases[side][index], NULL};
    struct quern_step *step = hand ? hand->steps[side][k] : &model->steps[side][index];
    return (struct place){row, &step->bias, step};
}

/* Its lanes add up to the score less the mean. */
QUERN_INLINE vfloat partial_score(const struct quern_sgd_model *model, const struct batch *batch,
                                  size_t n)
{
    const struct place user = place_of(model, batch, QUERN_USERS, n);
    const struct place item = place_of(model, batch, QUERN_ITEMS, n);
    vfloat sum = {*user.bias};
    UNROLL_ROW
    for (size_t f = 0; f < batch->stride; f += QUERN_FLOATS)
        sum += vfloat_load(user.row + f) * vfloat_load(item.row + f);
    return sum + (vfloat){*item.bias};
}

/* The scores of the batch's ratings from the nth on. Lanes past its end hold the mean. */
QUERN_INLINE vfloat score_lanes(const struct quern_sgd_model *model, const struct batch *batch,
                                size_t n)
{
    const size_t lanes = batch->size - n;
    vfloat folded[QUERN_FLOATS / 4];
    for (size_t quad = 0; quad < QUERN_FLOATS / 4; quad++) {
        vfloat sums[4];
        QUERN_UNROLL
        for (size_t i = 0; i < 4; i++) {
            const size_t lane = 4 * quad + i;
            sums[i] = lanes >= QUERN_FLOATS || lane < lanes ? partial_score(model, batch, n + lane)
                                                            : (vfloat){0};
        }
        folded[quad] = vfloat_fold_four(sums);
    }
    return model->mean + vfloat_fold_quads(folded);
}

QUERN_INLINE vfloat value_lanes(const struct batch *batch, size_t n)
{
    if (batch->hand) return vfloat_load(batch->hand->values[batch->first]);
    return vfloat_gather(batch->values + batch->first + n * batch->gap, batch->gap,
                         batch->size - n);
}

QUERN_INLINE vfloat constrain(const struct quern_sgd_model *model, vfloat factors, float pull)
{
    const vfloat above = vfloat_at_least(factors - pull, 0);
    return model->nonnegative ? above : above + vfloat_at_most(factors + pull, 0);
}

QUERN_INLINE void update_pair(const struct quern_sgd_model *model, const struct batch *batch,
                              size_t n, vfloat slope)
{
    const struct place user = place_of(model, batch, QUERN_USERS, n);
    const struct place item = place_of(model, batch, QUERN_ITEMS, n);
    const struct quern_step *u = user.step, *i = item.step;
    const vfloat user_step = u->rate * slope, user_keep = vfloat_splat(u->keep);
    const vfloat item_step = i->rate * slope, item_keep = vfloat_splat(i->keep);
    const float user_pull = u->rate * model->l1[QUERN_USERS];
    const float item_pull = i->rate * model->l1[QUERN_ITEMS];
    *user.bias = u->bias_keep * *user.bias + u->bias_rate * slope[0];
    *item.bias = i->bias_keep * *item.bias + i->bias_rate * slope[0];
    UNROLL_ROW
    for (size_t f = 0; f < batch->stride; f += QUERN_FLOATS) {
        const vfloat old_p = vfloat_held(vfloat_load(user.row + f));
        const vfloat old_q = vfloat_held(vfloat_load(item.row + f));
        vfloat new_p = user_keep * old_p + user_step * old_q;
        vfloat new_q = item_keep * old_q + item_step * old_p;
        if (batch->constrained) {
            new_p = constrain(model, new_p, user_pull);
            new_q = constrain(model, new_q, item_pull);
        }
        vfloat_store(user.row + f, new_p);
        vfloat_store(item.row + f, new_q);
    }
}

QUERN_INLINE void prefetch(const struct quern_sgd_model *model, quern_side side, size_t index,
                           size_t stride)
{
    const float *row = row_of(model, side, index, stride);
    UNROLL_ROW
    for (size_t f = 0; f < stride; f += LINE_FLOATS)
        __builtin_prefetch(row + f);
    __builtin_prefetch(&model->steps[side][index]);
}

/* Returns the losses, spread over the lanes. */
QUERN_INLINE vfloat update_batch(const struct quern_sgd_model *model, const struct batch *batch,
                                 float *slopes)
{
    struct batch negatives = *batch;
    negatives.ids[QUERN_ITEMS] = batch->negatives;
    vfloat loss = {0};
    for (size_t n = 0; n < batch->size; n += QUERN_FLOATS) {
        vfloat scores = score_lanes(model, batch, n);
        if (batch->negatives) scores -= score_lanes(model, &negatives, n);
        const struct losses found = losses(model, scores, value_lanes(batch, n));
        vfloat_store(slopes + n, found.slope);
        loss += vfloat_where(vint_first((int32_t)(batch->size - n)), found.loss);
    }
    for (size_t n = 0; n < batch->size; n++) {
        const vfloat slope = vfloat_held(vfloat_splat(slopes[n]));
        if (batch->ahead > 0) {
            const size_t next = batch->first + n * batch->gap + batch->ahead;
            prefetch(model, QUERN_ITEMS, batch->ids[QUERN_ITEMS][next], batch->stride);
            prefetch(model, QUERN_USERS, batch->ids[QUERN_USERS][next], batch->stride);
        }
        update_pair(model, batch, n, slope);
        if (batch->negatives) update_pair(model, &negatives, n, -slope);
    }
    return loss;
}

QUERN_INLINE struct batch batch_at(const struct quern_sgd_ratings *ratings, size_t start,
                                   size_t stride)
{
    return (struct batch){.ids = {ratings->users + start, ratings->items + start},
                          .values = ratings->values + start,
                          .stride = stride};
}

QUERN_INLINE void deal(const struct quern_sgd_model *model, const struct batch *all,
                       struct hand *restrict hand)
{
    QUERN_UNROLL
    for (int side = 0; side < 2; side++) {
        for (size_t k = 0; k < HAND; k++) {
            hand->rows[side][k] = model->rows[side] + all->ids[side][k] * all->stride;
            hand->steps[side][k] = model->steps[side] + all->ids[side][k];
        }
    }
    for (size_t n = 0; n < QUERN_FLOATS; n++) {
        QUERN_UNROLL
        for (size_t batch = 0; batch < QUERN_HAND_BATCHES; batch++)
            hand->values[batch][n] = all->values[n * QUERN_HAND_BATCHES + batch];
    }
}

/* All the full hands, with one vector to a batch and neither negatives nor constraints. */
QUERN_INLINE vfloat update_plain_hands(const struct quern_sgd_model *model,
                                       const struct quern_sgd_ratings *ratings, bool cold,
                                       size_t stride)
{
    enum { MOST_ROWS_AHEAD = 4 }; /* to a batch; more would queue up behind one another */
    const size_t end = ratings->next_items[1];
    size_t next_item = ratings->next_items[0];
    const size_t pace =
        quern_min((end - next_item) * QUERN_FLOATS / ratings->count + 1, MOST_ROWS_AHEAD);
    struct hand hand;
    _Alignas(64) float slopes[QUERN_FLOATS];
    vfloat loss = {0};
    for (size_t start = 0; start + HAND <= ratings->count; start += HAND) {
        struct batch batch = batch_at(ratings, start, stride);
        batch.hand = &hand;
        batch.gap = QUERN_HAND_BATCHES;
        batch.size = QUERN_FLOATS;
        batch.ahead = cold;
        deal(model, &batch, &hand);
        for (; batch.first < QUERN_HAND_BATCHES; batch.first++) {
            for (size_t r = 0; r < pace && next_item < end; r++)
                prefetch(model, QUERN_ITEMS, next_item++, stride);
            if (cold && batch.first == QUERN_HAND_BATCHES - 1)
                batch.ahead = start + HAND + HAND <= ratings->count ? HAND - batch.first : 0;
            loss += update_batch(model, &batch, slopes);
        }
    }
    return loss;
}

QUERN_INLINE vfloat update_any_hand(const struct quern_sgd_model *model,
                                    const struct quern_sgd_ratings *ratings, size_t start,
                                    size_t size, size_t stride)
{
    struct batch batch = batch_at(ratings, start, stride);
    batch.negatives = ratings->negatives ? ratings->negatives + start : NULL;
    batch.gap = (size + model->batch_size - 1) / model->batch_size;
    batch.constrained = quern_sgd_is_constrained(model);
    vfloat loss = {0};
    for (; batch.first < batch.gap; batch.first++) {
        batch.size = (size - batch.first + batch.gap - 1) / batch.gap;
        const size_t last = start + batch.first + (batch.size - 1) * batch.gap;
        batch.ahead = model->prefetch && last + 1 < ratings->count;
        loss += update_batch(model, &batch, ratings->slopes);
    }
    return loss;
}

/* Calls `function` with the stride as its last argument, a constant for the usual ranks. */
#define WITH_STRIDE(stride, function, ...)                                                         \
    ((stride) == 16    ? function(__VA_ARGS__, 16)                                                 \
     : (stride) == 32  ? function(__VA_ARGS__, 32)                                                 \
     : (stride) == 48  ? function(__VA_ARGS__, 48)                                                 \
     : (stride) == 64  ? function(__VA_ARGS__, 64)                                                 \
     : (stride) == 128 ? function(__VA_ARGS__, 128)                                                \
                       : function(__VA_ARGS__, stride))

/* These two take the model by value, so that no store to a row can change it. They stay apart, as
 * one function would keep less in registers. */
__attribute__((noinline)) static vfloat hogwild_plain_hands(const struct quern_sgd_model model,
                                                            const struct quern_sgd_ratings *ratings)
{
    if (model.prefetch) return WITH_STRIDE(model.stride, update_plain_hands, &model, ratings, true);
    return WITH_STRIDE(model.stride, update_plain_hands, &model, ratings, false);
}

__attribute__((noinline)) static vfloat hogwild_any_hand(const struct quern_sgd_model model,
                                                         const struct quern_sgd_ratings *ratings,
                                                         size_t start, size_t size)
{
    return WITH_STRIDE(model.stride, update_any_hand, &model, ratings, start, size);
}

static double hogwild_update(const struct quern_sgd_model *model,
                             const struct quern_sgd_ratings *ratings)
{
    const size_t hand = (size_t)model->batch_size * QUERN_HAND_BATCHES, count = ratings->count;
    size_t start = 0;
    vfloat loss = {0};
    if (hand == HAND && count >= HAND && !quern_sgd_is_constrained(model) && !ratings->negatives) {
        loss = hogwild_plain_hands(*model, ratings);
        start = count - count % HAND;
    }
    for (; start < count; start += hand)
        loss += hogwild_any_hand(*model, ratings, start, quern_min(count - start, hand));
    return vfloat_sum(loss);
}

static void score(const struct quern_sgd_model *model, const struct quern_sgd_ratings *ratings,
                  float *scores)
{
    const struct batch all = {.ids = {ratings->users, ratings->items},
                              .gap = 1,
                              .size = ratings->count,
                              .stride = model->stride,
                              .resting = true};
    for (size_t n = 0; n < all.size; n += QUERN_FLOATS)
        vfloat_store(scores + n, score_lanes(model, &all, n));
}

const struct quern_sgd_kernels QUERN_VECTOR_NAME(quern_sgd) = {QUERN_FLOATS, hogwild_update, score};
