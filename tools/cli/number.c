/* Numbers as text. Common values take a few exact multiplications by powers of ten; the rest go to
 * the C library, which is in the "C" locale because the command never sets LC_NUMERIC. */
#include "cli/number.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXACT_POWERS = 22, SMALLEST_PLAIN_EXPONENT = -4, LARGEST_PLAIN_EXPONENT = 15 };

static const double power_of_ten[EXACT_POWERS + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

/* Exactly `count` digits, with leading zeros. */
static void put_digits(char *text, uint64_t value, size_t count)
{
    for (; count >= 2; count -= 2, value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        text[count - 2] = (char)('0' + pair / 10);
        text[count - 1] = (char)('0' + pair % 10);
    }
    if (count == 1) text[0] = (char)('0' + value);
}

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

size_t cli_format_unsigned(char *text, uint64_t value)
{
    if (value < 100000000) {
        const uint64_t digits = eight_digits((uint32_t)value);
        const size_t zeros = (size_t)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
        const uint64_t characters = (digits | 0x3030303030303030) >> 8 * zeros;
        memcpy(text, &characters, sizeof characters);
        return 8 - zeros;
    }
    size_t count = 1;
    for (uint64_t limit = 10; count < 20 && value >= limit; limit *= 10)
        count++;
    put_digits(text, value, count);
    return count;
}

static size_t put_sign(char *text, bool negative)
{
    *text = '-';
    return negative ? 1 : 0;
}

size_t cli_format_signed(char *text, int64_t value)
{
    size_t sign = put_sign(text, value < 0);
    return sign + cli_format_unsigned(text + sign, sign ? 0 - (uint64_t)value : (uint64_t)value);
}

static size_t put_not_finite(char *text, double value)
{
    size_t sign = put_sign(text, value < 0);
    memcpy(text + sign, isnan(value) ? "nan" : "inf", 4);
    return sign + 3;
}

/* The first `point` digits are already in place, one byte too far to the right. */
static void insert_point(char *text, size_t point)
{
    for (size_t i = 0; i < point; i++)
        text[i] = text[i + 1];
    text[point] = '.';
}

static size_t put_scientific(char *text, uint64_t digits, int leading)
{
    size_t length = cli_format_unsigned(text + 1, digits);
    insert_point(text, 1);
    if (length > 1) length++;
    text[length++] = 'e';
    text[length++] = leading < 0 ? '-' : '+';
    size_t width = abs(leading) < 100 ? 2 : 3;
    put_digits(text + length, (uint64_t)abs(leading), width);
    return length + width;
}

/* Lays out a positive number as %g would, without trailing zeros. */
static size_t put_decimal(char *text, struct decimal number)
{
    while (number.digits % 10 == 0) {
        number.digits /= 10;
        number.exponent++;
    }
    size_t count = cli_format_unsigned(text + 1, number.digits);
    int leading = (int)count - 1 + number.exponent;
    if (leading < SMALLEST_PLAIN_EXPONENT || leading > LARGEST_PLAIN_EXPONENT)
        return put_scientific(text, number.digits, leading);
    if (number.exponent >= 0) {
        memmove(text, text + 1, count);
        memset(text + count, '0', (size_t)number.exponent);
        return count + (size_t)number.exponent;
    }
    if (leading >= 0) {
        insert_point(text, (size_t)leading + 1);
        return count + 1;
    }
    text[0] = '0';
    text[1] = '.';
    put_digits(text + 2, number.digits, (size_t)-number.exponent);
    return 2 + (size_t)-number.exponent;
}

/* One rounding only, since the power is exact. */
static double times_power(double value, int power)
{
    return power >= 0 ? value * power_of_ten[power] : value / power_of_ten[-power];
}

/* To the nearest, ties to even, for values below 2^52. */
static uint64_t round_to_integer(double value)
{
    return (uint64_t)(int64_t)((value + 0x1p52) - 0x1p52);
}

/* Rounds a positive value to `count` digits, if an exact power of ten can do it. */
static bool round_quickly(double value, int count, struct decimal *number)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    /* 1233 / 4096 is log10(2). The offset of 400 makes the division round down. */
    int leading = (((int)(bits >> 52) - 1023) * 1233 + 400 * 4096) / 4096 - 400;
    int power = count - 1 - leading;
    if (abs(power) >= EXACT_POWERS) return false;
    if (times_power(value, power) >= power_of_ten[count]) power--;
    number->digits = round_to_integer(times_power(value, power));
    number->exponent = -power;
    return true;
}

