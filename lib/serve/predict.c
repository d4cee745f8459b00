/* Predicting pairs of ids in batches, which threads score side by side. */
#include "base/alloc.h"
#include "base/options.h"
#include "base/sizes.h"
#include "base/workers.h"
#include "model/model.h"

#include <quern/predict.h>

#include <pthread.h>
#include <string.h>

enum { BATCH = 4096, STRIP = 512, CACHE_BITS = 15, CACHE_PROBES = 4 };

/* Short ids that a thread has looked up: finding one again takes a load, not a search. */
struct id_cache {
    uint64_t keys[1 << CACHE_BITS]; /* 0 where empty */
    uint32_t indices[1 << CACHE_BITS];
};

struct batch {
    quern_pairs pairs;
    char *memory; /* ids, times, values, spreads, marks, the ids' bytes, and room for reading a
                     whole key */
    size_t capacity;
    bool finished;
    quern_error outcome;
};

struct job {
    const quern_model *model;
    quern_predict_options options;
    struct id_cache (*caches)[2]; /* by worker and side */
    struct batch *batches;
    unsigned slots;
    quern_pairs arrays;
    quern_pair_stream stream;
    pthread_mutex_t lock; /* guards what follows, and each batch's `finished` */
    pthread_cond_t changed;
    uint64_t read, claimed, received; /* in batches */
    bool all_read, stopped;
};

/* Makes `batch` a copy of `count` pairs from `first` on, with room for their results. */
static quern_status copy_pairs(const struct job *job, struct batch *batch, const quern_pairs *from,
                               size_t first, size_t count, quern_error *err)
{
    const quern_id *given[2] = {from->users + first, from->items + first};
    uint64_t needed =
        count * (2 * sizeof(quern_id) + sizeof(int64_t) + 2 * sizeof(float) + 1) + sizeof(uint64_t);
    for (size_t i = 0; i < count; i++)
        needed += given[0][i].length + given[1][i].length;
    QUERN_CHECK(QUERN_RESERVE(batch->memory, batch->capacity, needed, err));
    quern_id *id = (void *)batch->memory;
    int64_t *times = (void *)(id + 2 * count);
    float *values = (void *)(times + count);
    batch->pairs =
        (quern_pairs){sizeof *from, count, id, id + count, values, (void *)(values + 2 * count)};
    if (from->times && job->model->info.uses_times)
        batch->pairs.times = memcpy(times, from->times + first, count * sizeof *times);
    if (job->options.spreads) batch->pairs.spreads = values + count;
    char *bytes = (char *)batch->pairs.unknown + count;
    for (int side = 0; side < 2; side++)
        for (const quern_id *source = given[side]; source < given[side] + count; source++) {
            *id++ = (quern_id){bytes, source->length};
            if (source->length > 0) bytes = mempcpy(bytes, source->bytes, source->length);
        }
    return QUERN_OK;
}

/* The bytes and the length of an id that fits with them in a word, or else 0. */
static uint64_t key_of(quern_id id)
{
    uint64_t word;
    if (id.length >= sizeof word) return 0;
    memcpy(&word, id.bytes, sizeof word);
    return (word & (((uint64_t)1 << 8 * id.length) - 1)) | (uint64_t)id.length << 56;
}

/* The entry that holds the key, or else an empty one near by, or else one to take over. */
static size_t entry_for(const struct id_cache *cache, uint64_t key)
{
    const size_t home = key * 0x9e3779b97f4a7c15U >> (64 - CACHE_BITS);
    for (size_t probe = 0; probe < CACHE_PROBES; probe++)
        if (cache->keys[home ^ probe] == key || cache->keys[home ^ probe] == 0) return home ^ probe;
    return home;
}

/* An id that the model knows nothing about scores as an unknown one, and so counts as one. */
static quern_status find_rated(const quern_model *model, quern_side side, const quern_id *ids,
                               size_t count, uint32_t *indices, quern_error *err)
{
    QUERN_CHECK(quern_model_find(model, side, ids, count, indices, err));
    for (size_t i = 0; i < count; i++) {
        uint32_t ratings;
        if (indices[i] == QUERN_NO_INDEX || (i > 0 && indices[i] == indices[i - 1])) continue;
        QUERN_CHECK(quern_model_count(model, side, indices[i], &ratings, err));
        if (ratings > 0) continue;
        quern_model_rows row;
        QUERN_CHECK(quern_model_view(model, side, indices[i], 1, &row, err));
        if (!quern_row_is_informed(model, ratings, row.biases[0])) indices[i] = QUERN_NO_INDEX;
    }
    return QUERN_OK;
}

