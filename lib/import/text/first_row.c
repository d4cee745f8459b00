/* With no values to give it away, a header like "who,what" can pass for a row. This weighs the
 * evidence: how its cells are worded, and how unlike the ids below them they are. */
#include "import/text/sample.h"

#include "base/sizes.h"
#include "import/text/names.h"

#include <stdlib.h>
#include <xxhash.h>

enum { MOST_ROWS = 4000 };
enum { DIGIT = 1, UPPER = 2, LOWER = 4, SIGN = 8, OTHER_LENGTH = 16 };

struct column {
    const struct quern_text_sample *sample;
    size_t index, rows;
};

static quern_id cell_of(struct column column, size_t row)
{
    return quern_text_sample_cell(column.sample, row, column.index);
}

static unsigned traits_of(quern_id text)
{
    unsigned traits = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        if (quern_is_digit(c))
            traits |= DIGIT;
        else if (quern_is_letter(c))
            traits |= c == quern_lower(c) ? LOWER : UPPER;
        else
            traits |= SIGN;
    }
    return traits;
}

/* The traits in which all the cells below agree, and the first differs. */
static unsigned odd_traits(struct column column)
{
    const size_t length = cell_of(column, 1).length;
    unsigned first = traits_of(cell_of(column, 0)), odd = DIGIT | UPPER | LOWER | SIGN;
    /* Numbered ids grow longer by themselves. */
    if (!(first & DIGIT) && cell_of(column, 0).length != length) odd |= OTHER_LENGTH;
    for (size_t row = 1; row < column.rows; row++) {
        quern_id cell = cell_of(column, row);
        odd &= (traits_of(cell) ^ first) | (cell.length == length ? OTHER_LENGTH : 0);
    }
    return odd;
}

static bool first_recurs(struct column column)
{
    for (size_t row = 1; row < column.rows; row++)
        if (quern_same_bytes(cell_of(column, 0), cell_of(column, row))) return true;
    return false;
}

/* Roughly the chance that an id which came first would be as odd as this cell, which does not
 * recur. A run of one id counts once, since a file may be sorted. */
static double chance_of(struct column column)
{
    int64_t hashes[MOST_ROWS];
    size_t runs = 0, alone = 0;
    for (size_t row = 0; row < column.rows; row++) {
        quern_id cell = cell_of(column, row);
        hashes[row] = (uint32_t)XXH3_64bits(cell.bytes, cell.length);
        runs += row == 0 || hashes[row] != hashes[row - 1];
    }
    qsort(hashes, column.rows, sizeof *hashes, quern_compare_int64);
    for (size_t i = 0; i < column.rows; i++)
        alone += (i == 0 || hashes[i] != hashes[i - 1]) &&
                 (i + 1 == column.rows || hashes[i] != hashes[i + 1]);
    unsigned odd = odd_traits(column);
    /* Ids are seldom numbered in part, so digits say more than the rest. */
    return (odd & DIGIT ? 0.25 : odd ? 1 : (double)alone) / (double)runs;
}

static bool is_worded_as_name(struct column column)
{
    return quern_name_is_generic(cell_of(column, 0)) && !quern_name_is_generic(cell_of(column, 1));
}

bool quern_first_row_stands_out(const struct quern_text_sample *sample, const size_t columns[2])
{
    const double too_unlikely = 0.02;
    const size_t rows = quern_min(sample->count, MOST_ROWS);
    const struct column users = {sample, columns[0], rows}, items = {sample, columns[1], rows};
    if (rows < 2 || first_recurs(users) || first_recurs(items)) return false;
    return (is_worded_as_name(users) && is_worded_as_name(items)) ||
           chance_of(users) * chance_of(items) <= too_unlikely;
}
