/* The directories key=value in a file's path, as Hive and Spark write them, and as Arrow columns
 * that have that value in every row. */
#ifndef INPUT_PARTITIONS_H
#define INPUT_PARTITIONS_H

#include <quern/arrow.h>

enum { INPUT_MOST_PARTITIONS = 16, INPUT_LONGEST_PARTITION = 256 };

typedef struct {
    char key[INPUT_LONGEST_PARTITION], value[INPUT_LONGEST_PARTITION]; /* a null is empty */
} input_partition;

/* Returns how many there are. A key that `own`, the file's schema, has a column for is left out. */
size_t input_find_partitions(const char *path, const struct ArrowSchema *own,
                             input_partition found[INPUT_MOST_PARTITIONS]);

/* The two structs below point into themselves, so they stay where they are filled. Neither has
 * anything to release. */

typedef struct {
    struct ArrowSchema schema, dictionary;
    char name[INPUT_LONGEST_PARTITION];
} input_partition_field;

typedef struct {
    struct ArrowArray array, dictionary;
    const void *buffers[2], *dictionary_buffers[3];
    int32_t offsets[2];
    char value[INPUT_LONGEST_PARTITION];
} input_partition_column;

void input_partition_describe(const input_partition *partition, input_partition_field *field);

/* `zeros` has `rows` bytes, and lasts as long as the column. */
void input_partition_fill(const input_partition *partition, int64_t rows, const void *zeros,
                          input_partition_column *column);

#endif