static quern_status find(const quern_model *model, struct id_cache *caches, quern_side side,
                         const quern_id *ids, size_t count, uint32_t *indices, quern_error *err)
{
    struct id_cache *cache = &caches[side];
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of(ids[i]);
        if (key == 0) return find_rated(model, side, ids + i, count - i, indices + i, err);
        const size_t entry = entry_for(cache, key);
        if (cache->keys[entry] != key) {
            QUERN_CHECK(find_rated(model, side, &ids[i], 1, &cache->indices[entry], err));
            cache->keys[entry] = key;
        }
        indices[i] = cache->indices[entry];
    }
    return QUERN_OK;
}

static quern_status score(const struct job *job, unsigned worker, const quern_pairs *pairs,
                          quern_error *err)
{
    const quern_model *model = job->model;
    struct id_cache *caches = job->caches[worker];
    for (size_t at = 0; at < pairs->count; at += STRIP) {
        const size_t count = quern_min(STRIP, pairs->count - at);
        uint32_t users[STRIP], items[STRIP];
        QUERN_CHECK(find(model, caches, QUERN_USERS, pairs->users + at, count, users, err));
        QUERN_CHECK(find(model, caches, QUERN_ITEMS, pairs->items + at, count, items, err));
        const struct quern_timed_pairs strip = {count, users, items,
                                                pairs->times ? pairs->times + at : NULL};
        QUERN_CHECK(quern_model_predict_timed(model, &strip, job->options.raw, pairs->values + at,
                                              pairs->spreads ? pairs->spreads + at : NULL, err));
        for (size_t i = 0; i < count; i++)
            pairs->unknown[at + i] = (uint8_t)((users[i] == QUERN_NO_INDEX) * QUERN_UNKNOWN_USER +
                                               (items[i] == QUERN_NO_INDEX) * QUERN_UNKNOWN_ITEM);
    }
    return QUERN_OK;
}

static quern_status report(const struct job *job, uint64_t done, quern_error *err)
{
    return quern_report(job->options.progress, job->options.progress_user, "predicting", done,
                        job->arrays.count, err);
}

static quern_status predict_slice(void *context, uint64_t index, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const quern_pairs *all = &job->arrays;
    struct batch *batch = &job->batches[worker];
    const size_t first = index * BATCH, count = quern_min(BATCH, all->count - first);
    if (worker == 0) QUERN_CHECK(report(job, first, err));
    QUERN_CHECK(copy_pairs(job, batch, all, first, count, err));
    QUERN_CHECK(score(job, worker, &batch->pairs, err));
    memcpy(all->values + first, batch->pairs.values, count * sizeof(float));
    if (all->spreads) memcpy(all->spreads + first, batch->pairs.spreads, count * sizeof(float));
    if (all->unknown) memcpy(all->unknown + first, batch->pairs.unknown, count);
    return QUERN_OK;
}

/* The three steps of a stream. Each is called with the lock, and gives it up while it works. The
 * end of the input, or a failure to read, travels as an empty batch. */

static void read_batch(struct job *job)
{
    const unsigned slot = (unsigned)(job->read % job->slots);
    struct batch *batch = &job->batches[slot];
    quern_pairs given = batch->pairs = (quern_pairs){.size = sizeof given};
    pthread_mutex_unlock(&job->lock);
    quern_status st = job->stream.read(&given, slot, job->stream.user, &batch->outcome);
    if (st == QUERN_OK && given.count)
        st = copy_pairs(job, batch, &given, 0, given.count, &batch->outcome);
    batch->outcome.status = st;
    pthread_mutex_lock(&job->lock);
    job->all_read = batch->pairs.count == 0;
    job->read++;
}

static void score_batch(struct job *job, unsigned worker)
{
    const unsigned slot = (unsigned)(job->claimed++ % job->slots);
    struct batch *batch = &job->batches[slot];
    pthread_mutex_unlock(&job->lock);
    if (batch->pairs.count > 0) {
        quern_status st = score(job, worker, &batch->pairs, &batch->outcome);
        if (st == QUERN_OK && job->stream.prepare)
            st = job->stream.prepare(&batch->pairs, slot, job->stream.user, &batch->outcome);
        batch->outcome.status = st;
    }
    pthread_mutex_lock(&job->lock);
    batch->finished = true;
}

