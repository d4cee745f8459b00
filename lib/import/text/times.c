/* Reads times: counts since 1970, and dates in figures or with the month's English name.
 * Counts and plain ISO dates are read by hand: such a date takes 31 ns of CPU, against 102 for
 * strptime() and timegm(). Other clocks, zones and names go to strptime(). */
#include "import/text/times.h"

#include "base/c_locale.h"
#include "base/error.h"
#include "import/ascii.h"

#include <stdlib.h>
#include <time.h>

static const int64_t second = 1000000;

/* What has been read of a date. */
struct stamp {
    long numbers[3]; /* year, month and day, in the order written */
    size_t figures[3], count;
    int named_month;
    char joiner;   /* what follows the first number */
    int64_t clock; /* since midnight */
    int64_t zone;  /* ahead of UTC */
    bool has_clock, has_zone;
};

/* ---- Counts ---- */

/* The size of a count tells its unit: 10^11 is the year 5138 in seconds, and 1973 in milliseconds.
 */
static enum quern_reading read_count(struct quern_scientific number, int64_t *time)
{
    int64_t figures = number.exponent; /* before the point */
    for (uint64_t rest = number.digits; rest; rest /= 10)
        figures++;
    *time = 0;
    if (!number.digits) return QUERN_READ_OK;
    if (figures > 19) return QUERN_READ_TOO_LARGE;
    int64_t shift = number.exponent + (figures <= 11 ? 6 : figures <= 14 ? 3 : 0);
    if (figures > 17) shift -= 3;
    for (; shift > 0; shift--)
        number.digits *= 10;
    for (; shift < 0 && number.digits; shift++)
        number.digits /= 10;
    *time = number.negative ? -(int64_t)number.digits : (int64_t)number.digits;
    return QUERN_READ_OK;
}

/* ---- The calendar ---- */

static bool midnight_of(int64_t year, int64_t month, int64_t day, int64_t *time)
{
    static const int before[13] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const int64_t days_before_1970 = 719162;
    if (year < 1 || month < 1 || month > 12 || day < 1) return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > before[month] - before[month - 1] + (leap && month == 2)) return false;
    int64_t past = year - 1;
    int64_t days = past * 365 + past / 4 - past / 100 + past / 400 + before[month - 1] +
                   (leap && month > 2) + day - 1;
    *time = (days - days_before_1970) * 86400 * second;
    return true;
}

static bool clock_of(int64_t hours, int64_t minutes, int64_t seconds, int64_t *clock)
{
    *clock = ((hours * 60 + minutes) * 60 + seconds) * second;
    if (hours == 24) return minutes == 0 && seconds == 0;
    return hours < 24 && minutes < 60 && seconds <= 60;
}

/* The number in `length` digits at `at`, or -1. */
static int64_t digits_at(quern_id text, size_t at, size_t length)
{
    uint64_t number;
    return quern_parse_digits((quern_id){text.bytes + at, length}, &number) ? (int64_t)number : -1;
}

/* Reads 20240131 or 20240131235959, in the years that data has. */
static bool read_compact(quern_id text, int64_t *time)
{
    int64_t date = text.length == 8 || text.length == 14 ? digits_at(text, 0, text.length) : 0,
            clock = 0;
    if (text.length == 14 && date > 0) {
        if (!clock_of(date / 10000 % 100, date / 100 % 100, date % 100, &clock)) return false;
        date /= 1000000;
    }
    if (date < 19000101 || date > 21001231) return false;
    if (!midnight_of(date / 10000, date / 100 % 100, date % 100, time)) return false;
    *time += clock;
    return true;
}

bool quern_is_compact_date(quern_id text)
{
    int64_t time;
    return read_compact(text, &time);
}

/* ---- Other dates. Each function takes one piece, and returns what follows it or NULL. ---- */

