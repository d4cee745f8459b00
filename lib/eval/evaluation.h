/* What both kinds of evaluation start from: held-out ratings, matched to a model. */
#ifndef QUERN_EVAL_EVALUATION_H
#define QUERN_EVAL_EVALUATION_H

#include "serve/exclusion.h"

#include <quern/metrics.h>

struct quern_evaluation {
    const quern_model *model;
    const quern_ratings *data;
    quern_eval_options options; /* with a binary model's threshold filled in */
    uint32_t *in_model[2];      /* for each id of the data */
    struct quern_workers *workers;
    struct quern_exclusion exclusion;
};

/* Release the evaluation after a failure too. */
quern_status quern_evaluation_init(struct quern_evaluation *evaluation, const quern_model *model,
                                   const quern_ratings *data, const quern_eval_options *options,
                                   quern_error *err);
void quern_evaluation_release(struct quern_evaluation *evaluation);

#endif
