/* Chooses the columns of a table by the rules for text, which are shown its first rows as text. */
#include "import/arrow/layout.h"

#include "base/sizes.h"
#include "import/text/columns.h"
#include "import/text/names.h"

enum { SAMPLE_ROWS = 4000, FEWEST_ROWS = 4, MOST_CELLS = 1 << 16 };

static const struct quern_text_layout arrow_layout = {.id = QUERN_LAYOUT_ARROW,
                                                      .parse = quern_arrow_parse};

/* As programs name the columns of a table that came without names: 0, f0, _c0, column_1, V1. */
static bool is_numbering(quern_id name)
{
    size_t stem = name.length;
    while (stem && quern_is_digit(name.bytes[stem - 1]))
        stem--;
    return stem < name.length &&
           (!stem || quern_place_among((quern_id){name.bytes, stem}, "f _c column column_ v"));
}

static quern_status take_names(struct quern_plan *plan, const struct quern_arrow_table *table,
                               struct quern_cell *cells, quern_error *err)
{
    bool named = plan->options.columns != NULL;
    size_t width = table->width;
    while (!named && width > 1 && table->columns[width - 1].is_index)
        width--;
    for (size_t i = 0; i < width; i++) {
        cells[i] = (struct quern_cell){table->columns[i].name, QUERN_CELL_PLAIN};
        named |= !is_numbering(cells[i].text);
    }
    plan->width = plan->padded_width = width;
    return named ? quern_plan_set_names(plan, cells, width, 0, err) : QUERN_OK;
}

/* Such as the partition day=3 of a data set, which must not be taken for ratings. */
static bool only_labels(const struct quern_plan *plan, const struct quern_arrow_column *column)
{
    if (!plan->names || plan->options.columns) return false;
    return column->is_index || (column->type.index_kind && !quern_name_is_known(column->name));
}

/* `rooms` has one for each cell. Long strings are cut, which makes them no less a word. */
static quern_status take_sample(const struct quern_plan *plan, size_t rows,
                                struct quern_cell *cells, char (*rooms)[QUERN_ARROW_SPELLING],
                                struct quern_text_sample *sample, quern_error *err)
{
    const struct quern_arrow_table *table = plan->u.arrow;
    const size_t width = plan->width;
    for (const struct quern_arrow_batch *batch = table->first; batch; batch = batch->next)
        for (int64_t row = 0; row < batch->array.length && sample->count < rows; row++) {
            struct quern_text_sample_row about = {.width = width, .text = {"", 0}};
            for (size_t i = 0; i < width; i++) {
                const struct quern_arrow_type *type = &table->columns[i].type;
                char *room = *rooms++;
                quern_id text =
                    quern_arrow_text(type, quern_arrow_cell(type, &batch->array, i, row), room);
                text.length = quern_min(text.length, QUERN_ARROW_SPELLING - QUERN_TEXT_PADDING);
                if (only_labels(plan, &table->columns[i])) text.length = 0;
                text.bytes = memmove(room, text.bytes, text.length);
                cells[i] = (struct quern_cell){text, QUERN_CELL_PLAIN};
                about.filled += text.length > 0;
            }
            QUERN_CHECK(quern_text_sample_add(sample, about, cells, err));
        }
    return QUERN_OK;
}

static quern_status find_columns(struct quern_plan *plan, struct quern_arrow_table *table,
                                 size_t rows, quern_error *err)
{
    struct quern_text_sample sample = {0};
    struct quern_cell *cells = NULL;
    char(*rooms)[QUERN_ARROW_SPELLING] = NULL;
    quern_status st;
    QUERN_TRY(QUERN_NEW(cells, table->width, err));
    QUERN_TRY(QUERN_NEW(rooms, rows * table->width, err));
    QUERN_TRY(take_names(plan, table, cells, err));
    if (plan->width < 2 && !plan->user.length)
        QUERN_TRY(QUERN_REFUSE(plan, err, "has one column, but a row needs a user and an item"));
    QUERN_TRY(take_sample(plan, rows, cells, rooms, &sample, err));
    st = quern_find_columns(plan, &sample, err);
done:
    quern_text_sample_clear(&sample);
    quern_free(rooms);
    quern_free(cells);
    return st;
}

static quern_status check_types(struct quern_plan *plan, struct quern_arrow_table *table,
                                quern_error *err)
{
    for (size_t i = 0; i < table->width; i++)
        table->columns[i].unused = true;
    for (enum quern_role role = 0; role < QUERN_ROLES; role++) {
        if (!quern_plan_reads(plan, role)) continue;
        const size_t column = plan->column[role];
        const struct quern_arrow_type *type = &table->columns[column].type;
        const char *format = table->schema.children[column]->format;
        if (type->kind == QUERN_ARROW_OTHER || type->kind >= QUERN_ARROW_LIST)
            return QUERN_REFUSE(
                plan, err,
                "%s cannot be the %s, as it holds no numbers, strings or dates (its "
                "Arrow format is '%.40s'); see `columns`",
                quern_plan_label(plan, column).text, quern_role_name(role), format ? format : "");
        table->columns[column].unused = false;
        if (role == QUERN_ROLE_VALUE && !quern_arrow_is_string(type))
            plan->decimal = QUERN_DECIMAL_POINT;
        plan->unpadded |= role <= QUERN_ROLE_ITEM && quern_arrow_is_string(type);
    }
    return QUERN_OK;
}

quern_status quern_arrow_settle(struct quern_plan *plan, struct quern_arrow_table *table,
                                quern_error *err)
{
    quern_import_options *options = &plan->options;
    const size_t rows = quern_max(FEWEST_ROWS, quern_min(SAMPLE_ROWS, MOST_CELLS / table->width));
    plan->layout = &arrow_layout;
    plan->u.arrow = table;
    plan->is_table = true;
    if (options->layout || options->header || options->quoting || options->separator)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "`layout`, `header`, `quoting` and `separator` are for text, not tables");
    options->header = QUERN_HEADER_YES; /* so the first row is not doubted */
    QUERN_CHECK(quern_arrow_table_fetch(table, (int64_t)rows, err));
    plan->empty = !table->first;
    if (plan->empty) return QUERN_OK;
    QUERN_SUMMARIZE(plan, "a table of %zu column%s", table->width, table->width == 1 ? "" : "s");
    QUERN_CHECK(find_columns(plan, table, rows, err));
    return check_types(plan, table, err);
}
