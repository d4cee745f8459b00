/* Making ratings and models for tests. */
#include "serving/fixture.h"

#include "ratings/tiles.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static quern_builder *start_ratings(void)
{
    quern_builder *builder;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    return builder;
}

static quern_ratings *finish_ratings(quern_builder *builder)
{
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    quern_builder_free(builder);
    return ratings;
}

quern_ratings *random_ratings(struct shape shape)
{
    struct quern_random random = quern_random_stream(shape.seed, 0);
    quern_builder *builder = start_ratings();
    uint32_t users = shape.count[QUERN_USERS], items = shape.count[QUERN_ITEMS];
    for (uint32_t u = 0; u < users; u++) {
        for (uint32_t i = 0; i < items; i++) {
            bool forced = (u + shape.seed) % items == i || (i + shape.seed) % users == u;
            if (quern_random_uniform(&random) >= shape.density && !forced) continue;
            char user[16], item[16];
            (void)snprintf(user, sizeof user, "u%u", shape.first[QUERN_USERS] + u);
            (void)snprintf(item, sizeof item, "i%u", shape.first[QUERN_ITEMS] + i);
            float value = (float)(1 + quern_random_below(&random, 5));
            ASSERT_OK(quern_builder_add(builder, user, item, value, 0, &err));
        }
    }
    return finish_ratings(builder);
}

quern_ratings *spelled_ratings(const char *words)
{
    quern_builder *builder = start_ratings();
    char user[16], item[16], value[16];
    for (int used; sscanf(words, "%15s %15s %15s%n", user, item, value, &used) == 3; words += used)
        ASSERT_OK(quern_builder_add(builder, user, item, strtof(value, NULL), 0, &err));
    return finish_ratings(builder);
}

quern_model_spec plain_spec(uint32_t rank)
{
    return (quern_model_spec){.size = sizeof(quern_model_spec),
                              .rank = rank,
                              .loss = QUERN_LOSS_SQUARED,
                              .solver = QUERN_SOLVER_SGD,
                              .biases = true,
                              .clip = true,
                              .mean = 3.25,
                              .data_mean = 3.25,
                              .scale = 1.5,
                              .min = 1,
                              .max = 5,
                              .threshold = 4,
                              .l2 = {0.05, 0.06},
                              .shrink = {0.5, 0.7},
                              .bias_l2 = {0.01, 0.02},
                              .bias_shrink = {2, 3},
                              .seed = UINT64_MAX - 1,
                              .ratings = 77,
                              .epochs = 9};
}

quern_model_spec implicit_spec(uint32_t rank)
{
    quern_model_spec spec = plain_spec(rank);
    spec.loss = QUERN_LOSS_CONFIDENCE;
    spec.solver = QUERN_SOLVER_ALS;
    spec.biases = spec.clip = false;
    spec.mean = spec.data_mean = 0;
    spec.scale = 1;
    spec.confidence = 2;
    return spec;
}

