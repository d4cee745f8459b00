/* Times serving through the public API, and prints names and values.
 *
 *     serve latency MODEL.qrn QUERIES   top-10 for random users, and for baskets of their items
 *     serve open MODEL.qrn RUNS         opening, scoring one pair of ids, and closing
 *     serve ratings OUT.qrn USERS       writes a rating for each user, to train a large model on */
#include <quern/quern.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TOP = 10, BASKET = 20, ITEMS = 1000 };

static quern_error err;

static void check(quern_status status)
{
    if (status == QUERN_OK) return;
    (void)fprintf(stderr, "serve: %s\n", err.message);
    exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_times(const char *name, double *seconds, size_t count)
{
    qsort(seconds, count, sizeof *seconds, compare);
    printf("%s_median\t%g\n%s_p99\t%g\n", name, seconds[count / 2], name,
           seconds[count * 99 / 100]);
}

static double time_query(const quern_model *model, quern_ranker *ranker, size_t query, bool basket)
{
    uint32_t user = (uint32_t)(query * 2654435761U % quern_model_describe(model)->users);
    quern_match best[TOP];
    quern_basket items = {0};
    quern_id id;
    size_t count;
    check(quern_model_id(model, QUERN_USERS, user, &id, &err));
    if (basket) check(quern_model_seen(model, user, &items.items, &items.count, &err));
    if (items.count > BASKET) items.count = BASKET;
    double start = now();
    check(basket ? quern_rank_basket(ranker, &items, NULL, TOP, best, &count, &err)
                 : quern_rank_user(ranker, id, NULL, TOP, best, &count, &err));
    return now() - start;
}

static void latency(const char *path, double *seconds, size_t queries)
{
    quern_model *model;
    quern_ranker *ranker;
    check(quern_model_open(path, NULL, &model, &err));
    check(quern_ranker_create(model, BASKET, &ranker, &err));
    for (int basket = 0; basket < 2; basket++) {
        for (size_t i = 0; i < queries; i++)
            seconds[i] = time_query(model, ranker, i, basket);
        print_times(basket ? "basket" : "user", seconds, queries);
    }
    quern_ranker_free(ranker);
    quern_model_close(model);
}

static void opening(const char *path, double *seconds, size_t runs)
{
    for (size_t i = 0; i < runs; i++) {
        quern_model *model;
        char user[32];
        float value;
        (void)snprintf(user, sizeof user, "%zu", i);
        double start = now();
        check(quern_model_open(path, NULL, &model, &err));
        check(quern_model_predict(model, quern_id_of(user), quern_id_of("7"), &value, &err));
        quern_model_close(model);
        seconds[i] = now() - start;
    }
    print_times("open", seconds, runs);
}

static void write_ratings(const char *path, int64_t users)
{
    quern_builder *builder;
    check(quern_builder_create(NULL, &builder, &err));
    for (int64_t user = 0; user < users; user++) {
        int64_t item = user % ITEMS;
        float value = (float)(1 + user % 7);
        check(quern_builder_add_integers(builder, &user, &item, &value, NULL, 1, &err));
    }
    check(quern_builder_finish(builder, path, NULL, NULL, &err));
    quern_builder_free(builder);
}

int main(int argc, char **argv)
{
    size_t count = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    double *seconds = count ? calloc(count, sizeof *seconds) : NULL;
    if (!seconds) {
        (void)fprintf(stderr, "usage: serve latency|open|ratings FILE COUNT\n");
        return 2;
    }
    if (strcmp(argv[1], "latency") == 0)
        latency(argv[2], seconds, count);
    else if (strcmp(argv[1], "open") == 0)
        opening(argv[2], seconds, count);
    else
        write_ratings(argv[2], (int64_t)count);
    free(seconds);
    return 0;
}
