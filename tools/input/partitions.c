/* Reads partitions from a path. Each becomes a dictionary of one string. */
#include "input/partitions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Undoes escapes such as %2F. */
static void decode(const char *text, const char *end, char out[INPUT_LONGEST_PARTITION])
{
    size_t length = 0;
    for (; text < end && length + 1 < INPUT_LONGEST_PARTITION; text++) {
        const bool escape = *text == '%' && end - text > 2 && isxdigit((unsigned char)text[1]) &&
                            isxdigit((unsigned char)text[2]);
        out[length++] = (char)(escape ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text);
        if (escape) text += 2;
    }
    out[length] = '\0';
}

static bool has_column(const struct ArrowSchema *schema, const char *name)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (strcasecmp(schema->children[i]->name, name) == 0) return true;
    return false;
}

size_t input_find_partitions(const char *path, const struct ArrowSchema *own,
                             input_partition found[INPUT_MOST_PARTITIONS])
{
    size_t count = 0;
    for (const char *end; count < INPUT_MOST_PARTITIONS && (end = strchr(path, '/'));
         path = end + 1) {
        const char *equals = memchr(path, '=', (size_t)(end - path));
        if (!equals) continue;
        input_partition *partition = &found[count];
        decode(path, equals, partition->key);
        decode(equals + 1, end, partition->value);
        if (strcmp(partition->value, "__HIVE_DEFAULT_PARTITION__") == 0) *partition->value = '\0';
        count += !has_column(own, partition->key);
    }
    return count;
}

void input_partition_describe(const input_partition *partition, input_partition_field *field)
{
    memcpy(field->name, partition->key, sizeof field->name);
    field->dictionary = (struct ArrowSchema){"u"};
    field->schema = (struct ArrowSchema){"c", field->name, .dictionary = &field->dictionary};
}

void input_partition_fill(const input_partition *partition, int64_t rows, const void *zeros,
                          input_partition_column *column)
{
    *column = (input_partition_column){
        .array = {rows, .n_buffers = 2, .buffers = column->buffers,
                  .dictionary = &column->dictionary},
        .dictionary = {1, .n_buffers = 3, .buffers = column->dictionary_buffers},
        .buffers = {NULL, zeros},
        .dictionary_buffers = {NULL, column->offsets, column->value},
        .offsets = {0, (int32_t)strlen(partition->value)}};
    memcpy(column->value, partition->value, sizeof column->value);
}
