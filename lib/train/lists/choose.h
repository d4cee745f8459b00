/* Choosing a blend's weights, its parts and its rank, by exams. */
#ifndef QUERN_TRAIN_LISTS_CHOOSE_H
#define QUERN_TRAIN_LISTS_CHOOSE_H

#include "train/lists/exam.h"

struct quern_choice {
    struct quern_exam exams[QUERN_MOST_SETS]; /* the first is the main one; only it is reported */
    size_t exam_count;
    bool fixed_rank, amounts_vary;
    uint64_t seed;
    /* The best so far, which is usable even if choosing is cut short. */
    struct quern_blend blend;
    uint32_t width; /* of the graphs */
    quern_blend_info info;
};

/* Weights for data that is too small, or time that is too short, to learn them. */
struct quern_blend_weights quern_default_weights(const struct quern_blend *blend);

quern_status quern_choose_blend(struct quern_choice *choice, const struct quern_job *job,
                                quern_error *err);

#endif
