/* The row kernels, the model file, and scoring pairs. */
#include "serving/fixture.h"

#include "base/sizes.h"
#include "reseal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct shape small = {.count = {30, 20}, .density = 0.3};

enum { ROWS = 11, STRIDE = 150 };

static void check_products(const struct quern_row_kernels *kernels, const float *matrix,
                           size_t width)
{
    static const uint32_t indices[] = {9, 0, 3, 3, 7, 1, 8};
    const struct quern_picked rows = {matrix, STRIDE, width, indices, QUERN_LENGTH(indices)};
    const float *x = matrix + (size_t)10 * STRIDE;
    float products[ROWS], sum[STRIDE], expected[STRIDE];
    kernels->dots(&rows, x, products);
    for (size_t i = 0; i < rows.count; i++) {
        const float *row = quern_picked_row(&rows, i);
        EXPECT(products[i] == kernels->dot(x, row, width));
        EXPECT(fabsf(products[i] - quern_rows_portable.dot(x, row, width)) < 1e-4F);
    }
    memcpy(sum, x, sizeof sum);
    memcpy(expected, x, sizeof expected);
    kernels->combine(&rows, matrix, sum);
    kernels->blend(2, sum, -3, x, width, sum);
    quern_rows_portable.combine(&rows, matrix, expected);
    quern_rows_portable.blend(2, expected, -3, x, width, expected);
    for (size_t k = 0; k < STRIDE; k++)
        EXPECT(fabsf(sum[k] - expected[k]) < 1e-4F);
}

static void check_comparisons(const struct quern_row_kernels *kernels, const float *matrix,
                              size_t count)
{
    const float *other = matrix + STRIDE, least = matrix[5] + other[5];
    const float bounds[2] = {matrix[2], 1.5F};
    uint32_t found[STRIDE], expected[STRIDE];
    size_t total = quern_rows_portable.collect(matrix, other, count, least, expected);
    EXPECT(kernels->collect(matrix, other, count, least, found) == total);
    EXPECT(memcmp(found, expected, total * sizeof *found) == 0);
    kernels->count_from(matrix, count, bounds, found);
    quern_rows_portable.count_from(matrix, count, bounds, expected);
    EXPECT(found[0] == expected[0] && found[1] == expected[1]);
}

START_TEST(vector_kernels_match_the_plain_loops)
{
    struct quern_random random = {1};
    float matrix[ROWS * STRIDE];
    for (enum quern_isa isa = QUERN_ISA_PORTABLE; isa <= quern_isa_supported(); isa++) {
        for (size_t width = 0; width < STRIDE; width++) {
            for (size_t i = 0; i < QUERN_LENGTH(matrix); i++)
                matrix[i] = (float)quern_random_normal(&random);
            check_products(QUERN_KERNELS_FOR(isa, quern_rows), matrix, width);
            check_comparisons(QUERN_KERNELS_FOR(isa, quern_rows), matrix, width);
        }
    }
}
END_TEST

START_TEST(a_saved_model_holds_what_went_in)
{
    static const uint32_t ranks[] = {0, 1, 16, 37};
    quern_ratings *data = random_ratings(small);
    quern_model_spec spec = plain_spec(ranks[_i]);
    struct quern_factors factors = random_factors(data, &spec, false);
    quern_model *built = model_of(data, &spec, &factors, true), *model;
    quern_open_options options;
    quern_open_options_init(&options, sizeof options);
    options.verify = true;
    ASSERT_OK(quern_model_save(built, "m.qrn", &err));
    ASSERT_OK(quern_model_open("m.qrn", &options, &model, &err));

    const quern_model_info *info = quern_model_describe(model);
    ck_assert(info->users == 30 && info->items == 20 && info->has_seen && !info->implicit);
    ck_assert(info->spec->seed == spec.seed && info->spec->epochs == 9 && info->spec->clip);
    ck_assert(info->spec->mean == 3.25 && info->spec->bias_shrink[QUERN_ITEMS] == 3);
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        for (uint32_t i = 0; i < factors.count[side]; i++) {
            quern_model_rows row;
            uint64_t count;
            ASSERT_OK(quern_model_view(model, side, i, 1, &row, &err));
            ASSERT_OK(quern_ratings_count(data, side, i, &count, &err));
            EXPECT(row.biases[0] == factors.biases[side][i] && row.counts[0] == count);
            for (uint32_t k = 0; k < spec.rank; k++)
                EXPECT(row.factors[k] == quern_factors_row(&factors, side, i)[k]);
        }
    }
    float *values = value_table(model, data);
    for (uint32_t user = 0; user < info->users; user++) {
        const uint32_t *seen;
        size_t count, next = 0;
        ASSERT_OK(quern_model_seen(model, user, &seen, &count, &err));
        for (uint32_t item = 0; item < info->items; item++)
            if (!isnan(values[user * info->items + item]))
                EXPECT(next < count && seen[next++] == item);
        EXPECT(next == count);
    }
    free(values);
    quern_model_close(model);
    quern_model_close(built);
    quern_factors_release(&factors);
    quern_ratings_close(data);
}
END_TEST

