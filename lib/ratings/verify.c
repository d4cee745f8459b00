/* Checking that a ratings file holds what it says about itself. */
#include "ratings/reader.h"
#include "ratings/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct audit {
    const quern_ratings *ratings;
    struct quern_grid grid;
    struct quern_chunk chunk;
    struct quern_summary summary;
    uint32_t *counts[2];
    uint64_t repeats;
};

/* `after` is one more than the tile's last pair so far, or 0 at its start. */
static quern_status audit_chunk(struct audit *audit, uint64_t index, uint64_t *after,
                                quern_error *err)
{
    const struct quern_chunk *chunk = &audit->chunk;
    uint32_t *users = audit->counts[QUERN_USERS], *items = audit->counts[QUERN_ITEMS];
    uint64_t last = *after, repeats = 0;
    bool sorted = true;
    for (uint32_t k = 0; k < chunk->count; k++) {
        const uint32_t user = chunk->users[k], item = chunk->items[k];
        const uint64_t pair = ((uint64_t)user << 32 | item) + 1;
        sorted &= pair >= last;
        repeats += pair == last;
        last = pair;
        users[user] += users[user] != UINT32_MAX;
        items[item] += items[item] != UINT32_MAX;
    }
    if (!sorted)
        return QUERN_DAMAGED(audit->ratings->file, err,
                             "the ratings in chunk %" PRIu64 " are out of order", index);
    *after = last;
    audit->repeats += repeats;
    const struct quern_summary part = quern_summarize(chunk->values, chunk->times, chunk->count);
    quern_summary_add(&audit->summary, &part);
    return QUERN_OK;
}

static quern_status audit_tiles(struct audit *audit, quern_progress_fn progress, void *user,
                                quern_error *err)
{
    const quern_ratings *ratings = audit->ratings;
    const uint64_t *chunks = audit->grid.tile_chunks;
    for (uint64_t tile = 0; tile + 1 < ratings->tile_chunks->count; tile++) {
        uint64_t after = 0;
        for (uint64_t index = chunks[tile]; index < chunks[tile + 1]; index++) {
            QUERN_CHECK(
                quern_report(progress, user, "checking ratings", index, ratings->chunk_count, err));
            QUERN_CHECK(quern_chunk_decode(&audit->chunk, ratings, &audit->grid, tile, index, err));
            QUERN_CHECK(audit_chunk(audit, index, &after, err));
        }
    }
    return QUERN_OK;
}

/* The name of the first property that the ratings contradict, or NULL. */
static const char *false_property(const struct audit *audit)
{
    const quern_ratings_info *stated = &audit->ratings->info;
    const struct quern_summary *found = &audit->summary;
    /* Another writer may sum in another order. */
    const double tolerance = 1e-6 * fmax(fabs((double)found->min), fabs((double)found->max));
    if (stated->count != found->count) return "ratings";
    if (stated->repeats != audit->repeats) return "repeats";
    if (stated->min != found->min) return "min";
    if (stated->max != found->max) return "max";
    if (fabs(stated->mean - found->mean) > tolerance) return "mean";
    if (fabs(stated->deviation - quern_summary_deviation(found)) > tolerance) return "deviation";
    if (stated->first_time != found->first_time) return "first_time";
    if (stated->last_time != found->last_time) return "last_time";
    return NULL;
}

static quern_status compare_counts(const struct audit *audit, quern_side side, quern_error *err)
{
    const quern_ratings *ratings = audit->ratings;
    const uint32_t *stated;
    QUERN_CHECK(quern_ratings_counts(ratings, side, &stated, err));
    if (memcmp(stated, audit->counts[side], ratings->ids[side].count * sizeof *stated) == 0)
        return QUERN_OK;
    return QUERN_DAMAGED(ratings->file, err, "its counts by %s do not match its ratings",
                         quern_side_name(side));
}

static quern_status check_value_table(const quern_ratings *ratings, quern_error *err)
{
    float last = ratings->info.min;
    for (uint32_t code = 0; code < ratings->info.distinct_values; code++) {
        const float value = ratings->values[code];
        if (!(value >= last && value <= ratings->info.max))
            return QUERN_DAMAGED(ratings->file, err, "its table of values is out of order");
        last = value;
    }
    return QUERN_OK;
}

quern_status quern_ratings_verify_contents(const quern_ratings *ratings, quern_progress_fn progress,
                                           void *user, quern_error *err)
{
    struct audit audit = {.ratings = ratings};
    quern_status st;
    QUERN_TRY(check_value_table(ratings, err));
    for (int side = 0; side < 2; side++) {
        QUERN_TRY(quern_ids_verify(&ratings->ids[side], progress, user, err));
        QUERN_TRY(QUERN_NEW(audit.counts[side], ratings->ids[side].count, err));
    }
    QUERN_TRY(quern_ratings_grid(ratings, &audit.grid, err));
    QUERN_TRY(quern_chunk_init(&audit.chunk, ratings, true, err));
    QUERN_TRY(audit_tiles(&audit, progress, user, err));
    const char *property = false_property(&audit);
    if (property)
        QUERN_TRY(QUERN_DAMAGED(ratings->file, err, "its property '%s' does not match its ratings",
                                property));
    QUERN_TRY(compare_counts(&audit, QUERN_USERS, err));
    st = compare_counts(&audit, QUERN_ITEMS, err);
done:
    quern_chunk_release(&audit.chunk);
    quern_free(audit.counts[QUERN_USERS]);
    quern_free(audit.counts[QUERN_ITEMS]);
    return st;
}

quern_status quern_ratings_verify(const quern_ratings *ratings, quern_progress_fn progress,
                                  void *user, quern_error *err)
{
    QUERN_CHECK(quern_file_verify(ratings->file, progress, user, err));
    return quern_ratings_verify_contents(ratings, progress, user, err);
}
