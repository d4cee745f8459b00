/* Settings for implicit ALS, from the data's statistics. The constants were fitted by held-out
 * NDCG@10 on six public sets of films, jokes and music, of densities from 0.06% to over 10%. */
#include "solvers/als/als.h"

#include "base/sizes.h"
#include "solvers/row_solver.h"

#include <math.h>

enum { RANK = 64, EPOCHS = 12, SAMPLED_RATINGS = 1 << 20 };

/* The mean confidence that a rating adds, for each unit of the setting. Ids are stored in the order
 * of their hashes, so the first ratings are a fair sample. */
static quern_status mean_strength(const quern_ratings *data, double *mean, quern_error *err)
{
    quern_ratings_cursor *cursor = NULL;
    quern_ratings_batch batch = {.count = 1};
    double sum = 0, count = 0;
    quern_status st;
    QUERN_TRY(quern_ratings_cursor_create(data, &cursor, err));
    while (batch.count > 0 && count < SAMPLED_RATINGS) {
        QUERN_TRY(quern_ratings_cursor_next(cursor, &batch, err));
        for (size_t i = 0; i < batch.count; i++)
            sum += quern_strength(batch.values[i]);
        count += (double)batch.count;
    }
    *mean = sum > 0 ? sum / count : 1;
done:
    quern_ratings_cursor_free(cursor);
    return st;
}

quern_status quern_als_choose(const quern_ratings *data, struct quern_als_defaults *out,
                              quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(data);
    double count = (double)info->count, users = info->users, items = info->items, strength;
    QUERN_CHECK(mean_strength(data, &strength, err));

    /* The sparser the data, the more a pair that was seen must weigh against those that were not.
     */
    double extra = fmin(fmax(0.5 * sqrt(users * items / count), 2), 10), weight = 1 + extra;
    /* The penalties are a threshold on singular values. This is how large chance alone makes them,
     * once rows and columns are scaled by their counts. */
    double noise = sqrt(users / count) + sqrt(items / count);
    *out = (struct quern_als_defaults){
        .rank = (uint32_t)quern_min(RANK, quern_min(info->users, info->items)),
        .epochs = EPOCHS,
        .confidence = extra / strength,
        .l2 = 0.07 * noise * weight,
        .shrink = fmin(4, sqrt(count) / 30) * weight, /* which would erase a tiny set */
        .deviation = 0.05};
    return QUERN_OK;
}
