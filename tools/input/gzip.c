/* The gzip layer. It uses zlib directly, because libarchive's own gzip
 * reader never compares the checksum and would pass a damaged download as good. */
#include "input/layer.h"

#include "cli/cli.h"

#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

struct gzip {
    input_layer layer;
    z_stream stream;
    bool between; /* a gzip file may be several, joined; one has ended and no other begun */
    unsigned char block[1 << 16];
};

static quern_status gzip_read(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                              quern_error *err)
{
    struct gzip *gzip = (struct gzip *)layer;
    z_stream *stream = &gzip->stream;
    uInt room = capacity < UINT_MAX ? (uInt)capacity : UINT_MAX;
    stream->next_out = buffer;
    stream->avail_out = room;
    while (stream->avail_out == room) {
        if (!stream->avail_in) {
            size_t length;
            quern_status st =
                input_layer_read(layer->below, gzip->block, sizeof gzip->block, &length, err);
            if (st != QUERN_OK) return st;
            if (!length && gzip->between) break;
            if (!length) return input_damaged(layer, "gzip", "it ends too soon", err);
            stream->next_in = gzip->block;
            stream->avail_in = (uInt)length;
        }
        if (gzip->between && *stream->next_in == 0) { /* tapes pad with zeros */
            stream->next_in++;
            stream->avail_in--;
            continue;
        }
        int result = inflate(stream, Z_NO_FLUSH);
        gzip->between = result == Z_STREAM_END;
        if (gzip->between) result = inflateReset(stream);
        if (result == Z_MEM_ERROR) return cli_out_of_memory(err);
        if (result != Z_OK) return input_damaged(layer, "gzip", stream->msg, err);
    }
    *got = room - stream->avail_out;
    return QUERN_OK;
}

static void gzip_close(input_layer *layer)
{
    (void)inflateEnd(&((struct gzip *)layer)->stream);
}

quern_status input_gunzip_open(input_layer *below, input_layer **out, quern_error *err)
{
    const int gzip_wrapper = 16;
    struct gzip *gzip = calloc(1, sizeof *gzip);
    if (!gzip) return cli_out_of_memory(err);
    *out = &gzip->layer;
    gzip->layer.read = gzip_read;
    gzip->layer.close = gzip_close;
    gzip->layer.below = below;
    gzip->layer.name = below->name;
    if (inflateInit2(&gzip->stream, MAX_WBITS + gzip_wrapper) == Z_OK) return QUERN_OK;
    return cli_out_of_memory(err);
}
