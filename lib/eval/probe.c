/* NDCG on a sample of users, straight from the factors. */
#include "eval/probe.h"

#include "base/random.h"
#include "base/sizes.h"
#include "ratings/csr.h"
#include "serve/top_n.h"

enum {
    TOP = 10,
    LEAST_USERS = 2000,
    MOST_PAIRS = 100000000 /* of a user and an item, unless that leaves fewer users */
};

struct quern_probe {
    struct quern_workers *workers;
    struct quern_lists trained, held;
    uint32_t *in_data[2]; /* for each id of `valid`; NULL without it */
    bool counted;         /* a held-out value of 0 or less is no choice */
    uint32_t items;
    uint32_t *users, count; /* indices of `held` */
};

static uint32_t in_data(const struct quern_probe *probe, quern_side side, uint32_t index)
{
    return probe->in_data[side] ? probe->in_data[side][index] : index;
}

/* Lists both kinds of pair for a random share of the users. */
static quern_status gather(struct quern_probe *probe, struct quern_lists_request trained,
                           struct quern_lists_request held, uint64_t seed, quern_error *err)
{
    uint32_t users = quern_ratings_describe(held.data)->users;
    uint64_t most = quern_max(LEAST_USERS, MOST_PAIRS / probe->items);
    struct quern_random random = quern_random_stream(seed, 0);
    bool *trained_wanted = NULL, *held_wanted = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW(trained_wanted, quern_ratings_describe(trained.data)->users, err));
    QUERN_TRY(QUERN_NEW(held_wanted, users, err));
    for (uint32_t user = 0; user < users; user++) {
        uint32_t index = in_data(probe, QUERN_USERS, user);
        if (index != QUERN_NO_INDEX && quern_random_below(&random, users) < most)
            held_wanted[user] = trained_wanted[index] = true;
    }
    trained.wanted = trained_wanted;
    held.wanted = held_wanted;
    QUERN_TRY(quern_lists_gather(&probe->trained, &trained, probe->workers, err));
    st = quern_lists_gather(&probe->held, &held, probe->workers, err);
done:
    quern_free(trained_wanted);
    quern_free(held_wanted);
    return st;
}

static quern_status prepare(struct quern_probe *probe, const quern_ratings *data,
                            struct quern_sample sample, const quern_ratings *valid, uint64_t seed,
                            quern_error *err)
{
    const struct quern_lists_request trained = {.data = data, .sample = sample};
    struct quern_lists_request held = {.data = valid ? valid : data, .values = true};
    if (!valid) {
        held.sample = sample;
        held.sample.only = !sample.only;
    }
    for (quern_side side = QUERN_USERS; valid && side <= QUERN_ITEMS; side++)
        QUERN_CHECK(quern_ids_map(quern_ratings_ids(valid, side), quern_ratings_ids(data, side),
                                  &probe->in_data[side], err));
    probe->items = quern_ratings_describe(data)->items;
    probe->counted = quern_ratings_describe(held.data)->implicit;
    QUERN_CHECK(gather(probe, trained, held, seed, err));
    QUERN_CHECK(QUERN_NEW(probe->users, probe->held.count, err));
    for (uint32_t user = 0; user < probe->held.count; user++)
        if (quern_lists_at(&probe->held, user).count > 0 &&
            quern_lists_at(&probe->trained, in_data(probe, QUERN_USERS, user)).count > 0)
            probe->users[probe->count++] = user;
    return QUERN_OK;
}

quern_status quern_probe_create(const quern_ratings *data, const struct quern_sample *sample,
                                const quern_ratings *valid, uint64_t seed,
                                struct quern_workers *workers, struct quern_probe **out,
                                quern_error *err)
{
    struct quern_probe *probe = NULL;
    quern_status st;
    *out = NULL;
    QUERN_TRY(QUERN_NEW(probe, 1, err));
    probe->workers = workers;
    QUERN_TRY(prepare(probe, data, sample ? *sample : (struct quern_sample){0}, valid, seed, err));
    *out = probe;
    probe = NULL;
done:
    quern_probe_free(probe);
    return st;
}

