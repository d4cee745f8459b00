/* Notes, warnings and errors on standard error. */
#include "cli/report.h"

#include "cli/number.h"
#include "cli/parse.h"
#include "cli/quote.h"
#include "cli/signals.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_MESSAGE = 2048, LONGEST_PREFIX = 32, ESCAPE_LENGTH = 4 };

static const struct cli_parse *running;

void cli_report_for(const struct cli_parse *parse)
{
    running = parse;
}

/* The running command's option that the library calls by these `length` bytes, or NULL. */
static const cli_argument *option_named(const char *name, size_t length)
{
    for (size_t i = 0; running && running->slots && i < running->slot_count; i++) {
        const cli_argument *option = running->slots[i].argument;
        const char *own = option->library_name ? option->library_name : option->name;
        size_t same = 0;
        while (same < length && name[same] == (own[same] == '-' ? '_' : own[same]))
            same++;
        if (same == length && own[same] == '\0' && !running->slots[i].is_operand) return option;
    }
    return NULL;
}

/* The library writes `final_lr` and `solver=sgd`, where users type --final-lr and --solver sgd. */
static void show_flags(char message[LONGEST_MESSAGE])
{
    char *end, rest[LONGEST_MESSAGE];
    for (char *at = message; (at = strchr(at, '`')) && (end = strchr(at + 1, '`')); at++) {
        char *value = at + 1 + strcspn(at + 1, "=`");
        const cli_argument *option = option_named(at + 1, (size_t)(value - at - 1));
        if (!option || (at > message && !strchr(" (", at[-1])))
            continue; /* or it is in a user's text */
        if (*value == '=') *value = ' ';
        (void)snprintf(rest, sizeof rest, "--%s%.*s%s", option->name, (int)(end - value), value,
                       end + 1);
        (void)snprintf(at, LONGEST_MESSAGE - (size_t)(at - message), "%s", rest);
    }
}

/* One write a line, so that lines from several threads or processes do not mix. */
CLI_PRINTF(2, 0) static void print_line(const char *prefix, const char *format, va_list arguments)
{
    char message[LONGEST_MESSAGE];
    char line[LONGEST_PREFIX + ESCAPE_LENGTH * LONGEST_MESSAGE];
    (void)vsnprintf(message, sizeof message, format, arguments);
    show_flags(message);
    char *end = stpcpy(line, prefix);
    end += cli_escape_controls(end, message, strlen(message));
    *end++ = '\n';
    cli_bar_remove();
    (void)cli_write(STDERR_FILENO, line, (size_t)(end - line));
}

void cli_note(const cli_context *cli, const char *format, ...)
{
    if (cli->quiet) return;
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("quern: warning: ", format, arguments);
    va_end(arguments);
}

void cli_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("quern: ", format, arguments);
    va_end(arguments);
}

CLI_PRINTF(3, 0)
static void fill_error(quern_error *err, quern_status status, const char *format, va_list arguments)
{
    if (!err) return;
    /* The arguments may include the old message. */
    quern_error fresh = {.status = status};
    (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    *err = fresh;
}

quern_status cli_fail(quern_error *err, quern_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill_error(err, status, format, arguments);
    va_end(arguments);
    return status;
}

quern_status cli_usage(cli_context *cli, quern_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill_error(err, QUERN_EINVAL, format, arguments);
    va_end(arguments);
    cli->parse->misused = true;
    return QUERN_EINVAL;
}

quern_status cli_idle_option(cli_context *cli, quern_error *err, const char *option,
                             const char *reason, ...)
{
    quern_error why;
    va_list arguments;
    va_start(arguments, reason);
    fill_error(&why, QUERN_EINVAL, reason, arguments);
    va_end(arguments);
    return cli_usage(cli, err, "--%s would do nothing, as %s", option, why.message);
}

quern_status cli_blame_usage(cli_context *cli, quern_status status)
{
    if (status == QUERN_EINVAL) cli->parse->misused = true;
    return status;
}

cli_label cli_format(const char *format, ...)
{
    cli_label label;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

cli_phrase cli_count(uint64_t count)
{
    cli_phrase phrase = {""};
    char digits[CLI_NUMBER_MAX];
    size_t length = cli_format_unsigned(digits, count);
    char *end = phrase.text;
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) *end++ = ',';
        *end++ = digits[i];
    }
    return phrase;
}

cli_phrase cli_bytes(uint64_t bytes)
{
    cli_phrase phrase;
    if (bytes < 1000) {
        (void)snprintf(phrase.text, sizeof phrase.text, "%u byte%s", (unsigned)bytes,
                       bytes == 1 ? "" : "s");
        return phrase;
    }
    const char *unit = "kMGTPE";
    double size = (double)bytes / 1000;
    for (; size >= 999.95; unit++)
        size /= 1000;
    (void)snprintf(phrase.text, sizeof phrase.text, "%.1f %cB", size, *unit);
    return phrase;
}

cli_excerpt cli_show_id(quern_id id)
{
    cli_excerpt shown = {""};
    const size_t length = id.length < CLI_SHOWN_BYTES ? id.length : CLI_SHOWN_BYTES;
    char *end = shown.text + cli_escape_controls(shown.text, id.bytes, length);
    if (length < id.length) memcpy(end, "...", sizeof "...");
    return shown;
}

double cli_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
