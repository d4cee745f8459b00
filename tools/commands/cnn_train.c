/* quern cnn train: fits a network to a batch by Newton's method, SGD or Adam. */
#include "cnn/files.h"
#include "commands/commands.h"
#include "input/stored.h"

#include <quern/network_train.h>

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

struct settings {
    const char *data, *config, *from, *output, *valid, *log;
    quern_precision precision;
    bool raw_pixels;
    quern_network_train_options train;
};

/* One run of the command. */
struct job {
    cli_context *cli;
    quern_network *network;
    quern_images *images, *valid;
    cli_writer *log;
};

static const cli_choice optimizers[] = {{"newton", QUERN_OPTIMIZER_NEWTON},
                                        {"sgd", QUERN_OPTIMIZER_SGD},
                                        {"adam", QUERN_OPTIMIZER_ADAM},
                                        {0}};

static const cli_argument operands[] = {{"DATA.qrn", CLI_INPUT, CLI_FIELD(struct settings, data),
                                         .help = "images with labels or targets"},
                                        {0}};

#define TRAIN(member) CLI_FIELD(struct settings, train.member)

static const cli_argument options[] = {
    {"output", CLI_OUTPUT, CLI_FIELD(struct settings, output), "NET.qrn", "the network to write",
     .letter = 'o', .required = true},
    {"net", CLI_INPUT, CLI_FIELD(struct settings, config), "NET.config",
     "start a new network with these layers"},
    {"from", CLI_INPUT, CLI_FIELD(struct settings, from), "NET.qrn",
     "continue from this network or checkpoint", .replaceable = true},
    {"optimizer", CLI_CHOICE, TRAIN(optimizer), .choices = optimizers,
     .help = "the method (default: that of --from, or newton)"},
    {"loss", CLI_CHOICE, TRAIN(loss), .choices = cnn_losses,
     .help = "the loss (default: squared for newton, otherwise cross-entropy)"},
    {"iterations", CLI_INTEGER, TRAIN(iterations), "N",
     "Newton steps to take (default: what remains of --from's run, or 100)", .min = 1},
    {"epochs", CLI_INTEGER, TRAIN(iterations), "N",
     "the same for sgd and adam: passes over the data (default: 10)", .min = 1},
    {"c", CLI_REAL, TRAIN(c), "C",
     "penalize by |weights|^2 / (2 C images) (default: 0.01 for newton, otherwise no penalty)",
     .above_min = true},
    {"limit", CLI_INTEGER, TRAIN(limit), "N",
     "train on only the first N images; --valid is used whole", .min = 1},
    {"valid", CLI_INPUT, CLI_FIELD(struct settings, valid), "DATA.qrn",
     "keep the weights that do best on these images"},
    {"precision", CLI_CHOICE, CLI_FIELD(struct settings, precision), .choices = cnn_precisions,
     .help = "the type that a new network computes in (default: f32)", .needs = "net"},
    {"raw-pixels", CLI_FLAG, CLI_FIELD(struct settings, raw_pixels),
     .help = "let a new network take pixels as they are, not scaled and centred", .needs = "net"},
    {"restart", CLI_FLAG, TRAIN(restart),
     .help = "take the weights of --from, but start the optimizer afresh", .needs = "from"},
    {"log", CLI_OUTPUT, CLI_FIELD(struct settings, log), "FILE.csv",
     "write each iteration's figures"},
    {"checkpoint", CLI_OUTPUT, TRAIN(checkpoint), "FILE.qrn",
     "save the run between iterations, for --from"},
    {"checkpoint-every", CLI_REAL, TRAIN(checkpoint_seconds), "SECONDS",
     "the least time between two checkpoints (default: 60)", .needs = "checkpoint"},
    {0}};

#define FIELD(member) CLI_FIELD(quern_network_train_options, member)