/* The run of figures at the start picks the format: 9:30, 09:30:15, 0930 or 093015. */
static const char *take_clock(const char *at, struct stamp *stamp)
{
    static const char *const formats[] = {NULL, "%H", "%H", NULL, "%H%M", NULL, "%H%M%S"};
    const size_t figures = strspn(at, "0123456789");
    struct tm parts = {0};
    if (stamp->has_clock || figures > 6 || !formats[figures]) return NULL;
    if (at[0] == '2' && at[1] == '4') { /* the end of a day, which ISO 8601 has and %H does not */
        parts.tm_hour = 24;
        at = strptime(at + 2, formats[figures] + 2, &parts);
    } else {
        at = strptime(at, formats[figures], &parts);
    }
    const bool colons = figures <= 2;
    if (at && colons && *at == ':') at = strptime(at, ":%M", &parts);
    const bool seconds = at && (colons ? *at == ':' : figures == 6);
    if (seconds && colons) at = strptime(at, ":%S", &parts);
    stamp->has_clock = clock_of(parts.tm_hour, parts.tm_min, parts.tm_sec, &stamp->clock);
    if (!at || quern_is_digit(*at) || !stamp->has_clock) return NULL;
    if (seconds && (*at == '.' || *at == ',') && quern_is_digit(at[1]))
        for (int64_t unit = second / 10; quern_is_digit(*++at); unit /= 10)
            stamp->clock += unit * (*at - '0');
    return at;
}

/* +1, +01, +0100 or +01:00. */
static const char *take_zone(const char *at, struct stamp *stamp)
{
    struct stamp zone = {0};
    const char *end = quern_is_digit(at[1]) && !stamp->has_zone ? take_clock(at + 1, &zone) : NULL;
    stamp->zone = *at == '-' ? -zone.clock : zone.clock;
    stamp->has_zone = true;
    return end;
}

static const char *take_number(const char *at, struct stamp *stamp)
{
    char *end;
    const long number = strtol(at, &end, 10);
    const size_t figures = (size_t)(end - at);
    if (*end == ':' || (stamp->count == 3 && at[-1] == 'T')) return take_clock(at, stamp);
    if (!stamp->count && figures == 8) {
        memcpy(stamp->numbers, (long[]){number / 10000, number / 100 % 100, number % 100},
               sizeof stamp->numbers);
        stamp->figures[0] = 4;
        stamp->count = 3;
        return end;
    }
    if (stamp->count == 3 || figures > 4 || figures == 3) return NULL;
    if (!stamp->count) stamp->joiner = *end;
    stamp->numbers[stamp->count] = number;
    stamp->figures[stamp->count++] = figures;
    return end;
}

static const char *take_word(const char *at, struct stamp *stamp)
{
    const int64_t noon = second * 3600 * 12;
    const char *end = at;
    struct tm parts = {0};
    while (quern_is_letter(*end))
        end++;
    const quern_id word = quern_between(at, end);
    if (quern_place_among(word, "t z utc gmt")) return end;
    if (quern_place_among(word, "am pm")) {
        if (!stamp->has_clock || stamp->clock >= noon + second * 3600) return NULL;
        stamp->clock = stamp->clock % noon + (quern_is_word(word, "pm") ? noon : 0);
        return end;
    }
    if (stamp->named_month || strptime(at, "%b", &parts) != end)
        return strptime(at, "%a", &parts) == end ? end : NULL;
    stamp->named_month = parts.tm_mon + 1;
    return end;
}

static bool scan(quern_id text, struct stamp *stamp)
{
    char copy[128];
    const char *at = copy;
    *stamp = (struct stamp){0};
    if (!text.length || text.length >= sizeof copy) return false;
    *(char *)mempcpy(copy, text.bytes, text.length) = '\0';
    locale_t callers = quern_locale_enter();
    while (at && *at) {
        if (quern_is_digit(*at))
            at = take_number(at, stamp);
        else if (quern_is_letter(*at))
            at = take_word(at, stamp);
        else if (stamp->has_clock && (*at == '+' || *at == '-'))
            at = take_zone(at, stamp);
        else
            at = strchr(" -/.,", *at) ? at + 1 : NULL;
    }
    quern_locale_leave(callers);
    return at == copy + text.length && stamp->count == (stamp->named_month ? 2U : 3U);
}

/* ---- Which number is which ---- */

static bool is_year_first(const struct stamp *stamp)
{
    return stamp->figures[0] == 4;
}

static quern_date_order order_of(const struct stamp *stamp)
{
    if (stamp->named_month || is_year_first(stamp)) return QUERN_DATES_AUTO;
    if (stamp->numbers[0] > 12) return QUERN_DATES_DAY_FIRST;
    if (stamp->numbers[1] > 12) return QUERN_DATES_MONTH_FIRST;
    return stamp->joiner == '.' ? QUERN_DATES_DAY_FIRST : QUERN_DATES_AUTO;
}

