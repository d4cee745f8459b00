/* Opens a .qrn file of any kind. */
#include "commands/any_file.h"

#include "cli/cli.h"
#include "input/stored.h"

/* From the envelope's bytes, as a pipe cannot be read twice and a path may be replaced. */
static quern_status open_contents(any_file *file, const quern_open_options *options,
                                  quern_error *err)
{
    size_t size = 0;
    const void *bytes = quern_file_bytes(file->envelope, &size);
    switch (quern_file_kind(file->envelope)) {
    case QUERN_KIND_RATINGS:
        return quern_ratings_open_memory(bytes, size, options, &file->ratings, err);
    case QUERN_KIND_IMAGES:
        return quern_images_open_memory(bytes, size, options, &file->images, err);
    case QUERN_KIND_MODEL: return quern_model_open_memory(bytes, size, options, &file->model, err);
    case QUERN_KIND_NETWORK:
        return quern_network_open_memory(bytes, size, options, &file->network, err);
    }
    return cli_fail(err, QUERN_ENEWER, "%s is of a kind that needs a newer quern", options->name);
}

quern_status any_file_open(cli_context *cli, const char *path, bool verify, any_file *file,
                           quern_error *err)
{
    *file = (any_file){0};
    CLI_CHECK(input_open_envelope(path, &file->envelope, err));
    quern_open_options options;
    quern_open_options_init(&options, sizeof options);
    options.name = quern_file_name(file->envelope);
    /* The other kinds may be huge, and have checks that show progress and can be stopped. */
    options.verify = verify && quern_file_kind(file->envelope) == QUERN_KIND_NETWORK;
    CLI_CHECK(open_contents(file, &options, err));
    if (verify && file->ratings)
        return quern_ratings_verify(file->ratings, cli_show_progress, cli, err);
    if (verify && file->images)
        return quern_images_verify(file->images, cli_show_progress, cli, err);
    if (verify && file->model) return quern_model_verify(file->model, cli_show_progress, cli, err);
    return QUERN_OK;
}

void any_file_close(any_file *file)
{
    quern_ratings_close(file->ratings);
    quern_images_close(file->images);
    quern_model_close(file->model);
    quern_network_close(file->network);
    quern_file_close(file->envelope);
}
