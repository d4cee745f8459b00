#include "solvers/sgd/schedule.h"

#include "base/alloc.h"
#include "kernels/sgd.h"
#include "model/spec.h"

#include <math.h>
#include <stdatomic.h>

/* Each on a cache line of its own, since different workers write them. */
struct row {
    _Alignas(64) atomic_uint started; /* cells */
    atomic_uint finished;             /* strata only */
};

struct column {
    _Alignas(64) atomic_uint running;
    unsigned room; /* how many workers it must hold at once for all to stay busy */
};

struct quern_scheduler {
    quern_schedule schedule;
    uint32_t row_count, column_count;
    unsigned workers;
    struct row *rows;
    struct column *columns;
    atomic_bool *taken;   /* hogwild: [rows][columns] */
    atomic_uint next_row; /* no earlier one is left: whole for hogwild, or at all for strata */
};

#define RELAXED(operation, ...) atomic_##operation##_explicit(__VA_ARGS__, memory_order_relaxed)

struct quern_cell_shape quern_cell_shape(const quern_ratings_info *info,
                                         const quern_train_options *settled, unsigned workers,
                                         bool may_keep)
{
    enum {
        COLUMNS_PER_WORKER = 4, /* with fewer, workers would often meet in one */
        WIDE_RANK = 64          /* from here on, quads repay gathering them in every epoch */
    };
    const bool samples = quern_loss_traits(settled->loss)->samples_negatives;
    const bool strata = settled->schedule == QUERN_SCHEDULE_STRATA;
    /* Under strata no more workers can run than there are columns, so cells stay narrow. But
     * negatives must come from blocks that the worker holds; with two, in ever new pairs, every
     * item meets every other. */
    const bool paired = strata && samples && info->item_blocks > 1;
    uint32_t columns = info->item_blocks / (paired ? 2 : 1);
    while (!strata && columns / 2 >= (uint64_t)COLUMNS_PER_WORKER * workers)
        columns /= 2;
    const bool joins = settled->batch_size % QUERN_QUAD_RATINGS == 0 &&
                       info->count >= (uint64_t)QUERN_QUAD_RATINGS * info->users * columns &&
                       (strata || may_keep || samples || settled->rank >= WIDE_RANK);
    return (struct quern_cell_shape){.span = joins || paired ? info->item_blocks / columns : 1,
                                     .joins = joins,
                                     .is_kept = joins && may_keep && !paired,
                                     .is_paired = paired};
}

