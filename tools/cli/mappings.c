/* Remembers the last few inputs that were mapped, and blames the one that has changed. */
#include "cli/mappings.h"

#include "cli/quote.h"
#include "cli/report.h"
#include "cli/signals.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_WATCHED = 64 }; /* a command holds a few, and one for each --exclude */

#define ADVICE "; replace files with mv, not in place"

/* By descriptor, since a path may be given to a new file without harm. */
static struct watched {
    int fd;
    struct stat before;
    char name[PATH_MAX]; /* empty if the entry is unused */
} watched[MOST_WATCHED];
static size_t next_watched;
static struct sigaction inherited_segv;

void cli_watch_mapping(const char *path, const char *name)
{
    struct watched *entry = &watched[next_watched++ % MOST_WATCHED];
    if (entry->name[0] != '\0') close(entry->fd);
    entry->name[0] = '\0';
    entry->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (entry->fd < 0) return;
    (void)fstat(entry->fd, &entry->before);
    entry->name[cli_escape_controls(entry->name, name, strnlen(name, PATH_MAX / 4 - 1))] = '\0';
}

/* The name of an input that has changed, or NULL. Safe in a signal handler. */
static const char *changed_input(const char **how)
{
    for (const struct watched *entry = watched; entry < watched + MOST_WATCHED; entry++) {
        struct stat now;
        if (entry->name[0] == '\0' || fstat(entry->fd, &now) != 0) continue;
        *how = now.st_size < entry->before.st_size ? " was truncated while in use" ADVICE
                                                   : " was rewritten while in use" ADVICE;
        if (now.st_size != entry->before.st_size ||
            now.st_mtim.tv_sec != entry->before.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != entry->before.st_mtim.tv_nsec)
            return entry->name;
    }
    return NULL;
}

static void say(const char *text)
{
    (void)cli_write(STDERR_FILENO, text, strlen(text));
}

/* The faulting access cannot be resumed. Outputs are still under their temporary names. */
static void on_fault(int number)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    const char *how = NULL;
    const char *name = changed_input(&how);
    if (!name && number == SIGSEGV) { /* a bug of ours: let it strike again, unhandled */
        sigaction(SIGSEGV, &inherited_segv, NULL);
        return;
    }
    while (atomic_flag_test_and_set(&reported))
        pause();
    say(isatty(STDERR_FILENO) ? "\nquern: " : "quern: ");
    say(name ? name : "an input file");
    say(name ? how : " cannot be read any more: its disk or its mount has failed");
    say("\n");
    _exit(EXIT_FAILURE);
}

void cli_mappings_install(void)
{
    struct sigaction action = {.sa_handler = on_fault};
    sigfillset(&action.sa_mask);
    sigaction(SIGBUS, &action, NULL);
    sigaction(SIGSEGV, &action, &inherited_segv);
}

quern_status cli_check_mappings(quern_status status, quern_error *err)
{
    const char *how = NULL;
    const char *name = changed_input(&how);
    if (!name || status == QUERN_ECANCELLED) return status;
    return cli_fail(err, QUERN_ECORRUPT, "%s%s%s", name, how,
                    status == QUERN_OK ? ", and do not trust this run's results" : "");
}
