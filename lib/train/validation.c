#include "train/validation.h"

#include "eval/probe.h"

#include <math.h>

struct total {
    double loss, count;
};

struct quern_validation {
    const struct quern_trainer *trainer;
    struct quern_probe *probe; /* for the losses that rank; the rest is for the others */

    struct quern_scan held;
    uint32_t *rows[2];    /* for each id of `valid`, its row or QUERN_NO_INDEX */
    struct total *totals; /* per chunk, so that their sum has one order */
    uint64_t chunks;

    const struct quern_sgd_kernels *kernels;
    struct quern_sgd_model model;
    float least, most;
};

/* The factors would not enter the loss, so the first epoch would be kept as the best. */
static quern_status refuse_strangers(quern_side side, quern_error *err)
{
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "the validation data has no %s that training has; check the order of the "
                      "columns and the spelling of the ids",
                      quern_side_name(side));
}

/* Ids that the data lacks may still have the rows that follow its own. */
static quern_status match_rows(struct quern_validation *validation, const struct quern_rows *rows,
                               quern_side side, quern_error *err)
{
    const struct quern_trainer *trainer = validation->trainer;
    const struct quern_ids *ids = quern_ratings_ids(validation->held.ratings, side);
    const struct quern_ids *own = quern_ratings_ids(trainer->problem.data.ratings, side);
    QUERN_CHECK(quern_ids_map(ids, own, &validation->rows[side], err));
    for (uint32_t row = own->count, earlier = 0; row < rows->count[side]; earlier++) {
        if (!rows->carried[side][earlier]) continue;
        quern_id id;
        uint32_t index;
        QUERN_CHECK(quern_model_id(trainer->given.from, side, earlier, &id, err));
        QUERN_CHECK(quern_ids_find(ids, id, &index, err));
        if (index != QUERN_NO_INDEX) validation->rows[side][index] = row;
        row++;
    }
    for (uint32_t i = 0; i < ids->count; i++)
        if (validation->rows[side][i] != QUERN_NO_INDEX) return QUERN_OK;
    return refuse_strangers(side, err);
}

static quern_status prepare_values(struct quern_validation *validation, const quern_ratings *valid,
                                   quern_error *err)
{
    const enum quern_isa isa = quern_isa_select();
    validation->kernels = QUERN_KERNELS_FOR(isa, quern_sgd);
    if (valid) {
        validation->held.ratings = valid;
        QUERN_CHECK(match_rows(validation, &validation->trainer->problem.rows, QUERN_USERS, err));
        QUERN_CHECK(match_rows(validation, &validation->trainer->problem.rows, QUERN_ITEMS, err));
    }
    validation->chunks = validation->held.ratings->chunk_count;
    return QUERN_NEW(validation->totals, validation->chunks, err);
}

static quern_status prepare_probe(struct quern_validation *validation, const quern_ratings *valid,
                                  const struct quern_sample *sample, quern_error *err)
{
    const struct quern_trainer *trainer = validation->trainer;
    struct quern_model_parts parts = quern_trainer_parts(trainer, NULL, NULL);
    parts.sample = *sample;
    /* The data's own pairs are left out in any case. */
    parts.keep_seen = parts.earlier && quern_model_describe(parts.earlier)->has_seen;
    QUERN_CHECK(quern_probe_create(&parts, valid, trainer->given.seed, &validation->probe, err));
    return quern_probe_knows_users(validation->probe) ? QUERN_OK
                                                      : refuse_strangers(QUERN_USERS, err);
}

quern_status quern_validation_create(const struct quern_trainer *trainer, quern_loss loss,
                                     const quern_ratings *valid, const struct quern_sample *sample,
                                     struct quern_validation **out, quern_error *err)
{
    struct quern_validation *validation;
    *out = NULL;
    QUERN_CHECK(QUERN_NEW(validation, 1, err));
    validation->trainer = trainer;
    validation->held = trainer->problem.data;
    validation->held.sample = *sample;
    validation->held.sample.only = true;
    quern_status st = quern_loss_ranks(loss) ? prepare_probe(validation, valid, sample, err)
                                             : prepare_values(validation, valid, err);
    if (st == QUERN_OK)
        *out = validation;
    else
        quern_validation_free(validation);
    return st;
}

