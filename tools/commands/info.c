/* quern info: what a .qrn file holds, from its directory alone. */
#include "commands/any_file.h"
#include "commands/commands.h"
#include "input/stored.h"
#include "serving/blends.h"

#include <time.h>

struct settings {
    const char *path;
    bool columns;
};

static const cli_argument operands[] = {
    {"FILE.qrn", CLI_INPUT, CLI_FIELD(struct settings, path), .help = "a file of any kind"},
    {0},
};

static const cli_argument options[] = {
    {"columns", CLI_FLAG, CLI_FIELD(struct settings, columns),
     .help = "list the stored columns instead: name, type, codec, count, bytes, chunks"},
    {0},
};

static const cli_example examples[] = {
    {"Count the ratings, users and items", "quern info ratings.qrn"},
    {"Show the settings that a model was trained with", "quern info model.qrn --json"},
    {0},
};

static const char *codec_name(quern_codec codec)
{
    return cli_choice_name(input_codecs, (int)codec);
}

/* To the second, in UTC. */
static void record_time(cli_writer *out, const char *name, int64_t microseconds)
{
    time_t seconds = microseconds / 1000000 - (microseconds % 1000000 < 0);
    struct tm date;
    cli_phrase text;
    cli_name(out, name);
    if (gmtime_r(&seconds, &date) && strftime(text.text, sizeof text.text, "%FT%TZ", &date))
        cli_put_text(out, text.text);
    else
        cli_put_missing(out);
}

static void describe_ratings(cli_writer *out, const quern_ratings *ratings, size_t bytes)
{
    const quern_ratings_info *info = quern_ratings_describe(ratings);
    double count = (double)info->count;
    cli_record_text(out, "codec", codec_name(info->codec));
    cli_record_unsigned(out, "ratings", info->count);
    cli_record_unsigned(out, "users", info->users);
    cli_record_unsigned(out, "items", info->items);
    cli_record_real(out, "density", count / info->users / info->items);
    cli_record_bool(out, "implicit", info->implicit);
    cli_record_real(out, "min", (double)info->min);
    cli_record_real(out, "max", (double)info->max);
    cli_record_real(out, "mean", info->mean);
    cli_record_real(out, "deviation", info->deviation);
    if (info->distinct_values) cli_record_unsigned(out, "distinct_values", info->distinct_values);
    cli_record_unsigned(out, "repeats", info->repeats);
    cli_record_bool(out, "timed", info->timed);
    if (info->timed) {
        record_time(out, "first_time", info->first_time);
        record_time(out, "last_time", info->last_time);
    }
    cli_record_unsigned(out, "user_blocks", info->user_blocks);
    cli_record_unsigned(out, "item_blocks", info->item_blocks);
    cli_record_real(out, "bytes_per_rating", (double)bytes / count);
}

static void describe_images(cli_writer *out, const quern_images *images)
{
    const quern_images_info *info = quern_images_describe(images);
    cli_record_text(out, "codec", codec_name(info->codec));
    cli_record_unsigned(out, "images", info->count);
    cli_record_unsigned(out, "channels", info->channels);
    cli_record_unsigned(out, "height", info->height);
    cli_record_unsigned(out, "width", info->width);
    cli_record_text(out, "pixels", info->pixel_type == QUERN_PIXEL_U8 ? "u8" : "f32");
    cli_record_unsigned(out, "classes", info->classes);
    cli_record_unsigned(out, "targets", info->targets);
    if (info->classes == 0) return;
    cli_name(out, "min_label");
    cli_put_signed(out, quern_images_classes(images)[0]);
    cli_name(out, "max_label");
    cli_put_signed(out, quern_images_classes(images)[info->classes - 1]);
}

static void record_sides(cli_writer *out, const char *name, const double values[2])
{
    cli_record_real(out, cli_format("user_%s", name).text, values[QUERN_USERS]);
    cli_record_real(out, cli_format("item_%s", name).text, values[QUERN_ITEMS]);
}

static void describe_training(cli_writer *out, const quern_model_spec *spec)
{
    cli_record_text(out, "loss", quern_loss_name(spec->loss));
    cli_record_text(out, "solver", quern_solver_name(spec->solver));
    if (quern_loss_is_binary(spec->loss)) cli_record_real(out, "threshold", spec->threshold);
    if (spec->loss == QUERN_LOSS_CONFIDENCE) cli_record_real(out, "confidence", spec->confidence);
    if (spec->loss == QUERN_LOSS_BPR) cli_record_real(out, "rival_skew", spec->rival_skew);
    record_sides(out, "l2", spec->l2);
    record_sides(out, "shrink", spec->shrink);
    record_sides(out, "l1", spec->l1);
    record_sides(out, "bias_l2", spec->bias_l2);
    record_sides(out, "bias_shrink", spec->bias_shrink);
    cli_record_unsigned(out, "ratings", spec->ratings);
    cli_record_unsigned(out, "epochs", spec->epochs);
    cli_record_unsigned(out, "seed", spec->seed);
}

