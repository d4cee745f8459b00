/* With c for a side's centre, a for the bias of a mean row and s for the mean overlap, the chain's
 * mean score is
 *
 *     (p - c_users) . (q - c_items) + a_user + a_item - s.
 *
 * The model has the same scores, from rows that are measured from those of a likely newcomer. So a
 * row of zeros, which is how an unknown id scores, stands for that newcomer.
 *
 * People choose what they rate, so their ratings lie above what a typical row would give the same
 * items. The biases are lifted so that an unknown id's scores have the level of real ratings. */
#ifndef QUERN_SOLVERS_GIBBS_FRAME_H
#define QUERN_SOLVERS_GIBBS_FRAME_H

#include "solvers/gibbs/chain.h"
#include "solvers/run.h"

enum { QUERN_MOST_WIDTH = QUERN_MAX_RANK + QUERN_STRIP };

struct quern_frame {
    const struct quern_chain *chain;
    float centres[2][QUERN_MOST_WIDTH], newcomers[2][QUERN_MOST_WIDTH];
    float lifts[2];                /* what each side's biases gain */
    float units[QUERN_MOST_WIDTH]; /* of each coordinate in the model */
};

/* Finds the frame, and sets the run's factors and mean. */
void quern_frame_factors(struct quern_frame *frame, const struct quern_chain *chain,
                         struct quern_run *run);

/* A row of the model, standardized and without its lift. */
void quern_frame_row(const struct quern_frame *frame, quern_side side, uint32_t row, float *out);

/* How much a row with so many ratings counts toward the newcomer. */
double quern_newcomer_weight(uint32_t ratings);

/* What the periods add to a user's ratings on average. The user's bias takes it over, as that is
 * the best guess for a pair without a time. */
float quern_usual_period_bias(const struct quern_chain *chain, quern_side side, uint32_t row);

#endif
