#include "training/watch.h"

#include "serving/blends.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

const char *training_metric_name(quern_loss loss)
{
    switch (loss) {
    case QUERN_LOSS_SQUARED: return "rmse";
    case QUERN_LOSS_ABSOLUTE: return "mae";
    case QUERN_LOSS_KL: return "kl";
    case QUERN_LOSS_LOGISTIC: return "log_loss";
    default: return quern_loss_ranks(loss) ? "ndcg" : "loss";
    }
}

double training_metric(quern_loss loss, double held_out_loss)
{
    return quern_loss_ranks(loss) ? 1 - held_out_loss : held_out_loss;
}

static cli_label describe_losses(quern_loss loss, double train, double valid)
{
    const char *metric = training_metric_name(loss);
    cli_label text = {"no time for any update"};
    if (!isnan(train))
        text = cli_format("train %s %#.5g", quern_loss_ranks(loss) ? "loss" : metric, train);
    if (isnan(valid)) return text;
    return cli_format("%s, valid %s %#.5g", text.text, metric, training_metric(loss, valid));
}

static double working_seconds(const quern_epoch *epoch)
{
    return epoch->decode + epoch->update + epoch->wait;
}

static const char *const log_columns[] = {
    "epoch", "seconds", "train_loss", "valid_loss", "updates_per_second",
    "open",  "decode",  "update",     "wait",       "evaluate",
    "save",  NULL};

static void put_loss(cli_writer *out, double loss)
{
    if (isnan(loss))
        cli_put_missing(out);
    else
        cli_put_fixed(out, loss, 6);
}

static void log_waiting_row(training_watch *watch)
{
    const quern_epoch *epoch = &watch->unlogged;
    cli_writer *log = watch->log;
    if (!log || epoch->epoch == 0) return;
    cli_put_unsigned(log, epoch->epoch);
    cli_put_fixed(log, epoch->seconds, 6);
    put_loss(log, epoch->train_loss);
    put_loss(log, epoch->valid_loss);
    cli_put_fixed(log, (double)epoch->updates / fmax(working_seconds(epoch), 1e-9), 0);
    const double phases[] = {watch->unlogged_open, epoch->decode,   epoch->update,
                             epoch->wait,          epoch->evaluate, epoch->save};
    for (size_t i = 0; i < sizeof phases / sizeof *phases; i++)
        cli_put_fixed(log, round(phases[i] * 1e6) / 1e6, 6);
    cli_row_end(log);
    watch->unlogged.epoch = 0;
    watch->unlogged_open = 0;
}

static bool show_progress(const quern_progress *progress, void *user)
{
    const training_watch *watch = user;
    if (watch->planned == 0 || progress->total == 0) return cli_show_progress(progress, watch->cli);
    const cli_label label =
        cli_format("epoch %" PRIu32 "/%" PRIu32, watch->epochs + 1, watch->planned);
    cli_bar(watch->cli, label.text,
            (watch->epochs + (double)progress->done / (double)progress->total) / watch->planned);
    return !cli_interrupted();
}

static void on_start(const quern_train_options *settled, void *user)
{
    training_watch *watch = user;
    if (watch->started) cli_note(watch->cli, "that step diverged, so starting again");
    if (!watch->started) training_warn_of_overruled(watch->cli, &watch->settled, settled);
    cli_note(watch->cli, "settings:%s", training_flags_of(settled, NULL).text);
    watch->started = true;
    watch->settled = *settled;
    watch->epochs = watch->planned = 0;
}

static void on_epoch(const quern_epoch *epoch, void *user)
{
    training_watch *watch = user;
    log_waiting_row(watch);
    watch->unlogged = *epoch;
    watch->unlogged.seconds += watch->open_seconds;
    if (watch->updates == 0) /* all that came before the first epoch */
        watch->unlogged_open =
            watch->unlogged.seconds - working_seconds(epoch) - epoch->evaluate - epoch->save;
    watch->epochs = epoch->epoch;
    watch->planned = epoch->epochs;
    watch->updates += epoch->updates;
    watch->update_seconds += working_seconds(epoch);
    if (epoch->save > 0) watch->checkpoint_epoch = epoch->epoch;
    if (epoch->updates > 0)
        cli_curve_add(isnan(epoch->valid_loss) ? epoch->train_loss : epoch->valid_loss);
    /* A sampler has hundreds of sweeps, which differ little. */
    const bool routine = watch->settled.solver == QUERN_SOLVER_GIBBS && epoch->epoch % 10 != 0 &&
                         epoch->epoch > 1 && epoch->epoch < epoch->epochs && epoch->save == 0;
    if (watch->hide_epochs || routine) return;
    cli_note(watch->cli, "epoch %" PRIu32 "/%" PRIu32 ": %.2f s, %s%s", epoch->epoch, epoch->epochs,
             watch->unlogged.seconds,
             describe_losses(watch->settled.loss, epoch->train_loss, epoch->valid_loss).text,
             epoch->save > 0 ? ", checkpoint saved" : "");
}

static void on_warning(const quern_warning *warning, void *user)
{
    (void)user;
    cli_warn("%s", warning->message);
}

void training_watch_begin(training_watch *watch, cli_context *cli)
{
    *watch =
        (training_watch){.cli = cli, .began = cli_seconds(), .result.size = sizeof watch->result};
}

