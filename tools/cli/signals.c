/* Signals, and reads and writes that give way to them. */
#include "cli/signals.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 100, PATIENCE_MILLISECONDS = 1000 };

static atomic_int stop_signal;
static atomic_llong stop_milliseconds;
static atomic_bool pipe_closed;

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void end_by(int number)
{
    handle(number, SIG_DFL);
    (void)raise(number);
}

/* Asking again ends the process at once, but only after a while: timeout(1) sends two together. */
static void on_stop(int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long milliseconds = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    long long first = 0;
    if (atomic_compare_exchange_strong(&stop_milliseconds, &first, milliseconds))
        stop_signal = number;
    else if (milliseconds - first > PATIENCE_MILLISECONDS)
        end_by(number);
}

/* Not a request to stop: losing standard error is no reason to abandon a model. */
static void on_closed_pipe(int number)
{
    (void)number;
    pipe_closed = true;
}

void cli_signals_install(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++) {
        struct sigaction inherited;
        if (sigaction(stops[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            handle(stops[i], on_stop);
    }
    handle(SIGPIPE, on_closed_pipe);
    handle(SIGXFSZ, SIG_IGN); /* the write fails instead, as on a full disk */
}

void cli_signals_reraise(void)
{
    if (stop_signal) end_by(stop_signal);
}

void cli_end_if_pipe_closed(void)
{
    if (pipe_closed) end_by(SIGPIPE);
}

bool cli_interrupted(void)
{
    return atomic_load_explicit(&stop_signal, memory_order_relaxed) != 0;
}

static bool becomes_ready(int fd, short events)
{
    struct pollfd request = {.fd = fd, .events = events};
    return poll(&request, 1, POLL_MILLISECONDS) > 0;
}

ssize_t cli_read(int fd, void *buffer, size_t size)
{
    while (!cli_interrupted()) {
        if (!becomes_ready(fd, POLLIN)) continue;
        ssize_t got = read(fd, buffer, size);
        if (got >= 0 || (errno != EINTR && errno != EAGAIN)) return got;
    }
    errno = ECANCELED;
    return -1;
}

bool cli_write(int fd, const void *bytes, size_t size)
{
    /* A signal wakes only one thread, which may be another, so no write may block. A pipe that is
     * ready takes PIPE_BUF bytes. */
    struct stat about;
    const bool may_block = fstat(fd, &about) == 0 && !S_ISREG(about.st_mode);
    const char *at = bytes;
    while (size > 0) {
        const bool stopping = cli_interrupted();
        if (may_block && !becomes_ready(fd, POLLOUT)) {
            if (!stopping) continue;
            errno = ECANCELED;
            return false;
        }
        ssize_t written = write(fd, at, may_block && size > PIPE_BUF ? PIPE_BUF : size);
        if (written >= 0) {
            at += written;
            size -= (size_t)written;
        } else if (errno != EINTR && errno != EAGAIN) {
            return false;
        }
    }
    return true;
}
