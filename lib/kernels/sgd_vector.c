/* SGD on vectors: the arithmetic of sgd_portable.c, with one rating of a batch in each lane.
 *
 * Loads and stores are the limit, and a quad has two thirds of those of four single ratings.
 * Holding a user's row in registers for a run of any length loses more to branches than it saves.
 * Steps lie apart from the rows, as a cache line after each would take a quarter more memory at
 * rank 64. */
#include "base/sizes.h"
#include "kernels/sgd_losses_vector.h"

enum { LINE_FLOATS = 16, QUAD = QUERN_QUAD_RATINGS, BATCH = 16 };
enum { AHEAD = 64 }; /* ratings: time for a row to come from a core that shares no cache */
enum { USERS, ITEMS, NEGATIVES };

#define UNROLL_ROW _Pragma("GCC unroll 16")

/* A caller makes what it can of this constant, so that loops unroll and branches vanish. */
struct batch {
    const uint32_t *ids[3];
    const float *values;
    size_t size;
    size_t group;         /* how many ratings share a user: 1 or QUAD */
    size_t width, stride; /* of a row: the floats to work on, and those to the next */
    bool ranks, prefetch, constrained;
    bool resting; /* no epoch is running, so the biases are in their own arrays */
};

/* Where one id's numbers lie. */
struct place {
    float *row, *bias;
    const struct quern_step *step;
};

/* For the nth user, item or negative of a batch. */
QUERN_INLINE struct place place_of(const struct quern_sgd_model *model, const struct batch *batch,
                                   int role, size_t n)
{
    const quern_side side = role == USERS ? QUERN_USERS : QUERN_ITEMS;
    const size_t index = batch->ids[role][n];
    float *row = model->rows[side] + index * batch->stride;
    /* Keeps it in one register: on Intel, each access by base and index costs an extra slot. */
    __asm__("" : "+r"(row));
    if (batch->resting) return (struct place){row, &model->biases[side][index], NULL};
    return (struct place){row, &model->steps[side][index].bias, &model->steps[side][index]};
}

/* The batch from its nth group on. */
QUERN_INLINE struct batch skip(struct batch batch, size_t groups)
{
    const size_t ratings = groups * batch.group;
    batch.ids[USERS] += groups;
    batch.ids[ITEMS] += ratings;
    if (batch.ranks) batch.ids[NEGATIVES] += ratings;
    return batch;
}

/* For the group that starts at rating n. The lanes of each sum add up to a score less the mean and
 * the user's bias, which is returned. */
QUERN_INLINE float multiply_group(const struct quern_sgd_model *model, const struct batch *batch,
                                  int role, size_t n, vfloat *sums)
{
    const struct place user = place_of(model, batch, USERS, n / batch->group);
    const float *q[QUAD];
    QUERN_UNROLL
    for (size_t k = 0; k < batch->group; k++) {
        const struct place item = place_of(model, batch, role, n + k);
        q[k] = item.row;
        sums[k] = (vfloat){*item.bias};
    }
    UNROLL_ROW
    for (size_t f = 0; f < batch->width; f += QUERN_FLOATS) {
        const vfloat p = vfloat_held(vfloat_load(user.row + f));
        QUERN_UNROLL
        for (size_t k = 0; k < batch->group; k++)
            sums[k] += p * vfloat_load(q[k] + f);
    }
    return *user.bias;
}

/* The scores of the batch's first ratings, `count` if they are few. Other lanes hold the mean. */
QUERN_INLINE vfloat score_lanes(const struct quern_sgd_model *model, const struct batch *batch,
                                int role, size_t count)
{
    enum { QUADS = QUERN_FLOATS / QUAD };
    vfloat folded[QUADS];
    QUERN_UNROLL
    for (size_t n = 0; n < QUERN_FLOATS; n += QUAD) {
        vfloat sums[QUAD] = {{0}};
        if (batch->group == QUAD) {
            const float bias = n < count ? multiply_group(model, batch, role, n, sums) : 0;
            folded[n / QUAD] = vfloat_fold_four(sums) + vfloat_splat(bias) * (1.0F / QUADS);
            continue;
        }
        QUERN_UNROLL
        for (size_t k = 0; k < QUAD; k++) {
            if (n + k >= count) continue;
            const float bias = multiply_group(model, batch, role, n + k, &sums[k]);
            sums[k] += (vfloat){bias};
        }
        folded[n / QUAD] = vfloat_fold_four(sums);
    }
    return model->mean + vfloat_fold_quads(folded);
}

