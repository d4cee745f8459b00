/* The first rows of a text as a table, and what its columns look like. */
#ifndef QUERN_IMPORT_TEXT_SAMPLE_H
#define QUERN_IMPORT_TEXT_SAMPLE_H

#include "import/text/plan.h"

struct quern_text_sample_row {
    size_t first; /* of its cells */
    size_t width, filled;
    quern_id text;
    struct quern_span from, after; /* the text from this row on, and from the next */
    bool marked;                   /* as in quern_text_record */
};

/* Zero it to start. Its cells point into the text. It has no blank rows. */
struct quern_text_sample {
    struct quern_cell *cells;
    size_t cell_count, cell_capacity;
    struct quern_text_sample_row *rows;
    size_t count, capacity;
};

/* Of one column, over the rows that are not missing. */
struct quern_profile {
    size_t filled;
    size_t numbers;
    size_t dates;  /* other than numbers */
    size_t epochs; /* numbers that would be times of our age, or dates like 20240131 */
    double largest;
    bool counts_rows; /* three numbers or more, each one above the last */
};

/* Adds a row, and copies its cells but not their text. Sets all of `row` but `first`. */
quern_status quern_text_sample_add(struct quern_text_sample *sample,
                                   struct quern_text_sample_row row, const struct quern_cell *cells,
                                   quern_error *err);

/* Replaces the sample with the first `most` rows of `head`, or fewer if they are very wide. */
quern_status quern_text_sample_read(struct quern_text_sample *sample,
                                    const struct quern_dialect *dialect, struct quern_span head,
                                    size_t most, quern_error *err);

/* Removes the first `count` rows, comments and repeats of the header, so that data remains. */
void quern_text_sample_keep_data(struct quern_text_sample *sample, size_t count,
                                 const struct quern_plan *plan);

void quern_text_sample_clear(struct quern_text_sample *sample);

/* Empty beyond the end of the row. */
quern_id quern_text_sample_cell(const struct quern_text_sample *sample, size_t row, size_t column);

/* Over the rows from `first` on. */
struct quern_profile quern_text_sample_profile(const struct quern_text_sample *sample, size_t first,
                                               size_t column);

static inline bool quern_mostly(size_t some, size_t all)
{
    return some > 0 && some * 2 >= all;
}

static inline bool quern_holds_numbers(struct quern_profile profile)
{
    return quern_mostly(profile.numbers, profile.filled);
}

static inline bool quern_holds_times(struct quern_profile profile)
{
    return profile.dates + profile.epochs > profile.filled * 3 / 4;
}

/* `columns` are those of the users and the items. */
bool quern_first_row_stands_out(const struct quern_text_sample *sample, const size_t columns[2]);

#endif
