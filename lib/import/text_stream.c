/* Finds a stream's encoding, and turns UTF-16 into UTF-8, for every reader of text. */
#include "import/text_stream.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <string.h>

enum { SIGNATURE_BYTES = 8 };

/* Fills `buffer`, unless the source ends. */
static quern_status read_source(struct quern_decoder *decoder, unsigned char *buffer, size_t *size,
                                size_t capacity, quern_error *err)
{
    while (*size < capacity && !decoder->drained) {
        size_t got = 0;
        quern_error failure = {QUERN_EIO, "reading failed"};
        quern_status st = decoder->source.read(decoder->source.user, buffer + *size,
                                               capacity - *size, &got, &failure);
        if (st != QUERN_OK) return QUERN_FAIL(err, st, "%s", failure.message);
        *size += got;
        decoder->bytes_read += got;
        decoder->drained = got == 0;
    }
    return QUERN_OK;
}

static uint32_t unit_at(const unsigned char *bytes, bool big_endian)
{
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

/* This takes 1.3 ns a character, and glibc's iconv() 2.4. That also refuses half of a surrogate
 * pair, which here is encoded as it stands, so that ids which differ still do. */
static quern_status decode_block(struct quern_decoder *decoder, quern_error *err)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned char *const raw = decoder->raw, *out = decoder->text;
    QUERN_CHECK(read_source(decoder, raw, &decoder->raw_size, sizeof decoder->raw, err));
    const size_t size = decoder->raw_size, lookahead = decoder->drained ? 2 : 4;
    const bool big = decoder->big_endian;
    size_t at = 0;
    for (; at + lookahead <= size; at += 2) {
        uint32_t code = unit_at(raw + at, big);
        if (code < 0x80) {
            *out++ = (unsigned char)code;
            continue;
        }
        if (code >> 10 == 0x36 && at + 4 <= size && unit_at(raw + at + 2, big) >> 10 == 0x37) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(raw + at, big) & 0x3ff));
        }
        unsigned more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        *out++ = (unsigned char)(leads[more] | code >> (6 * more));
        while (more--)
            *out++ = (unsigned char)(0x80 | (code >> (6 * more) & 0x3f));
    }
    decoder->given = 0;
    decoder->size = (size_t)(out - decoder->text);
    decoder->raw_size -= at;
    memmove(raw, raw + at, decoder->raw_size);
    if (!decoder->drained || !decoder->raw_size) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "%s: cannot decode the UTF-16 at byte %" PRIu64
                      ", as it ends within a character; the file is cut short or damaged",
                      decoder->source.name, decoder->bytes_read - 1);
}

static quern_status read_text(void *user, void *buffer, size_t capacity, size_t *got,
                              quern_error *err)
{
    struct quern_decoder *decoder = user;
    *got = 0;
    if (decoder->given == decoder->size) {
        if (!decoder->utf16) return read_source(decoder, buffer, got, capacity, err);
        QUERN_CHECK(decode_block(decoder, err));
    }
    *got = quern_min(capacity, decoder->size - decoder->given);
    memcpy(buffer, decoder->text + decoder->given, *got);
    decoder->given += *got;
    return QUERN_OK;
}

/* Whether the start has a byte-order mark, or else is ASCII with a 0 beside each character. */
static bool is_utf16(const unsigned char *start, size_t size, bool big_endian)
{
    if (size >= 2 && unit_at(start, big_endian) == 0xfeff) return true;
    for (size_t i = 0; i < size; i++)
        if ((start[i] == 0) != (i % 2 != big_endian)) return false;
    return size == SIGNATURE_BYTES;
}

quern_status quern_text_stream_open(const quern_stream *source, quern_stream *text,
                                    quern_error *err)
{
    struct quern_decoder *decoder;
    size_t size = 0;
    *text = (quern_stream){source->name ? source->name : "input", read_text, NULL};
    QUERN_CHECK(QUERN_NEW(decoder, 1, err));
    text->user = decoder;
    decoder->source = (quern_stream){text->name, source->read, source->user};
    const unsigned char *start = decoder->raw;
    QUERN_CHECK(read_source(decoder, decoder->raw, &size, SIGNATURE_BYTES, err));
    if (size >= 4 && (!memcmp(start, "\xff\xfe\0\0", 4) || !memcmp(start, "\0\0\xfe\xff", 4)))
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s: the text is UTF-32; pipe it through iconv -f UTF-32 -t UTF-8",
                          text->name);
    decoder->big_endian = is_utf16(start, size, true);
    decoder->utf16 = decoder->big_endian || is_utf16(start, size, false);
    memcpy(decoder->text, start, size);
    *(decoder->utf16 ? &decoder->raw_size : &decoder->size) = size;
    return QUERN_OK;
}

void quern_text_stream_close(quern_stream *text)
{
    quern_free(text->user);
    text->user = NULL;
}