/* Rounds any positive value to `count` digits, and leaves them in `text` in the form of %e. */
static struct decimal round_slowly(double value, int count, char text[CLI_NUMBER_MAX])
{
    struct decimal number = {0, 0};
    (void)snprintf(text, CLI_NUMBER_MAX, "%.*e", count - 1, value);
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at != '.') number.digits = number.digits * 10 + (uint64_t)(*at - '0');
    number.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
    return number;
}

static double decimal_value(struct decimal number)
{
    return times_power((double)(int64_t)number.digits, number.exponent);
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

/* For most ratings and scores. In this range scaling by a power of ten is exact, and no midpoint
 * has few digits, so all four lengths can be tried with no branch to mispredict. */
static struct decimal shortest_ordinary(double value, double low, double high)
{
    int power = FLT_DIG; /* which leaves that many digits before the point */
    for (int i = 0; i < FLT_DIG; i++)
        power -= value >= power_of_ten[i];
    struct decimal number = {0, 0};
    for (int more = FLT_DECIMAL_DIG - FLT_DIG; more >= 0; more--) {
        double scale = power_of_ten[power + more];
        uint64_t digits = round_to_integer(value * scale);
        double back = (double)(int64_t)digits;
        uint64_t fits = 0 - (uint64_t)((back > low * scale) & (back < high * scale));
        number.digits = (digits & fits) | (number.digits & ~fits);
        number.exponent -= (int)fits & (number.exponent + power + more);
    }
    return number;
}

/* Any shorter form of a normal float is its six digits less trailing zeros, so start from six. */
static struct decimal shortest_float(float value)
{
    struct decimal number;
    double low = midpoint(value, -1);
    double high = midpoint(value, 1);
    if (value >= 0.1F && value < 1e6F) return shortest_ordinary((double)value, low, high);
    for (int count = FLT_DIG; round_quickly((double)value, count, &number); count++) {
        double back = decimal_value(number);
        if (back > low && back < high) return number;
        if (back == low || back == high) break;
    }
    for (int count = value < FLT_MIN ? 1 : FLT_DIG;; count++) {
        char text[CLI_NUMBER_MAX];
        number = round_slowly((double)value, count, text);
        if (count == FLT_DECIMAL_DIG || strtof(text, NULL) == value) return number;
    }
}

static struct decimal shortest_double(double value)
{
    struct decimal number;
    if (round_quickly(value, DBL_DIG, &number) && decimal_value(number) == value) return number;
    for (int count = value < DBL_MIN ? 1 : DBL_DIG;; count++) {
        char text[CLI_NUMBER_MAX];
        number = round_slowly(value, count, text);
        if (count == DBL_DECIMAL_DIG || strtod(text, NULL) == value) return number;
    }
}

static bool is_small_integer(double size)
{
    return size < 0x1p24 && size == (double)(int32_t)size;
}

size_t cli_format_float(char *text, float value)
{
    if (!isfinite(value)) return put_not_finite(text, (double)value);
    size_t sign = put_sign(text, signbit(value));
    float size = fabsf(value);
    if (is_small_integer((double)size))
        return sign + cli_format_unsigned(text + sign, (uint32_t)size);
    return sign + put_decimal(text + sign, shortest_float(size));
}

size_t cli_format_double(char *text, double value)
{
    if (!isfinite(value)) return put_not_finite(text, value);
    size_t sign = put_sign(text, signbit(value));
    double size = fabs(value);
    if (is_small_integer(size)) return sign + cli_format_unsigned(text + sign, (uint32_t)size);
    return sign + put_decimal(text + sign, shortest_double(size));
}

size_t cli_format_significant(char *text, double value, int digits)
{
    if (!isfinite(value) || value == 0) return cli_format_double(text, value);
    struct decimal number;
    if (!round_quickly(fabs(value), digits, &number))
        number = round_slowly(fabs(value), digits, text);
    size_t sign = put_sign(text, value < 0);
    return sign + put_decimal(text + sign, number);
}

size_t cli_format_fixed(char *text, double value, int decimals)
{
    double size = fabs(value);
    double scaled = size * power_of_ten[decimals];
    if (!(scaled < 1e15) || (size < 1e-4 && size > 0))
        return cli_format_significant(text, value, FLT_DIG + 1);

    uint64_t digits = round_to_integer(scaled);
    size_t sign = put_sign(text, value < 0 && digits != 0);
    text += sign;
    if (decimals == 0) return sign + cli_format_unsigned(text, digits);
    size_t count = (size_t)decimals + 1;
    while ((double)(int64_t)digits >= power_of_ten[count])
        count++;
    put_digits(text + 1, digits, count);
    insert_point(text, count - (size_t)decimals);
    return sign + count + 1;
}
