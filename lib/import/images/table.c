/* Finding a table's separator and header, and reading its rows of numbers. */
#include "import/images/table.h"

#include "import/text/number.h"

#include <quern/images.h>
#include <string.h>

enum { MOST_TITLE_LINES = 20, MOST_NUMBER_BYTES = 128, BYTE_VALUES = 256 };

/* What is left of a line. */
struct fields {
    const char *at, *end;
    char separator;
};

static struct fields fields_of(const struct quern_table *table, quern_id line)
{
    return (struct fields){line.bytes, line.bytes + line.length, table->separator};
}

static bool is_padding(const struct fields *fields, char c)
{
    return c == ' ' || (c == '\t' && fields->separator != '\t');
}

static bool is_separator(const struct fields *fields, char c)
{
    return c == fields->separator || (fields->separator == ' ' && c == '\t');
}

/* The next field without its padding and quotes. A separator at the line's end starts none. */
static bool next_field(struct fields *fields, quern_id *field)
{
    const char *at = fields->at;
    bool quoted = false;

    while (at < fields->end && is_padding(fields, *at))
        at++;
    if (at == fields->end) return false;
    const char *start = at;
    for (; at < fields->end && (quoted || !is_separator(fields, *at)); at++)
        quoted ^= *at == '"';
    fields->at = at + (at < fields->end);
    while (at > start && is_padding(fields, at[-1]))
        at--;
    if (at - start >= 2 && *start == '"' && at[-1] == '"') start++, at--;
    *field = (quern_id){start, (size_t)(at - start)};
    return true;
}

/* Semicolons and tabs go with decimal commas. "1,234" may be a thousand, so it is refused. */
static bool parse_decimal_comma(quern_id field, double *number)
{
    char text[MOST_NUMBER_BYTES];
    const char *comma = memchr(field.bytes, ',', field.length);

    if (!comma || field.length > sizeof text) return false;
    size_t whole = (size_t)(comma - field.bytes), sign = field.bytes[0] == '-';
    if (field.length - whole == 4 && whole - sign - 1 < 3 && field.bytes[sign] != '0') return false;
    memcpy(text, field.bytes, field.length);
    text[whole] = '.';
    return quern_parse_number(text, field.length, number);
}

static bool parse(const struct quern_table *table, quern_id field, double *number)
{
    return quern_parse_number(field.bytes, field.length, number) ||
           (table->separator != ' ' && parse_decimal_comma(field, number));
}

static char separator_of(quern_id line)
{
    static const char candidates[] = "\t;|,";
    size_t best = sizeof candidates - 1;
    bool quoted = false, spaced = false;

    for (size_t i = 0; i < line.length; i++) {
        const char *at = line.bytes + i, *found = memchr(candidates, *at, best);
        quoted ^= *at == '"';
        if (found && !quoted) best = (size_t)(found - candidates);
        spaced |= *at == ' ' && i > 0 && i + 1 < line.length && quern_is_digit(at[-1]) &&
                  quern_is_digit(at[1]);
    }
    if (!candidates[best] || (candidates[best] == '\t' && spaced)) return ' ';
    return candidates[best];
}

/* A header has names, or numbers its columns as pandas does. A row with one bad value must not
 * pass for one, so any numbers have to count up from 0 or 1. */
static bool is_header(const struct quern_table *table, quern_id line)
{
    struct fields fields = fields_of(table, line);
    size_t names = 0, numbers = 0;
    double number, expected = 0;
    quern_id field;

    for (bool name_last = false; next_field(&fields, &field);) {
        if (!parse(table, field, &number)) {
            names++;
            name_last = numbers > 0;
            continue;
        }
        if (numbers++ == 0 && number == 1) expected = 1;
        if (name_last || number != expected++) return false;
    }
    return names ? numbers != 1 : numbers > BYTE_VALUES + 1;
}

static bool names_rows(quern_id name)
{
    return !name.length || quern_place_among(name, "id index imageid") ||
           quern_is_word(name, "unnamed: 0");
}

