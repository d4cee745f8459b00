#include "training/options.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TRAIN_FIELD(member) CLI_FIELD(training_options, train.member)
#define PENALTY(name, member)                                                                      \
    name, CLI_REAL, CLI_FIELD(training_options, member), "X[,Y]", .many = true, .max = 1e30

static const cli_choice losses[] = {{"squared", QUERN_LOSS_SQUARED},
                                    {"absolute", QUERN_LOSS_ABSOLUTE},
                                    {"kl", QUERN_LOSS_KL},
                                    {"logistic", QUERN_LOSS_LOGISTIC},
                                    {"hinge", QUERN_LOSS_HINGE},
                                    {"squared-hinge", QUERN_LOSS_SQUARED_HINGE},
                                    {"bpr", QUERN_LOSS_BPR},
                                    {"confidence", QUERN_LOSS_CONFIDENCE},
                                    {0}};
static const cli_choice solvers[] = {{"sgd", QUERN_SOLVER_SGD}, {"als", QUERN_SOLVER_ALS}, {0}};
static const cli_choice schedules[] = {
    {"hogwild", QUERN_SCHEDULE_HOGWILD}, {"strata", QUERN_SCHEDULE_STRATA}, {0}};
static const cli_choice decays[] = {{"linear", QUERN_DECAY_LINEAR},
                                    {"exponential", QUERN_DECAY_EXPONENTIAL},
                                    {"constant", QUERN_DECAY_CONSTANT},
                                    {0}};

static const cli_argument model_options[] = {
    {"rank", CLI_INTEGER, TRAIN_FIELD(rank), "K",
     "factors per user and item; 0 fits the biases alone (default: 64 for SGD)",
     .max = QUERN_MAX_RANK},
    {"loss", CLI_CHOICE, TRAIN_FIELD(loss), .choices = losses,
     .help = "what to minimize (default: squared; for implicit data confidence, or bpr with SGD)"},
    {"solver", CLI_CHOICE, TRAIN_FIELD(solver), .choices = solvers,
     .help = "how (default: als for the confidence loss, else sgd)"},
    {PENALTY("l2", l2),
     .help = "penalty on squared factors, per rating; two values are for users and items "
             "(default: from the data)"},
    {PENALTY("shrink", shrink), .help = "the same per user or item, not per rating"},
    {PENALTY("l1", l1), .help = "penalty on absolute factors, per rating (default: 0)"},
    {PENALTY("bias-l2", bias_l2),
     .help = "penalty on squared biases, per rating (default: 0, or 0.3 for bpr)"},
    {PENALTY("bias-shrink", bias_shrink),
     .help = "the same per user or item (default: from the data)"},
    {"biases", CLI_FLAG, TRAIN_FIELD(biases),
     .help = "fit a bias for each user and item (default: wherever the loss allows)"},
    {"no-biases", CLI_FLAG_OFF, TRAIN_FIELD(biases), .help = "fit none, but keep the mean"},
    {"no-mean", CLI_FLAG, TRAIN_FIELD(no_mean),
     .help = "drop the mean and the biases, so that a score is the factors' product alone"},
    {"nonnegative", CLI_FLAG, TRAIN_FIELD(nonnegative),
     .help = "keep the factors at 0 or above (default: only for kl on data with zeros)"},
    {"no-nonnegative", CLI_FLAG_OFF, TRAIN_FIELD(nonnegative), .help = "let them take any sign"},
    {"clip", CLI_FLAG, TRAIN_FIELD(clip),
     .help = "keep predictions within the range of the training values (default, where scores "
             "are values)"},
    {"no-clip", CLI_FLAG_OFF, TRAIN_FIELD(clip), .help = "predict the score as it is"},
    {"keep-strays", CLI_FLAG, TRAIN_FIELD(keep_strays),
     .help = "take a few values far from all others as they are (default: as the nearest ordinary "
             "value)"},
    {"threshold", CLI_REAL, TRAIN_FIELD(threshold), "X",
     "for the logistic and hinge losses, values from here up are positive (default: midway "
     "between two values, else their mean)",
     .min = -FLT_MAX, .max = FLT_MAX},
    {"confidence", CLI_REAL, TRAIN_FIELD(confidence), "X",
     "for that loss, how fast a pair's weight grows with its count (default: from the data)",
     .max = 1e30},
    {0}};

