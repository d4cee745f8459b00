/* Lays out tables and records in a buffer, and hands the buffer to a sink. */
#include "cli/writer.h"

#include "cli/flow.h"
#include "cli/number.h"
#include "cli/quote.h"
#include "cli/report.h"
#include "cli/signals.h"

#include <quern/file.h>

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 16, RECORD_DIGITS = 7, LONGEST_NAME = 64 };

/* What a part inherits. */
struct layout {
    bool json, csv, terminal;
    char separator;
    bool in_record;
    char name[LONGEST_NAME];    /* of the record's current value */
    const char *const *columns; /* NULL outside a table */
};

struct cli_writer {
    char *buffer;
    size_t length, capacity;
    cli_sink sink; /* NULL for a part, which grows instead */
    void *user;
    struct layout layout;
    size_t column;
    bool has_rows, has_names;
    char *log_path; /* NULL unless this is a log */
    int log_fd;
    quern_error failure;
};

static void emit(cli_writer *out, const char *bytes, size_t length)
{
    if (length > 0 && out->failure.status == QUERN_OK)
        out->failure.status = out->sink(out->user, bytes, length, &out->failure);
}

static void drain(cli_writer *out)
{
    if (!out->sink) return;
    emit(out, out->buffer, out->length);
    out->length = 0;
}

static bool make_room(cli_writer *out, size_t size)
{
    drain(out);
    if (out->capacity - out->length >= size) return true;
    size_t capacity = 2 * out->length + size;
    char *buffer = out->failure.status == QUERN_OK ? realloc(out->buffer, capacity) : NULL;
    if (!buffer) {
        if (out->failure.status == QUERN_OK) cli_out_of_memory(&out->failure);
        return false;
    }
    out->buffer = buffer;
    out->capacity = capacity;
    return true;
}

/* Where `size` more bytes can go, or NULL after a failure. */
static inline char *reserve(cli_writer *out, size_t size)
{
    if (out->capacity - out->length < size && !make_room(out, size)) return NULL;
    return out->buffer + out->length;
}

static inline void add(cli_writer *out, const char *bytes, size_t length)
{
    char *at = reserve(out, length);
    if (!at) return;
    memcpy(at, bytes, length);
    out->length += length;
}

static inline void add_text(cli_writer *out, const char *text)
{
    add(out, text, strlen(text));
}

static void add_key(cli_writer *out, const char *name)
{
    char *at = reserve(out, cli_quoted_bound(strlen(name)));
    if (at) out->length += cli_quote_json(at, name, strlen(name));
    add_text(out, ": ");
}

static void add_line_name(cli_writer *out)
{
    if (out->layout.csv) {
        if (out->layout.columns) return;
        if (!out->has_names) add_text(out, "name,value\n");
        out->has_names = true;
    }
    add_text(out, out->layout.name);
    add(out, &out->layout.separator, 1);
}

static void begin_json_field(cli_writer *out)
{
    if (out->column > 0) {
        add_text(out, ", ");
    } else {
        if (out->has_rows) add_text(out, ",");
        add_text(out, out->layout.in_record ? "\n    {" : "\n  {");
    }
    add_key(out, out->layout.columns[out->column]);
}

/* Writes what precedes a value, and returns room for it, or NULL after a failure. */
static inline char *begin_value(cli_writer *out, size_t size)
{
    if (out->layout.json) {
        if (out->layout.columns) begin_json_field(out);
    } else if (out->column > 0) {
        add(out, &out->layout.separator, 1);
    } else if (out->layout.in_record) {
        add_line_name(out);
    }
    return reserve(out, size);
}

static inline void end_value(cli_writer *out, size_t length)
{
    out->length += length;
    if (out->layout.columns)
        out->column++;
    else if (!out->layout.json)
        add_text(out, "\n");
}

static void put_header(cli_writer *out)
{
    for (const char *const *column = out->layout.columns; *column; column++)
        cli_put_text(out, *column);
    cli_row_end(out);
}

void cli_table_begin(cli_writer *out, const char *const *columns)
{
    out->layout.columns = columns;
    out->has_rows = false;
    if (out->layout.json) add_text(out, "[");
    if (out->layout.csv && columns[0]) put_header(out);
}

