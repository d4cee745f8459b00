/* Tries each separator on the head of a text, and keeps the one that makes the best table of it. */
#include "import/text/table.h"

#include "base/sizes.h"
#include "import/text/names.h"

enum {
    TRIAL_ROWS = 100,
    SAMPLE_ROWS = 4000,
    MOST_TITLES = 40,
    MOST_NAMES = 500 /* that are looked at to tell a header */
};

/* In order of preference. The one before last is Hive's. */
static const struct {
    const char *bytes, *name;
} separators[] = {{"\t", "tabs"}, {"::", "'::'"},    {",", "commas"}, {";", "semicolons"},
                  {"|", "'|'"},   {"\1", "Ctrl-As"}, {" ", "spaces"}};

/* Where the table lies among the rows of a sample. */
struct shape {
    size_t header; /* or SIZE_MAX */
    size_t data;   /* the first row of it */
    size_t width;
    bool named; /* the header names the user and the item */
};

/* ---- Kinds of row ---- */

static bool is_comment(const struct quern_text_sample *sample, size_t row)
{
    return quern_is_plain_comment(sample->rows[row].text);
}

static size_t next_unmarked(const struct quern_text_sample *sample, size_t row)
{
    while (row < sample->count && sample->rows[row].marked)
        row++;
    return row;
}

static bool has_name_for(const struct quern_plan *plan, const struct quern_text_sample *sample,
                         size_t row, enum quern_role role)
{
    uint64_t position;
    quern_id requested = plan->requested[role];
    bool by_name = requested.length && !quern_parse_digits(requested, &position);
    for (size_t i = 0; i < sample->rows[row].width; i++) {
        quern_id cell = quern_text_sample_cell(sample, row, i);
        if (by_name ? quern_same_bytes(cell, requested) || quern_names_agree(cell, requested)
                    : i < MOST_NAMES && quern_name_fit(cell, role))
            return true;
    }
    return false;
}

/* Whether a cell of `row` is found again below it in a row that differs, as an id would be. */
static bool recurs(const struct quern_text_sample *sample, size_t row)
{
    for (size_t below = row + 1; below < sample->count; below++) {
        size_t same = 0;
        for (size_t i = 0; i < 2; i++)
            same += quern_same_bytes(quern_text_sample_cell(sample, row, i),
                                     quern_text_sample_cell(sample, below, i));
        if (same == 1 && quern_text_sample_cell(sample, row, 0).length) return true;
    }
    return false;
}

static bool has_short_cells(const struct quern_text_sample *sample, size_t row)
{
    return quern_text_sample_cell(sample, row, 0).length <= 2 &&
           quern_text_sample_cell(sample, row, 1).length <= 2;
}

/* In "# user item rating" the mark is a cell of its own. */
static bool starts_with_lone_mark(const struct quern_text_sample *sample, size_t row)
{
    quern_id first = quern_text_sample_cell(sample, row, 0);
    return sample->rows[row].marked && quern_comment_mark(first) == first.length;
}

static bool has_only_known_names(const struct quern_text_sample *sample, size_t row, size_t first)
{
    for (size_t i = first; i < sample->rows[row].width; i++)
        if (!quern_name_is_known(quern_text_sample_cell(sample, row, i))) return false;
    return true;
}

/* One person's header need only name the item. A film may be called M, but has numbers beside it.
 */
static bool is_own_header(const struct quern_plan *plan, const struct quern_text_sample *sample,
                          size_t row)
{
    bool named = has_name_for(plan, sample, row, QUERN_ROLE_ITEM);
    for (size_t i = 0; i < sample->rows[row].width; i++) {
        const quern_id cell = quern_text_sample_cell(sample, row, i);
        if (quern_is_number(cell)) return false;
        named |= quern_name_among(cell, "name");
    }
    return named && !is_comment(sample, row) && (row == 0 || sample->rows[row].width > 2);
}

