/* SGD on vectors: the arithmetic of sgd_portable.c, with one rating of a batch in each lane. */
#include "kernels/sgd.h"
#include "kernels/vector_math.h"

enum { LINE_FLOATS = 16 };

#define UNROLL_ROW _Pragma("GCC unroll 16")

QUERN_INLINE float *row_of(const struct quern_sgd_model *model, quern_side side, size_t index,
                           size_t stride)
{
    float *row = model->rows[side] + index * stride;
    /* Keeps it in one register: on Intel, each access by base and index costs an extra slot. */
    __asm__("" : "+r"(row));
    return row;
}

struct losses {
    vfloat loss, slope;
};

QUERN_INLINE struct losses logistic_losses(vfloat margin)
{
    const vfloat odds = vfloat_exp_minus(vfloat_abs(margin));
    return (struct losses){vfloat_log(1 + odds) + vfloat_at_least(-margin, 0),
                           vfloat_select(margin > 0, odds, vfloat_splat(1)) / (1 + odds)};
}

static struct losses other_losses(const struct quern_sgd_model *model, vfloat score, vfloat value)
{
    const vfloat one = vfloat_splat(1);
    const vfloat error = (value - score) * model->inverse_scale;
    const vfloat label = vfloat_select(value >= model->threshold, one, -one);
    const vfloat shortfall = vfloat_at_least(1 - label * score, 0);
    struct losses logistic;
    vfloat ratio;
    switch (model->loss) {
    case QUERN_LOSS_ABSOLUTE:
        return (struct losses){vfloat_abs(error),
                               vfloat_where(error > 0, one) - vfloat_where(error < 0, one)};
    case QUERN_LOSS_KL:
        score = vfloat_at_least(score, model->least_score);
        ratio = value / score;
        return (struct losses){(value * vfloat_log(ratio) - value + score) * model->inverse_scale,
                               vfloat_at_most(ratio - 1, QUERN_STEEPEST_SLOPE)};
    case QUERN_LOSS_LOGISTIC:
        logistic = logistic_losses(label * score);
        return (struct losses){logistic.loss, label * logistic.slope};
    case QUERN_LOSS_HINGE: return (struct losses){shortfall, vfloat_where(shortfall > 0, label)};
    case QUERN_LOSS_SQUARED_HINGE:
        return (struct losses){shortfall * shortfall / 2, label * shortfall};
    default: /* BPR */
        logistic = logistic_losses(score);
        return (struct losses){vfloat_where(value > 0, logistic.loss),
                               vfloat_where(value > 0, logistic.slope)};
    }
}

QUERN_INLINE struct losses losses(const struct quern_sgd_model *model, vfloat score, vfloat value)
{
    if (model->loss != QUERN_LOSS_SQUARED) return other_losses(model, score, value);
    const vfloat error = (value - score) * model->inverse_scale;
    return (struct losses){error * error / 2, error};
}

/* Its lanes add up to the score less the mean. */
QUERN_INLINE vfloat partial_score(const struct quern_sgd_model *model, size_t stride, size_t user,
                                  size_t item)
{
    const float *p = row_of(model, QUERN_USERS, user, stride);
    const float *q = row_of(model, QUERN_ITEMS, item, stride);
    vfloat sum = {model->biases[QUERN_USERS][user]};
    UNROLL_ROW
    for (size_t f = 0; f < stride; f += QUERN_FLOATS)
        sum += vfloat_load(p + f) * vfloat_load(q + f);
    return sum + (vfloat){model->biases[QUERN_ITEMS][item]};
}

/* The scores of `lanes` pairs that lie `gap` apart. Further lanes hold the mean. */
QUERN_INLINE vfloat score_lanes(const struct quern_sgd_model *model, size_t stride,
                                const uint32_t *users, const uint32_t *items, size_t gap,
                                size_t lanes)
{
    vfloat folded[QUERN_FLOATS / 4];
    for (size_t quad = 0; quad < QUERN_FLOATS / 4; quad++) {
        vfloat sums[4];
        QUERN_UNROLL
        for (size_t i = 0; i < 4; i++) {
            const size_t lane = 4 * quad + i;
            sums[i] = lanes >= QUERN_FLOATS || lane < lanes
                          ? partial_score(model, stride, users[lane * gap], items[lane * gap])
                          : (vfloat){0};
        }
        folded[quad] = vfloat_fold_four(sums);
    }
    return model->mean + vfloat_fold_quads(folded);
}

