/* quern recommend: the best items for some users, or all. */
#include "commands/commands.h"
#include "serving/exclusions.h"
#include "serving/listing.h"
#include "serving/models.h"

struct settings {
    const char *model;
    cli_list exclude;
    listing_settings lists;
    input_options input;
};

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    struct settings *settings = given;
    quern_ratings *exclude = NULL;
    listing all;
    quern_status st;
    CLI_TRY(listing_open(cli, settings->model, &settings->lists, QUERN_ITEMS, "user", "item", &all,
                         err));
    const bool has_seen = quern_model_describe(all.model)->has_seen;
    if (!has_seen && settings->lists.filter.include_seen)
        CLI_TRY(cli_idle_option(cli, err, "include-seen", "%s stores no user's items",
                                cli_input_name(settings->model)));
    const exclusions_request request = {all.model, &settings->exclude, &settings->input,
                                        .wanted = &all.wanted};
    CLI_TRY(exclusions_open(cli, &request, &exclude, err));
    if (!exclude && !has_seen)
        cli_note(cli, "lists may hold items that the user has had; --exclude DATA leaves them "
                      "out, as does a model from train --keep-seen");
    settings->lists.options.exclude = exclude;
    cli_table_begin(cli->out, all.columns);
    CLI_TRY(quern_recommend(all.model, all.wanted.ids, all.wanted.count, &settings->lists.options,
                            listing_print, &all, err));
    cli_table_end(cli->out);
done:
    quern_ratings_close(exclude);
    listing_close(&all);
    return st;
}

static const cli_argument operands[] = {{MODEL_OPERAND(struct settings)},
                                        {"USER", CLI_TEXT, CLI_FIELD(struct settings, lists.named),
                                         .help = "the id of a user", .optional = true,
                                         .many = true},
                                        {0}};

static const cli_argument options[] = {
    {"exclude", CLI_INPUT, CLI_FIELD(struct settings, exclude), "DATA",
     "leave out each user's items in these ratings, such as the training data", .many = true},
    {"include-seen", CLI_FLAG, CLI_FIELD(struct settings, lists.filter.include_seen),
     .help = "allow the items that a model from train --keep-seen stores"},
    {0}};

const cli_command command_recommend = {
    .name = "recommend",
    .summary = "list the best items for users",
    .description =
        "Prints user, item and score, best first. Items are filtered before they are selected, so "
        "a list is short only if too few are allowed. Scores are not clipped, and ties keep the "
        "model's order of items.\n"
        "An unknown user gets the best items overall: those with the highest bias, or for a model "
        "that is implicit or has no biases, those with the most ratings.",
    .operands = operands,
    .options = options,
    .groups = (const cli_group_use[]){{&listing_group, offsetof(struct settings, lists)},
                                      {&input_text_group, offsetof(struct settings, input)},
                                      {0}},
    .examples = (const cli_example[]){{"Five new items for one user, with titles",
                                       "quern recommend model.qrn alice -n 5 --exclude train.qrn "
                                       "--titles movies.csv"},
                                      {"Ten for everybody, of those in stock",
                                       "quern recommend model.qrn --all --candidates stock.txt"},
                                      {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