void cli_row_end(cli_writer *out)
{
    add(out, out->layout.json ? "}" : "\n", 1);
    out->column = 0;
    out->has_rows = true;
    if (out->log_path) drain(out);
}

void cli_table_end(cli_writer *out)
{
    out->layout.columns = NULL;
    if (!out->layout.json) return;
    if (out->has_rows) add_text(out, out->layout.in_record ? "\n  " : "\n");
    add_text(out, out->layout.in_record ? "]" : "]\n");
}

void cli_record_begin(cli_writer *out)
{
    out->layout.in_record = true;
    out->has_names = false;
    if (out->layout.json) add_text(out, "{");
}

void cli_name(cli_writer *out, const char *name)
{
    size_t length = strnlen(name, LONGEST_NAME - 1);
    memcpy(out->layout.name, name, length);
    out->layout.name[length] = '\0';
    if (!out->layout.json) return;
    add_text(out, out->has_names ? ",\n  " : "\n  ");
    add_key(out, name);
    out->has_names = true;
}

void cli_record_end(cli_writer *out)
{
    out->layout.in_record = false;
    if (out->layout.json) add_text(out, "\n}\n");
}

static inline size_t quote(const cli_writer *out, char *text, const void *bytes, size_t length)
{
    const bool starts_line = out->column == 0 && !out->layout.in_record;
    if (out->layout.json) return cli_quote_json(text, bytes, length);
    if (out->layout.csv) return cli_quote_cell(text, bytes, length, starts_line);
    return cli_quote_field(text, bytes, length, out->layout.separator, starts_line);
}

void cli_put_bytes(cli_writer *out, const void *bytes, size_t length)
{
    const size_t bound = cli_quoted_bound(length);
    char *at = begin_value(out, 2 * bound);
    if (!at) return;
    if (out->layout.terminal)
        end_value(out, cli_escape_controls(at, at + bound, quote(out, at + bound, bytes, length)));
    else
        end_value(out, quote(out, at, bytes, length));
}

void cli_put_text(cli_writer *out, const char *text)
{
    cli_put_bytes(out, text, strlen(text));
}

static void put_word(cli_writer *out, const char *plain, const char *json)
{
    char *at = begin_value(out, CLI_NUMBER_MAX);
    if (at) end_value(out, (size_t)(stpcpy(at, out->layout.json ? json : plain) - at));
}

void cli_put_bool(cli_writer *out, bool value)
{
    put_word(out, value ? "yes" : "no", value ? "true" : "false");
}

void cli_put_missing(cli_writer *out)
{
    put_word(out, "", "null");
}

void cli_put_unsigned(cli_writer *out, uint64_t value)
{
    char *at = begin_value(out, CLI_NUMBER_MAX);
    if (at) end_value(out, cli_format_unsigned(at, value));
}

void cli_put_signed(cli_writer *out, int64_t value)
{
    char *at = begin_value(out, CLI_NUMBER_MAX);
    if (at) end_value(out, cli_format_signed(at, value));
}

/* NULL if there is no more to write: JSON has no word for what is not finite, and a spreadsheet
 * would run "-inf". */
static inline char *begin_real(cli_writer *out, double value)
{
    if (isfinite(value) || !(out->layout.json || out->layout.csv))
        return begin_value(out, CLI_NUMBER_MAX);
    cli_put_missing(out);
    return NULL;
}

void cli_put_float(cli_writer *out, float value)
{
    char *at = begin_real(out, (double)value);
    if (at) end_value(out, cli_format_float(at, value));
}

void cli_put_double(cli_writer *out, double value)
{
    char *at = begin_real(out, value);
    if (at) end_value(out, cli_format_double(at, value));
}

void cli_put_fixed(cli_writer *out, double value, int decimals)
{
    char *at = begin_real(out, value);
    if (at) end_value(out, cli_format_fixed(at, value, decimals));
}

void cli_record_text(cli_writer *out, const char *name, const char *text)
{
    cli_name(out, name);
    cli_put_text(out, text);
}

void cli_record_unsigned(cli_writer *out, const char *name, uint64_t value)
{
    cli_name(out, name);
    cli_put_unsigned(out, value);
}

void cli_record_bool(cli_writer *out, const char *name, bool value)
{
    cli_name(out, name);
    cli_put_bool(out, value);
}

