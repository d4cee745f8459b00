/* Images as rows of a table: the label, then the pixels. A header may put the label elsewhere. */
#include "base/sizes.h"
#include "import/images/importer.h"
#include "import/images/table.h"

#include <string.h>

/* How many columns hold the label or the targets. */
static size_t answer_columns(const quern_image_importer *importer, const struct quern_table *table)
{
    if (importer->options.unlabelled) return 0;
    if (table->label_column) return quern_max(importer->options.targets, 1);
    if (importer->answers.name || table->pixels_first) return 0;
    return quern_max(importer->options.targets, 1);
}

static quern_status settle_shape(quern_image_importer *importer, size_t pixels, bool label_assumed,
                                 quern_error *err)
{
    quern_error reason;

    if (quern_importer_shape_rows(importer, pixels, &reason) == QUERN_OK) return QUERN_OK;
    bool fits_whole =
        label_assumed && quern_importer_shape_rows(importer, pixels + 1, NULL) == QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT, "%s%s", reason.message,
                      fits_whole ? "; if its rows have no label, give `unlabelled`" : "");
}

static quern_status read_rows(quern_image_importer *importer, struct quern_table *table,
                              quern_error *err)
{
    size_t width = answer_columns(importer, table);
    size_t first = width == 1 && table->label_column ? table->label_column - 1 : 0;

    if (table->columns <= width)
        return QUERN_BAD_LINE(table->feed, err,
                              "the line has no pixels; if these are labels, name the images first");
    size_t pixels = table->columns - width;
    QUERN_CHECK(settle_shape(importer, pixels, width && !table->label_column, err));
    importer->report.header = table->header;
    importer->report.label_column = width ? first + 1 + table->row_names : 0;
    QUERN_CHECK(quern_importer_begin(importer, QUERN_FROM_NUMBERS, width > 0, err));
    while (!table->ended) {
        const double *values = table->values;
        memcpy(importer->row, values, first * sizeof *values);
        memcpy(importer->answer, values + first, width * sizeof *values);
        memcpy(importer->row + first, values + first + width, (pixels - first) * sizeof *values);
        QUERN_CHECK(quern_importer_put(importer, err));
        if (quern_importer_full(importer)) break;
        QUERN_CHECK(quern_table_next(table, err));
    }
    return QUERN_OK;
}

quern_status quern_import_csv(quern_image_importer *importer, struct quern_feed *feed,
                              quern_error *err)
{
    struct quern_table table = {.feed = feed};
    quern_status st = quern_table_begin(&table, err);

    if (st == QUERN_OK && !table.ended) st = read_rows(importer, &table, err);
    quern_free(table.values);
    return st;
}
