/* The parts of a blend and its learning, against dense loops and finite differences. */
#include "base/random.h"
#include "base/sizes.h"
#include "solvers/neighbours/neighbours.h"
#include "solvers/spectral/spectral.h"
#include "solvers/weights/objective.h"

#include "support.h"

#include <math.h>
#include <string.h>

enum { USERS = 90, ITEMS = 130, GROUPS = 5 };

static const struct quern_blend counts = {.counts = true, .unit = 1, .power = .5, .span = 1};

static struct quern_job start_job(void)
{
    struct quern_job job = {0};
    ASSERT_OK(quern_workers_create(2, 0, &job.workers, &err));
    return job;
}

/* Users mostly have the items of their own group. dense[user][item] is the matrix of pairs. */
static struct quern_pairs_matrix planted_pairs(const struct quern_job *job,
                                               double dense[USERS][ITEMS])
{
    struct quern_random random = {7};
    struct quern_events events;
    struct quern_pairs_matrix pairs;
    double sums[2][ITEMS] = {{0}};
    uint64_t total = 0;
    ASSERT_OK(quern_events_alloc(&events, USERS, ITEMS, (uint64_t)USERS * ITEMS, false, &err));
    for (uint32_t user = 0; user < USERS; user++) {
        for (uint32_t item = 0; item < ITEMS; item++) {
            const float amount = (float)(1 + quern_random_below(&random, 3));
            dense[user][item] = 0;
            if (quern_random_uniform(&random) > (user % GROUPS == item % GROUPS ? .7 : .1))
                continue;
            quern_event_put(&events, total++, (struct quern_event){0, item, amount});
            dense[user][item] = sqrt(log2(1. + amount));
            sums[0][user] += dense[user][item];
            sums[1][item] += dense[user][item];
        }
        events.ends[user] = events.starts[user + 1] = total;
    }
    for (size_t user = 0; user < USERS; user++)
        for (size_t item = 0; item < ITEMS; item++)
            dense[user][item] *= pow(sums[0][user], -.3) * pow(sums[1][item], -.4);
    ASSERT_OK(quern_pairs_init(&pairs, &counts, &events, ITEMS, job, &err));
    quern_events_release(&events);
    return pairs;
}

static double gram_at(double dense[USERS][ITEMS], size_t a, size_t b)
{
    double sum = 0;
    for (size_t user = 0; user < USERS; user++)
        sum += dense[user][a] * dense[user][b];
    return sum;
}

START_TEST(neighbours_are_the_heaviest_entries_of_the_gram_matrix)
{
    static double dense[USERS][ITEMS];
    const struct quern_job job = start_job();
    struct quern_pairs_matrix pairs = planted_pairs(&job, dense);
    struct quern_graph graph;
    ASSERT_OK(quern_neighbours_find(&graph, &pairs, QUERN_WIDE_GRAPH, &job, &err));
    graph.width = QUERN_NARROW_GRAPH;
    for (uint32_t item = 0; item < ITEMS; item++) {
        const struct quern_link *links = NULL;
        const size_t count = quern_graph_row(&graph, item, &links);
        bool kept[ITEMS] = {false};
        double lightest = INFINITY;
        ck_assert_uint_ge(count, ITEMS / 2);
        for (size_t k = 0; k < count; k++) {
            const uint32_t other = links[k].item;
            ck_assert(other != item && !kept[other]);
            ck_assert_double_eq_tol(links[k].weight, gram_at(dense, item, other), 1e-5);
            kept[other] = true;
            lightest = fmin(lightest, links[k].weight * pow(pairs.popularity[other], .15));
        }
        for (uint32_t other = 0; other < ITEMS; other++)
            ck_assert(kept[other] || other == item ||
                      gram_at(dense, item, other) * pow(pairs.popularity[other], .15) <
                          lightest + 1e-5);
    }
    quern_graph_release(&graph);
    quern_pairs_release(&pairs);
    quern_workers_free(job.workers);
}
END_TEST

static float link_of(const struct quern_graph *graph, uint32_t from, uint32_t to)
{
    const struct quern_link *links = NULL;
    for (size_t k = quern_graph_row(graph, from, &links); k-- > 0;)
        if (links[k].item == to) return links[k].weight;
    return 0;
}

/* One user had item 0, then 1, and then 2 and 3 together. */
START_TEST(followers_lead_forward_and_equal_times_have_no_order)
{
    const struct quern_job job = start_job();
    const struct quern_events events = {1,
                                        4,
                                        (uint64_t[]){0, 4},
                                        (uint64_t[]){4},
                                        (uint32_t[]){3, 2, 1, 0},
                                        (float[]){1, 1, 1, 1},
                                        (int64_t[]){30, 30, 20, 10}};
    struct quern_graph graph;
    ASSERT_OK(quern_followers_find(&graph, &counts, &events, (float[]){1, 1, 1, 1},
                                   QUERN_WIDE_GRAPH, &job, &err));
    ck_assert_float_eq_tol(link_of(&graph, 0, 1), 1, 1e-6F);
    ck_assert_float_eq_tol(link_of(&graph, 1, 0), .3F, 1e-6F);
    ck_assert_float_eq_tol(link_of(&graph, 0, 2), .7F, 1e-6F);
    ck_assert_float_eq_tol(link_of(&graph, 2, 3), .65F, 1e-6F);
    ck_assert_float_eq(link_of(&graph, 3, 2), link_of(&graph, 2, 3));
    quern_graph_release(&graph);
    quern_workers_free(job.workers);
}
END_TEST

