/* Settings for implicit ALS, from the data. */
#include "mf/als.h"

#include <math.h>

quern_status quern_als_choose(const quern_ratings *data, uint64_t seed,
                              struct quern_workers *workers, quern_progress_fn progress, void *user,
                              struct quern_als_defaults *out, quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(data);
    (void)seed, (void)workers, (void)progress, (void)user, (void)err;
    *out = (struct quern_als_defaults){.rank = 32,
                                       .epochs = 10,
                                       .confidence = 2 / log2(2 + fabs(info->mean)),
                                       .shrink = 20,
                                       .deviation = 0.02};
    return QUERN_OK;
}
