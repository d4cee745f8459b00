/* Predicting a value for each of many pairs of ids, on several threads.
 *
 * A value is what quern_model_predict() gives, but for what a pair's time adds, whatever the
 * threads. Threads may share a model in these calls. They fail as quern/model.h says, or with
 * QUERN_ENOMEM or QUERN_ECANCELLED. */
#ifndef QUERN_PREDICT_H
#define QUERN_PREDICT_H

#include <quern/model.h>

QUERN_BEGIN_DECLS

/* The model lacks this id, or has neither ratings nor features for it. */
enum { QUERN_UNKNOWN_USER = 1, QUERN_UNKNOWN_ITEM = 2 };

/* Pairs and their results, in parallel arrays. Zero the struct and set `size` to its sizeof. */
typedef struct quern_pairs {
    size_t size, count;
    const quern_id *users, *items;
    float *values;    /* receives the predictions */
    uint8_t *unknown; /* receives the QUERN_UNKNOWN_ bits of each pair; may be NULL */
    /* Microseconds since 1970, UTC; may be NULL. Only a model that `uses_times` looks at them. */
    const int64_t *times;
    /* Receives the standard deviation of each true value about its prediction; may be NULL. A model
     * without `has_spreads` then fails with QUERN_EINPUT. */
    float *spreads;
} quern_pairs;

typedef struct quern_predict_options {
    size_t size;
    bool raw;         /* give the unclipped scores that ranking uses (default: no) */
    unsigned threads; /* 0: the default */
    quern_progress_fn progress;
    void *progress_user;
    bool spreads; /* give the batches of a stream their `spreads` (default: no) */
} quern_predict_options;

/* Fills in the defaults; `size` is sizeof *options. NULL stands for the defaults too. */
void quern_predict_options_init(quern_predict_options *options, size_t size);

/* Fills the caller's `values` and `unknown`. After a failure only some may be filled. */
quern_status quern_predict(const quern_model *model, const quern_pairs *pairs,
                           const quern_predict_options *options, quern_error *err);

/* One stage of a batch's way. No two batches that are under way have the same `slot`, so a buffer
 * for each slot can carry work from one stage to the next. A failure, with `err` (never NULL)
 * filled, ends the call once all earlier batches have been received. */
enum { QUERN_PREDICT_SLOTS = 8 };
typedef quern_status (*quern_pairs_fn)(quern_pairs *batch, unsigned slot, void *user,
                                       quern_error *err);

typedef struct quern_pair_stream {
    size_t size;
    /* On the calling thread: sets `count`, which is 0 at the end, and ids, with any `times`, that
     * last until it is next called. Some thousands of pairs make a good batch. */
    quern_pairs_fn read;
    quern_pairs_fn prepare; /* may be NULL; sees the results on any thread, to format them, say */
    quern_pairs_fn receive; /* sees them on the calling thread, in order */
    void *user;
} quern_pair_stream;

/* Predicts pairs as they are read, in constant memory and on four threads at most. */
quern_status quern_predict_stream(const quern_model *model, const quern_pair_stream *stream,
                                  const quern_predict_options *options, quern_error *err);

QUERN_END_DECLS
#endif
