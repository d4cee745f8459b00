/* Stands in for parquet.c in a build without DuckDB, to say so. */
#include "input/parquet.h"

#include "cli/cli.h"

quern_status input_parquet_open(input_walk *walk, bool joined, struct ArrowArrayStream *stream,
                                input_parquet **out, quern_error *err)
{
    (void)joined, (void)stream, (void)out;
    return cli_fail(err, QUERN_EINPUT,
                    "%s: is a Parquet file, and this quern was built without DuckDB; install its C "
                    "library (libduckdb-devel in conda-forge) and configure --with-duckdb=PREFIX, "
                    "or save the table as CSV",
                    input_source_stream(walk->source)->name);
}

void input_parquet_narrow(input_parquet *parquet, const size_t *columns, size_t count)
{
    (void)parquet, (void)columns, (void)count;
}
