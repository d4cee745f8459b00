/* quern split: a training set and a test set from one set of ratings. */
#include "commands/commands.h"
#include "input/data.h"

struct settings {
    const char *data, *train, *test, *at;
    quern_split_options split;
    input_options input;
};

static void init(void *given)
{
    struct settings *settings = given;
    quern_split_options_init(&settings->split, sizeof settings->split);
}

static void describe_set(const cli_context *cli, const char *path, const quern_ratings *set,
                         const quern_ratings *other)
{
    const quern_ratings_info *info = quern_ratings_describe(set);
    cli_note(cli, "%s: %s ratings (%.1f%%), %s users, %s items", path, cli_count(info->count).text,
             100.0 * (double)info->count /
                 (double)(info->count + quern_ratings_describe(other)->count),
             cli_count(info->users).text, cli_count(info->items).text);
}

/* A model cannot have learnt anything about these, which bears on its score. */
static void describe_unseen(const cli_context *cli, const quern_ratings *train,
                            const quern_ratings *whole)
{
    const uint32_t users =
        quern_ratings_describe(whole)->users - quern_ratings_describe(train)->users;
    const uint32_t items =
        quern_ratings_describe(whole)->items - quern_ratings_describe(train)->items;
    if (users > 0 || items > 0)
        cli_note(cli, "only in the test set: %s users, %s items", cli_count(users).text,
                 cli_count(items).text);
}

static void record_counts(cli_writer *out, const quern_ratings *train, const quern_ratings *test)
{
    cli_record_begin(out);
    cli_record_unsigned(out, "train", quern_ratings_describe(train)->count);
    cli_record_unsigned(out, "test", quern_ratings_describe(test)->count);
    cli_record_end(out);
}

/* A split by time is only honest if it sees each event at its own time. */
static void warn_of_lost_events(const char *path, const input_request *request)
{
    const quern_ratings_info *info = quern_ratings_describe(*request->out);
    const bool summed = info->implicit && info->timed && !info->repeats && info->max > 1 &&
                        !(request->traits & INPUT_TEXT);
    if (info->merged || summed)
        cli_warn("%s: %s, so earlier events can land in the test set and flatter a model; split "
                 "the text, or convert it with --duplicates keep",
                 cli_input_name(path),
                 info->merged ? "its repeated events were merged under their latest time"
                              : "its counts may be sums of events under their latest time");
}

static quern_status choose_method(cli_context *cli, struct settings *settings, quern_error *err)
{
    quern_split_options *options = &settings->split;
    if (options->method == QUERN_SPLIT_LEAVE_ONE_OUT && cli_given(cli, "fraction"))
        return cli_usage(cli, err,
                         "--fraction does not go with --by leave-one-out, which holds out one item "
                         "of each user");
    if (!settings->at) return QUERN_OK;
    if (cli_given(cli, "fraction") || (cli_given(cli, "by") && options->method != QUERN_SPLIT_TIME))
        return cli_usage(cli, err, "--at decides the test set by time, so it does not go with %s",
                         cli_given(cli, "fraction") ? "--fraction" : "another --by");
    options->method = QUERN_SPLIT_AT;
    return input_parse_time(cli, "--at", settings->at, &options->at, err);
}

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    struct settings *settings = given;
    quern_split_options *options = &settings->split;
    CLI_CHECK(choose_method(cli, settings, err));
    if (cli->seed_given) options->seed = cli->seed;
    options->threads = cli->threads;
    options->memory = settings->input.builder.memory;
    options->spill_directory = settings->input.builder.spill_directory;
    options->progress = cli_show_progress;
    options->progress_user = cli;

    quern_ratings *whole = NULL, *train = NULL, *test = NULL;
    const bool by_time = options->method != QUERN_SPLIT_RANDOM;
    input_request request = {settings->data, by_time ? INPUT_EVENTS : INPUT_MAIN, &whole};
    quern_status st;
    CLI_TRY(input_ratings_open(cli, &settings->input, &request, 1, err));
    if (by_time) {
        options->duplicates = request.duplicates;
        warn_of_lost_events(settings->data, &request);
    }
    CLI_TRY(
        quern_ratings_split(whole, options, settings->train, settings->test, &train, &test, err));
    describe_set(cli, settings->train, train, test);
    describe_set(cli, settings->test, test, train);
    describe_unseen(cli, train, whole);
    if (cli->json) record_counts(cli->out, train, test);
done:
    quern_ratings_close(train);
    quern_ratings_close(test);
    quern_ratings_close(whole);
    return st;
}

static const cli_choice methods[] = {{"random", QUERN_SPLIT_RANDOM},
                                     {"time", QUERN_SPLIT_TIME},
                                     {"leave-one-out", QUERN_SPLIT_LEAVE_ONE_OUT},
                                     {0}};

static const cli_argument operands[] = {
    {"DATA", CLI_INPUT, CLI_FIELD(struct settings, data), .help = "ratings, as text or .qrn"}, {0}};

static const cli_argument options[] = {
    {"train", CLI_OUTPUT, CLI_FIELD(struct settings, train), "A.qrn", "the training set to write",
     .required = true},
    {"test", CLI_OUTPUT, CLI_FIELD(struct settings, test), "B.qrn", "the test set to write",
     .required = true},
    {"fraction", CLI_REAL, CLI_FIELD(struct settings, split.fraction), "F",
     "the test set's share of the ratings (default: 0.1)", .max = 1, .above_min = true,
     .below_max = true},
    {"by", CLI_CHOICE, CLI_FIELD(struct settings, split.method), .choices = methods,
     .help = "which ratings to hold out (default: random)"},
    {"at", CLI_TEXT, CLI_FIELD(struct settings, at), "TIME",
     "hold out the ratings from this time on: 2024-01-31, 2024-01-31T12:00Z or epoch seconds"},
    {0}};

static const cli_group_use groups[] = {{&input_text_group, offsetof(struct settings, input)},
                                       {&input_ratings_group, offsetof(struct settings, input)},
                                       {0}};

static const cli_example examples[] = {
    {"Hold out a random tenth", "quern split ratings.qrn --train train.qrn --test test.qrn"},
    {"Hold out the latest fifth",
     "quern split ratings.csv --train train.qrn --test test.qrn --by time --fraction 0.2"},
    {"Test on what happened from December on",
     "quern split events.csv --train train.qrn --test test.qrn --at 2024-12-01"},
    {0}};

const cli_command command_split = {
    .name = "split",
    .summary = "divide ratings into a training set and a test set",
    .description =
        "At random, no pair of a user and an item lands in both sets, and the seed decides the "
        "choice. By time, every training rating is earlier than every test rating. Leave-one-out "
        "holds out one item of each user who has several: the latest, or without times a random "
        "one.\n"
        "By time and by leave-one-out, events are cut first, and the repeats of a pair are then "
        "merged within each set. So a pair can be in both.\n"
        "Neither file is replaced until both are complete.",
    .operands = operands,
    .options = options,
    .groups = groups,
    .examples = examples,
    .shared = CLI_SEED | CLI_JSON,
    .settings_size = sizeof(struct settings),
    .init = init,
    .run = run,
};
