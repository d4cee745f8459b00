/* Reads numbers. Short ones are exact in a double; the rest go to the C library in a spelling that
 * has no decimal mark, and so means the same in every locale. */
#include "import/text/number.h"

#include "import/ascii.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXACT_POWER = 22,      /* the largest power of ten that a double holds exactly */
    DECIDING_DIGITS = 770, /* no more than these can decide how a double is rounded */
    LONGEST_VALUE = 400    /* that may need respelling */
};

/* A number cut at its point and its exponent. */
struct parts {
    quern_id whole, fraction;
    int64_t exponent;
    bool negative;
};

static inline quern_id take_digits(quern_id *text)
{
    quern_id digits = {text->bytes, 0};
    while (digits.length < text->length && quern_is_digit(text->bytes[digits.length]))
        digits.length++;
    *text = quern_after(*text, digits.length);
    return digits;
}

static inline bool take(quern_id *text, char c)
{
    if (!text->length || quern_lower(text->bytes[0]) != c) return false;
    *text = quern_after(*text, 1);
    return true;
}

/* Whether the sign is a minus. */
static inline bool take_sign(quern_id *text)
{
    return !take(text, '+') && take(text, '-');
}

static bool cut(quern_id text, struct parts *parts)
{
    *parts = (struct parts){0};
    if (!text.length) return false;
    parts->negative = take_sign(&text);
    parts->whole = take_digits(&text);
    if (take(&text, '.')) parts->fraction = take_digits(&text);
    if (!parts->whole.length && !parts->fraction.length) return false;
    if (take(&text, 'e')) {
        bool negative = take_sign(&text);
        quern_id digits = take_digits(&text);
        if (!digits.length) return false;
        for (size_t i = 0; i < digits.length && parts->exponent < INT32_MAX; i++)
            parts->exponent = parts->exponent * 10 + (digits.bytes[i] - '0');
        if (negative) parts->exponent = -parts->exponent;
    }
    parts->exponent -= (int64_t)parts->fraction.length;
    return !text.length;
}

static char digit_at(const struct parts *parts, size_t index)
{
    if (index < parts->whole.length) return parts->whole.bytes[index];
    return parts->fraction.bytes[index - parts->whole.length];
}

static inline void gather_digits(struct quern_scientific *number, quern_id digits)
{
    for (size_t i = 0; i < digits.length; i++) {
        if (number->digits < 1000000000000000000U)
            number->digits = number->digits * 10 + (uint64_t)(digits.bytes[i] - '0');
        else
            number->exponent++;
    }
}

static inline struct quern_scientific gather(const struct parts *parts)
{
    struct quern_scientific number = {0, parts->exponent, parts->negative};
    gather_digits(&number, parts->whole);
    gather_digits(&number, parts->fraction);
    return number;
}

bool quern_parse_scientific(quern_id text, struct quern_scientific *number)
{
    struct parts parts;
    if (!cut(text, &parts)) return false;
    *number = gather(&parts);
    return true;
}

/* The magnitude, by way of "DIGITSeEXPONENT". */
static double round_slowly(const struct parts *parts, bool single)
{
    char text[DECIDING_DIGITS + 32];
    size_t length = 0;
    int64_t exponent = parts->exponent;
    for (size_t i = 0; i < parts->whole.length + parts->fraction.length; i++) {
        char digit = digit_at(parts, i);
        if (length == DECIDING_DIGITS) {
            exponent++;
            if (digit != '0') text[length - 1] = '1'; /* all that matters is that there is more */
        } else if (length || digit != '0') {
            text[length++] = digit;
        }
    }
    if (!length) return 0;
    (void)snprintf(text + length, sizeof text - length, "e%" PRId64, exponent);
    return single ? (double)strtof(text, NULL) : strtod(text, NULL);
}

/* Whether `near` is so close to the middle of two floats that its own few errors could decide. */
static bool is_between_floats(double near)
{
    uint64_t bits;
    memcpy(&bits, &near, sizeof bits);
    return ((bits + 8) & 0x1ffffff0) == 0x10000000;
}

