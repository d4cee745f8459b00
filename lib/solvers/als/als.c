/* Alternating least squares: a half sweep over the users, then one over the items. */
#include "solvers/als/als.h"

#include "base/sizes.h"
#include "solvers/half_sweep.h"

/* The other side is about to move, so a row need not converge. */
enum { STEPS = 3 };

struct quern_als {
    struct quern_csr_request ratings;
    const quern_model_spec *spec;
    struct quern_workers *workers;
};

quern_status quern_als_create(const quern_ratings *data, const struct quern_sample *sample,
                              const quern_model_spec *spec, struct quern_workers *workers,
                              struct quern_als **out, quern_error *err)
{
    *out = NULL;
    if (spec->loss != QUERN_LOSS_SQUARED && spec->loss != QUERN_LOSS_CONFIDENCE)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "ALS fits only the squared and confidence losses; use the SGD solver");
    if (spec->loss == QUERN_LOSS_CONFIDENCE &&
        (spec->biases || spec->mean != 0 || spec->scale != 1))
        return QUERN_FAIL(err, QUERN_EINVAL, "the confidence loss has no mean, scale or biases");
    QUERN_CHECK(QUERN_NEW(*out, 1, err));
    **out = (struct quern_als){.ratings.data = data, .spec = spec, .workers = workers};
    if (sample) (*out)->ratings.sample = *sample;
    return QUERN_OK;
}

void quern_als_free(struct quern_als *als)
{
    quern_free(als);
}

quern_status quern_als_sweep(struct quern_als *als, struct quern_factors *factors,
                             quern_progress_fn progress, void *user, double *loss, quern_error *err)
{
    struct quern_half_sweep sweep = {
        .ratings = als->ratings, .spec = als->spec, .factors = factors, .steps = STEPS};
    struct quern_swept swept;
    sweep.ratings.progress = progress;
    sweep.ratings.progress_user = user;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        sweep.ratings.side = side;
        sweep.phase = side == QUERN_USERS ? "solving for users" : "solving for items";
        QUERN_CHECK(quern_half_sweep(&sweep, als->workers, &swept, err));
    }
    *loss = swept.loss / (double)quern_max(swept.ratings, 1);
    return QUERN_OK;
}