static bool is_named_header(const struct quern_plan *plan, const struct quern_text_sample *sample,
                            size_t row)
{
    if (row >= sample->count) return false;
    if (plan->user.length) return is_own_header(plan, sample, row);
    if (sample->rows[row].width < 2) return false;
    /* user,book,4 is a rating, but pandas calls a column of counts 0. */
    quern_id third = quern_text_sample_cell(sample, row, 2);
    bool terse = has_short_cells(sample, row),
         counts = row == 0 && !terse && quern_is_word(third, "0");
    if (!plan->options.columns &&
        ((quern_is_number(third) && !counts) || (terse && recurs(sample, row))))
        return false;
    if (!has_name_for(plan, sample, row, QUERN_ROLE_USER) ||
        !has_name_for(plan, sample, row, QUERN_ROLE_ITEM))
        return false;
    if (!is_comment(sample, row)) return true;
    /* A comment counts only if it lists the columns, and is not a sentence about them. */
    size_t below = next_unmarked(sample, row), mark = starts_with_lone_mark(sample, row);
    return below < sample->count && sample->rows[below].width == sample->rows[row].width - mark &&
           has_only_known_names(sample, row, mark);
}

/* What pandas writes for a frame without names: ",0,1,2". */
static bool is_numbered_header(const struct quern_text_sample *sample, size_t row, size_t first)
{
    for (size_t i = first; i < sample->rows[row].width; i++) {
        uint64_t number;
        if (!quern_parse_digits(quern_text_sample_cell(sample, row, i), &number) ||
            number != i - first)
            return false;
    }
    return sample->rows[row].width >= first + 2;
}

/* For a header with unusual names: it has no number, and words stand above numbers or dates. */
static bool is_other_header(const struct quern_text_sample *sample, size_t row)
{
    size_t width = quern_min(sample->rows[row].width, MOST_NAMES), above_numbers = 0;
    bool known = false, above_value = false;
    if (!quern_text_sample_cell(sample, row, 0).length && is_numbered_header(sample, row, 1))
        return true;
    for (size_t i = 0; i < width; i++)
        if (quern_is_number(quern_text_sample_cell(sample, row, i))) return false;
    for (size_t i = 0; i < width; i++) {
        quern_id cell = quern_text_sample_cell(sample, row, i);
        struct quern_profile own = quern_text_sample_profile(sample, row, i);
        struct quern_profile below = quern_text_sample_profile(sample, row + 1, i);
        bool word =
            own.filled > below.filled && own.numbers + own.dates == below.numbers + below.dates;
        if (!word && i == 2 && cell.length) return false; /* NA, true or a date */
        known |= cell.length > 2 && quern_name_is_known(cell);
        if (word && quern_mostly(below.numbers + below.dates, below.filled)) {
            above_value |= i >= 2;
            above_numbers += below.numbers == below.filled;
        }
    }
    return above_value || above_numbers >= 2 || (known && !recurs(sample, row));
}

/* Whether two rows have numbers and words in the same places, with a number among them. */
static bool resembles(const struct quern_text_sample *sample, size_t row, size_t data)
{
    bool number = false;
    if (data >= sample->count || sample->rows[row].marked ||
        sample->rows[row].width != sample->rows[data].width)
        return false;
    for (size_t i = 0; i < sample->rows[row].width; i++) {
        quern_id a = quern_text_sample_cell(sample, row, i),
                 b = quern_text_sample_cell(sample, data, i);
        if (!a.length != !b.length || quern_is_number(a) != quern_is_number(b)) return false;
        number |= quern_is_number(a);
    }
    return number;
}

/* Without a header below it, only a lone phrase is taken for a title. */
static bool is_lone_title(const struct quern_text_sample *sample, size_t row, size_t width)
{
    quern_id text = quern_text_sample_cell(sample, row, 0);
    bool letter = false;
    if (sample->rows[row].filled != 1 || (sample->rows[row].width == 2 && width == 2)) return false;
    for (size_t i = 0; i < text.length; i++) {
        if (strchr(",;|\t", text.bytes[i])) return false;
        letter |= quern_is_letter(text.bytes[i]);
    }
    return letter;
}

/* ---- The shape of a table ---- */

/* The commonest width among the first rows, or of equals the earliest that is above 1. */
static size_t usual_width(const struct quern_text_sample *sample)
{
    size_t widths[TRIAL_ROWS], count = 0, best = 0, best_votes = 0;
    for (size_t row = 0; row < sample->count && count < TRIAL_ROWS; row++)
        if (!is_comment(sample, row)) widths[count++] = sample->rows[row].width;
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t j = 0; j < count; j++)
            votes += widths[j] == widths[i];
        if (votes > best_votes || (best == 1 && widths[i] > 1)) {
            if (widths[i] == 1 && best > 1) continue;
            best = widths[i];
            best_votes = votes;
        }
    }
    return best;
}

