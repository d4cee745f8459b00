#include "mf/train/holdout.h"

#include "mf/probe.h"
#include "mf/train/sgd.h"

#include <math.h>
#include <string.h>

struct block_total {
    double loss, count;
};

struct quern_holdout {
    const struct quern_trainer *trainer;
    struct quern_probe *probe; /* for the losses that rank; the rest is for the others */

    const struct quern_scanner *ratings;
    struct quern_scanner valid;
    struct quern_sample sample;
    uint32_t *rows[2]; /* for each id of `valid`, its row or QUERN_NO_INDEX */
    struct block_total *totals;

    const struct quern_sgd_kernels *kernels;
    struct quern_sgd_model model;
    float least, most;
};

/* Ids that the data lacks may still have the rows that follow its own. */
static quern_status match_rows(struct quern_holdout *holdout, const struct quern_rows *rows,
                               quern_side side, quern_error *err)
{
    const struct quern_trainer *trainer = holdout->trainer;
    const struct quern_ids *ids = quern_ratings_ids(holdout->valid.ratings, side);
    const struct quern_ids *own = quern_ratings_ids(trainer->data.ratings, side);
    QUERN_CHECK(QUERN_NEW(holdout->rows[side], ids->count, err));
    QUERN_CHECK(quern_ids_match(ids, own, holdout->rows[side], err));
    for (uint32_t row = own->count, earlier = 0; row < rows->count[side]; earlier++) {
        if (!rows->carried[side][earlier]) continue;
        quern_id id;
        uint32_t index;
        QUERN_CHECK(quern_model_id(trainer->given.from, side, earlier, &id, err));
        QUERN_CHECK(quern_ids_find(ids, id, &index, err));
        if (index != QUERN_NO_INDEX) holdout->rows[side][index] = row;
        row++;
    }
    return QUERN_OK;
}

static quern_status prepare_values(struct quern_holdout *holdout, const quern_ratings *valid,
                                   quern_error *err)
{
    const struct quern_scanner *data = &holdout->trainer->data;
    const enum quern_isa isa = quern_isa_select();
    holdout->kernels = QUERN_KERNELS_FOR(isa, quern_sgd);
    holdout->ratings = valid ? &holdout->valid : data;
    if (valid) {
        QUERN_CHECK(quern_scanner_init(&holdout->valid, valid, data->workers, err));
        holdout->valid.progress = data->progress;
        holdout->valid.user = data->user;
        QUERN_CHECK(match_rows(holdout, &holdout->trainer->rows, QUERN_USERS, err));
        QUERN_CHECK(match_rows(holdout, &holdout->trainer->rows, QUERN_ITEMS, err));
    }
    return QUERN_NEW(holdout->totals, holdout->ratings->info->user_blocks, err);
}

quern_status quern_holdout_create(const struct quern_trainer *trainer, quern_loss loss,
                                  const quern_ratings *valid, const struct quern_sample *sample,
                                  struct quern_holdout **out, quern_error *err)
{
    struct quern_holdout *holdout;
    *out = NULL;
    QUERN_CHECK(QUERN_NEW(holdout, 1, err));
    holdout->trainer = trainer;
    holdout->sample = *sample;
    holdout->sample.only = true;
    quern_status st =
        quern_loss_ranks(loss)
            ? quern_probe_create(trainer->data.ratings, sample, valid, trainer->given.seed,
                                 trainer->data.workers, &holdout->probe, err)
            : prepare_values(holdout, valid, err);
    if (st == QUERN_OK)
        *out = holdout;
    else
        quern_holdout_free(holdout);
    return st;
}

void quern_holdout_free(struct quern_holdout *holdout)
{
    if (!holdout) return;
    quern_probe_free(holdout->probe);
    quern_scanner_release(&holdout->valid);
    quern_free(holdout->rows[QUERN_USERS]);
    quern_free(holdout->rows[QUERN_ITEMS]);
    quern_free(holdout->totals);
    quern_free(holdout);
}

