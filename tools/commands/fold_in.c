/* quern fold-in: new users and items for a trained model. */
#include "commands/commands.h"
#include "input/features.h"
#include "serving/blends.h"
#include "serving/models.h"

#include <quern/fold_in.h>

enum { REFIT_USERS = 1 << QUERN_USERS, REFIT_ITEMS = 1 << QUERN_ITEMS };

struct settings {
    const char *model, *data, *output;
    int refit;
    input_options input;
    input_features features;
};

static void explain(const cli_context *cli, const struct settings *settings,
                    const quern_fold_in_report *report)
{
    static const char *const sides[2] = {"users", "items"};
    uint64_t changed = 0;
    cli_note(cli, "%s: added %s users and %s items", settings->output,
             cli_count(report->added[QUERN_USERS]).text,
             cli_count(report->added[QUERN_ITEMS]).text);
    for (int side = 0; side < 2; side++) {
        changed += (uint64_t)report->added[side] + report->refitted[side];
        if (report->refitted[side] > 0)
            cli_note(cli, "solved again for %s known %s", cli_count(report->refitted[side]).text,
                     sides[side]);
        if (report->unsolved[side] > 0)
            cli_note(cli, "%s new %s have no rating with a known id, and score as if unknown",
                     cli_count(report->unsolved[side]).text, sides[side]);
    }
    if (changed == 0 && settings->data)
        cli_warn("the model knows every id already, so no factor changed; use --refit users, or "
                 "quern train --from");
    else if (report->kept[QUERN_USERS] > 0)
        cli_note(cli, "%s known users keep their factors; --refit users would solve for them too",
                 cli_count(report->kept[QUERN_USERS]).text);
}

static cli_label so_many(uint64_t count, const char *noun)
{
    return cli_format("%s %s%s", cli_count(count).text, noun, count == 1 ? "" : "s");
}

/* `model` is the new one. */
static void explain_events(const cli_context *cli, const struct settings *settings,
                           const quern_model *model, const quern_ratings *data,
                           const quern_fold_in_report *report)
{
    const quern_ratings_info *info = quern_ratings_describe(data);
    const quern_blend_info *blend = quern_model_blend(model);
    const char *name = cli_input_name(settings->data);
    cli_note(cli, "%s: took in %s, with %s and %s", settings->output,
             so_many(report->events, "event").text,
             so_many(report->added[QUERN_USERS], "new user").text,
             so_many(report->added[QUERN_ITEMS], "new item").text);
    if (report->refreshed) cli_note(cli, "found the factors and links again, for the same weights");
    if (report->events == 0)
        cli_warn("the model has all of %s already, so nothing was counted twice", name);
    else if (report->skipped_events > 0)
        cli_note(cli, "passed over %s, no newer than what the model has of the same pair",
                 so_many(report->skipped_events, "event").text);
    else if (report->repeated_events == report->events && blend->counts && !blend->timed)
        cli_warn(
            "the model had every pair of %s, and has no times to tell old events by; if that file "
            "was folded in before, it counts twice",
            name);
    if (report->events > 0 && blend->timed && info->last_time > blend->last_time)
        cli_warn("%s has times far later than the rest of the model's; if they are wrong, train "
                 "again, or true events of those pairs will be passed over as older",
                 name);
    if (report->added[QUERN_USERS] == info->users && report->added[QUERN_ITEMS] == info->items)
        cli_warn("%s has no user or item that the model knew; check the order of its columns and "
                 "the spelling of its ids",
                 name);
}

