/* Stochastic gradient descent: workers take tiles from the scheduler, decode them and run the
 * kernel. */
#include "solvers/sgd/sgd.h"

#include "base/machine.h"
#include "base/random.h"
#include "base/sizes.h"
#include "solvers/sgd/negatives.h"
#include "solvers/sgd/packed.h"
#include "solvers/sgd/quads.h"
#include "solvers/sgd/schedule.h"

#include <math.h>
#include <sched.h>
#include <string.h>

/* Random streams from here up order the epochs; those below drew the initial factors. */
#define FIRST_EPOCH_STREAM ((uint64_t)1 << 32)

enum { CACHE_BYTES = 1 << 20 }; /* of a core's own, roughly */
enum { MEMORY_PART = 8 };       /* packed cells take at most one such part of the machine's */

struct tally {
    double loss, decode, update;
    uint64_t updates;
};

struct worker {
    _Alignas(64) struct tally tally;
    double clock, next_report;
    bool stopped;
    struct quern_chunk chunk;
    struct quern_quads quads;

    /* Of the cell that is running: */
    const uint32_t *pair;      /* the item blocks that its negatives come from; or NULL for all */
    struct quern_piece **last; /* where its next piece goes; or NULL */
    struct quern_random random;

    float *slopes;
    uint32_t *negatives;
};

struct sgd {
    const struct quern_problem *problem;
    const quern_train_options *settled;
    const struct quern_sgd_kernels *kernels;
    struct quern_sgd_model model;
    struct worker *workers;
    struct quern_negatives negatives; /* its tickets are NULL unless the loss samples them */

    struct quern_scheduler *scheduler;
    struct quern_cell_shape shape;
    uint32_t columns;            /* of cells */
    struct quern_piece **packed; /* by cell, from its first run on; NULL unless they are kept */
    uint32_t *order[2];          /* of the blocks, in this epoch */
    double *block_shares, *column_shares; /* of the ratings, by item block and by cell column */

    uint32_t epoch;
    uint64_t epoch_seed;
    double lr, deadline;
};

static quern_status create_workers(struct sgd *sgd, unsigned count, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW_ALIGNED(sgd->workers, count, err));
    memset(sgd->workers, 0, count * sizeof *sgd->workers);
    for (unsigned i = 0; i < count; i++) {
        struct worker *worker = &sgd->workers[i];
        const uint64_t slopes = quern_round_up(sgd->model.batch_size + 16, 16);
        QUERN_CHECK(quern_chunk_init(&worker->chunk, sgd->problem->data.ratings, false, err));
        QUERN_CHECK(QUERN_NEW_ALIGNED(worker->slopes, slopes, err));
        memset(worker->slopes, 0, slopes * sizeof *worker->slopes);
        if (sgd->shape.joins)
            QUERN_CHECK(quern_quads_init(&worker->quads, &sgd->problem->grid, err));
        if (sgd->negatives.tickets)
            QUERN_CHECK(QUERN_NEW(worker->negatives, QUERN_CHUNK_RATINGS, err));
    }
    return QUERN_OK;
}

static quern_status create_cells(struct sgd *sgd, unsigned workers, quern_error *err)
{
    const struct quern_problem *problem = sgd->problem;
    const uint32_t *blocks = problem->grid.blocks, *starts = problem->grid.starts[QUERN_ITEMS];
    const bool has_room =
        !problem->data.drop_pages &&
        problem->info->count <= quern_machine_memory() / MEMORY_PART / QUERN_PACKED_RATING_BYTES;
    sgd->shape = quern_cell_shape(problem->info, sgd->settled, workers,
                                  has_room && sgd->settled->epochs > 1);
    sgd->columns = blocks[QUERN_ITEMS] / sgd->shape.span;
    if (sgd->shape.is_kept)
        QUERN_CHECK(QUERN_NEW(sgd->packed, (uint64_t)blocks[QUERN_USERS] * sgd->columns, err));
    QUERN_CHECK(QUERN_NEW(sgd->order[QUERN_USERS], blocks[QUERN_USERS], err));
    QUERN_CHECK(QUERN_NEW(sgd->order[QUERN_ITEMS], blocks[QUERN_ITEMS], err));
    QUERN_CHECK(QUERN_NEW(sgd->column_shares, blocks[QUERN_ITEMS], err));
    QUERN_CHECK(QUERN_NEW(sgd->block_shares, blocks[QUERN_ITEMS], err));
    for (uint32_t block = 0; block < blocks[QUERN_ITEMS]; block++)
        for (uint32_t item = starts[block]; item < starts[block + 1]; item++)
            sgd->block_shares[block] +=
                problem->counts[QUERN_ITEMS][item] / (double)problem->info->count;
    return quern_scheduler_create(sgd->settled->schedule, blocks[QUERN_USERS], sgd->columns,
                                  workers, &sgd->scheduler, err);
}