START_TEST(scores_follow_the_definition_and_predictions_are_clipped)
{
    enum { PAIRS = 30 * 20 };
    quern_ratings *data = random_ratings(small);
    quern_model_spec spec = plain_spec(21);
    spec.min = 3;
    spec.max = 3.5;
    quern_model *model = random_model(data, spec, false, false);
    uint32_t users[PAIRS], items[PAIRS];
    float scores[PAIRS], values[PAIRS];
    for (uint32_t i = 0; i < PAIRS; i++) {
        users[i] = i / 20;
        items[i] = i % 20;
    }
    ASSERT_OK(quern_model_score_indices(model, users, items, PAIRS, scores, &err));
    ASSERT_OK(quern_model_predict_indices(model, users, items, PAIRS, values, &err));
    int clipped = 0;
    for (uint32_t i = 0; i < PAIRS; i++) {
        EXPECT(fabs(scores[i] - plain_score(model, users[i], items[i])) < 1e-5);
        EXPECT(values[i] == fminf(fmaxf(scores[i], 3), 3.5F));
        clipped += values[i] != scores[i];
    }
    ck_assert_int_gt(clipped, 100);
    users[7] = 30;
    ASSERT_FAILS(quern_model_score_indices(model, users, items, PAIRS, scores, &err), QUERN_EINVAL,
                 "no user with index 30");
    quern_model_close(model);
    quern_ratings_close(data);
}
END_TEST

START_TEST(unknown_ids_get_the_mean_and_the_known_bias)
{
    quern_ratings *data = random_ratings(small);
    quern_model_spec spec = plain_spec(4);
    spec.mean = 0;
    quern_model *model = random_model(data, spec, false, false);
    quern_id user = id_at(model, QUERN_USERS, 3), item = id_at(model, QUERN_ITEMS, 5);
    quern_id stranger = quern_id_of("u03");
    float value;
    ASSERT_OK(quern_model_predict(model, user, stranger, &value, &err));
    ck_assert_float_eq(value, 3.25F + all_rows(model, QUERN_USERS).biases[3]);
    ASSERT_OK(quern_model_predict(model, stranger, item, &value, &err));
    ck_assert_float_eq(value, 3.25F + all_rows(model, QUERN_ITEMS).biases[5]);
    ASSERT_OK(quern_model_predict(model, stranger, stranger, &value, &err));
    ck_assert_float_eq(value, 3.25F);
    quern_model_close(model);
    quern_ratings_close(data);
}
END_TEST

static void expect_column(const quern_model *model, const char *name, const char *hex)
{
    const struct quern_column *column = quern_file_find(model->file, name);
    size_t size = 0;
    for (; *hex; hex += 2) {
        hex += *hex == ' ';
        const char pair[] = {hex[0], hex[1], '\0'};
        ck_assert_uint_eq(column->stored[size++], strtoul(pair, NULL, 16));
    }
    ck_assert_uint_eq(size, column->entry.bytes);
}

START_TEST(the_example_of_the_specification_holds)
{
    quern_ratings *data = spelled_ratings("ann tea 4 ann jam 2 bob tea 5");
    const quern_model_spec spec = plain_spec(2);
    const struct quern_factors factors = {
        .rank = 2,
        .stride = 2,
        .count = {2, 2},
        .rows = {(float[]){1, 0, 0.5F, -1}, (float[]){0, 1, 2, 0.5F}},
        .biases = {(float[]){0.5F, -0.25F}, (float[]){-0.5F, 0.25F}}};
    quern_model *model = model_of(data, &spec, &factors, true);
    expect_column(model, "user_id_bytes", "626f62 616e6e");
    expect_column(model, "user_factors", "0000803f 00000000 0000003f 000080bf");
    expect_column(model, "user_biases", "0000003f 000080be");
    expect_column(model, "user_counts", "01000000 02000000");
    expect_column(model, "item_id_bytes", "6a616d 746561");
    expect_column(model, "item_factors", "00000000 0000803f 00000040 0000003f");
    expect_column(model, "item_biases", "000000bf 0000803e");
    expect_column(model, "seen_offsets", "0000000000000000 0100000000000000 0300000000000000");
    expect_column(model, "seen_items", "01000000 00000000 01000000");
    ck_assert_float_eq(predict(model, "ann", "jam"), 1.5F);
    ck_assert_float_eq(predict(model, "bob", "tea"), 5);
    ck_assert_float_eq(predict(model, "cy", "tea"), 3.5F);
    quern_model_close(model);
    quern_ratings_close(data);
}
END_TEST

