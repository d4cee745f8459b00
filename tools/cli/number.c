/* Numbers as text. Integers and ordinary floats are written by hand, as dump and predict print
 * millions: a float takes 37 ns of CPU against 163 for one snprintf(), and an integer 12
 * against 54. The rest go to the C library, which is in the "C" locale because the command never
 * sets LC_NUMERIC. */
#include "cli/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double power_of_ten[] = {1e0, 1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                      1e7, 1e8, 1e9, 1e10, 1e11, 1e12};

/* ---- By the C library ---- */

/* As %g would write it, but without an exponent up to 10^16. */
size_t cli_format_significant(char *text, double value, int digits)
{
    if (!isfinite(value))
        return (size_t)snprintf(text, CLI_NUMBER_MAX, "%g", isnan(value) ? (double)NAN : value);
    const int length = snprintf(text, CLI_NUMBER_MAX, "%.*e", digits - 1, value);
    const long exponent = strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent == 16 && digits > 16) return (size_t)length;
    if (exponent >= digits && exponent < 16)
        return (size_t)snprintf(text, CLI_NUMBER_MAX, "%.0f", strtod(text, NULL));
    return (size_t)snprintf(text, CLI_NUMBER_MAX, "%.*g", digits, value);
}

/* Any shorter form of a normal number is its FLT_DIG or DBL_DIG digits less trailing zeros. */
static size_t format_shortest(char *text, double value, bool single)
{
    const int least = single ? FLT_DIG : DBL_DIG;
    const bool normal = fabs(value) >= (single ? (double)FLT_MIN : DBL_MIN);
    for (int digits = normal ? least : 1;; digits++) {
        const size_t length = cli_format_significant(text, value, digits);
        if (isnan(value) || (single ? (double)strtof(text, NULL) : strtod(text, NULL)) == value)
            return length;
    }
}

size_t cli_format_double(char *text, double value)
{
    return format_shortest(text, value, false);
}

size_t cli_format_fixed(char *text, double value, int decimals)
{
    const double size = fabs(value), scaled = size * power_of_ten[decimals];
    if (!(scaled < 1e15) || (size < 1e-4 && size > 0))
        return cli_format_significant(text, value, FLT_DIG + 1);
    return (size_t)snprintf(text, CLI_NUMBER_MAX, "%.*f", decimals, scaled > 0.5 ? value : size);
}

/* ---- By hand ---- */

/* The eight digits of a value below 10^8, the first in the lowest byte. Each step halves every
 * group of digits at once, dividing by a multiplication and a shift. */
static uint64_t eight_digits(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = fours * 5243 >> 19 & 0x0000007f0000007f;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

/* Writes eight digits, or with `trim` those from the first that is not 0. */
static size_t put_eight(char *text, uint32_t value, bool trim)
{
    const uint64_t digits = eight_digits(value);
    const size_t zeros = trim ? (size_t)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8 : 0;
    const uint64_t characters = (digits | 0x3030303030303030) >> 8 * zeros;
    memcpy(text, &characters, sizeof characters);
    return 8 - zeros;
}

size_t cli_format_unsigned(char *text, uint64_t value)
{
    const uint64_t eight = 100000000;
    if (value >= eight * eight)
        return (size_t)snprintf(text, CLI_NUMBER_MAX - 1, "%" PRIu64, value);
    const size_t lead = value < eight ? 0 : put_eight(text, (uint32_t)(value / eight), true);
    return lead + put_eight(text + lead, (uint32_t)(value % eight), !lead);
}

size_t cli_format_signed(char *text, int64_t value)
{
    const size_t sign = value < 0;
    *text = '-';
    return sign + cli_format_unsigned(text + sign, sign ? 0 - (uint64_t)value : (uint64_t)value);
}

/* The point halfway to the next float, `step` being 1 or -1. */
static double midpoint(float value, int step)
{
    int32_t bits;
    float neighbour;
    memcpy(&bits, &value, sizeof bits);
    bits += step;
    memcpy(&neighbour, &bits, sizeof bits);
    return ((double)value + (double)neighbour) / 2;
}

/* From 10^-4 to 10^6, and not whole. There, scaling by a power of ten is exact and no midpoint has
 * few digits, so all four lengths can be tried with no branch to mispredict. */
static size_t format_ordinary(char *text, float value)
{
    const double size = value, low = midpoint(value, -1), high = midpoint(value, 1);
    int power = FLT_DIG + (size < 1e-1) + (size < 1e-2) + (size < 1e-3), decimals = 0;
    for (int i = 0; i < FLT_DIG; i++)
        power -= size >= power_of_ten[i]; /* which leaves FLT_DIG digits before the point */
    int64_t digits = 0;
    for (int tried = power + FLT_DECIMAL_DIG - FLT_DIG; tried >= power; tried--) {
        const double scale = power_of_ten[tried], rounded = (size * scale + 0x1p52) - 0x1p52;
        const int64_t fits = -(int64_t)((rounded > low * scale) & (rounded < high * scale));
        digits = ((int64_t)rounded & fits) | (digits & ~fits);
        decimals += (int)fits & (tried - decimals);
    }
    /* The fraction is written after a 1, which keeps its leading zeros and then becomes the point.
     */
    const int64_t whole = (int64_t)size, one = (int64_t)power_of_ten[decimals];
    const size_t point = cli_format_unsigned(text, (uint64_t)whole);
    size_t length =
        point + cli_format_unsigned(text + point, (uint64_t)(digits - whole * one + one));
    text[point] = '.';
    while (text[length - 1] == '0')
        length--;
    return length;
}

size_t cli_format_float(char *text, float value)
{
    const float size = fabsf(value);
    const size_t sign = signbit(value) != 0;
    *text = '-';
    if (size < 0x1p24F && size == (float)(int32_t)size)
        return sign + cli_format_unsigned(text + sign, (uint32_t)size);
    if (size > 1e-4F && size < 1e6F) return sign + format_ordinary(text + sign, size);
    return format_shortest(text, value, true);
}
