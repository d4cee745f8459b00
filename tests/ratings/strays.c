/* Which values are stray, and which are only the tail of an ordinary distribution. */
#include "base/random.h"
#include "support.h"

#include <quern/quern.h>

#include <math.h>
#include <stdio.h>

enum { COUNT = 20000 };
enum shape { STARS, NORMAL, FAR_FROM_ZERO, EXPONENTIAL, LOGNORMAL, PARETO, RARE_CLASS, SHAPES };

static double uniform(struct quern_random *random)
{
    return ((double)quern_random_below(random, 1 << 30) + 0.5) / (1 << 30);
}

static float draw(enum shape shape, struct quern_random *random)
{
    const double u = uniform(random), normal = sqrt(-2 * log(u)) * cos(2 * M_PI * uniform(random));
    switch (shape) {
    case STARS: return (float)(ceil(10 * sqrt(u)) / 2);
    case NORMAL: return (float)normal;
    case FAR_FROM_ZERO: return (float)(1e5 + normal);
    case EXPONENTIAL: return (float)-log(u);
    case LOGNORMAL: return (float)exp(1.5 * normal);
    case PARETO: return (float)floor(1 / u);
    default: return u < 0.0003 ? 1.0F : 0.0F;
    }
}

/* User k has the value extra[k], or after those one that is drawn. */
static quern_strays strays_among(enum shape shape, const float *extra, size_t extras)
{
    struct quern_random random = quern_random_stream(1, shape);
    quern_strays strays = {.size = sizeof strays};
    quern_builder *builder;
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    for (size_t k = 0; k < COUNT; k++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%zu", k);
        ASSERT_OK(quern_builder_add(builder, name, "i",
                                    k < extras ? extra[k] : draw(shape, &random), 0, &err));
    }
    ASSERT_OK(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    ASSERT_OK(quern_ratings_strays(ratings, NULL, NULL, &strays, &err));
    if (strays.count > 0) { /* the tests give the farthest first */
        quern_id user;
        ASSERT_OK(quern_ratings_id(ratings, QUERN_USERS, strays.user, &user, &err));
        ck_assert(user.length == 1 && user.bytes[0] == '0' && strays.farthest == extra[0]);
    }
    quern_builder_free(builder);
    quern_ratings_close(ratings);
    return strays;
}

START_TEST(an_ordinary_tail_is_not_stray)
{
    ck_assert_uint_eq(strays_among((enum shape)_i, NULL, 0).count, 0);
}
END_TEST

START_TEST(strays_are_found_on_both_sides_of_any_shape)
{
    const quern_strays clean = strays_among((enum shape)_i, NULL, 0);
    const quern_strays found =
        strays_among((enum shape)_i, (const float[]){-3e38F, 1e20F, 1e12F}, 3);
    ck_assert_uint_eq(found.count, 3);
    ck_assert(found.min >= clean.min && found.max <= clean.max);
}
END_TEST

START_TEST(small_mistakes_do_not_hide_larger_ones)
{
    const quern_strays found =
        strays_among(STARS, (const float[]){99, 55, 44, 33, 22, 11, 10, 7}, 8);
    ck_assert_uint_eq(found.count, 5);
    ck_assert(found.min == 0.5F && found.max == 11);
}
END_TEST

START_TEST(a_value_that_is_common_is_not_stray)
{
    float markers[COUNT / 1000 + 1];
    for (size_t k = 0; k < COUNT / 1000 + 1; k++)
        markers[k] = 99;
    ck_assert_uint_eq(strays_among(STARS, markers, COUNT / 1000 + 1).count, 0);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, an_ordinary_tail_is_not_stray, 0, SHAPES);
    tcase_add_loop_test(tests, strays_are_found_on_both_sides_of_any_shape, 0, SHAPES);
    tcase_add_test(tests, small_mistakes_do_not_hide_larger_ones);
    tcase_add_test(tests, a_value_that_is_common_is_not_stray);
}
