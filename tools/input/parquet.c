/* A file is read by two queries. The first has all columns of the first rows, from which the
 * importer chooses. The second streams the chosen columns, so that a column of reviews costs
 * nothing.
 *
 * DuckDB is given the file as /dev/fd/N, since it takes a name for a pattern or a URL. */
#include "input/parquet.h"

#include "cli/cli.h"
#include "input/optional.h"
#include "input/partitions.h"

#include <duckdb.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// clang-format off
#define DUCKDB_FUNCTIONS(F) \
    F(duckdb_bind_varchar) F(duckdb_close) F(duckdb_connect) F(duckdb_create_config) \
    F(duckdb_destroy_arrow) F(duckdb_destroy_config) F(duckdb_destroy_data_chunk) \
    F(duckdb_destroy_prepare) F(duckdb_destroy_result) F(duckdb_disconnect) \
    F(duckdb_execute_prepared_arrow) F(duckdb_execute_prepared_streaming) F(duckdb_open_ext) \
    F(duckdb_prepare) F(duckdb_prepare_error) F(duckdb_query) F(duckdb_query_arrow_array) \
    F(duckdb_query_arrow_error) F(duckdb_query_arrow_schema) F(duckdb_result_arrow_array) \
    F(duckdb_result_error) F(duckdb_set_config) F(duckdb_stream_fetch_chunk)
// clang-format on
INPUT_OPTIONAL(duck, DUCKDB, "DuckDB's C library (in conda-forge, libduckdb)");

enum { FIRST_ROWS = 4096 /* more than the importer looks at */, MOST_CHOSEN = 4 };

/* Starting a database takes longer than a small file does, so the files that are open share one. */
static duckdb_database database;
static size_t database_users;

struct file {
    int fd;
    char link[32];
    duckdb_arrow first; /* the result of the first query */
    duckdb_result rest; /* of the second, if `streaming` */
    bool streaming;
    int64_t given, met; /* rows of the first query, and of the second */
    input_partition partitions[INPUT_MOST_PARTITIONS];
    size_t partition_count;
};

struct input_parquet {
    input_walk *walk;
    bool joined;
    duckdb_connection connection;
    struct file file;
    size_t chosen[MOST_CHOSEN], chosen_count; /* of the file's own columns; none stands for all */
    quern_error failure;

    /* The first file's columns, and then its partitions. */
    struct ArrowSchema own, **children;
    input_partition_field fields[INPUT_MOST_PARTITIONS];
    size_t width;
};

/* ---- DuckDB ---- */

static bool start_database(void)
{
    static const char *const settings[][2] = {{"autoinstall_known_extensions", "false"},
                                              {"autoload_known_extensions", "false"},
                                              {"temp_directory", ""},
                                              {"threads", "1"}};
    duckdb_config config = NULL;
    bool fine = duck.duckdb_create_config(&config) == DuckDBSuccess;
    for (size_t i = 0; fine && i < sizeof settings / sizeof *settings; i++)
        fine = duck.duckdb_set_config(config, settings[i][0], settings[i][1]) == DuckDBSuccess;
    fine = fine && duck.duckdb_open_ext(NULL, &database, config, NULL) == DuckDBSuccess;
    duck.duckdb_destroy_config(&config);
    return fine;
}

static quern_status connect_to_database(input_parquet *parquet, const char *name, quern_error *err)
{
    database_users++;
    if ((!database && !start_database()) ||
        duck.duckdb_connect(database, &parquet->connection) != DuckDBSuccess)
        return cli_fail(err, QUERN_ENOMEM, "%s: cannot start DuckDB to read it", name);
    /* Later versions cache files by name, and here names are used again. Earlier ones refuse this.
     */
    (void)duck.duckdb_query(parquet->connection, "SET enable_external_file_cache = false", NULL);
    return QUERN_OK;
}

