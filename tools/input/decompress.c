/* The layer over a compressed file, which may be several streams joined. Every byte must belong to
 * a whole stream, or be padding. */
#include "input/codec.h"
#include "input/layer.h"

#include "cli/cli.h"

#include <limits.h>
#include <stdlib.h>

struct decompressor {
    input_layer layer;
    const input_codec *codec;
    void *decoder; /* NULL between streams */
    struct input_flow flow;
    char block[1 << 16];
};

static void end_stream(input_layer *layer)
{
    struct decompressor *self = (struct decompressor *)layer;
    if (self->decoder) self->codec->end(self->decoder);
    self->decoder = NULL;
}

/* Fails if nothing moves: the decoder has then given all it has, and the input is at its end. */
static quern_status advance(struct decompressor *self, quern_error *err)
{
    struct input_flow *flow = &self->flow;
    size_t before = flow->in_left + flow->out_left;
    const char *cause = NULL;
    if (!self->decoder && !(self->decoder = self->codec->begin())) return cli_out_of_memory(err);
    switch (self->codec->step(self->decoder, flow, &cause)) {
    case INPUT_STEP_NO_MEMORY: return cli_out_of_memory(err);
    case INPUT_STEP_ENDED: end_stream(&self->layer); return QUERN_OK;
    case INPUT_STEP_MORE:
        if (flow->in_left + flow->out_left < before) return QUERN_OK;
        cause = "it ends too soon";
        break;
    case INPUT_STEP_DAMAGED: break;
    }
    return input_damaged(&self->layer, self->codec->format, cause, err);
}

static quern_status decompress(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                               quern_error *err)
{
    struct decompressor *self = (struct decompressor *)layer;
    struct input_flow *flow = &self->flow;
    size_t room = capacity < INT_MAX ? capacity : INT_MAX;
    flow->out = buffer;
    flow->out_left = room;
    while (flow->out_left == room) {
        if (!flow->in_left) {
            flow->in = self->block;
            CLI_CHECK(input_layer_read(layer->below, self->block, sizeof self->block,
                                       &flow->in_left, err));
        }
        if (!self->decoder && !flow->in_left) break;
        if (!self->decoder && *flow->in == 0) /* tapes pad with zeros */
            input_flow_advance(flow, 1, 0);
        else
            CLI_CHECK(advance(self, err));
    }
    *got = room - flow->out_left;
    return QUERN_OK;
}

quern_status input_decompress_open(input_layer *below, const char *format, input_layer **out,
                                   quern_error *err)
{
    const input_codec *codec = input_codec_of(format);
    if (!codec) return input_filter_open(below, format, out, err);
    if (codec->library) CLI_CHECK(input_load(codec->library, below->name, format, err));
    struct decompressor *self = calloc(1, sizeof *self);
    if (!self) return cli_out_of_memory(err);
    self->layer.read = decompress;
    self->layer.close = end_stream;
    self->layer.below = below;
    self->layer.name = below->name;
    self->codec = codec;
    *out = &self->layer;
    return QUERN_OK;
}