void quern_validation_free(struct quern_validation *validation)
{
    if (!validation) return;
    quern_probe_free(validation->probe);
    quern_free(validation->rows[QUERN_USERS]);
    quern_free(validation->rows[QUERN_ITEMS]);
    quern_free(validation->totals);
    quern_free(validation);
}

static double loss_of(const struct quern_validation *validation, float score, float value)
{
    float slope;
    if (score < validation->least) score = validation->least;
    if (score > validation->most) score = validation->most;
    return quern_sgd_loss(&validation->model, score, value, &slope);
}

/* Turns the chunk's ids into rows. Returns the loss of the ratings that lack one, and drops them.
 */
static double take_unknown(const struct quern_validation *validation, struct quern_chunk *chunk)
{
    const struct quern_sgd_model *model = &validation->model;
    uint32_t kept = 0;
    double loss = 0;
    for (uint32_t k = 0; k < chunk->count; k++) {
        const uint32_t user = validation->rows[QUERN_USERS][chunk->users[k]];
        const uint32_t item = validation->rows[QUERN_ITEMS][chunk->items[k]];
        if (user != QUERN_NO_INDEX && item != QUERN_NO_INDEX) {
            chunk->users[kept] = user;
            chunk->items[kept] = item;
            chunk->values[kept++] = chunk->values[k];
            continue;
        }
        float score = (float)validation->trainer->problem.units.data_mean;
        if (user != QUERN_NO_INDEX) score += model->biases[QUERN_USERS][user];
        if (item != QUERN_NO_INDEX) score += model->biases[QUERN_ITEMS][item];
        loss += loss_of(validation, score, chunk->values[k]);
    }
    chunk->count = kept;
    return loss;
}

static quern_status add_chunk(void *context, const struct quern_chunk *decoded, uint64_t index,
                              unsigned worker, quern_error *err)
{
    enum { PIECE = 512 };
    (void)worker, (void)err;
    const struct quern_validation *validation = context;
    struct quern_chunk known = *decoded, *chunk = &known;
    double loss = validation->rows[QUERN_USERS] ? take_unknown(validation, chunk) : 0;
    for (uint32_t first = 0; first < chunk->count; first += PIECE) {
        float scores[PIECE + 16];
        const struct quern_sgd_ratings piece = {
            .count = chunk->count - first < PIECE ? chunk->count - first : PIECE,
            .users = chunk->users + first,
            .items = chunk->items + first};
        validation->kernels->score(&validation->model, &piece, scores);
        for (uint32_t k = 0; k < piece.count; k++)
            loss += loss_of(validation, scores[k], chunk->values[first + k]);
    }
    validation->totals[index] = (struct total){loss, decoded->count};
    return QUERN_OK;
}

quern_status quern_validation_loss(struct quern_validation *validation, const struct quern_run *run,
                                   const struct quern_factors *factors, double *loss,
                                   quern_error *err)
{
    const quern_model_spec *spec = &run->spec;
    if (validation->probe) {
        double ndcg;
        QUERN_CHECK(quern_probe_ndcg(validation->probe, spec, factors, &ndcg, err));
        *loss = 1 - ndcg;
        return QUERN_OK;
    }
    validation->model = quern_kernel_model(run, factors);
    validation->least = spec->clip ? (float)spec->min : -INFINITY;
    validation->most = spec->clip ? (float)spec->max : INFINITY;
    QUERN_CHECK(quern_scan_run(&validation->held, "validating", add_chunk, validation, err));
    struct total total = {0, 0};
    for (uint64_t i = 0; i < validation->chunks; i++) {
        total.loss += validation->totals[i].loss;
        total.count += validation->totals[i].count;
    }
    *loss = total.count > 0
                ? quern_reported_loss(&run->problem.units, spec->loss, total.loss / total.count)
                : NAN;
    return QUERN_OK;
}
