/* Reading files of features, and telling how they match the ratings. */
#include "input/features.h"

#include "input/parquet.h"

static const char *const side_names[2] = {"user", "item"};

#define FIELD(member) CLI_FIELD(input_features, member)

static const cli_argument options[] = {
    {"item-features", CLI_INPUT, FIELD(paths[QUERN_ITEMS]), "FILE",
     "a table of items with their categories, lists, numbers or short text, or rows of an item "
     "and a tag"},
    {"user-features", CLI_INPUT, FIELD(paths[QUERN_USERS]), "FILE", "the same for users"},
    {"item-columns", CLI_TEXT, FIELD(columns[QUERN_ITEMS]), "NAME[:KIND],...",
     "name that table's columns if it has no header, or set the kind of some, by name or position: "
     "id, category, list, number, text, date, flag, postcode or skip (default: inferred)",
     .needs = "item-features"},
    {"user-columns", CLI_TEXT, FIELD(columns[QUERN_USERS]), "NAME[:KIND],...", "the same for users",
     .needs = "user-features"},
    {0}};

const cli_group input_features_group = {"Features", options, NULL};

/* Reads the present file, which is Parquet, and any that follow it. */
static quern_status read_parquet(input_walk *walk, const quern_features_options *how,
                                 quern_features **out, quern_error *err)
{
    struct ArrowArrayStream stream;
    input_parquet *parquet;
    CLI_CHECK(input_parquet_open(walk, true, &stream, &parquet, err));
    return quern_features_read_arrow(&stream, cli_input_name(walk->paths[0]), how, out, err);
}

static quern_status read_file(cli_context *cli, const char *path, const quern_features_options *how,
                              quern_features **out, quern_error *err)
{
    input_walk walk = {&path, 1, .takes_all = true};
    quern_status st;
    CLI_TRY(input_walk_next(&walk, err));
    if (walk.is_parquet)
        st = read_parquet(&walk, how, out, err);
    else if (input_walk_has_more(&walk))
        st =
            cli_fail(err, QUERN_EINPUT, "%s: holds several files; unpack the one with the features",
                     cli_input_name(path));
    else
        st = quern_features_read(input_source_stream(walk.source), how, out, err);
done:
    input_walk_clear(&walk);
    return cli_blame_usage(cli, st);
}

quern_status input_features_read(cli_context *cli, input_features *features,
                                 const input_options *input, const quern_model *model,
                                 quern_error *err)
{
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        if (!features->paths[side]) continue;
        quern_features_options how;
        quern_features_options_init(&how, sizeof how);
        how.side = side;
        how.columns = features->columns[side];
        how.model = model;
        how.skip_bad = input->import.skip_bad;
        how.progress = cli_show_progress;
        how.progress_user = cli;
        CLI_CHECK(read_file(cli, features->paths[side], &how, &features->read[side], err));
        const quern_features_info *info = quern_features_describe(features->read[side]);
        cli_note(cli, "%s: %s", info->name, info->summary);
        if (info->doubt) cli_warn("%s: %s", info->name, info->doubt);
    }
    return QUERN_OK;
}

static quern_status match_side(const cli_context *cli, const quern_features *features,
                               quern_side side, const quern_ratings *data, quern_error *err)
{
    const quern_features_info *info = quern_features_describe(features);
    const quern_ratings_info *rated = quern_ratings_describe(data);
    const char *name = side_names[side];
    uint32_t matched = 0;
    for (uint32_t i = 0; i < info->ids; i++) {
        uint32_t index;
        CLI_CHECK(quern_ratings_find(data, side, quern_features_id(features, i), &index, err));
        matched += index != QUERN_NO_INDEX;
    }
    if (matched) {
        cli_note(cli, "%s: matches %s of the %s %ss with ratings, and has %s more", info->name,
                 cli_count(matched).text,
                 cli_count(side == QUERN_USERS ? rated->users : rated->items).text, name,
                 cli_count(info->ids - matched).text);
        return QUERN_OK;
    }
    quern_id known;
    CLI_CHECK(quern_ratings_id(data, side, 0, &known, err));
    cli_warn("%s matches none of the %ss with ratings: it has '%s', and the ratings have '%s'; "
             "check how the ids are spelled, or choose their column with --%s-columns NAME:id",
             info->name, name, cli_show_id(quern_features_id(features, 0)).text,
             cli_show_id(known).text, name);
    return QUERN_OK;
}

quern_status input_features_match_ratings(const cli_context *cli, const input_features *features,
                                          const quern_ratings *data, quern_error *err)
{
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        if (features->read[side]) CLI_CHECK(match_side(cli, features->read[side], side, data, err));
    return QUERN_OK;
}

quern_status input_features_match_model(const cli_context *cli, const input_features *features,
                                        const quern_model *model, quern_error *err)
{
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        if (!features->read[side]) continue;
        const quern_features_info *info = quern_features_describe(features->read[side]);
        uint32_t matched = 0;
        for (uint32_t i = 0; i < info->ids; i++) {
            const quern_id id = quern_features_id(features->read[side], i);
            uint32_t index;
            CLI_CHECK(quern_model_find(model, side, &id, 1, &index, err));
            matched += index != QUERN_NO_INDEX;
        }
        cli_note(cli, "%s: matches %s of the model's %ss, and has %s more", info->name,
                 cli_count(matched).text, side_names[side], cli_count(info->ids - matched).text);
    }
    return QUERN_OK;
}

void input_features_close(input_features *features)
{
    for (int side = 0; side < 2; side++) {
        quern_features_free(features->read[side]);
        features->read[side] = NULL;
    }
}
