/* Turns the parts of an input into ratings, or hands over their pairs. */
#include "input/reading.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ---- Ratings ---- */

static quern_duplicates policy_of(const input_reading *reading, const input_options *options)
{
    if (options->builder.duplicates != QUERN_DUPLICATES_AUTO) return options->builder.duplicates;
    if (reading->stored && quern_ratings_describe(reading->stored)->repeats)
        return QUERN_DUPLICATES_KEEP; /* as its maker chose */
    return reading->implicit ? QUERN_DUPLICATES_SUM : QUERN_DUPLICATES_LAST;
}

static bool has_minimum(const input_options *options)
{
    return options->builder.min_user_ratings > 1 || options->builder.min_item_ratings > 1;
}

static quern_builder_options builder_options(const input_reading *reading,
                                             const input_options *options, input_role role)
{
    quern_builder_options builder = options->builder;
    builder.implicit = reading->implicit;
    builder.timed = reading->timed;
    builder.merged = reading->merged;
    builder.name = input_reading_title(reading);
    builder.threads = reading->cli->threads;
    builder.progress = cli_show_progress;
    builder.progress_user = reading->cli;
    builder.duplicates = role == INPUT_SEEN ? QUERN_DUPLICATES_LAST : policy_of(reading, options);
    if (role != INPUT_MAIN) builder.min_user_ratings = builder.min_item_ratings = 0;
    if (role == INPUT_EVENTS && builder.duplicates != QUERN_DUPLICATES_ERROR)
        builder.duplicates = QUERN_DUPLICATES_KEEP;
    return builder;
}

static quern_status check_alike(const input_reading *reading, const quern_builder_options *first,
                                quern_error *err)
{
    if (reading->implicit != first->implicit)
        return cli_fail(err, QUERN_EINPUT,
                        "%s: has %s, unlike the input before it; see --columns and --implicit",
                        reading->name, reading->implicit ? "no ratings, only counts" : "ratings");
    if (reading->timed != first->timed)
        return cli_fail(err, QUERN_EINPUT,
                        "%s: has %s, unlike the input before it; --columns can leave times out",
                        reading->name, reading->timed ? "times" : "no times");
    return QUERN_OK;
}

static quern_status pour_part(input_reading *reading, quern_builder *builder, uint64_t *ordinal,
                              quern_error *err)
{
    if (reading->text) return quern_import_into(reading->text, builder, ordinal, err);
    for (uint64_t own = (*ordinal)++;;) {
        quern_builder_rows rows;
        CLI_CHECK(input_reading_rows(reading, &rows, err));
        if (!rows.count) return QUERN_OK;
        CLI_CHECK(quern_builder_add_rows(builder, 0, own, &rows, err));
    }
}

static void tell_result(const input_reading *reading, const quern_builder_report *report,
                        const quern_ratings *ratings)
{
    static const char *const policies[] = {[QUERN_DUPLICATES_LAST] = "kept the last value",
                                           [QUERN_DUPLICATES_MEAN] = "took the mean",
                                           [QUERN_DUPLICATES_SUM] = "took the sum",
                                           [QUERN_DUPLICATES_KEEP] = "kept them all"};
    const cli_context *cli = reading->cli;
    const char *title = input_reading_title(reading);
    const quern_ratings_info *info = quern_ratings_describe(ratings);
    if (report->repeats && reading->role == INPUT_EVENTS)
        cli_note(cli, "%s: %s row%s repeated a pair (see --duplicates)", title,
                 cli_count(report->repeats).text, input_plural(report->repeats));
    else if (report->repeats && !reading->options.pairs)
        cli_note(cli, "%s: %s duplicate row%s repeated a pair; %s (see --duplicates)", title,
                 cli_count(report->repeats).text, input_plural(report->repeats),
                 policies[report->policy]);
    if (report->dropped_ratings)
        cli_note(cli, "%s: the minimum counts dropped %s rating%s, %s user%s and %s item%s", title,
                 cli_count(report->dropped_ratings).text, input_plural(report->dropped_ratings),
                 cli_count(report->dropped_users).text, input_plural(report->dropped_users),
                 cli_count(report->dropped_items).text, input_plural(report->dropped_items));
    if (report->spilled_bytes)
        cli_note(cli, "%s: spilled %s to temporary files", title,
                 cli_bytes(report->spilled_bytes).text);
    if (reading->options.pairs) return;
    cli_note(cli, "%s: %s %s%s from %g to %g, %s user%s, %s item%s%s", title,
             cli_count(info->count).text, info->implicit ? "implicit count" : "rating",
             input_plural(info->count), (double)info->min, (double)info->max,
             cli_count(info->users).text, input_plural(info->users), cli_count(info->items).text,
             input_plural(info->items), info->timed ? ", with times" : "");
}