/* Prefetching rows of one cache line pays only if a tile uses each item's just a few times. */
static bool rows_go_cold(const quern_ratings_info *info, uint32_t stride)
{
    enum { FEW_USES = 4 };
    return (uint64_t)info->items * stride * sizeof(float) > CACHE_BYTES &&
           info->count < (uint64_t)FEW_USES * info->items * info->user_blocks;
}

static quern_status start(struct quern_run *run, quern_error *err)
{
    const struct quern_problem *problem = &run->problem;
    const unsigned workers = quern_workers_count(problem->data.workers);
    const enum quern_isa isa = quern_isa_select();
    struct sgd *sgd;
    QUERN_CHECK(QUERN_NEW(sgd, 1, err));
    run->state = sgd;
    *sgd = (struct sgd){.problem = problem,
                        .settled = &run->settled,
                        .kernels = QUERN_KERNELS_FOR(isa, quern_sgd),
                        .model = quern_kernel_model(run, &run->factors)};
    sgd->model.prefetch =
        run->factors.stride > 16 || rows_go_cold(problem->info, run->factors.stride);
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        QUERN_CHECK(
            QUERN_NEW_ALIGNED(sgd->model.steps[side], quern_id_count(problem->info, side), err));
    if (quern_loss_traits(run->spec.loss)->samples_negatives)
        QUERN_CHECK(quern_negatives_init(&sgd->negatives, problem, run->settled.rival_skew, err));
    QUERN_CHECK(create_cells(sgd, workers, err));
    return create_workers(sgd, workers, err);
}

static void free_state(struct quern_run *run)
{
    struct sgd *sgd = run->state;
    for (unsigned i = 0; sgd->workers && i < quern_workers_count(sgd->problem->data.workers); i++) {
        quern_chunk_release(&sgd->workers[i].chunk);
        quern_quads_release(&sgd->workers[i].quads);
        quern_free(sgd->workers[i].slopes);
        quern_free(sgd->workers[i].negatives);
    }
    for (int side = 0; side < 2; side++) {
        quern_free(sgd->model.steps[side]);
        quern_free(sgd->order[side]);
    }
    for (size_t cell = 0;
         sgd->packed && cell < (size_t)sgd->problem->grid.blocks[QUERN_USERS] * sgd->columns;
         cell++)
        quern_pieces_free(sgd->packed[cell]);
    quern_free(sgd->packed);
    quern_negatives_release(&sgd->negatives);
    quern_scheduler_free(sgd->scheduler);
    quern_free(sgd->block_shares);
    quern_free(sgd->column_shares);
    quern_free(sgd->workers);
    quern_free(sgd);
}

/* A bias for values is a mean. Where an epoch's steps would sum to far more than 1, it would follow
 * the last few ratings alone, so their sum is kept under 2. */
static double bias_rate_for(const struct sgd *sgd, double rate, double ratings)
{
    if (quern_loss_traits(sgd->settled->loss)->target != QUERN_TARGET_VALUE) return rate;
    return rate / (1 + rate * sgd->problem->units.curvature * ratings / 2);
}

/* An id's penalty is spread over its updates, and each divides by 1 + rate * penalty rather than
 * subtracting, which has the same fixed point and cannot overshoot. */
static struct quern_step step_for(const struct sgd *sgd, quern_side side, double ratings)
{
    const quern_train_options *settled = sgd->settled;
    double updates = fmax(ratings, 1);
    bool has_bias = settled->biases;
    if (sgd->negatives.tickets) { /* negative samples bring more, and a user's bias cancels */
        updates +=
            side == QUERN_USERS ? ratings : quern_negatives_expected(&sgd->negatives, ratings);
        has_bias &= side == QUERN_ITEMS;
    }
    const double rate = sgd->lr / sqrt(1 + settled->damping * ratings);
    const double penalty =
        settled->penalty_share * (settled->l2[side] * ratings + settled->shrink[side]);
    const double bias_rate = bias_rate_for(sgd, rate, ratings);
    const double bias_penalty = settled->bias_l2[side] * ratings + settled->bias_shrink[side];
    const double keep = updates / (updates + rate * penalty);
    const double bias_keep = updates / (updates + bias_rate * bias_penalty);
    /* Paid only now and then, a rare item's penalty could take more than half its row at once. It
     * gets a smaller step instead. */
    const double period = side == QUERN_ITEMS ? sgd->model.keep_period : 1;
    const double lump = period * (1 - keep), part = period > 1 && lump > 0.5 ? 0.5 / lump : 1;
    return (struct quern_step){
        .rate = (float)(rate * keep * part),
        .keep = (float)(1 - lump * part),
        .bias_rate = has_bias ? (float)(bias_rate * bias_keep * sgd->problem->units.scale) : 0,
        .bias_keep = (float)bias_keep};
}

