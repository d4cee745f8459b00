#include "train/checkpoint.h"

#include "base/sizes.h"
#include "model/model.h"
#include "ratings/scan.h"
#include "solvers/defaults.h"

#include <string.h>

/* The stored numbers, in order. formats/model.md lists them. */
enum {
    DONE,
    EPOCHS,
    LR,
    FINAL_LR,
    DECAY, /* counted from QUERN_DECAY_LINEAR */
    DAMPING,
    DEVIATION,
    SCHEDULE,
    BATCH_SIZE,
    KEEP_SEEN,
    FINGERPRINT_HIGH, /* from here on, absent in the first release's checkpoints */
    FINGERPRINT_LOW,
    KEEP_STRAYS,
    PENALTY_SHARE,
    STATE_COUNT /* the solver's own numbers follow */
};

static quern_status build(const struct quern_trainer *trainer, const struct quern_run *run,
                          uint32_t epoch, const double *state, size_t count, quern_model **out,
                          quern_error *err)
{
    const quern_model *from = trainer->given.from;
    quern_model_spec spec = run->spec;
    spec.epochs = epoch;
    if (from) spec.epochs += quern_model_describe(from)->spec->epochs - trainer->resumed_epochs;
    struct quern_model_parts parts = quern_trainer_parts(trainer, &spec, &run->factors);
    parts.keep_seen = run->settled.keep_seen;
    parts.posterior = run->posterior;
    parts.resume = state;
    parts.resume_count = count;
    return quern_model_build(&parts, out, err);
}

quern_status quern_run_model(const struct quern_trainer *trainer, const struct quern_run *run,
                             uint32_t epoch, quern_model **out, quern_error *err)
{
    return build(trainer, run, epoch, NULL, 0, out, err);
}

quern_status quern_checkpoint_save(const struct quern_trainer *trainer, const struct quern_run *run,
                                   quern_error *err)
{
    const quern_train_options *settled = &run->settled;
    const double common[STATE_COUNT] = {
        [DONE] = run->epochs,
        [EPOCHS] = settled->epochs,
        [LR] = settled->lr,
        [FINAL_LR] = settled->final_lr,
        [DECAY] = settled->decay ? settled->decay - QUERN_DECAY_LINEAR : 0,
        [DAMPING] = settled->damping,
        [DEVIATION] = settled->deviation,
        [SCHEDULE] = settled->schedule,
        [BATCH_SIZE] = settled->batch_size,
        [KEEP_SEEN] = settled->keep_seen,
        [FINGERPRINT_HIGH] = (uint32_t)(trainer->fingerprint >> 32),
        [FINGERPRINT_LOW] = (uint32_t)trainer->fingerprint,
        [KEEP_STRAYS] = settled->keep_strays,
        [PENALTY_SHARE] = settled->penalty_share};
    const struct quern_scan *data = &run->problem.data;
    const size_t count = STATE_COUNT + (run->solver->save ? run->solver->save(run, NULL) : 0);
    quern_model *model = NULL;
    double *state;
    quern_status st;
    QUERN_CHECK(QUERN_NEW(state, count, err));
    memcpy(state, common, sizeof common);
    if (run->solver->save) run->solver->save(run, state + STATE_COUNT);
    QUERN_TRY(build(trainer, run, run->epochs, state, count, &model, err));
    st = quern_file_save(quern_model_file(model), settled->checkpoint, data->progress,
                         data->progress_user, err);
done:
    quern_model_close(model);
    quern_free(state);
    return st;
}

quern_status quern_checkpoint_restore(const struct quern_trainer *trainer, struct quern_run *run,
                                      quern_error *err)
{
    const double *state;
    size_t count;
    run->epochs = trainer->resumed_epochs;
    if (run->epochs == 0 || !run->solver->restore) return QUERN_OK;
    QUERN_CHECK(quern_model_resume(trainer->given.from, &state, &count, err));
    const size_t common = quern_min(count, STATE_COUNT);
    return run->solver->restore(run, state + common, count - common, err);
}

