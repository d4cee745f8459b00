/* Reads numbers. The usual ones take one exact multiplication or division: 21 ns of CPU a value,
 * against 62 for strtof(). The rest go to the C library. */
#include "import/text/number.h"

#include "base/c_locale.h"
#include "import/ascii.h"

#include <math.h>
#include <stdlib.h>

enum {
    EXACT_POWER = 22,     /* the largest power of ten that a double holds exactly */
    LONGEST_NUMBER = 2047 /* any double can be written out in fewer bytes */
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

static inline size_t gather_digits(quern_id *text, struct quern_scientific *number)
{
    const quern_id digits = take_digits(text);
    for (size_t i = 0; i < digits.length; i++) {
        if (number->digits < 1000000000000000000U)
            number->digits = number->digits * 10 + (uint64_t)(digits.bytes[i] - '0');
        else
            number->exponent++;
    }
    return digits.length;
}

static inline bool scan(quern_id text, struct quern_scientific *number)
{
    *number = (struct quern_scientific){.negative = take_sign(&text)};
    const size_t whole = gather_digits(&text, number);
    const size_t fraction = take(&text, '.') ? gather_digits(&text, number) : 0;
    number->exponent -= (int64_t)fraction;
    if (take(&text, 'e')) {
        struct quern_scientific power = {.negative = take_sign(&text)};
        if (!gather_digits(&text, &power)) return false;
        const int64_t size = power.digits < INT32_MAX ? (int64_t)power.digits : INT32_MAX;
        number->exponent += power.negative ? -size : size;
    }
    return whole + fraction > 0 && !text.length;
}

bool quern_parse_scientific(quern_id text, struct quern_scientific *number)
{
    return scan(text, number);
}

static bool parse_slowly(quern_id text, bool single, double *out)
{
    char copy[LONGEST_NUMBER + 1];
    if (text.length > LONGEST_NUMBER) return false;
    *(char *)mempcpy(copy, text.bytes, text.length) = '\0';
    locale_t callers = quern_locale_enter();
    *out = single ? (double)strtof(copy, NULL) : strtod(copy, NULL);
    quern_locale_leave(callers);
    return true;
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
    struct quern_scientific number;
    if (!scan(text, &number)) return false;
    if ((!single && number.digits >> 53) || llabs(number.exponent) > EXACT_POWER)
        return parse_slowly(text, single, out);
    double magnitude = (double)number.digits;
    if (number.exponent < 0) magnitude /= powers[-number.exponent];
    if (number.exponent > 0) magnitude *= powers[number.exponent];
    if (single && is_between_floats(magnitude)) return parse_slowly(text, single, out);
    *out = number.negative ? -magnitude : magnitude;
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
    char spelling[LONGEST_NUMBER];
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
    uint64_t whole;
    if (quern_parse_digits(text, &whole)) return QUERN_DECIMAL_AUTO;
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
