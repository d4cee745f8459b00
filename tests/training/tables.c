/* The table of options as a binding uses it, and a solver that the library does not know. */
#include "planted.h"
#include "train/fit.h"

#include <math.h>

START_TEST(options_are_set_and_read_by_name)
{
    quern_train_options options;
    double values[2];
    quern_train_options_init(&options, sizeof options);
    const struct {
        const char *name;
        double values[2];
    } wanted[] = {{"l2", {0.25, 0.5}}, {"rank", {7, 7}},        {"search", {0, 0}},
                  {"loss", {3, 3}},    {"threshold", {-1, -1}}, {"biases", {1, 1}}};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        const quern_option *option = quern_train_option_named(wanted[i].name);
        ASSERT_OK(quern_train_option_set(&options, option, wanted[i].values, &err));
        quern_train_option_get(&options, option, values);
        ck_assert(values[0] == wanted[i].values[0] && values[1] == wanted[i].values[1]);
    }
    ck_assert(options.l2[QUERN_USERS] == 0.25 && options.l2[QUERN_ITEMS] == 0.5);
    ck_assert(options.rank == 7 && !options.search && options.loss == QUERN_LOSS_KL);
    ck_assert(options.threshold == -1 && options.biases == 1 && options.nonnegative == QUERN_AUTO);
    ck_assert_str_eq(quern_train_option_named("loss")->choice(3), "kl");
    ck_assert_ptr_null(quern_train_option_named("bias-l2"));
}
END_TEST

START_TEST(a_value_that_does_not_fit_changes_nothing)
{
    const struct {
        const char *name, *words;
        double value;
    } cases[] = {{"rank", "no whole number", 1.5},
                 {"rank", "from 0 to 1024", 1e20},
                 {"solver", "no solver", 99},
                 {"decay", "no decay", NAN},
                 {"no_mean", "no room", 1}};
    const quern_option *option = quern_train_option_named(cases[_i].name);
    quern_train_options options = {0};
    double values[2] = {cases[_i].value, cases[_i].value};
    quern_train_options_init(&options,
                             offsetof(quern_train_options, no_mean)); /* as in release 1 */
    ASSERT_FAILS(quern_train_option_set(&options, option, values, &err), QUERN_EINVAL,
                 cases[_i].words);
    quern_train_option_get(&options, option, values);
    ck_assert(values[0] == option->unset);
}
END_TEST

START_TEST(each_rows_type_suits_its_field)
{
    const quern_option *option;
    for (size_t i = 0; (option = quern_train_option_at(i)); i++) {
        const size_t widths[] = {option->unset == QUERN_AUTO ? 4 : 1, 4, 8, 16, 4};
        ck_assert_msg(option->width == widths[option->type], "%s", option->name);
        ck_assert((option->type == QUERN_OPTION_CHOICE) == (option->choice != NULL));
        ck_assert(option->help || option->help_off);
    }
}
END_TEST

/* A solver whose state is the sum of its epochs' numbers, which ends as the first user's bias. */
static quern_status start_sum(struct quern_run *run, quern_error *why)
{
    double *sum;
    QUERN_CHECK(QUERN_NEW(sum, 1, why));
    run->state = sum;
    return QUERN_OK;
}

static quern_status add_epoch(struct quern_run *run, quern_epoch *report, quern_error *why)
{
    (void)why;
    *(double *)run->state += report->epoch;
    return QUERN_OK;
}

static size_t save_sum(const struct quern_run *run, double *state)
{
    if (state) *state = *(const double *)run->state;
    return 1;
}

static quern_status restore_sum(struct quern_run *run, const double *state, size_t count,
                                quern_error *why)
{
    (void)why;
    ck_assert_uint_eq(count, 1);
    *(double *)run->state = *state;
    return QUERN_OK;
}

static quern_status finish_sum(struct quern_run *run, quern_error *why)
{
    (void)why;
    run->factors.biases[QUERN_USERS][0] = (float)*(const double *)run->state;
    return QUERN_OK;
}

static void free_sum(struct quern_run *run)
{
    quern_free(run->state);
}

static float summed(const quern_ratings *data, const quern_train_options *options, uint32_t resumed)
{
    static const struct quern_solver_table solver = {.hopeless_loss = 1,
                                                     .epoch = add_epoch,
                                                     .start = start_sum,
                                                     .save = save_sum,
                                                     .restore = restore_sum,
                                                     .finish = finish_sum,
                                                     .free = free_sum};
    struct quern_trainer trainer;
    quern_train_options settled;
    quern_model_rows rows;
    quern_model *model;
    ASSERT_OK(quern_trainer_open(&trainer, data, options, &err));
    ASSERT_OK(quern_settle_options(&trainer, &settled, &err));
    ck_assert_uint_eq(trainer.resumed_epochs, resumed);
    trainer.solver = &solver;
    ASSERT_OK(quern_fit(&trainer, &settled, &model, NULL, &err));
    quern_trainer_close(&trainer);
    ASSERT_OK(quern_model_view(model, QUERN_USERS, 0, 1, &rows, &err));
    const float bias = rows.biases[0];
    quern_model_close(model);
    return bias;
}

START_TEST(a_solvers_state_survives_a_checkpoint_and_makes_its_result)
{
    const struct planted data = plant((struct planting){.users = 10, .items = 10});
    quern_train_options options = quick_options();
    quern_model *checkpoint;
    options.epochs = 4;
    options.checkpoint = "run.qrn";
    options.checkpoint_seconds = 0;
    ck_assert(summed(data.train, &options, 0) == 1 + 2 + 3 + 4);
    ASSERT_OK(quern_model_open("run.qrn", NULL, &checkpoint, &err));
    options.from = checkpoint;
    ck_assert(summed(data.train, &options, 3) == 1 + 2 + 3 + 4);
    quern_model_close(checkpoint);
    planted_free(data);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, options_are_set_and_read_by_name);
    tcase_add_loop_test(tests, a_value_that_does_not_fit_changes_nothing, 0, 5);
    tcase_add_test(tests, each_rows_type_suits_its_field);
    tcase_add_test(tests, a_solvers_state_survives_a_checkpoint_and_makes_its_result);
}
