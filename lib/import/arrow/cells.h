/* The types of Arrow columns, and reading single cells of them. */
#ifndef QUERN_IMPORT_ARROW_CELLS_H
#define QUERN_IMPORT_ARROW_CELLS_H

#include <quern/arrow.h>

enum quern_arrow_kind {
    QUERN_ARROW_OTHER, /* has no cells that can be read, so all count as null */
    QUERN_ARROW_NULL,
    QUERN_ARROW_BOOLEAN,
    QUERN_ARROW_SIGNED,
    QUERN_ARROW_UNSIGNED,
    QUERN_ARROW_FLOAT,
    QUERN_ARROW_DECIMAL,
    QUERN_ARROW_TIME,
    QUERN_ARROW_STRING,
    QUERN_ARROW_STRING_VIEW,
    QUERN_ARROW_FIXED_STRING,
    QUERN_ARROW_LIST,
    QUERN_ARROW_FIXED_LIST
};

struct quern_arrow_type {
    enum quern_arrow_kind kind;
    size_t width; /* of a number or an offset, in bytes; or the length that is fixed */
    int scale;    /* of a decimal */
    int64_t tick; /* of a time, in microseconds; 0 for nanoseconds */
    /* Of the indices into a dictionary; OTHER if there is none. */
    enum quern_arrow_kind index_kind;
    size_t index_width;
    bool is_uuid; /* a fixed string of 16 bytes, whose text is in hexadecimal */
};

/* Where a value lies. */
struct quern_arrow_cell {
    const struct ArrowArray *array; /* NULL for a null */
    int64_t at;                     /* the array's offset included */
};

/* Room for any value but a string as text, and for the padding of text. */
enum { QUERN_ARROW_SPELLING = 64 };

struct quern_arrow_type quern_arrow_type_of(const struct ArrowSchema *schema);

static inline bool quern_arrow_is_string(const struct quern_arrow_type *type)
{
    return type->kind >= QUERN_ARROW_STRING && type->kind <= QUERN_ARROW_FIXED_STRING;
}

/* Whether `array` has the buffers of its type, and at least `length` values. */
bool quern_arrow_is_sound(const struct quern_arrow_type *type, const struct ArrowArray *array,
                          int64_t length);

static inline bool quern_arrow_has_nulls(const struct ArrowArray *array)
{
    return array->null_count != 0 && array->n_buffers > 0 && array->buffers[0];
}

/* Value `index` of a sound array. */
struct quern_arrow_cell quern_arrow_element(const struct quern_arrow_type *type,
                                            const struct ArrowArray *array, int64_t index);

/* The same for a row of a batch, of whose columns this is `column`. */
struct quern_arrow_cell quern_arrow_cell(const struct quern_arrow_type *type,
                                         const struct ArrowArray *batch, size_t column,
                                         int64_t row);

/* The cell as it would be in text: empty for a null, a NaN or a list. It is in `room` unless it is
 * a string. */
quern_id quern_arrow_text(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                          char room[QUERN_ARROW_SPELLING]);

/* These two fail for a null, and for a type that must be read from its text. */
bool quern_arrow_number(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                        float *number);
bool quern_arrow_time(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                      int64_t *time);

/* Whether the cell is a float so large that several integers round to it. */
bool quern_arrow_is_rounded(const struct quern_arrow_type *type, struct quern_arrow_cell cell);

/* The indices [range[0], range[1]) of a list's elements. The cell is not null. */
void quern_arrow_list(const struct quern_arrow_type *type, struct quern_arrow_cell cell,
                      int64_t range[2]);

/* Spells 0 to 99,999,999 in 8 bytes, without a branch. */
static inline quern_id quern_spell_small(uint32_t number, char *room)
{
    /* Each step halves the groups of digits, and the first digit ends in the lowest byte. */
    const uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    const uint64_t hundreds = fours * 5243 >> 19 & 0x0000007f0000007fU;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000fU;
    const uint64_t digits = tens | (twos - 10 * tens) << 8;
    const unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    const uint64_t text = (digits | 0x3030303030303030U) >> 8 * zeros;
    __builtin_memcpy(room, &text, sizeof text);
    return (quern_id){room, 8 - zeros};
}

enum { QUERN_SMALL_LIMIT = 100000000 };

#endif
