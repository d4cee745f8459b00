/* Parquet files as Arrow streams, through DuckDB. The directories key=value that a file lies in are
 * further columns. */
#ifndef INPUT_PARQUET_H
#define INPUT_PARQUET_H

#include "input/walk.h"

#include <quern/arrow.h>

typedef struct input_parquet input_parquet;

/* Makes *stream of the walk's present file, and if `joined` of those after it too, which must have
 * the same columns. Hand it to a call of quern/arrow.h. *out lasts until that releases it. */
quern_status input_parquet_open(input_walk *walk, bool joined, struct ArrowArrayStream *stream,
                                input_parquet **out, quern_error *err);

/* Beyond the first rows, reads only these columns, which count from 1. Any 0 is passed over. */
void input_parquet_narrow(input_parquet *parquet, const size_t *columns, size_t count);

#endif
