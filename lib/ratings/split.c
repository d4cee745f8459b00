/* Splitting ratings: each set in turn is filtered into a log and built like any other file. */
#include "base/options.h"
#include "ratings/builder/job.h"
#include "ratings/holdout.h"

enum { TRAIN, TEST, SETS };

/* A worker's chosen ratings, on their way to the log. */
struct sieve {
    _Alignas(64) struct quern_records records;
    bool held[QUERN_CHUNK_RATINGS];
};

struct split {
    quern_split_options options;
    struct quern_scan scan;
    quern_id *ids[2];
    struct quern_holdout holdout;
    quern_output *outputs[SETS];
    quern_ratings *sets[SETS];
};

struct filtering {
    const struct quern_holdout *holdout;
    bool held; /* which ratings to keep */
    struct quern_log *log;
    struct sieve *sieves;
};

static const quern_split_options defaults = {.size = sizeof defaults, .fraction = 0.1, .seed = 1};

void quern_split_options_init(quern_split_options *options, size_t size)
{
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static quern_status load_options(quern_split_options *options, const quern_split_options *given,
                                 quern_error *err)
{
    *options = defaults;
    QUERN_CHECK(quern_struct_load(options, sizeof *options, given, err));
    if ((unsigned)options->method > QUERN_SPLIT_AT)
        return QUERN_FAIL(err, QUERN_EINVAL, "%d is not a way to split", (int)options->method);
    if ((unsigned)options->duplicates > QUERN_DUPLICATES_ERROR)
        return QUERN_FAIL(err, QUERN_EINVAL, "%d is not a policy for duplicates",
                          (int)options->duplicates);
    if (options->duplicates == QUERN_DUPLICATES_AUTO) options->duplicates = QUERN_DUPLICATES_KEEP;
    if (!(options->fraction > 0 && options->fraction < 1))
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "the test fraction must be above 0 and below 1, not %g",
                          options->fraction);
    return QUERN_OK;
}

static quern_status list_ids(struct split *split, quern_side side, quern_error *err)
{
    const struct quern_ids *ids = quern_ratings_ids(split->scan.ratings, side);
    QUERN_CHECK(QUERN_NEW_ALIGNED(split->ids[side], ids->count, err));
    for (uint32_t i = 0; i < ids->count; i++)
        QUERN_CHECK(quern_ids_get(ids, i, &split->ids[side][i], err));
    return QUERN_OK;
}

static quern_status filter_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                                 unsigned worker, quern_error *err)
{
    const struct filtering *filtering = context;
    struct sieve *sieve = &filtering->sieves[worker];
    QUERN_CHECK(quern_records_reset(&sieve->records, QUERN_CHUNK_RATINGS, err));
    quern_holdout_mark(filtering->holdout, chunk, sieve->held);
    struct quern_records kept = sieve->records;
    for (size_t k = 0; k < chunk->count; k++) {
        struct quern_record *record = quern_record_at(&kept, kept.count);
        *record = (struct quern_record){.key = quern_pair_key(chunk->users[k], chunk->items[k]),
                                        .value = chunk->values[k]};
        if (chunk->times) quern_record_set_time(record, chunk->times[k]);
        kept.count += sieve->held[k] == filtering->held;
    }
    return quern_log_append(filtering->log, index, 0, &kept, err);
}

static quern_status fill_log(const struct split *split, int set, struct quern_log *log,
                             quern_error *err)
{
    const unsigned workers = quern_workers_count(split->scan.workers);
    const size_t stride = quern_record_stride(quern_ratings_describe(split->scan.ratings)->timed);
    struct filtering filtering = {&split->holdout, set == TEST, log, NULL};
    QUERN_CHECK(QUERN_NEW_ALIGNED(filtering.sieves, workers, err));
    for (unsigned w = 0; w < workers; w++)
        filtering.sieves[w].records = (struct quern_records){.stride = stride};
    const quern_status st =
        quern_scan_run(&split->scan, "splitting", filter_chunk, &filtering, err);
    for (unsigned w = 0; w < workers; w++)
        quern_records_release(&filtering.sieves[w].records);
    quern_free(filtering.sieves);
    return st;
}

