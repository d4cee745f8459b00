/* A slice with the parts that were fitted without it: where blends are tried. */
#ifndef QUERN_TRAIN_LISTS_EXAM_H
#define QUERN_TRAIN_LISTS_EXAM_H

#include "model/blend/parts.h"
#include "solvers/weights/weights.h"
#include "train/lists/slice.h"

struct quern_exam {
    struct quern_slice slice;
    struct quern_blend_parts parts;
    int64_t now;                    /* the end of the events that are not held out */
    struct quern_item_facts *facts; /* [items] */
    uint32_t *counts;               /* [items] */
    struct quern_example *examples; /* one for each question */
    float *sums;                    /* the examples' */
};

/* Finds the facts and makes empty examples, once the slice is cut. */
quern_status quern_exam_open(struct quern_exam *exam, const struct quern_blend *blend,
                             const struct quern_events *histories, const struct quern_job *job,
                             quern_error *err);

/* How many questions have an answer that could be offered: an item that is liked in the rest. */
uint32_t quern_exam_answerable(const struct quern_exam *exam);

/* Accepts a zeroed exam, and leaves it so. */
void quern_exam_release(struct quern_exam *exam);

/* Ranks all items for each question. Its example gets the best of those that it lacks, until it has
 * `limit` candidates. */
quern_status quern_exam_add_best(struct quern_exam *exam, const struct quern_blend *blend,
                                 size_t limit, const struct quern_job *job, quern_error *err);

/* Sets ndcg[question], at QUERN_BLEND_TOP, ranking all items by blends[its fold]. */
quern_status quern_exam_grade(const struct quern_exam *exam, const struct quern_blend blends[2],
                              double *ndcg, const struct quern_job *job, quern_error *err);

/* The sum of the scores of all the examples' candidates. */
quern_status quern_exam_total(const struct quern_exam *exam, const struct quern_blend *blend,
                              double *total, const struct quern_job *job, quern_error *err);

/* Gives each example the items that each part would put first by itself, and leaves room for
 * more. */
quern_status quern_exam_nominate(struct quern_exam *exam, const struct quern_blend *blend,
                                 const struct quern_job *job, quern_error *err);

/* Fills in the examples' hits and sums, for the problem's columns. */
quern_status quern_exam_tabulate(struct quern_exam *exam, const struct quern_blend *blend,
                                 const struct quern_weights_problem *problem,
                                 const struct quern_job *job, quern_error *err);

#endif
