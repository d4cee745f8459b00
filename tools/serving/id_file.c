/* Reading a list of ids. */
#include "serving/id_file.h"

#include "cli/cli.h"
#include "input/source.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1 << 16, MOST_BYTES = 1 << 30 };

static quern_status read_all(const quern_stream *stream, char **text, size_t *size,
                             quern_error *err)
{
    size_t capacity = 0, got;
    do {
        if (*size == capacity) {
            if (capacity >= MOST_BYTES)
                return cli_fail(err, QUERN_ELIMIT, "%s: a list of ids must be under 1 GiB",
                                stream->name);
            capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
            char *larger = realloc(*text, capacity);
            if (!larger) return cli_out_of_memory(err);
            *text = larger;
        }
        quern_status st = stream->read(stream->user, *text + *size, capacity - *size, &got, err);
        if (st != QUERN_OK) return st;
        *size += got;
    } while (got > 0);
    return QUERN_OK;
}

struct cursor {
    char *at, *end;
    size_t line;
};

static bool is_break(char c)
{
    return c == '\n' || c == '\r';
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static void skip_space(struct cursor *cursor)
{
    for (; cursor->at < cursor->end && (is_blank(*cursor->at) || is_break(*cursor->at));
         cursor->at++)
        cursor->line += *cursor->at == '\n';
}

static quern_id take_plain(struct cursor *cursor)
{
    quern_id id = {cursor->at, 0};
    for (; cursor->at < cursor->end && !is_break(*cursor->at); cursor->at++)
        if (!is_blank(*cursor->at)) id.length = (size_t)(cursor->at - id.bytes) + 1;
    return id;
}

/* Unquotes in place. Returns false unless the quote closes at the end of a line. */
static bool take_quoted(struct cursor *cursor, quern_id *id)
{
    char *to = cursor->at++;
    id->bytes = to;
    while (cursor->at < cursor->end) {
        char c = *cursor->at++;
        if (c == '"' && (cursor->at == cursor->end || *cursor->at != '"')) {
            id->length = (size_t)(to - id->bytes);
            return take_plain(cursor).length == 0;
        }
        cursor->at += c == '"';
        cursor->line += c == '\n';
        *to++ = c;
    }
    return false;
}

static quern_status split_lines(id_file *file, size_t size, const char *name, quern_error *err)
{
    struct cursor cursor = {file->text, file->text + size, 1};
    if (size >= 2 && (!memcmp(cursor.at, "\xff\xfe", 2) || !memcmp(cursor.at, "\xfe\xff", 2)))
        return cli_fail(err, QUERN_EINPUT, "%s is UTF-16; save it as UTF-8", name);
    if (size >= 3 && !memcmp(cursor.at, "\xef\xbb\xbf", 3)) cursor.at += 3;
    size_t lines = 1;
    for (size_t i = 0; i < size; i++)
        lines += is_break(file->text[i]);
    file->ids = calloc(lines, sizeof *file->ids);
    if (!file->ids) return cli_out_of_memory(err);
    for (skip_space(&cursor); cursor.at < cursor.end; skip_space(&cursor)) {
        size_t line = cursor.line;
        quern_id *id = &file->ids[file->count++];
        if (*cursor.at != '"')
            *id = take_plain(&cursor);
        else if (!take_quoted(&cursor, id))
            return cli_fail(err, QUERN_EINPUT,
                            "%s:%zu: a quoted id must close at the end of a line; give one id a "
                            "line, and double any quote inside it",
                            name, line);
    }
    return QUERN_OK;
}

quern_status id_file_read(const char *path, id_file *file, quern_error *err)
{
    input_source *source = NULL;
    size_t size = 0;
    *file = (id_file){0};
    quern_status st = input_source_open(path, &source, err);
    if (st != QUERN_OK) return st;
    const quern_stream *stream = input_source_stream(source);
    st = read_all(stream, &file->text, &size, err);
    if (st == QUERN_OK) st = split_lines(file, size, stream->name, err);
    input_source_close(source);
    return st;
}

void id_file_release(id_file *file)
{
    free(file->text);
    free(file->ids);
    *file = (id_file){0};
}
