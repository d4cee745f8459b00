/* Reads times: counts since 1970, and dates in figures or with the month's English name. */
#include "import/text/times.h"

#include "base/error.h"
#include "import/ascii.h"

static const int64_t second = 1000000;

/* What has been read of a date. */
struct stamp {
    quern_id numbers[3]; /* year, month and day, in the order written */
    size_t count;
    unsigned named_month;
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

/* Of at most 18 digits. */
static int64_t number_of(quern_id digits)
{
    uint64_t number = 0;
    (void)quern_parse_digits(digits, &number);
    return (int64_t)number;
}

/* Reads 20240131 or 20240131235959, in the years that data has. */
static bool read_compact(quern_id text, int64_t *time)
{
    int64_t date = text.length == 8 || text.length == 14 ? number_of(text) : 0, clock = 0;
    if (text.length == 14) {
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

/* ---- The pieces of a date. Each function takes its piece from the front of `text`. ---- */

static quern_id take_while(quern_id *text, bool (*test)(char))
{
    quern_id run = {text->bytes, 0};
    while (run.length < text->length && test(text->bytes[run.length]))
        run.length++;
    *text = quern_after(*text, run.length);
    return run;
}

/* Takes `c` and the digits after it, if there are any. */
static quern_id take_digits_after(quern_id *text, char c)
{
    if (text->length < 2 || text->bytes[0] != c || !quern_is_digit(text->bytes[1]))
        return (quern_id){text->bytes, 0};
    *text = quern_after(*text, 1);
    return take_while(text, quern_is_digit);
}

/* `lead` is the hours, or all of a clock written like 235959. */
static bool take_clock(quern_id *text, quern_id lead, struct stamp *stamp)
{
    quern_id hours = lead, minutes, seconds;
    if (lead.length == 4 || lead.length == 6) {
        hours.length = 2;
        minutes = (quern_id){lead.bytes + 2, 2};
        seconds = quern_after(lead, 4);
    } else {
        minutes = take_digits_after(text, ':');
        seconds = take_digits_after(text, ':');
    }
    if (stamp->has_clock || hours.length > 2 || minutes.length > 2 || seconds.length > 2 ||
        !clock_of(number_of(hours), number_of(minutes), number_of(seconds), &stamp->clock))
        return false;
    stamp->has_clock = true;
    if (!seconds.length) return true;
    quern_id fraction = take_digits_after(text, '.');
    if (!fraction.length) fraction = take_digits_after(text, ',');
    int64_t unit = second;
    for (size_t i = 0; i < fraction.length && (unit /= 10) != 0; i++)
        stamp->clock += unit * (fraction.bytes[i] - '0');
    return true;
}

static bool take_zone(quern_id *text, struct stamp *stamp)
{
    char sign = text->bytes[0];
    quern_id hours = take_digits_after(text, sign), minutes = take_digits_after(text, ':');
    if (hours.length == 4 && !minutes.length) {
        minutes = quern_after(hours, 2);
        hours.length = 2;
    }
    if (stamp->has_zone || !hours.length || hours.length > 2 || minutes.length > 2 ||
        !clock_of(number_of(hours), number_of(minutes), 0, &stamp->zone))
        return false;
    if (sign == '-') stamp->zone = -stamp->zone;
    stamp->has_zone = true;
    return true;
}

static bool take_number(quern_id *text, struct stamp *stamp)
{
    quern_id digits = take_while(text, quern_is_digit);
    char next = (char)(text->length ? text->bytes[0] : 0);
    bool after_t = stamp->count == 3 && digits.bytes[-1] == 'T';
    if (next == ':' || after_t) return take_clock(text, digits, stamp);
    if (!stamp->count && digits.length == 8) {
        stamp->numbers[stamp->count++] = (quern_id){digits.bytes, 4};
        stamp->numbers[stamp->count++] = (quern_id){digits.bytes + 4, 2};
        digits = quern_after(digits, 6);
    }
    if (stamp->count == 3 || digits.length > 4 || digits.length == 3) return false;
    if (!stamp->count) stamp->joiner = next;
    stamp->numbers[stamp->count++] = digits;
    return true;
}

static bool take_word(quern_id *text, struct stamp *stamp)
{
    const int64_t noon = second * 3600 * 12;
    quern_id word = take_while(text, quern_is_letter);
    if (quern_place_among(word, "t z utc gmt")) return true;
    if (quern_place_among(word, "am pm")) {
        if (!stamp->has_clock || stamp->clock >= noon + second * 3600) return false;
        stamp->clock = stamp->clock % noon + (quern_is_word(word, "pm") ? noon : 0);
        return true;
    }
    unsigned month = quern_place_among(word, "jan feb mar apr may jun jul aug sep oct nov dec "
                                             "january february march april may june july august "
                                             "september october november december");
    if (month && !stamp->named_month) {
        stamp->named_month = (month - 1) % 12 + 1;
        return true;
    }
    return quern_place_among(word, "mon tue wed thu fri sat sun monday tuesday wednesday thursday "
                                   "friday saturday sunday") != 0;
}

static bool scan(quern_id text, struct stamp *stamp)
{
    *stamp = (struct stamp){0};
    for (bool good = true; text.length;) {
        char c = text.bytes[0];
        if (quern_is_digit(c))
            good = take_number(&text, stamp);
        else if (quern_is_letter(c))
            good = take_word(&text, stamp);
        else if (stamp->has_clock && (c == '+' || c == '-'))
            good = take_zone(&text, stamp);
        else if (c == ' ' || c == '-' || c == '/' || c == '.' || c == ',')
            text = quern_after(text, 1);
        else
            good = false;
        if (!good) return false;
    }
    return stamp->count == (stamp->named_month ? 2U : 3U);
}

/* ---- Which number is which ---- */

static bool is_year_first(const struct stamp *stamp)
{
    return stamp->numbers[0].length == 4;
}

static quern_date_order order_of(const struct stamp *stamp)
{
    if (stamp->named_month || is_year_first(stamp)) return QUERN_DATES_AUTO;
    if (number_of(stamp->numbers[0]) > 12) return QUERN_DATES_DAY_FIRST;
    if (number_of(stamp->numbers[1]) > 12) return QUERN_DATES_MONTH_FIRST;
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
    quern_id digits = stamp->numbers[stamp->count - 1];
    int64_t year = number_of(digits);
    if (digits.length == 4) return year;
    if (digits.length != 2 || (stamp->joiner == '-' && !stamp->named_month)) return 0;
    return year + (year < 69 ? 2000 : 1900);
}

static enum quern_reading read_date(const struct stamp *stamp, quern_date_order order,
                                    int64_t *time)
{
    int64_t first = number_of(stamp->numbers[0]), middle = number_of(stamp->numbers[1]);
    int64_t year = final_year(stamp), month = stamp->named_month, day = first;
    if (is_year_first(stamp)) {
        year = first;
        day = number_of(stamp->numbers[stamp->count - 1]);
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

/* The number in `length` digits at `at`, or -1. */
static int64_t digits_at(quern_id text, size_t at, size_t length)
{
    uint64_t number;
    return quern_parse_digits((quern_id){text.bytes + at, length}, &number) ? (int64_t)number : -1;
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
