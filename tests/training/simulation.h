/* Drives the real scheduler with imagined workers, each taking as long as its tile has ratings. */
#ifndef QUERN_TESTS_TRAINING_SIMULATION_H
#define QUERN_TESTS_TRAINING_SIMULATION_H

#include <quern/train.h>

struct simulation {
    double busy;      /* the share of all workers' time that went to ratings */
    double contended; /* the share of ratings whose tile began beside one with the same ids */
    double stays;     /* the share of tiles that followed one of the same row */
    bool each_once;   /* every tile ran, and none twice */
    bool in_order;    /* every row and column saw its tiles in the order of the strata */
};

/* sizes[r * columns + c] is a tile's ratings. Ends the process if memory runs out. */
struct simulation simulate(quern_schedule schedule, uint32_t rows, uint32_t columns,
                           const double *sizes, unsigned workers);

#endif
