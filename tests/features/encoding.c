/* Features from memory, against worked cases. */
#include "features/fixture.h"

#include <float.h>
#include <math.h>

static quern_features_builder *builder_with(quern_feature_kind kind)
{
    quern_features_builder *builder;
    uint32_t column;
    ASSERT_OK(quern_features_builder_create(NULL, &builder, &err));
    ASSERT_OK(quern_features_add_column(builder, quern_id_of("x"), kind, &column, &err));
    return builder;
}

static quern_features *finish(quern_features_builder *builder)
{
    quern_features *features;
    ASSERT_OK(quern_features_builder_finish(builder, &features, &err));
    quern_features_builder_free(builder);
    return features;
}

/* Each of `pairs` is an id of one letter and then its value. */
static quern_features *of_strings(quern_feature_kind kind, const char *const *pairs)
{
    quern_features_builder *builder = builder_with(kind);
    for (; *pairs; pairs++) {
        const quern_id id = {*pairs, 1}, value = quern_id_of(*pairs + 1);
        ASSERT_OK(quern_features_add_strings(builder, 0, &id, &value, 1, &err));
    }
    return finish(builder);
}

static quern_features *of_numbers(const double *values, size_t count)
{
    quern_features_builder *builder = builder_with(QUERN_FEATURE_NUMBER);
    for (size_t i = 0; i < count; i++) {
        const quern_id id = {(const char *)&i, sizeof i};
        ASSERT_OK(quern_features_add_numbers(builder, 0, &id, &values[i], 1, &err));
    }
    return finish(builder);
}

START_TEST(a_list_has_unit_norm_without_its_rare_labels)
{
    quern_features *features =
        of_strings(QUERN_FEATURE_LIST, (const char *[]){"ared", "bRed", "ablue", "ared", "arare",
                                                        "cblue", "d", "eblue", NULL});
    ASSERT_ROW(features, 0, "blue=0.71 red=0.71");
    ASSERT_ROW(features, 1, "red=1.00");
    ASSERT_ROW(features, 3, "");
    ck_assert_uint_eq(features->schema.id_counts[0], 3);
    ck_assert_uint_eq(features->schema.id_counts[1], 2);
    ck_assert_uint_eq(quern_features_describe(features)->ids, 5);
    ck_assert_uint_eq(quern_features_describe(features)->columns[0].features, 2);
    ck_assert(quern_same_id(quern_features_id(features, 3), quern_id_of("d")));
    quern_features_free(features);
}
END_TEST

START_TEST(text_is_a_set_of_words)
{
    quern_features *features = of_strings(
        QUERN_FEATURE_TEXT, (const char *[]){"aRed, red WINE (caf\xc3\xa9)",
                                             "bcaf\xc3\xa9\xe2\x80\x94wine", "cred", NULL});
    ASSERT_ROW(features, 0, "caf\xc3\xa9=0.58 red=0.58 wine=0.58");
    ASSERT_ROW(features, 1, "caf\xc3\xa9=0.71 wine=0.71");
    quern_features_free(features);
}
END_TEST

START_TEST(an_outlier_does_not_squeeze_the_other_numbers)
{
    /* The median is 5 and the quartiles are 3 and 7, so the scale is 8 / 1.349. */
    quern_features *features = of_numbers((double[]){1, 2, 3, 4, 5, 6, 7, 8, 1e9, NAN}, 10);
    ASSERT_ROW(features, 0, "x=-0.67 x>=1=1.00");
    ASSERT_ROW(features, 5, "x=0.17 x>=5=1.00");
    ASSERT_ROW(features, 8, "x=1.50 x>=7=1.00");
    ASSERT_ROW(features, 9, "");
    quern_features_free(features);
}
END_TEST

START_TEST(bins_share_out_a_skewed_column)
{
    double values[1000];
    for (size_t i = 0; i < 1000; i++)
        values[i] = i < 300 ? 0 : exp((double)i / 50);
    quern_features *features = of_numbers(values, 1000);
    ck_assert_uint_eq(features->schema.count, 9);
    ck_assert_uint_eq(features->schema.id_counts[1], 300);
    for (uint32_t i = 300; i < 1000; i++)
        ck_assert_uint_eq(quern_feature_row(&features->rows, i).features[1], i / 100 - 1);
    quern_features_free(features);
}
END_TEST

