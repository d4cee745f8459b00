/* Quoting as in RFC 4180, JSON strings, and escapes for terminals. */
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

static size_t enclose(char *text, const char *field, size_t length, bool apostrophe)
{
    char *end = text;
    *end++ = '"';
    if (apostrophe) *end++ = '\'';
    for (size_t i = 0; i < length; i++) {
        if (field[i] == '"') *end++ = '"';
        *end++ = field[i];
    }
    *end++ = '"';
    return (size_t)(end - text);
}

size_t cli_quote_field(char *text, const void *bytes, size_t length, char separator,
                       bool starts_line)
{
    if (copy_plain(text, bytes, length, separator, starts_line)) return length;
    return enclose(text, bytes, length, false);
}

/* Such as -7 or -0.5. */
static bool is_negative_number(const unsigned char *field, size_t length)
{
    size_t digits = 0, points = 0;
    for (size_t i = 1; i < length; i++) {
        digits += field[i] >= '0' && field[i] <= '9';
        points += field[i] == '.';
    }
    return digits > 0 && points <= 1 && field[0] == '-' && 1 + digits + points == length;
}

/* Spreadsheets may trim a cell first. Apostrophes are passed over too, so that the ids =a and '=a
 * stay apart. The last four signs are the full-width forms of the first. */
static bool is_formula(const unsigned char *field, size_t length)
{
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    size_t start = 0;
    while (start < length && (field[start] <= ' ' || field[start] == '\''))
        start++;
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (starts_with(field + start, length - start, signs[i]))
            return !is_negative_number(field, length);
    return false;
}

size_t cli_quote_cell(char *text, const void *bytes, size_t length, bool starts_line)
{
    const bool formula = is_formula(bytes, length);
    /* Some spreadsheets split at semicolons as well. */
    if (formula || memchr(bytes, ';', length)) return enclose(text, bytes, length, formula);
    return cli_quote_field(text, bytes, length, ',', starts_line);
}

/* A byte that is not UTF-8 is read as this plus its value, as Python does. */
enum { STRAY_BYTE = 0xdc00 };

struct character {
    unsigned code;
    size_t length;
};

static struct character character_at(const unsigned char *at, size_t available)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80) return (struct character){at[0], 1};
    const struct character stray = {STRAY_BYTE + at[0], 1};
    const size_t length = 2U + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    if (at[0] < 0xc2 || at[0] > 0xf4 || length > available) return stray;
    unsigned code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) return stray;
        code = code << 6 | (at[i] & 0x3fU);
    }
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    if (code < least[length] || code > 0x10ffff || is_surrogate) return stray;
    return (struct character){code, length};
}

/* C0, DEL and C1; the line and paragraph separators; and Unicode's bidirectional controls. */
static bool is_control(unsigned code)
{
    if (code < 0xa0) return code < ' ' || code >= 0x7f;
    return code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* \xNN or \uNNNN. */
static char *put_escape(char *end, char letter, unsigned code)
{
    *end++ = '\\';
    *end++ = letter;
    for (int shift = letter == 'x' ? 4 : 12; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[code >> shift & 15];
    return end;
}

size_t cli_quote_json(char *text, const void *bytes, size_t length)
{
    static const char special[] = "\"\\\n\r\t";
    const unsigned char *field = bytes;
    char *end = text;
    *end++ = '"';
    for (size_t i = 0; i < length;) {
        const struct character next = character_at(field + i, length - i);
        const bool stray = next.length == 1 && next.code >= STRAY_BYTE;
        if (!stray && !is_control(next.code) && next.code != '"' && next.code != '\\') {
            for (size_t k = 0; k < next.length; k++)
                *end++ = (char)field[i++];
            continue;
        }
        const char *found = memchr(special, field[i], sizeof special - 1);
        if (found) {
            *end++ = '\\';
            *end++ = "\"\\nrt"[found - special];
        } else {
            end = put_escape(end, 'u', next.code);
        }
        i += next.length;
    }
    *end++ = '"';
    return (size_t)(end - text);
}

size_t cli_escape_controls(char *text, const void *bytes, size_t length)
{
    const unsigned char *field = bytes;
    char *end = text;
    for (size_t i = 0; i < length;) {
        const struct character next = character_at(field + i, length - i);
        /* A terminal may take a stray byte of C1's range for the control itself. */
        const unsigned code = next.length == 1 ? field[i] : next.code;
        if (is_control(code))
            end = put_escape(end, next.length == 1 ? 'x' : 'u', code);
        else
            end = mempcpy(end, field + i, next.length);
        i += next.length;
    }
    return (size_t)(end - text);
}
