/* Preparing for lists, and printing them. */
#include "serving/listing.h"

#include "serving/blends.h"
#include "serving/models.h"

#include <stdlib.h>
#include <string.h>

enum { NAMED_UNKNOWN = 3 };

static void init(void *given)
{
    listing_settings *settings = given;
    quern_filter_init(&settings->filter, sizeof settings->filter);
    quern_list_options_init(&settings->options, sizeof settings->options);
}

static const cli_argument options[] = {
    {"top", CLI_INTEGER, CLI_FIELD(listing_settings, options.top), "N",
     "the most in a list (default: 10)", .letter = 'n', .min = 1},
    {"all", CLI_FLAG, CLI_FIELD(listing_settings, all),
     .help = "make a list for every id of the model"},
    {"ids", CLI_INPUT, CLI_FIELD(listing_settings, ids), "FILE",
     "make a list for each id in this file, one a line", .many = true},
    {"candidates", CLI_INPUT, CLI_FIELD(listing_settings, candidates), "FILE",
     "offer only the ids in this file, one a line", .many = true},
    {"block", CLI_INPUT, CLI_FIELD(listing_settings, block), "FILE",
     "never offer the ids in this file, one a line", .many = true},
    {"min-ratings", CLI_INTEGER, CLI_FIELD(listing_settings, filter.min_ratings), "N",
     "offer only what had at least N ratings in training"},
    {"groups", CLI_INPUT, CLI_FIELD(listing_settings, groups.paths), "FILE",
     "a table with an id and its group, such as a genre, in each row", .many = true,
     .needs = "per-group"},
    {"per-group", CLI_INTEGER, CLI_FIELD(listing_settings, filter.per_group), "N",
     "the most from one group in a list", .min = 1, .needs = "groups"},
    {"group-columns", CLI_TEXT, CLI_FIELD(listing_settings, groups.columns), "ID,GROUP",
     "that table's columns, by name or position (default: 1,2)", .needs = "groups"},
    {"group-separator", CLI_TEXT, CLI_FIELD(listing_settings, groups.separator), "TEXT",
     "what separates several groups in one cell, such as |", .needs = "groups"},
    {"titles", CLI_INPUT, CLI_FIELD(listing_settings, titles), "FILE",
     "add a column of titles from this table, such as movies.csv", .many = true},
    {"title-columns", CLI_TEXT, CLI_FIELD(listing_settings, title_columns), "ID,TITLE",
     "its columns, by name or position (default: 1,2)", .needs = "titles"},
    {0}};

const cli_group listing_group = {"Lists", options, init};

static quern_status read_wanted(listing *all, const cli_list *paths, quern_error *err)
{
    id_file *wanted = &all->wanted;
    all->files = calloc(paths->count, sizeof *all->files);
    if (!all->files) return cli_out_of_memory(err);
    all->file_count = paths->count;
    for (size_t i = 0; i < paths->count; i++) {
        id_file *file = &all->files[i];
        CLI_CHECK(id_file_read(paths->texts[i], file, err));
        quern_id *ids = reallocarray(wanted->ids, wanted->count + file->count + 1, sizeof *ids);
        if (!ids) return cli_out_of_memory(err);
        memcpy(ids + wanted->count, file->ids, file->count * sizeof *ids);
        wanted->ids = ids;
        wanted->count += file->count;
        free(file->ids);
        file->ids = NULL;
    }
    return QUERN_OK;
}

static quern_status choose_wanted(listing *all, const listing_settings *settings, const char *owner,
                                  quern_error *err)
{
    const cli_list *named = &settings->named;
    id_file *wanted = &all->wanted;
    const int ways = (named->count > 0) + settings->all + (settings->ids.count > 0);
    if (settings->basket.count && ways > 0)
        return cli_usage(all->cli, err,
                         "--basket makes one list, so it takes no %s, --all or --ids", owner);
    if (settings->basket.count) return QUERN_OK;
    if (ways != 1)
        return cli_usage(all->cli, err, "name one or more %ss, or give --all, or give --ids",
                         owner);
    if (settings->ids.count) return read_wanted(all, &settings->ids, err);
    if (settings->all) return QUERN_OK;
    wanted->ids = calloc(named->count, sizeof *wanted->ids);
    if (!wanted->ids) return cli_out_of_memory(err);
    for (; wanted->count < named->count; wanted->count++)
        wanted->ids[wanted->count] = quern_id_of(named->texts[wanted->count]);
    return QUERN_OK;
}

