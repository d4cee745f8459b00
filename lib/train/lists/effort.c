#include "train/lists/effort.h"

#include "base/sizes.h"
#include "solvers/blend_parts.h"

enum {
    LEAST_DEPTH = 16,
    MOST_QUESTIONS = 8000,
    LEAST_QUESTIONS = 500,
    USEFUL_QUESTIONS = 2000,
    FLOATS_PER_EVENT = 64, /* of factors; more would not keep the model in proportion to the data */
    USUAL_RANK = 64
};

static const double MOST_FLOATS = 0x1p28; /* of factors, beyond which the rank stays usual */
static const double MOST_SCORES = 4e8;    /* questions x items */

/* Operations a second on one slow core, for planning within a budget: multiplications in dense
 * products and in gathered rows, additions to scattered places, and examples learned from. */
static const double DENSE_RATE = 1.5e10, GATHER_RATE = 5e9, SCATTER_RATE = 3e8, EXAMPLE_RATE = 3e3;

static uint32_t useful_rank(const struct quern_events *events, double total)
{
    const double ids = (double)events->users + events->item_count;
    uint32_t rank = QUERN_BLEND_RANK;
    while (rank > 2 && (2ULL * rank > quern_min(events->users, events->item_count) ||
                        ids * rank > FLOATS_PER_EVENT * total ||
                        (rank > USUAL_RANK && ids * rank > MOST_FLOATS)))
        rank /= 2;
    return rank > 2 ? rank : 0;
}

struct costs {
    double factors, neighbours, questions; /* seconds */
};

static struct costs costs_of(const struct quern_events *events, struct quern_effort effort)
{
    const double fits = effort.more_exams ? 4 : 2, rank = effort.rank, items = events->item_count;
    const double questions = effort.questions * (effort.more_exams ? 1.75 : 1);
    double pairs = 0, squares = 0;
    for (uint32_t user = 0; user < events->users; user++) {
        const double length = (double)quern_min(quern_events_length(events, user), effort.depth);
        pairs += length;
        squares += length * length;
    }
    return (struct costs){fits * (11 * pairs * rank / GATHER_RATE +
                                  (10 * items + 60 * rank) * rank * rank / DENSE_RATE) +
                              3 * questions * items * rank / DENSE_RATE,
                          fits * (squares + 4 * fmin(squares, items * items)) / SCATTER_RATE,
                          questions * (1 / EXAMPLE_RATE + 4 * items / SCATTER_RATE)};
}

struct quern_effort quern_effort_for(const struct quern_events *events, int32_t rank,
                                     double seconds, unsigned threads)
{
    struct quern_effort effort = {
        rank >= 0 ? (uint32_t)rank : useful_rank(events, (double)quern_events_total(events)),
        QUERN_BLEND_DEPTH,
        (uint32_t)fmax(USEFUL_QUESTIONS, fmin(MOST_SCORES / events->item_count, MOST_QUESTIONS)),
        events->times};
    while (isfinite(seconds)) {
        struct costs costs = costs_of(events, effort);
        if (costs.factors + costs.neighbours + costs.questions <= seconds * threads) break;
        if (rank >= 0) costs.factors = 0;
        if (effort.depth <= LEAST_DEPTH) costs.neighbours = 0;
        if (effort.questions <= LEAST_QUESTIONS) costs.questions = 0;
        if (effort.more_exams)
            effort.more_exams = false;
        else if (costs.factors > fmax(costs.neighbours, costs.questions))
            effort.rank = effort.rank > 16 ? effort.rank / 2 : 0;
        else if (costs.neighbours > costs.questions)
            effort.depth /= 2;
        else if (costs.questions > 0)
            effort.questions /= 2;
        else
            break;
    }
    return effort;
}