static void describe_model(cli_writer *out, const quern_model *model)
{
    const quern_model_info *info = quern_model_describe(model);
    const quern_model_spec *spec = info->spec;
    cli_record_unsigned(out, "users", info->users);
    cli_record_unsigned(out, "items", info->items);
    cli_record_unsigned(out, "rank", spec->rank);
    cli_record_bool(out, "implicit", info->implicit);
    cli_record_bool(out, "biases", spec->biases);
    cli_record_bool(out, "nonnegative", spec->nonnegative);
    cli_record_bool(out, "clip", spec->clip);
    cli_record_bool(out, "seen", info->has_seen);
    cli_record_bool(out, "checkpoint", info->is_checkpoint);
    if (info->has_spreads) cli_record_bool(out, "uses_times", info->uses_times);
    cli_record_real(out, "min", spec->min);
    cli_record_real(out, "max", spec->max);
    cli_record_real(out, "mean", spec->mean);
    cli_record_real(out, "data_mean", spec->data_mean);
    cli_record_real(out, "scale", spec->scale);
    describe_training(out, spec);
}

static void describe_blend(cli_writer *out, const quern_model *model)
{
    const quern_blend_info *blend = quern_model_blend(model);
    serving_record_blend(out, model);
    if (blend->timed) record_time(out, "last_time", blend->last_time);
}

static cli_label describe_layer(const quern_layer_info *layer)
{
    if (layer->filter == 0) return cli_format("dense %u", layer->channels);
    return cli_format("convolution %ux%ux%u, filter %u, stride %u, padding %u, pool %u",
                      layer->channels, layer->height, layer->width, layer->filter, layer->stride,
                      layer->padding, layer->pool);
}

static void describe_network(cli_writer *out, const quern_network *network)
{
    const quern_network_info *info = quern_network_describe(network);
    cli_record_text(out, "precision", info->precision == QUERN_PRECISION_F32 ? "f32" : "f64");
    cli_record_unsigned(out, "channels", info->channels);
    cli_record_unsigned(out, "height", info->height);
    cli_record_unsigned(out, "width", info->width);
    cli_record_unsigned(out, "outputs", info->outputs);
    cli_record_unsigned(out, "parameters", info->parameters);
    cli_record_real(out, "scale", quern_network_scale(network));
    cli_record_bool(out, "labelled", quern_network_labels(network) != NULL);
    cli_record_unsigned(out, "iterations", info->iterations);
    cli_record_unsigned(out, "layers", info->layers);
    for (uint32_t i = 0; i < info->layers; i++)
        cli_record_text(out, cli_format("layer_%u", i + 1).text,
                        describe_layer(quern_network_layer(network, i)).text);
}

static void describe(cli_writer *out, const any_file *file)
{
    size_t bytes = 0;
    quern_file_bytes(file->envelope, &bytes);
    cli_record_begin(out);
    cli_record_text(out, "kind", quern_kind_name(quern_file_kind(file->envelope)));
    cli_record_unsigned(out, "format", quern_file_version(file->envelope));
    cli_record_unsigned(out, "bytes", bytes);
    if (file->ratings) describe_ratings(out, file->ratings, bytes);
    if (file->images) describe_images(out, file->images);
    if (file->model)
        (quern_model_blend(file->model) ? describe_blend : describe_model)(out, file->model);
    if (file->network) describe_network(out, file->network);
    cli_record_end(out);
}

static void list_columns(cli_writer *out, const quern_file *file)
{
    static const char *const names[] = {"name", "type", "codec", "count", "bytes", "chunks", NULL};
    quern_column_info column;
    cli_table_begin(out, names);
    for (size_t i = 0; quern_file_column_info(file, i, &column); i++) {
        cli_put_text(out, column.name);
        cli_put_text(out, column.type);
        cli_put_text(out, codec_name(column.codec));
        cli_put_unsigned(out, column.count);
        cli_put_unsigned(out, column.stored_bytes);
        cli_put_unsigned(out, column.chunks);
        cli_row_end(out);
    }
    cli_table_end(out);
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    const struct settings *settings = data;
    any_file file;
    quern_status status = any_file_open(cli, settings->path, false, &file, err);
    if (status == QUERN_OK && settings->columns)
        list_columns(cli->out, file.envelope);
    else if (status == QUERN_OK)
        describe(cli->out, &file);
    any_file_close(&file);
    return status;
}

const cli_command command_info = {
    .name = "info",
    .summary = "show what a .qrn file holds",
    .description = "Prints a name and a value on each line. It reads little more than the file's "
                   "directory; 'quern verify' checks the rest.",
    .operands = operands,
    .options = options,
    .examples = examples,
    .shared = CLI_JSON | CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
