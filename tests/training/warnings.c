/* The warnings that programs get, and checkpoints without a fingerprint. */
#include "model/build.h"
#include "model/model.h"
#include "planted.h"

#include <string.h>

struct heard {
    unsigned kinds; /* as bits */
    uint32_t first_epoch;
};

static void note_warning(const quern_warning *warning, void *user)
{
    ((struct heard *)user)->kinds |= 1U << warning->kind;
}

static void note_epoch(const quern_epoch *epoch, void *user)
{
    struct heard *heard = user;
    if (heard->first_epoch == 0) heard->first_epoch = epoch->epoch;
}

static struct heard listen_to(const quern_ratings *data, quern_train_options options)
{
    struct heard heard = {0};
    options.on_warning = note_warning;
    options.on_epoch = note_epoch;
    options.user = &heard;
    quern_model_close(trained(data, &options));
    return heard;
}

START_TEST(a_program_hears_of_a_run_that_learned_nothing)
{
    const struct planted data = plant((struct planting){0});
    quern_train_options options = quick_options();
    ck_assert_uint_eq(listen_to(data.train, options).kinds, 0);
    options.lr = 1e-9;
    ck_assert_uint_eq(listen_to(data.train, options).kinds, 1U << QUERN_WARNING_NO_GAIN);
    planted_free(data);
}
END_TEST

/* The same checkpoint with only the ten numbers that release 1 stored. */
static quern_model *without_fingerprint(const quern_model *checkpoint, const quern_ratings *data)
{
    const quern_model_info *info = quern_model_describe(checkpoint);
    struct quern_factors factors;
    struct quern_model_parts parts = {.spec = info->spec, .factors = &factors, .data = data};
    quern_model *old;
    ASSERT_OK(quern_model_resume(checkpoint, &parts.resume, &parts.resume_count, &err));
    parts.resume_count = 10;
    ASSERT_OK(quern_factors_alloc(&factors, info->spec->rank,
                                  (uint32_t[]){info->users, info->items}, &err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        ASSERT_OK(quern_ratings_counts(data, side, &parts.counts[side], &err));
        memset(factors.rows[side], 0, (size_t)factors.count[side] * factors.stride * sizeof(float));
        memset(factors.biases[side], 0, factors.count[side] * sizeof(float));
    }
    ASSERT_OK(quern_model_build(&parts, &old, &err));
    quern_factors_release(&factors);
    return old;
}

START_TEST(a_checkpoint_tells_other_values_unless_it_is_old)
{
    const struct planted data = plant((struct planting){.users = 20, .items = 20});
    const struct planted shifted = plant((struct planting){.users = 20, .items = 20, .offset = 1});
    quern_train_options options = quick_options();
    quern_model *checkpoint;
    options.epochs = 3;
    options.checkpoint = "run.qrn";
    options.checkpoint_seconds = 0;
    listen_to(data.train, options);
    ASSERT_OK(quern_model_open("run.qrn", NULL, &checkpoint, &err));
    options.checkpoint = NULL;
    options.from = checkpoint;
    struct heard heard = listen_to(shifted.train, options);
    ck_assert(heard.first_epoch == 1 && heard.kinds == 1U << QUERN_WARNING_OTHER_DATA);

    quern_model *old = without_fingerprint(checkpoint, data.train);
    options.from = old;
    heard = listen_to(data.train, options);
    ck_assert(heard.first_epoch == 3 && heard.kinds == 0);
    quern_model_close(old);
    quern_model_close(checkpoint);
    planted_free(shifted);
    planted_free(data);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, a_program_hears_of_a_run_that_learned_nothing);
    tcase_add_test(tests, a_checkpoint_tells_other_values_unless_it_is_old);
}
