/* A model's spec as the properties of its file. */
#include "base/sizes.h"
#include "model/model.h"

#include <float.h>
#include <string.h>

/* Every real must also fit a float, which is what scoring and solving work in. */
static const struct real_property {
    const char *name;
    size_t offset;
    double least;
} reals[] = {
    {"mean", offsetof(quern_model_spec, mean), -FLT_MAX},
    {"data_mean", offsetof(quern_model_spec, data_mean), -FLT_MAX},
    {"scale", offsetof(quern_model_spec, scale), DBL_MIN},
    {"min", offsetof(quern_model_spec, min), -FLT_MAX},
    {"max", offsetof(quern_model_spec, max), -FLT_MAX},
    {"threshold", offsetof(quern_model_spec, threshold), -FLT_MAX},
    {"confidence", offsetof(quern_model_spec, confidence), 0},
    {"rival_skew", offsetof(quern_model_spec, rival_skew), 0},
    {"user_l2", offsetof(quern_model_spec, l2[QUERN_USERS]), 0},
    {"item_l2", offsetof(quern_model_spec, l2[QUERN_ITEMS]), 0},
    {"user_shrink", offsetof(quern_model_spec, shrink[QUERN_USERS]), 0},
    {"item_shrink", offsetof(quern_model_spec, shrink[QUERN_ITEMS]), 0},
    {"user_l1", offsetof(quern_model_spec, l1[QUERN_USERS]), 0},
    {"item_l1", offsetof(quern_model_spec, l1[QUERN_ITEMS]), 0},
    {"user_bias_l2", offsetof(quern_model_spec, bias_l2[QUERN_USERS]), 0},
    {"item_bias_l2", offsetof(quern_model_spec, bias_l2[QUERN_ITEMS]), 0},
    {"user_bias_shrink", offsetof(quern_model_spec, bias_shrink[QUERN_USERS]), 0},
    {"item_bias_shrink", offsetof(quern_model_spec, bias_shrink[QUERN_ITEMS]), 0},
};

enum { RANK, LOSS, SOLVER, BIASES, NONNEGATIVE, CLIP, SEED, RATINGS, EPOCHS, INTEGERS };

static const struct {
    const char *name;
    int64_t least, most;
} integers[INTEGERS] = {
    [RANK] = {"rank", 0, QUERN_MAX_RANK},    [LOSS] = {"loss", 1, INT32_MAX},
    [SOLVER] = {"solver", 1, INT32_MAX},     [BIASES] = {"biases", 0, 1},
    [NONNEGATIVE] = {"nonnegative", 0, 1},   [CLIP] = {"clip", 0, 1},
    [SEED] = {"seed", INT64_MIN, INT64_MAX}, [RATINGS] = {"ratings", 0, INT64_MAX},
    [EPOCHS] = {"epochs", 0, UINT32_MAX},
};

static bool in_range(const struct real_property *property, double value)
{
    return value >= property->least && value <= FLT_MAX;
}

quern_status quern_spec_write(const quern_model_spec *spec, struct quern_writer *writer,
                              quern_error *err)
{
    const int64_t values[INTEGERS] = {[RANK] = spec->rank,
                                      [LOSS] = spec->loss,
                                      [SOLVER] = spec->solver,
                                      [BIASES] = spec->biases,
                                      [NONNEGATIVE] = spec->nonnegative,
                                      [CLIP] = spec->clip,
                                      [SEED] = (int64_t)spec->seed,
                                      [RATINGS] = (int64_t)spec->ratings,
                                      [EPOCHS] = spec->epochs};
    for (size_t i = 0; i < INTEGERS; i++)
        QUERN_CHECK(quern_writer_integer(writer, integers[i].name, values[i], err));
    for (size_t i = 0; i < QUERN_LENGTH(reals); i++) {
        double value;
        memcpy(&value, (const char *)spec + reals[i].offset, sizeof value);
        if (!in_range(&reals[i], value))
            return QUERN_FAIL(err, QUERN_EINVAL, "a model's %s cannot be %g", reals[i].name, value);
        QUERN_CHECK(quern_writer_real(writer, reals[i].name, value, err));
    }
    return QUERN_OK;
}

quern_status quern_spec_read(const quern_file *file, quern_model_spec *spec, quern_error *err)
{
    int64_t values[INTEGERS];
    for (size_t i = 0; i < INTEGERS; i++)
        QUERN_CHECK(quern_file_integer(file, integers[i].name, integers[i].least, integers[i].most,
                                       &values[i], err));
    if (values[LOSS] > INT16_MAX || !quern_loss_name((quern_loss)values[LOSS]) ||
        values[SOLVER] > INT16_MAX || !quern_solver_name((quern_solver)values[SOLVER]))
        return QUERN_FAIL(err, QUERN_ENEWER,
                          "%s uses a loss or solver that this quern lacks; use a newer quern",
                          quern_file_name(file));
    *spec = (quern_model_spec){.size = sizeof *spec,
                               .rank = (uint32_t)values[RANK],
                               .loss = (quern_loss)values[LOSS],
                               .solver = (quern_solver)values[SOLVER],
                               .biases = values[BIASES],
                               .nonnegative = values[NONNEGATIVE],
                               .clip = values[CLIP],
                               .seed = (uint64_t)values[SEED],
                               .ratings = (uint64_t)values[RATINGS],
                               .epochs = (uint32_t)values[EPOCHS]};
    for (size_t i = 0; i < QUERN_LENGTH(reals); i++) {
        double value;
        QUERN_CHECK(quern_file_real(file, reals[i].name, &value, err));
        if (!in_range(&reals[i], value))
            return QUERN_DAMAGED(file, err, "its %s cannot be %g", reals[i].name, value);
        memcpy((char *)spec + reals[i].offset, &value, sizeof value);
    }
    if (spec->min > spec->max) return QUERN_DAMAGED(file, err, "its min is above its max");
    return QUERN_OK;
}