/* With `single`, the result rounds to the nearest float. */
static bool parse(quern_id text, bool single, double *out)
{
    static const double powers[EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    struct parts parts;
    if (!cut(text, &parts)) return false;
    struct quern_scientific number = gather(&parts);
    bool quick =
        (single || number.digits < (uint64_t)1 << 53) && llabs(number.exponent) <= EXACT_POWER;
    double magnitude = (double)number.digits;
    if (quick && number.exponent < 0) magnitude /= powers[-number.exponent];
    if (quick && number.exponent > 0) magnitude *= powers[number.exponent];
    if (!quick || (single && is_between_floats(magnitude)))
        magnitude = round_slowly(&parts, single);
    *out = parts.negative ? -magnitude : magnitude;
    return true;
}

bool quern_parse_number(const char *text, size_t length, double *number)
{
    return parse((quern_id){text, length}, false, number) && isfinite(*number);
}

bool quern_is_missing(quern_id text)
{
    if (!text.length) return true;
    return !quern_is_digit(text.bytes[0]) &&
           quern_place_among(text, "na nan n/a null none \\N #n/a <na> -nan nat");
}

/* The length of a sign that groups thousands at the start of `text`, or 0. */
static size_t grouping_length(quern_id text, char mark)
{
    static const char *const signs[] = {",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", NULL};
    for (const char *const *sign = signs; *sign; sign++)
        if (**sign != mark && quern_starts_with(text, *sign)) return strlen(*sign);
    return 0;
}

static void put(char *spelling, size_t *length, quern_id text)
{
    memcpy(spelling + *length, text.bytes, text.length);
    *length += text.length;
}

/* Reads a number whose decimal mark is `mark`, and whose thousands may be grouped. */
static bool parse_with_mark(quern_id text, char mark, bool single, double *number)
{
    static const char typographic_minus[] = "\xe2\x88\x92";
    char spelling[LONGEST_VALUE];
    size_t length = 0;
    if (!text.length || text.length > sizeof spelling) return false;
    if (quern_starts_with(text, typographic_minus)) {
        text = quern_after(text, strlen(typographic_minus));
        spelling[length++] = '-';
    } else if (take_sign(&text)) {
        spelling[length++] = '-';
    }
    quern_id lead = take_digits(&text);
    put(spelling, &length, lead);
    for (size_t sign; (sign = grouping_length(text, mark)) != 0;) {
        text = quern_after(text, sign);
        quern_id group = take_digits(&text);
        if (!lead.length || lead.length > 3 || lead.bytes[0] == '0' || group.length != 3)
            return false;
        put(spelling, &length, group);
    }
    if (take(&text, mark))
        spelling[length++] = '.';
    else if (!lead.length)
        return false;
    put(spelling, &length, text);
    return parse((quern_id){spelling, length}, single, number);
}

bool quern_parse_grouped(quern_id text, struct quern_scientific *number)
{
    double whole;
    if (!parse_with_mark(text, '\0', false, &whole) || whole < 1e6 || whole > 0x1p53 ||
        whole != floor(whole))
        return false;
    *number = (struct quern_scientific){(uint64_t)whole, 0, false};
    return true;
}

bool quern_is_number(quern_id text)
{
    double number;
    return parse(text, true, &number) || parse_with_mark(text, '.', true, &number) ||
           parse_with_mark(text, ',', true, &number);
}

quern_decimal quern_mark_shown(quern_id text)
{
    double number;
    bool point = parse_with_mark(text, '.', true, &number),
         comma = parse_with_mark(text, ',', true, &number);
    if (point == comma) return QUERN_DECIMAL_AUTO;
    return point ? QUERN_DECIMAL_POINT : QUERN_DECIMAL_COMMA;
}

static enum quern_reading read_number(quern_id text, quern_decimal mark, double *number)
{
    if (mark != QUERN_DECIMAL_COMMA && parse(text, true, number)) return QUERN_READ_OK;
    double with_point = 0, with_comma = 0;
    bool point = mark != QUERN_DECIMAL_COMMA && parse_with_mark(text, '.', true, &with_point);
    bool comma = mark != QUERN_DECIMAL_POINT && parse_with_mark(text, ',', true, &with_comma);
    if (point && comma && with_point != with_comma) return QUERN_READ_AMBIGUOUS;
    *number = point ? with_point : with_comma;
    return point || comma ? QUERN_READ_OK : QUERN_READ_BAD;
}

enum quern_reading quern_read_value(quern_id text, quern_decimal mark, float *value)
{
    double number = 0;
    text = quern_trim(text);
    enum quern_reading reading = read_number(text, mark, &number);
    if (reading == QUERN_READ_BAD) {
        if (quern_is_missing(text)) return QUERN_READ_MISSING;
        if (quern_place_among(text, "inf +inf -inf infinity +infinity -infinity"))
            return QUERN_READ_TOO_LARGE;
        if (!quern_place_among(text, "true false")) return QUERN_READ_BAD;
        number = quern_is_word(text, "true");
    } else if (reading != QUERN_READ_OK) {
        return reading;
    }
    *value = (float)number;
    return isfinite(*value) ? QUERN_READ_OK : QUERN_READ_TOO_LARGE;
}
