/* Everything at once in one process, with the same results as one thing at a time. */
#include "reliability/samples.h"
#include "support.h"

#include <quern/quern.h>

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MOST_USES = 64, READERS = 8, TRAINERS = 2, BEST = 5 };

static void start(pthread_t *thread, void *(*work)(void *), void *argument)
{
    ck_assert_int_eq(pthread_create(thread, NULL, work, argument), 0);
}

struct user {
    const struct use *use;
    uint64_t alone, crowded;
    quern_status status;
    quern_error error;
    pthread_t thread;
};

static const char *input_of(const struct use *use)
{
    enum sample sample = 0;
    while (sample_kinds[sample] != use->kind)
        sample++;
    return sample_paths[sample];
}

static void *use_in_a_crowd(void *argument)
{
    struct user *user = argument;
    user->status = run_use(user->use, input_of(user->use), &user->crowded, &user->error);
    return NULL;
}

/* Meanwhile the files are made anew, with the same bytes, under the readers. */
START_TEST(every_use_runs_beside_every_other)
{
    static struct user users[MOST_USES];
    size_t count = 0;

    sample_threads = 2;
    ASSERT_OK(make_samples(&err));
    for (; uses[count].name; count++) {
        ck_assert_uint_lt(count, MOST_USES);
        users[count].use = &uses[count];
        ASSERT_OK(run_use(&uses[count], input_of(&uses[count]), &users[count].alone, &err));
    }
    for (int round = 0; round < (full_run() ? 20 : 2); round++) {
        for (size_t i = 0; i < count; i++)
            start(&users[i].thread, use_in_a_crowd, &users[i]);
        ASSERT_OK(make_samples(&err));
        for (struct user *user = users; user < users + count; user++) {
            pthread_join(user->thread, NULL);
            ck_assert_msg(user->status == QUERN_OK, "%s: %s", user->use->name, user->error.message);
            ck_assert_msg(user->crowded == user->alone, "%s differs", user->use->name);
        }
    }
}
END_TEST

START_TEST(every_use_takes_more_threads_than_rows)
{
    uint64_t few, many;

    ASSERT_OK(make_samples(&err));
    for (const struct use *use = uses; use->name; use++) {
        sample_threads = 1;
        ASSERT_OK(run_use(use, input_of(use), &few, &err));
        sample_threads = 256;
        ASSERT_OK(run_use(use, input_of(use), &many, &err));
        /* A network's sums are rounded differently by different teams. */
        if (use->on_factors) ck_assert_msg(many == few, "%s differs", use->name);
    }
}
END_TEST

/* One model and one set of ratings, which all threads share from their first use. */
struct server {
    quern_ratings *ratings;
    quern_model *model;
    double expected;
    atomic_int training, failures;
};

/* The sum of all users' best scores, or NAN. */
static double rank_everyone(const quern_model *model)
{
    quern_ranker *ranker;
    double sum = 0;
    if (quern_ranker_create(model, 0, &ranker, NULL) != QUERN_OK) return NAN;
    for (uint32_t user = 0; user < quern_model_describe(model)->users; user++) {
        quern_match best[BEST];
        size_t count = 0;
        quern_id id;
        if (quern_model_id(model, QUERN_USERS, user, &id, NULL) != QUERN_OK ||
            quern_rank_user(ranker, id, NULL, BEST, best, &count, NULL) != QUERN_OK)
            sum = NAN;
        for (size_t k = 0; k < count; k++)
            sum += best[k].score;
    }
    quern_ranker_free(ranker);
    return sum;
}

static void *answer_queries(void *argument)
{
    struct server *server = argument;
    do
        server->failures += rank_everyone(server->model) != server->expected;
    while (server->training > 0);
    return NULL;
}

static void *train_and_replace(void *argument)
{
    struct server *server = argument;
    quern_train_options options;
    quern_model *next;

    quern_train_options_init(&options, sizeof options);
    options.from = server->model;
    options.epochs = 20;
    options.threads = 2;
    server->failures += quern_train(server->ratings, &options, &next, NULL, NULL) != QUERN_OK ||
                        quern_model_save(next, sample_paths[SAMPLE_MODEL], NULL) != QUERN_OK;
    quern_model_close(next);
    server->training--;
    return NULL;
}

START_TEST(a_model_is_served_while_two_trainings_replace_it)
{
    const char *path = sample_paths[SAMPLE_MODEL];
    struct server server = {.training = TRAINERS};
    pthread_t threads[READERS + TRAINERS];

    ASSERT_OK(make_samples(&err));
    ASSERT_OK(quern_model_open(path, NULL, &server.model, &err));
    server.expected = rank_everyone(server.model);
    quern_model_close(server.model);

    ASSERT_OK(quern_model_open(path, NULL, &server.model, &err));
    ASSERT_OK(quern_ratings_open(sample_paths[SAMPLE_RATINGS], NULL, &server.ratings, &err));
    for (int i = 0; i < READERS + TRAINERS; i++)
        start(&threads[i], i < READERS ? answer_queries : train_and_replace, &server);
    for (int i = 0; i < READERS + TRAINERS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(server.failures, 0);
    ck_assert(rank_everyone(server.model) == server.expected);
    quern_model_close(server.model);
    quern_ratings_close(server.ratings);

    ck_assert_int_eq(count_files(), SAMPLES);
    ASSERT_OK(quern_model_open(path, NULL, &server.model, &err));
    ASSERT_OK(quern_model_verify(server.model, NULL, NULL, &err));
    ck_assert(rank_everyone(server.model) != server.expected);
    quern_model_close(server.model);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, every_use_runs_beside_every_other);
    tcase_add_test(tests, every_use_takes_more_threads_than_rows);
    tcase_add_test(tests, a_model_is_served_while_two_trainings_replace_it);
}