static quern_status add_columns(listing *all, const listing_settings *settings, const char *model,
                                quern_error *err)
{
    const char **column = all->columns + 3;
    if (settings->why) *column++ = "why";
    if (settings->titles.count) *column++ = "title";
    if (!settings->why) return QUERN_OK;
    if (settings->titles.count) *column = "why_title";
    if (!quern_model_blend(all->model))
        return cli_usage(all->cli, err,
                         "--why needs a model from train --for lists; %s keeps no histories",
                         cli_input_name(model));
    const uint32_t items = quern_model_describe(all->model)->items;
    all->reasons =
        calloc(settings->options.top < items ? settings->options.top : items, sizeof *all->reasons);
    return all->reasons ? QUERN_OK : cli_out_of_memory(err);
}

quern_status listing_open(cli_context *cli, const char *model, listing_settings *settings,
                          quern_side side, const char *owner, const char *member, listing *out,
                          quern_error *err)
{
    quern_filter *filter = &settings->filter;
    *out = (listing){.cli = cli, .side = side, .columns = {owner, member, "score"}};
    CLI_CHECK(choose_wanted(out, settings, owner, err));
    CLI_CHECK(input_open_model(model, &out->model, err));
    CLI_CHECK(add_columns(out, settings, model, err));
    CLI_CHECK(read_indices(cli, out->model, side, &settings->candidates, &out->candidates, err));
    CLI_CHECK(read_indices(cli, out->model, side, &settings->block, &out->blocked, err));
    /* An id keeps the first title that it gets, and a later file overrules an earlier one. */
    for (size_t i = settings->titles.count; i-- > 0;)
        CLI_CHECK(titles_read(cli, settings->titles.texts[i], settings->title_columns, out->model,
                              side, &out->titles, err));
    CLI_CHECK(groups_read(cli, &settings->groups, out->model, side, &out->groups, err));
    filter->groups = out->groups;
    filter->candidates = out->candidates.indices;
    filter->candidate_count = out->candidates.count;
    filter->blocked = out->blocked.indices;
    filter->blocked_count = out->blocked.count;
    settings->options.filter = filter;
    settings->options.threads = cli->threads;
    settings->options.progress = cli_show_progress;
    settings->options.progress_user = cli;
    return QUERN_OK;
}

static void put_if_any(cli_writer *out, quern_id text)
{
    if (text.bytes)
        cli_put_bytes(out, text.bytes, text.length);
    else
        cli_put_missing(out);
}

static quern_status print_match(const listing *all, const quern_list *list, size_t place,
                                quern_error *err)
{
    cli_writer *out = all->cli->out;
    const quern_id *names = all->titles.by_index;
    const quern_match match = list->matches[place];
    const uint32_t reason = all->reasons ? all->reasons[place] : QUERN_NO_INDEX;
    quern_id id, why = {0};
    CLI_CHECK(quern_model_id(all->model, all->side, match.index, &id, err));
    if (reason != QUERN_NO_INDEX)
        CLI_CHECK(quern_model_id(all->model, all->side, reason, &why, err));
    put_if_any(out, list->id);
    cli_put_bytes(out, id.bytes, id.length);
    cli_put_float(out, match.score);
    if (all->reasons) put_if_any(out, why);
    if (names) put_if_any(out, names[match.index]);
    if (names && all->reasons) put_if_any(out, reason == QUERN_NO_INDEX ? why : names[reason]);
    cli_row_end(out);
    return QUERN_OK;
}

quern_status listing_print(const quern_list *list, void *user, quern_error *err)
{
    listing *all = user;
    if (!list->known && ++all->unknown <= NAMED_UNKNOWN)
        cli_note(all->cli, "the %s '%s' is unknown, and gets %s", all->columns[0],
                 cli_show_id(list->id).text,
                 list->count ? serving_default_list(all->model) : "no list");
    if (all->reasons && all->basket)
        CLI_CHECK(quern_explain_basket(all->model, all->basket, list->matches, list->count,
                                       all->reasons, err));
    else if (all->reasons)
        CLI_CHECK(quern_explain_user(all->model, list->id, list->matches, list->count, all->reasons,
                                     err));
    for (size_t place = 0; place < list->count; place++)
        CLI_CHECK(print_match(all, list, place, err));
    return cli_writer_check(all->cli->out, err);
}

void listing_close(listing *all)
{
    if (all->unknown > NAMED_UNKNOWN)
        cli_note(all->cli, "%s %ss in all are unknown", cli_count(all->unknown).text,
                 all->columns[0]);
    titles_release(&all->titles);
    quern_groups_free(all->groups);
    free(all->reasons);
    listed_ids_release(&all->candidates);
    listed_ids_release(&all->blocked);
    id_file_release(&all->wanted);
    for (size_t i = 0; i < all->file_count; i++)
        id_file_release(&all->files[i]);
    free(all->files);
    quern_model_close(all->model);
}