QUERN_INLINE vfloat constrain(const struct quern_sgd_model *model, vfloat factors, float pull)
{
    const vfloat above = vfloat_at_least(factors - pull, 0);
    return model->nonnegative ? above : above + vfloat_at_most(factors + pull, 0);
}

/* What a group's steps multiply its rows by. */
struct group_steps {
    vfloat user_keep, user_steps[QUAD], item_steps[QUAD], item_keeps[QUAD];
    float *q[QUAD], user_pull, item_pulls[QUAD];
};

/* For the batch's first group, whose biases it moves. */
QUERN_INLINE void begin_steps(const struct quern_sgd_model *model, const struct batch *batch,
                              int role, const float *slopes, bool keeps, struct group_steps *out)
{
    const struct place user = place_of(model, batch, USERS, 0);
    const struct quern_step u = *user.step;
    const vfloat user_rate = vfloat_held(vfloat_splat(u.rate));
    const vfloat keep = vfloat_held(vfloat_splat(u.keep));
    float bias = u.bias;
    out->user_keep = batch->group == QUAD ? (keep * keep) * (keep * keep) : keep;
    out->user_pull = (float)batch->group * u.rate * model->l1[QUERN_USERS];
    QUERN_UNROLL
    for (size_t k = 0; k < batch->group; k++) {
        const struct place item = place_of(model, batch, role, k);
        const struct quern_step *i = item.step;
        const vfloat slope = vfloat_held(vfloat_splat(role == ITEMS ? slopes[k] : -slopes[k]));
        out->q[k] = item.row;
        out->user_steps[k] = user_rate * slope;
        out->item_steps[k] = i->rate * slope;
        out->item_keeps[k] = vfloat_splat(keeps ? i->keep : 1);
        out->item_pulls[k] = i->rate * model->l1[QUERN_ITEMS];
        *item.bias = i->bias_keep * *item.bias + i->bias_rate * slope[0];
        bias = u.bias_keep * bias + u.bias_rate * slope[0];
    }
    *user.bias = bias;
}

/* Moves the items' factors from f, and returns what the user's become. */
QUERN_INLINE vfloat step_factors(const struct quern_sgd_model *model, const struct batch *batch,
                                 const struct group_steps *steps, size_t f, vfloat old_p)
{
    vfloat new_p = vfloat_held(steps->user_keep * old_p);
    QUERN_UNROLL
    for (size_t k = 0; k < batch->group; k++) {
        const vfloat old_q = vfloat_held(vfloat_load(steps->q[k] + f));
        new_p = vfloat_held(new_p + steps->user_steps[k] * old_q);
        const vfloat new_q = steps->item_keeps[k] * old_q + steps->item_steps[k] * old_p;
        vfloat_store(steps->q[k] + f,
                     batch->constrained ? constrain(model, new_q, steps->item_pulls[k]) : new_q);
    }
    return batch->constrained ? constrain(model, new_p, steps->user_pull) : new_p;
}

/* Steps for the batch's first group in one role or two, with one pass over the user's row. */
QUERN_INLINE void update_group(const struct quern_sgd_model *model, const struct batch *batch,
                               int first, int last, const float *slopes, bool keeps)
{
    float *row = place_of(model, batch, USERS, 0).row;
    struct group_steps steps, next;
    begin_steps(model, batch, first, slopes, keeps, &steps);
    if (last != first) begin_steps(model, batch, last, slopes, keeps, &next);
    UNROLL_ROW
    for (size_t f = 0; f < batch->width; f += QUERN_FLOATS) {
        vfloat p = step_factors(model, batch, &steps, f, vfloat_held(vfloat_load(row + f)));
        if (last != first) p = step_factors(model, batch, &next, f, p);
        vfloat_store(row + f, p);
    }
}

