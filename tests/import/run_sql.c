/* Runs its argument in DuckDB, which is how the tests write their Parquet files. */
#include <duckdb.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    duckdb_database database;
    duckdb_connection connection;
    duckdb_result result;
    if (argc != 2 || duckdb_open(NULL, &database) != DuckDBSuccess) return 2;
    if (duckdb_connect(database, &connection) != DuckDBSuccess) return 2;
    (void)duckdb_query(connection, "SET autoinstall_known_extensions = false", NULL);
    const int failed = duckdb_query(connection, argv[1], &result) != DuckDBSuccess;
    if (failed) (void)fprintf(stderr, "%s\n", duckdb_result_error(&result));
    duckdb_destroy_result(&result);
    duckdb_disconnect(&connection);
    duckdb_close(&database);
    return failed;
}