static quern_status receive_batch(struct job *job, uint64_t *done, quern_error *err)
{
    const unsigned slot = (unsigned)(job->received++ % job->slots);
    struct batch *batch = &job->batches[slot];
    quern_status st = batch->outcome.status;
    pthread_mutex_unlock(&job->lock);
    if (st != QUERN_OK) *err = batch->outcome;
    if (st == QUERN_OK && batch->pairs.count > 0)
        st = job->stream.receive(&batch->pairs, slot, job->stream.user, err);
    if (st == QUERN_OK) st = report(job, *done += batch->pairs.count, err);
    pthread_mutex_lock(&job->lock);
    batch->finished = false;
    job->stopped = st != QUERN_OK || batch->pairs.count == 0;
    return st;
}

/* The calling thread keeps the ring of batches full, and scores when it has nothing else to do. */
static quern_status work_on_stream(void *context, unsigned worker, quern_error *err)
{
    struct job *job = context;
    uint64_t done = 0;
    quern_status st = QUERN_OK;
    pthread_mutex_lock(&job->lock);
    while (!job->stopped) {
        if (worker == 0 && job->batches[job->received % job->slots].finished) {
            st = receive_batch(job, &done, err);
        } else if (worker == 0 && !job->all_read && job->read - job->received < job->slots) {
            read_batch(job);
        } else if (job->claimed < job->read) {
            score_batch(job, worker);
        } else {
            pthread_cond_wait(&job->changed, &job->lock);
            continue;
        }
        pthread_cond_broadcast(&job->changed);
    }
    pthread_mutex_unlock(&job->lock);
    return st;
}

static quern_status run(struct job *job, const quern_predict_options *options, quern_error *err)
{
    /* Reading is about a quarter of a stream's work, so more threads would only wait. */
    const uint64_t tasks =
        job->stream.read ? QUERN_PREDICT_SLOTS / 2 : quern_div_up(job->arrays.count, BATCH);
    struct quern_workers *workers;
    QUERN_CHECK(quern_struct_load(&job->options, sizeof job->options, options, err));
    if (!job->stream.read) job->options.spreads = job->arrays.spreads != NULL;
    if (job->options.spreads && !job->model->info.has_spreads)
        return QUERN_FAIL(err, QUERN_EINPUT, "%s has no spreads, as those come from `solver=gibbs`",
                          quern_file_name(job->model->file));
    if (tasks == 0) return QUERN_OK;
    quern_status st = quern_workers_create(job->options.threads, tasks, &workers, err);
    if (st == QUERN_ENOMEM) st = quern_workers_create(1, 1, &workers, err); /* only slower */
    QUERN_CHECK(st);
    const unsigned threads = quern_workers_count(workers);
    job->slots = threads > 1 ? 2 * threads : 1;
    QUERN_TRY(QUERN_NEW(job->caches, threads, err));
    QUERN_TRY(QUERN_NEW(job->batches, job->slots, err));
    st = job->stream.read ? quern_workers_run(workers, work_on_stream, job, err)
                          : quern_workers_for(workers, tasks, predict_slice, job, err);
done:
    for (unsigned slot = 0; job->batches && slot < job->slots; slot++)
        quern_free(job->batches[slot].memory);
    quern_free(job->batches);
    quern_free(job->caches);
    quern_workers_free(workers);
    return st;
}

void quern_predict_options_init(quern_predict_options *options, size_t size)
{
    quern_struct_store(options, size, &(quern_predict_options){0}, sizeof *options);
}

quern_status quern_predict(const quern_model *model, const quern_pairs *pairs,
                           const quern_predict_options *options, quern_error *err)
{
    struct job job = {.model = model};
    QUERN_CHECK(quern_struct_load(&job.arrays, sizeof job.arrays, pairs, err));
    if (job.arrays.count > 0 && !(job.arrays.users && job.arrays.items && job.arrays.values))
        return QUERN_FAIL(err, QUERN_EINVAL, "pairs need users, items and room for values");
    return run(&job, options, err);
}

quern_status quern_predict_stream(const quern_model *model, const quern_pair_stream *stream,
                                  const quern_predict_options *options, quern_error *err)
{
    struct job job = {
        .model = model, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    QUERN_CHECK(quern_struct_load(&job.stream, sizeof job.stream, stream, err));
    if (!job.stream.read || !job.stream.receive)
        return QUERN_FAIL(err, QUERN_EINVAL, "a stream of pairs needs `read` and `receive`");
    return run(&job, options, err);
}
