/* quern recommend: the best items for some users, or all. */
#include "commands/commands.h"
#include "serving/blends.h"
#include "serving/exclusions.h"
#include "serving/listing.h"
#include "serving/models.h"

#include <stdlib.h>

struct settings {
    const char *model;
    cli_list exclude;
    listing_settings lists;
    input_options input;
};

/* An id that the model has no ratings for is as unknown as one that it lacks. */
static quern_status note_unrated(const listing *all, const uint32_t *items, size_t count,
                                 quern_error *err)
{
    size_t known = 0, unrated = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t ratings;
        if (items[i] == QUERN_NO_INDEX) continue;
        CLI_CHECK(quern_model_count(all->model, QUERN_ITEMS, items[i], &ratings, err));
        known += ratings > 0;
        unrated += ratings == 0;
    }
    if (unrated > 0)
        cli_note(all->cli, "the model has no ratings for %s of the basket's items",
                 cli_count(unrated).text);
    if (known == 0)
        cli_note(all->cli, "the basket has no known item, and gets %s",
                 serving_default_list(all->model));
    return QUERN_OK;
}

static quern_status list_for_basket(const listing_settings *settings, listing *all,
                                    quern_error *err)
{
    const uint32_t catalogue = quern_model_describe(all->model)->items;
    const size_t top = settings->options.top < catalogue ? settings->options.top : catalogue;
    quern_match *best = calloc(top, sizeof *best);
    /* In a table an empty id would be quoted, so there the cell is left out instead. */
    quern_list list = {.id.bytes = all->cli->json ? "" : NULL, .known = true, .matches = best};
    quern_ranker *ranker = NULL;
    listed_ids items = {0};
    quern_basket basket = {0};
    quern_status st;
    if (!best) CLI_TRY(cli_out_of_memory(err));
    CLI_TRY(read_indices(all->cli, all->model, QUERN_ITEMS, &settings->basket, &items, err));
    basket = (quern_basket){items.indices, NULL, items.count};
    CLI_TRY(note_unrated(all, basket.items, basket.count, err));
    CLI_TRY(quern_ranker_create(all->model, basket.count, &ranker, err));
    CLI_TRY(quern_rank_basket(ranker, &basket, &settings->filter, top, best, &list.count, err));
    cli_table_begin(all->cli->out, all->columns);
    all->basket = &basket;
    st = listing_print(&list, all, err);
    all->basket = NULL;
done:
    quern_ranker_free(ranker);
    listed_ids_release(&items);
    free(best);
    return st;
}

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    struct settings *settings = given;
    const bool basket = settings->lists.basket.count > 0;
    quern_ratings *exclude = NULL;
    listing all;
    quern_status st;
    if (basket && settings->exclude.count)
        return cli_usage(cli, err, "a basket has no user for --exclude to look up; use --block");
    CLI_TRY(listing_open(cli, settings->model, &settings->lists, QUERN_ITEMS, "user", "item", &all,
                         err));
    const quern_model_info *info = quern_model_describe(all.model);
    const bool has_seen = info->has_seen || basket;
    if (!has_seen && settings->lists.filter.include_seen)
        CLI_TRY(cli_idle_option(cli, err, "include-seen", "%s stores no user's items",
                                cli_input_name(settings->model)));
    const quern_blend_info *blend = quern_model_blend(all.model);
    if (blend && blend->repeats && settings->lists.filter.include_seen)
        CLI_TRY(cli_idle_option(cli, err, "include-seen", "%s was trained with --repeats",
                                cli_input_name(settings->model)));
    const exclusions_request request = {all.model, &settings->exclude, &settings->input,
                                        .wanted = &all.wanted};
    CLI_TRY(exclusions_open(cli, &request, &exclude, err));
    if (!info->implicit)
        cli_note(cli, "this model predicts ratings; quern train --for lists makes better lists");
    if (!exclude && !has_seen)
        cli_note(cli, "lists may hold items that the user has had; --exclude DATA leaves them "
                      "out, as does a model from train --keep-seen");
    settings->lists.options.exclude = exclude;
    if (basket) {
        CLI_TRY(list_for_basket(&settings->lists, &all, err));
    } else {
        cli_table_begin(cli->out, all.columns);
        CLI_TRY(quern_recommend(all.model, all.wanted.ids, all.wanted.count,
                                &settings->lists.options, listing_print, &all, err));
    }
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
    {"basket", CLI_INPUT, CLI_FIELD(struct settings, lists.basket), "FILE",
     "make one list for a visitor with the items in this file, one a line, oldest first",
     .many = true},
    {"why", CLI_FLAG, CLI_FIELD(struct settings, lists.why),
     .help = "add the item of the history that did most for each score, or nothing for a trend"},
    {"exclude", CLI_INPUT, CLI_FIELD(struct settings, exclude), "DATA",
     "leave out each user's items in these ratings, such as the training data", .many = true},
    {"include-seen", CLI_FLAG, CLI_FIELD(struct settings, lists.filter.include_seen),
     .help = "allow the items that the model stores for the user, or the basket's"},
    {0}};

const cli_command command_recommend = {
    .name = "recommend",
    .summary = "list the best items for users",
    .description =
        "Prints user, item and score, best first. Items are filtered before they are selected, so "
        "a list is short only if too few are allowed. Scores are not clipped, and ties keep the "
        "model's order of items.\n"
        "A model from train --for lists leaves out what the user has had, unless it was trained "
        "with --repeats, and gives an unknown user what is trending. --why needs such a model. "
        "With --titles it adds the reason's title too.\n"
        "From any other model an unknown user gets the best items overall: those with the highest "
        "bias, or for a model "
        "that is implicit or has no biases, those with the most ratings.",
    .operands = operands,
    .options = options,
    .groups = (const cli_group_use[]){{&listing_group, offsetof(struct settings, lists)},
                                      {&input_text_group, offsetof(struct settings, input)},
                                      {0}},
    .examples =
        (const cli_example[]){
            {"Ten items for one user, each with its reason",
             "quern recommend model.qrn alice --why"},
            {"Five new items for one user, with titles",
             "quern recommend model.qrn alice -n 5 --exclude train.qrn "
             "--titles movies.csv"},
            {"Ten for everybody, of those in stock",
             "quern recommend model.qrn --all --candidates stock.txt"},
            {"For a visitor's cart, with at most two of a brand",
             "quern recommend model.qrn --basket cart.txt --groups brands.csv --per-group 2"},
            {0}},
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
