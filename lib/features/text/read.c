/* quern_features_read(): settling how to read a text, and taking it piece by piece. */
#include "features/text/reader.h"

#include "base/options.h"
#include "import/text/layout.h"
#include "import/text/pieces.h"

static const struct quern_text_layout features_layout = {
    .id = QUERN_LAYOUT_DELIMITED, .cut = quern_cut_records, .parse = quern_parse_feature_row};

void quern_features_options_init(quern_features_options *options, size_t size)
{
    const quern_features_options defaults = {.size = sizeof defaults, .side = QUERN_ITEMS};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static quern_status take_options(struct quern_feature_reader *reader, const char *name,
                                 bool is_table, const quern_features_options *given,
                                 quern_error *err)
{
    quern_features_options *options = &reader->options;
    quern_import_options text;
    quern_features_options_init(options, sizeof *options);
    QUERN_CHECK(quern_struct_load(options, sizeof *options, given, err));
    QUERN_CHECK(quern_check_side(options->side, err));
    quern_import_options_init(&text, sizeof text);
    text.header = options->header;
    text.quoting = options->quoting;
    text.separator = options->separator;
    text.missing = options->missing;
    text.decimal = options->decimal;
    text.date_order = options->date_order;
    text.skip_bad = options->skip_bad;
    if (is_table) {
        if (text.header || text.quoting || text.separator)
            return QUERN_FAIL(err, QUERN_EINVAL,
                              "`header`, `quoting` and `separator` are for text, not tables");
        text.header = QUERN_HEADER_YES;
        text.quoting = QUERN_QUOTES_YES;
        text.separator = ",";
    }
    QUERN_CHECK(quern_plan_start(&reader->plan, name, &text, err));
    reader->plan.is_table = is_table;
    reader->plan.layout = &features_layout;
    if (!options->model) return QUERN_OK;
    return quern_schema_read(quern_model_file(options->model), options->side, &reader->schema, err);
}

static quern_status check_use(const struct quern_feature_reader *reader, quern_error *err)
{
    const char *side = quern_side_name(reader->options.side);
    for (size_t i = 0; i < reader->plan.width; i++)
        if (reader->fields[i].kind < QUERN_FIELD_ID) return QUERN_OK;
    if (!reader->schema.columns)
        return QUERN_REFUSE(&reader->plan, err,
                            "every column but the ids is skipped; see --%s-columns", side);
    const quern_id name = quern_schema_column_name(&reader->schema, 0);
    return QUERN_REFUSE(&reader->plan, err,
                        "has none of the model's columns, such as '%s'; give it the header, or the "
                        "--%s-columns, that the model was trained with",
                        quern_quote(name.bytes, name.length).text, side);
}

static quern_status settle(struct quern_feature_reader *reader, struct quern_pieces *pieces,
                           quern_error *err)
{
    struct quern_plan *plan = &reader->plan;
    struct quern_text_sample sample = {0};
    struct quern_span head;
    quern_status st;
    QUERN_CHECK(quern_pieces_head(pieces, &head, err));
    if (quern_pieces_look_binary(pieces) && !plan->is_table)
        return QUERN_REFUSE(plan, err, "holds binary data, not text; export the features as CSV");
    if (head.at == head.end) return QUERN_REFUSE(plan, err, "has no rows");
    if (plan->is_table) head.line = 0; /* the header is no row */
    struct quern_span rest = head;
    const quern_id line = quern_trim(quern_take_line(&rest));
    if (quern_starts_with(line, "{") || quern_starts_with(line, "[{") || quern_is_word(line, "["))
        return QUERN_REFUSE(plan, err, "holds JSON; export the features as CSV");
    if (quern_pieces_decoder(pieces)->utf16) QUERN_SUMMARIZE(plan, "UTF-16");
    QUERN_TRY(quern_settle_fields(reader, &head, &sample, err));
    quern_settle_kinds(reader, &sample);
    quern_pieces_start_at(pieces, head);
    st = check_use(reader, err);
done:
    quern_text_sample_clear(&sample);
    return st;
}

static quern_status read_rows(struct quern_feature_reader *reader, struct quern_pieces *pieces,
                              quern_error *err)
{
    struct quern_parser *parser = &reader->parser;
    QUERN_CHECK(quern_parser_start(parser, &reader->plan, err));
    for (;;) {
        quern_builder_rows no_ratings;
        QUERN_CHECK(quern_report(reader->options.progress, reader->options.progress_user,
                                 "reading features", quern_pieces_decoder(pieces)->bytes_read, 0,
                                 err));
        QUERN_CHECK(quern_pieces_next(pieces, parser, err));
        if (parser->piece.at == parser->piece.end) return QUERN_OK;
        while (parser->piece.at < parser->piece.end)
            QUERN_CHECK(quern_parser_run(parser, &no_ratings, err));
    }
}

static void keep_notations(const struct quern_feature_reader *reader,
                           struct quern_feature_schema *schema)
{
    for (size_t i = 0; i < reader->plan.width; i++) {
        const struct quern_field *field = &reader->fields[i];
        if (field->notation) schema->notations[field->column] = (uint8_t)field->notation;
    }
}

static void free_reader(struct quern_feature_reader *reader)
{
    if (!reader) return;
    quern_parser_clear(&reader->parser);
    quern_plan_clear(&reader->plan);
    quern_schema_release(&reader->schema);
    quern_features_builder_free(reader->builder);
    quern_free(reader->fields);
    quern_free(reader->unescaped.data);
    quern_free(reader);
}

quern_status quern_read_features(const quern_stream *stream, bool is_table,
                                 const quern_features_options *options, quern_features **out,
                                 quern_error *err)
{
    struct quern_feature_reader *reader = NULL;
    struct quern_pieces pieces = {0};
    quern_features *features = NULL;
    quern_error unwanted;
    quern_status st;
    *out = NULL;
    if (!err) err = &unwanted;
    if (!stream || !stream->read)
        return QUERN_FAIL(err, QUERN_EINVAL, "there is no stream to read");
    const char *name = stream->name ? stream->name : "input";
    QUERN_TRY(quern_text_stream_open(&(quern_stream){name, stream->read, stream->user},
                                     &pieces.text, err));
    QUERN_TRY(QUERN_NEW(reader, 1, err));
    QUERN_TRY(take_options(reader, name, is_table, options, err));
    QUERN_TRY(settle(reader, &pieces, err));
    QUERN_TRY(quern_features_builder_create(name, &reader->builder, err));
    QUERN_TRY(quern_add_field_columns(reader, err));
    QUERN_TRY(read_rows(reader, &pieces, err));
    QUERN_TRY(quern_features_builder_finish(reader->builder, &features, err));
    keep_notations(reader, &features->schema);
    QUERN_TRY(quern_summarize_fields(reader, features, err));
    *out = features;
    features = NULL;
done:
    quern_features_free(features);
    free_reader(reader);
    quern_pieces_clear(&pieces);
    return st;
}

quern_status quern_features_read(const quern_stream *stream, const quern_features_options *options,
                                 quern_features **out, quern_error *err)
{
    return quern_read_features(stream, false, options, out, err);
}
