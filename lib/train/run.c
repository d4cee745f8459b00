#include "train/run.h"

#include "base/sizes.h"
#include "train/options.h"
#include "train/start.h"
#include "train/validation.h"

#include <inttypes.h>
#include <math.h>

struct count_pass {
    uint32_t *counts;
    quern_side side;
};

static quern_status count_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                                unsigned worker, quern_error *err)
{
    (void)index, (void)worker, (void)err;
    const struct count_pass *pass = context;
    const uint32_t *ids = pass->side == QUERN_USERS ? chunk->users : chunk->items;
    for (uint32_t k = 0; k < chunk->count; k++)
        pass->counts[ids[k]]++;
    return QUERN_OK;
}

/* BPR starts from the items' popularity and draws negatives by it, so the file's own counts would
 * tell it which items the held-out ratings have. */
static quern_status narrow_counts(struct quern_run *run, quern_error *err)
{
    struct quern_scan scan = run->trainer->data;
    scan.sample = run->sample;
    run->narrowed = *run->trainer;
    run->narrowed_info = *run->trainer->info;
    run->narrowed.info = &run->narrowed_info;
    for (scan.side = QUERN_USERS; scan.side <= QUERN_ITEMS; scan.side++) {
        uint32_t **counts = &run->narrowed_counts[scan.side];
        QUERN_CHECK(QUERN_NEW(*counts, quern_id_count(run->narrowed.info, scan.side), err));
        struct count_pass pass = {*counts, scan.side};
        QUERN_CHECK(quern_scan_run(&scan, "counting ratings", count_chunk, &pass, err));
        run->narrowed.counts[scan.side] = *counts;
    }
    uint64_t total = 0;
    for (uint32_t item = 0; item < run->narrowed_info.items; item++)
        total += run->narrowed_counts[QUERN_ITEMS][item];
    run->narrowed_info.count = quern_max(total, 1);
    run->trainer = &run->narrowed;
    return QUERN_OK;
}

quern_status quern_run_init(struct quern_run *run, const struct quern_trainer *trainer,
                            const quern_train_options *settled, const struct quern_sample *sample,
                            quern_error *err)
{
    *run = (struct quern_run){.trainer = trainer,
                              .settled = *settled,
                              .spec = quern_train_spec(trainer, settled),
                              .sample = *sample,
                              .deadline = INFINITY};
    const uint32_t rank = run->spec.rank, *rows = trainer->rows.count;
    QUERN_CHECK(quern_require_memory(quern_mul(2, quern_factors_bytes(rank, rows)),
                                     "training a model of this rank", err));
    QUERN_CHECK(quern_factors_alloc(&run->factors, rank, rows, err));
    if (sample->folds > 0 && settled->loss == QUERN_LOSS_BPR) QUERN_CHECK(narrow_counts(run, err));
    QUERN_CHECK(quern_start_factors(run->trainer, settled, sample, &run->factors, err));
    if (settled->solver == QUERN_SOLVER_ALS)
        return quern_als_create(trainer->data.ratings, &run->sample, &run->spec,
                                trainer->data.workers, &run->als, err);
    return quern_sgd_create(run->trainer, &run->settled, &run->sample, &run->factors, &run->sgd,
                            err);
}

void quern_run_end(struct quern_run *run)
{
    quern_sgd_free(run->sgd);
    quern_als_free(run->als);
    run->sgd = NULL;
    run->als = NULL;
}

void quern_run_release(struct quern_run *run)
{
    quern_run_end(run);
    quern_factors_release(&run->factors);
    quern_free(run->narrowed_counts[QUERN_USERS]);
    quern_free(run->narrowed_counts[QUERN_ITEMS]);
}

static double step_at(const quern_train_options *settled, uint32_t epoch, uint32_t planned)
{
    if (settled->decay == QUERN_DECAY_CONSTANT || epoch == 1) return settled->lr;
    const double along = (epoch - 1.0) / (planned - 1.0);
    if (settled->decay == QUERN_DECAY_EXPONENTIAL)
        return settled->lr * pow(settled->final_lr / settled->lr, along);
    return settled->lr + (settled->final_lr - settled->lr) * along;
}

/* The first sweep always finishes, since only then are the factors of any use. */
static bool sweep_may_go_on(const quern_progress *progress, void *user)
{
    const struct quern_run *run = user;
    const struct quern_scan *data = &run->trainer->data;
    if (run->epochs > 1 && quern_seconds() >= run->deadline) return false;
    return !data->progress || data->progress(progress, data->progress_user);
}

static quern_status sweep(struct quern_run *run, quern_epoch *report, quern_error *err)
{
    const double began = quern_seconds();
    quern_status st =
        quern_als_sweep(run->als, &run->factors, sweep_may_go_on, run, &report->train_loss, err);
    report->update = quern_seconds() - began;
    if (st == QUERN_OK) report->updates = run->trainer->info->count;
    const bool out_of_time = run->epochs > 1 && began + report->update >= run->deadline;
    if (st != QUERN_ECANCELLED || !out_of_time) return st;
    report->train_loss = 0;
    return QUERN_OK;
}

quern_status quern_run_epoch(struct quern_run *run, uint32_t planned, quern_epoch *report,
                             quern_error *err)
{
    /* Predicting the mean costs about 1, so no run recovers from this. */
    const double hopeless_loss = run->sgd ? 1000 : INFINITY;
    *report = (quern_epoch){
        .size = sizeof *report, .epoch = ++run->epochs, .epochs = planned, .valid_loss = NAN};
    const double lr = step_at(&run->settled, run->epochs, planned);
    QUERN_CHECK(run->sgd ? quern_sgd_epoch(run->sgd, lr, run->deadline, report, err)
                         : sweep(run, report, err));
    if (!(report->train_loss < hopeless_loss))
        return QUERN_FAIL(err, QUERN_EDIVERGED, "training on %s diverged in epoch %" PRIu32 ": %s",
                          quern_file_name(quern_ratings_file(run->trainer->data.ratings)),
                          run->epochs,
                          run->sgd ? "use a smaller step (--lr), or leave it to be chosen"
                                   : "use a larger penalty (--l2)");
    report->train_loss = report->updates == 0 ? NAN
                                              : quern_reported_loss(run->trainer, run->spec.loss,
                                                                    report->train_loss);
    return QUERN_OK;
}