static const cli_argument newton_options[] = {
    {"sample-size", CLI_INTEGER, FIELD(sample_size), "N",
     "images in the Gauss-Newton matrix (default: 5%)", .min = 1},
    {"cg-tolerance", CLI_REAL, FIELD(cg_tolerance), "X",
     "end CG at this residual over the gradient's norm (default: 0.1)", .max = 1,
     .below_max = true},
    {"cg-steps", CLI_INTEGER, FIELD(cg_steps), "N", "or after so many steps (default: 250)",
     .min = 1},
    {"damping", CLI_REAL, FIELD(damping), "X",
     "Levenberg-Marquardt's lambda at the start; a continued run keeps its own (default: 1)"},
    {"damping-drop", CLI_REAL, FIELD(damping_drop), "X",
     "its factor after a good step (default: 2/3)", .above_min = true, .max = 1},
    {"damping-boost", CLI_REAL, FIELD(damping_boost), "X",
     "its factor after a poor step (default: 3/2)", .min = 1},
    {"sufficient-decrease", CLI_REAL, FIELD(sufficient_decrease), "X",
     "the share of the slope that a step must achieve (default: 0.0001)", .above_min = true,
     .max = 1, .below_max = true},
    {"products", CLI_CHOICE, FIELD(products), .choices = cnn_products,
     .help = "what CG keeps of each sample (default: auto, the fastest within --memory)"},
    {"memory", CLI_SIZE, FIELD(memory), "SIZE", "the budget for that (default: 1G)", .min = 1},
    {0}};

static const cli_argument gradient_options[] = {
    {"batch-size", CLI_INTEGER, FIELD(batch_size), "N", "images in a step (default: 128)",
     .min = 1},
    {"lr", CLI_REAL, FIELD(lr), "X", "the learning rate (default: 0.01 for sgd, 0.001 for adam)",
     .above_min = true},
    {"decay", CLI_REAL, FIELD(decay), "X", "divide the rate by 1 + X * steps taken (default: 0)"},
    {"momentum", CLI_REAL, FIELD(momentum), "X", "sgd's momentum, or adam's beta1 (default: 0.9)",
     .max = 1, .below_max = true},
    {"averaging", CLI_REAL, FIELD(averaging), "X",
     "end an epoch with the mean weights of this share of its last steps (default: 0.25)",
     .max = 1},
    {0}};

static const cli_group newton_group = {"Newton's method", newton_options};
static const cli_group gradient_group = {"SGD and Adam", gradient_options};
static const cli_group_use groups[] = {{&newton_group, offsetof(struct settings, train)},
                                       {&gradient_group, offsetof(struct settings, train)},
                                       {0}};

static const char *const log_columns[] = {
    "iteration", "seconds",       "objective", "loss",  "accuracy", "valid_loss", "valid_accuracy",
    "step",      "gradient_norm", "damping",   "ratio", "cg_steps", NULL};

static void init(void *data)
{
    struct settings *settings = data;
    quern_network_train_options_init(&settings->train, sizeof settings->train);
}

static quern_status check_usage(cli_context *cli, const struct settings *settings, quern_error *err)
{
    if (!settings->config == !settings->from)
        return cli_usage(cli, err, "give either --net NET.config or --from NET.qrn");
    if (cli_given(cli, "epochs") && cli_given(cli, "iterations"))
        return cli_usage(cli, err, "give either --epochs or --iterations");
    return QUERN_OK;
}

/* Refuses the options of the other kind of optimizer. */
static quern_status check_optimizer(cli_context *cli, quern_optimizer optimizer, quern_error *err)
{
    bool newton = optimizer != QUERN_OPTIMIZER_SGD && optimizer != QUERN_OPTIMIZER_ADAM;

    for (const cli_argument *other = newton ? gradient_options : newton_options; other->name;
         other++)
        if (cli_given(cli, other->name))
            return cli_usage(cli, err, "--%s needs --optimizer %s", other->name,
                             newton ? "sgd or adam" : "newton");
    if (newton && cli_given(cli, "epochs"))
        cli_note(cli, "--epochs counts Newton iterations here; sgd and adam need --optimizer");
    return QUERN_OK;
}

static void log_iteration(cli_writer *log, const quern_network_iteration *it)
{
    const double figures[] = {it->seconds,    it->objective,      it->loss,    it->accuracy,
                              it->valid_loss, it->valid_accuracy, it->step,    it->gradient_norm,
                              it->damping,    it->ratio,          it->cg_steps};

    cli_put_unsigned(log, it->iteration);
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        if (isnan(figures[i]))
            cli_put_missing(log);
        else
            cli_put_double(log, figures[i]);
    cli_row_end(log);
}

