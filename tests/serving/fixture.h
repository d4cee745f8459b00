/* Small ratings and models with known contents, for the suites of this directory. */
#ifndef QUERN_TESTS_SERVING_FIXTURE_H
#define QUERN_TESTS_SERVING_FIXTURE_H

#include "base/random.h"
#include "model/build.h"
#include "model/model.h"
#include "support.h"

#include <quern/quern.h>

/* Users are "u0", "u1", ... from `first[QUERN_USERS]` on, and items "i0", ... likewise. Each pair
 * has a rating of 1 to 5 with probability `density`, and each user and item has at least one. */
struct shape {
    uint32_t first[2], count[2];
    double density;
    uint64_t seed;
};
quern_ratings *random_ratings(struct shape shape);

/* From words such as "ann tea 4 bob tea 2.5". */
quern_ratings *spelled_ratings(const char *words);

/* Squared loss, with biases and clipping to 1 .. 5. */
quern_model_spec plain_spec(uint32_t rank);

/* Confidence loss. */
quern_model_spec implicit_spec(uint32_t rank);

/* Rows for the ids of `data`, of varied lengths; with `coarse`, of a few values, so that many
 * scores tie. The caller releases them. */
struct quern_factors random_factors(const quern_ratings *data, const quern_model_spec *spec,
                                    bool coarse);

quern_model *model_of(const quern_ratings *data, const quern_model_spec *spec,
                      const struct quern_factors *factors, bool keep_seen);
quern_model *random_model(const quern_ratings *data, quern_model_spec spec, bool coarse,
                          bool keep_seen);

uint32_t index_of(const quern_model *model, quern_side side, const char *id);
quern_id id_at(const quern_model *model, quern_side side, uint32_t index);
quern_model_rows all_rows(const quern_model *model, quern_side side);
float predict(const quern_model *model, const char *user, const char *item);

/* The score by its definition, in double. */
double plain_score(const quern_model *model, uint32_t user, uint32_t item);

/* The values of `data` as a [users][items] table in the model's indices, NAN where there is none.
 * The caller frees it. */
float *value_table(const quern_model *model, const quern_ratings *data);

void assert_same_bytes(const quern_model *a, const quern_model *b);

/* A progress callback that cancels. */
bool refuse(const quern_progress *progress, void *user);

/* Check writes to a file for each assertion that holds, which is too slow for inner loops. */
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) ck_abort_msg("not true: %s", #condition);                                \
    } while (0)

#endif