QUERN_INLINE void prefetch(const struct batch *batch, struct place place)
{
    enum { FOR_WRITING = 1 };
    UNROLL_ROW
    for (size_t f = 0; f < batch->width; f += LINE_FLOATS)
        __builtin_prefetch(place.row + f, FOR_WRITING);
    __builtin_prefetch(place.step, FOR_WRITING);
}

/* For the group that lies AHEAD ratings on. */
QUERN_INLINE void prefetch_group(const struct quern_sgd_model *model, const struct batch *batch)
{
    prefetch(batch, place_of(model, batch, USERS, AHEAD / batch->group));
    QUERN_UNROLL
    for (size_t k = AHEAD; k < AHEAD + batch->group; k++) {
        prefetch(batch, place_of(model, batch, ITEMS, k));
        if (batch->ranks) prefetch(batch, place_of(model, batch, NEGATIVES, k));
    }
}

/* How many ratings the vector from rating n holds, or more if it is full. */
QUERN_INLINE size_t lanes_from(const struct batch *batch, size_t n)
{
    return batch->size % QUERN_FLOATS ? batch->size - n : QUERN_FLOATS;
}

/* Returns the losses, spread over the lanes. */
QUERN_INLINE vfloat find_slopes(const struct quern_sgd_model *model, const struct batch *batch,
                                float *slopes)
{
    vfloat loss = {0};
    /* BPR's loss is a long chain of steps. With all the margins known first, the chains overlap. */
    for (size_t n = 0; batch->ranks && n < batch->size; n += QUERN_FLOATS) {
        const struct batch part = skip(*batch, n / batch->group);
        const size_t count = lanes_from(batch, n);
        vfloat_store(slopes + n, score_lanes(model, &part, ITEMS, count) -
                                     score_lanes(model, &part, NEGATIVES, count));
    }
    for (size_t n = 0; n < batch->size; n += QUERN_FLOATS) {
        const struct batch part = skip(*batch, n / batch->group);
        const size_t count = lanes_from(batch, n);
        const vfloat scores =
            batch->ranks ? vfloat_load(slopes + n) : score_lanes(model, &part, ITEMS, count);
        const vfloat values = count >= QUERN_FLOATS ? vfloat_load(batch->values + n)
                                                    : vfloat_gather(batch->values + n, 1, count);
        const struct losses found =
            batch->ranks ? ranking_losses(scores, values) : losses(model, scores, values);
        vfloat_store(slopes + n, found.slope);
        loss += vfloat_where(vint_first((int32_t)count), found.loss);
    }
    return loss;
}

QUERN_INLINE void take_steps(const struct quern_sgd_model *model, const struct batch *batch,
                             const float *slopes, bool keeps)
{
    for (size_t n = 0; n < batch->size / batch->group; n++) {
        const struct batch part = skip(*batch, n);
        if (batch->prefetch) prefetch_group(model, &part);
        const float *own = slopes + n * batch->group;
        /* The steps of two quads would outnumber the registers. */
        if (batch->ranks && batch->group == 1) {
            update_group(model, &part, ITEMS, NEGATIVES, own, keeps);
            continue;
        }
        update_group(model, &part, ITEMS, ITEMS, own, keeps);
        if (batch->ranks) update_group(model, &part, NEGATIVES, NEGATIVES, own, keeps);
    }
}

/* The first two are for full batches of the usual size, with no constraints. */
enum variant { PLAIN, RANKING, ANY };

/* The batches from rating `first` to `end`. */
QUERN_INLINE vfloat update_batches(const struct quern_sgd_model *model,
                                   const struct quern_sgd_ratings *ratings, size_t first,
                                   size_t end, enum variant variant, size_t group, size_t width)
{
    const size_t size = variant == ANY ? model->batch_size : BATCH;
    const bool ranks = variant == RANKING || (variant == ANY && ratings->negatives);
    vfloat loss = {0};
    for (size_t number = first / size; first < end; first += size, number++) {
        const struct batch batch = {.ids = {ratings->users + first / group, ratings->items + first,
                                            ranks ? ratings->negatives + first : NULL},
                                    .values = ratings->values + first,
                                    .size = variant == ANY ? quern_min(size, end - first) : size,
                                    .group = group,
                                    .width = width,
                                    .stride = (width + LINE_FLOATS - 1) / LINE_FLOATS * LINE_FLOATS,
                                    .ranks = ranks,
                                    .prefetch = (model->prefetch || group == QUAD) &&
                                                first + size + AHEAD <= ratings->count,
                                    .constrained =
                                        variant == ANY && quern_sgd_is_constrained(model)};
        const bool keeps = ((ratings->first_batch + number) & (model->keep_period - 1)) == 0;
        loss += find_slopes(model, &batch, ratings->slopes);
        if (variant != ANY && !keeps)
            take_steps(model, &batch, ratings->slopes, false);
        else
            take_steps(model, &batch, ratings->slopes, variant != ANY || keeps);
    }
    return loss;
}

