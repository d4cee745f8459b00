/* Trains on arrays in memory and predicts, with no file at all.
 *     cc train_arrays.c $(pkg-config --cflags --libs quern) */
#include <quern/quern.h>

#include <stdio.h>

int main(void)
{
    const int64_t users[] = {1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4};
    const int64_t items[] = {10, 20, 30, 10, 20, 30, 10, 20, 30, 20, 30};
    const float stars[] = {5, 1, 3, 5, 2, 3, 4, 1, 2, 1, 3};
    const size_t count = sizeof stars / sizeof *stars;
    quern_builder *builder = NULL;
    quern_ratings *ratings = NULL;
    quern_model *model = NULL;
    quern_error err;
    float predicted = 0;

    /* QUERN_OK is 0, so the first failure ends the chain. NULL options are the defaults. */
    bool failed = quern_builder_create(NULL, &builder, &err) ||
                  quern_builder_add_integers(builder, users, items, stars, NULL, count, &err) ||
                  quern_builder_finish(builder, NULL, &ratings, NULL, &err) ||
                  quern_train(ratings, NULL, &model, NULL, &err) ||
                  quern_model_predict(model, quern_id_of("4"), quern_id_of("10"), &predicted, &err);
    if (failed)
        (void)fprintf(stderr, "%s\n", err.message);
    else
        printf("user 4 would give item 10 about %.1f stars\n", (double)predicted);

    quern_model_close(model);
    quern_ratings_close(ratings);
    quern_builder_free(builder);
    return failed ? 1 : 0;
}