/* Multiplying an item's row by its keep is a tenth of an update's work, and mostly changes it by
 * very little. So it is done in one batch of a few, by that much more. */
static uint32_t choose_keep_period(const struct sgd *sgd)
{
    enum { LONGEST = 8 };
    const double largest_lump = 0.03; /* of a row, for an item with the mean number of ratings */
    const quern_train_options *settled = sgd->settled;
    const quern_ratings_info *info = sgd->problem->info;
    const double ratings = fmax((double)info->count / info->items, 1);
    const double lump = sgd->lr / sqrt(1 + settled->damping * ratings) *
                        (settled->l2[QUERN_ITEMS] + settled->shrink[QUERN_ITEMS] / ratings);
    uint32_t period = 1;
    if (settled->batch_size == 1 || settled->batch_size != sgd->kernels->batch_size) return period;
    while (period < LONGEST && 2 * period * lump <= largest_lump)
        period *= 2;
    return period;
}

static void set_steps(const struct sgd *sgd, quern_side side)
{
    enum { COMMON_COUNTS = 512 };
    struct quern_step common[COMMON_COUNTS] = {{0}};
    const uint32_t *counts = sgd->problem->counts[side];
    const uint32_t ids = quern_id_count(sgd->problem->info, side);
    struct quern_step *steps = sgd->model.steps[side];
    for (uint32_t i = 0; i < ids; i++) {
        const uint32_t n = counts[i];
        if (n < COMMON_COUNTS && common[n].keep == 0) common[n] = step_for(sgd, side, n);
        steps[i] = n < COMMON_COUNTS ? common[n] : step_for(sgd, side, n);
        steps[i].bias = sgd->model.biases[side][i];
    }
}

static void take_biases_back(const struct sgd *sgd, quern_side side)
{
    const uint32_t ids = quern_id_count(sgd->problem->info, side);
    for (uint32_t i = 0; i < ids; i++)
        sgd->model.biases[side][i] = sgd->model.steps[side][i].bias;
}

/* The seconds since the worker last asked. */
static double lap(struct worker *worker)
{
    const double before = worker->clock;
    worker->clock = quern_seconds();
    return worker->clock - before;
}

/* Finds out whether to stop. The first worker runs on the caller's thread, and reports for all. */
static quern_status check_in(const struct sgd *sgd, unsigned number, quern_error *err)
{
    const struct quern_scan *data = &sgd->problem->data;
    struct worker *worker = &sgd->workers[number];
    worker->stopped = worker->clock >= sgd->deadline || quern_workers_failed(data->workers);
    if (number != 0 || worker->clock < worker->next_report) return QUERN_OK;
    const uint64_t done = worker->tally.updates * quern_workers_count(data->workers);
    const uint64_t total = sgd->problem->info->count;
    worker->next_report = worker->clock + 0.05;
    return quern_report(data->progress, data->progress_user, "training", quern_min(done, total),
                        total, err);
}

/* Takes the steps for up to a chunk's worth of ratings. */
static quern_status update(const struct sgd *sgd, unsigned number, struct quern_sgd_ratings ratings,
                           quern_error *err)
{
    struct worker *worker = &sgd->workers[number];
    ratings.negatives = worker->negatives;
    ratings.slopes = worker->slopes;
    /* Batches are the same in every epoch, so they take turns to pay the items' penalty. */
    ratings.first_batch = sgd->epoch;
    if (worker->negatives)
        quern_negatives_draw(&sgd->negatives, worker->pair, &worker->random, ratings.count,
                             worker->negatives);
    worker->tally.decode += lap(worker);
    worker->tally.loss += sgd->kernels->update(&sgd->model, &ratings);
    worker->tally.updates += ratings.count;
    worker->tally.update += lap(worker);
    return check_in(sgd, number, err);
}

