/* The public calls of quern/import.h: choosing a layout, and reading on one thread or on several.
 */
#include "base/workers.h"
#include "import/arrow/layout.h"
#include "import/text/pieces.h"
#include "ratings/builder/padded.h"

#include <pthread.h>

struct quern_import {
    struct quern_plan plan;
    struct quern_pieces pieces;     /* of a text */
    struct quern_arrow_table table; /* or else this */
    struct quern_parser **parsers;  /* one a thread; the first is always there */
    size_t parser_count, parser_capacity;
    quern_import_info info;
};

/* The first that recognizes a text has it. */
static const struct quern_text_layout *const layouts[] = {
    &quern_market_layout, &quern_netflix_layout,   &quern_json_layout,      &quern_wide_layout,
    &quern_lists_layout,  &quern_sequences_layout, &quern_delimited_layout, NULL};

static const struct quern_text_layout *choose_layout(quern_layout wanted, struct quern_span head)
{
    for (size_t i = 0; layouts[i]; i++) {
        const struct quern_text_layout *layout = layouts[i];
        if (wanted == QUERN_LAYOUT_AUTO ? layout->recognizes && layout->recognizes(head)
                                        : wanted == layout->id)
            return layout;
    }
    return &quern_delimited_layout;
}

static quern_status settle(struct quern_plan *plan, struct quern_pieces *pieces, quern_error *err)
{
    struct quern_span head;
    QUERN_CHECK(quern_pieces_head(pieces, &head, err));
    if (quern_pieces_look_binary(pieces) && (!plan->options.separator || head.at == head.end))
        return QUERN_REFUSE(plan, err, "holds binary data, not text; export the ratings as CSV");
    plan->layout = &quern_delimited_layout;
    plan->empty = head.at == head.end;
    if (plan->empty) return QUERN_OK;
    plan->layout = choose_layout(plan->options.layout, head);
    quern_layout id = plan->layout->id;
    bool has_columns = id == QUERN_LAYOUT_DELIMITED || id == QUERN_LAYOUT_JSON;
    if (plan->user.length && !has_columns)
        return QUERN_REFUSE(plan, err, "this layout names its own users, so `user` does not apply");
    if (plan->options.columns && !has_columns && id != QUERN_LAYOUT_MARKET)
        return QUERN_REFUSE(plan, err, "this layout has no columns for `columns` to choose");
    if (quern_pieces_decoder(pieces)->utf16) QUERN_SUMMARIZE(plan, "UTF-16");
    QUERN_CHECK(plan->layout->settle(plan, &head, err));
    if (plan->empty) head.at = head.end;
    quern_pieces_start_at(pieces, head);
    return QUERN_OK;
}

static quern_status have_parsers(quern_import *import, size_t count, quern_error *err)
{
    QUERN_CHECK(QUERN_RESERVE(import->parsers, import->parser_capacity, count, err));
    while (import->parser_count < count) {
        struct quern_parser *parser;
        QUERN_CHECK(QUERN_NEW(parser, 1, err));
        import->parsers[import->parser_count++] = parser;
        QUERN_CHECK(quern_parser_start(parser, &import->plan, err));
    }
    return QUERN_OK;
}

/* Adds up what the parsers have counted, into the result and the import's info. */
static struct quern_counts tally(quern_import *import)
{
    struct quern_counts sum = {.comments = import->plan.preamble};
    const struct quern_parser *earliest = NULL;
    for (size_t i = 0; i < import->parser_count; i++) {
        const struct quern_parser *parser = import->parsers[i];
        sum.rows += parser->counts.rows;
        sum.missing += parser->counts.missing;
        sum.filtered += parser->counts.filtered;
        sum.untimed += parser->counts.untimed;
        sum.marked += parser->counts.marked;
        sum.headers += parser->counts.headers;
        sum.comments += parser->counts.comments;
        sum.bad += parser->counts.bad;
        sum.mirrored += parser->counts.mirrored;
        if (parser->counts.bad && (!earliest || parser->first_bad_line < earliest->first_bad_line))
            earliest = parser;
    }
    const struct quern_plan *plan = &import->plan;
    bool valued = quern_plan_reads(plan, QUERN_ROLE_VALUE);
    import->info =
        (quern_import_info){.size = sizeof import->info,
                            .layout = plan->layout->id,
                            .empty = plan->empty,
                            .valued = valued,
                            .implicit = !valued || plan->options.implicit || plan->weights,
                            .timed = quern_plan_reads(plan, QUERN_ROLE_TIME),
                            .summary = plan->summary.text,
                            .doubt = *plan->doubt.text ? plan->doubt.text : NULL,
                            .rows = sum.rows,
                            .missing = sum.missing,
                            .filtered = sum.filtered,
                            .untimed = sum.untimed,
                            .marked = sum.marked,
                            .headers = sum.headers,
                            .comments = sum.comments,
                            .bad = sum.bad,
                            .first_bad = earliest ? earliest->first_bad.message : NULL};
    for (enum quern_role role = 0; role < QUERN_ROLES; role++)
        if (quern_plan_reads(plan, role)) import->info.columns[role] = plan->column[role] + 1;
    return sum;
}