static double loss_of(const struct quern_holdout *holdout, float score, float value)
{
    float slope;
    if (score < holdout->least) score = holdout->least;
    if (score > holdout->most) score = holdout->most;
    return quern_sgd_loss(&holdout->model, score, value, &slope);
}

/* Turns the chunk's ids into rows. Returns the loss of the ratings that lack one, and drops them.
 */
static double take_unknown(const struct quern_holdout *holdout, struct quern_chunk *chunk)
{
    const struct quern_sgd_model *model = &holdout->model;
    uint32_t kept = 0;
    double loss = 0;
    for (uint32_t k = 0; k < chunk->count; k++) {
        const uint32_t user = holdout->rows[QUERN_USERS][chunk->users[k]];
        const uint32_t item = holdout->rows[QUERN_ITEMS][chunk->items[k]];
        if (user != QUERN_NO_INDEX && item != QUERN_NO_INDEX) {
            chunk->users[kept] = user;
            chunk->items[kept] = item;
            chunk->values[kept++] = chunk->values[k];
            continue;
        }
        float score = model->mean;
        if (user != QUERN_NO_INDEX) score += model->biases[QUERN_USERS][user];
        if (item != QUERN_NO_INDEX) score += model->biases[QUERN_ITEMS][item];
        loss += loss_of(holdout, score, chunk->values[k]);
    }
    chunk->count = kept;
    return loss;
}

static void add_chunk(void *context, uint32_t block, unsigned worker, struct quern_chunk *chunk)
{
    enum { PIECE = 512 };
    (void)worker;
    const struct quern_holdout *holdout = context;
    holdout->totals[block].count += chunk->count;
    double loss = holdout->rows[QUERN_USERS] ? take_unknown(holdout, chunk) : 0;
    for (uint32_t first = 0; first < chunk->count; first += PIECE) {
        float scores[PIECE + 16];
        const struct quern_sgd_ratings piece = {
            .count = chunk->count - first < PIECE ? chunk->count - first : PIECE,
            .users = chunk->users + first,
            .items = chunk->items + first};
        holdout->kernels->score(&holdout->model, &piece, scores);
        for (uint32_t k = 0; k < piece.count; k++)
            loss += loss_of(holdout, scores[k], chunk->values[first + k]);
    }
    holdout->totals[block].loss += loss;
}

quern_status quern_holdout_loss(struct quern_holdout *holdout, const quern_train_options *settled,
                                const struct quern_factors *factors, double *loss, quern_error *err)
{
    const struct quern_trainer *trainer = holdout->trainer;
    if (holdout->probe) {
        double ndcg;
        QUERN_CHECK(quern_probe_ndcg(holdout->probe, factors, &ndcg, err));
        *loss = 1 - ndcg;
        return QUERN_OK;
    }
    holdout->model = quern_sgd_model_of(trainer, settled, factors);
    holdout->least = settled->clip ? (float)trainer->units.min : -INFINITY;
    holdout->most = settled->clip ? (float)trainer->units.max : INFINITY;
    const uint32_t blocks = holdout->ratings->info->user_blocks;
    memset(holdout->totals, 0, blocks * sizeof *holdout->totals);
    const struct quern_pass scan = {
        .phase = "validating", .sample = holdout->sample, .visit = add_chunk, .context = holdout};
    QUERN_CHECK(quern_scanner_run(holdout->ratings, &scan, err));
    struct block_total total = {0, 0};
    for (uint32_t b = 0; b < blocks; b++) {
        total.loss += holdout->totals[b].loss;
        total.count += holdout->totals[b].count;
    }
    *loss = total.count > 0 ? quern_reported_loss(trainer, settled->loss, total.loss / total.count)
                            : NAN;
    return QUERN_OK;
}

double quern_reported_loss(const struct quern_trainer *trainer, quern_loss loss, double mean)
{
    return trainer->units.scale * (loss == QUERN_LOSS_SQUARED ? sqrt(2 * mean) : mean);
}
