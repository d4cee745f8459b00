/* Numbers as people and programs write them, whatever the locale. */
#ifndef QUERN_IMPORT_TEXT_NUMBER_H
#define QUERN_IMPORT_TEXT_NUMBER_H

#include <quern/import.h>

enum quern_reading {
    QUERN_READ_OK,
    QUERN_READ_MISSING,   /* empty, NA and the like */
    QUERN_READ_AMBIGUOUS, /* an option would settle it */
    QUERN_READ_TOO_LARGE,
    QUERN_READ_BAD
};

/* digits * 10^exponent. Digits beyond the first 19 are cut off. */
struct quern_scientific {
    uint64_t digits;
    int64_t exponent;
    bool negative;
};

/* Reads a whole decimal number, such as 4, +4.0 or -.4e1, correctly rounded whatever the locale.
 * Returns false for anything else, "inf", "nan" and what overflows included. Safe from any
 * thread. */
bool quern_parse_number(const char *text, size_t length, double *number);

/* Takes the syntax of quern_parse_number(). */
bool quern_parse_scientific(quern_id text, struct quern_scientific *number);

/* Reads a whole number whose thousands are grouped, as in 1,706,702,400. */
bool quern_parse_grouped(quern_id text, struct quern_scientific *number);

bool quern_is_missing(quern_id text);

/* Reads a value. It may also have a decimal comma or grouped thousands, or be true or false. */
enum quern_reading quern_read_value(quern_id text, quern_decimal mark, float *value);

/* Whether `text` is a number with one decimal mark or the other. */
bool quern_is_number(quern_id text);

/* The decimal mark that `text` can only have been written with, or else AUTO. */
quern_decimal quern_mark_shown(quern_id text);

#endif