static bool find_named_header(const struct quern_plan *plan, const struct quern_text_sample *sample,
                              struct shape *shape)
{
    size_t titles = 0;
    for (size_t row = 0; row < sample->count && titles < MOST_TITLES; row++) {
        titles += !is_comment(sample, row);
        if (!is_named_header(plan, sample, row)) continue;
        size_t below = next_unmarked(sample, row + 1);
        /* A title may mention users and items too. */
        if (is_named_header(plan, sample, below) &&
            !quern_same_bytes(sample->rows[row].text, sample->rows[below].text))
            continue;
        size_t width = sample->rows[row].width - starts_with_lone_mark(sample, row);
        *shape = (struct shape){row, row + 1, width, true};
        /* Rows above it may be from a part that had no header. */
        for (size_t above = row; above-- > 0;)
            if (resembles(sample, above, below)) shape->data = above;
        return true;
    }
    return false;
}

static struct shape find_shape(const struct quern_plan *plan, quern_header_rule header,
                               const struct quern_text_sample *sample)
{
    struct shape shape = {SIZE_MAX, 0, usual_width(sample), false};
    if (header != QUERN_HEADER_NO && find_named_header(plan, sample, &shape)) return shape;
    for (; shape.data < sample->count; shape.data++) {
        const struct quern_text_sample_row *row = &sample->rows[shape.data];
        bool comment = row->marked && (row->width != shape.width || is_comment(sample, shape.data));
        const bool only_items = plan->user.length && shape.width == 1;
        if (!comment && (only_items || !is_lone_title(sample, shape.data, shape.width))) break;
    }
    if (header == QUERN_HEADER_NO) return shape;
    /* Details of an export may stand above the header, in rows that are narrower. */
    size_t row = shape.data;
    while (row < sample->count && row < shape.data + MOST_TITLES &&
           sample->rows[row].filled + 1 < shape.width)
        row++;
    if (row < sample->count && is_other_header(sample, row))
        return (struct shape){row, row + 1, sample->rows[row].width, false};
    if (header == QUERN_HEADER_YES && shape.data < sample->count)
        return (struct shape){shape.data, shape.data + 1, sample->rows[shape.data].width, false};
    return shape;
}

/* ---- The separator ---- */

/* Blanks are found within cells so often that they must explain a row fully to count. */
static bool explained_by_blanks(const struct quern_text_sample *sample, size_t row)
{
    quern_id text = sample->rows[row].text;
    bool mixed = memchr(text.bytes, '\t', text.length) && memchr(text.bytes, ' ', text.length);
    for (size_t i = 0; i < sample->rows[row].width; i++) {
        struct quern_cell cell = sample->cells[sample->rows[row].first + i];
        if (cell.kind == QUERN_CELL_QUOTED || (i >= 2 && quern_is_number(cell.text))) continue;
        if (mixed && !quern_is_number(cell.text)) return false;
        for (size_t at = 0; at < cell.text.length; at++)
            if (strchr(",;|", cell.text.bytes[at]) ||
                quern_starts_with(quern_after(cell.text, at), "::"))
                return false;
    }
    return true;
}

/* From 0 to 1: a row that has the table's width, and better, two ids and a number. */
static double row_merit(const struct quern_text_sample *sample, size_t row, size_t width,
                        bool blanks)
{
    size_t own = sample->rows[row].width;
    if (own < 2) return 0;
    if (own != width) return 0.1;
    if (blanks && !explained_by_blanks(sample, row)) return 0.5;
    if (!quern_text_sample_cell(sample, row, 1).length) return 0.6;
    for (size_t i = 2; i < quern_min(width, MOST_NAMES); i++) {
        quern_id cell = quern_text_sample_cell(sample, row, i);
        if (quern_is_number(cell) || quern_is_missing(cell)) return 1;
    }
    return 0.7;
}

static double table_merit(const struct quern_text_sample *sample, struct shape shape, bool blanks)
{
    double sum = 0;
    size_t rows = 0;
    if (shape.width < 2) return 0;
    for (size_t row = shape.data; row < sample->count; row++) {
        if (is_comment(sample, row)) continue;
        sum += row_merit(sample, row, shape.width, blanks);
        rows++;
    }
    double merit = rows ? sum / (double)rows : 0.01;
    return shape.named && merit > 0 ? merit + (blanks ? 0.25 : 1) : merit;
}