static const cli_argument run_options[] = {
    {"epochs", CLI_INTEGER, TRAIN_FIELD(epochs), "N",
     "passes over the data (default: more for less data)", .min = 1},
    {"lr", CLI_REAL, TRAIN_FIELD(lr), "X", "SGD's step in the first epoch (default: from the data)",
     .min = 1e-30, .max = 1e30},
    {"final-lr", CLI_REAL, TRAIN_FIELD(final_lr), "X",
     "the step in the last (default: a tenth of the first)", .max = 1e30},
    {"decay", CLI_CHOICE, TRAIN_FIELD(decay), .choices = decays,
     .help = "how the step goes from one to the other (default: linear)"},
    {"damping", CLI_REAL, TRAIN_FIELD(damping), "X",
     "divide the step of an id with n ratings by sqrt(1 + X n) (default: 0.0015)", .max = 1e30},
    {"deviation", CLI_REAL, TRAIN_FIELD(deviation), "X",
     "of the initial factors (default: from the rank)", .max = 1e30},
    {"bias-rounds", CLI_INTEGER, TRAIN_FIELD(bias_rounds), "N",
     "exact solves of the biases before the first epoch (default: 4, fewer for a large set)",
     .max = 1000},
    {"rival-skew", CLI_REAL, TRAIN_FIELD(rival_skew), "X",
     "how much more often bpr draws popular items as rivals; 0 draws them evenly (default: 4)",
     .max = QUERN_MAX_RIVAL_SKEW},
    {"schedule", CLI_CHOICE, TRAIN_FIELD(schedule), .choices = schedules,
     .help = "hogwild runs on several threads differ a little, even with one seed; strata gives "
             "the same bytes with any number of threads (default: hogwild)"},
    {"batch-size", CLI_INTEGER, TRAIN_FIELD(batch_size), "N",
     "ratings that a worker scores before applying them (default: one vector of them)", .min = 1,
     .max = QUERN_MAX_BATCH_SIZE},
    {"drop-pages", CLI_FLAG, TRAIN_FIELD(drop_pages),
     .help = "give the data file's pages back to the system as SGD goes"},
    {0}};

static void set_defaults(void *settings)
{
    training_options *options = settings;
    quern_train_options_init(&options->train, sizeof options->train);
}

static const cli_group model_group = {"The model", model_options, set_defaults};
static const cli_group run_group = {"The run", run_options, NULL};

const cli_group_use training_groups[] = {{&model_group, 0},
                                         {&run_group, 0},
                                         {&input_text_group, offsetof(training_options, input)},
                                         {&input_ratings_group, offsetof(training_options, input)},
                                         {0}};

const cli_argument training_operands[] = {
    {"DATA", CLI_INPUT, CLI_FIELD(training_options, data),
     .help = "ratings: a .qrn file, text, or - for standard input"},
    {0}};

static quern_status take_sides(cli_context *cli, const char *name, const cli_list *list,
                               double sides[2], quern_error *err)
{
    if (list->count > 2)
        return cli_usage(cli, err, "--%s takes one value, or one for users and one for items",
                         name);
    if (list->count == 0) return QUERN_OK;
    sides[QUERN_USERS] = list->numbers[0];
    sides[QUERN_ITEMS] = list->numbers[list->count - 1];
    return QUERN_OK;
}

void training_warn_of_overruled(const cli_context *cli, const quern_train_options *given,
                                const quern_train_options *settled)
{
    const struct {
        const char *name;
        bool differs;
    } kept[] = {{"schedule", given->schedule != settled->schedule},
                {"seed", given->seed != settled->seed}};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        if (kept[i].differs && cli_given(cli, kept[i].name))
            cli_warn("--%s has no effect, as a checkpoint resumes with its own", kept[i].name);
}

quern_status training_open(cli_context *cli, training_options *options, const char *valid_path,
                           quern_ratings **data, quern_ratings **valid, quern_error *err)
{
    quern_train_options *train = &options->train;
    train->threads = cli->threads;
    if (cli->seed_given) train->seed = cli->seed;
    CLI_CHECK(take_sides(cli, "l2", &options->l2, train->l2, err));
    CLI_CHECK(take_sides(cli, "shrink", &options->shrink, train->shrink, err));
    CLI_CHECK(take_sides(cli, "l1", &options->l1, train->l1, err));
    CLI_CHECK(take_sides(cli, "bias-l2", &options->bias_l2, train->bias_l2, err));
    CLI_CHECK(take_sides(cli, "bias-shrink", &options->bias_shrink, train->bias_shrink, err));
    input_request requests[] = {{options->data, INPUT_MAIN, data},
                                {valid_path, INPUT_OTHER, valid}};
    CLI_CHECK(input_ratings_open(cli, &options->input, requests, 2, err));
    options->data_traits = requests[0].traits;
    if (valid_path) train->valid = *valid;
    return QUERN_OK;
}