static void write_counts(cli_writer *out, const quern_fold_in_report *report, bool blend)
{
    cli_record_begin(out);
    cli_record_unsigned(out, "added_users", report->added[QUERN_USERS]);
    cli_record_unsigned(out, "added_items", report->added[QUERN_ITEMS]);
    cli_record_unsigned(out, "refitted_users", report->refitted[QUERN_USERS]);
    cli_record_unsigned(out, "refitted_items", report->refitted[QUERN_ITEMS]);
    cli_record_unsigned(out, "unsolved_users", report->unsolved[QUERN_USERS]);
    cli_record_unsigned(out, "unsolved_items", report->unsolved[QUERN_ITEMS]);
    if (blend) {
        cli_record_unsigned(out, "events", report->events);
        cli_record_unsigned(out, "skipped_events", report->skipped_events);
        cli_record_bool(out, "refreshed", report->refreshed);
    }
    cli_record_end(out);
}

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    struct settings *settings = given;
    quern_model *model = NULL, *folded = NULL;
    quern_ratings *data = NULL;
    quern_fold_in_report report = {.size = sizeof report};
    quern_fold_in_options options;
    quern_fold_in_options_init(&options, sizeof options);
    options.refit[QUERN_USERS] = settings->refit & REFIT_USERS;
    options.refit[QUERN_ITEMS] = settings->refit & REFIT_ITEMS;
    options.threads = cli->threads;
    options.progress = cli_show_progress;
    options.progress_user = cli;

    input_request request = {settings->data, INPUT_MAIN, &data};
    quern_status st;
    if (!settings->data && !input_features_given(&settings->features))
        return cli_usage(cli, err, "DATA is missing; give it, --item-features or --user-features");
    if (!settings->data && settings->refit)
        return cli_usage(cli, err, "--refit would do nothing without DATA");
    CLI_TRY(input_open_model(settings->model, &model, err));
    const bool blend = quern_model_blend(model) != NULL;
    if (blend && settings->refit)
        CLI_TRY(cli_idle_option(cli, err, "refit", "a model for lists updates every user"));
    settings->input.for_lists = blend;
    if (blend && !cli_given(cli, "duplicates")) request.role = INPUT_EVENTS;
    CLI_TRY(input_features_read(cli, &settings->features, &settings->input, model, err));
    CLI_TRY(input_features_match_model(cli, &settings->features, model, err));
    CLI_TRY(input_ratings_open(cli, &settings->input, &request, 1, err));
    for (int side = 0; side < 2; side++)
        options.features[side] = settings->features.read[side];
    CLI_TRY(quern_fold_in(model, data, &options, &folded, &report, err));
    CLI_TRY(
        quern_file_save(quern_model_file(folded), settings->output, cli_show_progress, cli, err));
    if (blend && data)
        explain_events(cli, settings, folded, data, &report);
    else
        explain(cli, settings, &report);
    if (cli->json) write_counts(cli->out, &report, blend);
done:
    quern_model_close(folded);
    quern_ratings_close(data);
    input_features_close(&settings->features);
    quern_model_close(model);
    return st;
}

static const cli_choice refit_choices[] = {
    {"users", REFIT_USERS}, {"items", REFIT_ITEMS}, {"both", REFIT_USERS | REFIT_ITEMS}, {0}};

static const cli_argument options[] = {
    {"output", CLI_OUTPUT, CLI_FIELD(struct settings, output), "MODEL.qrn",
     "the model to write, which may replace the old one", .letter = 'o', .required = true},
    {"refit", CLI_CHOICE, CLI_FIELD(struct settings, refit),
     .help = "also solve for known ids, from their ratings in DATA alone",
     .choices = refit_choices},
    {0}};

const cli_command command_fold_in = {
    .name = "fold-in",
    .summary = "add new events, users and items to a model without training it",
    .description =
        "A model from train --for lists takes the events of DATA into its histories and trends, so "
        "every list is brought up to date. Events that it has already are passed over. Read DATA "
        "with the options that training had, such as --implicit or --weights.\n"
        "For any other model, it fits each new user of DATA to the model's items, and then each "
        "new item to the users, "
        "under the model's own loss and penalties. Everything that the model knew stays as it was, "
        "so no old prediction changes.\n"
        "If the model stores its users' items, those of DATA are added to them.",
    .operands =
        (const cli_argument[]){
            {MODEL_OPERAND(struct settings), .replaceable = true},
            {"DATA", CLI_INPUT, CLI_FIELD(struct settings, data),
             .help = "the new ratings, as text or .qrn; features alone need none",
             .optional = true},
            {0}},
    .options = options,
    .groups = (const cli_group_use[]){{&input_features_group, offsetof(struct settings, features)},
                                      {&input_text_group, offsetof(struct settings, input)},
                                      {&input_ratings_group, offsetof(struct settings, input)},
                                      {0}},
    .examples =
        (const cli_example[]){
            {"Add today's users in place", "quern fold-in model.qrn today.csv -o model.qrn"}, {0}},
    .shared = CLI_JSON,
    .settings_size = sizeof(struct settings),
    .run = run,
};
