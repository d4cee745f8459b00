/* The progress bar and the loss curve: one line of a terminal, redrawn in place. */
#include "cli/report.h"
#include "cli/signals.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 24, CURVE_POINTS = 20, CURVE_LEVELS = 8, LONGEST_LABEL = 40 };
static const double seconds_between_frames = 0.1;

typedef struct {
    const char *full, *empty;
    const char *levels[CURVE_LEVELS];
} glyphs;

static const glyphs unicode = {"█", "░", {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
static const glyphs ascii = {"#", "-", {"_", ".", ",", "-", "=", "+", "*", "#"}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool drawn;
    double next_frame; /* 0 before the first call */
    unsigned frames;
    double losses[CURVE_POINTS]; /* the latest ones */
    size_t loss_count;
} bar;

/* Text that stops short of the terminal's edge, as a wrapped line could not be redrawn. */
typedef struct {
    char bytes[512];
    size_t length;
    size_t columns_left;
} line;

static void append(line *text, const char *piece, size_t columns)
{
    size_t length = strlen(piece);
    if (columns > text->columns_left || length > sizeof text->bytes - text->length) {
        text->columns_left = 0;
        return;
    }
    memcpy(text->bytes + text->length, piece, length);
    text->length += length;
    text->columns_left -= columns;
}

static void append_ascii(line *text, const char *piece)
{
    append(text, piece, strlen(piece));
}

static const glyphs *terminal_glyphs(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strstr(locale, "UTF-8") || strstr(locale, "utf8") ? &unicode : &ascii;
    }
    return &ascii;
}

/* 0 if standard error is not a terminal that can redraw a line. */
static size_t terminal_columns(void)
{
    struct winsize size;
    const char *name = getenv("TERM");
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || (name && strcmp(name, "dumb") == 0))
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

static void append_gauge(line *text, const glyphs *style, double fraction)
{
    bool known = fraction >= 0;
    unsigned filled = known ? (unsigned)(fmin(fraction, 1) * BAR_CELLS) : 0;
    for (unsigned cell = 0; cell < BAR_CELLS; cell++) {
        bool is_full = known ? cell < filled : cell == bar.frames % BAR_CELLS;
        append(text, is_full ? style->full : style->empty, 1);
    }
    if (known) append_ascii(text, cli_format(" %3d%%", (int)(fmin(fraction, 1) * 100)).text);
}

static void append_curve(line *text, const glyphs *style)
{
    if (bar.loss_count == 0) return;
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (size_t i = 0; i < bar.loss_count; i++) {
        low = fmin(low, bar.losses[i]);
        high = fmax(high, bar.losses[i]);
    }
    append_ascii(text, cli_format("  loss %.4g ", bar.losses[bar.loss_count - 1]).text);
    for (size_t i = 0; i < bar.loss_count; i++) {
        double height = fmin(fmax((bar.losses[i] - low) / (high - low), 0), 1);
        append(text, style->levels[lround(height * (CURVE_LEVELS - 1))], 1);
    }
}

static void draw(const char *label, double fraction)
{
    size_t columns = terminal_columns();
    if (columns == 0) return;
    const glyphs *style = terminal_glyphs();

    line text = {.columns_left = columns - 1};
    append(&text, "\r", 0);
    append_ascii(&text, cli_format("%.*s ", LONGEST_LABEL, label).text);
    append_gauge(&text, style, fraction);
    append_curve(&text, style);
    append(&text, "\033[K", 0);
    bar.drawn = cli_write(STDERR_FILENO, text.bytes, text.length);
    bar.frames++;
}

void cli_bar(const cli_context *cli, const char *label, double fraction)
{
    if (cli->quiet) return;
    double now = cli_seconds();
    pthread_mutex_lock(&lock);
    if (now >= bar.next_frame) {
        /* Work that is over within one frame shows no bar. */
        if (bar.next_frame > 0) draw(label, fraction);
        bar.next_frame = now + seconds_between_frames;
    }
    pthread_mutex_unlock(&lock);
}

bool cli_show_progress(const quern_progress *progress, void *cli)
{
    double fraction = progress->total ? (double)progress->done / (double)progress->total : -1;
    cli_bar(cli, progress->phase, fraction);
    return !cli_interrupted();
}

void cli_curve_add(double loss)
{
    if (!isfinite(loss)) return;
    pthread_mutex_lock(&lock);
    if (bar.loss_count == CURVE_POINTS)
        memmove(bar.losses, bar.losses + 1, --bar.loss_count * sizeof *bar.losses);
    bar.losses[bar.loss_count++] = loss;
    pthread_mutex_unlock(&lock);
}

void cli_bar_remove(void)
{
    static const char erase[] = "\r\033[K";
    pthread_mutex_lock(&lock);
    if (bar.drawn) {
        (void)cli_write(STDERR_FILENO, erase, sizeof erase - 1);
        bar.drawn = false;
        bar.next_frame = cli_seconds();
    }
    pthread_mutex_unlock(&lock);
}
