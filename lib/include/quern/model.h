/* Opening a factor model, reading it and scoring pairs. quern/model_spec.h defines the score.
 *
 * An open model never changes, and any number of threads may share it in every call but
 * quern_model_close(). The caveats of mapped files in quern/file.h apply. A part of the file is
 * checked when it is first used, so a call that reads one may fail with QUERN_ECORRUPT. A score
 * that would overflow a float is QUERN_ELIMIT, here and wherever a model ranks or is evaluated.
 *
 * Each model numbers its users and items from 0 in an order of its own, so indices do not carry
 * over to ratings or to another model. An index that does not exist is QUERN_EINVAL. */
#ifndef QUERN_MODEL_H
#define QUERN_MODEL_H

#include <quern/core.h>
#include <quern/file.h>
#include <quern/model_spec.h>
#include <quern/ratings.h>

QUERN_BEGIN_DECLS

typedef struct quern_model quern_model;

typedef struct quern_model_info {
    size_t size;
    const quern_model_spec *spec;
    uint32_t users, items; /* at least 1 of each */
    bool implicit;         /* trained to rank (BPR or confidence loss): scores are not ratings */
    bool has_seen;         /* it stores each user's items */
    bool is_checkpoint;    /* it stores the state of an unfinished run */
    bool has_spreads;      /* Gibbs sampling made it, so quern_predict() can give spreads */
    bool uses_times;       /* quern_predict() and evaluation do better given each pair's time */
} quern_model_info;

/* Opens the model at `path`, in a time that does not depend on its size unless the options ask to
 * verify or copy it. On QUERN_OK the caller owns *out and releases it with quern_model_close();
 * otherwise *out is NULL and the errors are those of quern/file.h. */
quern_status quern_model_open(const char *path, const quern_open_options *options,
                              quern_model **out, quern_error *err);

/* The same for a file's bytes in memory, which must outlive the handle unless they are copied. */
quern_status quern_model_open_memory(const void *data, size_t size,
                                     const quern_open_options *options, quern_model **out,
                                     quern_error *err);

/* What the open option `verify` does, with progress (may be NULL) that can cancel it. Threads may
 * share the model meanwhile. Fails with QUERN_ECORRUPT, QUERN_ENOMEM or QUERN_ECANCELLED. */
quern_status quern_model_verify(const quern_model *model, quern_progress_fn progress, void *user,
                                quern_error *err);

/* Releases a model that no thread or ranker is using. Accepts NULL. */
void quern_model_close(quern_model *model);

/* Writes the model to `path`, replacing what is there only on success. Fails with QUERN_EIO or
 * QUERN_ENOMEM. */
quern_status quern_model_save(const quern_model *model, const char *path, quern_error *err);

/* The envelope, for its name or its bytes; valid until the model is closed. Never fails. */
const quern_file *quern_model_file(const quern_model *model);

/* What the file holds; valid until it is closed. Never fails. */
const quern_model_info *quern_model_describe(const quern_model *model);

/* ---- Reading. Nothing is allocated, and pointers are valid until the model is closed. ---- */

/* The id of user or item `index`. */
quern_status quern_model_id(const quern_model *model, quern_side side, uint32_t index, quern_id *id,
                            quern_error *err);

/* The index of each of `count` ids. An id that the model lacks is no error: it gets
 * QUERN_NO_INDEX. */
quern_status quern_model_find(const quern_model *model, quern_side side, const quern_id *ids,
                              size_t count, uint32_t *indices, quern_error *err);

/* How many ratings are behind user or item `index`. One with none scores as an unknown id does. */
quern_status quern_model_count(const quern_model *model, quern_side side, uint32_t index,
                               uint32_t *ratings, quern_error *err);

/* Consecutive users or items, where they lie in the file. Every number is finite. */
typedef struct quern_model_rows {
    const float *factors;   /* [count][stride], of which the first `rank` in each row count */
    size_t stride;          /* in floats */
    const float *biases;    /* [count] */
    const uint32_t *counts; /* [count]: the ratings behind each row */
} quern_model_rows;

/* Views users or items [first, first + count), in a time proportional to `count`. */
quern_status quern_model_view(const quern_model *model, quern_side side, uint32_t first,
                              uint32_t count, quern_model_rows *out, quern_error *err);

/* The items that `user` had in training, as rising indices. None unless the model `has_seen`. */
quern_status quern_model_seen(const quern_model *model, uint32_t user, const uint32_t **items,
                              size_t *count, quern_error *err);

/* ---- Scoring. Nothing is allocated. ---- */

/* Predicts a value for each of `count` pairs of indices: the score, kept within the range of the
 * training values if the spec says `clip`. A pair with QUERN_NO_INDEX on either side gets the mean
 * plus the bias that is known. */
quern_status quern_model_predict_indices(const quern_model *model, const uint32_t *users,
                                         const uint32_t *items, size_t count, float *values,
                                         quern_error *err);

/* The same without clipping: the scores by which items are ranked. */
quern_status quern_model_score_indices(const quern_model *model, const uint32_t *users,
                                       const uint32_t *items, size_t count, float *scores,
                                       quern_error *err);

/* Predicts the value of one pair of ids, known to the model or not. */
quern_status quern_model_predict(const quern_model *model, quern_id user, quern_id item,
                                 float *value, quern_error *err);

QUERN_END_DECLS
#endif
