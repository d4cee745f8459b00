/* Alternating least squares: each epoch solves for every user of the data, and then every item. The
 * result does not depend on the number of threads. */
#include "base/machine.h"
#include "base/sizes.h"
#include "solvers/als/implicit.h"
#include "solvers/defaults.h"
#include "solvers/run.h"

#include <math.h>

enum { RANK = 64, EPOCHS = 12, SAMPLED_RATINGS = 1 << 20 };

/* The other side is about to move, so a row need not converge. Two preconditioned steps
 * lower the loss as far as three plain ones. */
enum { STEPS = 3, PRECONDITIONED_STEPS = 2 };

/* Ratings are decoded only once if that takes no more than this, nor this part of the memory. */
enum { KEPT_BYTES = 256 << 20, KEPT_PART = 16 };

struct state {
    struct quern_csr kept[2]; /* by side; without `starts` if it is decoded for each sweep */
};

/* The mean confidence that a rating adds, for each unit of the setting. Ids are stored in the order
 * of their hashes, so the first ratings are a fair sample. */
static quern_status mean_strength(const quern_ratings *data, double *mean, quern_error *err)
{
    quern_ratings_cursor *cursor = NULL;
    quern_ratings_batch batch = {.count = 1};
    double sum = 0, count = 0;
    quern_status st;
    QUERN_TRY(quern_ratings_cursor_create(data, &cursor, err));
    while (batch.count > 0 && count < SAMPLED_RATINGS) {
        QUERN_TRY(quern_ratings_cursor_next(cursor, &batch, err));
        for (size_t i = 0; i < batch.count; i++)
            sum += quern_strength(batch.values[i]);
        count += (double)batch.count;
    }
    *mean = sum > 0 ? sum / count : 1;
done:
    quern_ratings_cursor_free(cursor);
    return st;
}

/* The constants were fitted by held-out NDCG@10 on six public sets of films, jokes and music, of
 * densities from 0.06% to over 10%. */
static quern_status choose_for_ranking(const struct quern_problem *problem,
                                       quern_train_options *options, quern_error *err)
{
    const quern_ratings_info *info = problem->info;
    double count = (double)info->count, users = info->users, items = info->items, strength;
    QUERN_CHECK(mean_strength(problem->data.ratings, &strength, err));

    /* The sparser the data, the more a pair that was seen must weigh against those that were not.
     */
    double extra = fmin(fmax(0.5 * sqrt(users * items / count), 2), 10), weight = 1 + extra;
    /* The penalties are a threshold on singular values. This is how large chance alone makes them,
     * once rows and columns are scaled by their counts. */
    double noise = sqrt(users / count) + sqrt(items / count);
    double shrink = fmin(4, sqrt(count) / 30); /* as more would erase a tiny set */
    quern_settle_integer(&options->rank,
                         (int32_t)quern_min(RANK, quern_min(info->users, info->items)));
    quern_settle_integer(&options->epochs, EPOCHS);
    quern_settle_real(&options->confidence, quern_rounded(extra / strength));
    quern_settle_real(&options->deviation, 0.05);
    for (int side = 0; side < 2; side++) {
        quern_settle_real(&options->l2[side], quern_rounded(0.07 * noise * weight));
        quern_settle_real(&options->shrink[side], quern_rounded(shrink * weight));
    }
    return QUERN_OK;
}

static quern_status choose_defaults(const struct quern_problem *problem,
                                    quern_train_options *options, quern_error *err)
{
    if (quern_loss_ranks(options->loss)) return choose_for_ranking(problem, options, err);
    quern_settle_epochs(problem, options, 8, 20);
    return quern_defaults_for_values(problem, options, QUERN_FULL_GROWTH, err);
}

static struct quern_csr_request ratings_by(struct quern_run *run, quern_side side)
{
    const struct quern_problem *problem = &run->problem;
    return (struct quern_csr_request){.data = problem->data.ratings,
                                      .side = side,
                                      .sample = problem->data.sample,
                                      .values = problem->info->min != 1 || problem->info->max != 1,
                                      .progress = quern_run_may_go_on,
                                      .progress_user = run};
}

static quern_status start(struct quern_run *run, quern_error *err)
{
    const struct quern_scan *data = &run->problem.data;
    const quern_ratings_info *info = run->problem.info;
    uint64_t room = quern_min(KEPT_BYTES, quern_machine_memory() / KEPT_PART);
    struct state *state;
    QUERN_CHECK(QUERN_NEW(state, 1, err));
    run->state = state;
    /* Items first: the file is in the order of users, so they are the slower to gather. */
    for (int side = QUERN_ITEMS; side >= QUERN_USERS; side--) {
        const struct quern_csr_request request = ratings_by(run, (quern_side)side);
        const uint64_t bytes = quern_add(quern_mul(info->count, request.values ? 8 : 4),
                                         12ULL * quern_id_count(info, request.side));
        if (bytes > room) continue;
        room -= bytes;
        QUERN_CHECK(quern_csr_gather(&state->kept[side], &request, data->workers, err));
    }
    return QUERN_OK;
}

static void free_state(struct quern_run *run)
{
    struct state *state = run->state;
    quern_csr_release(&state->kept[QUERN_USERS]);
    quern_csr_release(&state->kept[QUERN_ITEMS]);
    quern_free(state);
}

/* The rows that only an earlier model has must stay as they are. */
static bool may_rotate(const struct quern_run *run)
{
    const quern_ratings_info *info = run->problem.info;
    return quern_implicit_fits(&run->spec) && run->factors.count[QUERN_USERS] == info->users &&
           run->factors.count[QUERN_ITEMS] == info->items;
}

static quern_status sweep_side(struct quern_run *run, quern_side side, struct quern_swept *swept,
                               quern_error *err)
{
    const struct state *state = run->state;
    const bool rotates = may_rotate(run);
    const struct quern_half_sweep sweep = {
        .ratings = ratings_by(run, side),
        .kept = state->kept[side].starts ? &state->kept[side] : NULL,
        .spec = &run->spec,
        .factors = &run->factors,
        .steps = rotates ? PRECONDITIONED_STEPS : STEPS,
        .phase = side == QUERN_USERS ? "solving for users" : "solving for items"};
    return (rotates ? quern_implicit_sweep : quern_half_sweep)(&sweep, run->problem.data.workers,
                                                               swept, err);
}

static quern_status run_epoch(struct quern_run *run, quern_epoch *report, quern_error *err)
{
    const double began = quern_seconds();
    struct quern_swept swept;
    quern_status st = sweep_side(run, QUERN_USERS, &swept, err);
    if (st == QUERN_OK) st = sweep_side(run, QUERN_ITEMS, &swept, err);
    report->update = quern_seconds() - began;
    if (st != QUERN_OK) return quern_run_excuse(run, st);
    report->updates = run->problem.info->count;
    report->train_loss = swept.loss / (double)quern_max(swept.ratings, 1);
    return QUERN_OK;
}

static bool fits(const struct quern_loss_traits *loss)
{
    return !loss->slope;
}

const struct quern_solver_table quern_als_solver = {.implicit_loss = QUERN_LOSS_CONFIDENCE,
                                                    .hopeless_loss = INFINITY,
                                                    .remedy = "use a larger penalty (`l2`)",
                                                    .fits = fits,
                                                    .choose_defaults = choose_defaults,
                                                    .epoch = run_epoch,
                                                    .start = start,
                                                    .free = free_state};
