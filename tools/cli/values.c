/* Turns the text of one argument into a checked value in its field. */
#include "cli/flow.h"
#include "cli/parse.h"
#include "cli/report.h"
#include "cli/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    double real;
    uint64_t bits; /* an integer exactly, in two's complement */
} number;

static bool is_numeric(cli_type type)
{
    return type == CLI_INTEGER || type == CLI_SIZE || type == CLI_REAL;
}

static bool starts_as_decimal(const char *text)
{
    text += *text == '-' || *text == '+';
    return (isdigit((unsigned char)*text) || *text == '.') && !strpbrk(text, "xX");
}

static bool read_integer(const char *text, number *value)
{
    char *end = NULL;
    errno = 0;
    if (*text == '-') {
        long long negative = strtoll(text, &end, 10);
        *value = (number){(double)negative, (uint64_t)negative};
    } else {
        value->bits = strtoull(text, &end, 10);
        value->real = (double)value->bits;
    }
    if (errno == ERANGE) value->real *= HUGE_VAL;
    return *end == '\0';
}

static bool read_real(const char *text, number *value)
{
    char *end = NULL;
    value->real = strtod(text, &end);
    return *end == '\0';
}

static bool read_size(const char *text, number *value)
{
    static const char units[] = "kmgt";
    char *end = NULL;
    double size = strtod(text, &end);
    if (end == text) return false;
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    value->real = size < 0x1p63 ? floor(size) : HUGE_VAL;
    value->bits = size >= 0 && size < 0x1p63 ? (uint64_t)size : 0;
    return *end == '\0' || strcasecmp(end, "B") == 0;
}

static double upper_limit(const cli_argument *argument)
{
    size_t width = argument->many ? sizeof(double) : argument->width;
    if (argument->max != 0) return argument->max;
    if (argument->type == CLI_REAL) return width == sizeof(float) ? (double)FLT_MAX : DBL_MAX;
    /* A narrow field may be signed even if it takes no negative value. */
    if (width < sizeof(uint64_t)) return ldexp(1, 8 * (int)width - 1) - 1;
    return argument->min < 0 ? nextafter(0x1p63, 0) : 0x1p64;
}

static quern_status check_range(cli_context *cli, const cli_slot *slot, const char *text,
                                double value, quern_error *err)
{
    const cli_argument *argument = slot->argument;
    double max = upper_limit(argument);
    /* Judge the value that will be stored: 1e-60 is 0 as a float. */
    if (argument->type == CLI_REAL && argument->width == sizeof(float) && fabs(value) <= max &&
        (float)value == 0)
        value = 0;
    if (value < argument->min || (argument->above_min && value == argument->min))
        return cli_usage(cli, err, "%s must be %s %.15g, not %s", cli_slot_label(slot).text,
                         argument->above_min ? "above" : "at least", argument->min, text);
    if (value > max || (argument->below_max && value == max))
        return cli_usage(cli, err, "%s must be %s %.15g, not %s", cli_slot_label(slot).text,
                         argument->below_max ? "below" : "at most", max, text);
    return QUERN_OK;
}

static quern_status read_number(cli_context *cli, const cli_slot *slot, const char *text,
                                number *value, quern_error *err)
{
    cli_type type = slot->argument->type;
    bool (*read)(const char *, number *) = read_real;
    const char *wanted = "a number";
    if (type == CLI_INTEGER) {
        read = read_integer;
        wanted = "a whole number";
    } else if (type == CLI_SIZE) {
        read = read_size;
        wanted = "a size such as 500M or 2G";
    }
    if (!starts_as_decimal(text) || !read(text, value))
        return cli_usage(cli, err, "%s takes %s, not '%s'", cli_slot_label(slot).text, wanted,
                         text);
    return check_range(cli, slot, text, value->real, err);
}