struct quern_factors random_factors(const quern_ratings *data, const quern_model_spec *spec,
                                    bool coarse)
{
    const quern_ratings_info *info = quern_ratings_describe(data);
    const uint32_t count[2] = {info->users, info->items};
    struct quern_random random = quern_random_stream(spec->rank, 1);
    struct quern_factors factors;
    ASSERT_OK(quern_factors_alloc(&factors, spec->rank, count, &err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        for (uint32_t i = 0; i < count[side]; i++) {
            float *row = quern_factors_row(&factors, side, i);
            double length = 2 * pow(quern_random_uniform(&random), 2) / sqrt(spec->rank + 1);
            memset(row, 0, factors.stride * sizeof *row);
            for (uint32_t k = 0; k < spec->rank; k++)
                row[k] = coarse ? (k < 2 ? 0.3F * (float)quern_random_below(&random, 3) : 0.1F)
                                : (float)(length * quern_random_normal(&random));
            double bias = coarse ? 0.1 * (double)quern_random_below(&random, 2)
                                 : 0.3 * quern_random_normal(&random);
            factors.biases[side][i] = spec->biases ? (float)bias : 0;
        }
    }
    return factors;
}

quern_model *model_of(const quern_ratings *data, const quern_model_spec *spec,
                      const struct quern_factors *factors, bool keep_seen)
{
    struct quern_model_parts parts = {
        .spec = spec, .factors = factors, .data = data, .keep_seen = keep_seen};
    quern_model *model;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        ASSERT_OK(quern_ratings_counts(data, side, &parts.counts[side], &err));
    ASSERT_OK(quern_model_build(&parts, &model, &err));
    return model;
}

quern_model *random_model(const quern_ratings *data, quern_model_spec spec, bool coarse,
                          bool keep_seen)
{
    struct quern_factors factors = random_factors(data, &spec, coarse);
    quern_model *model = model_of(data, &spec, &factors, keep_seen);
    quern_factors_release(&factors);
    return model;
}

uint32_t index_of(const quern_model *model, quern_side side, const char *id)
{
    quern_id wanted = quern_id_of(id);
    uint32_t index;
    ASSERT_OK(quern_model_find(model, side, &wanted, 1, &index, &err));
    return index;
}

quern_id id_at(const quern_model *model, quern_side side, uint32_t index)
{
    quern_id id;
    ASSERT_OK(quern_model_id(model, side, index, &id, &err));
    return id;
}

quern_model_rows all_rows(const quern_model *model, quern_side side)
{
    const struct quern_survey *survey;
    ASSERT_OK(quern_model_survey(model, side, &survey, &err));
    return survey->rows;
}

float predict(const quern_model *model, const char *user, const char *item)
{
    float value;
    ASSERT_OK(quern_model_predict(model, quern_id_of(user), quern_id_of(item), &value, &err));
    return value;
}

double plain_score(const quern_model *model, uint32_t user, uint32_t item)
{
    quern_model_rows p = all_rows(model, QUERN_USERS), q = all_rows(model, QUERN_ITEMS);
    double score = model->spec.mean + p.biases[user] + q.biases[item];
    for (uint32_t k = 0; k < model->spec.rank; k++)
        score += (double)p.factors[user * p.stride + k] * q.factors[item * q.stride + k];
    return score;
}

static uint32_t in_model(const quern_model *model, const quern_ratings *data, quern_side side,
                         uint32_t index)
{
    quern_id id;
    ASSERT_OK(quern_ratings_id(data, side, index, &id, &err));
    ASSERT_OK(quern_model_find(model, side, &id, 1, &index, &err));
    return index;
}

float *value_table(const quern_model *model, const quern_ratings *data)
{
    size_t items = model->info.items, size = model->info.users * items;
    float *table = calloc(size, sizeof *table);
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch;
    ck_assert_ptr_nonnull(table);
    for (size_t i = 0; i < size; i++)
        table[i] = NAN;
    ASSERT_OK(quern_ratings_cursor_create(data, &cursor, &err));
    do {
        ASSERT_OK(quern_ratings_cursor_next(cursor, &batch, &err));
        for (size_t i = 0; i < batch.count; i++) {
            uint32_t user = in_model(model, data, QUERN_USERS, batch.users[i]);
            uint32_t item = in_model(model, data, QUERN_ITEMS, batch.items[i]);
            if (user != QUERN_NO_INDEX && item != QUERN_NO_INDEX)
                table[user * items + item] = batch.values[i];
        }
    } while (batch.count > 0);
    quern_ratings_cursor_free(cursor);
    return table;
}

void assert_same_bytes(const quern_model *a, const quern_model *b)
{
    size_t a_size, b_size;
    const void *a_bytes = quern_file_bytes(quern_model_file(a), &a_size);
    const void *b_bytes = quern_file_bytes(quern_model_file(b), &b_size);
    ck_assert_uint_eq(a_size, b_size);
    ck_assert(memcmp(a_bytes, b_bytes, a_size) == 0);
}

bool refuse(const quern_progress *progress, void *user)
{
    (void)progress, (void)user;
    return false;
}