QUERN_INLINE vfloat constrain(const struct quern_sgd_model *model, vfloat factors, float pull)
{
    const vfloat above = vfloat_at_least(factors - pull, 0);
    return model->nonnegative ? above : above + vfloat_at_most(factors + pull, 0);
}

QUERN_INLINE void update_pair(const struct quern_sgd_model *model, size_t stride, bool constrained,
                              size_t user, size_t item, vfloat slope)
{
    float *p = row_of(model, QUERN_USERS, user, stride);
    float *q = row_of(model, QUERN_ITEMS, item, stride);
    const struct quern_step *u = &model->steps[QUERN_USERS][user];
    const struct quern_step *i = &model->steps[QUERN_ITEMS][item];
    const vfloat user_step = u->rate * slope, user_keep = vfloat_splat(u->keep);
    const vfloat item_step = i->rate * slope, item_keep = vfloat_splat(i->keep);
    const float user_pull = u->rate * model->l1[QUERN_USERS];
    const float item_pull = i->rate * model->l1[QUERN_ITEMS];
    float *user_bias = &model->biases[QUERN_USERS][user];
    float *item_bias = &model->biases[QUERN_ITEMS][item];
    *user_bias = u->bias_keep * *user_bias + u->bias_rate * slope[0];
    *item_bias = i->bias_keep * *item_bias + i->bias_rate * slope[0];
    UNROLL_ROW
    for (size_t f = 0; f < stride; f += QUERN_FLOATS) {
        vfloat old_p = vfloat_load(p + f), old_q = vfloat_load(q + f);
        vfloat new_p = user_keep * old_p + user_step * old_q;
        vfloat new_q = item_keep * old_q + item_step * old_p;
        if (constrained) {
            new_p = constrain(model, new_p, user_pull);
            new_q = constrain(model, new_q, item_pull);
        }
        vfloat_store(p + f, new_p);
        vfloat_store(q + f, new_q);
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
    __builtin_prefetch(&model->biases[side][index]);
}

/* What a caller can make constant, so that loops unroll and branches vanish. */
struct shape {
    size_t stride;
    size_t size, gap; /* of the batch, and between its ratings */
    size_t ahead;     /* how far on the next batch lies, to prefetch its rows; or 0 */
    bool rivals, constrained;
};

/* Returns the losses, spread over the lanes. */
QUERN_INLINE vfloat update_batch(const struct quern_sgd_model *model,
                                 const struct quern_sgd_ratings *ratings, size_t first,
                                 const struct shape shape)
{
    const size_t stride = shape.stride, gap = shape.gap;
    const uint32_t *users = ratings->users + first, *items = ratings->items + first;
    const uint32_t *rivals = shape.rivals ? ratings->rivals + first : NULL;
    const float *values = ratings->values + first;
    float *slopes = ratings->slopes;
    vfloat loss = {0};
    for (size_t n = 0; n < shape.size; n += QUERN_FLOATS) {
        const size_t lanes = shape.size - n, k = n * gap;
        vfloat scores = score_lanes(model, stride, users + k, items + k, gap, lanes);
        if (shape.rivals) scores -= score_lanes(model, stride, users + k, rivals + k, gap, lanes);
        const struct losses found = losses(model, scores, vfloat_gather(values + k, gap, lanes));
        vfloat_store(slopes + n, found.slope);
        loss += vfloat_where(vint_first((int32_t)lanes), found.loss);
    }
    const struct quern_sgd_model local = *model; /* which no store can change */
    for (size_t n = 0; n < shape.size; n++) {
        const vfloat slope = vfloat_splat(slopes[n]);
        if (shape.ahead > 0) {
            prefetch(&local, QUERN_ITEMS, items[n * gap + shape.ahead], stride);
            prefetch(&local, QUERN_USERS, users[n * gap + shape.ahead], stride);
        }
        update_pair(&local, stride, shape.constrained, users[n * gap], items[n * gap], slope);
        if (shape.rivals)
            update_pair(&local, stride, shape.constrained, users[n * gap], rivals[n * gap], -slope);
    }
    return loss;
}

/* A full hand, one vector to a batch, with neither rivals nor constraints. */
QUERN_INLINE vfloat update_plain_hand(const struct quern_sgd_model *model,
                                      const struct quern_sgd_ratings *ratings, size_t start,
                                      size_t stride)
{
    const size_t hand = (size_t)QUERN_FLOATS * QUERN_HAND_BATCHES;
    struct shape shape = {.stride = stride,
                          .size = QUERN_FLOATS,
                          .gap = QUERN_HAND_BATCHES,
                          .ahead = model->prefetch};
    vfloat loss = {0};
    for (size_t batch = 0; batch < QUERN_HAND_BATCHES; batch++) {
        if (model->prefetch && batch == QUERN_HAND_BATCHES - 1)
            shape.ahead = start + 2 * hand <= ratings->count ? hand - batch : 0;
        loss += update_batch(model, ratings, start + batch, shape);
    }
    return loss;
}

static vfloat hogwild_plain_hand(const struct quern_sgd_model *model,
                                 const struct quern_sgd_ratings *ratings, size_t start)
{
    switch (model->stride) {
    case 16: return update_plain_hand(model, ratings, start, 16);
    case 32: return update_plain_hand(model, ratings, start, 32);
    case 48: return update_plain_hand(model, ratings, start, 48);
    case 64: return update_plain_hand(model, ratings, start, 64);
    case 128: return update_plain_hand(model, ratings, start, 128);
    default: return update_plain_hand(model, ratings, start, model->stride);
    }
}

static vfloat hogwild_any_hand(const struct quern_sgd_model *model,
                               const struct quern_sgd_ratings *ratings, size_t start, size_t size,
                               bool constrained)
{
    const size_t batches = (size + model->batch_size - 1) / model->batch_size;
    vfloat loss = {0};
    for (size_t batch = 0; batch < batches; batch++) {
        struct shape shape = {.stride = model->stride,
                              .size = (size - batch + batches - 1) / batches,
                              .gap = batches,
                              .rivals = ratings->rivals != NULL,
                              .constrained = constrained};
        shape.ahead =
            model->prefetch && start + batch + (shape.size - 1) * batches + 1 < ratings->count;
        loss += update_batch(model, ratings, start + batch, shape);
    }
    return loss;
}

static double hogwild_update(const struct quern_sgd_model *model,
                             const struct quern_sgd_ratings *ratings)
{
    const bool constrained = quern_sgd_is_constrained(model);
    const bool plain = model->batch_size == QUERN_FLOATS && !constrained && !ratings->rivals;
    const size_t hand = (size_t)model->batch_size * QUERN_HAND_BATCHES;
    vfloat loss = {0};
    for (size_t start = 0; start < ratings->count; start += hand) {
        const size_t size = ratings->count - start < hand ? ratings->count - start : hand;
        loss += plain && size == hand ? hogwild_plain_hand(model, ratings, start)
                                      : hogwild_any_hand(model, ratings, start, size, constrained);
    }
    return vfloat_sum(loss);
}

static void score(const struct quern_sgd_model *model, const struct quern_sgd_ratings *ratings,
                  float *scores)
{
    for (size_t k = 0; k < ratings->count; k += QUERN_FLOATS)
        vfloat_store(scores + k, score_lanes(model, model->stride, ratings->users + k,
                                             ratings->items + k, 1, ratings->count - k));
}

const struct quern_sgd_kernels QUERN_VECTOR_NAME(quern_sgd) = {QUERN_FLOATS, hogwild_update, score};