/* Once the plan is settled. */
static quern_status get_ready(quern_import *import, quern_error *err)
{
    struct quern_plan *plan = &import->plan;
    plan->previous = NULL;
    if (quern_plan_has_period(plan) && !plan->empty && !quern_plan_reads(plan, QUERN_ROLE_TIME))
        return QUERN_REFUSE(plan, err,
                            "`since` and `until` need times; give their column with `columns` "
                            "USER,ITEM,[VALUE],TIME");
    QUERN_CHECK(have_parsers(import, 1, err));
    (void)tally(import);
    return QUERN_OK;
}

quern_status quern_import_open(const quern_stream *stream, const quern_import_options *options,
                               quern_import **out, quern_error *err)
{
    quern_status st;
    quern_import *import = NULL;
    *out = NULL;
    if (!stream || !stream->read)
        return QUERN_FAIL(err, QUERN_EINVAL, "there is no stream to read");
    QUERN_TRY(QUERN_NEW(import, 1, err));
    struct quern_plan *plan = &import->plan;
    QUERN_TRY(quern_plan_start(plan, stream->name ? stream->name : "input", options, err));
    QUERN_TRY(quern_text_stream_open(stream, &import->pieces.text, err));
    if (plan->options.previous) plan->previous = &plan->options.previous->plan;
    QUERN_TRY(settle(plan, &import->pieces, err));
    QUERN_TRY(get_ready(import, err));
    *out = import;
    import = NULL;
done:
    quern_import_close(import);
    return st;
}

quern_status quern_import_open_arrow(struct ArrowArrayStream *stream, const char *name,
                                     const quern_import_options *options, quern_import **out,
                                     quern_error *err)
{
    quern_status st;
    quern_import *import = NULL;
    *out = NULL;
    QUERN_TRY(QUERN_NEW(import, 1, err));
    struct quern_plan *plan = &import->plan;
    QUERN_TRY(quern_arrow_table_open(&import->table, stream, name, err));
    QUERN_TRY(quern_plan_start(plan, import->table.name, options, err));
    if (plan->options.previous) plan->previous = &plan->options.previous->plan;
    QUERN_TRY(quern_arrow_settle(plan, &import->table, err));
    QUERN_TRY(get_ready(import, err));
    *out = import;
    import = NULL;
done:
    quern_arrow_stream_release(stream);
    quern_import_close(import);
    return st;
}

const quern_import_info *quern_import_describe(const quern_import *import)
{
    return &import->info;
}

void quern_import_close(quern_import *import)
{
    if (!import) return;
    for (size_t i = 0; i < import->parser_count; i++) {
        quern_parser_clear(import->parsers[i]);
        quern_free(import->parsers[i]);
    }
    quern_free((void *)import->parsers);
    quern_pieces_clear(&import->pieces);
    quern_arrow_table_clear(&import->table);
    quern_plan_clear(&import->plan);
    quern_free(import);
}

/* Gives `parser` the next piece or slice, which is empty only at the end. */
static quern_status feed(quern_import *import, struct quern_parser *parser, quern_error *err)
{
    if (import->plan.is_table) return quern_arrow_table_next(&import->table, &parser->slice, err);
    return quern_pieces_next(&import->pieces, parser, err);
}

/* In bytes of a text, or rows of a table. */
static uint64_t amount_read(const quern_import *import)
{
    if (import->plan.is_table) return import->table.rows;
    return quern_pieces_decoder(&import->pieces)->bytes_read;
}

static quern_status report(const quern_import *import, uint64_t bytes, quern_error *err)
{
    const quern_import_options *options = &import->plan.options;
    return quern_report(options->progress, options->progress_user, "reading", bytes, 0, err);
}

static quern_status finish(quern_import *import, quern_error *err)
{
    const struct quern_plan *plan = &import->plan;
    struct quern_counts counts = tally(import);
    if (!plan->layout->finish) return QUERN_OK;
    return plan->layout->finish(plan, &counts, &import->pieces.context, err);
}

