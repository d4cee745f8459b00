/* The buffer between a stream and the image parsers. */
#include "import/images/feed.h"

#include "base/sizes.h"
#include "import/idle.h"

#include <inttypes.h>
#include <string.h>

enum { READ_BYTES = 64 * 1024, MOST_LINE_MIB = 256 };

void quern_feed_release(struct quern_feed *feed)
{
    if (feed->wide) quern_free(feed->wide->buffer.data);
    quern_free(feed->wide);
    quern_free(feed->buffer.data);
}

void quern_feed_locate(const struct quern_feed *feed, quern_error *err)
{
    quern_error_prefix(err, "%s:%" PRIu64 ": ", feed->stream.name, feed->line);
}

/* The buffer grows with what arrives, never with what a header asks for. */
static quern_status read_more(struct quern_feed *feed, quern_error *err)
{
    struct quern_buffer *buffer = &feed->buffer;
    quern_error unused;
    size_t got = 0;

    if (buffer->data && feed->taken) {
        buffer->size -= feed->taken;
        memmove(buffer->data, buffer->data + feed->taken, buffer->size);
        feed->taken = 0;
    }
    QUERN_CHECK(QUERN_RESERVE(buffer->data, buffer->capacity, buffer->size + READ_BYTES, err));
    QUERN_CHECK(feed->stream.read(feed->stream.user, buffer->data + buffer->size, READ_BYTES, &got,
                                  err ? err : &unused));
    buffer->size += got;
    feed->ended = got == 0;
    return QUERN_OK;
}

quern_status quern_feed_peek(struct quern_feed *feed, size_t wanted, const unsigned char **bytes,
                             size_t *size, quern_error *err)
{
    while (!feed->buffer.data || (feed->buffer.size - feed->taken < wanted && !feed->ended))
        QUERN_CHECK(read_more(feed, err));
    *bytes = feed->buffer.data + feed->taken;
    *size = feed->buffer.size - feed->taken;
    return QUERN_OK;
}

quern_status quern_feed_take(struct quern_feed *feed, size_t wanted, const unsigned char **bytes,
                             size_t *size, quern_error *err)
{
    QUERN_CHECK(quern_feed_peek(feed, wanted, bytes, size, err));
    *size = quern_min(*size, wanted);
    feed->taken += *size;
    return QUERN_OK;
}

/* Only numbers and a few column names matter, so what is not ASCII becomes '?'. */
static quern_status read_narrowed(void *user, void *buffer, size_t capacity, size_t *got,
                                  quern_error *err)
{
    struct quern_feed *wide = user;
    const unsigned char *units;
    unsigned char *out = buffer;
    size_t size;

    QUERN_CHECK(quern_feed_take(wide, 2 * capacity, &units, &size, err));
    if (size % 2) return QUERN_BAD_FILE(wide->stream.name, err, "its UTF-16 text is cut short");
    *got = size / 2;
    for (size_t i = 0; i < *got; i++) {
        unsigned char low = units[2 * i + wide->big_endian];
        unsigned char high = units[2 * i + !wide->big_endian];
        out[i] = high == 0 && low < 0x80 ? low : '?';
    }
    return QUERN_OK;
}

quern_status quern_feed_begin_text(struct quern_feed *feed, quern_error *err)
{
    struct quern_feed *wide;
    const unsigned char *start;
    size_t size;

    QUERN_CHECK(quern_feed_peek(feed, 3, &start, &size, err));
    if (size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0) feed->taken += 3;
    if (size < 2 || (memcmp(start, "\xff\xfe", 2) != 0 && memcmp(start, "\xfe\xff", 2) != 0))
        return QUERN_OK;
    QUERN_CHECK(QUERN_NEW(wide, 1, err));
    *wide = *feed;
    wide->taken += 2;
    wide->big_endian = start[0] == 0xfe;
    *feed = (struct quern_feed){.stream = {wide->stream.name, read_narrowed, wide}, .wide = wide};
    return QUERN_OK;
}

/* Returns the line with its trailing blanks; `bytes` is NULL at the end of the stream. */
static quern_status take_line(struct quern_feed *feed, quern_id *line, quern_error *err)
{
    const unsigned char *bytes;
    size_t size, length = 0;

    feed->line++;
    do {
        if (length > (size_t)MOST_LINE_MIB << 20)
            return QUERN_BAD_LINE(feed, err, "the line is longer than the limit of %d MiB",
                                  MOST_LINE_MIB);
        QUERN_CHECK(quern_feed_peek(feed, length + 2, &bytes, &size, err));
        while (length < size && bytes[length] != '\n' && bytes[length] != '\r')
            length++;
    } while (length + 2 > size && !feed->ended);

    bool crlf = length + 2 <= size && bytes[length] == '\r' && bytes[length + 1] == '\n';
    feed->taken += quern_min(length + 1 + crlf, size);
    feed->since_row += length + 1 + crlf;
    *line = (quern_id){size ? (const char *)bytes : NULL, length};
    return QUERN_OK;
}

quern_status quern_feed_line(struct quern_feed *feed, quern_id *line, quern_error *err)
{
    while (feed->since_row <= QUERN_MOST_IDLE_BYTES) {
        QUERN_CHECK(take_line(feed, line, err));
        if (!line->bytes) {
            line->length = 0;
            return QUERN_OK;
        }
        /* 0x1a marks the end of a DOS file. */
        while (line->length && (quern_is_blank(line->bytes[line->length - 1]) ||
                                line->bytes[line->length - 1] == '\x1a'))
            line->length--;
        if (line->length) return QUERN_OK;
    }
    return QUERN_FAIL(err, QUERN_ELIMIT, "%s: " QUERN_TOO_IDLE, feed->stream.name,
                      QUERN_MOST_IDLE_MB);
}
