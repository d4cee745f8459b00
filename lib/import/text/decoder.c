/* Finds a stream's encoding, and decodes UTF-16. */
#include "import/text/decoder.h"

#include "import/text/cells.h"

#include <inttypes.h>

enum { RAW_BLOCK = 1 << 16, SIGNATURE_BYTES = 8 };

/* Reads until `buffer` holds `wanted` bytes or the stream ends. */
static quern_status read_up_to(struct quern_decoder *decoder, struct quern_buffer *buffer,
                               size_t wanted, quern_error *err)
{
    QUERN_CHECK(QUERN_RESERVE(buffer->data, buffer->capacity, wanted + QUERN_TEXT_PADDING, err));
    while (buffer->size < wanted && !decoder->drained) {
        size_t got = 0;
        quern_error failure = {QUERN_EIO, "reading failed"};
        quern_status st = decoder->stream.read(decoder->stream.user, buffer->data + buffer->size,
                                               wanted - buffer->size, &got, &failure);
        if (st != QUERN_OK) return QUERN_FAIL(err, st, "%s", failure.message);
        buffer->size += got;
        decoder->bytes_read += got;
        decoder->drained = got == 0;
    }
    return QUERN_OK;
}

/* Whether every other byte from `first` is 0 and the rest are not: ASCII in UTF-16. */
static bool alternates(const struct quern_buffer *raw, size_t first)
{
    for (size_t i = 0; i < raw->size; i++)
        if ((raw->data[i] == 0) != (i % 2 == first)) return false;
    return raw->size == SIGNATURE_BYTES;
}

static bool begins(const struct quern_buffer *raw, const char *signature, size_t length)
{
    return raw->size >= length && memcmp(raw->data, signature, length) == 0;
}

/* A byte-order mark is decoded like any character, and later passed over. */
static quern_status find_encoding(struct quern_decoder *decoder, quern_error *err)
{
    const struct quern_buffer *raw = &decoder->raw;
    decoder->started = true;
    QUERN_CHECK(read_up_to(decoder, &decoder->raw, SIGNATURE_BYTES, err));
    if (begins(raw, "\xff\xfe\0\0", 4) || begins(raw, "\0\0\xfe\xff", 4))
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s: the text is UTF-32; pipe it through iconv -f UTF-32 -t UTF-8",
                          decoder->stream.name);
    if (begins(raw, "\xff\xfe", 2) || alternates(raw, 1)) decoder->encoding = QUERN_UTF16_LITTLE;
    if (begins(raw, "\xfe\xff", 2) || alternates(raw, 0)) decoder->encoding = QUERN_UTF16_BIG;
    return QUERN_OK;
}

static uint32_t unit_at(const struct quern_decoder *decoder, size_t offset)
{
    const unsigned char *bytes = decoder->raw.data + offset;
    size_t high = decoder->encoding == QUERN_UTF16_LITTLE;
    return (uint32_t)bytes[high] << 8 | bytes[1 - high];
}

static void put_utf8(struct quern_buffer *text, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text->data[text->size++] = (unsigned char)(leads[more] | code >> (6 * more));
    while (more--)
        text->data[text->size++] = (unsigned char)(0x80 | (code >> (6 * more) & 0x3f));
}

/* Half of a surrogate pair is encoded as it stands, so that ids which differ still do. */
static quern_status decode_block(struct quern_decoder *decoder, struct quern_buffer *text,
                                 quern_error *err)
{
    struct quern_buffer *raw = &decoder->raw;
    QUERN_CHECK(read_up_to(decoder, raw, RAW_BLOCK, err));
    QUERN_CHECK(QUERN_RESERVE(text->data, text->capacity, text->size + raw->size * 2, err));
    size_t at = 0, lookahead = decoder->drained ? 2 : 4;
    for (; at + lookahead <= raw->size; at += 2) {
        uint32_t code = unit_at(decoder, at);
        if (code >> 10 == 0x36 && at + 4 <= raw->size && unit_at(decoder, at + 2) >> 10 == 0x37) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(decoder, at) & 0x3ff));
        }
        put_utf8(text, code);
    }
    raw->size -= at;
    memmove(raw->data, raw->data + at, raw->size);
    if (decoder->drained && raw->size)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s: the UTF-16 text ends within a character, at byte %" PRIu64
                          "; the file is cut or damaged",
                          decoder->stream.name, decoder->bytes_read);
    return QUERN_OK;
}

quern_status quern_decoder_fill(struct quern_decoder *decoder, struct quern_buffer *text,
                                size_t wanted, quern_error *err)
{
    if (!decoder->started) QUERN_CHECK(find_encoding(decoder, err));
    if (decoder->encoding == QUERN_BYTES) {
        if (decoder->raw.size)
            QUERN_CHECK(quern_buffer_append(text, decoder->raw.data, decoder->raw.size, err));
        decoder->raw.size = 0;
        QUERN_CHECK(read_up_to(decoder, text, wanted, err));
    }
    while (text->size < wanted && (!decoder->drained || decoder->raw.size))
        QUERN_CHECK(decode_block(decoder, text, err));
    decoder->ended = decoder->drained && !decoder->raw.size;
    if (decoder->ended && text->size && !quern_is_line_end((char)text->data[text->size - 1]))
        QUERN_CHECK(quern_buffer_append(text, "\n", 1, err));
    QUERN_CHECK(QUERN_RESERVE(text->data, text->capacity, text->size + QUERN_TEXT_PADDING, err));
    memset(text->data + text->size, 0, QUERN_TEXT_PADDING);
    return QUERN_OK;
}
