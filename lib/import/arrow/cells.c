/* Finding a cell in Arrow's buffers, and reading it as a number, a time or text. Buffers need not
 * be aligned. */
#include "import/arrow/cells.h"

#include "base/c_locale.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

static inline const char *place_of(struct quern_arrow_cell cell, size_t width)
{
    return (const char *)cell.array->buffers[1] + (size_t)cell.at * width;
}

static inline uint64_t load_unsigned(const char *place, size_t width)
{
    uint64_t number = 0;
    switch (width) {
    case 1: memcpy(&number, place, 1); break;
    case 2: memcpy(&number, place, 2); break;
    case 4: memcpy(&number, place, 4); break;
    default: memcpy(&number, place, 8); break;
    }
    return number;
}

static inline int64_t load_signed(const char *place, size_t width)
{
    const size_t unused = 64 - 8 * width;
    return (int64_t)(load_unsigned(place, width) << unused) >> unused;
}

static inline bool bit_at(const void *bits, int64_t at)
{
    return ((const unsigned char *)bits)[at / 8] >> at % 8 & 1;
}

static inline struct quern_arrow_cell cell_at(const struct ArrowArray *array, int64_t index)
{
    const int64_t at = array->offset + index;
    const bool null = quern_arrow_has_nulls(array) && !bit_at(array->buffers[0], at);
    return (struct quern_arrow_cell){null ? NULL : array, at};
}

struct quern_arrow_cell quern_arrow_element(const struct quern_arrow_type *type,
                                            const struct ArrowArray *array, int64_t index)
{
    if (type->kind <= QUERN_ARROW_NULL) return (struct quern_arrow_cell){0};
    const struct quern_arrow_cell cell = cell_at(array, index);
    if (!cell.array || !type->index_kind) return cell;
    const uint64_t entry = load_unsigned(place_of(cell, type->index_width), type->index_width);
    if (entry >= (uint64_t)array->dictionary->length) return (struct quern_arrow_cell){0};
    return cell_at(array->dictionary, (int64_t)entry);
}

struct quern_arrow_cell quern_arrow_cell(const struct quern_arrow_type *type,
                                         const struct ArrowArray *batch, size_t column, int64_t row)
{
    const struct quern_arrow_cell whole = cell_at(batch, row);
    return whole.array ? quern_arrow_element(type, batch->children[column], whole.at) : whole;
}

/* For strings too. */
void quern_arrow_list(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                      int64_t range[2])
{
    for (size_t end = 0; end < 2; end++)
        range[end] =
            type->kind == QUERN_ARROW_FIXED_LIST
                ? (cell.at + (int64_t)end) * (int64_t)type->width
                : load_signed(place_of(cell, type->width) + end * type->width, type->width);
}

/* ---- Numbers and times ---- */

static double half_of(uint64_t bits)
{
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                             : exponent == 0 ? ldexp(fraction, -24)
                                             : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static double load_real(const char *place, size_t width)
{
    float single;
    double number;
    if (width == 2) return half_of(load_unsigned(place, width));
    if (width == sizeof number) return *(double *)memcpy(&number, place, sizeof number);
    return *(float *)memcpy(&single, place, sizeof single);
}

bool quern_arrow_number(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                        float *number)
{
    if (!cell.array) return false;
    const size_t width = type->width;
    switch (type->kind) {
    case QUERN_ARROW_BOOLEAN: *number = bit_at(cell.array->buffers[1], cell.at); return true;
    case QUERN_ARROW_SIGNED:
        *number = (float)load_signed(place_of(cell, width), width);
        return true;
    case QUERN_ARROW_UNSIGNED:
        *number = (float)load_unsigned(place_of(cell, width), width);
        return true;
    case QUERN_ARROW_FLOAT: *number = (float)load_real(place_of(cell, width), width); return true;
    default: return false;
    }
}

bool quern_arrow_is_rounded(const struct quern_arrow_type *type, struct quern_arrow_cell cell)
{
    if (type->kind != QUERN_ARROW_FLOAT || !cell.array) return false;
    const double limit = type->width == 2 ? 0x1p11 : type->width == 4 ? 0x1p24 : 0x1p53;
    return fabs(load_real(place_of(cell, type->width), type->width)) >= limit;
}

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

bool quern_arrow_time(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                      int64_t *time)
{
    if (!cell.array || type->kind != QUERN_ARROW_TIME) return false;
    const int64_t ticks = load_signed(place_of(cell, type->width), type->width);
    *time = divide_down(ticks, 1000);
    return !type->tick || !__builtin_mul_overflow(ticks, type->tick, time);
}

/* ---- Text ---- */

static quern_id string_of(const struct quern_arrow_type *type, struct quern_arrow_cell cell)
{
    enum { VIEW_BYTES = 16, LONGEST_INLINE = 12 };
    const void **buffers = cell.array->buffers;
    int64_t range[2];
    if (type->kind == QUERN_ARROW_FIXED_STRING)
        return (quern_id){place_of(cell, type->width), type->width};
    if (type->kind == QUERN_ARROW_STRING) {
        quern_arrow_list(type, cell, range);
        if (range[1] <= range[0]) return (quern_id){"", 0};
        return (quern_id){(const char *)buffers[2] + range[0], (size_t)(range[1] - range[0])};
    }
    const char *view = place_of(cell, VIEW_BYTES);
    const size_t length = load_unsigned(view, 4);
    if (length <= LONGEST_INLINE) return (quern_id){view + 4, length};
    const char *bytes = buffers[2 + load_unsigned(view + 8, 4)];
    return (quern_id){bytes + load_unsigned(view + 12, 4), length};
}

static quern_id spell_uuid(quern_id bytes, char *room)
{
    char *at = room;
    for (size_t i = 0; i < bytes.length; i++) {
        const unsigned char byte = (unsigned char)bytes.bytes[i];
        if (i == 4 || i == 6 || i == 8 || i == 10) *at++ = '-';
        *at++ = "0123456789abcdef"[byte >> 4];
        *at++ = "0123456789abcdef"[byte & 15];
    }
    return (quern_id){room, (size_t)(at - room)};
}

static quern_id spell_integer(int128 number, char *room)
{
    char *at = room;
    if (number < 0) *at++ = '-';
    uint128 rest = number < 0 ? -(uint128)number : (uint128)number;
    uint32_t groups[5]; /* of eight digits, from the last */
    size_t count = 0;
    for (; rest > UINT64_MAX; rest /= QUERN_SMALL_LIMIT)
        groups[count++] = (uint32_t)(rest % QUERN_SMALL_LIMIT);
    uint64_t lead = (uint64_t)rest;
    for (; lead >= QUERN_SMALL_LIMIT; lead /= QUERN_SMALL_LIMIT)
        groups[count++] = (uint32_t)(lead % QUERN_SMALL_LIMIT);
    at += quern_spell_small((uint32_t)lead, at).length;
    for (char digits[8]; count > 0; at += sizeof digits) {
        const size_t length = quern_spell_small(groups[--count], digits).length;
        memset(at, '0', sizeof digits);
        memcpy(at + sizeof digits - length, digits, sizeof digits);
    }
    return (quern_id){room, (size_t)(at - room)};
}

/* In the fewest digits that read back as the same number. */
static quern_id spell_real(double number, bool single, char *room)
{
    if (isnan(number)) return (quern_id){room, 0};
    if (fabs(number) < 0x1p63 && number == trunc(number))
        return spell_integer((int64_t)number, room);
    locale_t callers = quern_locale_enter();
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        (void)snprintf(room, QUERN_ARROW_SPELLING, "%.*g", digits, number);
        if ((single ? strtof(room, NULL) : strtod(room, NULL)) == number) break;
    }
    quern_locale_leave(callers);
    return quern_id_of(room);
}

