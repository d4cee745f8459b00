/* Many pairs at once, from arrays and from a stream, against one pair at a time. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAIRS = 20000, USERS = 60, ITEMS = 40, STEP = 700 };

static quern_id users[PAIRS], items[PAIRS];
static float values[PAIRS];
static uint8_t unknown[PAIRS];

/* Each id ends where its allocation does, so that a sanitizer sees any read past it. */
static quern_id draw_id(struct quern_random *random, char letter, unsigned known)
{
    char text[32];
    const unsigned number = (unsigned)(quern_random_next(random) % (known + 3));
    const char *tail = number == known && quern_random_next(random) % 20 == 0 ? "-and-longer" : "";
    const size_t length = (size_t)snprintf(text, sizeof text, "%c%u%s", letter, number, tail);
    return (quern_id){memcpy(malloc(length), text, length), length};
}

static quern_model *start(void)
{
    struct quern_random random = quern_random_stream(1, 0);
    for (size_t i = 0; i < PAIRS; i++) {
        users[i] = draw_id(&random, 'u', USERS);
        items[i] = draw_id(&random, 'i', ITEMS);
        values[i] = -99;
        unknown[i] = 99;
    }
    quern_ratings *data = random_ratings((struct shape){{0, 0}, {USERS, ITEMS}, 0.2, 1});
    quern_model *model = random_model(data, plain_spec(5), false, false);
    quern_ratings_close(data);
    return model;
}

static void finish(quern_model *model, size_t filled, bool raw)
{
    for (size_t i = 0; i < filled; i++) {
        uint32_t user, item;
        float expected;
        EXPECT(quern_model_find(model, QUERN_USERS, &users[i], 1, &user, NULL) == QUERN_OK);
        EXPECT(quern_model_find(model, QUERN_ITEMS, &items[i], 1, &item, NULL) == QUERN_OK);
        EXPECT((raw ? quern_model_score_indices(model, &user, &item, 1, &expected, NULL)
                    : quern_model_predict(model, users[i], items[i], &expected, NULL)) == QUERN_OK);
        EXPECT(values[i] == expected);
        EXPECT(unknown[i] == (user == QUERN_NO_INDEX) + 2 * (item == QUERN_NO_INDEX));
    }
    for (size_t i = 0; i < PAIRS; i++) {
        EXPECT(i < filled || unknown[i] == 99);
        free((void *)users[i].bytes);
        free((void *)items[i].bytes);
    }
    quern_model_close(model);
}

START_TEST(arrays_match_single_pairs)
{
    quern_model *model = start();
    quern_pairs pairs = {sizeof pairs, PAIRS, users, items, values, unknown};
    quern_predict_options options;
    quern_predict_options_init(&options, sizeof options);
    options.threads = 1 + (unsigned)_i;
    options.raw = _i == 1;
    ASSERT_OK(quern_predict(model, &pairs, &options, &err));
    pairs.unknown = NULL;
    ASSERT_OK(quern_predict(model, &pairs, &options, &err));
    finish(model, PAIRS, options.raw);
}
END_TEST

START_TEST(bad_calls_fail)
{
    quern_model *model = start();
    quern_pairs pairs = {sizeof pairs, 0};
    quern_predict_options options = {.size = sizeof options, .threads = 1, .progress = refuse};
    ASSERT_OK(quern_predict(model, &pairs, NULL, &err));
    pairs = (quern_pairs){sizeof pairs, PAIRS, users, items};
    ASSERT_FAILS(quern_predict(model, &pairs, NULL, &err), QUERN_EINVAL, "values");
    pairs.values = values;
    ck_assert_int_eq(quern_predict(model, &pairs, &options, NULL), QUERN_ECANCELLED);
    pairs.size = 0;
    ck_assert_int_eq(quern_predict(model, &pairs, NULL, NULL), QUERN_EINVAL);
    ASSERT_FAILS(quern_predict_stream(model, NULL, NULL, &err), QUERN_EINVAL, "read");
    finish(model, 0, false);
}
END_TEST

enum stage { NOWHERE, READING, PREPARING, RECEIVING, STAGES };
enum { FAILING_PAIR = 9 * STEP };

struct flow {
    enum stage failing;
    pthread_t caller;
    size_t read, received, first[QUERN_PREDICT_SLOTS];
    float prepared[QUERN_PREDICT_SLOTS][STEP];
};

static quern_status pass(const struct flow *flow, enum stage stage, unsigned slot,
                         quern_error *error)
{
    EXPECT(stage == PREPARING || pthread_equal(pthread_self(), flow->caller));
    if (flow->failing != stage || flow->first[slot] < FAILING_PAIR) return QUERN_OK;
    (void)snprintf(error->message, sizeof error->message, "at %zu", flow->first[slot]);
    return QUERN_EIO;
}

static quern_status read_some(quern_pairs *batch, unsigned slot, void *user, quern_error *error)
{
    struct flow *flow = user;
    flow->first[slot] = flow->read;
    batch->count = PAIRS - flow->read < STEP ? PAIRS - flow->read : STEP;
    batch->users = users + flow->read;
    batch->items = items + flow->read;
    flow->read += batch->count;
    return pass(flow, READING, slot, error);
}

static quern_status prepare(quern_pairs *batch, unsigned slot, void *user, quern_error *error)
{
    struct flow *flow = user;
    memcpy(flow->prepared[slot], batch->values, batch->count * sizeof(float));
    return pass(flow, PREPARING, slot, error);
}

static quern_status receive(quern_pairs *batch, unsigned slot, void *user, quern_error *error)
{
    struct flow *flow = user;
    quern_status st = pass(flow, RECEIVING, slot, error);
    if (st != QUERN_OK) return st;
    memcpy(values + flow->received, flow->prepared[slot], batch->count * sizeof(float));
    memcpy(unknown + flow->received, batch->unknown, batch->count);
    flow->received += batch->count;
    return QUERN_OK;
}

START_TEST(streams_keep_their_order_up_to_the_first_failure)
{
    static const unsigned threads[] = {1, 2, 9};
    quern_model *model = start();
    struct flow flow = {.failing = (enum stage)(_i % STAGES), .caller = pthread_self()};
    const quern_pair_stream stream = {sizeof stream, read_some, prepare, receive, &flow};
    const quern_predict_options options = {.size = sizeof options, .threads = threads[_i / STAGES]};
    if (flow.failing == NOWHERE)
        ASSERT_OK(quern_predict_stream(model, &stream, &options, &err));
    else
        ASSERT_FAILS(quern_predict_stream(model, &stream, &options, &err), QUERN_EIO, "at 6300");
    finish(model, flow.failing == NOWHERE ? PAIRS : FAILING_PAIR, false);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, arrays_match_single_pairs, 0, 3);
    tcase_add_test(tests, bad_calls_fail);
    tcase_add_loop_test(tests, streams_keep_their_order_up_to_the_first_failure, 0, 3 * STAGES);
}
