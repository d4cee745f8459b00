/* quern similar: the nearest neighbours of items, or of users. */
#include "commands/commands.h"
#include "serving/listing.h"
#include "serving/models.h"

struct settings {
    const char *model;
    bool users;
    listing_settings lists;
};

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    struct settings *settings = given;
    quern_side side = settings->users ? QUERN_USERS : QUERN_ITEMS;
    listing all;
    quern_status st;
    CLI_TRY(listing_open(cli, settings->model, &settings->lists, side,
                         settings->users ? "user" : "item", "similar", &all, err));
    settings->lists.options.well_rated = !cli_given(cli, "min-ratings");
    cli_table_begin(cli->out, all.columns);
    CLI_TRY(quern_similar(all.model, side, all.wanted.ids, all.wanted.count,
                          &settings->lists.options, listing_print, &all, err));
    cli_table_end(cli->out);
done:
    listing_close(&all);
    return st;
}

static const cli_argument operands[] = {{MODEL_OPERAND(struct settings)},
                                        {"ITEM", CLI_TEXT, CLI_FIELD(struct settings, lists.named),
                                         .help = "the id of an item, or with --users of a user",
                                         .optional = true, .many = true},
                                        {0}};

const cli_command command_similar = {
    .name = "similar",
    .summary = "list the items, or users, that are most like others",
    .description =
        "Prints the item, a neighbour and a score, nearest first. An unknown id is an error, "
        "unless --skip-unknown is given.\n"
        "A model from train --for lists compares items by the users who like both, with scores "
        "from 0 to 1. If too few items share a user, the nearest by factors follow, with scores "
        "below 0.\n"
        "Any other model gives the cosine of the factors. The factors of an item with few ratings "
        "point almost anywhere, so such items are left out "
        "as far as the list stays full. How few is chosen from the model. --min-ratings sets it "
        "instead, and --min-ratings 0 allows every item.",
    .operands = operands,
    .options = (const cli_argument[]){{"users", CLI_FLAG, CLI_FIELD(struct settings, users),
                                       .help = "compare users instead of items"},
                                      {"skip-unknown", CLI_FLAG,
                                       CLI_FIELD(struct settings, lists.options.skip_unknown),
                                       .help = "give an unknown id no list, instead of failing"},
                                      {0}},
    .groups = (const cli_group_use[]){{&listing_group, offsetof(struct settings, lists)}, {0}},
    .examples =
        (const cli_example[]){{"Well-known items like this one",
                               "quern similar model.qrn 'Lost Galaxy' --min-ratings 20"},
                              {"Users like this one", "quern similar model.qrn --users alice -n 3"},
                              {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