static size_t width_of(const struct quern_sgd_model *model)
{
    return quern_round_up(model->rank, QUERN_FLOATS);
}

/* Calls `function` with the width as its last argument, a constant for the usual ranks. */
#define WITH_WIDTH(width, function, ...)                                                           \
    ((width) == 16         ? function(__VA_ARGS__, 16)                                             \
     : (width) == 32       ? function(__VA_ARGS__, 32)                                             \
     : (width) == WIDTH_40 ? function(__VA_ARGS__, WIDTH_40)                                       \
     : (width) == 64       ? function(__VA_ARGS__, 64)                                             \
     : (width) == 128      ? function(__VA_ARGS__, 128)                                            \
                           : function(__VA_ARGS__, width))
enum { WIDTH_40 = (40 + QUERN_FLOATS - 1) / QUERN_FLOATS * QUERN_FLOATS };

/* These take their arguments by value, so that no store to a row can change them. They stay apart,
 * as one function would keep less in registers. */
#define DEFINE_VARIANT(name, variant, group)                                                       \
    __attribute__((noinline)) static vfloat name(                                                  \
        const struct quern_sgd_model model, const struct quern_sgd_ratings ratings, size_t end)    \
    {                                                                                              \
        return WITH_WIDTH(width_of(&model), update_batches, &model, &ratings, 0, end, variant,     \
                          group);                                                                  \
    }
DEFINE_VARIANT(plain_singles, PLAIN, 1)
DEFINE_VARIANT(plain_quads, PLAIN, QUAD)
DEFINE_VARIANT(ranking_singles, RANKING, 1)
DEFINE_VARIANT(ranking_quads, RANKING, QUAD)

__attribute__((noinline)) static vfloat any_batches(const struct quern_sgd_model model,
                                                    const struct quern_sgd_ratings ratings,
                                                    size_t first)
{
    const size_t end = ratings.count, width = width_of(&model);
    if (ratings.in_quads) return update_batches(&model, &ratings, first, end, ANY, QUAD, width);
    return WITH_WIDTH(width, update_batches, &model, &ratings, first, end, ANY, 1);
}

static double hogwild_update(const struct quern_sgd_model *model,
                             const struct quern_sgd_ratings *ratings)
{
    size_t full = 0;
    vfloat loss = {0};
    if (model->batch_size == BATCH && !quern_sgd_is_constrained(model)) {
        full = ratings->count - ratings->count % BATCH;
        if (ratings->negatives)
            loss = (ratings->in_quads ? ranking_quads : ranking_singles)(*model, *ratings, full);
        else
            loss = (ratings->in_quads ? plain_quads : plain_singles)(*model, *ratings, full);
    }
    return vfloat_sum(loss + any_batches(*model, *ratings, full));
}

static void score(const struct quern_sgd_model *model, const struct quern_sgd_ratings *ratings,
                  float *scores)
{
    for (size_t n = 0; n < ratings->count; n += QUERN_FLOATS) {
        const struct batch batch = {.ids = {ratings->users + n, ratings->items + n},
                                    .group = 1,
                                    .width = width_of(model),
                                    .stride = model->stride,
                                    .resting = true};
        vfloat_store(scores + n, score_lanes(model, &batch, ITEMS, ratings->count - n));
    }
}

const struct quern_sgd_kernels QUERN_VECTOR_NAME(quern_sgd) = {BATCH, hogwild_update, score};