static quern_status refuse(const input_parquet *parquet, const char *cause, quern_error *err)
{
    if (!cause) cause = "DuckDB gives no reason";
    const char *link = strstr(cause, parquet->file.link);
    const char *after = link ? link + strlen(parquet->file.link) : "";
    const size_t before = link ? (size_t)(link - cause) : strcspn(cause, "\n");
    return cli_fail(err, QUERN_EINPUT,
                    "cannot be read as Parquet, and may be cut or damaged (%.*s%s%.*s)",
                    (int)before, cause, link ? cli_base_name(parquet->walk->path) : "",
                    (int)strcspn(after, "\n"), after);
}

/* Runs the first query, or else the second. */
static quern_status run_query(input_parquet *parquet, bool first, quern_error *err)
{
    struct file *file = &parquet->file;
    char columns[MOST_CHOSEN * 24] = "*", limit[24] = "", query[sizeof columns + 64];
    for (size_t i = 0, length = 0; !first && i < parquet->chosen_count; i++)
        length += (size_t)snprintf(columns + length, sizeof columns - length, "%s#%zu",
                                   i ? ", " : "", parquet->chosen[i] + 1);
    if (first) (void)snprintf(limit, sizeof limit, " LIMIT %d", FIRST_ROWS);
    (void)snprintf(query, sizeof query, "SELECT %s FROM read_parquet(?)%s", columns, limit);

    duckdb_prepared_statement statement = NULL;
    quern_status st = QUERN_OK;
    if (duck.duckdb_prepare(parquet->connection, query, &statement) != DuckDBSuccess ||
        duck.duckdb_bind_varchar(statement, 1, file->link) != DuckDBSuccess) {
        st = refuse(parquet, duck.duckdb_prepare_error(statement), err);
    } else if (first) {
        if (duck.duckdb_execute_prepared_arrow(statement, &file->first) != DuckDBSuccess)
            st = refuse(parquet, file->first ? duck.duckdb_query_arrow_error(file->first) : NULL,
                        err);
    } else {
        file->streaming = true;
        if (duck.duckdb_execute_prepared_streaming(statement, &file->rest) != DuckDBSuccess)
            st = refuse(parquet, duck.duckdb_result_error(&file->rest), err);
    }
    duck.duckdb_destroy_prepare(&statement);
    return st;
}

/* ---- Files ---- */

static void close_file(struct file *file)
{
    if (file->streaming) duck.duckdb_destroy_result(&file->rest);
    duck.duckdb_destroy_arrow(&file->first);
    if (file->fd >= 0) (void)close(file->fd);
    *file = (struct file){.fd = -1};
}