quern_date_order quern_order_shown(quern_id text)
{
    struct stamp stamp;
    return scan(quern_trim(text), &stamp) ? order_of(&stamp) : QUERN_DATES_AUTO;
}

/* The year at the end of a date, or 0. Two figures are read as POSIX does, except in 24-01-31,
 * where the year may as well be first. */
static int64_t final_year(const struct stamp *stamp)
{
    const size_t figures = stamp->figures[stamp->count - 1];
    const int64_t year = stamp->numbers[stamp->count - 1];
    if (figures == 4) return year;
    if (figures != 2 || (stamp->joiner == '-' && !stamp->named_month)) return 0;
    return year + (year < 69 ? 2000 : 1900);
}

static enum quern_reading read_date(const struct stamp *stamp, quern_date_order order,
                                    int64_t *time)
{
    int64_t first = stamp->numbers[0], middle = stamp->numbers[1];
    int64_t year = final_year(stamp), month = stamp->named_month, day = first;
    if (is_year_first(stamp)) {
        year = first;
        day = stamp->numbers[stamp->count - 1];
        if (!month) month = middle;
    } else if (!month) {
        /* A date that shows its own order is not trusted to: its neighbours may not. */
        if (order == QUERN_DATES_AUTO && first != middle && year) return QUERN_READ_AMBIGUOUS;
        day = order == QUERN_DATES_DAY_FIRST ? first : middle;
        month = order == QUERN_DATES_DAY_FIRST ? middle : first;
    }
    if (!midnight_of(year, month, day, time)) return QUERN_READ_BAD;
    *time += stamp->clock - stamp->zone;
    return QUERN_READ_OK;
}

/* A short cut for the commonest dates: 2024-01-31, and that with 23:59:59 and perhaps a Z. */
static bool read_plain_iso(quern_id text, int64_t *time)
{
    const char *at = text.bytes;
    bool has_clock = text.length == 19 || (text.length == 20 && at[19] == 'Z');
    if ((text.length != 10 && !has_clock) || at[4] != '-' || at[7] != '-' ||
        !midnight_of(digits_at(text, 0, 4), digits_at(text, 5, 2), digits_at(text, 8, 2), time))
        return false;
    if (!has_clock) return true;
    int64_t hours = digits_at(text, 11, 2), minutes = digits_at(text, 14, 2),
            seconds = digits_at(text, 17, 2), clock;
    if ((at[10] != 'T' && at[10] != ' ') || at[13] != ':' || at[16] != ':' || hours < 0 ||
        minutes < 0 || seconds < 0 || !clock_of(hours, minutes, seconds, &clock))
        return false;
    *time += clock;
    return true;
}

enum quern_reading quern_read_time(quern_id text, struct quern_time_style style, int64_t *time)
{
    uint64_t whole;
    if (!style.compact && !style.dated && text.length <= 13 && quern_parse_digits(text, &whole)) {
        *time = (int64_t)whole * (whole < 100000000000 ? second : second / 1000);
        return QUERN_READ_OK;
    }
    if (read_plain_iso(text, time)) return QUERN_READ_OK;
    struct quern_scientific count;
    struct stamp stamp;
    text = quern_trim(text);
    if ((style.compact || style.dated) && read_compact(text, time)) return QUERN_READ_OK;
    if (quern_parse_scientific(text, &count)) {
        if (style.dated && !count.digits) return QUERN_READ_MISSING;
        enum quern_reading reading = style.compact ? QUERN_READ_BAD : read_count(count, time);
        return reading == QUERN_READ_OK && style.dated && *time < QUERN_YEAR_1973 ? QUERN_READ_BAD
                                                                                  : reading;
    }
    if (scan(text, &stamp)) return read_date(&stamp, style.order, time);
    if (quern_parse_grouped(text, &count)) return read_count(count, time);
    return quern_is_missing(text) ? QUERN_READ_MISSING : QUERN_READ_BAD;
}

quern_status quern_parse_time(const char *text, size_t length, int64_t *time, quern_error *err)
{
    quern_id id = {text, length};
    struct quern_time_style style = {quern_order_shown(id), quern_is_compact_date(id)};
    if (quern_read_time(id, style, time) == QUERN_READ_OK) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "'%s' is not a time; write it like 2024-01-31, 2024-01-31T12:00:00Z or "
                      "1706702400",
                      quern_quote(text, length).text);
}