/* The groups give five strong directions. The larger rank is beyond that of the matrix. */
START_TEST(factors_are_the_leading_eigenvectors_in_order)
{
    static double dense[USERS][ITEMS];
    const uint32_t rank = _i ? 100 : 20;
    const struct quern_job job = start_job();
    struct quern_pairs_matrix pairs = planted_pairs(&job, dense);
    float *factors;
    double before = INFINITY;
    ASSERT_OK(quern_spectral_factors(&pairs, rank, 1, &job, &factors, &err));
    for (size_t k = 0; k < rank; k++) {
        double value = 0, square = 0, image_square = 0, overlap = 0;
        for (size_t a = 0; a < ITEMS; a++) {
            const double own = factors[a * rank + k];
            double image = 0;
            for (size_t b = 0; k < GROUPS && b < ITEMS; b++)
                image += gram_at(dense, a, b) * factors[b * rank + k];
            value += own * image;
            image_square += image * image;
            square += own * own;
            overlap += k > 0 ? own * factors[a * rank + k - 1] : 0;
        }
        ck_assert_double_eq_tol(square, k < USERS ? 1 : 0, .02);
        ck_assert_double_eq_tol(overlap, 0, .02);
        if (k >= GROUPS) continue;
        ck_assert_double_lt(sqrt(fmax(image_square - value * value, 0)), .02 * value);
        ck_assert(value < before && value > .5);
        before = value;
    }
    quern_free(factors);
    quern_pairs_release(&pairs);
    quern_workers_free(job.workers);
}
END_TEST

START_TEST(selection_keeps_the_heaviest_among_many_ties)
{
    struct quern_random random = {(uint64_t)_i};
    struct quern_link links[200];
    const size_t count = 1 + quern_random_below(&random, 200);
    const size_t kept = quern_random_below(&random, count + 1);
    uint32_t sum = 0;
    for (uint32_t k = 0; k < count; k++)
        links[k] = (struct quern_link){k, (float)quern_random_below(&random, 1 + 3 * (uint64_t)_i)};
    quern_links_select(links, count, kept);
    for (size_t k = 0; k < count; k++) {
        sum += links[k].item;
        for (size_t j = 0; k >= kept && j < kept; j++)
            ck_assert_float_ge(links[j].weight, links[k].weight);
    }
    ck_assert_uint_eq(sum, count * (count - 1) / 2);
}
END_TEST

START_TEST(the_gradient_matches_finite_differences_with_all_kernels)
{
    enum { COUNT = 61, COLUMNS = 5 };
    static float sums[COLUMNS][QUERN_CANDIDATES];
    struct quern_random random = {3};
    struct quern_item_facts facts[COUNT];
    struct quern_example example = {.count = COUNT, 6, 2, {.3F, -.6F}, .sums = sums[0]};
    const struct quern_weights_problem problem = {
        .columns = {0, 9, 16, 21, QUERN_WEIGHT(repeats)}, COLUMNS, .timed = true};
    union quern_weight_array weights, gradient = {.all = {0}};
    for (size_t k = 0; k < QUERN_WEIGHTS; k++)
        weights.all[k] =
            (float)quern_random_uniform(&random) - (k < QUERN_LINEAR_WEIGHTS ? 0 : .5F);
    for (uint32_t j = 0; j < COUNT; j++) {
        example.items[j] = COUNT - 1 - j;
        for (size_t k = 0; k < QUERN_TRENDS; k++) {
            facts[j].trends[k] = (float)quern_random_uniform(&random) / 4;
            facts[j].traits[k] = (float)quern_random_normal(&random) / 2;
            sums[k % COLUMNS][j] = (float)quern_random_normal(&random) + .5F;
        }
    }
    const enum quern_isa isa = (enum quern_isa)quern_min((uint64_t)_i, quern_isa_supported());
    quern_example_gain(QUERN_KERNELS_FOR(isa, quern_rows), &problem, facts, &example, &weights, 1,
                       &gradient);
    double largest = 0;
    for (size_t k = 0; k < QUERN_WEIGHTS; k++) {
        double gains[2];
        for (int side = 0; side < 2; side++) {
            union quern_weight_array moved = weights;
            moved.all[k] += side ? 1e-3F : -1e-3F;
            gains[side] = quern_example_gain(&quern_rows_portable, &problem, facts, &example,
                                             &moved, 0, NULL);
        }
        ck_assert_double_eq_tol(gradient.all[k], (gains[1] - gains[0]) / 2e-3, 2e-3);
        largest = fmax(largest, fabsf(gradient.all[k]));
    }
    ck_assert_double_gt(largest, .03);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, neighbours_are_the_heaviest_entries_of_the_gram_matrix);
    tcase_add_test(tests, followers_lead_forward_and_equal_times_have_no_order);
    tcase_add_loop_test(tests, factors_are_the_leading_eigenvectors_in_order, 0, 2);
    tcase_add_loop_test(tests, selection_keeps_the_heaviest_among_many_ties, 0, 12);
    tcase_add_loop_test(tests, the_gradient_matches_finite_differences_with_all_kernels, 0,
                        QUERN_ISA_AVX512 + 1);
}
