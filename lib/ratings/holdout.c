/* Choosing a test set. A random or time split gives each rating a key and finds, digit by digit,
 * the key that leaves the wanted number below it. That is exact, and needs no memory per rating. */
#include "ratings/holdout.h"

#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum { DIGIT_BITS = 14, DIGITS = 1 << DIGIT_BITS };

static inline uint64_t pair_hash(const struct quern_holdout *holdout,
                                 const struct quern_chunk *chunk, size_t k)
{
    return quern_mix(holdout->hashes[QUERN_USERS][chunk->users[k]] +
                     holdout->hashes[QUERN_ITEMS][chunk->items[k]]);
}

static inline uint64_t key_of(const struct quern_holdout *holdout, const struct quern_chunk *chunk,
                              size_t k)
{
    if (holdout->method != QUERN_SPLIT_TIME) return pair_hash(holdout, chunk, k);
    return (uint64_t)chunk->times[k] - (uint64_t)holdout->first_time;
}

static inline int64_t time_of(const struct quern_chunk *chunk, size_t k)
{
    return chunk->times ? chunk->times[k] : 0;
}

static inline bool is_left_out(const struct quern_holdout *holdout, const struct quern_chunk *chunk,
                               size_t k)
{
    return holdout->held_items[chunk->users[k]] == chunk->items[k] &&
           holdout->held_times[chunk->users[k]] == time_of(chunk, k);
}

void quern_holdout_mark(const struct quern_holdout *holdout, const struct quern_chunk *chunk,
                        bool *held)
{
    const struct quern_holdout rule = *holdout;
    for (size_t k = 0; k < chunk->count; k++)
        held[k] = rule.held_items ? is_left_out(&rule, chunk, k)
                                  : key_of(&rule, chunk, k) >= rule.threshold;
}

/* Counts the keys from the holdout's threshold upwards by their digit at `shift`. */
struct census {
    const struct quern_holdout *holdout;
    unsigned shift;
    uint64_t (*counts)[DIGITS]; /* by worker */
};

static quern_status count_digits(void *context, const struct quern_chunk *chunk, uint64_t index,
                                 unsigned worker, quern_error *err)
{
    const struct census census = *(const struct census *)context;
    const struct quern_holdout rule = *census.holdout;
    (void)index;
    (void)err;
    for (size_t k = 0; k < chunk->count; k++) {
        const uint64_t key = key_of(&rule, chunk, k);
        const uint64_t digit = (key - rule.threshold) >> census.shift;
        if ((digit < DIGITS) & (key >= rule.threshold)) census.counts[worker][digit]++;
    }
    return QUERN_OK;
}

/* Around the threshold: how many keys are below it, and how many share its digits so far. */
struct boundary {
    uint64_t below, tied;
};

/* Raises the threshold as far as leaves at most `wanted` keys below it. */
static quern_status raise_threshold(struct quern_holdout *holdout, const struct quern_scan *scan,
                                    unsigned bits, uint64_t wanted, struct boundary *boundary,
                                    quern_error *err)
{
    const unsigned workers = quern_workers_count(scan->workers);
    struct census census = {holdout, bits, NULL};
    quern_status st;
    QUERN_TRY(QUERN_NEW_ALIGNED(census.counts, workers, err));
    while (census.shift > 0 && boundary->below < wanted) {
        census.shift -= (unsigned)quern_min(census.shift, DIGIT_BITS);
        memset(census.counts, 0, workers * sizeof *census.counts);
        QUERN_TRY(quern_scan_run(scan, "choosing the test set", count_digits, &census, err));
        for (size_t digit = 0; digit < DIGITS; digit++) {
            boundary->tied = 0;
            for (unsigned w = 0; w < workers; w++)
                boundary->tied += census.counts[w][digit];
            if (boundary->below + boundary->tied > wanted) break;
            boundary->below += boundary->tied;
            holdout->threshold += UINT64_C(1) << census.shift;
        }
    }
done:
    quern_free(census.counts);
    return st;
}

static quern_status cannot_split(const struct quern_scan *scan, const char *reason,
                                 quern_error *err)
{
    return QUERN_FAIL(err, QUERN_EINPUT, "cannot split %s: %s",
                      quern_file_name(quern_ratings_file(scan->ratings)), reason);
}

static quern_status choose_threshold(struct quern_holdout *holdout, const struct quern_scan *scan,
                                     double fraction, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(scan->ratings);
    const bool by_time = holdout->method == QUERN_SPLIT_TIME;
    const uint64_t span = (uint64_t)info->last_time - (uint64_t)info->first_time;
    if (by_time && span == 0)
        return cannot_split(scan, "all its ratings have the same time; split at random", err);
    if (!by_time && info->count - info->repeats < 2)
        return cannot_split(scan, "it has only one pair of a user and an item", err);

    const uint64_t held = quern_max(1, (uint64_t)round(fraction * (double)info->count));
    const uint64_t wanted = held < info->count ? info->count - held : 1;
    const unsigned bits = by_time ? 64 - (unsigned)__builtin_clzll(span) : 64;
    struct boundary boundary = {0};
    QUERN_CHECK(raise_threshold(holdout, scan, bits, wanted, &boundary, err));

    /* Equal keys stay together, on the side that comes nearer the fraction and empties neither. */
    const uint64_t through = boundary.below + boundary.tied;
    const bool nearer = through - wanted < wanted - boundary.below;
    if (through < info->count && (boundary.below == 0 || nearer)) holdout->threshold++;
    return QUERN_OK;
}

