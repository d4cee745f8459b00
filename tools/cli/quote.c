/* Quoting as in RFC 4180, and JSON strings. */
#include "cli/quote.h"

#include <string.h>

static bool starts_with(const unsigned char *field, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(field, prefix, strlen(prefix)) == 0;
}

/* A comment, or a byte-order mark. */
static bool misleads_at_line_start(const unsigned char *field, size_t length)
{
    if (field[0] == '#' || field[0] == '%') return true;
    if (starts_with(field, length, "//") || starts_with(field, length, "```")) return true;
    return starts_with(field, length, "\xef\xbb\xbf") || starts_with(field, length, "\xff\xfe") ||
           starts_with(field, length, "\xfe\xff");
}

/* Copies a field and says whether it may stand as it is. Most are too short to repay two passes. */
static bool copy_plain(char *text, const unsigned char *field, size_t length, char separator,
                       bool starts_line)
{
    if (length == 0 || field[0] == ' ' || field[length - 1] == ' ') return false;
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = field[i];
        if (byte < ' ' || byte == '"' || byte == (unsigned char)separator) return false;
        text[i] = (char)byte;
    }
    const bool starts_with_digit = field[0] >= '0' && field[0] <= '9';
    return !starts_line || starts_with_digit || !misleads_at_line_start(field, length);
}

size_t cli_quote_field(char *text, const void *bytes, size_t length, char separator,
                       bool starts_line)
{
    const char *field = bytes;
    if (copy_plain(text, bytes, length, separator, starts_line)) return length;
    char *end = text;
    *end++ = '"';
    for (size_t i = 0; i < length; i++) {
        if (field[i] == '"') *end++ = '"';
        *end++ = field[i];
    }
    *end++ = '"';
    return (size_t)(end - text);
}

/* The length of the UTF-8 sequence at a byte above 127, or 0 if it is not a valid one. */
static size_t sequence_length(const unsigned char *at, size_t available)
{
    if (at[0] < 0xc2 || at[0] > 0xf4) return 0;
    size_t length = 2U + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    if (length > available) return 0;
    unsigned code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

static char *put_escape(char *end, unsigned char byte)
{
    static const char hex[] = "0123456789abcdef";
    static const char special[] = "\"\\\n\r\t";
    const char *found = byte ? strchr(special, byte) : NULL;
    *end++ = '\\';
    if (found) {
        *end++ = "\"\\nrt"[found - special];
        return end;
    }
    unsigned code = byte < 0x80 ? byte : 0xdc00U + byte;
    *end++ = 'u';
    for (int shift = 12; shift >= 0; shift -= 4)
        *end++ = hex[code >> shift & 15];
    return end;
}

size_t cli_quote_json(char *text, const void *bytes, size_t length)
{
    const unsigned char *field = bytes;
    char *end = text;
    *end++ = '"';
    for (size_t i = 0; i < length;) {
        size_t plain = field[i] >= ' ' && field[i] != '"' && field[i] != '\\';
        if (field[i] >= 0x80) plain = sequence_length(field + i, length - i);
        if (plain == 0) end = put_escape(end, field[i++]);
        for (; plain > 0; plain--)
            *end++ = (char)field[i++];
    }
    *end++ = '"';
    return (size_t)(end - text);
}