/* Returns how many columns it names. */
static size_t read_header(struct quern_table *table, quern_id line)
{
    struct fields fields = fields_of(table, line);
    size_t columns = 0;
    quern_id field;

    table->header = true;
    table->row_names = table->pixels_first = false;
    table->label_column = 0;
    for (bool first = true; next_field(&fields, &field); first = false) {
        if (first && names_rows(field)) {
            table->row_names = true;
            continue;
        }
        if (++columns == 1) table->pixels_first = quern_starts_with(field, "pix");
        if (!table->label_column && quern_place_among(field, "label labels class target y digit"))
            table->label_column = columns;
    }
    return columns;
}

static size_t count_fields(const struct quern_table *table, quern_id line)
{
    struct fields fields = fields_of(table, line);
    size_t count = 0;
    quern_id field;
    while (next_field(&fields, &field))
        count++;
    return count;
}

/* Most pixels are up to three bare digits and a separator. Takes nothing if this one is not.
 * It needs 7 ns of CPU a pixel, against 36 for strtod(). */
static bool take_small_integer(struct fields *fields, double *number)
{
    const char *at = fields->at;
    int value = 0;

    if (fields->end - at < 4 || !quern_is_digit(*at)) return false;
    for (; at < fields->at + 3 && quern_is_digit(*at); at++)
        value = 10 * value + (*at - '0');
    if (*at != fields->separator) return false;
    fields->at = at + 1;
    *number = value;
    return true;
}

static quern_status read_row(struct quern_table *table, quern_id line, quern_error *err)
{
    struct fields fields = fields_of(table, line);
    size_t column = 0;
    quern_id field;

    table->feed->since_row = 0;
    if (table->row_names) next_field(&fields, &field);
    for (; column < table->columns; column++) {
        if (take_small_integer(&fields, &table->values[column])) continue;
        if (!next_field(&fields, &field)) break;
        if (!parse(table, field, &table->values[column]))
            return QUERN_BAD_LINE(table->feed, err,
                                  "column %zu is '%s', which is not a plain finite number; labels "
                                  "and pixels must all be numbers",
                                  column + 1 + table->row_names,
                                  quern_quote(field.bytes, field.length).text);
    }
    if (column == table->columns && !next_field(&fields, &field)) return QUERN_OK;
    return QUERN_BAD_LINE(table->feed, err,
                          "the line has %zu columns, but the first has %zu; mend or remove it",
                          count_fields(table, line), table->columns + table->row_names);
}

/* Passes comments, and the rows of bare separators that spreadsheets leave. */
static quern_status next_line(struct quern_table *table, quern_id *line, quern_error *err)
{
    for (;;) {
        QUERN_CHECK(quern_feed_line(table->feed, line, err));
        table->ended = line->length == 0;
        if (table->ended) return QUERN_OK;
        for (size_t i = 0; i < line->length && line->bytes[0] != '#'; i++)
            if (!line->bytes[i] || !strchr(",;|\" \t", line->bytes[i])) return QUERN_OK;
    }
}

quern_status quern_table_begin(struct quern_table *table, quern_error *err)
{
    char header_separator = 0;
    quern_id line;

    for (int titles = 0;; titles++) {
        QUERN_CHECK(next_line(table, &line, err));
        if (table->ended) return QUERN_OK;
        table->separator = separator_of(line);
        if (titles == MOST_TITLE_LINES || !is_header(table, line)) break;
        table->columns = read_header(table, line);
        header_separator = table->separator;
    }
    size_t found = count_fields(table, line), named = table->columns + table->row_names;
    /* What stands above the rows and is quite unlike them is a title, or Excel's "sep=;". */
    if (named != found && (header_separator != table->separator || named < found / 2)) {
        *table = (struct quern_table){.feed = table->feed, .separator = table->separator};
        table->columns = found;
    }
    if (table->columns == 0 || table->columns > 2 * QUERN_IMAGE_MAX_VALUES)
        return QUERN_BAD_LINE(table->feed, err, "no image has %zu columns", table->columns);
    QUERN_CHECK(QUERN_NEW(table->values, table->columns, err));
    return read_row(table, line, err);
}

quern_status quern_table_next(struct quern_table *table, quern_error *err)
{
    quern_id line;
    QUERN_CHECK(next_line(table, &line, err));
    return table->ended ? QUERN_OK : read_row(table, line, err);
}
