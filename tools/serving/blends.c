#include "serving/blends.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void add_part(serving_parts *parts, const char *name, const char *measure, uint32_t size)
{
    const size_t used = strlen(parts->text);
    if (size > 0)
        (void)snprintf(parts->text + used, sizeof parts->text - used, "%s (%s %" PRIu32 "), ", name,
                       measure, size);
}

serving_parts serving_blend_parts(const quern_model *model)
{
    const quern_blend_info *blend = quern_model_blend(model);
    serving_parts parts = {""};
    add_part(&parts, "factors", "rank", quern_model_describe(model)->spec->rank);
    add_part(&parts, "neighbours", "up to", blend->neighbours);
    add_part(&parts, "what follows", "up to", blend->followers);
    add_part(&parts, "lookalikes", "up to", blend->lookalikes);
    const size_t used = strlen(parts.text);
    (void)snprintf(parts.text + used, sizeof parts.text - used, "%s%s%s%s",
                   blend->features[QUERN_ITEMS] ? "new items by features, " : "",
                   blend->features[QUERN_USERS] ? "new users by features, " : "",
                   blend->repeats ? "repeats, " : "", blend->trends ? "trends" : "popularity");
    return parts;
}

static void record_if_any(cli_writer *out, const char *name, double value)
{
    if (!isnan(value)) cli_record_real(out, name, value);
}

void serving_record_blend(cli_writer *out, const quern_model *model)
{
    static const char *const held_out[] = {[QUERN_HOLD_OUT_AUTO] = "none",
                                           [QUERN_HOLD_OUT_TIME] = "time",
                                           [QUERN_HOLD_OUT_LAST] = "last",
                                           [QUERN_HOLD_OUT_RANDOM] = "random",
                                           [QUERN_HOLD_OUT_VALID] = "valid"};
    const quern_blend_info *blend = quern_model_blend(model);
    const quern_model_info *info = quern_model_describe(model);
    cli_record_text(out, "for", "lists");
    cli_record_unsigned(out, "users", info->users);
    cli_record_unsigned(out, "items", info->items);
    cli_record_unsigned(out, "ratings", info->spec->ratings);
    cli_record_unsigned(out, "unfitted", blend->unfitted);
    cli_record_bool(out, "counts", blend->counts);
    cli_record_bool(out, "timed", blend->timed);
    cli_record_text(out, "parts", serving_blend_parts(model).text);
    cli_record_unsigned(out, "rank", info->spec->rank);
    cli_record_unsigned(out, "neighbours", blend->neighbours);
    cli_record_unsigned(out, "followers", blend->followers);
    cli_record_unsigned(out, "lookalikes", blend->lookalikes);
    cli_record_bool(out, "trends", blend->trends);
    cli_record_bool(out, "repeats", blend->repeats);
    cli_record_text(out, "hold_out", held_out[blend->hold_out]);
    cli_record_unsigned(out, "held_out_lists", blend->lists);
    record_if_any(out, "ndcg", blend->ndcg);
    record_if_any(out, "popular_ndcg", blend->popular_ndcg);
    record_if_any(out, "trending_ndcg", blend->trending_ndcg);
    cli_record_unsigned(out, "seed", info->spec->seed);
}

void serving_note_lost_events(const cli_context *cli, const quern_ratings *data)
{
    const quern_ratings_info *info = quern_ratings_describe(data);
    if (info->merged && info->implicit && !cli_given(cli, "duplicates"))
        cli_note(cli,
                 "%s has one sum and time for each pair, not its events; lists learn more from the "
                 "log itself, or from convert --duplicates keep",
                 quern_file_name(quern_ratings_file(data)));
}

quern_status serving_doubt_ratings(const quern_model *model, const quern_ratings *data,
                                   quern_error *err)
{
    const quern_ratings_info *info = quern_ratings_describe(data);
    const uint64_t pairs = info->count - info->repeats;
    uint64_t likes = 0;
    /* Clicks among views, and thumbs up among thumbs down, are meant to be few. */
    if (quern_model_blend(model)->counts || info->min == 0 || info->max <= 1) return QUERN_OK;
    for (uint32_t item = 0; item < info->items; item++) {
        uint32_t count;
        CLI_CHECK(quern_model_count(model, QUERN_ITEMS, item, &count, err));
        likes += count;
    }
    if (2 * likes < pairs)
        cli_warn("%s: %.0f%% of the ratings are so low that they count as dislikes; if they are "
                 "quantities or plays, add --implicit",
                 quern_file_name(quern_ratings_file(data)),
                 100 - 100 * (double)likes / (double)pairs);
    return QUERN_OK;
}

const char *serving_default_list(const quern_model *model)
{
    const quern_blend_info *blend = quern_model_blend(model);
    return blend && blend->timed ? "what is trending" : "the best items overall";
}