void cli_record_real(cli_writer *out, const char *name, double value)
{
    cli_name(out, name);
    char *at = begin_real(out, value);
    if (at) end_value(out, cli_format_significant(at, value, RECORD_DIGITS));
}

static quern_status first_failure(const cli_writer *out, quern_error *err)
{
    if (out->failure.status != QUERN_OK && err) *err = out->failure;
    return out->failure.status;
}

quern_status cli_writer_check(const cli_writer *out, quern_error *err)
{
    if (cli_interrupted()) return cli_fail(err, QUERN_ECANCELLED, "interrupted");
    return first_failure(out, err);
}

quern_status cli_writer_flush(cli_writer *out, quern_error *err)
{
    drain(out);
    return first_failure(out, err);
}

quern_status cli_writer_create(cli_sink sink, void *user, cli_writer **out, quern_error *err)
{
    cli_writer *writer = malloc(sizeof *writer);
    char *buffer = malloc(BUFFER_BYTES);
    *out = NULL;
    if (!writer || !buffer) {
        free(writer);
        free(buffer);
        return cli_out_of_memory(err);
    }
    *writer = (cli_writer){.buffer = buffer,
                           .capacity = BUFFER_BYTES,
                           .sink = sink,
                           .user = user,
                           .layout = {.separator = '\t'},
                           .log_fd = -1};
    *out = writer;
    return QUERN_OK;
}

void cli_writer_use_json(cli_writer *out)
{
    out->layout.json = true;
}

void cli_writer_use_csv(cli_writer *out)
{
    out->layout.csv = true;
    out->layout.separator = ',';
}

void cli_writer_use_terminal(cli_writer *out)
{
    out->layout.terminal = true;
}

quern_status cli_writer_create_part(const cli_writer *whole, cli_writer **part, quern_error *err)
{
    CLI_CHECK(cli_writer_create(NULL, NULL, part, err));
    (*part)->layout = whole->layout;
    return QUERN_OK;
}

void cli_writer_append(cli_writer *whole, cli_writer *part)
{
    if (whole->failure.status == QUERN_OK) (void)first_failure(part, &whole->failure);
    if (whole->layout.json && whole->has_rows && part->has_rows) add_text(whole, ",");
    if (whole->sink && part->length >= BUFFER_BYTES) {
        drain(whole);
        emit(whole, part->buffer, part->length);
    } else {
        add(whole, part->buffer, part->length);
    }
    whole->has_rows = whole->has_rows || part->has_rows;
    part->has_rows = false;
    part->length = 0;
}

static quern_status log_failed(const char *path, quern_error *err)
{
    return cli_fail(err, QUERN_EIO, "cannot write %s: %s", path, strerror(errno));
}

static quern_status write_log(void *user, const void *bytes, size_t length, quern_error *err)
{
    const cli_writer *log = user;
    return cli_write(log->log_fd, bytes, length) ? QUERN_OK : log_failed(log->log_path, err);
}

static bool holds_quern_file(const char *path)
{
    struct stat about;
    char start[QUERN_MAGIC_BYTES];
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    ssize_t got = read(fd, start, sizeof start);
    close(fd);
    return got > 0 && quern_is_file(start, (size_t)got);
}

/* A log is written in place, so it must not land on a model that the run is about to update. */
quern_status cli_log_open(const char *path, const char *const *columns, cli_writer **out,
                          quern_error *err)
{
    *out = NULL;
    if (!path) return QUERN_OK;
    if (holds_quern_file(path))
        return cli_fail(err, QUERN_EINVAL, "%s is a .qrn file; choose another name for the log",
                        path);
    CLI_CHECK(cli_writer_create(write_log, NULL, out, err));
    cli_writer *log = *out;
    log->user = log;
    log->layout.separator = ',';
    log->log_path = strdup(path);
    if (!log->log_path) return cli_out_of_memory(err);
    log->log_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (log->log_fd < 0) return log_failed(path, err);
    cli_table_begin(log, columns);
    put_header(log);
    return first_failure(log, err);
}

void cli_writer_free(cli_writer *out)
{
    if (!out) return;
    if (out->log_fd >= 0) close(out->log_fd);
    free(out->log_path);
    free(out->buffer);
    free(out);
}