quern_status quern_scheduler_create(quern_schedule schedule, uint32_t rows, uint32_t columns,
                                    unsigned workers, struct quern_scheduler **out,
                                    quern_error *err)
{
    struct quern_scheduler *scheduler;
    quern_status st;
    *out = NULL;
    QUERN_CHECK(QUERN_NEW(scheduler, 1, err));
    scheduler->schedule = schedule;
    scheduler->row_count = rows;
    scheduler->column_count = columns;
    scheduler->workers = workers;
    QUERN_TRY(QUERN_NEW_ALIGNED(scheduler->rows, rows, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(scheduler->columns, columns, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(scheduler->taken, (uint64_t)rows * columns, err));
    *out = scheduler;
    scheduler = NULL;
done:
    quern_scheduler_free(scheduler);
    return st;
}

void quern_scheduler_free(struct quern_scheduler *scheduler)
{
    if (!scheduler) return;
    quern_free(scheduler->rows);
    quern_free(scheduler->columns);
    quern_free(scheduler->taken);
    quern_free(scheduler);
}

void quern_scheduler_reset(struct quern_scheduler *scheduler, const double *shares)
{
    for (uint32_t r = 0; r < scheduler->row_count; r++) {
        RELAXED(store, &scheduler->rows[r].started, 0);
        RELAXED(store, &scheduler->rows[r].finished, 0);
    }
    for (uint32_t c = 0; c < scheduler->column_count; c++) {
        RELAXED(store, &scheduler->columns[c].running, 0);
        scheduler->columns[c].room = (unsigned)fmax(1, round(shares[c] * scheduler->workers));
    }
    for (size_t i = 0; i < (size_t)scheduler->row_count * scheduler->column_count; i++)
        RELAXED(store, &scheduler->taken[i], false);
    RELAXED(store, &scheduler->next_row, 0);
}

struct quern_seat quern_seat_of(const struct quern_scheduler *scheduler, unsigned worker)
{
    uint32_t place = (uint32_t)((uint64_t)worker * scheduler->column_count / scheduler->workers);
    return (struct quern_seat){.row = place, .column = place};
}

/* ---- Hogwild: prefer a cell that shares nothing with a running one, and never wait. ---- */

static bool take_in_row(struct quern_scheduler *scheduler, struct quern_seat *seat, bool any)
{
    const uint32_t columns = scheduler->column_count;
    atomic_bool *taken = scheduler->taken + (size_t)seat->row * columns;
    for (uint32_t tried = 0, c = seat->column; tried < columns; tried++) {
        if (++c == columns) c = 0;
        struct column *column = &scheduler->columns[c];
        if (RELAXED(load, &taken[c]) || (!any && RELAXED(load, &column->running) >= column->room) ||
            RELAXED(exchange, &taken[c], true))
            continue;
        RELAXED(fetch_add, &column->running, 1);
        RELAXED(fetch_add, &scheduler->rows[seat->row].started, 1);
        seat->column = c;
        return true;
    }
    return false;
}

/* A fresh row while there is one, and then the one with most left to do. */
static bool find_row(struct quern_scheduler *scheduler, struct quern_seat *seat)
{
    seat->row = RELAXED(fetch_add, &scheduler->next_row, 1);
    if (seat->row < scheduler->row_count) return true;
    unsigned fewest = scheduler->column_count;
    for (uint32_t r = 0; r < scheduler->row_count; r++) {
        unsigned started = RELAXED(load, &scheduler->rows[r].started);
        if (started >= fewest) continue;
        fewest = started;
        seat->row = r;
    }
    return fewest < scheduler->column_count;
}

static enum quern_offer claim_hogwild(struct quern_scheduler *scheduler, struct quern_seat *seat)
{
    while (!seat->has_row ||
           !(take_in_row(scheduler, seat, false) || take_in_row(scheduler, seat, true))) {
        seat->has_row = find_row(scheduler, seat);
        if (!seat->has_row) return QUERN_OFFER_NONE;
    }
    return QUERN_OFFER_CELL;
}

/* ---- Strata. The rows form square bands, and stratum s of a band is its cells (r, r + s). A cell
 * starts when the earlier cells of its row and column are done, so the result is that of running
 * the strata in order, with no barrier between them. ---- */

static bool take_next_of_row(struct quern_scheduler *scheduler, uint32_t r, struct quern_seat *seat)
{
    const uint32_t columns = scheduler->column_count;
    unsigned stratum = atomic_load(&scheduler->rows[r].finished);
    if (stratum == columns || RELAXED(load, &scheduler->rows[r].started) != stratum) return false;
    /* The next row had this column in the stratum before, which may be in the band before. */
    const uint32_t next = r - r % columns + (r + 1) % columns;
    if (stratum > 0
            ? atomic_load(&scheduler->rows[next].finished) < stratum
            : r >= columns && atomic_load(&scheduler->rows[next - columns].finished) < columns)
        return false;
    if (!atomic_compare_exchange_strong(&scheduler->rows[r].started, &stratum, stratum + 1))
        return false;
    *seat = (struct quern_seat){r, (r + stratum) % columns, true};
    return true;
}

static enum quern_offer claim_strata(struct quern_scheduler *scheduler, struct quern_seat *seat)
{
    const uint32_t columns = scheduler->column_count;
    if (take_next_of_row(scheduler, seat->row, seat)) return QUERN_OFFER_CELL;
    /* Going down the rows, each can get one stratum further than the last: long runs. */
    enum quern_offer offer = QUERN_OFFER_NONE;
    for (uint32_t band = RELAXED(load, &scheduler->next_row); band < scheduler->row_count;
         band += columns) {
        bool begun = false;
        for (uint32_t down = 1; down <= columns; down++) {
            uint32_t r = band + (seat->row + columns - down) % columns;
            if (take_next_of_row(scheduler, r, seat)) return QUERN_OFFER_CELL;
            unsigned started = RELAXED(load, &scheduler->rows[r].started);
            if (started < columns) offer = QUERN_OFFER_WAIT;
            begun |= started > 0;
        }
        if (offer == QUERN_OFFER_NONE) RELAXED(store, &scheduler->next_row, band + columns);
        if (!begun) break;
    }
    return offer;
}

enum quern_offer quern_scheduler_claim(struct quern_scheduler *scheduler, struct quern_seat *seat)
{
    return scheduler->schedule == QUERN_SCHEDULE_STRATA ? claim_strata(scheduler, seat)
                                                        : claim_hogwild(scheduler, seat);
}

void quern_scheduler_release(struct quern_scheduler *scheduler, const struct quern_seat *seat)
{
    if (scheduler->schedule == QUERN_SCHEDULE_STRATA)
        atomic_fetch_add(&scheduler->rows[seat->row].finished, 1);
    else
        RELAXED(fetch_sub, &scheduler->columns[seat->column].running, 1);
}
