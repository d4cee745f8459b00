#include "training/simulation.h"

#include "solvers/sgd/schedule.h"

#include <stdlib.h>

enum { MOST_WORKERS = 256, MOST_COLUMNS = 128 };

struct worker {
    struct quern_seat seat;
    bool running;
    double until;
};

struct world {
    struct quern_scheduler *scheduler;
    uint32_t columns;
    const double *sizes;
    struct worker workers[MOST_WORKERS];
    unsigned count;
    uint32_t *row_tiles, column_tiles[MOST_COLUMNS]; /* begun so far */
    unsigned char *runs;
    double now;
    struct simulation sums;
};

static void offer_work(struct world *world, struct worker *worker)
{
    const struct quern_seat before = worker->seat, *seat = &worker->seat;
    if (quern_scheduler_claim(world->scheduler, &worker->seat) != QUERN_OFFER_CELL) return;
    const uint32_t columns = world->columns, tile = seat->row * columns + seat->column;
    const uint32_t stratum = (seat->column + columns - seat->row % columns) % columns;
    bool contended = false;
    for (const struct worker *other = world->workers; other < world->workers + world->count;
         other++)
        contended |=
            other->running && (other->seat.row == seat->row || other->seat.column == seat->column);
    world->sums.contended += contended ? world->sizes[tile] : 0;
    world->sums.stays += before.has_row && before.row == seat->row;
    world->sums.in_order &=
        world->row_tiles[seat->row]++ == stratum &&
        world->column_tiles[seat->column]++ == seat->row / columns * columns + stratum;
    world->runs[tile]++;
    worker->running = true;
    worker->until = world->now + world->sizes[tile];
}

struct simulation simulate(quern_schedule schedule, uint32_t rows, uint32_t columns,
                           const double *sizes, unsigned workers)
{
    const size_t tiles = (size_t)rows * columns;
    struct world world = {.columns = columns,
                          .sizes = sizes,
                          .count = workers,
                          .row_tiles = calloc(rows, sizeof *world.row_tiles),
                          .runs = calloc(tiles, 1),
                          .sums = {.each_once = true, .in_order = true}};
    double total = 0, shares[MOST_COLUMNS] = {0};
    if (!world.row_tiles || !world.runs || columns > MOST_COLUMNS || workers > MOST_WORKERS ||
        quern_scheduler_create(schedule, rows, columns, workers, &world.scheduler, NULL) !=
            QUERN_OK)
        abort();
    for (size_t tile = 0; tile < tiles; tile++)
        total += sizes[tile];
    for (size_t tile = 0; tile < tiles; tile++)
        shares[tile % columns] += sizes[tile] / total;
    quern_scheduler_reset(world.scheduler, shares);
    for (unsigned w = 0; w < workers; w++)
        world.workers[w].seat = quern_seat_of(world.scheduler, w);

    for (struct worker *freed = world.workers; freed;) {
        if (freed->running) quern_scheduler_release(world.scheduler, &freed->seat);
        world.now = freed->until;
        freed->running = false;
        offer_work(&world, freed);
        freed = NULL;
        for (struct worker *worker = world.workers; worker < world.workers + workers; worker++) {
            if (!worker->running) offer_work(&world, worker);
            if (worker->running && (!freed || worker->until < freed->until)) freed = worker;
        }
    }
    for (size_t tile = 0; tile < tiles; tile++)
        world.sums.each_once &= world.runs[tile] == 1;
    world.sums.busy = total / (world.now * workers);
    world.sums.contended /= total;
    world.sums.stays /= (double)tiles;
    quern_scheduler_free(world.scheduler);
    free(world.row_tiles);
    free(world.runs);
    return world.sums;
}
