/* Opens each part of the input as text or as a .qrn file, and keeps the counts. */
#include "input/reading.h"

#include "cli/cli.h"
#include "input/parquet.h"
#include "input/stored.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Options ---- */

quern_status input_parse_time(cli_context *cli, const char *option, const char *text, int64_t *time,
                              quern_error *err)
{
    if (!text) return QUERN_OK;
    if (strlen(text) == 4 && strspn(text, "0123456789") == 4)
        return cli_usage(cli, err, "%s %s would be seconds; for the year, write %s-01-01", option,
                         text, text);
    if (quern_parse_time(text, strlen(text), time, err) == QUERN_OK) return QUERN_OK;
    return cli_usage(cli, err, "%s: %s", option, err->message);
}

static const char *separator_of(const char *text)
{
    if (text && (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)) return "\t";
    if (text && (strcmp(text, "space") == 0 || strcmp(text, "spaces") == 0)) return " ";
    return text;
}

static bool show_progress(const quern_progress *progress, void *user)
{
    const input_reading *reading = user;
    const input_walk *walk = &reading->walk;
    cli_bar(reading->cli, progress->phase,
            walk->is_parquet ? -1 : input_source_fraction(walk->source));
    return !cli_interrupted();
}

static quern_status read_nothing(void *user, void *buffer, size_t capacity, size_t *got,
                                 quern_error *err)
{
    (void)user, (void)buffer, (void)capacity, (void)err;
    *got = 0;
    return QUERN_OK;
}

/* Whether the layout has a row for each user. */
static bool is_by_user(quern_layout layout)
{
    return layout == QUERN_LAYOUT_WIDE || layout == QUERN_LAYOUT_LISTS ||
           layout == QUERN_LAYOUT_SEQUENCES;
}

/* Lets the library judge the options on an empty text, so that a mistake counts as wrong usage. */
static quern_status check_options(input_reading *reading, quern_error *err)
{
    const quern_layout layout = reading->options.layout;
    if (reading->options.columns && (is_by_user(layout) || layout == QUERN_LAYOUT_NETFLIX))
        return cli_usage(reading->cli, err, "this --layout has no columns for --columns to choose");
    quern_import *trial;
    quern_status st =
        quern_import_open(&(quern_stream){"", read_nothing, NULL}, &reading->options, &trial, err);
    quern_import_close(trial);
    return cli_blame_usage(reading->cli, st);
}

quern_status input_reading_create(cli_context *cli, const input_options *options, input_role role,
                                  const char *const *paths, size_t count, input_reading **out,
                                  quern_error *err)
{
    input_reading *reading = *out = calloc(1, sizeof *reading);
    if (!reading) return cli_out_of_memory(err);
    reading->cli = cli;
    reading->role = role;
    reading->walk = (input_walk){paths, count, options->member, options->builder.spill_directory};
    quern_import_options *import = &reading->options;
    *import = options->import;
    import->separator = separator_of(import->separator);
    import->pairs = role == INPUT_SEEN;
    import->threads = cli->threads;
    import->progress = show_progress;
    import->progress_user = reading;
    if (input_is_filtered(role)) {
        CLI_CHECK(input_parse_time(cli, "--since", options->since, &import->since, err));
        CLI_CHECK(input_parse_time(cli, "--until", options->until, &import->until, err));
    }
    return check_options(reading, err);
}

static bool has_period(const input_reading *reading)
{
    return reading->options.since != INT64_MIN || reading->options.until != INT64_MAX;
}

/* ---- Parts ---- */

static quern_status open_stored(input_reading *reading, quern_error *err)
{
    CLI_CHECK(input_source_ratings(reading->walk.source, &reading->stored, err));
    const quern_ratings_info *info = quern_ratings_describe(reading->stored);
    reading->implicit = info->implicit || reading->options.implicit || reading->options.pairs;
    reading->timed = info->timed && (!reading->options.pairs || reading->options.pair_times);
    reading->merged |= info->merged;
    if (reading->timed || !has_period(reading)) return QUERN_OK;
    return cli_fail(err, QUERN_EINPUT, "%s: has no times for --since and --until", reading->name);
}

static bool differ(const char *a, const char *b)
{
    return a && (!b || strcmp(a, b) != 0);
}

static unsigned traits_of_text(quern_layout layout, bool pairs)
{
    bool table = layout == QUERN_LAYOUT_DELIMITED || is_by_user(layout);
    return INPUT_TEXT | (pairs ? 0 : INPUT_TEXT_VALUES) | (table ? INPUT_TABLE : 0) |
           (layout == QUERN_LAYOUT_ARROW ? 0 : INPUT_LAID_OUT) |
           (table || layout == QUERN_LAYOUT_NETFLIX ? INPUT_SEPARATED : 0);
}

