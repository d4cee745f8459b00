/* The small things in a blend's file: its properties, and its columns of weights. */
#include "model/blend/file.h"

#include "base/sizes.h"

#include <float.h>
#include <string.h>

enum form {
    FLAG,
    SMALL,
    INTEGER,
    TALLY /* an integer that is left out if it is 0 */,
    REAL,
    FIGURE /* a real that is left out if it is NAN */
};

struct property {
    const char *name;
    enum form form;
    size_t offset;
    double least, most;
};

#define SPEC(field) offsetof(quern_model_spec, field)
static const struct property spec_properties[] = {
    {"rank", SMALL, SPEC(rank), 0, QUERN_BLEND_RANK},
    {"seed", INTEGER, SPEC(seed), -INFINITY, INFINITY},
    {"ratings", INTEGER, SPEC(ratings), 0, INFINITY},
    {"min", REAL, SPEC(min), -FLT_MAX, FLT_MAX},
    {"max", REAL, SPEC(max), -FLT_MAX, FLT_MAX},
    {0}};

#define OWN(field) offsetof(struct quern_blend_file, field)
static const struct property own_properties[] = {
    {"counts", FLAG, OWN(blend.counts), 0, 1},
    {"timed", FLAG, OWN(blend.timed), 0, 1},
    {"repeats", FLAG, OWN(blend.repeats), 0, 1},
    {"unit", REAL, OWN(blend.unit), DBL_MIN, FLT_MAX},
    {"power", REAL, OWN(blend.power), 0, 4},
    {"low", REAL, OWN(blend.low), -FLT_MAX, FLT_MAX},
    {"high", REAL, OWN(blend.high), -FLT_MAX, FLT_MAX},
    {"rarity", REAL, OWN(blend.rarity), -4, 4},
    {"now", INTEGER, OWN(blend.now), -INFINITY, INFINITY},
    {"span", INTEGER, OWN(blend.span), 1, INFINITY},
    {"default_trend", INTEGER, OWN(blend.default_trend), 0, QUERN_TRENDS - 1},
    {"neighbours", SMALL, OWN(info.neighbours), 0, INT32_MAX},
    {"followers", SMALL, OWN(info.followers), 0, INT32_MAX},
    {"unfitted", TALLY, OWN(info.unfitted), 0, INFINITY},
    {"lookalikes", SMALL, OWN(info.lookalikes), 0, INT32_MAX},
    {"hold_out", SMALL, OWN(info.hold_out), 0, QUERN_HOLD_OUT_VALID},
    {"held_out_lists", SMALL, OWN(info.lists), 0, UINT32_MAX},
    {"ndcg", FIGURE, OWN(info.ndcg), 0, 2},
    {"popular_ndcg", FIGURE, OWN(info.popular_ndcg), 0, 2},
    {"trending_ndcg", FIGURE, OWN(info.trending_ndcg), 0, 2},
    {0}};

#define WEIGHTS(field)                                                                             \
    offsetof(struct quern_blend_weights, field), sizeof((struct quern_blend_weights *)0)->field
static const struct {
    const char *name;
    size_t offset, bytes;
} weight_columns[] = {{"band_weights", WEIGHTS(bands)},      {"link_weights", WEIGHTS(links)},
                      {"repeat_weights", WEIGHTS(repeats)},  {"trend_weights", WEIGHTS(trends)},
                      {"gain_powers", WEIGHTS(gain_powers)}, {"user_powers", WEIGHTS(user_powers)}};

const char *quern_blend_weights_column(size_t index)
{
    return index < QUERN_LENGTH(weight_columns) ? weight_columns[index].name : NULL;
}

union field {
    bool flag;
    uint32_t small;
    int64_t integer;
    double real;
};

static size_t width_of(enum form form)
{
    return form == FLAG ? sizeof(bool) : form == SMALL ? sizeof(uint32_t) : sizeof(int64_t);
}

static quern_status write_properties(const struct property *property, const void *from,
                                     struct quern_writer *writer, quern_error *err)
{
    for (; property->name; property++) {
        union field field = {.integer = 0};
        memcpy(&field, (const char *)from + property->offset, width_of(property->form));
        if (property->form == TALLY && field.integer == 0) continue;
        if (property->form < REAL)
            QUERN_CHECK(quern_writer_integer(writer, property->name, field.integer, err));
        else if (!isnan(field.real))
            QUERN_CHECK(quern_writer_real(writer, property->name, field.real, err));
    }
    return QUERN_OK;
}

static quern_status read_properties(const struct property *property, const quern_file *file,
                                    void *to, quern_error *err)
{
    for (; property->name; property++) {
        union field field = {.real = NAN};
        if (property->form == TALLY && !quern_file_has_property(file, property->name)) continue;
        if (property->form < REAL)
            QUERN_CHECK(quern_file_integer(file, property->name, INT64_MIN, INT64_MAX,
                                           &field.integer, err));
        else if (property->form == REAL || quern_file_has_property(file, property->name))
            QUERN_CHECK(quern_file_real(file, property->name, &field.real, err));
        const double value = property->form < REAL ? (double)field.integer : field.real;
        if (value < property->least || value > property->most)
            return QUERN_DAMAGED(file, err, "its %s cannot be %g", property->name, value);
        memcpy((char *)to + property->offset, &field, width_of(property->form));
    }
    return QUERN_OK;
}

quern_status quern_blend_settings_write(const quern_model_spec *spec,
                                        const struct quern_blend_file *own,
                                        struct quern_writer *writer, quern_error *err)
{
    QUERN_CHECK(write_properties(spec_properties, spec, writer, err));
    QUERN_CHECK(write_properties(own_properties, own, writer, err));
    for (size_t i = 0; i < QUERN_LENGTH(weight_columns); i++)
        QUERN_CHECK(quern_writer_array(writer, weight_columns[i].name, QUERN_F32,
                                       (const char *)&own->blend.weights + weight_columns[i].offset,
                                       weight_columns[i].bytes / sizeof(float), err));
    return QUERN_OK;
}

/* A blend minimizes no loss of the spec's. The one that it names tells callers that scores rank. */
quern_status quern_blend_spec_read(const quern_file *file, quern_model_spec *spec, quern_error *err)
{
    *spec = (quern_model_spec){
        .size = sizeof *spec, .loss = QUERN_LOSS_CONFIDENCE, .biases = true, .scale = 1};
    return read_properties(spec_properties, file, spec, err);
}

quern_status quern_blend_settings_read(const quern_file *file, struct quern_blend_file *own,
                                       quern_error *err)
{
    const struct quern_blend_weights *weights = &own->blend.weights;
    QUERN_CHECK(read_properties(own_properties, file, own, err));
    for (size_t i = 0; i < QUERN_LENGTH(weight_columns); i++) {
        const size_t count = weight_columns[i].bytes / sizeof(float);
        const void *view;
        QUERN_CHECK(quern_file_array(file, weight_columns[i].name, QUERN_F32, count, &view, err));
        if (!quern_floats_finite(view, count))
            return QUERN_DAMAGED(file, err, "its %s are not finite", weight_columns[i].name);
        memcpy((char *)&own->blend.weights + weight_columns[i].offset, view, count * sizeof(float));
    }
    own->info.size = sizeof own->info;
    own->info.repeats = own->blend.repeats;
    own->info.counts = own->blend.counts;
    own->info.timed = own->blend.timed;
    own->info.last_time = own->blend.now;
    for (int trend = 1; trend < QUERN_TRENDS; trend++)
        own->info.trends |= weights->trends[trend] != 0 || weights->gain_powers[trend] != 0;
    return QUERN_OK;
}
