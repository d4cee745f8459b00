/* Tables of features. A first line that starts with "=" gives the columns. */
#include "features/features.h"
#include "import/memory.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_rows(const quern_features *features)
{
    const struct quern_feature_schema *schema = &features->schema;
    uint32_t *counts = calloc(schema->count + 1, sizeof *counts);
    if (!counts) abort();
    for (uint32_t id = 0; id < features->ids.count; id++) {
        const struct quern_feature_row row = quern_feature_row(&features->rows, id);
        for (size_t i = 0; i < row.count; i++) {
            if (row.features[i] >= schema->count || !(fabsf(row.values[i]) <= 1.5F)) abort();
            if (i && row.features[i] <= row.features[i - 1]) abort();
            counts[row.features[i]]++;
        }
    }
    for (uint32_t i = 0; i < schema->count; i++)
        if (counts[i] != schema->id_counts[i]) abort();
    free(counts);
}

/* Whatever is learned must be a schema that a model can hold. */
static void check_storing(const struct quern_feature_schema *schema)
{
    struct quern_writer *writer;
    quern_file *file;
    size_t size;
    if (quern_writer_create(QUERN_KIND_MODEL, NULL, 0, &writer, NULL) != QUERN_OK ||
        quern_schema_write(schema, QUERN_ITEMS, writer, NULL) != QUERN_OK ||
        quern_writer_finish(writer, NULL) != QUERN_OK)
        abort();
    void *bytes = quern_writer_take(writer, &size);
    if (quern_file_adopt(bytes, size, "model", &file, NULL) != QUERN_OK ||
        quern_schema_verify(file, QUERN_ITEMS, NULL) != QUERN_OK)
        abort();
    quern_file_close(file);
    quern_writer_free(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_text text = {(const char *)data, size, 0};
    const char *line_end = size && data[0] == '=' ? memchr(data, '\n', size) : NULL;
    char *columns = NULL;
    if (line_end) {
        const size_t length = (size_t)(line_end - text.bytes);
        columns = strndup(text.bytes + 1, length - 1);
        text = (struct memory_text){line_end + 1, size - length - 1, 0};
    }
    quern_features_options options;
    quern_features_options_init(&options, sizeof options);
    options.columns = columns;
    options.skip_bad = size % 2 == 0;
    options.side = size % 3 == 0 ? QUERN_USERS : QUERN_ITEMS;
    const quern_stream stream = stream_of(&text);
    quern_features *features;
    quern_error error;
    const quern_status st = quern_features_read(&stream, &options, &features, &error);
    if (st == QUERN_OK) {
        if (strchr(features->info.summary, '\n')) abort();
        check_rows(features);
        check_storing(&features->schema);
    } else if (st != QUERN_EINPUT && st != QUERN_ELIMIT && !(st == QUERN_EINVAL && columns)) {
        abort();
    }
    quern_features_free(features);
    free(columns);
    return 0;
}
