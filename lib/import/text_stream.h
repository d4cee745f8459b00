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

/* How much text that holds no row a reader passes over. A few compressed bytes can expand to blank
 * lines without end, and these fill neither memory nor a disk, so nothing else would stop them. */
enum { QUERN_MOST_IDLE_MB = 256, QUERN_MOST_IDLE_BYTES = QUERN_MOST_IDLE_MB << 20 };

/* Takes QUERN_MOST_IDLE_MB. */
#define QUERN_TOO_IDLE                                                                             \
    "blank lines, comments and other lines with no data pass the limit of %d MB; remove them"

#endif
