/* Reading a file of labels or targets. */
#include "base/sizes.h"
#include "import/images/importer.h"
#include "import/images/table.h"

#include <inttypes.h>
#include <math.h>

enum { BLOCK = 1024 };

static quern_status append(struct quern_answers *answers, const double *values, size_t count,
                           quern_error *err)
{
    struct quern_buffer *kept = &answers->values;

    /* What is not finite is refused later, with its place, whichever this decides. */
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]) && values[i] != floor(values[i])) answers->labels = false;
    if (kept->size + count * sizeof *values > kept->capacity)
        QUERN_CHECK(quern_require_memory(quern_mul(kept->size, 4), answers->name, err));
    return quern_buffer_append(kept, values, count * sizeof *values, err);
}

static quern_status begin(struct quern_answers *answers, const char *name, uint64_t width,
                          quern_error *err)
{
    answers->name = name;
    answers->width = width;
    answers->labels = width == 1;
    if (width >= 1 && width <= QUERN_IMAGE_MAX_VALUES) return QUERN_OK;
    return QUERN_BAD_FILE(name, err, "it has %" PRIu64 " values for each image, not 1 to %" PRIu32,
                          width, QUERN_IMAGE_MAX_VALUES);
}

quern_status quern_answers_from_array(struct quern_answers *answers,
                                      const quern_array_source *array, quern_error *err)
{
    if (array->dimensions < 1 || array->dimensions > 2)
        return QUERN_BAD_FILE(array->name, err,
                              "it has %zu dimensions, but labels have 1 and targets 2; name the "
                              "images first and the labels second",
                              array->dimensions);
    QUERN_CHECK(begin(answers, array->name, array->dimensions == 2 ? array->shape[1] : 1, err));
    answers->rows = array->shape[0];
    for (uint64_t left = quern_mul(answers->rows, answers->width); left > 0;) {
        double block[BLOCK];
        size_t length = quern_min(left, BLOCK);
        QUERN_CHECK(array->read(array->user, block, length, err));
        QUERN_CHECK(append(answers, block, length, err));
        left -= length;
    }
    return QUERN_OK;
}

quern_status quern_answers_from_text(struct quern_answers *answers, struct quern_feed *feed,
                                     quern_error *err)
{
    struct quern_table table = {.feed = feed};
    quern_status st;

    QUERN_TRY(quern_feed_begin_text(feed, err));
    QUERN_TRY(quern_table_begin(&table, err));
    if (table.ended)
        QUERN_TRY(QUERN_BAD_FILE(feed->stream.name, err, "it holds no numbers to serve as labels"));
    QUERN_TRY(begin(answers, feed->stream.name, table.columns, err));
    for (; !table.ended; answers->rows++) {
        QUERN_TRY(append(answers, table.values, table.columns, err));
        QUERN_TRY(quern_table_next(&table, err));
    }
done:
    quern_free(table.values);
    return st;
}
