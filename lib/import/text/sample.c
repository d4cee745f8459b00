/* Samples the head of a text, and profiles its columns. */
#include "import/text/sample.h"

#include "base/sizes.h"
#include "import/text/number.h"

/* Bounds the work of profiling every column of every row. */
enum { MOST_CELLS = 1 << 18, FEWEST_ROWS = 4 };

quern_status quern_text_sample_add(struct quern_text_sample *sample,
                                   struct quern_text_sample_row row, const struct quern_cell *cells,
                                   quern_error *err)
{
    row.first = sample->cell_count;
    QUERN_CHECK(QUERN_RESERVE(sample->rows, sample->capacity, sample->count + 1, err));
    QUERN_CHECK(QUERN_RESERVE(sample->cells, sample->cell_capacity, row.first + row.width, err));
    for (size_t i = 0; i < row.width; i++)
        sample->cells[sample->cell_count++] = cells[i];
    sample->rows[sample->count++] = row;
    return QUERN_OK;
}

quern_status quern_text_sample_read(struct quern_text_sample *sample,
                                    const struct quern_dialect *dialect, struct quern_span head,
                                    size_t most, quern_error *err)
{
    quern_status st = QUERN_OK;
    struct quern_text_record record = {0};
    size_t unmarked = 0, widest = 0;
    sample->count = sample->cell_count = 0;
    while (head.at < head.end && unmarked < most && sample->count < MOST_CELLS &&
           (unmarked < FEWEST_ROWS || sample->count * widest < MOST_CELLS)) {
        struct quern_span from = head;
        QUERN_TRY(quern_take_record(dialect, &head, &record, err));
        if (record.incomplete && unmarked >= 2) break;
        if (!record.filled) continue;
        struct quern_text_sample_row row = {0,    record.count, record.filled, record.text,
                                            from, head,         record.marked};
        QUERN_TRY(quern_text_sample_add(sample, row, record.cells, err));
        unmarked += !quern_is_plain_comment(record.text);
        widest = quern_max(widest, record.count);
    }
done:
    quern_free(record.cells);
    return st;
}

void quern_text_sample_keep_data(struct quern_text_sample *sample, size_t count,
                                 const struct quern_plan *plan)
{
    size_t kept = 0;
    for (size_t i = count; i < sample->count; i++) {
        struct quern_text_sample_row row = sample->rows[i];
        bool comment = row.marked && (row.width != plan->width || quern_is_plain_comment(row.text));
        bool header = plan->names && plan->width > 1 &&
                      quern_same_word(quern_text_sample_cell(sample, i, 0), plan->names[0]) &&
                      quern_same_word(quern_text_sample_cell(sample, i, 1), plan->names[1]);
        if (!comment && !header) sample->rows[kept++] = row;
    }
    sample->count = kept;
}

void quern_text_sample_clear(struct quern_text_sample *sample)
{
    quern_free(sample->cells);
    quern_free(sample->rows);
}

quern_id quern_text_sample_cell(const struct quern_text_sample *sample, size_t row, size_t column)
{
    if (row >= sample->count || column >= sample->rows[row].width) return (quern_id){"", 0};
    return quern_trim(sample->cells[sample->rows[row].first + column].text);
}

/* From 1973 to 2100, in seconds or a thousandth of them, down to nanoseconds. */
static bool is_epoch(double number)
{
    for (int unit = 0; unit < 3 && number >= 1e11; unit++)
        number /= 1000;
    return number >= 1e8 && number < 4.11e9;
}

static bool is_date(quern_id text)
{
    int64_t time;
    enum quern_reading reading = quern_read_time(text, (struct quern_time_style){0}, &time);
    return reading == QUERN_READ_OK || reading == QUERN_READ_AMBIGUOUS;
}

struct quern_profile quern_text_sample_profile(const struct quern_text_sample *sample, size_t first,
                                               size_t column)
{
    struct quern_profile profile = {0};
    size_t steps = 0;
    double last = 0;
    for (size_t row = first; row < sample->count; row++) {
        quern_id cell = quern_text_sample_cell(sample, row, column);
        double number;
        if (quern_is_missing(cell)) continue;
        profile.filled++;
        if (quern_parse_number(cell.bytes, cell.length, &number)) {
            steps += profile.numbers && number == last + 1;
            if (!profile.numbers || number > profile.largest) profile.largest = number;
            profile.numbers++;
            profile.epochs += is_epoch(number) || quern_is_compact_date(cell);
            last = number;
        } else if (quern_is_number(cell) || quern_place_among(cell, "true false")) {
            profile.numbers++;
        } else {
            profile.dates += is_date(cell);
        }
    }
    profile.counts_rows = steps >= 2 && steps + 1 == profile.filled;
    return profile;
}