/* "  name 0.1234", or nothing if the figure does not apply. */
static cli_phrase figure(const char *name, double value)
{
    cli_phrase phrase = {""};
    if (!isnan(value)) (void)snprintf(phrase.text, sizeof phrase.text, "  %s %.4g", name, value);
    return phrase;
}

static bool show_progress(const quern_progress *progress, void *user)
{
    const struct job *job = user;
    return cli_show_progress(progress, job->cli);
}

static bool show_iteration(const quern_network_iteration *it, void *user)
{
    const struct job *job = user;
    bool newton = !isnan(it->damping);
    quern_error unused;

    cli_curve_add(it->objective);
    cli_note(job->cli, "%s %" PRIu64 "/%" PRIu64 "  %.1f s%s%s%s%s%s%s%s",
             newton ? "iteration" : "epoch", it->iteration, it->planned, it->seconds,
             figure(newton ? "objective" : "loss", newton ? it->objective : it->loss).text,
             figure("accuracy", it->accuracy).text, figure("valid loss", it->valid_loss).text,
             figure("valid accuracy", it->valid_accuracy).text,
             figure("cg", newton ? (double)it->cg_steps : (double)NAN).text,
             figure("step", it->step).text, figure("lambda", it->damping).text);
    if (!job->log) return !cli_interrupted();
    log_iteration(job->log, it);
    return cli_writer_check(job->log, &unused) == QUERN_OK;
}

static quern_status prepare(struct job *job, const struct settings *settings, quern_error *err)
{
    cli_context *cli = job->cli;

    if (settings->from) CLI_CHECK(input_open_network(settings->from, &job->network, err));
    quern_optimizer optimizer = settings->train.optimizer;
    if (!optimizer && job->network) optimizer = quern_network_optimizer(job->network);
    CLI_CHECK(check_optimizer(cli, optimizer, err));
    CLI_CHECK(input_open_images(settings->data, &job->images, err));
    if (settings->valid) CLI_CHECK(input_open_images(settings->valid, &job->valid, err));
    if (settings->from) return QUERN_OK;
    CLI_CHECK(cnn_create(cli, settings->config, settings->precision, &job->network, err));
    if (settings->raw_pixels) return QUERN_OK;
    quern_samples samples = cnn_first_images(job->images, settings->train.limit);
    CLI_CHECK(
        quern_network_fit_preprocessing_to(job->network, &samples, cli_show_progress, cli, err));
    cli_note(cli, "pixels are divided by %g, and the mean image is subtracted",
             1 / quern_network_scale(job->network));
    return QUERN_OK;
}

static void report_result(const struct job *job, const struct settings *settings,
                          const quern_network_train_result *result)
{
    static const char *const endings[] = {[QUERN_NETWORK_FINISHED] = "finished",
                                          [QUERN_NETWORK_NO_DESCENT] = "no descent",
                                          [QUERN_NETWORK_NO_STEP] = "no step"};
    const quern_network_iteration *kept = &result->kept;
    const char *optimizer = cli_choice_name(optimizers, (int)result->optimizer);
    const char *loss = cli_choice_name(cnn_losses, (int)result->loss);
    cli_writer *out = job->cli->out;

    if (kept->iteration == 0)
        cli_warn(
            "no iteration did better than the weights that the run began with, so those are kept");
    cli_note(job->cli, "wrote %s: %s parameters after iteration %" PRIu64 " of %s on the %s loss",
             settings->output, cli_count(quern_network_describe(job->network)->parameters).text,
             kept->iteration, optimizer, loss);
    if (!job->cli->json) return;
    cli_record_begin(out);
    cli_record_text(out, "optimizer", optimizer);
    cli_record_text(out, "ending", endings[result->ending]);
    cli_record_unsigned(out, "iterations", result->iterations);
    cli_record_unsigned(out, "kept_iteration", kept->iteration);
    cli_record_real(out, "loss", kept->loss);
    cli_record_real(out, "accuracy", kept->accuracy);
    cli_record_real(out, "valid_loss", kept->valid_loss);
    cli_record_real(out, "valid_accuracy", kept->valid_accuracy);
    cli_record_end(out);
}

