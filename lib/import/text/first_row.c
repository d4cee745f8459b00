/* With no values to give it away, a header like "who,what" can pass for a row. This weighs the
 * evidence: how its cells are worded, and how unlike the ids below them they are. */
#include "import/text/first_row.h"

#include "base/sizes.h"
#include "import/text/names.h"

enum { MOST_ROWS = 500 };
enum { DIGIT = 1, UPPER = 2, LOWER = 4, SIGN = 8, OTHER_LENGTH = 16 };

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
static unsigned odd_traits(const quern_id *cells, size_t count)
{
    unsigned first = traits_of(cells[0]), odd = DIGIT | UPPER | LOWER | SIGN;
    /* Numbered ids grow longer by themselves. */
    if (!(first & DIGIT) && cells[0].length != cells[1].length) odd |= OTHER_LENGTH;
    for (size_t row = 1; row < count; row++)
        odd &= (traits_of(cells[row]) ^ first) |
               (cells[row].length == cells[1].length ? OTHER_LENGTH : 0);
    return odd;
}

static bool is_alone(const quern_id *cells, size_t count, size_t row)
{
    for (size_t other = 0; other < count; other++)
        if (other != row && quern_same_bytes(cells[row], cells[other])) return false;
    return true;
}

/* Roughly the chance that an id which came first would be as odd as this cell, which is alone. A
 * run of one id counts once, since a file may be sorted. */
static double chance_of(const quern_id *cells, size_t count)
{
    size_t runs = 0, alone = 0;
    for (size_t row = 0; row < count; row++) {
        runs += row == 0 || !quern_same_bytes(cells[row], cells[row - 1]);
        alone += is_alone(cells, count, row);
    }
    unsigned odd = odd_traits(cells, count);
    /* Ids are seldom numbered in part, so digits say more than the rest. */
    return (odd & DIGIT ? 0.25 : odd ? 1 : (double)alone) / (double)runs;
}

bool quern_first_row_stands_out(const struct quern_text_sample *sample, const size_t columns[2])
{
    const double too_unlikely = 0.02;
    size_t count = quern_min(sample->count, MOST_ROWS);
    quern_id cells[2][MOST_ROWS];
    if (count < 2) return false;
    for (size_t side = 0; side < 2; side++) {
        for (size_t row = 0; row < count; row++)
            cells[side][row] = quern_text_sample_cell(sample, row, columns[side]);
        if (!is_alone(cells[side], count, 0)) return false;
    }
    bool worded = true;
    for (size_t side = 0; side < 2; side++)
        worded &= quern_name_is_generic(cells[side][0]) && !quern_name_is_generic(cells[side][1]);
    return worded || chance_of(cells[0], count) * chance_of(cells[1], count) <= too_unlikely;
}