/* Takes Excel's "sep=;" line, which may have been saved again in quotes or with empty cells. */
static void take_separator_line(struct quern_span *head, char *separator)
{
    struct quern_span rest = *head;
    quern_id line = quern_take_line(&rest);
    if (quern_starts_with(line, "\"")) line = quern_after(line, 1);
    if (!quern_starts_with(line, "sep=") || line.length < 5 || line.bytes[4] == '"') return;
    for (size_t i = 5; i < line.length; i++)
        if (line.bytes[i] != line.bytes[4] && !strchr("\",; ", line.bytes[i])) return;
    *separator = line.bytes[4];
    *head = rest;
}

static quern_status choose_separator(struct quern_plan *plan, quern_header_rule header,
                                     struct quern_span *head, struct quern_text_sample *sample,
                                     quern_error *err)
{
    char declared[2] = "";
    take_separator_line(head, declared);
    const char *best = plan->options.separator ? plan->options.separator : declared, *rival = NULL;
    double best_merit = 0;
    for (size_t i = 0; i < QUERN_LENGTH(separators) && !plan->options.separator && !*declared;
         i++) {
        struct quern_dialect dialect = quern_dialect_of(separators[i].bytes, plan->options.quoting);
        bool blanks = quern_splits_at_blanks(&dialect);
        QUERN_CHECK(quern_text_sample_read(sample, &dialect, *head, TRIAL_ROWS, err));
        double merit = table_merit(sample, find_shape(plan, header, sample), blanks);
        /* One person's items may stand alone, and have spaces and commas within them. */
        if (plan->user.length && merit < 0.5) continue;
        if (plan->user.length && blanks &&
            !quern_holds_numbers(quern_text_sample_profile(sample, 0, 1)))
            continue;
        if (merit > best_merit) {
            best = separators[i].bytes;
            best_merit = merit;
            rival = NULL;
        } else if (merit == best_merit && merit > 0 && !blanks) {
            rival = separators[i].name;
        }
    }
    if (rival) QUERN_DOUBT(plan, "%s would also separate the columns (see `separator`)", rival);
    plan->dialect = quern_dialect_of(*best ? best : ",", plan->options.quoting);
    return QUERN_OK;
}

static void summarize(struct quern_plan *plan)
{
    const char *bytes = plan->dialect.separator;
    size_t i = 0;
    while (i < QUERN_LENGTH(separators) && strcmp(separators[i].bytes, bytes) != 0)
        i++;
    if (i < QUERN_LENGTH(separators))
        QUERN_SUMMARIZE(plan, "separated by %s", separators[i].name);
    else
        QUERN_SUMMARIZE(plan, "separated by '%s'", quern_quote(bytes, strlen(bytes)).text);
    QUERN_SUMMARIZE(plan, "%s header", plan->names ? "with a" : "no");
}

/* ---- Settling ---- */

static bool has_distinct_first_cells(const struct quern_text_sample *sample, size_t first)
{
    for (size_t row = first; row < quern_min(sample->count, MOST_NAMES); row++)
        for (size_t above = first; above < row; above++)
            if (quern_same_bytes(quern_text_sample_cell(sample, row, 0),
                                 quern_text_sample_cell(sample, above, 0)))
                return false;
    return true;
}

/* R's write.table() starts each row with a name, usually its number, and the header lacks that
 * column. But a header may as well lack its last, so the rows must show which it is. */
static bool omits_row_names(struct quern_plan *plan, const struct quern_text_sample *sample,
                            size_t header)
{
    const size_t width = sample->rows[header].width, first = header + 1;
    for (size_t row = first; row < sample->count; row++)
        if (sample->rows[row].width != width + 1) return false;
    const struct quern_profile names = quern_text_sample_profile(sample, first, 0);
    const struct quern_profile last = quern_text_sample_profile(sample, first, width);
    if (!last.filled || !has_distinct_first_cells(sample, first)) return false;
    if (names.counts_rows && sample->cells[sample->rows[first].first].kind == QUERN_CELL_QUOTED)
        return true;
    for (size_t i = 0; i < quern_min(width, MOST_NAMES); i++) {
        const quern_id name = quern_text_sample_cell(sample, header, i);
        const struct quern_profile under = quern_text_sample_profile(sample, first, i);
        const struct quern_profile next = quern_text_sample_profile(sample, first, i + 1);
        if (quern_name_fit(name, QUERN_ROLE_TIME) &&
            quern_holds_times(under) != quern_holds_times(next))
            return quern_holds_times(next);
        if (!quern_name_fit(name, QUERN_ROLE_VALUE)) continue;
        if (!quern_holds_numbers(next) || quern_holds_times(next)) return false;
        if (!quern_holds_numbers(under)) return true;
    }
    const bool many = names.numbers >= 20;
    if (names.counts_rows != many)
        QUERN_DOUBT(plan, "the header is one name short, so column 1 is taken for R's row names "
                          "(see `columns`)");
    return names.counts_rows || many;
}