/* Without zeros at the end of its fraction, and with an exponent if it is below 0.1. */
static quern_id spell_decimal(const struct quern_arrow_type *type, const char *place, char *room)
{
    int128 halves[2] = {0};
    int scale = type->scale;
    if (type->width < sizeof *halves)
        halves[0] = load_signed(place, type->width);
    else
        memcpy(halves, place, type->width);
    int128 number = halves[0];
    if (type->width == sizeof halves && halves[1] != -(number < 0))
        return spell_real((ldexp((double)halves[1], 128) + (double)(uint128)number) /
                              pow(10, scale),
                          false, room);
    for (; scale > 0 && number % 10 == 0; scale--)
        number /= 10;
    size_t length = spell_integer(number, room).length;
    const size_t digits = length - (number < 0);
    if (scale < 0 || (size_t)scale > digits) {
        length += (size_t)snprintf(room + length, QUERN_ARROW_SPELLING - length, "e%d", -scale);
    } else if (scale > 0) {
        char *fraction = room + length - scale;
        const size_t added = (size_t)scale == digits ? 2 : 1;
        memmove(fraction + added, fraction, (size_t)scale);
        fraction[0] = '0';
        fraction[added - 1] = '.';
        length += added;
    }
    return (quern_id){room, length};
}

static quern_id spell_time(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                           char *room)
{
    const int64_t second = 1000000;
    int64_t time;
    struct tm parts;
    if (!quern_arrow_time(type, cell, &time)) return quern_id_of(memcpy(room, "inf", sizeof "inf"));
    const time_t seconds = divide_down(time, second);
    (void)gmtime_r(&seconds, &parts);
    size_t length = strftime(room, QUERN_ARROW_SPELLING,
                             time % (86400 * second) ? "%Y-%m-%d %H:%M:%S" : "%Y-%m-%d", &parts);
    if (time % second)
        length += (size_t)snprintf(room + length, QUERN_ARROW_SPELLING - length, ".%06d",
                                   (int)((time % second + second) % second));
    return (quern_id){room, length};
}

quern_id quern_arrow_text(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                          char room[QUERN_ARROW_SPELLING])
{
    const size_t width = type->width;
    if (!cell.array || type->kind >= QUERN_ARROW_LIST) return (quern_id){room, 0};
    switch (type->kind) {
    case QUERN_ARROW_BOOLEAN:
        (void)snprintf(room, QUERN_ARROW_SPELLING, "%s",
                       bit_at(cell.array->buffers[1], cell.at) ? "true" : "false");
        return quern_id_of(room);
    case QUERN_ARROW_SIGNED: return spell_integer(load_signed(place_of(cell, width), width), room);
    case QUERN_ARROW_UNSIGNED:
        return spell_integer(load_unsigned(place_of(cell, width), width), room);
    case QUERN_ARROW_FLOAT:
        return spell_real(load_real(place_of(cell, width), width), width < sizeof(double), room);
    case QUERN_ARROW_DECIMAL: return spell_decimal(type, place_of(cell, width), room);
    case QUERN_ARROW_TIME: return spell_time(type, cell, room);
    default: return type->is_uuid ? spell_uuid(string_of(type, cell), room) : string_of(type, cell);
    }
}
