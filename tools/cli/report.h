/* What a command says on standard error: notes, errors, a progress bar and a loss curve. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "cli/command.h"

#define CLI_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* One line each, without its newline; control characters are escaped. --quiet drops notes, and
 * keeps warnings. */
void cli_note(const cli_context *cli, const char *format, ...) CLI_PRINTF(2, 3);
void cli_warn(const char *format, ...) CLI_PRINTF(1, 2);
/* The framework's last word on a failed run. */
void cli_error(const char *format, ...) CLI_PRINTF(1, 2);

/* Where those lines name an option as the library does, they show the flag of this command (may be
 * NULL). The framework calls it. */
void cli_report_for(const struct cli_parse *parse);

/* Fills `err` and returns `status`. */
quern_status cli_fail(quern_error *err, quern_status status, const char *format, ...)
    CLI_PRINTF(3, 4);
/* The same for options that do not go together: the command will exit with 2. */
quern_status cli_usage(cli_context *cli, quern_error *err, const char *format, ...)
    CLI_PRINTF(3, 4);

/* Wrong usage, as "--OPTION would do nothing, as REASON". */
quern_status cli_idle_option(cli_context *cli, quern_error *err, const char *option,
                             const char *reason, ...) CLI_PRINTF(4, 5);

/* Passes on the status of a library call whose options all came from the command line, so that
 * QUERN_EINVAL is wrong usage. */
quern_status cli_blame_usage(cli_context *cli, quern_status status);

static inline quern_status cli_out_of_memory(quern_error *err)
{
    cli_fail(err, QUERN_ENOMEM, "out of memory");
    return QUERN_ENOMEM;
}

/* Draws a bar, on a terminal only and a few times a second; `fraction` is negative if unknown.
 * The next note, or the end of the command, removes it. */
void cli_bar(const cli_context *cli, const char *label, double fraction);
void cli_bar_remove(void);
/* A quern_progress_fn whose user is the cli_context: draws the bar, and cancels after Ctrl-C. */
bool cli_show_progress(const quern_progress *progress, void *cli);
/* Adds a point to the small curve that is drawn beside the bar. */
void cli_curve_add(double loss);

/* Text to use within one expression: cli_note(cli, "%s ratings", cli_count(n).text). */
typedef struct {
    char text[32];
} cli_phrase;
cli_phrase cli_count(uint64_t count); /* 9,000,723 */
cli_phrase cli_bytes(uint64_t bytes); /* 23.4 MB */

/* The same for a name or a short line, as printf() would write it. */
typedef struct {
    char text[128];
} cli_label;
cli_label cli_format(const char *format, ...) CLI_PRINTF(1, 2);

/* An id for a message: the start of a long one, with control characters escaped. */
enum { CLI_SHOWN_BYTES = 80 };
typedef struct {
    char text[4 * CLI_SHOWN_BYTES + 4];
} cli_excerpt;
cli_excerpt cli_show_id(quern_id id);

/* Seconds on a clock that never goes back. */
double cli_seconds(void);

#endif