quern_status quern_import_next(quern_import *import, quern_builder_rows *rows, quern_error *err)
{
    struct quern_parser *parser = import->parsers[0];
    *rows = (quern_builder_rows){0};
    while (!rows->count) {
        if (!quern_parser_has_rows(parser)) {
            QUERN_CHECK(report(import, amount_read(import), err));
            QUERN_CHECK(feed(import, parser, err));
        }
        if (!quern_parser_has_rows(parser)) return finish(import, err);
        QUERN_CHECK(quern_parser_run(parser, rows, err));
    }
    (void)tally(import);
    return QUERN_OK;
}

/* ---- On several threads. Each in turn reads a piece, and then parses it while others read. ----
 */

struct pour {
    quern_import *import;
    quern_builder *builder;
    pthread_mutex_t lock; /* guards the import's pieces and all below */
    uint64_t next_ordinal;
    /* Of several failures the earliest in the text is kept, so errors do not depend on timing. */
    uint64_t failed_ordinal;
    quern_error failure;
};

static void keep_failure(struct pour *pour, uint64_t ordinal, quern_status st,
                         const quern_error *err)
{
    if (st == QUERN_OK || ordinal >= pour->failed_ordinal) return;
    pour->failed_ordinal = ordinal;
    pour->failure = *err;
    pour->failure.status = st;
}

/* Records how the last piece went and takes another, unless the work is over. */
static bool take_piece(struct pour *pour, struct quern_parser *parser, quern_status last,
                       uint64_t *ordinal, uint64_t *bytes, quern_error *err)
{
    (void)pthread_mutex_lock(&pour->lock);
    keep_failure(pour, *ordinal, last, err);
    if (pour->failed_ordinal == UINT64_MAX) {
        *ordinal = pour->next_ordinal++;
        keep_failure(pour, *ordinal, feed(pour->import, parser, err), err);
    }
    bool taken = *ordinal < pour->failed_ordinal && quern_parser_has_rows(parser);
    *bytes = amount_read(pour->import);
    (void)pthread_mutex_unlock(&pour->lock);
    return taken;
}

static quern_status pour_piece(const struct pour *pour, unsigned lane, uint64_t ordinal,
                               quern_error *err)
{
    struct quern_parser *parser = pour->import->parsers[lane];
    __typeof__(&quern_builder_add_rows) add =
        parser->plan->unpadded ? quern_builder_add_rows : quern_builder_add_padded;
    while (quern_parser_has_rows(parser)) {
        quern_builder_rows rows;
        QUERN_CHECK(quern_parser_run(parser, &rows, err));
        if (rows.count) QUERN_CHECK(add(pour->builder, lane, ordinal, &rows, err));
    }
    return QUERN_OK;
}

static quern_status pour_job(void *context, unsigned lane, quern_error *err)
{
    struct pour *pour = context;
    quern_status st = QUERN_OK;
    uint64_t ordinal = 0, bytes;
    while (take_piece(pour, pour->import->parsers[lane], st, &ordinal, &bytes, err)) {
        st = pour_piece(pour, lane, ordinal, err);
        if (st == QUERN_OK && lane == 0) st = report(pour->import, bytes, err);
    }
    return QUERN_OK;
}

quern_status quern_import_into(quern_import *import, quern_builder *builder, uint64_t *ordinal,
                               quern_error *err)
{
    quern_status st;
    struct quern_workers *workers = NULL;
    struct pour pour = {import, builder, PTHREAD_MUTEX_INITIALIZER, *ordinal + 1, UINT64_MAX, {0}};
    /* First, what quern_import_next() may have left of a piece. */
    QUERN_TRY(pour_piece(&pour, 0, *ordinal, err));
    uint64_t most = import->pieces.ended || import->table.ended ? 1 : 0;
    QUERN_TRY(quern_workers_create(import->plan.options.threads, most, &workers, err));
    QUERN_TRY(have_parsers(import, quern_workers_count(workers), err));
    QUERN_TRY(quern_workers_run(workers, pour_job, &pour, err));
    *ordinal = pour.next_ordinal;
    if (pour.failed_ordinal == UINT64_MAX)
        st = finish(import, err);
    else
        st = QUERN_FAIL(err, pour.failure.status, "%s", pour.failure.message);
done:
    quern_workers_free(workers);
    (void)pthread_mutex_destroy(&pour.lock);
    return st;
}