/* The same for any number, a piece at a time. */
static quern_status update_and_pack(const struct sgd *sgd, unsigned number,
                                    struct quern_sgd_ratings piece, quern_error *err)
{
    struct worker *worker = &sgd->workers[number];
    const uint32_t most = QUERN_CHUNK_RATINGS - QUERN_CHUNK_RATINGS % sgd->model.batch_size;
    for (uint32_t left = piece.count; left > 0 && !worker->stopped; left -= piece.count) {
        piece.count = (uint32_t)quern_min(left, most);
        if (worker->last) {
            QUERN_CHECK(quern_piece_pack(&piece, &worker->chunk, worker->last, err));
            worker->last = &(*worker->last)->next;
        }
        QUERN_CHECK(update(sgd, number, piece, err));
        piece.users += piece.in_quads ? piece.count / QUERN_QUAD_RATINGS : piece.count;
        piece.items += piece.count;
        piece.values += piece.count;
    }
    return QUERN_OK;
}

static quern_status update_gathered(const struct sgd *sgd, unsigned number, quern_error *err)
{
    struct quern_sgd_ratings whole, rest;
    quern_quads_take(&sgd->workers[number].quads, &whole, &rest);
    QUERN_CHECK(update_and_pack(sgd, number, whole, err));
    return update_and_pack(sgd, number, rest, err);
}

static quern_status run_tiles(const struct sgd *sgd, unsigned number, uint32_t user_block,
                              const uint32_t *item_blocks, quern_error *err)
{
    const struct quern_grid *grid = &sgd->problem->grid;
    struct worker *worker = &sgd->workers[number];
    struct quern_chunk *chunk = &worker->chunk;
    worker->quads.first_user = grid->starts[QUERN_USERS][user_block];
    for (uint32_t b = 0; b < sgd->shape.span; b++) {
        const uint64_t tile = (uint64_t)user_block * grid->blocks[QUERN_ITEMS] + item_blocks[b];
        const uint64_t *chunks = grid->tile_chunks + tile;
        for (uint64_t index = chunks[0]; index < chunks[1] && !worker->stopped; index++) {
            QUERN_CHECK(quern_scan_decode(&sgd->problem->data, grid, tile, index, chunk, err));
            if (!sgd->shape.joins)
                QUERN_CHECK(update(sgd, number, quern_singles_of(chunk), err));
            else if (!quern_quads_add(&worker->quads, chunk))
                QUERN_CHECK(update_gathered(sgd, number, err));
        }
    }
    return sgd->shape.joins ? update_gathered(sgd, number, err) : QUERN_OK;
}

static quern_status run_cell(struct sgd *sgd, unsigned number, const struct quern_seat *seat,
                             quern_error *err)
{
    struct worker *worker = &sgd->workers[number];
    const uint32_t *item_blocks = sgd->order[QUERN_ITEMS] + (size_t)seat->column * sgd->shape.span;
    const uint32_t user_block = sgd->order[QUERN_USERS][seat->row];
    const uint64_t tile =
        (uint64_t)user_block * sgd->problem->grid.blocks[QUERN_ITEMS] + item_blocks[0];
    struct quern_piece **packed = sgd->packed ? &sgd->packed[tile / sgd->shape.span] : NULL;
    worker->random = quern_random_stream(sgd->epoch_seed, tile);
    worker->pair = sgd->shape.is_paired ? item_blocks : NULL;
    if (packed && *packed) {
        for (const struct quern_piece *piece = *packed; piece && !worker->stopped;
             piece = piece->next)
            QUERN_CHECK(update(sgd, number, quern_piece_unpack(piece, &worker->chunk), err));
        return QUERN_OK;
    }
    struct quern_piece *pieces = NULL;
    worker->last = packed ? &pieces : NULL;
    const quern_status st = run_tiles(sgd, number, user_block, item_blocks, err);
    worker->last = NULL;
    if (packed && st == QUERN_OK && !worker->stopped)
        *packed = pieces;
    else
        quern_pieces_free(pieces);
    return st;
}

