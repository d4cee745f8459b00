#include "training/options.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CHOICES = 16 };

/* The library's options as the command line spells them. */
static struct spelling {
    char off[40]; /* "no-" and the flag */
    cli_choice choices[MOST_CHOICES + 1];
} spellings[TRAINING_MOST_OPTIONS];
static cli_argument model_options[2 * TRAINING_MOST_OPTIONS],
    run_options[2 * TRAINING_MOST_OPTIONS];

static const char *flag_of(size_t index, bool on)
{
    return spellings[index].off + (on ? strlen("no-") : 0);
}

static void spell(const quern_option *option, struct spelling *spelling)
{
    (void)snprintf(spelling->off, sizeof spelling->off, "no-%s",
                   strcmp(option->name, "purpose") == 0 ? "for" : option->name);
    for (char *at = spelling->off; (at = strchr(at, '_'));)
        *at = '-';
    for (int i = 0; option->choice && i < MOST_CHOICES; i++)
        spelling->choices[i] =
            (cli_choice){option->choice((int)option->min + i), (int)option->min + i};
}

/* A switch has one argument for each state that is not its default. */
static cli_argument argument_of(size_t index, bool on)
{
    static const cli_type types[] = {CLI_FLAG, CLI_INTEGER, CLI_REAL, CLI_REAL, CLI_CHOICE};
    static const char *const placeholders[] = {NULL, "N", "X", "X[,Y]", NULL};
    const quern_option *option = quern_train_option_at(index);
    const bool sides = option->type == QUERN_OPTION_SIDES;
    return (cli_argument){.name = flag_of(index, on),
                          .library_name = on ? option->name : NULL,
                          .type = on ? types[option->type] : CLI_FLAG_OFF,
                          .offset =
                              sides ? offsetof(training_options, sides) + index * sizeof(cli_list)
                                    : offsetof(training_options, train) + option->offset,
                          .width = sides ? sizeof(cli_list) : option->width,
                          .value = placeholders[option->type],
                          .help = on ? option->help : option->help_off,
                          .min = option->min,
                          .max = isinf(option->max) ? 0 : option->max,
                          .above_min = option->above_min,
                          .choices = option->choice ? spellings[index].choices : NULL,
                          .many = sides};
}

static void declare_options(void *settings)
{
    training_options *options = settings;
    cli_argument *next[] = {[QUERN_TOPIC_MODEL] = model_options, [QUERN_TOPIC_RUN] = run_options};
    const quern_option *option;
    quern_train_options_init(&options->train, sizeof options->train);
    for (size_t i = 0; (option = quern_train_option_at(i)); i++) {
        assert(i < TRAINING_MOST_OPTIONS);
        spell(option, &spellings[i]);
        if (option->topic == QUERN_TOPIC_CALL) continue;
        if (option->help) *next[option->topic]++ = argument_of(i, true);
        if (option->help_off) *next[option->topic]++ = argument_of(i, false);
    }
}

void training_complete(cli_argument *arguments)
{
    for (cli_argument *own = arguments; own->name; own++) {
        for (size_t i = 0; own->width == 0 && quern_train_option_at(i); i++) {
            cli_argument full = argument_of(i, quern_train_option_at(i)->help != NULL);
            if (strcmp(full.name, own->name) != 0) continue;
            full.needs = own->needs;
            if (own->value) full.value = own->value;
            if (own->help) full.help = own->help;
            *own = full;
        }
    }
}

const cli_group training_model_group = {"The model", model_options, declare_options};
const cli_group training_run_group = {"The run", run_options, NULL};

const cli_group_use training_groups[] = {{&training_model_group, 0},
                                         {&training_run_group, 0},
                                         {&input_text_group, offsetof(training_options, input)},
                                         {&input_ratings_group, offsetof(training_options, input)},
                                         {0}};

const cli_argument training_operands[] = {
    {"DATA", CLI_INPUT, CLI_FIELD(training_options, data),
     .help = "ratings: a .qrn file, text, or - for standard input"},
    {0}};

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
    for (size_t i = 0; i < TRAINING_MOST_OPTIONS; i++) {
        const cli_list *list = &options->sides[i];
        if (list->count == 0) continue;
        if (list->count > 2)
            return cli_usage(cli, err, "--%s takes one value, or one for users and one for items",
                             flag_of(i, true));
        const double values[2] = {list->numbers[0], list->numbers[list->count - 1]};
        CLI_CHECK(quern_train_option_set(train, quern_train_option_at(i), values, err));
    }
    options->input.for_lists = train->purpose == QUERN_FOR_LISTS;
    const bool events = options->input.for_lists && !cli_given(cli, "duplicates");
    input_request requests[] = {{options->data, events ? INPUT_EVENTS : INPUT_MAIN, data},
                                {valid_path, INPUT_OTHER, valid}};
    CLI_CHECK(input_ratings_open(cli, &options->input, requests, 2, err));
    options->data_traits = requests[0].traits;
    if (valid_path) train->valid = *valid;
    return QUERN_OK;
}

/* `value` is empty for a switch. */
static void add_flag(training_flags *flags, const cli_context *skip_given, const char *name,
                     const char *value)
{
    const size_t used = strlen(flags->text);
    if (skip_given && cli_given(skip_given, name)) return;
    (void)snprintf(flags->text + used, sizeof flags->text - used, " --%s%s%s", name,
                   *value ? " " : "", value);
}

training_flags training_flags_of(const quern_train_options *settled, const cli_context *skip_given)
{
    training_flags flags = {""};
    const quern_option *option;
    char text[2 * CLI_NUMBER_MAX + 2];
    for (size_t i = 0; (option = quern_train_option_at(i)); i++) {
        double values[2];
        if (!quern_train_option_matters(settled, option)) continue;
        quern_train_option_get(settled, option, values);
        size_t length = cli_format_double(text, values[QUERN_USERS]);
        if (values[QUERN_ITEMS] != values[QUERN_USERS]) {
            text[length++] = ',';
            length += cli_format_double(text + length, values[QUERN_ITEMS]);
        }
        text[length] = '\0';
        if (option->type != QUERN_OPTION_SWITCH)
            add_flag(&flags, skip_given, flag_of(i, true),
                     option->choice ? option->choice((int)values[0]) : text);
        else if (values[0] != option->unset)
            add_flag(&flags, skip_given, flag_of(i, values[0] != 0), "");
    }
    (void)snprintf(text, sizeof text, "%" PRIu64, settled->seed);
    add_flag(&flags, skip_given, "seed", text);
    return flags;
}