static quern_status cut_at(struct quern_holdout *holdout, const struct quern_scan *scan, int64_t at,
                           quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(scan->ratings);
    if (at <= info->first_time)
        return cannot_split(scan, "no rating is earlier than that time", err);
    if (at > info->last_time)
        return cannot_split(scan, "every rating is earlier than that time", err);
    holdout->method = QUERN_SPLIT_TIME;
    holdout->threshold = (uint64_t)at - (uint64_t)info->first_time;
    return QUERN_OK;
}

/* A user's best rating to leave out so far. */
struct candidate {
    uint64_t hash;
    bool several; /* the user has another item, or another time, too */
};

struct election {
    struct quern_holdout *holdout;
    struct candidate *candidates; /* by user */
};

static quern_status elect(void *context, const struct quern_chunk *chunk, uint64_t index,
                          unsigned worker, quern_error *err)
{
    const struct election *election = context;
    (void)index;
    (void)worker;
    (void)err;
    for (size_t k = 0; k < chunk->count; k++) {
        struct candidate *best = &election->candidates[chunk->users[k]];
        uint32_t *item = &election->holdout->held_items[chunk->users[k]];
        int64_t *latest = &election->holdout->held_times[chunk->users[k]];
        const int64_t time = time_of(chunk, k);
        const uint64_t hash = pair_hash(election->holdout, chunk, k);
        const bool first = *item == QUERN_NO_INDEX;
        best->several |= !first && !is_left_out(election->holdout, chunk, k);
        if (first || time > *latest || (time == *latest && hash > best->hash)) {
            *latest = time;
            best->hash = hash;
            *item = chunk->items[k];
        }
    }
    return QUERN_OK;
}

static quern_status choose_items(struct quern_holdout *holdout, const struct quern_scan *scan,
                                 quern_error *err)
{
    const uint32_t users = quern_ratings_describe(scan->ratings)->users;
    struct election election = {holdout, NULL};
    bool any = false;
    quern_status st;
    QUERN_TRY(QUERN_NEW(election.candidates, users, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(holdout->held_items, users, err));
    QUERN_TRY(QUERN_NEW(holdout->held_times, users, err));
    memset(holdout->held_items, 0xff, users * sizeof *holdout->held_items);
    QUERN_TRY(quern_scan_run(scan, "choosing the test set", elect, &election, err));
    for (uint32_t user = 0; user < users; user++) {
        any |= election.candidates[user].several;
        if (!election.candidates[user].several) holdout->held_items[user] = QUERN_NO_INDEX;
    }
    if (!any) st = cannot_split(scan, "no user has two items, so none can be left out", err);
done:
    quern_free(election.candidates);
    return st;
}

quern_status quern_holdout_choose(struct quern_holdout *holdout, const struct quern_scan *scan,
                                  const quern_split_options *options, const quern_id *const ids[2],
                                  quern_error *err)
{
    *holdout = (struct quern_holdout){
        .method = options->method, .first_time = quern_ratings_describe(scan->ratings)->first_time};
    for (unsigned side = 0; side < 2; side++) {
        const uint32_t count = quern_ratings_ids(scan->ratings, side)->count;
        const uint64_t salt = quern_random_stream(options->seed, side).state;
        QUERN_CHECK(QUERN_NEW_ALIGNED(holdout->hashes[side], count, err));
        for (uint32_t i = 0; i < count; i++)
            holdout->hashes[side][i] = quern_mix(quern_id_hash(ids[side][i]) + salt);
    }
    if (options->method == QUERN_SPLIT_LEAVE_ONE_OUT) return choose_items(holdout, scan, err);
    if (options->method != QUERN_SPLIT_RANDOM && !quern_ratings_describe(scan->ratings)->timed)
        return cannot_split(
            scan,
            "it has no times to split by; name the column that holds them, or split at random",
            err);
    if (options->method == QUERN_SPLIT_AT) return cut_at(holdout, scan, options->at, err);
    return choose_threshold(holdout, scan, options->fraction, err);
}

void quern_holdout_release(struct quern_holdout *holdout)
{
    quern_free(holdout->hashes[QUERN_USERS]);
    quern_free(holdout->hashes[QUERN_ITEMS]);
    quern_free(holdout->held_items);
    quern_free(holdout->held_times);
    *holdout = (struct quern_holdout){0};
}
