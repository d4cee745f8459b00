/* The state behind quern_text_stream_open(), which is that stream's `user`. */
#ifndef QUERN_IMPORT_TEXT_STREAM_H
#define QUERN_IMPORT_TEXT_STREAM_H

#include <quern/import.h>

enum { QUERN_UTF16_BLOCK = 1 << 15 };

struct quern_decoder {
    quern_stream source;
    bool utf16, big_endian, drained;
    uint64_t bytes_read; /* from the source */
    size_t raw_size;     /* read, and not yet decoded */
    size_t size, given;  /* decoded, and how much of that has been handed over */
    unsigned char raw[QUERN_UTF16_BLOCK], text[QUERN_UTF16_BLOCK / 2 * 3];
};

#endif
