#include "training/planted.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

static double signal_of(double user, double item)
{
    return 0.4 * sin(7 * user) + 0.6 * cos(11 * item) + 1.2 * sin(user) * sin(2 * item) +
           0.8 * cos(3 * user) * cos(5 * item);
}

struct planted plant(struct planting planting)
{
    const int64_t users = planting.users ? planting.users : 200;
    const int64_t items = planting.items ? planting.items : 100;
    const double density = planting.density > 0 ? planting.density : 0.5;
    const double scale = planting.scale > 0 ? planting.scale : 1;
    struct quern_random random = quern_random_stream(5, (uint64_t)planting.first_user);
    quern_builder_options options;
    quern_builder *builders[2];
    quern_builder_options_init(&options, sizeof options);
    options.implicit = planting.implicit;
    options.threads = 1;
    for (int i = 0; i < 2; i++)
        ASSERT_OK(quern_builder_create(&options, &builders[i], &err));
    for (int64_t user = planting.first_user; user < planting.first_user + users; user++) {
        for (int64_t item = 0; item < items; item++) {
            if (quern_random_uniform(&random) > density) continue;
            const double truth = signal_of((double)user, (double)item) +
                                 PLANTED_NOISE * quern_random_normal(&random);
            const float value = planting.implicit ? 1 : (float)(planting.offset + scale * truth);
            if (planting.implicit && truth < 0.7) continue;
            quern_builder *builder = builders[quern_random_below(&random, 10) == 0];
            ASSERT_OK(quern_builder_add_integers(builder, &user, &item, &value, NULL, 1, &err));
        }
    }
    struct planted planted;
    ASSERT_OK(quern_builder_finish(builders[0], NULL, &planted.train, NULL, &err));
    ASSERT_OK(quern_builder_finish(builders[1], NULL, &planted.test, NULL, &err));
    quern_builder_free(builders[0]);
    quern_builder_free(builders[1]);
    return planted;
}

void planted_free(struct planted planted)
{
    quern_ratings_close(planted.train);
    quern_ratings_close(planted.test);
}

quern_train_options quick_options(void)
{
    quern_train_options options;
    quern_train_options_init(&options, sizeof options);
    options.threads = 1;
    options.search = false;
    options.rank = 8;
    return options;
}

quern_model *trained(const quern_ratings *data, const quern_train_options *options)
{
    quern_model *model;
    ASSERT_OK(quern_train(data, options, &model, NULL, &err));
    return model;
}

quern_value_metrics measure(const quern_model *model, const quern_ratings *data)
{
    quern_value_metrics metrics = {.size = sizeof metrics};
    ASSERT_OK(quern_eval_values(model, data, NULL, &metrics, &err));
    return metrics;
}

bool same_bytes(const quern_model *a, const quern_model *b)
{
    size_t a_size, b_size;
    const void *a_bytes = quern_file_bytes(quern_model_file(a), &a_size);
    const void *b_bytes = quern_file_bytes(quern_model_file(b), &b_size);
    return a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}
