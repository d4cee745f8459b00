/* The whole chain against a posterior that is known in closed form. At rank 0 and with the
 * variances held, the biases, the weights of their priors and the biases of days and sittings are
 * jointly normal, so inverting one matrix gives their means and variances. */
#include "support.h"

#include "solvers/gibbs/chain.h"

#include <string.h>

enum { IDS = 3, RATINGS = 8, DAYS = 4, SITTINGS = 6, SWEEPS = 20000, BURN_IN = 100 };

/* Where each unknown is in the joint distribution. A side's weights are those of its constant, its
 * activity and each id of the other side. */
enum {
    INPUTS = QUERN_OWN_INPUTS + IDS,
    BIASES = 0,
    WEIGHTS = BIASES + 2 * IDS,
    DAY_BIASES = WEIGHTS + 2 * INPUTS,
    PERIOD_BIASES = DAY_BIASES + DAYS,
    UNKNOWNS = PERIOD_BIASES + SITTINGS
};

static const struct {
    uint32_t ids[2], sitting;
    float value;
} ratings[RATINGS] = {{{0, 0}, 0, 1.5F}, {{0, 1}, 1, 0.2F}, {{0, 2}, 2, -0.4F}, {{0, 2}, 2, 0.1F},
                      {{1, 0}, 3, 2.0F}, {{1, 0}, 4, 0.9F}, {{1, 1}, 3, 1.1F},  {{2, 1}, 5, -1.7F}};
static const uint64_t period_starts[IDS + 1] = {0, 3, 5, 6};
static const int32_t sittings[SITTINGS] = {0, 5, 150, 1, 2, 7};
static const int day_of[SITTINGS] = {0, 0, 1, 2, 2, 3};

static void list_side(struct quern_chain *chain, int side)
{
    struct quern_csr *csr = &chain->sides[side].ratings;
    csr->count = IDS;
    ASSERT_OK(QUERN_NEW(csr->starts, IDS + 1, &err));
    ASSERT_OK(QUERN_NEW(csr->lengths, IDS, &err));
    ASSERT_OK(QUERN_NEW(csr->others, RATINGS, &err));
    ASSERT_OK(QUERN_NEW(csr->values, RATINGS, &err));
    ASSERT_OK(QUERN_NEW(chain->periods.places[side], RATINGS, &err));
    for (uint32_t id = 0, at = 0; id < IDS; csr->starts[++id] = at)
        for (int t = 0; t < RATINGS; t++) {
            if (ratings[t].ids[side] != id) continue;
            csr->lengths[id]++;
            csr->others[at] = ratings[t].ids[!side];
            csr->values[at] = ratings[t].value;
            chain->periods.places[side][at++] = ratings[t].sitting;
        }
}

static void make_chain(struct quern_chain *chain)
{
    *chain = (struct quern_chain){.seed = 3, .periods = {.count = SITTINGS, .days = DAYS}};
    ASSERT_OK(QUERN_NEW(chain->periods.starts, IDS + 1, &err));
    ASSERT_OK(QUERN_NEW(chain->periods.sittings, SITTINGS, &err));
    memcpy(chain->periods.starts, period_starts, sizeof period_starts);
    memcpy(chain->periods.sittings, sittings, sizeof sittings);
    list_side(chain, QUERN_USERS);
    list_side(chain, QUERN_ITEMS);
    ASSERT_OK(quern_chain_init(chain, (const struct quern_side_features *[]){NULL, NULL}, 1, &err));
    chain->variances[QUERN_OF_DAYS] = 0.3F;
    chain->variances[QUERN_OF_SITTINGS] = 0.2F;
    chain->sides[QUERN_USERS].clarity[1] = 1.5F;
    chain->sides[QUERN_ITEMS].clarity[2] = 0.7F;
    chain->sides[QUERN_ITEMS].prior.tightness[0] = 0.3F;
}

/* The precision, then that times the mean, then the identity; and afterwards their solutions. */
static double joint[UNKNOWNS][2 * UNKNOWNS + 1];

/* terms . unknowns is normal about `value`. */
static void observe(const double *terms, double value, double precision)
{
    for (int i = 0; i < UNKNOWNS; i++) {
        for (int j = 0; j < UNKNOWNS; j++)
            joint[i][j] += precision * terms[i] * terms[j];
        joint[i][UNKNOWNS] += precision * terms[i] * value;
    }
}

static void observe_prior(const struct quern_chain *chain, int side)
{
    const struct quern_prior *prior = &chain->sides[side].prior;
    const size_t last = QUERN_STRIP - 1;
    const int weights = WEIGHTS + side * INPUTS;
    double centre = 0;
    for (int id = 0; id < IDS; id++)
        centre += log(prior->lengths[id]) / 2 / IDS;
    for (int id = 0; id < IDS; id++) {
        double terms[UNKNOWNS] = {0};
        terms[BIASES + side * IDS + id] = -1;
        terms[weights + QUERN_INPUT_CONSTANT] = 1;
        terms[weights + QUERN_INPUT_ACTIVITY] = log(prior->lengths[id]) / 2 - centre;
        for (int t = 0; t < RATINGS; t++)
            if ((int)ratings[t].ids[side] == id)
                terms[weights + QUERN_OWN_INPUTS + (int)ratings[t].ids[!side]] +=
                    1 / sqrt(prior->lengths[id]);
        observe(terms, 0, prior->precisions[last] * prior->tightness[id]);
    }
    for (int input = 0; input < INPUTS; input++) {
        const size_t group = input < QUERN_OWN_INPUTS ? (size_t)input : QUERN_OWN_INPUTS;
        joint[weights + input][weights + input] +=
            prior->group_precisions[group * QUERN_STRIP + last];
    }
}

