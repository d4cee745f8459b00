/* train MODEL.qrn: trains on lines of "user item rating" from standard input, with the options that
 * the package's tests use, so that they can compare the bytes. */
#include <quern/quern.h>

#include <stdio.h>
#include <stdlib.h>

static quern_error err;

static void check(quern_status status)
{
    if (status == QUERN_OK) return;
    (void)fprintf(stderr, "train: %s\n", err.message);
    exit(1);
}

int main(int argc, char **argv)
{
    quern_builder *builder;
    quern_ratings *ratings;
    quern_model *model;
    quern_train_options options;
    char user[32], item[32], value[32];
    if (argc != 2) return 2;
    check(quern_builder_create(NULL, &builder, &err));
    while (scanf("%31s %31s %31s", user, item, value) == 3)
        check(quern_builder_add(builder, user, item, strtof(value, NULL), 0, &err));
    check(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    quern_train_options_init(&options, sizeof options);
    options.rank = 4;
    options.epochs = 12;
    options.search = false;
    options.schedule = QUERN_SCHEDULE_STRATA;
    options.seed = 7;
    check(quern_train(ratings, &options, &model, NULL, &err));
    check(quern_model_save(model, argv[1], &err));
    quern_model_close(model);
    quern_ratings_close(ratings);
    quern_builder_free(builder);
    return 0;
}
