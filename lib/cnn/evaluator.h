/* What an evaluator holds, and how it shares samples among its threads. */
#ifndef QUERN_CNN_EVALUATOR_H
#define QUERN_CNN_EVALUATOR_H

#include "base/workers.h"
#include "cnn/engine.h"
#include "cnn/samples.h"

/* A network's weights and preprocessing at one revision. */
struct quern_snapshot {
    uint64_t revision; /* 0: none yet */
    void *packed;
    double scale;
    double *mean;
};

/* Scratch memory comes in steps, each including those before, as calls need it. */
enum quern_scratch {
    QUERN_SCRATCH_NONE,
    QUERN_SCRATCH_FORWARD,
    QUERN_SCRATCH_LAYER_JACOBIANS,
    QUERN_SCRATCH_FULL_JACOBIAN
};

/* What one thread works with. */
struct quern_lane {
    struct quern_pass pass;
    enum quern_scratch scratch;
    unsigned char *memory;  /* all arrays of the lane and its pass lie in this block */
    unsigned char *records; /* [group] */
    double *image;          /* [pixels] */
    double *z, *u;          /* [outputs] */
    float *targets;         /* [outputs] */
    double *gradient;       /* [parameters] */
    double loss;
    uint64_t correct, one_hot;
};

struct quern_linearization {
    quern_products products; /* QUERN_PRODUCTS_AUTO: there is none */
    struct quern_source source;
    struct quern_snapshot snapshot;
    unsigned char *records;
    size_t capacity; /* in bytes */
};

struct quern_evaluator {
    const quern_network *network;
    quern_evaluator_options options;
    const struct quern_engine *engine;
    const void *kernels;
    struct quern_network_plan plan;
    struct quern_workers *workers;
    struct quern_lane *lanes; /* one a worker */
    struct quern_snapshot current;
    struct quern_linearization linear;
    void *direction; /* packed */
};

/* A visit to a run of samples, group by group. Each group goes to a fixed thread, so that sums are
 * taken in the same order every time. */
struct quern_sweep {
    quern_evaluator *evaluator;
    const char *phase;
    uint64_t done, total; /* the progress to report, if `total` is set; else it counts samples */
    const struct quern_source *source;
    const struct quern_snapshot *snapshot;
    uint64_t first, count;
    enum quern_scratch scratch; /* needed beyond that of the forward pass */

    unsigned char *records; /* for all samples; NULL to use each lane's own */
    bool stored;            /* they have room for layer Jacobians */
    bool filled;            /* and need no forward pass */
    enum quern_listing listing;

    /* Called with lane->pass set to the group that starts at sample `first`. */
    quern_status (*visit)(const struct quern_sweep *sweep, struct quern_lane *lane, uint64_t first,
                          quern_error *err);
    void *context;

    double *gradient; /* if set, receives what the visits add to their passes, times `factor` */
    double factor;
    double loss; /* results: the sums over the lanes */
    uint64_t correct, one_hot;
};

quern_status quern_sweep_run(struct quern_sweep *sweep, quern_error *err);

/* Adds a sample of the group that starts at `first` to the lane's loss and counts, and leaves the
 * loss's gradient by the outputs in lane->z. */
quern_status quern_sweep_score(const struct quern_sweep *sweep, struct quern_lane *lane,
                               uint64_t first, size_t sample, quern_error *err);

/* Bytes from one sample's record to the next. */
size_t quern_sample_record_bytes(const struct quern_network_plan *plan, bool stored);

/* Packs flat[parameters] into *packed, which is allocated if it is NULL. `forward` is for weights
 * that a forward pass will use. */
quern_status quern_evaluator_pack(const quern_evaluator *evaluator, const double *flat,
                                  bool forward, void **packed, quern_error *err);

/* Checks the samples, brings the snapshot up to date, and starts a sweep that uses both. */
quern_status quern_sweep_prepare(struct quern_sweep *sweep, quern_evaluator *evaluator,
                                 const quern_samples *samples, bool answers,
                                 struct quern_source *source, struct quern_snapshot *snapshot,
                                 quern_error *err);

#endif
