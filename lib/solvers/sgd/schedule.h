/* Handing out the cells of a grid to workers, once each per epoch, with atomics alone.
 *
 * A worker stays on a row for as long as it can, so that the row's users stay in its cache. */
#ifndef QUERN_SOLVERS_SGD_SCHEDULE_H
#define QUERN_SOLVERS_SGD_SCHEDULE_H

#include <quern/train.h>

/* A cell is `span` tiles of one user block. */
struct quern_cell_shape {
    uint32_t span;
    bool joins;     /* its ratings are gathered into quads, */
    bool is_kept;   /* and those are packed for the later epochs */
    bool is_paired; /* its negative samples come from its own two item blocks */
};

/* Under strata, only `is_kept` depends on the last two, and that changes no result. */
struct quern_cell_shape quern_cell_shape(const quern_ratings_info *info,
                                         const quern_train_options *settled, unsigned workers,
                                         bool may_keep);

struct quern_scheduler;

/* One worker's place. Start each epoch with quern_seat_of(). */
struct quern_seat {
    uint32_t row, column;
    bool has_row;
};

enum quern_offer {
    QUERN_OFFER_CELL, /* run the seat's cell, then release it */
    QUERN_OFFER_WAIT, /* strata only: every cell that is left follows one that is running */
    QUERN_OFFER_NONE  /* nothing is left to start */
};

/* `rows` is a multiple of `columns`. */
quern_status quern_scheduler_create(quern_schedule schedule, uint32_t rows, uint32_t columns,
                                    unsigned workers, struct quern_scheduler **out,
                                    quern_error *err);
void quern_scheduler_free(struct quern_scheduler *scheduler);

/* Begins an epoch, while no worker runs. shares[c] is column c's part of all the work. */
void quern_scheduler_reset(struct quern_scheduler *scheduler, const double *shares);

struct quern_seat quern_seat_of(const struct quern_scheduler *scheduler, unsigned worker);
enum quern_offer quern_scheduler_claim(struct quern_scheduler *scheduler, struct quern_seat *seat);
void quern_scheduler_release(struct quern_scheduler *scheduler, const struct quern_seat *seat);

#endif