/* The options that only text has are left to any parts that are text. */
static quern_status open_parquet(input_reading *reading, quern_error *err)
{
    struct ArrowArrayStream stream;
    quern_import_options options = reading->options;
    options.layout = QUERN_LAYOUT_AUTO;
    options.header = QUERN_HEADER_AUTO;
    options.quoting = QUERN_QUOTES_AUTO;
    options.separator = NULL;
    input_parquet *parquet;
    CLI_CHECK(input_parquet_open(&reading->walk, false, &stream, &parquet, err));
    CLI_CHECK(quern_import_open_arrow(&stream, reading->name, &options, &reading->text, err));
    const quern_import_info *info = quern_import_describe(reading->text);
    input_parquet_narrow(parquet, info->columns, sizeof info->columns / sizeof *info->columns);
    return QUERN_OK;
}

static quern_status open_text(input_reading *reading, quern_error *err)
{
    reading->options.previous = reading->earlier;
    CLI_CHECK(reading->walk.is_parquet
                  ? open_parquet(reading, err)
                  : quern_import_open(input_source_stream(reading->walk.source), &reading->options,
                                      &reading->text, err));
    const quern_import_info *info = quern_import_describe(reading->text);
    const quern_import_info *before =
        reading->earlier ? quern_import_describe(reading->earlier) : NULL;
    reading->implicit = info->implicit;
    reading->timed = info->timed;
    if (info->empty) return QUERN_OK;
    reading->traits |= traits_of_text(info->layout, reading->options.pairs);
    /* Of many parts that are alike, only the first is described. */
    if (differ(info->summary, before ? before->summary : NULL))
        cli_note(reading->cli, "%s: %s", reading->name, info->summary);
    if (differ(info->doubt, before ? before->doubt : NULL))
        cli_warn("%s: %s", reading->name, info->doubt);
    if (info->doubt) (void)snprintf(reading->doubt, sizeof reading->doubt, "%s", info->doubt);
    const char *member = input_source_member(reading->walk.source);
    const bool listed = member || reading->walk.directory.count;
    if (!before && listed && !info->valued && !reading->options.pairs &&
        !reading->walk.is_parquet && input_is_in_partition(member ? member : reading->walk.path))
        cli_warn("%s: each row counts 1, as a column that names the directories is not read",
                 reading->name);
    return QUERN_OK;
}

static void close_part(input_reading *reading)
{
    quern_ratings_cursor_free(reading->cursor);
    quern_ratings_close(reading->stored);
    reading->cursor = NULL;
    reading->stored = NULL;
    reading->batch.count = reading->taken = 0;
    if (!reading->text) return;
    const quern_import_info *info = quern_import_describe(reading->text);
    quern_import_info *totals = &reading->totals;
    if (info->bad && !totals->bad)
        (void)snprintf(reading->first_bad, sizeof reading->first_bad, "%s", info->first_bad);
    totals->rows += info->rows;
    totals->missing += info->missing;
    totals->filtered += info->filtered;
    totals->untimed += info->untimed;
    totals->marked += info->marked;
    totals->headers += info->headers;
    totals->comments += info->comments;
    totals->bad += info->bad;
    if (info->empty) {
        quern_import_close(reading->text);
    } else {
        quern_import_close(reading->earlier);
        reading->earlier = reading->text;
    }
    reading->text = NULL;
}

quern_status input_reading_next_part(input_reading *reading, bool *found, quern_error *err)
{
    do {
        quern_id start;
        close_part(reading);
        CLI_CHECK(input_walk_next(&reading->walk, err));
        input_source *source = reading->walk.source;
        *found = source != NULL;
        if (!source) return QUERN_OK;
        CLI_CHECK(input_source_peek(source, &start, err));
        CLI_CHECK(cli_check_input(reading->cli, reading->walk.path, err));
        reading->name = input_source_stream(source)->name;
        reading->parts++;
        const char *member = input_source_member(source);
        if (member || reading->walk.directory.count) reading->traits |= INPUT_MEMBERS;
        bool stored = quern_is_file(start.bytes, start.length) ||
                      input_has_suffix(member ? member : reading->walk.path, ".qrn");
        CLI_CHECK(stored ? open_stored(reading, err) : open_text(reading, err));
    } while (reading->text && quern_import_describe(reading->text)->empty);
    return QUERN_OK;
}

/* ---- Rows ---- */

