/* Making a model of the items and some of the users, and evaluating it. */
#include "eval/probe.h"

#include "base/random.h"
#include "base/sizes.h"
#include "eval/evaluation.h"

#include <math.h>

enum {
    LEAST_USERS = 2000,
    MOST_PAIRS = 100000000 /* of a user and an item, unless that leaves fewer users */
};

struct quern_probe {
    struct quern_model_parts parts;
    const quern_ratings *held;
    struct quern_sample held_sample;
    bool *held_wanted, *trained_wanted; /* by index of each file's users */
    bool knows_users;
};

static quern_status draw_users(struct quern_probe *probe, uint64_t seed, quern_error *err)
{
    const struct quern_model_parts *parts = &probe->parts;
    const struct quern_ids *held = quern_ratings_ids(probe->held, QUERN_USERS);
    const quern_ratings_info *trained = quern_ratings_describe(parts->data);
    const uint64_t most = quern_max(LEAST_USERS, MOST_PAIRS / trained->items);
    struct quern_random random = quern_random_stream(seed, 0);
    QUERN_CHECK(QUERN_NEW(probe->held_wanted, held->count, err));
    QUERN_CHECK(QUERN_NEW(probe->trained_wanted, trained->users, err));
    probe->trained_wanted[0] = true; /* a model needs a user */
    for (uint32_t user = 0; user < held->count; user++) {
        quern_id id;
        uint32_t index;
        if (quern_random_below(&random, held->count) >= most) continue;
        probe->held_wanted[user] = true;
        QUERN_CHECK(quern_ids_get(held, user, &id, err));
        QUERN_CHECK(quern_ratings_find(parts->data, QUERN_USERS, id, &index, err));
        if (index != QUERN_NO_INDEX)
            probe->trained_wanted[index] = true;
        else if (parts->earlier)
            QUERN_CHECK(quern_model_find(parts->earlier, QUERN_USERS, &id, 1, &index, err));
        probe->knows_users |= index != QUERN_NO_INDEX;
    }
    return QUERN_OK;
}

quern_status quern_probe_create(const struct quern_model_parts *parts, const quern_ratings *valid,
                                uint64_t seed, struct quern_probe **out, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(*out, 1, err));
    struct quern_probe *probe = *out;
    probe->parts = *parts;
    probe->held = valid ? valid : parts->data;
    if (!valid) {
        probe->held_sample = parts->sample;
        probe->held_sample.only = !parts->sample.only;
    }
    QUERN_CHECK(draw_users(probe, seed, err));
    probe->parts.wanted_users = probe->trained_wanted;
    return QUERN_OK;
}

void quern_probe_free(struct quern_probe *probe)
{
    if (!probe) return;
    quern_free(probe->held_wanted);
    quern_free(probe->trained_wanted);
    quern_free(probe);
}

bool quern_probe_knows_users(const struct quern_probe *probe)
{
    return probe->knows_users;
}

quern_status quern_probe_ndcg(const struct quern_probe *probe, const quern_model_spec *spec,
                              const struct quern_factors *factors, double *ndcg, quern_error *err)
{
    const struct quern_eval_scope scope = {.held = {probe->held_sample, probe->held_wanted},
                                           .excluded = {probe->parts.sample, probe->trained_wanted},
                                           .no_trending = true,
                                           .workers = probe->parts.workers};
    struct quern_model_parts parts = probe->parts;
    quern_model_spec own = *spec;
    own.rank = factors->rank;
    parts.spec = &own;
    parts.factors = factors;
    quern_eval_options options;
    quern_eval_options_init(&options, sizeof options);
    options.exclude = parts.data;
    options.whole_order = false;
    options.progress = parts.progress;
    options.progress_user = parts.progress_user;
    quern_ranking_metrics metrics = {0};
    quern_model *model;
    QUERN_CHECK(quern_model_build(&parts, &model, err));
    quern_status st =
        quern_eval_ranking_within(model, probe->held, &options, &scope, &metrics, err);
    quern_model_close(model);
    *ndcg = metrics.users > metrics.unknown_users || metrics.relevant > metrics.unknown_items
                ? metrics.model.ndcg
                : NAN;
    return st;
}
