/* Any bytes as one field of delimited text, as a JSON string, or as text for a terminal. */
#ifndef CLI_QUOTE_H
#define CLI_QUOTE_H

#include <stdbool.h>
#include <stddef.h>

/* These calls fill at most this many bytes of `text`, and return how many. */
static inline size_t cli_quoted_bound(size_t length)
{
    return 6 * length + 3;
}

/* Quotes only if a reader would otherwise split, trim or skip the field. */
size_t cli_quote_field(char *text, const void *bytes, size_t length, char separator,
                       bool starts_line);
/* A field of CSV, with an apostrophe before text that a spreadsheet would run as a formula. */
size_t cli_quote_cell(char *text, const void *bytes, size_t length, bool starts_line);
size_t cli_quote_json(char *text, const void *bytes, size_t length);
/* Spells out the characters that would steer a terminal or reorder its line: \x1b, \u202e. */
size_t cli_escape_controls(char *text, const void *bytes, size_t length);

#endif
