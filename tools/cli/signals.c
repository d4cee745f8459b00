/* Signals, and reads and writes that give way to them. */
#include "cli/signals.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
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

/* Its arrival is enough to end a write that began to block just after the signal to stop. */
static void on_alarm(int number)
{
    (void)number;
}

/* Asking again ends the process at once, but only after a while: timeout(1) sends two together. */
static void on_stop(int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long milliseconds = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    long long first = 0;
    handle(SIGALRM, on_alarm);
    alarm(1);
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
    for (const char *at = bytes, *end = at + size; at < end;) {
        /* No signal is left to wake us after Ctrl-C, but a pipe that is ready takes PIPE_BUF bytes.
         */
        const bool stopping = cli_interrupted();
        if (stopping && !becomes_ready(fd, POLLOUT)) {
            errno = ECANCELED;
            return false;
        }
        ssize_t written =
            write(fd, at, stopping && end - at > PIPE_BUF ? PIPE_BUF : (size_t)(end - at));
        if (written >= 0)
            at += written;
        else if (errno == EAGAIN)
            (void)becomes_ready(fd, POLLOUT);
        else if (errno != EINTR)
            return false;
    }
    return true;
}
