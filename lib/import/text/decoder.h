/* A stream as text in which ASCII is ASCII: UTF-16 becomes UTF-8, other bytes stay as they are, and
 * the last line gets an end if it has none. */
#ifndef QUERN_IMPORT_TEXT_DECODER_H
#define QUERN_IMPORT_TEXT_DECODER_H

#include "base/alloc.h"

enum quern_encoding { QUERN_BYTES, QUERN_UTF16_LITTLE, QUERN_UTF16_BIG };

/* Set `stream` and zero the rest to start. Afterwards quern_free() raw.data. */
struct quern_decoder {
    quern_stream stream;
    enum quern_encoding encoding;
    struct quern_buffer raw; /* read, and not yet decoded */
    uint64_t bytes_read;
    bool started, drained;
    bool ended; /* all the text has been handed over */
};

/* Appends to `text` until it holds at least `wanted` bytes or all that there are, and leaves
 * QUERN_TEXT_PADDING zeros after it. Text that was taken from `text` must have been whole lines. */
quern_status quern_decoder_fill(struct quern_decoder *decoder, struct quern_buffer *text,
                                size_t wanted, quern_error *err);

#endif