static void solve_exactly(const struct quern_chain *chain)
{
    memset(joint, 0, sizeof joint);
    observe_prior(chain, QUERN_USERS);
    observe_prior(chain, QUERN_ITEMS);
    for (int day = DAY_BIASES; day < PERIOD_BIASES; day++)
        joint[day][day] += 1 / chain->variances[QUERN_OF_DAYS];
    for (int period = 0; period < SITTINGS; period++) {
        double terms[UNKNOWNS] = {0};
        terms[PERIOD_BIASES + period] = 1;
        terms[DAY_BIASES + day_of[period]] = -1;
        observe(terms, 0, 1 / chain->variances[QUERN_OF_SITTINGS]);
    }
    for (int t = 0; t < RATINGS; t++) {
        const uint32_t user = ratings[t].ids[0], item = ratings[t].ids[1];
        const double clarity = chain->sides[0].clarity[user] * chain->sides[1].clarity[item];
        double terms[UNKNOWNS] = {0};
        terms[BIASES + user] = terms[BIASES + IDS + item] = 1;
        terms[PERIOD_BIASES + ratings[t].sitting] = 1;
        observe(terms, ratings[t].value, clarity * clarity / chain->variances[QUERN_OF_NOISE]);
    }
    for (int i = 0; i < UNKNOWNS; i++)
        joint[i][UNKNOWNS + 1 + i] = 1;
    for (int i = 0; i < UNKNOWNS; i++) /* Gauss and Jordan */
        for (int row = 0; row < UNKNOWNS; row++) {
            const double times = (joint[row][i] - (row == i)) / joint[i][i];
            for (int k = 0; k <= 2 * UNKNOWNS; k++)
                joint[row][k] -= times * joint[i][k];
        }
}

/* Where the chain has an unknown's draw and its average. A day's draw is not kept. */
static void locate(const struct quern_chain *chain, size_t unknown, const float **drawn,
                   const float **average)
{
    const size_t last = QUERN_STRIP - 1;
    if (unknown < WEIGHTS) {
        *drawn = chain->sides[unknown / IDS].rows + unknown % IDS * QUERN_STRIP + last;
        *average = chain->sides[unknown / IDS].mean_rows + unknown % IDS * QUERN_STRIP + last;
    } else if (unknown < DAY_BIASES) {
        const struct quern_prior *prior = &chain->sides[(unknown - WEIGHTS) / INPUTS].prior;
        *drawn = prior->weights + (unknown - WEIGHTS) % INPUTS * QUERN_STRIP + last;
        *average = prior->mean_weights + (unknown - WEIGHTS) % INPUTS * QUERN_STRIP + last;
    } else if (unknown < PERIOD_BIASES) {
        static const size_t first_period[DAYS] = {0, 2, 3, 5};
        *drawn = NULL;
        *average = &chain->mean_period_biases[2 * first_period[unknown - DAY_BIASES] + 1];
    } else {
        *drawn = &chain->period_biases[unknown - PERIOD_BIASES];
        *average = &chain->mean_period_biases[2 * (unknown - PERIOD_BIASES)];
    }
}

START_TEST(the_chain_finds_the_exact_means_and_variances)
{
    struct quern_chain chain;
    struct quern_scan data = {0};
    double squares[UNKNOWNS] = {0}, error;
    const float *drawn, *average;
    quern_status st = QUERN_OK;
    make_chain(&chain);
    solve_exactly(&chain);
    ASSERT_OK(quern_workers_create(1, 1, &data.workers, &err));
    for (uint32_t number = 1; number <= BURN_IN + SWEEPS && st == QUERN_OK; number++) {
        const float share = number > BURN_IN ? 1 / (float)(number - BURN_IN) : 1;
        const struct quern_sweep sweep = {number, {share, 0.8F * (float)_i, true}, &data};
        st = quern_chain_sweep(&chain, &sweep, &error, &err);
        for (size_t i = 0; i < UNKNOWNS && number > BURN_IN; i++) {
            locate(&chain, i, &drawn, &average);
            if (drawn) squares[i] += pow(*drawn - joint[i][UNKNOWNS], 2) / SWEEPS;
        }
    }
    ASSERT_OK(st);
    for (size_t i = 0; i < UNKNOWNS; i++) {
        const double variance = joint[i][UNKNOWNS + 1 + i];
        locate(&chain, i, &drawn, &average);
        ck_assert_double_eq_tol(*average, joint[i][UNKNOWNS], 0.12 * sqrt(variance));
        if (drawn) ck_assert_double_eq_tol(squares[i] / variance, 1, 0.12);
    }
    quern_workers_free(data.workers);
    quern_chain_release(&chain);
}
END_TEST

START_TEST(gamma_numbers_have_their_mean_and_variance)
{
    enum { COUNT = 50000 };
    const double shape = _i ? 40 : 1, rate = 2.5;
    struct quern_dice dice = {.kernels = &quern_gibbs_portable, .random = {5}};
    double sum = 0, squares = 0;
    for (int i = 0; i < COUNT; i++) {
        const double standard = (quern_dice_gamma(&dice, shape, rate) * rate - shape) / sqrt(shape);
        sum += standard;
        squares += standard * standard;
    }
    ck_assert_double_eq_tol(sum / COUNT, 0, 0.02);
    ck_assert_double_eq_tol(squares / COUNT, 1, 0.05);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, the_chain_finds_the_exact_means_and_variances, 0, 2);
    tcase_add_loop_test(tests, gamma_numbers_have_their_mean_and_variance, 0, 2);
}
