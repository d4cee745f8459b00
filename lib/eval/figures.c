#include "eval/figures.h"

#include "base/sizes.h"
#include "eval/evaluation.h"

size_t quern_count_down_to(const quern_match *falling, size_t count, float key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (falling[middle].score >= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t quern_pass_barred(const struct quern_search *search, bool uncount)
{
    size_t total = 0, words = quern_bit_words(search->catalogue->total);
    for (size_t word = 0; word < words;) {
        uint32_t items[QUERN_TILE];
        float keys[QUERN_TILE];
        size_t count = 0;
        for (; word < words && count + 64 <= QUERN_TILE; word++)
            for (uint64_t bits = search->barred[word] & ~search->catalogue->outside[word]; bits;
                 bits &= bits - 1)
                items[count++] = (uint32_t)(word * 64 + (size_t)__builtin_ctzll(bits));
        total += count;
        if (!uncount) continue;
        quern_search_keys(search, items, count, keys);
        quern_search_count(search, keys, count, -1);
    }
    return total;
}

void quern_figures_add_order(const struct quern_search *search,
                             const struct quern_judged_user *user, double *sums)
{
    const double negatives = (double)user->negatives,
                 others = negatives + (double)user->targets - 1;
    double beaten = 0, percentiles = (double)(user->relevant - user->targets);
    quern_pass_barred(search, true);
    for (uint32_t p = 0, ahead = 0; p < user->targets; p++) {
        ahead += search->targets[p].between;
        beaten += negatives > 0 ? 1 - ahead / negatives : 1;
        percentiles += others > 0 ? (ahead + (double)p) / others : 0;
    }
    sums[QUERN_AUC] += beaten / (double)user->relevant;
    sums[QUERN_PERCENTILE] += percentiles / (double)user->relevant;
}

void quern_figures_add_top(const struct quern_search *search, const struct quern_judged_user *user,
                           size_t top, double *sums)
{
    size_t possible = quern_min(user->relevant, top), hits = 0;
    double gain = 0, best_gain = 0, precisions = 0;
    for (; hits < user->targets; hits++) {
        size_t place = hits + quern_count_down_to(search->best, search->count,
                                                  search->targets[hits].match.score);
        if (place >= top) break;
        gain += quern_discount(place);
        precisions += (double)(hits + 1) / (double)(place + 1);
    }
    for (size_t place = 0; place < possible; place++)
        best_gain += quern_discount(place);
    sums[QUERN_PRECISION] += (double)hits / (double)top;
    sums[QUERN_RECALL] += (double)hits / (double)user->relevant;
    sums[QUERN_NDCG] += gain / best_gain;
    sums[QUERN_NDCG_SQUARES] += gain / best_gain * (gain / best_gain);
    sums[QUERN_MAP] += precisions / (double)possible;
    sums[QUERN_HITS] += hits > 0;
}

void quern_mark_listed(const struct quern_search *search, size_t targets, uint64_t *listed)
{
    for (size_t n = 0, p = 0; n + p < search->top && (n < search->count || p < targets);) {
        bool negative =
            p == targets ||
            (n < search->count && quern_match_before(search->best[n], search->targets[p].match));
        quern_bit_set(listed,
                      negative ? search->best[n++].index : search->targets[p++].match.index);
    }
}