static quern_status take_stored(input_reading *reading, size_t *count, quern_error *err)
{
    const quern_ratings_batch *batch = &reading->batch;
    for (; reading->taken < batch->count && *count < INPUT_STORED_BATCH; reading->taken++) {
        size_t from = reading->taken, to = *count;
        int64_t time = batch->times ? batch->times[from] : 0;
        if (has_period(reading) &&
            (time < reading->options.since || time >= reading->options.until)) {
            reading->totals.filtered++;
            continue;
        }
        CLI_CHECK(quern_ratings_id(reading->stored, QUERN_USERS, batch->users[from],
                                   &reading->users[to], err));
        CLI_CHECK(quern_ratings_id(reading->stored, QUERN_ITEMS, batch->items[from],
                                   &reading->items[to], err));
        reading->values[to] = batch->values[from];
        reading->times[to] = time;
        uint32_t user = 0, item = 0;
        if (reading->within) {
            CLI_CHECK(
                quern_ratings_find(reading->within, QUERN_USERS, reading->users[to], &user, err));
            CLI_CHECK(
                quern_ratings_find(reading->within, QUERN_ITEMS, reading->items[to], &item, err));
        }
        *count += user != QUERN_NO_INDEX && item != QUERN_NO_INDEX;
    }
    return QUERN_OK;
}

quern_status input_reading_rows(input_reading *reading, quern_builder_rows *rows, quern_error *err)
{
    if (reading->text) return quern_import_next(reading->text, rows, err);
    *rows = (quern_builder_rows){0, reading->users, reading->items,
                                 reading->options.pairs ? NULL : reading->values,
                                 reading->timed ? reading->times : NULL};
    if (!reading->stored) return QUERN_OK;
    if (!reading->cursor)
        CLI_CHECK(quern_ratings_cursor_create(reading->stored, &reading->cursor, err));
    while (!rows->count) {
        if (cli_interrupted()) return cli_fail(err, QUERN_ECANCELLED, "interrupted");
        if (reading->taken == reading->batch.count) {
            reading->taken = 0;
            CLI_CHECK(quern_ratings_cursor_next(reading->cursor, &reading->batch, err));
            if (!reading->batch.count) {
                quern_ratings_cursor_free(reading->cursor);
                reading->cursor = NULL;
                break;
            }
        }
        CLI_CHECK(take_stored(reading, &rows->count, err));
    }
    reading->totals.rows += rows->count;
    return QUERN_OK;
}

/* ---- The end ---- */

const char *input_reading_title(const input_reading *reading)
{
    if (reading->walk.count > 1) return "the inputs";
    return cli_input_name(reading->walk.paths[0]);
}

static void note_count(const input_reading *reading, uint64_t count, const char *noun,
                       const char *rest)
{
    if (count)
        cli_note(reading->cli, "%s: skipped %s %s%s %s", input_reading_title(reading),
                 cli_count(count).text, noun, input_plural(count), rest);
}

quern_status input_reading_finish(const input_reading *reading, quern_error *err)
{
    const quern_import_info *totals = &reading->totals;
    const char *title = input_reading_title(reading);
    if (reading->parts > 1) cli_note(reading->cli, "%s: read %zu files", title, reading->parts);
    note_count(reading, totals->comments, "line", "of comment or title");
    note_count(reading, totals->headers, "repeat", "of the header");
    note_count(reading, totals->missing, "row", "with a missing value");
    note_count(reading, totals->filtered, "row", "by --since, --until or --weights");
    if (totals->marked)
        cli_warn("%s: read %s line%s like #42,7,5 as data; a comment needs a space after its mark",
                 title, cli_count(totals->marked).text, input_plural(totals->marked));
    if (totals->untimed)
        cli_warn("%s: %s row%s without a time got 1970-01-01", title,
                 cli_count(totals->untimed).text, input_plural(totals->untimed));
    if (totals->bad)
        cli_warn("skipped %s bad row%s; the first: %s", cli_count(totals->bad).text,
                 input_plural(totals->bad), reading->first_bad);
    if (totals->rows) return QUERN_OK;
    const char *cause = totals->filtered  ? "--since, --until or --weights left out every row"
                        : totals->bad     ? "no row could be read; see --columns"
                        : totals->missing ? "every value is missing; see --columns"
                                          : "the input is empty, or has only a header";
    return cli_fail(err, QUERN_EINPUT, "%s: no %s: %s", title,
                    reading->options.pairs ? "rows" : "ratings", cause);
}

void input_reading_free(input_reading *reading)
{
    if (!reading) return;
    close_part(reading);
    quern_import_close(reading->earlier);
    input_walk_clear(&reading->walk);
    free(reading);
}
