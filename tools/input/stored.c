/* Chooses between mapping a .qrn file and reading it. */
#include "input/stored.h"

#include "cli/cli.h"

const cli_choice input_codecs[] = {{"none", QUERN_CODEC_NONE}, {"lz4", QUERN_CODEC_LZ4}, {0}};

/* `out` points to a handle of `kind`, or to an envelope if that is 0. */
static quern_status open_source(input_source *source, quern_kind kind, void *out, quern_error *err)
{
    const quern_stream *stream = input_source_stream(source);
    const char *path = input_source_mappable(source);
    quern_open_options options;
    quern_open_options_init(&options, sizeof options);
    options.name = stream->name;
    options.stream = path ? NULL : stream;
    if (path) cli_watch_mapping(path, stream->name);
    switch (kind) {
    case QUERN_KIND_RATINGS: return quern_ratings_open(path, &options, out, err);
    case QUERN_KIND_IMAGES: return quern_images_open(path, &options, out, err);
    case QUERN_KIND_MODEL: return quern_model_open(path, &options, out, err);
    case QUERN_KIND_NETWORK: return quern_network_open(path, &options, out, err);
    }
    return quern_file_open(path, &options, out, err);
}

/* Says where a file of `kind` comes from. */
static quern_status advise(quern_kind kind, quern_error *err)
{
    static const char *const origins[] = {
        "such files come from 'quern convert', 'quern train' and the 'quern cnn' commands",
        [QUERN_KIND_RATINGS] = "a ratings file comes from 'quern convert'",
        [QUERN_KIND_IMAGES] = "a batch of images comes from 'quern cnn import'",
        [QUERN_KIND_MODEL] = "a model comes from 'quern train'",
        [QUERN_KIND_NETWORK] = "a network comes from 'quern cnn train' or 'quern cnn init'"};
    return cli_fail(err, err->status, "%s; %s", err->message, origins[kind]);
}

static quern_status open_path(const char *path, quern_kind kind, void *out, quern_error *err)
{
    input_source *source;
    CLI_CHECK(input_source_open(path, &source, err));
    quern_status st = open_source(source, kind, out, err);
    input_source_close(source);
    return st == QUERN_EKIND ? advise(kind, err) : st;
}

quern_status input_open_envelope(const char *path, quern_file **out, quern_error *err)
{
    *out = NULL;
    return open_path(path, 0, out, err);
}

quern_status input_open_ratings(const char *path, quern_ratings **out, quern_error *err)
{
    *out = NULL;
    return open_path(path, QUERN_KIND_RATINGS, out, err);
}

quern_status input_open_images(const char *path, quern_images **out, quern_error *err)
{
    *out = NULL;
    return open_path(path, QUERN_KIND_IMAGES, out, err);
}

quern_status input_open_model(const char *path, quern_model **out, quern_error *err)
{
    *out = NULL;
    return open_path(path, QUERN_KIND_MODEL, out, err);
}

quern_status input_open_network(const char *path, quern_network **out, quern_error *err)
{
    *out = NULL;
    return open_path(path, QUERN_KIND_NETWORK, out, err);
}

quern_status input_source_ratings(input_source *source, quern_ratings **out, quern_error *err)
{
    return open_source(source, QUERN_KIND_RATINGS, out, err);
}