/* The caller releases *schema if it was filled. */
static quern_status open_file(input_parquet *parquet, struct ArrowSchema *schema, quern_error *err)
{
    struct file *file = &parquet->file;
    input_source *source = parquet->walk->source;
    const char *name = input_source_stream(source)->name, *path = input_source_mappable(source);
    quern_error cause;
    if (!path)
        CLI_CHECK(input_source_copy(source, parquet->walk->spill_directory, &file->fd, err));
    else if ((file->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return cli_fail(err, QUERN_EIO, "%s: cannot open: %s", name, strerror(errno));
    (void)snprintf(file->link, sizeof file->link, "/dev/fd/%d", file->fd);
    if (access(file->link, R_OK) != 0)
        return cli_fail(err, QUERN_EIO,
                        "%s: reading Parquet needs /dev/fd, which this system lacks", name);
    quern_status st = run_query(parquet, true, &cause);
    if (st == QUERN_OK && duck.duckdb_query_arrow_schema(
                              file->first, (duckdb_arrow_schema *)&schema) != DuckDBSuccess)
        st = refuse(parquet, "a column has a type that Arrow lacks", &cause);
    if (st != QUERN_OK) return cli_fail(err, st, "%s: %s", name, cause.message);
    file->partition_count =
        input_find_partitions(input_walk_inner_path(parquet->walk), schema, file->partitions);
    return QUERN_OK;
}

static bool same_schema(const struct ArrowSchema *a, const struct ArrowSchema *b)
{
    bool same = a->n_children == b->n_children;
    for (int64_t i = 0; same && i < a->n_children; i++) {
        const struct ArrowSchema *x = a->children[i], *y = b->children[i];
        same = strcmp(x->name, y->name) == 0 && strcmp(x->format, y->format) == 0 &&
               x->n_children == y->n_children;
        /* Of nested types, only the elements of lists are read. */
        if (same && x->n_children == 1)
            same = strcmp(x->children[0]->format, y->children[0]->format) == 0;
    }
    return same;
}

static quern_status join_next_file(input_parquet *parquet, quern_error *err)
{
    const struct file *file = &parquet->file;
    struct ArrowSchema schema = {0};
    close_file(&parquet->file);
    CLI_CHECK(input_walk_next(parquet->walk, err));
    quern_status st = parquet->walk->is_parquet ? open_file(parquet, &schema, err) : QUERN_OK;
    bool same = schema.release && same_schema(&schema, &parquet->own) &&
                (size_t)schema.n_children + file->partition_count == parquet->width;
    for (size_t i = 0; same && i < file->partition_count; i++)
        same = strcmp(file->partitions[i].key, parquet->fields[i].name) == 0;
    if (schema.release) schema.release(&schema);
    if (st != QUERN_OK || same) return st;
    return cli_fail(err, QUERN_EINPUT,
                    "%s is not Parquet with the columns and types of the file before it",
                    input_source_stream(parquet->walk->source)->name);
}

/* The file's next rows, of which the first *repeated have been given before. *rows stays released
 * at the end. */
static quern_status fetch(input_parquet *parquet, struct ArrowArray *rows, int64_t *repeated,
                          quern_error *err)
{
    struct file *file = &parquet->file;
    if (!file->streaming) {
        if (duck.duckdb_query_arrow_array(file->first, (duckdb_arrow_array *)&rows) !=
            DuckDBSuccess)
            return refuse(parquet, duck.duckdb_query_arrow_error(file->first), err);
        file->given += rows->release ? rows->length : 0;
        if (rows->release || file->given < FIRST_ROWS) return QUERN_OK;
        CLI_CHECK(run_query(parquet, false, err));
    }
    duckdb_data_chunk chunk = duck.duckdb_stream_fetch_chunk(file->rest);
    if (!chunk) {
        const char *cause = duck.duckdb_result_error(&file->rest);
        return cause ? refuse(parquet, cause, err) : QUERN_OK;
    }
    duck.duckdb_result_arrow_array(file->rest, chunk, (duckdb_arrow_array *)&rows);
    duck.duckdb_destroy_data_chunk(&chunk);
    if (!rows->release) return refuse(parquet, NULL, err);
    if (file->met < file->given) *repeated = file->given - file->met;
    if (*repeated > rows->length) *repeated = rows->length;
    file->met += rows->length;
    return QUERN_OK;
}

/* ---- The stream ---- */

/* DuckDB's columns in their places in the schema, and the partitions. */
struct batch {
    struct ArrowArray rows, **children;
    void *zeros;
    input_partition_column partitions[];
};

static void release_batch(struct ArrowArray *array)
{
    struct batch *batch = array->private_data;
    batch->rows.release(&batch->rows);
    free((void *)batch->children);
    free(batch->zeros);
    free(batch);
    array->release = NULL;
}

/* Takes `rows` over. */
static quern_status make_batch(const input_parquet *parquet, struct ArrowArray *rows,
                               int64_t repeated, struct ArrowArray *out, quern_error *err)
{
    const struct file *file = &parquet->file;
    const size_t partitions = file->partition_count;
    struct batch *batch = malloc(sizeof *batch + partitions * sizeof *batch->partitions);
    if (!batch) {
        rows->release(rows);
        return cli_out_of_memory(err);
    }
    batch->rows = *rows;
    batch->children = (struct ArrowArray **)calloc(parquet->width, sizeof(struct ArrowArray *));
    batch->zeros = calloc((size_t)rows->length + 1, 1);
    *out = (struct ArrowArray){rows->length - repeated,
                               .offset = repeated,
                               .n_children = (int64_t)parquet->width,
                               .children = batch->children,
                               .release = release_batch,
                               .private_data = batch};
    if (!batch->children || !batch->zeros) {
        release_batch(out);
        return cli_out_of_memory(err);
    }
    const bool narrowed = file->streaming && parquet->chosen_count;
    for (size_t i = 0; i < (size_t)rows->n_children; i++)
        batch->children[narrowed ? parquet->chosen[i] : i] = rows->children[i];
    for (size_t i = 0; i < partitions; i++) {
        input_partition_fill(&file->partitions[i], rows->length, batch->zeros,
                             &batch->partitions[i]);
        batch->children[parquet->width - partitions + i] = &batch->partitions[i].array;
    }
    return QUERN_OK;
}

static quern_status next_batch(input_parquet *parquet, struct ArrowArray *out, quern_error *err)
{
    for (out->release = NULL;;) {
        struct ArrowArray rows = {0};
        int64_t repeated = 0;
        CLI_CHECK(fetch(parquet, &rows, &repeated, err));
        if (rows.release) return make_batch(parquet, &rows, repeated, out, err);
        if (!parquet->joined || !input_walk_has_more(parquet->walk)) return QUERN_OK;
        CLI_CHECK(join_next_file(parquet, err));
    }
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    input_parquet *parquet = stream->private_data;
    switch (next_batch(parquet, out, &parquet->failure)) {
    case QUERN_OK: return 0;
    case QUERN_ENOMEM: return ENOMEM;
    case QUERN_ECANCELLED: return ECANCELED;
    case QUERN_EINPUT: return EINVAL;
    default: return EIO;
    }
}

/* The stream owns all of it. */
static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const input_parquet *parquet = stream->private_data;
    *out = (struct ArrowSchema){"+s", .n_children = (int64_t)parquet->width,
                                .children = parquet->children, .release = release_schema};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((const input_parquet *)stream->private_data)->failure.message;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    input_parquet *parquet = stream->private_data;
    close_file(&parquet->file);
    if (parquet->own.release) parquet->own.release(&parquet->own);
    duck.duckdb_disconnect(&parquet->connection);
    if (--database_users == 0) duck.duckdb_close(&database);
    free((void *)parquet->children);
    free(parquet);
    stream->release = NULL;
}

static quern_status join_columns(input_parquet *parquet, quern_error *err)
{
    const struct file *file = &parquet->file;
    const size_t own = (size_t)parquet->own.n_children;
    parquet->width = own + file->partition_count;
    parquet->children = (struct ArrowSchema **)calloc(parquet->width, sizeof(struct ArrowSchema *));
    if (!parquet->children) return cli_out_of_memory(err);
    for (size_t i = 0; i < own; i++)
        parquet->children[i] = parquet->own.children[i];
    for (size_t i = 0; i < file->partition_count; i++) {
        input_partition_describe(&file->partitions[i], &parquet->fields[i]);
        parquet->children[own + i] = &parquet->fields[i].schema;
    }
    return QUERN_OK;
}

quern_status input_parquet_open(input_walk *walk, bool joined, struct ArrowArrayStream *stream,
                                input_parquet **out, quern_error *err)
{
    const char *name = input_source_stream(walk->source)->name;
    CLI_CHECK(input_load(&duck_library, name, "Parquet", err));
    input_parquet *parquet = *out = calloc(1, sizeof *parquet);
    if (!parquet) return cli_out_of_memory(err);
    parquet->walk = walk;
    parquet->joined = joined;
    parquet->file.fd = -1;
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, parquet};
    quern_status st = connect_to_database(parquet, name, err);
    if (st == QUERN_OK) st = open_file(parquet, &parquet->own, err);
    if (st == QUERN_OK) st = join_columns(parquet, err);
    if (st != QUERN_OK) release_stream(stream);
    return st;
}

void input_parquet_narrow(input_parquet *parquet, const size_t *columns, size_t count)
{
    if (parquet->file.streaming || count > MOST_CHOSEN) return;
    for (size_t i = 0; i < count; i++)
        if (columns[i] > 0 && columns[i] <= (size_t)parquet->own.n_children)
            parquet->chosen[parquet->chosen_count++] = columns[i] - 1;
}