static bool has_seen(const quern_model *model, const char *user, const char *item)
{
    const uint32_t *seen;
    size_t count;
    ASSERT_OK(quern_model_seen(model, index_of(model, QUERN_USERS, user), &seen, &count, &err));
    for (size_t i = 0; i < count; i++)
        if (seen[i] == index_of(model, QUERN_ITEMS, item)) return true;
    return false;
}

START_TEST(carried_ids_seen_items_and_resume_state_are_stored)
{
    quern_ratings *before = spelled_ratings("ann tea 1 ann jam 1 bob pie 1 bob jam 1 cy tea 1");
    quern_ratings *after = spelled_ratings("ann egg 1 ann tea 1 di egg 1");
    quern_model *earlier = random_model(before, plain_spec(0), false, true), *model;
    bool users[3] = {false}, items[3] = {false};
    users[index_of(earlier, QUERN_USERS, "bob")] = true;
    items[index_of(earlier, QUERN_ITEMS, "jam")] = true;
    float biases[3] = {1, 2, 3};
    const uint32_t counts[3] = {1, 1, 1};
    const double state[] = {0.5, -7};
    const quern_model_spec spec = plain_spec(0);
    const struct quern_factors factors = {
        .count = {3, 3}, .rows = {biases, biases}, .biases = {biases, biases}};
    const struct quern_model_parts parts = {.spec = &spec,
                                            .factors = &factors,
                                            .counts = {counts, counts},
                                            .data = after,
                                            .earlier = earlier,
                                            .carried = {users, items},
                                            .keep_seen = true,
                                            .resume = state,
                                            .resume_count = 2};
    ASSERT_OK(quern_model_build(&parts, &model, &err));

    ck_assert_uint_eq(index_of(model, QUERN_USERS, "bob"), 2);
    ck_assert_uint_eq(index_of(model, QUERN_USERS, "cy"), QUERN_NO_INDEX);
    ck_assert_uint_eq(index_of(model, QUERN_ITEMS, "pie"), QUERN_NO_INDEX);
    ck_assert(has_seen(model, "ann", "tea") && has_seen(model, "ann", "jam") &&
              has_seen(model, "ann", "egg") && has_seen(model, "bob", "jam") &&
              has_seen(model, "di", "egg"));
    ck_assert_uint_eq(model->seen_items->count, 5);
    const double *stored;
    size_t count;
    ASSERT_OK(quern_model_resume(model, &stored, &count, &err));
    ck_assert(model->info.is_checkpoint && count == 2 && stored[1] == -7);
    quern_model_close(model);

    biases[1] = INFINITY;
    ASSERT_FAILS(quern_model_build(&parts, &model, &err), QUERN_EDIVERGED, "not finite");
    quern_model_close(earlier);
    quern_ratings_close(after);
    quern_ratings_close(before);
}
END_TEST

/* One change to a model's file: to the start of a column, or to a property. */
static const struct defect {
    const char *column, *property;
    uint64_t bits;
    size_t size;
    bool opens;
    quern_status status;
    const char *words;
} defects[] = {
    {"user_factors", NULL, 0x7fc00000, 4, true, QUERN_ECORRUPT, "not finite"},
    {"item_factors", NULL, 0xff80000000000000, 8, true, QUERN_ECORRUPT, "not finite"},
    {"item_biases", NULL, 0x7f800000, 4, true, QUERN_ECORRUPT, "not finite"},
    {"seen_items", NULL, 20, 4, true, QUERN_ECORRUPT, "out of range or order"},
    {"seen_items", NULL, 0x100000001, 8, true, QUERN_ECORRUPT, "out of range or order"},
    {"seen_offsets", NULL, 1 << 20, 8, true, QUERN_ECORRUPT, "past the end"},
    {NULL, "rank", 5, 8, false, QUERN_ECORRUPT, "stride"},
    {NULL, "stride", 1000, 8, false, QUERN_ECORRUPT, "user_factors"},
    {NULL, "scale", 0, 8, false, QUERN_ECORRUPT, "scale cannot be 0"},
    {NULL, "max", 0, 8, false, QUERN_ECORRUPT, "min is above"},
    {NULL, "loss", 99, 8, false, QUERN_ENEWER, "newer quern"},
};

static size_t offset_of_defect(const quern_file *file, const struct defect *defect)
{
    if (defect->column) return quern_file_find(file, defect->column)->entry.offset;
    const struct quern_property_entry *entry = file->properties;
    while (strcmp(entry->name, defect->property) != 0)
        entry++;
    return (size_t)((const unsigned char *)&entry->integer - file->bytes);
}