static quern_status run_cells(void *context, unsigned number, quern_error *err)
{
    struct sgd *sgd = context;
    struct worker *worker = &sgd->workers[number];
    struct quern_seat seat = quern_seat_of(sgd->scheduler, number);
    worker->tally = (struct tally){0};
    lap(worker);
    worker->next_report = 0;
    for (worker->stopped = false; !worker->stopped;) {
        const enum quern_offer offer = quern_scheduler_claim(sgd->scheduler, &seat);
        if (offer == QUERN_OFFER_NONE) break;
        if (offer == QUERN_OFFER_WAIT) {
            sched_yield();
            lap(worker);
        }
        QUERN_CHECK(check_in(sgd, number, err));
        if (offer == QUERN_OFFER_WAIT) continue;
        QUERN_CHECK(run_cell(sgd, number, &seat, err));
        quern_scheduler_release(sgd->scheduler, &seat);
    }
    return QUERN_OK;
}

static void shuffle_cells(struct sgd *sgd, uint32_t epoch)
{
    const uint32_t *blocks = sgd->problem->grid.blocks;
    struct quern_random random =
        quern_random_stream(sgd->settled->seed, FIRST_EPOCH_STREAM + epoch);
    sgd->epoch_seed = quern_random_next(&random);
    quern_random_order(&random, sgd->order[QUERN_USERS], blocks[QUERN_USERS]);
    /* But for pairs, a column always has the same blocks. Widening from the end does it in place.
     */
    const uint32_t together = sgd->shape.is_paired ? 1 : sgd->shape.span;
    uint32_t *order = sgd->order[QUERN_ITEMS];
    quern_random_order(&random, order, blocks[QUERN_ITEMS] / together);
    for (uint32_t i = blocks[QUERN_ITEMS]; i-- > 0;)
        order[i] = order[i / together] * together + i % together;
    memset(sgd->column_shares, 0, blocks[QUERN_ITEMS] * sizeof *sgd->column_shares);
    for (uint32_t i = 0; i < blocks[QUERN_ITEMS]; i++)
        sgd->column_shares[i / sgd->shape.span] += sgd->block_shares[sgd->order[QUERN_ITEMS][i]];
    quern_scheduler_reset(sgd->scheduler, sgd->column_shares);
}

static double step_at(const quern_train_options *settled, uint32_t epoch, uint32_t planned)
{
    if (settled->decay == QUERN_DECAY_CONSTANT || epoch == 1) return settled->lr;
    const double along = (epoch - 1.0) / (planned - 1.0);
    if (settled->decay == QUERN_DECAY_EXPONENTIAL)
        return settled->lr * pow(settled->final_lr / settled->lr, along);
    return settled->lr + (settled->final_lr - settled->lr) * along;
}

static quern_status run_epoch(struct quern_run *run, quern_epoch *report, quern_error *err)
{
    struct sgd *sgd = run->state;
    struct quern_workers *workers = sgd->problem->data.workers;
    const unsigned count = quern_workers_count(workers);
    const double began = quern_seconds();
    sgd->lr = step_at(sgd->settled, report->epoch, report->epochs);
    sgd->epoch = report->epoch;
    sgd->model.keep_period = choose_keep_period(sgd);
    sgd->deadline = run->deadline;
    shuffle_cells(sgd, report->epoch);
    float *item_biases = sgd->model.biases[QUERN_ITEMS];
    if (sgd->negatives.skew > 0) quern_negatives_shift(&sgd->negatives, -1, item_biases);
    set_steps(sgd, QUERN_USERS);
    set_steps(sgd, QUERN_ITEMS);
    QUERN_CHECK(quern_workers_run(workers, run_cells, sgd, err));
    take_biases_back(sgd, QUERN_USERS);
    take_biases_back(sgd, QUERN_ITEMS);
    if (sgd->negatives.skew > 0) quern_negatives_shift(&sgd->negatives, 1, item_biases);

    double loss = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct tally *tally = &sgd->workers[i].tally;
        loss += tally->loss;
        report->updates += tally->updates;
        report->decode += tally->decode / count;
        report->update += tally->update / count;
    }
    report->wait = fmax(quern_seconds() - began - report->decode - report->update, 0);
    report->train_loss = loss / fmax((double)report->updates, 1);
    return QUERN_OK;
}

static bool fits(const struct quern_loss_traits *loss)
{
    return !loss->all_pairs;
}

const struct quern_solver_table quern_sgd_solver = {
    .takes_steps = true,
    .is_worth_searching = true,
    .implicit_loss = QUERN_LOSS_BPR,
    .hopeless_loss = 1000, /* predicting the mean costs about 1 */
    .remedy = "use a smaller step (`lr`), or leave it to be chosen",
    .fits = fits,
    .choose_defaults = quern_sgd_defaults,
    .epoch = run_epoch,
    .start = start,
    .free = free_state};
