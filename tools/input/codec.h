/* The decoders of compressed streams, behind one interface. */
#ifndef INPUT_CODEC_H
#define INPUT_CODEC_H

#include "input/optional.h"

/* Each count is at most INT_MAX. */
struct input_flow {
    char *in, *out;
    size_t in_left, out_left;
};

static inline void input_flow_advance(struct input_flow *flow, size_t taken, size_t given)
{
    flow->in += taken;
    flow->in_left -= taken;
    flow->out += given;
    flow->out_left -= given;
}

typedef enum input_step {
    INPUT_STEP_MORE,
    INPUT_STEP_ENDED, /* the stream is whole, and its checksum right */
    INPUT_STEP_DAMAGED,
    INPUT_STEP_NO_MEMORY
} input_step;

typedef struct input_codec {
    const char *format;

    /* A decoder for one stream, or NULL if memory is short. */
    void *(*begin)(void);

    /* Decodes what it can, and takes nothing past the stream's end. For damage it may set *cause
     * to a constant string. */
    input_step (*step)(void *decoder, struct input_flow *flow, const char **cause);

    void (*end)(void *decoder);

    input_library *library; /* to be loaded first; NULL if it is linked */
} input_codec;

/* NULL for a format that is left to libarchive. */
const input_codec *input_codec_of(const char *format);

#endif
