/* The buffer between a stream and the image parsers. */
#include "import/images/feed.h"

#include "base/sizes.h"
#include "import/text_stream.h"

#include <inttypes.h>
#include <quern/import.h>
#include <string.h>

enum { READ_BYTES = 64 * 1024, MOST_LINE_MIB = 256 };

void quern_feed_release(struct quern_feed *feed)
{
    if (feed->raw) {
        quern_text_stream_close(&feed->stream);
        quern_free(feed->raw->buffer.data);
    }
    quern_free(feed->raw);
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

static quern_status read_feed(void *user, void *buffer, size_t capacity, size_t *got,
                              quern_error *err)
{
    const unsigned char *bytes;
    QUERN_CHECK(quern_feed_take(user, quern_min(capacity, READ_BYTES), &bytes, got, err));
    memcpy(buffer, bytes, *got);
    return QUERN_OK;
}

quern_status quern_feed_begin_text(struct quern_feed *feed, quern_error *err)
{
    struct quern_feed *raw;
    const unsigned char *start;
    size_t size;

    QUERN_CHECK(QUERN_NEW(raw, 1, err));
    *raw = *feed;
    *feed = (struct quern_feed){.raw = raw};
    QUERN_CHECK(quern_text_stream_open(&(quern_stream){raw->stream.name, read_feed, raw},
                                       &feed->stream, err));
    QUERN_CHECK(quern_feed_peek(feed, 3, &start, &size, err));
    if (size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0) feed->taken += 3;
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