START_TEST(extreme_numbers_give_finite_values)
{
    static const double cases[][4] = {{7, 7, 7, 7},
                                      {-DBL_MAX, -DBL_MAX, DBL_MAX, DBL_MAX},
                                      {0, 0, 0, DBL_TRUE_MIN},
                                      {-DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX}};
    for (size_t k = 0; k < 4; k++) {
        quern_features *features = of_numbers(cases[k], 4);
        ck_assert_uint_eq(features->rows.starts[4], 8);
        for (size_t i = 0; i < 8; i++)
            ck_assert(fabsf(features->rows.values[i]) <= 1.5F);
        quern_features_free(features);
    }
}
END_TEST

START_TEST(repeated_numbers_are_averaged)
{
    quern_features *features = features_of("id,x\na,1\nb,4\na,2\nc,6\na,9\n", "x:number");
    ck_assert_double_eq_tol(features->schema.centres[0], 4, 1e-12);
    ck_assert_double_eq_tol(quern_feature_row(&features->rows, 0).values[0], 0, 1e-6);
    quern_features_free(features);
}
END_TEST

START_TEST(another_schema_gives_rows_of_its_own_meaning)
{
    quern_features *first =
        features_of("id,genres,price\na,x|y,10\nb,y|z,10\nc,x|z,30\nd,,30\n", 0);
    quern_features *later = features_of("id,price,more,genres\ne,25,1,new|z\nf,-5,2,y|x\n", 0);
    struct quern_feature_rows rows;
    ASSERT_OK(quern_features_encode(later, &first->schema, &rows, &err));
    ck_assert_str_eq(row_text(&first->schema, &rows, 0), "z=1.00 price=0.17 price>=10=1.00");
    ck_assert_str_eq(row_text(&first->schema, &rows, 1),
                     "x=0.71 y=0.71 price=-0.84 price>=10=1.00");
    quern_feature_rows_release(&rows);
    quern_features_free(later);

    static const char *const refused[][2] = {{"id,price\ne,low\n", "'price' is a category column"},
                                             {"id,size\ne,3\n", "none of the model's columns"}};
    for (size_t i = 0; i < 2; i++) {
        later = features_of(refused[i][0], NULL);
        ASSERT_FAILS(quern_features_encode(later, &first->schema, &rows, &err), QUERN_EINPUT,
                     refused[i][1]);
        quern_feature_rows_release(&rows);
        quern_features_free(later);
    }
    quern_features_free(first);
}
END_TEST

START_TEST(misuse_is_refused)
{
    quern_features_builder *builder = builder_with(QUERN_FEATURE_NUMBER);
    const quern_id x = quern_id_of("x");
    quern_features *features;
    uint32_t column;
    ASSERT_FAILS(quern_features_add_column(builder, x, QUERN_FEATURE_TEXT, &column, &err),
                 QUERN_EINVAL, "two columns are called 'x'");
    ASSERT_FAILS(quern_features_add_strings(builder, 0, &x, &x, 1, &err), QUERN_EINVAL,
                 "takes strings");
    ASSERT_FAILS(quern_features_add_numbers(builder, 1, &x, &(double){1}, 1, &err), QUERN_EINVAL,
                 "no column 1");
    ASSERT_FAILS(quern_features_add_numbers(builder, 0, &x, &(double){INFINITY}, 1, &err),
                 QUERN_EINVAL, "infinite");
    ASSERT_FAILS(quern_features_builder_finish(builder, &features, &err), QUERN_EINPUT, "no ids");
    ASSERT_FAILS(quern_features_builder_finish(builder, &features, &err), QUERN_EINVAL, "finished");
    quern_features_builder_free(builder);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, a_list_has_unit_norm_without_its_rare_labels);
    tcase_add_test(tests, text_is_a_set_of_words);
    tcase_add_test(tests, an_outlier_does_not_squeeze_the_other_numbers);
    tcase_add_test(tests, bins_share_out_a_skewed_column);
    tcase_add_test(tests, extreme_numbers_give_finite_values);
    tcase_add_test(tests, repeated_numbers_are_averaged);
    tcase_add_test(tests, another_schema_gives_rows_of_its_own_meaning);
    tcase_add_test(tests, misuse_is_refused);
}