static quern_status build_set(struct split *split, int set, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(split->scan.ratings);
    quern_builder_options options = {.size = sizeof options,
                                     .implicit = info->implicit,
                                     .timed = info->timed,
                                     .duplicates = split->options.duplicates,
                                     .merged = info->merged,
                                     .codec = info->codec,
                                     .memory = split->options.memory,
                                     .spill_directory = split->options.spill_directory,
                                     .threads = split->options.threads,
                                     .progress = split->options.progress,
                                     .progress_user = split->options.progress_user};
    struct quern_job job = {.options = &options,
                            .ids = {split->ids[QUERN_USERS], split->ids[QUERN_ITEMS]},
                            .output = split->outputs[set]};
    quern_status st;
    QUERN_TRY(quern_job_prepare(&options, &job.store, err));
    QUERN_TRY(quern_log_create(job.store, &job.log, err));
    QUERN_TRY(fill_log(split, set, job.log, err));
    QUERN_TRY(quern_job_run(&job, err));
    if (job.output) st = quern_output_sync(job.output, err);
done:
    split->sets[set] = job.in_memory;
    quern_log_free(job.log);
    quern_store_free(job.store);
    return st;
}

static quern_status build_sets(struct split *split, const quern_ratings *ratings,
                               const char *const paths[SETS], quern_error *err)
{
    const quern_split_options *options = &split->options;
    for (int set = 0; set < SETS; set++)
        if (paths[set]) QUERN_CHECK(quern_output_create(paths[set], &split->outputs[set], err));
    split->scan = (struct quern_scan){.ratings = ratings,
                                      .times = true,
                                      .progress = options->progress,
                                      .progress_user = options->progress_user};
    QUERN_CHECK(quern_workers_create(options->threads, quern_ratings_describe(ratings)->user_blocks,
                                     &split->scan.workers, err));
    QUERN_CHECK(list_ids(split, QUERN_USERS, err));
    QUERN_CHECK(list_ids(split, QUERN_ITEMS, err));
    const quern_id *const ids[2] = {split->ids[QUERN_USERS], split->ids[QUERN_ITEMS]};
    QUERN_CHECK(quern_holdout_choose(&split->holdout, &split->scan, options, ids, err));
    for (int set = 0; set < SETS; set++)
        QUERN_CHECK(build_set(split, set, err));
    for (int set = 0; set < SETS; set++)
        if (paths[set]) QUERN_CHECK(quern_output_commit(split->outputs[set], err));
    return QUERN_OK;
}

static quern_status check_destinations(const char *const paths[SETS],
                                       quern_ratings **const outs[SETS], quern_error *err)
{
    if ((!paths[TRAIN] && !outs[TRAIN]) || (!paths[TEST] && !outs[TEST]))
        return QUERN_FAIL(err, QUERN_EINVAL, "each set needs a path, or a place for its ratings");
    if (paths[TRAIN] && paths[TEST] && strcmp(paths[TRAIN], paths[TEST]) == 0)
        return QUERN_FAIL(err, QUERN_EINVAL, "the two sets cannot both be written to %s",
                          paths[TEST]);
    return QUERN_OK;
}

quern_status quern_ratings_split(const quern_ratings *ratings, const quern_split_options *options,
                                 const char *train_path, const char *test_path,
                                 quern_ratings **train, quern_ratings **test, quern_error *err)
{
    const char *const paths[SETS] = {train_path, test_path};
    quern_ratings **const outs[SETS] = {train, test};
    struct split split = {0};
    quern_status st;
    QUERN_TRY(check_destinations(paths, outs, err));
    QUERN_TRY(load_options(&split.options, options, err));
    QUERN_TRY(build_sets(&split, ratings, paths, err));
    for (int set = 0; set < SETS; set++)
        if (outs[set] && !split.sets[set])
            QUERN_TRY(quern_ratings_open(paths[set], NULL, &split.sets[set], err));
done:
    for (int set = 0; set < SETS; set++) {
        if (outs[set]) *outs[set] = st == QUERN_OK ? split.sets[set] : NULL;
        if (st != QUERN_OK || !outs[set]) quern_ratings_close(split.sets[set]);
        quern_output_free(split.outputs[set]);
    }
    quern_holdout_release(&split.holdout);
    quern_workers_free(split.scan.workers);
    quern_free(split.ids[QUERN_USERS]);
    quern_free(split.ids[QUERN_ITEMS]);
    return st;
}