static bool is_possible(const double *state, size_t count, const quern_model_spec *spec)
{
    if (count < FINGERPRINT_HIGH) return false;
    for (size_t i = 0; i < FINGERPRINT_HIGH; i++)
        if (!(state[i] >= 0)) return false;
    if (quern_solver_table(spec->solver)->takes_steps && (state[LR] == 0 || state[BATCH_SIZE] < 1))
        return false;
    if (count > PENALTY_SHARE && !(state[PENALTY_SHARE] >= 0 && state[PENALTY_SHARE] <= 1))
        return false;
    return state[DONE] >= 1 && state[DONE] <= spec->epochs && state[DONE] < state[EPOCHS] &&
           state[EPOCHS] <= INT32_MAX &&
           state[DECAY] <= QUERN_DECAY_CONSTANT - QUERN_DECAY_LINEAR &&
           state[SCHEDULE] <= QUERN_SCHEDULE_STRATA && state[BATCH_SIZE] <= QUERN_MAX_BATCH_SIZE;
}

quern_status quern_checkpoint_load(struct quern_trainer *trainer, quern_train_options *options,
                                   quern_error *err)
{
    const quern_model *from = trainer->given.from;
    const bool is_checkpoint = from && quern_model_describe(from)->is_checkpoint;
    if (is_checkpoint || options->checkpoint)
        QUERN_CHECK(quern_fingerprint(&trainer->problem.data, &trainer->fingerprint, err));
    if (!is_checkpoint) return QUERN_OK;
    const quern_model_spec *spec = quern_model_describe(from)->spec;
    const double *state;
    size_t count;
    QUERN_CHECK(quern_model_resume(from, &state, &count, err));
    if (!is_possible(state, count, spec))
        return QUERN_DAMAGED(quern_model_file(from), err, "its checkpoint state is impossible");
    const bool has_fingerprint = count >= STATE_COUNT;
    if (spec->ratings != trainer->problem.info->count ||
        (has_fingerprint && (state[FINGERPRINT_HIGH] != (uint32_t)(trainer->fingerprint >> 32) ||
                             state[FINGERPRINT_LOW] != (uint32_t)trainer->fingerprint))) {
        QUERN_WARN(trainer, QUERN_WARNING_OTHER_DATA, trainer->problem.data.ratings,
                   "%s is a checkpoint of other data than %s, so a new run starts from its factors",
                   quern_file_name(quern_model_file(from)), quern_problem_name(&trainer->problem));
        return QUERN_OK;
    }
    /* By another method, or with no epochs left to run, it is an earlier model like any other. */
    if ((options->loss && options->loss != spec->loss) ||
        (options->solver && options->solver != spec->solver) ||
        (options->epochs != QUERN_AUTO && options->epochs <= state[DONE]))
        return QUERN_OK;

    trainer->resumed_epochs = (uint32_t)state[DONE];
    quern_settle_integer(&options->epochs, (int32_t)state[EPOCHS]);
    quern_settle_real(&options->lr, state[LR]);
    quern_settle_real(&options->final_lr, state[FINAL_LR]);
    quern_settle_real(&options->damping, state[DAMPING]);
    quern_settle_real(&options->deviation, state[DEVIATION]);
    if (has_fingerprint) quern_settle_real(&options->penalty_share, state[PENALTY_SHARE]);
    quern_settle_integer(&options->bias_rounds, 0);
    if (options->batch_size == 0) options->batch_size = (uint32_t)state[BATCH_SIZE];
    if (options->decay == QUERN_DECAY_AUTO)
        options->decay = (quern_decay)(QUERN_DECAY_LINEAR + (int)state[DECAY]);
    options->schedule = (quern_schedule)state[SCHEDULE];
    options->keep_seen |= state[KEEP_SEEN] > 0;
    options->keep_strays |= has_fingerprint && state[KEEP_STRAYS] > 0;
    options->seed = spec->seed;
    return QUERN_OK;
}
