/* Buffered results: tab-separated lines, JSON or CSV from the same calls.
 *
 * A table is rows of fields: tab-separated lines with no header, or a JSON array of objects. A
 * record is named values: "name<TAB>value" lines, or one JSON object. A command writes one table
 * or one record; a table may also be the value of a name in a record.
 *
 * CSV has a header: a table's columns, or "name,value". So a record holds values, or one table.
 *
 * A failed write is remembered and later ones are dropped, so the calls return nothing. A long loop
 * should ask cli_writer_check() now and then. One thread at a time may use a writer. */
#ifndef CLI_WRITER_H
#define CLI_WRITER_H

#include <quern/core.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct cli_writer cli_writer;

/* `columns` ends with NULL, gives the JSON keys and must last until the table ends. */
void cli_table_begin(cli_writer *out, const char *const *columns);
void cli_row_end(cli_writer *out);
void cli_table_end(cli_writer *out);

void cli_record_begin(cli_writer *out);
/* Names the one value, or the table, that is written next. */
void cli_name(cli_writer *out, const char *name);
void cli_record_end(cli_writer *out);

/* Any bytes, such as an id. Quoted as in RFC 4180 if they would not read back as themselves. In
 * JSON always a string; a byte that is not UTF-8 becomes \udc80 to \udcff, as in Python. */
void cli_put_bytes(cli_writer *out, const void *bytes, size_t length);
void cli_put_text(cli_writer *out, const char *text);
void cli_put_unsigned(cli_writer *out, uint64_t value);
void cli_put_signed(cli_writer *out, int64_t value);
/* "yes" or "no"; true or false in JSON. */
void cli_put_bool(cli_writer *out, bool value);
/* An empty field; null in JSON. */
void cli_put_missing(cli_writer *out);
/* The fewest digits that read back as the same value. If not finite: nan or inf, but
 * missing in JSON and CSV. */
void cli_put_float(cli_writer *out, float value);
void cli_put_double(cli_writer *out, double value);
/* With 0 to 9 decimals. A value too large or too small to show that way gets an exponent. */
void cli_put_fixed(cli_writer *out, double value, int decimals);

/* cli_name() and a value in one call. cli_record_real() keeps 7 significant digits. */
void cli_record_text(cli_writer *out, const char *name, const char *text);
void cli_record_unsigned(cli_writer *out, const char *name, uint64_t value);
void cli_record_bool(cli_writer *out, const char *name, bool value);
void cli_record_real(cli_writer *out, const char *name, double value);

/* QUERN_OK, or why writing should stop: a failed write, or Ctrl-C. Cheap enough for every row. */
quern_status cli_writer_check(const cli_writer *out, quern_error *err);
quern_status cli_writer_flush(cli_writer *out, quern_error *err);

/* A writer of tab-separated lines to somewhere else, such as a file. Flush it before freeing. */
typedef quern_status (*cli_sink)(void *user, const void *bytes, size_t length, quern_error *err);
quern_status cli_writer_create(cli_sink sink, void *user, cli_writer **out, quern_error *err);
/* Before anything is written. */
void cli_writer_use_json(cli_writer *out);
void cli_writer_use_csv(cli_writer *out);
/* Escapes the control characters in text. */
void cli_writer_use_terminal(cli_writer *out);

/* For formatting on several threads: a part gathers whole rows of `whole`'s open table in memory.
 * Appending moves them to `whole` and leaves the part empty, ready for more. */
quern_status cli_writer_create_part(const cli_writer *whole, cli_writer **part, quern_error *err);
void cli_writer_append(cli_writer *whole, cli_writer *part);

/* A CSV file with a header and an open table of `columns`. Each row is written as it ends, so the
 * file can be watched. With a NULL `path`, *out is NULL. Free it after a failure too. */
quern_status cli_log_open(const char *path, const char *const *columns, cli_writer **out,
                          quern_error *err);

/* Frees a writer, a part or a log. Accepts NULL. */
void cli_writer_free(cli_writer *out);

#endif
