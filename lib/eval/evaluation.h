/* What both kinds of evaluation start from: held-out ratings, matched to a model. */
#ifndef QUERN_EVAL_EVALUATION_H
#define QUERN_EVAL_EVALUATION_H

#include "serve/exclusion.h"

#include <quern/metrics.h>

#include <math.h>

/* What a hit at this place in a list, from 0, adds to its discounted gain. */
static inline double quern_discount(size_t place)
{
    return 1 / log2((double)place + 2);
}

/* The parts of the held-out and the excluded data to use. Zeroed, it is all of both. */
struct quern_eval_scope {
    struct {
        struct quern_sample sample;
        const bool *users; /* by index; NULL means all */
    } held, excluded;
    bool no_trending;              /* spares the time of that baseline */
    struct quern_workers *workers; /* NULL to make as many as the options say */
};

struct quern_evaluation {
    const quern_model *model;
    const quern_ratings *data;
    quern_eval_options options; /* with a binary model's threshold filled in */
    struct quern_eval_scope scope;
    uint32_t *in_model[2]; /* for each id of the data; QUERN_NO_INDEX if it is unknown */
    bool *named;           /* for each item of the data: it is among `candidate_ids` */
    struct quern_workers *workers;
    struct quern_exclusion exclusion;
};

/* Release the evaluation after a failure too. */
quern_status quern_evaluation_init(struct quern_evaluation *evaluation, const quern_model *model,
                                   const quern_ratings *data, const quern_eval_options *options,
                                   const struct quern_eval_scope *scope, quern_error *err);
void quern_evaluation_release(struct quern_evaluation *evaluation);

/* Of the mean of `count` values with this sum, and this sum of squares. NAN for a single value. */
double quern_standard_error(double sum, double squares, double count);

/* quern_eval_ranking() on part of the data. Sets all of *out, whose figures mean nothing if it has
 * no users. */
quern_status quern_eval_ranking_within(const quern_model *model, const quern_ratings *data,
                                       const quern_eval_options *options,
                                       const struct quern_eval_scope *scope,
                                       quern_ranking_metrics *out, quern_error *err);

#endif
