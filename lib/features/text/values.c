/* Flags, years, units and lists within a cell. */
#include "features/text/values.h"

#include <math.h>

bool quern_is_unstated(quern_id text)
{
    return quern_is_missing(text) ||
           quern_place_among(text, "? - unknown #div/0! #value! #num! #ref! #name?");
}

quern_id quern_without_unit(quern_id text)
{
    static const char *const units[] = {"$", "%", "\xe2\x82\xac", "\xc2\xa3", "\xc2\xa5", NULL};
    const quern_id plain = quern_after(text, quern_starts_with(text, "-"));
    for (const char *const *unit = units; *unit; unit++) {
        const size_t length = strlen(*unit);
        if (plain.length <= length) continue;
        if (quern_starts_with(plain, *unit)) return quern_trim(quern_after(plain, length));
        if (quern_ends_with(text, *unit))
            return quern_trim((quern_id){text.bytes, text.length - length});
    }
    return text;
}

enum quern_reading quern_read_amount(quern_id text, quern_decimal mark, float *amount)
{
    const quern_id bare = quern_without_unit(text);
    const enum quern_reading reading = quern_read_value(bare, mark, amount);
    if (reading == QUERN_READ_OK && quern_starts_with(text, "-")) *amount = -fabsf(*amount);
    return reading;
}

enum quern_reading quern_read_flag(quern_id text, bool *set)
{
    *set = quern_place_among(text, "1 1.0 1,0 true yes") != 0;
    if (*set || quern_place_among(text, "0 0.0 0,0 false no")) return QUERN_READ_OK;
    return quern_is_unstated(text) ? QUERN_READ_MISSING : QUERN_READ_BAD;
}

enum quern_reading quern_read_years(quern_id text, struct quern_time_style style, double *years)
{
    const double microseconds_a_year = 365.2425 * 86400e6;
    uint64_t year;
    int64_t time = 0;
    if (text.length == 4 && quern_parse_digits(text, &year)) {
        *years = (double)year;
        return QUERN_READ_OK;
    }
    const enum quern_reading reading = quern_read_time(text, style, &time);
    *years = 1970 + (double)time / microseconds_a_year;
    return reading;
}

double quern_take_year(quern_id *title)
{
    const quern_id text = quern_trim(*title);
    const char *open = quern_ends_with(text, ")") ? memrchr(text.bytes, '(', text.length) : NULL;
    if (!open) return NAN;
    const quern_id inside = quern_between(open + 1, text.bytes + text.length);
    uint64_t year;
    if (inside.length < 5 || !quern_parse_digits((quern_id){inside.bytes, 4}, &year) ||
        quern_is_digit(inside.bytes[4]) || quern_is_letter(inside.bytes[4]) || year < 1000 ||
        year > 2200)
        return NAN;
    *title = quern_between(text.bytes, open);
    return (double)year;
}

bool quern_is_bracketed(quern_id text)
{
    return (quern_starts_with(text, "[") && quern_ends_with(text, "]")) ||
           (quern_starts_with(text, "{") && quern_ends_with(text, "}"));
}

struct quern_label_cursor quern_labels_of(quern_id cell, char separator)
{
    if (separator != ',' || !quern_is_bracketed(cell))
        return (struct quern_label_cursor){cell, separator, false};
    return (struct quern_label_cursor){{cell.bytes + 1, cell.length - 2}, separator, true};
}

/* Takes what precedes the next `stop`, or all if there is none. */
static quern_id take_until(quern_id *text, char stop)
{
    const char *end = stop ? memchr(text->bytes, stop, text->length) : NULL;
    const quern_id taken = end ? quern_between(text->bytes, end) : *text;
    *text = quern_after(*text, taken.length + (end != NULL));
    return taken;
}

bool quern_next_label(struct quern_label_cursor *cursor, quern_id *label)
{
    while ((cursor->rest = quern_trim(cursor->rest)).length) {
        const char first = cursor->rest.bytes[0];
        if (cursor->quoted && (first == '\'' || first == '"')) {
            cursor->rest = quern_after(cursor->rest, 1);
            *label = take_until(&cursor->rest, first);
        } else {
            *label = quern_trim(take_until(&cursor->rest, cursor->separator));
        }
        if (label->length) return true;
    }
    return false;
}