static quern_status finish(const input_reading *reading, quern_builder *builder, const char *output,
                           quern_ratings **out, input_report *report, quern_error *err)
{
    *report = (input_report){reading->totals, {.size = sizeof report->built}};
    quern_status st = quern_builder_finish(builder, output, out, &report->built, err);
    if (st != QUERN_EINPUT && st != QUERN_ELIMIT) return st;
    return cli_fail(err, st, "%s: %s", input_reading_title(reading), err->message);
}

/* Builds from the present part, if `found`, and all that follow. */
static quern_status build(input_reading *reading, bool found, const input_options *options,
                          input_role role, const char *output, quern_ratings **out,
                          input_report *report, quern_error *err)
{
    quern_builder *builder = NULL;
    quern_builder_options first = builder_options(reading, options, role);
    quern_status st;
    CLI_CHECK(quern_builder_create(&first, &builder, err));
    for (uint64_t ordinal = 0; found;) {
        CLI_TRY(check_alike(reading, &first, err));
        CLI_TRY(pour_part(reading, builder, &ordinal, err));
        CLI_TRY(input_reading_next_part(reading, &found, err));
    }
    CLI_TRY(input_reading_finish(reading, err));
    /* Only a conversion has an output, and it has no further input. */
    if (output) CLI_TRY(input_refuse_idle_options(reading->cli, reading->traits, err));
    CLI_TRY(finish(reading, builder, output, out, report, err));
    tell_result(reading, &report->built, *out);
    const quern_ratings_info *info = quern_ratings_describe(*out);
    if (!options->for_lists || info->min < info->max)
        st = input_doubt_values(reading, *out, output != NULL, err);
done:
    quern_builder_free(builder);
    return st;
}

quern_status input_convert(cli_context *cli, const input_options *options, const char *const *paths,
                           size_t count, const char *output, quern_ratings **out,
                           input_report *report, quern_error *err)
{
    input_reading *reading;
    bool found;
    quern_status st;
    *out = NULL;
    CLI_TRY(input_reading_create(cli, options, INPUT_MAIN, paths, count, &reading, err));
    CLI_TRY(input_reading_next_part(reading, &found, err));
    st = build(reading, found, options, INPUT_MAIN, output, out, report, err);
done:
    if (st != QUERN_OK) {
        quern_ratings_close(*out);
        *out = NULL;
    }
    input_reading_free(reading);
    return st;
}

/* Whether the present part is all the input, and a .qrn file that the options would not change. */
static bool serves_as_it_is(const input_reading *reading, const input_options *options,
                            input_role role)
{
    if (!reading->stored || input_walk_has_more(&reading->walk)) return false;
    if (role == INPUT_SEEN) return true;
    const quern_ratings_info *info = quern_ratings_describe(reading->stored);
    const quern_builder_options *builder = &options->builder;
    bool filtered =
        options->since || options->until || (role == INPUT_MAIN && has_minimum(options));
    bool merged = info->repeats && builder->duplicates != QUERN_DUPLICATES_AUTO &&
                  builder->duplicates != QUERN_DUPLICATES_KEEP &&
                  (role != INPUT_EVENTS || builder->duplicates == QUERN_DUPLICATES_ERROR);
    return reading->implicit == info->implicit && !merged && !(filtered && input_is_filtered(role));
}

static quern_status rebuild(input_reading *reading, const quern_builder_options *options,
                            quern_ratings **out, input_report *report, quern_error *err)
{
    quern_builder *builder;
    uint64_t ordinal = 0;
    CLI_CHECK(quern_builder_create(options, &builder, err));
    quern_status st = pour_part(reading, builder, &ordinal, err);
    if (st == QUERN_OK) st = finish(reading, builder, NULL, out, report, err);
    quern_builder_free(builder);
    return st;
}

/* The minimum counts are of merged pairs. So a merged copy shows which users and items stay, and
 * then all their events are kept. */