void quern_probe_free(struct quern_probe *probe)
{
    if (!probe) return;
    quern_lists_release(&probe->trained);
    quern_lists_release(&probe->held);
    quern_free(probe->in_data[QUERN_USERS]);
    quern_free(probe->in_data[QUERN_ITEMS]);
    quern_free(probe->users);
    quern_free(probe);
}

uint32_t quern_probe_users(const struct quern_probe *probe)
{
    return probe->count;
}

struct measuring {
    const struct quern_probe *probe;
    const struct quern_factors *factors;
    struct quern_catalogue catalogue;
    size_t block_size;
    struct quern_block *blocks; /* one for each worker */
    double *sums;               /* one for each block of users */
};

static double ndcg_of(const struct quern_probe *probe, const struct quern_search *search,
                      struct quern_rated held)
{
    double gain = 0, best_gain = 0;
    size_t relevant = 0;
    for (size_t i = 0; i < held.count; i++) {
        uint32_t item = in_data(probe, QUERN_ITEMS, held.others[i]);
        if ((i > 0 && held.others[i] == held.others[i - 1]) ||
            (probe->counted && held.values && held.values[i] <= 0) ||
            (item != QUERN_NO_INDEX && quern_bit(search->barred, item)))
            continue;
        if (relevant < TOP) best_gain += quern_discount(relevant++);
        for (size_t place = 0; place < search->count; place++)
            if (search->best[place].index == item) gain += quern_discount(place);
    }
    return relevant > 0 ? gain / best_gain : 0;
}

static quern_status measure_block(void *context, uint64_t index, unsigned worker, quern_error *err)
{
    const struct measuring *job = context;
    const struct quern_probe *probe = job->probe;
    struct quern_block *block = &job->blocks[worker];
    const uint32_t *users = probe->users + index * job->block_size;
    size_t count = quern_min(job->block_size, probe->count - index * job->block_size);
    for (size_t i = 0; i < count; i++) {
        uint32_t user = in_data(probe, QUERN_USERS, users[i]);
        struct quern_rated trained = quern_lists_at(&probe->trained, user);
        quern_search_start(&job->catalogue, &block->searches[i],
                           quern_factors_row(job->factors, QUERN_USERS, user), 0);
        quern_bits_set(block->searches[i].barred, trained.others, trained.count, NULL);
    }
    quern_block_run(block, &job->catalogue, count);
    for (size_t i = 0; i < count; i++) {
        quern_search_sort(&block->searches[i]);
        job->sums[index] +=
            ndcg_of(probe, &block->searches[i], quern_lists_at(&probe->held, users[i]));
    }
    (void)err;
    return QUERN_OK;
}

quern_status quern_probe_ndcg(struct quern_probe *probe, const struct quern_factors *factors,
                              double *ndcg, quern_error *err)
{
    struct measuring job = {.probe = probe, .factors = factors};
    struct quern_survey survey = {
        .rows = {factors->rows[QUERN_ITEMS], factors->stride, factors->biases[QUERN_ITEMS], NULL}};
    unsigned threads = quern_workers_count(probe->workers);
    quern_status st;
    *ndcg = 0;
    QUERN_TRY(quern_survey_measure(&survey, factors->rank, probe->items, err));
    QUERN_TRY(quern_catalogue_init(&job.catalogue, &survey, factors->rank, probe->items, false,
                                   NULL, err));
    job.block_size = quern_block_capacity(&job.catalogue, TOP, quern_div_up(probe->count, 16));
    uint64_t blocks = quern_div_up(probe->count, job.block_size);
    QUERN_TRY(QUERN_NEW(job.sums, blocks, err));
    QUERN_TRY(QUERN_NEW(job.blocks, threads, err));
    for (unsigned i = 0; i < threads; i++)
        QUERN_TRY(quern_block_init(&job.blocks[i], &job.catalogue, job.block_size, TOP, err));
    QUERN_TRY(quern_workers_for(probe->workers, blocks, measure_block, &job, err));
    for (uint64_t block = 0; block < blocks; block++)
        *ndcg += job.sums[block] / probe->count;
done:
    for (unsigned i = 0; job.blocks && i < threads; i++)
        quern_block_release(&job.blocks[i]);
    quern_free(job.blocks);
    quern_free(job.sums);
    quern_catalogue_release(&job.catalogue);
    quern_free(survey.norms);
    return st;
}
