/* Capped lists, against walking down the whole uncapped list. */
#include "serving/fixture.h"

#include <string.h>

enum { USERS = 12, ITEMS = 900, GROUPS = 26, MOST_EACH = 3 };

static const struct scenario {
    uint32_t groups, least_each, most_each, per_group, top;
} scenarios[] = {{3, 1, 1, 2, 10},    {26, 1, 1, 1, 20},    {5, 0, 3, 1, 10},
                 {26, 1, 3, 20, 400}, {26, 0, 2, 40, 2000}, {26, 0, 0, 1, 5}};

struct world {
    const struct scenario *scenario;
    quern_ranker *ranker; /* NULL for neighbours */
    quern_filter filter;
    bool in[ITEMS][GROUPS];
    quern_match expected[USERS][ITEMS];
    size_t counts[USERS], next;
};

static quern_groups *random_groups(struct world *world, const quern_model *model)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    const struct scenario *scenario = world->scenario;
    struct quern_random random = quern_random_stream(1, 0);
    uint32_t members[ITEMS * MOST_EACH + 1] = {QUERN_NO_INDEX};
    quern_id names[ITEMS * MOST_EACH + 1] = {{"a", 1}};
    size_t count = 1;
    quern_groups *groups;
    for (uint32_t item = 0; item < ITEMS; item++) {
        uint64_t each = scenario->least_each +
                        quern_random_below(&random, scenario->most_each - scenario->least_each + 1);
        while (each-- > 0) {
            /* Some groups are far larger than others. */
            size_t group =
                quern_random_below(&random, 1 + quern_random_below(&random, scenario->groups));
            world->in[item][group] = true;
            members[count] = item;
            names[count++] = (quern_id){letters + group, 1};
        }
    }
    ASSERT_OK(quern_groups_create(model, QUERN_ITEMS, members, names, count, &groups, &err));
    return groups;
}

static quern_status cap_plainly(const quern_list *list, void *given, quern_error *error)
{
    struct world *world = given;
    uint32_t taken[GROUPS] = {0};
    size_t *count = &world->counts[world->next];
    for (size_t i = 0; i < list->count && *count < world->scenario->top; i++) {
        const bool *in = world->in[list->matches[i].index];
        bool room = true;
        for (size_t group = 0; group < GROUPS; group++)
            room &= !in[group] || taken[group] < world->scenario->per_group;
        for (size_t group = 0; room && group < GROUPS; group++)
            taken[group] += in[group];
        if (room) world->expected[world->next][(*count)++] = list->matches[i];
    }
    world->next++;
    (void)error;
    return QUERN_OK;
}

static void expect_matches(const struct world *world, const quern_match *matches, size_t count)
{
    const quern_match *expected = world->expected[world->next];
    EXPECT(count == world->counts[world->next] && count > 0);
    for (size_t i = 0; i < count; i++)
        EXPECT(matches[i].index == expected[i].index && matches[i].score == expected[i].score);
}

static quern_status compare(const quern_list *list, void *given, quern_error *error)
{
    struct world *world = given;
    expect_matches(world, list->matches, list->count);
    if (world->ranker) {
        quern_match best[2000];
        size_t count;
        QUERN_CHECK(quern_rank_user(world->ranker, list->id, &world->filter, world->scenario->top,
                                    best, &count, error));
        expect_matches(world, best, count);
    }
    world->next++;
    return QUERN_OK;
}

static void make_lists(const quern_model *model, struct world *world, uint32_t top,
                       quern_list_fn receive)
{
    quern_id ids[USERS];
    quern_list_options options;
    quern_list_options_init(&options, sizeof options);
    options.top = top;
    options.filter = &world->filter;
    for (uint32_t i = 0; i < USERS; i++)
        ids[i] = id_at(model, world->ranker ? QUERN_USERS : QUERN_ITEMS, i);
    world->next = 0;
    if (world->ranker) {
        ids[3] = quern_id_of("nobody");
        ASSERT_OK(quern_recommend(model, ids, USERS, &options, receive, world, &err));
    } else {
        ASSERT_OK(quern_similar(model, QUERN_ITEMS, ids, USERS, &options, receive, world, &err));
    }
    ck_assert_uint_eq(world->next, USERS);
}

START_TEST(a_capped_list_is_the_greedy_one)
{
    enum { USERS_LISTS, TIED_CANDIDATES, NEIGHBOURS, WAYS };
    static struct world world;
    const int way = _i % WAYS;
    quern_ratings *data = random_ratings((struct shape){.count = {USERS, ITEMS}, .density = 0.05});
    quern_model *model = random_model(data, implicit_spec(6), way == TIED_CANDIDATES, true);
    uint32_t even[ITEMS / 2];
    for (uint32_t i = 0; i < ITEMS / 2; i++)
        even[i] = 2 * i;
    memset(&world, 0, sizeof world);
    world.scenario = &scenarios[_i / WAYS];
    quern_filter_init(&world.filter, sizeof world.filter);
    world.filter.candidates = way == TIED_CANDIDATES ? even : NULL;
    world.filter.candidate_count = way == TIED_CANDIDATES ? ITEMS / 2 : 0;
    if (way != NEIGHBOURS) ASSERT_OK(quern_ranker_create(model, 0, &world.ranker, &err));
    quern_groups *groups = random_groups(&world, model);
    make_lists(model, &world, ITEMS, cap_plainly);
    world.filter.groups = groups;
    ASSERT_FAILS(quern_recommend(model, NULL, 0,
                                 &(quern_list_options){.size = sizeof(quern_list_options),
                                                       .filter = &world.filter},
                                 compare, &world, &err),
                 QUERN_EINVAL, "at least 1");
    world.filter.per_group = world.scenario->per_group;
    make_lists(model, &world, world.scenario->top, compare);
    ASSERT_FAILS(
        quern_similar(model, QUERN_USERS, NULL, 0,
                      &(quern_list_options){.size = sizeof(quern_list_options),
                                            .filter = &(quern_filter){.size = sizeof(quern_filter),
                                                                      .groups = groups,
                                                                      .per_group = 1}},
                      compare, &world, &err),
        QUERN_EINVAL, "this model's users");
    quern_groups_free(groups);
    quern_ranker_free(world.ranker);
    quern_model_close(model);
    quern_ratings_close(data);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_capped_list_is_the_greedy_one, 0,
                        3 * (int)(sizeof scenarios / sizeof *scenarios));
}
