/* Turning a log of ratings into a file. The steps, a source file each:
 *
 *   plan     gives every id its place in the grid
 *   shuffle  groups the ratings into buckets of whole tiles, each small enough to sort in memory
 *   encode   sorts each bucket and packs it into chunks
 *   write    puts the chunks and the ids into the envelope
 *
 * Most input has no repeats, so encoding is tried at once. If it meets one, or if there are minimum
 * counts, `merge` and `prune` make a clean log and the steps start again. So a file's bytes follow
 * from the ratings that it keeps, and from whether any times were merged away. */
#ifndef QUERN_RATINGS_BUILDER_JOB_H
#define QUERN_RATINGS_BUILDER_JOB_H

#include "base/workers.h"
#include "ratings/builder/log.h"
#include "ratings/builder/plan.h"
#include "ratings/summary.h"

#include <quern/builder.h>

/* Adjacent tiles of one user block. */
struct quern_bucket {
    uint32_t row, column; /* of its first tile */
    unsigned column_bits; /* it spans 2^column_bits tiles */
};

/* A stretch of the log that has been ordered by bucket and put back in the store. */
struct quern_batch {
    size_t first_segment, end_segment;
    uint64_t address;
};

struct quern_shuffle {
    struct quern_bucket *buckets; /* in storage order */
    size_t bucket_count, bucket_capacity;
    uint32_t *row_buckets; /* each user block's first */
    struct quern_batch *batches;
    size_t batch_count, batch_capacity;
    struct quern_value_set values; /* the log's, numbered as in the file */
    struct quern_stowage form;     /* its keys have only the columns' bits that vary in a bucket */
    uint32_t *ends; /* [batch][bucket]: where the bucket's records end in the batch */
};

/* A bucket's chunks of one field, in the store: each a quern_packed and then its stored bytes. */
struct quern_stretch {
    uint64_t address, size;
};

struct quern_encoded {
    struct quern_stretch (*extents)[QUERN_FIELDS]; /* by bucket */
    uint64_t *tile_chunks;                         /* as in quern_grid */
    struct quern_summary summary;
    uint64_t repeats;
};

/* A worker's arrays. */
struct quern_bench {
    _Alignas(64) struct quern_records records;
    struct quern_records spare;
};

struct quern_job {
    /* Set by the caller. */
    const quern_builder_options *options; /* with `memory` and `duplicates` settled */
    struct quern_store *store;
    struct quern_log *log;  /* the job frees it */
    const quern_id *ids[2]; /* by the log's numbers */
    quern_output *output;   /* NULL to build in memory */

    /* Results. */
    quern_builder_report report;
    /* Unless the output is a file that can be reopened. The caller's, after a failure too. */
    quern_ratings *in_memory;

    struct quern_workers *workers;
    struct quern_bench *benches;
    uint64_t batch_records, bucket_records; /* about how many to put in each */
    struct quern_grid_plan plan;
    struct quern_shuffle shuffle;
    struct quern_encoded encoded;
};

/* Fills in what the options leave to defaults, and makes a store within their memory. */
quern_status quern_job_prepare(quern_builder_options *options, struct quern_store **store,
                               quern_error *err);

/* Does all the steps. The output is left for the caller to commit. */
quern_status quern_job_run(struct quern_job *job, quern_error *err);

/* For the steps: progress, which only worker 0 reports. */
quern_status quern_job_report(const struct quern_job *job, unsigned worker, const char *phase,
                              uint64_t done, uint64_t total, quern_error *err);

quern_status quern_job_plan(struct quern_job *job, quern_error *err);

/* Empties the log's segments into buckets. */
quern_status quern_job_shuffle(struct quern_job *job, quern_error *err);
void quern_shuffle_release(struct quern_shuffle *shuffle);

/* Leaves a bucket in the bench's records, in storage order and then the order of input, with keys
 * as quern_key_make() gives them, and codes for `bits` if the shuffle's values are coded. With
 * `take` it cannot be loaded again. */
quern_status quern_job_load(struct quern_job *job, size_t bucket, bool take,
                            struct quern_bench *bench, quern_error *err);

/* Unless repeats are to be kept, gives up at the first, with encoded.repeats above 0. */
quern_status quern_job_encode(struct quern_job *job, quern_error *err);
void quern_encoded_release(struct quern_encoded *encoded);

/* Replaces the log with one made from the buckets, with the policy for repeats applied. */
quern_status quern_job_merge(struct quern_job *job, quern_error *err);

/* Replaces the log with one in which all ids have their minimum counts. */
quern_status quern_job_prune(struct quern_job *job, quern_error *err);

/* Lowers the log's counts as if the ids with fewer than `least` ratings were gone, and then those
 * that this leaves short, as far as memory allows. The log must be filtered by those counts next.
 */
quern_status quern_job_peel(struct quern_job *job, const uint64_t least[2], quern_error *err);

quern_status quern_job_write(struct quern_job *job, quern_error *err);

#endif
