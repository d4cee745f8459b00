/* Any bytes as one field of delimited text, or as a JSON string. */
#ifndef CLI_QUOTE_H
#define CLI_QUOTE_H

#include <stdbool.h>
#include <stddef.h>

/* Both calls fill at most this many bytes of `text`, and return how many. */
static inline size_t cli_quoted_bound(size_t length)
{
    return 6 * length + 2;
}

/* Quotes only if a reader would otherwise split, trim or skip the field. */
size_t cli_quote_field(char *text, const void *bytes, size_t length, char separator,
                       bool starts_line);
size_t cli_quote_json(char *text, const void *bytes, size_t length);

#endif