static quern_status read_choice(cli_context *cli, const cli_slot *slot, const char *text,
                                number *value, quern_error *err)
{
    cli_guess guess = {.typed = text};
    for (const cli_choice *choice = slot->argument->choices; choice->name; choice++) {
        if (strcmp(choice->name, text) == 0) {
            *value = (number){choice->value, (uint64_t)choice->value};
            return QUERN_OK;
        }
        cli_guess_consider(&guess, choice->name);
    }
    return cli_usage(cli, err, "%s takes one of %s, not '%s'%s", cli_slot_label(slot).text,
                     cli_placeholder(slot->argument).text, text, cli_guess_hint(&guess, ""));
}

static quern_status check_path(cli_context *cli, const cli_slot *slot, const char *text,
                               quern_error *err)
{
    if (*text == '\0')
        return cli_usage(cli, err, "%s needs a name, and was given an empty one",
                         cli_slot_label(slot).text);
    if (slot->argument->type == CLI_OUTPUT && strcmp(text, "-") == 0)
        return cli_usage(cli, err, "%s needs a file's name; '-' means standard input",
                         cli_slot_label(slot).text);
    return QUERN_OK;
}

static quern_status read_value(cli_context *cli, const cli_slot *slot, const char *text,
                               number *value, quern_error *err)
{
    const cli_type type = slot->argument->type;
    if (is_numeric(type)) return read_number(cli, slot, text, value, err);
    if (type == CLI_CHOICE) return read_choice(cli, slot, text, value, err);
    if (type >= CLI_INPUT) return check_path(cli, slot, text, err);
    value->bits = type == CLI_FLAG;
    return QUERN_OK;
}

static void store(const cli_slot *slot, const char *text, number value)
{
    const cli_argument *argument = slot->argument;
    if (argument->many)
        *(cli_list *)slot->field = slot->given;
    else if (argument->type >= CLI_TEXT)
        *(const char **)slot->field = text;
    else if (argument->type != CLI_REAL)
        memcpy(slot->field, &value.bits, argument->width); /* quern is little-endian only */
    else if (argument->width == sizeof(float))
        *(float *)slot->field = (float)value.real;
    else
        *(double *)slot->field = value.real;
}

/* The arrays double whenever the count reaches a power of two. */
static bool make_room(cli_list *list)
{
    if (list->count & (list->count - 1)) return true;
    size_t capacity = list->count ? 2 * list->count : 1;
    const char **texts = realloc(list->texts, capacity * sizeof *texts);
    if (!texts) return false;
    list->texts = texts;
    double *numbers = realloc(list->numbers, capacity * sizeof *numbers);
    if (!numbers) return false;
    list->numbers = numbers;
    return true;
}

static quern_status assign_one(cli_context *cli, cli_slot *slot, const char *start, size_t length,
                               quern_error *err)
{
    cli_list *given = &slot->given;
    if (!slot->argument->many && given->count) {
        char *earlier = (char *)given->texts[--given->count];
        if (slot->argument->type >= CLI_INPUT && strcmp(earlier, start) != 0)
            cli_warn("%s takes one name, so %s is used and %s is not", cli_slot_label(slot).text,
                     start, earlier);
        free(earlier);
    }
    char *text = make_room(given) ? strndup(start, length) : NULL;
    if (!text) return cli_out_of_memory(err);
    given->texts[given->count++] = text;

    number value = {0, 0};
    CLI_CHECK(read_value(cli, slot, text, &value, err));
    given->numbers[given->count - 1] = value.real;
    store(slot, text, value);
    return QUERN_OK;
}

quern_status cli_slot_assign(cli_context *cli, cli_slot *slot, const char *text, quern_error *err)
{
    bool is_list = slot->argument->many && is_numeric(slot->argument->type);
    if (!text) text = "";
    for (;;) {
        size_t length = strcspn(text, is_list ? "," : "");
        quern_status status = assign_one(cli, slot, text, length, err);
        if (status != QUERN_OK || text[length] == '\0') return status;
        text += length + 1;
    }
}
