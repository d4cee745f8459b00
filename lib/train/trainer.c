#include "train/trainer.h"

#include "base/options.h"
#include "base/sizes.h"
#include "model/model.h"
#include "train/options.h"

#include <math.h>
#include <string.h>

static bool report_to_caller(const quern_progress *progress, void *user)
{
    const struct quern_trainer *trainer = user;
    quern_float_mode_restore(trainer->callers_mode);
    const bool go_on = trainer->given.progress(progress, trainer->given.user);
    quern_float_mode_enter();
    return go_on;
}

/* More could only wait, or fight over the same few rows. */
static uint64_t useful_threads(const quern_ratings_info *info, const quern_train_options *given)
{
    enum { RATINGS_PER_SAMPLER = 8192 };
    const quern_solver solver =
        given->solver || !given->from ? given->solver : given->from->spec.solver;
    if (given->purpose == QUERN_FOR_RATINGS || (solver && quern_solver_table(solver)->samples))
        return info->count / RATINGS_PER_SAMPLER + 1;
    return given->schedule == QUERN_SCHEDULE_STRATA ? info->item_blocks : info->user_blocks;
}

static quern_status match_earlier(struct quern_trainer *trainer, quern_side side, quern_error *err)
{
    struct quern_rows *rows = &trainer->problem.rows;
    const struct quern_ids *ids = quern_ratings_ids(trainer->problem.data.ratings, side);
    const struct quern_ids *earlier_ids = quern_model_ids(trainer->given.from, side);
    quern_model_rows earlier;
    QUERN_CHECK(quern_model_view(trainer->given.from, side, 0, earlier_ids->count, &earlier, err));
    QUERN_CHECK(QUERN_NEW(rows->carried[side], earlier_ids->count, err));
    QUERN_CHECK(QUERN_NEW(rows->ratings[side], (uint64_t)ids->count + earlier_ids->count, err));
    QUERN_CHECK(quern_ids_map(ids, earlier_ids, &rows->earlier[side], err));

    memset(rows->carried[side], !trainer->given.drop_absent, earlier_ids->count);
    for (uint32_t i = 0; i < ids->count; i++) {
        const uint32_t index = rows->earlier[side][i];
        rows->ratings[side][i] = trainer->problem.counts[side][i];
        if (index == QUERN_NO_INDEX) continue;
        rows->carried[side][index] = false;
        /* Not the sum: the new data may well include the old. */
        rows->ratings[side][i] = (uint32_t)quern_max(rows->ratings[side][i], earlier.counts[index]);
    }
    for (uint32_t i = 0; i < earlier_ids->count; i++)
        if (rows->carried[side][i]) rows->ratings[side][rows->count[side]++] = earlier.counts[i];
    return QUERN_OK;
}

quern_status quern_trainer_open(struct quern_trainer *trainer, const quern_ratings *data,
                                const quern_train_options *options, quern_error *err)
{
    quern_train_options *given = &trainer->given;
    /* New threads inherit the mode. */
    *trainer = (struct quern_trainer){.callers_mode = quern_float_mode_enter()};
    trainer->began = quern_seconds();
    quern_train_options_init(given, sizeof *given);
    QUERN_CHECK(quern_struct_load(given, sizeof *given, options, err));
    QUERN_CHECK(quern_check_ranges(given, err));
    if (given->from && quern_model_blend(given->from))
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s is a model for lists, which cannot be continued; fold new events "
                          "into it, or train afresh",
                          quern_file_name(given->from->file));
    trainer->deadline = given->time_budget > 0 ? trainer->began + given->time_budget : INFINITY;

    trainer->problem.info = quern_ratings_describe(data);
    trainer->valid = given->valid;
    trainer->problem.data =
        (struct quern_scan){.ratings = data,
                            .progress = given->progress ? report_to_caller : NULL,
                            .progress_user = trainer,
                            .drop_pages = given->drop_pages};
    QUERN_CHECK(quern_ratings_grid(data, &trainer->problem.grid, err));
    QUERN_CHECK(quern_workers_create(given->threads, useful_threads(trainer->problem.info, given),
                                     &trainer->problem.data.workers, err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        QUERN_CHECK(quern_ratings_counts(data, side, &trainer->problem.counts[side], err));
        trainer->problem.rows.count[side] = quern_id_count(trainer->problem.info, side);
        if (given->from) QUERN_CHECK(match_earlier(trainer, side, err));
    }
    return QUERN_OK;
}

void quern_warn(const struct quern_trainer *trainer, quern_warning_kind kind,
                const quern_ratings *data, const quern_error *text)
{
    const quern_warning warning = {sizeof warning, kind, text->message,
                                   data->unclamped ? data->unclamped : data};
    QUERN_CALL_BACK(trainer, trainer->given.on_warning, &warning);
}

struct quern_model_parts quern_trainer_parts(const struct quern_trainer *trainer,
                                             const quern_model_spec *spec,
                                             const struct quern_factors *factors)
{
    struct quern_model_parts parts = {.spec = spec,
                                      .factors = factors,
                                      .data = trainer->problem.data.ratings,
                                      .earlier = trainer->given.from,
                                      .workers = trainer->problem.data.workers,
                                      .progress = trainer->problem.data.progress,
                                      .progress_user = trainer->problem.data.progress_user};
    for (int side = 0; side < 2; side++) {
        parts.counts[side] =
            parts.earlier ? trainer->problem.rows.ratings[side] : trainer->problem.counts[side];
        parts.carried[side] = trainer->problem.rows.carried[side];
    }
    return parts;
}

void quern_trainer_close(struct quern_trainer *trainer)
{
    for (int side = 0; side < 2; side++) {
        quern_free(trainer->problem.rows.earlier[side]);
        quern_free(trainer->problem.rows.carried[side]);
        quern_free(trainer->problem.rows.ratings[side]);
    }
    quern_workers_free(trainer->problem.data.workers);
    quern_float_mode_restore(trainer->callers_mode);
}
