/* What a solver is given to fit: the ratings, their units, and the rows that the model will have.
 */
#ifndef QUERN_SOLVERS_PROBLEM_H
#define QUERN_SOLVERS_PROBLEM_H

#include "model/spec.h"
#include "ratings/reader.h"
#include "ratings/scan.h"

#include <quern/train.h>

/* How the loss sees the values. Near the start, each loss acts like a squared one on `target`. */
struct quern_units {
    double mean, data_mean, scale, min, max; /* as in the spec */
    bool binary;
    float threshold, targets[2]; /* binary: what a value below it, and any other, stands for */
    double curvature;            /* of the standardized loss */
    double spread;               /* of the standardized targets */
};

/* The rows of a side are the data's ids, and then the earlier model's ids that the data lacks. */
struct quern_rows {
    uint32_t count[2];
    uint32_t *earlier[2]; /* for each id of the data, its index in the earlier model; or NULL */
    bool *carried[2];     /* for each id of the earlier model, whether it has a further row */
    uint32_t *ratings[2]; /* behind each row; NULL without an earlier model */
};

struct quern_problem {
    struct quern_scan data; /* with the threads and the progress callback */
    const quern_ratings_info *info;
    struct quern_grid grid;
    const uint32_t *counts[2]; /* of the data's ids */
    struct quern_rows rows;
    struct quern_units units;
};

/* Sets the units, and the threshold if it is auto. The options that define the model's form must be
 * settled. `earlier` is a model of the same loss whose units are kept, or NULL. */
quern_status quern_units_find(struct quern_problem *problem, quern_train_options *options,
                              const quern_model_spec *earlier, quern_error *err);

/* A mean standardized loss as it is reported: in the data's units. */
double quern_reported_loss(const struct quern_units *units, quern_loss loss, double mean);

static inline const char *quern_problem_name(const struct quern_problem *problem)
{
    return quern_file_name(problem->data.ratings->file);
}

static inline uint32_t quern_id_count(const quern_ratings_info *info, quern_side side)
{
    return side == QUERN_USERS ? info->users : info->items;
}

#endif