struct line {
    training_flags flags;
    const cli_context *skip_given;
};

/* `value` is empty for a flag. */
static void add_text(struct line *line, const char *name, const char *value)
{
    const size_t used = strlen(line->flags.text);
    if (line->skip_given && cli_given(line->skip_given, name)) return;
    (void)snprintf(line->flags.text + used, sizeof line->flags.text - used, " --%s%s%s", name,
                   *value ? " " : "", value);
}

static void add_sides(struct line *line, const char *name, const double sides[2])
{
    char text[2 * CLI_NUMBER_MAX + 2];
    size_t length = cli_format_double(text, sides[QUERN_USERS]);
    if (sides[QUERN_ITEMS] != sides[QUERN_USERS]) {
        text[length++] = ',';
        length += cli_format_double(text + length, sides[QUERN_ITEMS]);
    }
    text[length] = '\0';
    add_text(line, name, text);
}

static void add_number(struct line *line, const char *name, double value)
{
    add_sides(line, name, (const double[]){value, value});
}

static void add_switch(struct line *line, const char *on, const char *off, bool value)
{
    add_text(line, value ? on : off, "");
}

/* Every option that applies is spelled out, as its default may depend on the others. */
static void add_model(struct line *line, const quern_train_options *settled)
{
    const quern_loss loss = settled->loss;
    add_text(line, "loss", cli_choice_name(losses, (int)loss));
    add_text(line, "solver", cli_choice_name(solvers, (int)settled->solver));
    add_number(line, "rank", settled->rank);
    if (settled->rank > 0) {
        add_sides(line, "l2", settled->l2);
        add_sides(line, "shrink", settled->shrink);
        add_sides(line, "l1", settled->l1);
    }
    if (settled->biases) {
        add_sides(line, "bias-l2", settled->bias_l2);
        add_sides(line, "bias-shrink", settled->bias_shrink);
    }
    add_switch(line, "biases", "no-biases", settled->biases);
    if (settled->no_mean) add_text(line, "no-mean", "");
    if (settled->rank > 0) add_switch(line, "nonnegative", "no-nonnegative", settled->nonnegative);
    if (!quern_loss_is_binary(loss) && !quern_loss_ranks(loss))
        add_switch(line, "clip", "no-clip", settled->clip);
    if (settled->keep_strays) add_text(line, "keep-strays", "");
    if (quern_loss_is_binary(loss)) add_number(line, "threshold", settled->threshold);
    if (loss == QUERN_LOSS_CONFIDENCE) add_number(line, "confidence", settled->confidence);
}

training_flags training_flags_of(const quern_train_options *settled, const cli_context *skip_given)
{
    struct line line = {.skip_given = skip_given};
    const bool steps = settled->solver == QUERN_SOLVER_SGD;
    char seed[24];
    add_model(&line, settled);
    add_number(&line, "epochs", settled->epochs);
    if (steps) {
        add_number(&line, "lr", settled->lr);
        if (settled->decay != QUERN_DECAY_CONSTANT)
            add_number(&line, "final-lr", settled->final_lr);
        add_text(&line, "decay", cli_choice_name(decays, (int)settled->decay));
        add_number(&line, "damping", settled->damping);
    }
    if (settled->rank > 0) add_number(&line, "deviation", settled->deviation);
    if (settled->biases) add_number(&line, "bias-rounds", settled->bias_rounds);
    if (settled->loss == QUERN_LOSS_BPR) add_number(&line, "rival-skew", settled->rival_skew);
    add_text(&line, "schedule", cli_choice_name(schedules, (int)settled->schedule));
    if (steps) add_number(&line, "batch-size", settled->batch_size);
    if (settled->valid) add_number(&line, "patience", settled->patience);
    if (settled->drop_absent) add_text(&line, "drop-absent", "");
    if (settled->keep_seen) add_text(&line, "keep-seen", "");
    (void)snprintf(seed, sizeof seed, "%" PRIu64, settled->seed);
    add_text(&line, "seed", seed);
    return line.flags;
}