quern_status training_watch_attach(training_watch *watch, quern_train_options *options,
                                   const char *log_path, quern_error *err)
{
    const double instant = 1e-6; /* a budget of 0 would mean none */
    options->progress = show_progress;
    options->on_start = on_start;
    options->on_epoch = on_epoch;
    options->on_warning = on_warning;
    options->user = watch;
    watch->settled = *options;
    watch->open_seconds = cli_seconds() - watch->began;
    if (options->time_budget > 0)
        options->time_budget = fmax(options->time_budget - watch->open_seconds, instant);
    return cli_log_open(log_path, log_columns, &watch->log, err);
}

static void tell_blend(const training_watch *watch)
{
    static const char *const held_out[] = {[QUERN_HOLD_OUT_TIME] = "the latest tenth of the events",
                                           [QUERN_HOLD_OUT_LAST] = "users' last events",
                                           [QUERN_HOLD_OUT_RANDOM] = "a random part of the pairs",
                                           [QUERN_HOLD_OUT_VALID] = "the validation data"};
    const quern_blend_info *blend = quern_model_blend(watch->model);
    const bool cut_short = watch->result.ending == QUERN_TRAIN_OUT_OF_TIME;
    char trending[32] = "";
    if (cut_short) cli_note(watch->cli, "the time budget cut the work short");
    cli_note(watch->cli, "kept: %s", serving_blend_parts(watch->model).text);
    if (!blend->hold_out)
        cli_note(watch->cli,
                 "too little %s to judge lists by, so the parts have their usual weights",
                 cut_short ? "time" : "data");
    if (isnan(blend->ndcg) || isnan(blend->popular_ndcg)) return;
    if (!isnan(blend->trending_ndcg))
        (void)snprintf(trending, sizeof trending, ", trending %.4f", blend->trending_ndcg);
    cli_note(watch->cli, "held-out NDCG@%d %.4f (popularity %.4f%s), in %s lists for %s",
             QUERN_BLEND_TOP, blend->ndcg, blend->popular_ndcg, trending,
             cli_count(blend->lists).text, held_out[blend->hold_out]);
}

quern_status training_watch_save(training_watch *watch, const char *path, quern_error *err)
{
    const cli_context *cli = watch->cli;
    const quern_model_info *info = quern_model_describe(watch->model);
    if (watch->log) CLI_CHECK(cli_writer_check(watch->log, err));
    CLI_CHECK(
        quern_file_save(quern_model_file(watch->model), path, cli_show_progress, watch->cli, err));
    const double seconds = cli_seconds() - watch->began;
    watch->unlogged.save += seconds - watch->unlogged.seconds;

    if (quern_model_blend(watch->model))
        tell_blend(watch);
    else if (watch->result.ending == QUERN_TRAIN_OUT_OF_TIME)
        cli_note(cli, "the time budget allowed %" PRIu32 " of %" PRId32 " epochs",
                 watch->result.epochs, watch->settled.epochs);
    if (watch->result.ending == QUERN_TRAIN_STOPPED_EARLY)
        cli_note(cli, "stopped early: no better in %" PRId32 " epochs", watch->settled.patience);
    if (watch->settled.valid && !quern_model_blend(watch->model))
        cli_note(
            cli, "kept epoch %" PRIu32 ": %s", watch->result.kept_epoch,
            describe_losses(watch->settled.loss, watch->result.train_loss, watch->result.valid_loss)
                .text);
    size_t bytes;
    (void)quern_file_bytes(quern_model_file(watch->model), &bytes);
    cli_note(cli, "wrote %s (%s users, %s items, %s) in %.2f s", path, cli_count(info->users).text,
             cli_count(info->items).text, cli_bytes(bytes).text, seconds);
    return QUERN_OK;
}

quern_status training_watch_end(training_watch *watch, quern_status status, quern_error *err)
{
    quern_model_close(watch->model);
    quern_model_close(watch->from);
    quern_ratings_close(watch->valid);
    quern_ratings_close(watch->data);
    log_waiting_row(watch);
    if (watch->log && status == QUERN_OK) status = cli_writer_flush(watch->log, err);
    cli_writer_free(watch->log);
    if (status != QUERN_ECANCELLED) return status;
    watch->cli->told_what_is_kept = true;
    if (watch->checkpoint_epoch == 0)
        return cli_fail(err, status, "interrupted: nothing was kept, and no model was written");
    return cli_fail(err, status,
                    "interrupted: epoch %" PRIu32 " is kept in %s; resume with --from that file",
                    watch->checkpoint_epoch, watch->settled.checkpoint);
}

void training_watch_record(const training_watch *watch)
{
    static const char *const endings[] = {"finished", "stopped early", "out of time"};
    cli_writer *out = watch->cli->out;
    if (quern_model_blend(watch->model)) {
        serving_record_blend(out, watch->model);
        cli_record_text(out, "ending", endings[watch->result.ending]);
        cli_record_real(out, "seconds", cli_seconds() - watch->began);
        return;
    }
    cli_record_text(out, "settings", training_flags_of(&watch->settled, NULL).text + 1);
    cli_record_text(out, "ending", endings[watch->result.ending]);
    cli_record_unsigned(out, "epochs", watch->result.epochs);
    cli_record_unsigned(out, "kept_epoch", watch->result.kept_epoch);
    cli_record_real(out, "train_loss", watch->result.train_loss);
    cli_record_real(out, "valid_loss", watch->result.valid_loss);
    cli_record_real(out, "updates_per_second",
                    (double)watch->updates / fmax(watch->update_seconds, 1e-9));
    cli_record_real(out, "seconds", cli_seconds() - watch->began);
}
