/* Serves recommendations from several threads, and swaps in new models without stopping: one with
 * a user folded in, then a retrained one.
 *     cc serve.c $(pkg-config --cflags --libs quern) */
#include <quern/quern.h>

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 3, TOP = 3, ITEMS = 60 };

/* A model with a ranker for each thread. Whoever lets go of it last frees it. */
struct edition {
    quern_model *model;
    quern_ranker *rankers[THREADS];
    atomic_int holders;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct edition *current; /* NULL once the server is to stop */
static atomic_long answered;
static _Thread_local quern_error err;

static void check(quern_status status)
{
    if (status == QUERN_OK) return;
    (void)fprintf(stderr, "%s\n", err.message);
    abort();
}

static struct edition *acquire(void)
{
    pthread_mutex_lock(&lock);
    struct edition *edition = current;
    if (edition) edition->holders++;
    pthread_mutex_unlock(&lock);
    return edition;
}

static void release(struct edition *edition)
{
    if (!edition || --edition->holders > 0) return;
    for (int i = 0; i < THREADS; i++)
        quern_ranker_free(edition->rankers[i]);
    quern_model_close(edition->model);
    free(edition);
}

/* All the slow work comes before the swap. A server would get `model` from quern_model_open(). */
static void publish(quern_model *model)
{
    struct edition *edition = NULL;
    if (model) {
        edition = calloc(1, sizeof *edition);
        if (!edition) abort();
        edition->model = model;
        edition->holders = 1;
        for (int i = 0; i < THREADS; i++)
            check(quern_ranker_create(model, 0, &edition->rankers[i], &err));
    }
    pthread_mutex_lock(&lock);
    struct edition *old = current;
    current = edition;
    pthread_mutex_unlock(&lock);
    release(old);
}

static void *serve(void *argument)
{
    int thread = *(const int *)argument;
    for (struct edition *edition; (edition = acquire()); release(edition)) {
        char user[24];
        quern_match best[TOP];
        size_t count;
        (void)snprintf(user, sizeof user, "%ld", answered++ % 200);
        check(quern_rank_user(edition->rankers[thread], quern_id_of(user), NULL, TOP, best, &count,
                              &err));
        sched_yield(); /* in place of sending the answer */
    }
    return NULL;
}

/* Users [first, end) each choose a few items: even users even ones, and odd users odd ones. */
static quern_ratings *choices(int64_t first, int64_t end)
{
    quern_builder_options options;
    quern_builder *builder;
    quern_ratings *ratings;
    quern_builder_options_init(&options, sizeof options);
    options.implicit = true;
    check(quern_builder_create(&options, &builder, &err));
    for (int64_t user = first; user < end; user++) {
        for (int64_t i = 1; i <= 8; i++) {
            int64_t item = (user * i * i % 211 * 2 + user % 2) % ITEMS;
            check(quern_builder_add_integers(builder, &user, &item, NULL, NULL, 1, &err));
        }
    }
    check(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    quern_builder_free(builder);
    return ratings;
}

static quern_model *train(int64_t users)
{
    quern_ratings *ratings = choices(0, users);
    quern_train_options options;
    quern_model *model;
    quern_train_options_init(&options, sizeof options);
    options.rank = 2;
    options.keep_seen = true;
    check(quern_train(ratings, &options, &model, NULL, &err));
    quern_ratings_close(ratings);
    return model;
}

/* A visitor who is in no model needs only a basket. */
static void greet_visitor(const quern_model *model)
{
    const quern_id cart[] = {quern_id_of("3"), quern_id_of("7")};
    uint32_t items[2];
    const quern_basket basket = {.items = items, .count = 2};
    quern_ranker *ranker;
    quern_match best[TOP];
    size_t count;
    check(quern_ranker_create(model, 2, &ranker, &err));
    check(quern_model_find(model, QUERN_ITEMS, cart, 2, items, &err));
    check(quern_rank_basket(ranker, &basket, NULL, TOP, best, &count, &err));
    for (size_t i = 0; i < count; i++) {
        quern_id id;
        check(quern_model_id(model, QUERN_ITEMS, best[i].index, &id, &err));
        printf("with 3 and 7 in the cart, offer item %.*s\n", (int)id.length, id.bytes);
    }
    quern_ranker_free(ranker);
}

int main(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    quern_model *model = train(100), *folded;
    publish(model);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, serve, &numbers[i]) != 0) abort();
    }

    /* Only this thread publishes, so it may use the current model until it does so again. */
    greet_visitor(model);
    quern_ratings *newcomer = choices(100, 101);
    check(quern_fold_in(model, newcomer, NULL, &folded, NULL, &err));
    quern_ratings_close(newcomer);
    publish(folded);
    publish(train(200));

    publish(NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("answered %ld requests meanwhile\n", (long)answered);
    return 0;
}
