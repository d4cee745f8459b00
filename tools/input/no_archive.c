/* Stands in for archive.c and decompress.c in a build without libarchive, to say so. */
#include "input/layer.h"

#include "cli/cli.h"

quern_status input_archive_open(input_layer *below, const char *format, input_layer **out,
                                quern_error *err)
{
    (void)out;
    return cli_fail(
        err, QUERN_EINPUT,
        "%s: is a %s file, and this quern was built without libarchive; unpack it "
        "first, or install libarchive-dev, zlib1g-dev, libbz2-dev and libzstd-dev and build again",
        below->name, format);
}

quern_status input_decompress_open(input_layer *below, const char *format, input_layer **out,
                                   quern_error *err)
{
    return input_archive_open(below, format, out, err);
}

quern_status input_archive_next(input_layer *layer, const char **member, quern_error *err)
{
    *member = NULL;
    return input_archive_open(layer, "packed", NULL, err);
}