static quern_status prune_events(input_reading *reading, const input_options *options,
                                 const input_request *request, quern_error *err)
{
    quern_ratings *core = NULL;
    input_report report;
    quern_status st;
    reading->stored = *request->out;
    *request->out = NULL;
    quern_builder_options builder = builder_options(reading, options, INPUT_MAIN);
    builder.duplicates = request->duplicates;
    CLI_TRY(rebuild(reading, &builder, &core, &report, err));
    report.built.repeats = 0; /* they have been told */
    tell_result(reading, &report.built, core);
    reading->within = core;
    builder = builder_options(reading, options, INPUT_EVENTS);
    st = rebuild(reading, &builder, request->out, &report, err);
done:
    quern_ratings_close(core);
    return st;
}

static quern_status open_request(cli_context *cli, const input_options *options,
                                 input_request *request, quern_error *err)
{
    input_reading *reading;
    input_report report;
    bool found;
    quern_status st;
    CLI_TRY(input_reading_create(cli, options, request->role, &request->path, 1, &reading, err));
    CLI_TRY(input_reading_next_part(reading, &found, err));
    request->duplicates = policy_of(reading, options);
    if (serves_as_it_is(reading, options, request->role)) {
        *request->out = reading->stored;
        reading->stored = NULL;
    } else {
        CLI_TRY(build(reading, found, options, request->role, NULL, request->out, &report, err));
    }
    request->traits = reading->traits;
    if (request->role == INPUT_EVENTS && has_minimum(options))
        st = prune_events(reading, options, request, err);
done:
    input_reading_free(reading);
    return st;
}

/* A time that cannot be read must not cost a pair, so that takes an input that can be read again.
 */
static quern_status open_with_times(cli_context *cli, const input_options *options,
                                    input_request *request, quern_error *err)
{
    input_options timed = *options;
    struct stat about;
    timed.import.pair_times = !options->import.skip_bad && strcmp(request->path, "-") != 0 &&
                              stat(request->path, &about) == 0 &&
                              (S_ISREG(about.st_mode) || S_ISDIR(about.st_mode));
    quern_status st = open_request(cli, &timed, request, err);
    return st == QUERN_EINPUT && timed.import.pair_times ? open_request(cli, options, request, err)
                                                         : st;
}

quern_status input_ratings_open(cli_context *cli, const input_options *options,
                                input_request *requests, size_t count, quern_error *err)
{
    unsigned traits = 0;
    for (size_t i = 0; i < count; i++) {
        if (!requests[i].path) continue;
        CLI_CHECK((requests[i].wants_times ? open_with_times : open_request)(cli, options,
                                                                             &requests[i], err));
        traits |= requests[i].traits;
    }
    return input_refuse_idle_options(cli, traits, err);
}

/* ---- Pairs ---- */

struct input_pairs {
    const char *path;
    input_reading *reading;
    bool in_part, takes_flags;
};

static quern_status next_part(input_pairs *pairs, quern_error *err)
{
    input_reading *reading = pairs->reading;
    CLI_CHECK(input_reading_next_part(reading, &pairs->in_part, err));
    if (!pairs->in_part) return input_reading_finish(reading, err);
    if (!pairs->takes_flags || input_walk_has_more(&reading->walk)) return QUERN_OK;
    return input_refuse_idle_options(reading->cli, reading->traits, err);
}

quern_status input_pairs_open(cli_context *cli, const input_options *options, const char *path,
                              input_pairs **out, quern_error *err)
{
    input_pairs *pairs = calloc(1, sizeof *pairs);
    *out = NULL;
    if (!pairs) return cli_out_of_memory(err);
    pairs->path = path;
    pairs->takes_flags = !options->is_private;
    quern_status st =
        input_reading_create(cli, options, INPUT_SEEN, &pairs->path, 1, &pairs->reading, err);
    if (st == QUERN_OK) {
        /* Only the caller's own callback: a bar would land among the results. */
        pairs->reading->options.progress = options->import.progress;
        pairs->reading->options.progress_user = options->import.progress_user;
        st = next_part(pairs, err);
    }
    if (st == QUERN_OK)
        *out = pairs;
    else
        input_pairs_close(pairs);
    return st;
}

quern_status input_pairs_next(input_pairs *pairs, quern_builder_rows *rows, quern_error *err)
{
    *rows = (quern_builder_rows){0};
    while (pairs->in_part && !rows->count) {
        CLI_CHECK(input_reading_rows(pairs->reading, rows, err));
        if (!rows->count) CLI_CHECK(next_part(pairs, err));
    }
    return QUERN_OK;
}

void input_pairs_close(input_pairs *pairs)
{
    if (!pairs) return;
    input_reading_free(pairs->reading);
    free(pairs);
}
