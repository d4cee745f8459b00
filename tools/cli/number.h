/* Numbers as text, quickly and whatever the locale. Each call fills at most CLI_NUMBER_MAX bytes,
 * adds no terminator and returns the length. */
#ifndef CLI_NUMBER_H
#define CLI_NUMBER_H

#include <stddef.h>
#include <stdint.h>

enum { CLI_NUMBER_MAX = 32 };

size_t cli_format_unsigned(char *text, uint64_t value);
size_t cli_format_signed(char *text, int64_t value);
/* The fewest digits that read back as the same value. */
size_t cli_format_float(char *text, float value);
size_t cli_format_double(char *text, double value);
/* With 1 to 15 significant digits, less trailing zeros. */
size_t cli_format_significant(char *text, double value, int digits);
/* With 0 to 9 decimals. Values under 1e-4, and those that would take over fifteen digits, get
 * seven significant digits instead. */
size_t cli_format_fixed(char *text, double value, int decimals);

#endif