static quern_status ignore_list(const quern_list *list, void *user, quern_error *error)
{
    (void)list, (void)user, (void)error;
    return QUERN_OK;
}

START_TEST(wrong_contents_are_refused_by_verifying_and_on_first_use)
{
    const struct defect *defect = &defects[_i];
    quern_ratings *data = random_ratings(small);
    quern_model *good = random_model(data, plain_spec(4), false, true), *model;
    size_t size;
    ASSERT_OK(quern_model_save(good, "m.qrn", &err));
    unsigned char *bytes = read_file("m.qrn", &size);
    memcpy(bytes + offset_of_defect(good->file, defect), &defect->bits, defect->size);
    reseal(bytes, size);

    quern_open_options options;
    quern_open_options_init(&options, sizeof options);
    options.verify = true;
    ASSERT_FAILS(quern_model_open_memory(bytes, size, &options, &model, &err), defect->status,
                 defect->words);
    ck_assert_ptr_null(model);
    if (defect->opens) {
        const uint32_t first = 0;
        float score;
        ASSERT_OK(quern_model_open_memory(bytes, size, NULL, &model, &err));
        ASSERT_FAILS(quern_recommend(model, NULL, 0, NULL, ignore_list, NULL, &err), defect->status,
                     defect->words);
        if (strncmp(defect->column, "seen", 4) != 0)
            ASSERT_FAILS(quern_model_score_indices(model, &first, &first, 1, &score, &err),
                         QUERN_ECORRUPT, "not finite");
        quern_model_close(model);
    }
    free(bytes);
    quern_model_close(good);
    quern_ratings_close(data);
}
END_TEST

START_TEST(a_score_that_overflows_is_a_limit_and_not_damage)
{
    const quern_model_spec spec = plain_spec(2);
    quern_ratings *data = spelled_ratings("ann tea 4 ann jam 2");
    struct quern_factors factors = random_factors(data, &spec, false);
    /* The two products overflow the same way, or opposite ways into NaN. */
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        float *row = quern_factors_row(&factors, side, 0);
        row[0] = 3e38F;
        row[1] = _i && side == QUERN_ITEMS ? -3e38F : 3e38F;
    }
    quern_model *model = model_of(data, &spec, &factors, false);
    const uint32_t first = 0;
    float score;
    ASSERT_OK(quern_model_verify(model, NULL, NULL, &err));
    ASSERT_FAILS(quern_model_score_indices(model, &first, &first, 1, &score, &err), QUERN_ELIMIT,
                 "too large");
    ASSERT_FAILS(quern_recommend(model, NULL, 0, NULL, ignore_list, NULL, &err), QUERN_ELIMIT,
                 "too large");
    quern_model_close(model);
    quern_factors_release(&factors);
    quern_ratings_close(data);
}
END_TEST

START_TEST(a_pair_reads_only_its_own_chunks)
{
    quern_ratings *data = random_ratings((struct shape){.count = {1000, 3}});
    quern_model *good = random_model(data, plain_spec(64), false, false), *model;
    size_t size;
    ASSERT_OK(quern_model_save(good, "m.qrn", &err));
    unsigned char *bytes = read_file("m.qrn", &size);
    bytes[quern_file_find(good->file, "user_factors")->entry.offset] ^= 1;
    ASSERT_OK(quern_model_open_memory(bytes, size, NULL, &model, &err));
    const uint32_t first = 0, last = 999;
    float score;
    ASSERT_OK(quern_model_score_indices(model, &last, &first, 1, &score, &err));
    ASSERT_FAILS(quern_model_score_indices(model, &first, &first, 1, &score, &err), QUERN_ECORRUPT,
                 "user_factors");
    quern_model_close(model);

    const void *ratings = quern_file_bytes(quern_ratings_file(data), &size);
    ASSERT_FAILS(quern_model_open_memory(ratings, size, NULL, &model, &err), QUERN_EKIND,
                 "ratings");
    free(bytes);
    quern_model_close(good);
    quern_ratings_close(data);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, vector_kernels_match_the_plain_loops);
    tcase_add_loop_test(tests, a_saved_model_holds_what_went_in, 0, 4);
    tcase_add_test(tests, scores_follow_the_definition_and_predictions_are_clipped);
    tcase_add_test(tests, unknown_ids_get_the_mean_and_the_known_bias);
    tcase_add_test(tests, the_example_of_the_specification_holds);
    tcase_add_test(tests, carried_ids_seen_items_and_resume_state_are_stored);
    tcase_add_loop_test(tests, wrong_contents_are_refused_by_verifying_and_on_first_use, 0,
                        (int)QUERN_LENGTH(defects));
    tcase_add_loop_test(tests, a_score_that_overflows_is_a_limit_and_not_damage, 0, 2);
    tcase_add_test(tests, a_pair_reads_only_its_own_chunks);
}
