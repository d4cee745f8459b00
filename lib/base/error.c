#include "base/error.h"

#include "base/c_locale.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = sizeof((quern_error *)0)->message };

static bool is_control(unsigned char byte)
{
    return byte < ' ' || byte == 0x7f;
}

/* Formats one line, followed by the system's words for `errnum` unless that is 0. */
QUERN_PRINTF(3, 0)
static size_t format_line(char *line, int errnum, const char *format, va_list arguments)
{
    locale_t callers = quern_locale_enter();
    if (vsnprintf(line, MESSAGE_BYTES, format, arguments) < 0) line[0] = '\0';
    size_t length = strlen(line);
    if (errnum != 0 && callers)
        (void)snprintf(line + length, MESSAGE_BYTES - length, ": %s",
                       strerror_l(errnum, uselocale((locale_t)0)));
    quern_locale_leave(callers);
    for (length = 0; line[length] != '\0'; length++)
        if (is_control((unsigned char)line[length])) line[length] = '?';
    return length;
}

/* Each of these formats aside first, since an argument may be the old message. */

QUERN_PRINTF(4, 0)
static void fill(quern_error *err, quern_status status, int errnum, const char *format,
                 va_list arguments)
{
    if (!err) return;
    char line[MESSAGE_BYTES];
    size_t length = format_line(line, errnum, format, arguments);
    memcpy(err->message, line, length + 1);
    err->status = status;
}

void quern_error_set(quern_error *err, quern_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(err, status, 0, format, arguments);
    va_end(arguments);
}

void quern_error_set_errno(quern_error *err, int errnum, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(err, QUERN_EIO, errnum, format, arguments);
    va_end(arguments);
}

void quern_error_prefix(quern_error *err, const char *format, ...)
{
    if (!err) return;
    char line[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    size_t length = format_line(line, 0, format, arguments);
    va_end(arguments);
    size_t kept = strnlen(err->message, MESSAGE_BYTES - 1 - length);
    memmove(err->message + length, err->message, kept);
    memcpy(err->message, line, length);
    err->message[length + kept] = '\0';
}

static size_t write_escape(char *to, unsigned char byte)
{
    const char *named = byte == '\t' ? "t" : byte == '\n' ? "n" : byte == '\r' ? "r" : NULL;
    return (size_t)(named ? snprintf(to, 3, "\\%s", named) : snprintf(to, 5, "\\x%02x", byte));
}

struct quern_quoted quern_quote(const char *bytes, size_t length)
{
    /* Past the cut there is room for one escape, the rest of a UTF-8 character, and the dots. */
    enum { CUT = 100, LAST = 116 };
    struct quern_quoted quoted = {{0}};
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        bool continues_character = (byte & 0xc0) == 0x80;
        if (used >= (continues_character ? LAST : CUT)) {
            memset(quoted.text + used, '.', 3);
            break;
        }
        if (is_control(byte))
            used += write_escape(quoted.text + used, byte);
        else
            quoted.text[used++] = (char)byte;
    }
    return quoted;
}

quern_status quern_report(quern_progress_fn progress, void *user, const char *phase, uint64_t done,
                          uint64_t total, quern_error *err)
{
    if (!progress || progress(&(quern_progress){phase, done, total}, user)) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_ECANCELLED, "cancelled while %s", phase);
}