/* A run that was interrupted or diverged fails, but what it had achieved is saved first: beside
 * the output if that exists, as the old network may well be the better one. */
static quern_status keep_partial(const struct job *job, const struct settings *settings,
                                 const quern_network_train_result *result, quern_error *err)
{
    const quern_error failure = *err;
    const quern_status st = failure.status;
    const bool diverged = st == QUERN_EDIVERGED;
    const char *cause = diverged ? failure.message : "interrupted";
    const char *advice = "";

    job->cli->told_what_is_kept = true;
    if (diverged)
        advice = result->optimizer == QUERN_OPTIMIZER_NEWTON ? "; check the scale of the data"
                                                             : "; try a smaller --lr";
    if (result->iterations == 0)
        return cli_fail(err, st, "%s before an iteration had ended, so %s was not written%s", cause,
                        settings->output, advice);
    struct stat old;
    bool taken = stat(settings->output, &old) == 0 && S_ISREG(old.st_mode);
    char path[PATH_MAX + sizeof ".partial"];
    (void)snprintf(path, sizeof path, "%s%s", settings->output, taken ? ".partial" : "");
    CLI_CHECK(quern_network_save(job->network, path, err));
    return cli_fail(err, st, "%s; %s keeps the best weights so far, of iteration %" PRIu64 "%s",
                    cause, path, result->kept.iteration, advice);
}

static quern_status train(struct job *job, struct settings *settings, quern_error *err)
{
    quern_network_train_options *how = &settings->train;
    quern_network_train_result result = {.size = sizeof result};

    if (job->cli->seed_given) how->seed = job->cli->seed;
    how->threads = job->cli->threads;
    how->valid = job->valid;
    how->on_iteration = show_iteration;
    how->progress = show_progress;
    how->user = job;
    quern_status st = quern_network_train(job->network, job->images, how, &result, err);
    if (job->log && !cli_interrupted()) CLI_CHECK(cli_writer_flush(job->log, err));
    if (st == QUERN_ECANCELLED || st == QUERN_EDIVERGED)
        return keep_partial(job, settings, &result, err);
    CLI_CHECK(st);
    if (result.ending != QUERN_NETWORK_FINISHED)
        cli_warn("training ended early: %s",
                 result.ending == QUERN_NETWORK_NO_STEP
                     ? "the line search found no step that lowers the objective"
                     : "Newton's direction does not descend");
    CLI_CHECK(quern_network_save(job->network, settings->output, err));
    report_result(job, settings, &result);
    return QUERN_OK;
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    struct settings *settings = data;
    struct job job = {.cli = cli};
    quern_status st;

    CLI_TRY(check_usage(cli, settings, err));
    CLI_TRY(prepare(&job, settings, err));
    CLI_TRY(cli_log_open(settings->log, log_columns, &job.log, err));
    CLI_TRY(train(&job, settings, err));
done:
    cli_writer_free(job.log);
    quern_network_close(job.network);
    quern_images_close(job.valid);
    quern_images_close(job.images);
    return st;
}

const cli_command command_cnn_train = {
    .name = "cnn train",
    .summary = "train a network by Newton's method, SGD or Adam",
    .description =
        "Newton's method runs as in simpleNN: a full gradient, conjugate gradients on a subsampled "
        "Gauss-Newton matrix, Levenberg-Marquardt damping and a line search. A new network stores "
        "the scale and the mean image that it was trained with, and applies them itself.\n"
        "After Ctrl-C, or if the loss stops being finite, the best weights so far are saved and "
        "the command fails. If NET.qrn exists it stays as it was, and they go to NET.qrn.partial. "
        "With --from and the same options, the run continues.",
    .operands = operands,
    .options = options,
    .groups = groups,
    .examples =
        (const cli_example[]){
            {"Newton's method, keeping the best iteration",
             "quern cnn train train.qrn --net net.config --valid valid.qrn -o net.qrn"},
            {"Five epochs of Adam",
             "quern cnn train train.qrn --net net.config --optimizer adam --epochs 5 -o net.qrn"},
            {0}},
    .shared = CLI_SEED | CLI_JSON,
    .settings_size = sizeof(struct settings),
    .init = init,
    .run = run,
};