static quern_status take_header(struct quern_plan *plan, struct quern_text_sample *sample,
                                size_t row, quern_error *err)
{
    struct quern_cell *cells = sample->cells + sample->rows[row].first;
    size_t width = sample->rows[row].width;
    if (quern_splits_at_blanks(&plan->dialect) && starts_with_lone_mark(sample, row))
        return quern_plan_set_names(plan, cells + 1, width - 1, 0, err);
    return quern_plan_set_names(plan, cells, width, omits_row_names(plan, sample, row), err);
}

static quern_status check_width(const struct quern_plan *plan,
                                const struct quern_text_sample *sample, quern_error *err)
{
    quern_id text = sample->rows[next_unmarked(sample, 0) % sample->count].text;
    if (plan->width < 2 && !plan->user.length)
        return QUERN_REFUSE(plan, err,
                            "'%s' is a single column, but a rating needs a user and an item; if "
                            "the separator is unusual, give it with `separator`, and if these are "
                            "one person's items, add `user` NAME",
                            quern_quote(text.bytes, text.length).text);
    if (plan->width > QUERN_IMPORT_MAX_COLUMNS)
        return QUERN_FAIL(err, QUERN_ELIMIT, "%s: has more columns than the limit of %d",
                          plan->name, QUERN_IMPORT_MAX_COLUMNS);
    return QUERN_OK;
}

/* Some programs end each row with a separator, but not the header. */
static void allow_padding(struct quern_plan *plan, const struct quern_text_sample *sample)
{
    size_t width = sample->rows[0].width, padded = 0;
    for (size_t row = 0; row < sample->count; row++)
        padded += sample->rows[row].width == width;
    if (width > plan->width && padded * 2 > sample->count) plan->padded_width = width;
}

/* Says what was passed over or taken for data that could have been the other. */
static void doubt_start(struct quern_plan *plan, quern_header_rule header,
                        const struct quern_text_sample *sample, struct shape shape)
{
    if (!plan->names && header == QUERN_HEADER_AUTO && shape.data < sample->count &&
        is_numbered_header(sample, shape.data, 0) && shape.width > 2)
        QUERN_DOUBT(
            plan,
            "the first row is read as data, though it may only number the columns (see `header`)");
    for (size_t row = 0; row < shape.data && row < shape.header; row++) {
        quern_id text = sample->rows[row].text;
        if (sample->rows[row].marked || sample->rows[row].filled != shape.width) continue;
        QUERN_DOUBT(plan, "'%s' stands above the header, and is taken for a title (see `header`)",
                    quern_quote(text.bytes, text.length).text);
        break;
    }
}

quern_status quern_find_table(struct quern_plan *plan, quern_header_rule header,
                              struct quern_span *head, struct quern_text_sample *sample,
                              quern_error *err)
{
    QUERN_CHECK(choose_separator(plan, header, head, sample, err));
    QUERN_CHECK(quern_text_sample_read(sample, &plan->dialect, *head, SAMPLE_ROWS, err));
    struct shape shape = find_shape(plan, header, sample);
    plan->width = plan->padded_width = shape.width;
    if (shape.header != SIZE_MAX) QUERN_CHECK(take_header(plan, sample, shape.header, err));
    if (shape.width) QUERN_CHECK(check_width(plan, sample, err));
    if (shape.data < sample->count)
        *head = sample->rows[shape.data].from;
    else if (sample->count)
        *head = sample->rows[sample->count - 1].after;
    doubt_start(plan, header, sample, shape);
    plan->preamble = shape.data - (shape.header < shape.data);
    quern_text_sample_keep_data(sample, shape.data, plan);
    plan->empty = !sample->count && !head->more;
    if (!plan->width && head->more)
        return QUERN_REFUSE(plan, err, "there is no row in the first %d MB",
                            QUERN_IMPORT_MAX_ROW >> 20);
    if (sample->count) allow_padding(plan, sample);
    summarize(plan);
    return QUERN_OK;
}
