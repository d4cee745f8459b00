/* Reporting failures and passing them up. */
#ifndef QUERN_BASE_ERROR_H
#define QUERN_BASE_ERROR_H

#include <quern/core.h>

#define QUERN_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Fills `err` (may be NULL). Numbers are formatted in the C locale. */
void quern_error_set(quern_error *err, quern_status status, const char *format, ...)
    QUERN_PRINTF(3, 4);

/* The same, followed by ": " and the system's words for `errnum`. */
void quern_error_set_errno(quern_error *err, int errnum, const char *format, ...)
    QUERN_PRINTF(3, 4);

/* Puts more context, such as "ratings.csv:8: ", in front of the message in `err`. */
void quern_error_prefix(quern_error *err, const char *format, ...) QUERN_PRINTF(2, 3);

/* Both evaluate to the status. They are macros so that analysers see that it is not QUERN_OK. */
#define QUERN_FAIL(err, status, ...) (quern_error_set(err, status, __VA_ARGS__), (status))
#define QUERN_FAIL_ERRNO(err, errnum, ...)                                                         \
    (quern_error_set_errno(err, errnum, __VA_ARGS__), QUERN_EIO)

/* For a function that holds resources: needs a local `st` and a label `done`. */
#define QUERN_TRY(call)                                                                            \
    do {                                                                                           \
        if ((st = (call)) != QUERN_OK) goto done;                                                  \
    } while (0)

/* For a function that holds none. */
#define QUERN_CHECK(call)                                                                          \
    do {                                                                                           \
        quern_status checked_status = (call);                                                      \
        if (checked_status != QUERN_OK) return checked_status;                                     \
    } while (0)

/* Outside text made safe for a message: control characters escaped, a long tail cut to "...".
 * Use as quern_quote(bytes, length).text within the call that formats the message. */
struct quern_quoted {
    char text[128];
};
struct quern_quoted quern_quote(const char *bytes, size_t length);

/* Calls `progress` (may be NULL), and turns its refusal into QUERN_ECANCELLED. */
quern_status quern_report(quern_progress_fn progress, void *user, const char *phase, uint64_t done,
                          uint64_t total, quern_error *err);

#endif
