/* Reading a list of ids. */
#include "serving/id_file.h"

#include "cli/cli.h"
#include "input/source.h"

#include <quern/import.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1 << 16, MOST_BYTES = 1 << 30, MOST_IDS = 1 << 27 };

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
        CLI_CHECK(stream->read(stream->user, *text + *size, capacity - *size, &got, err));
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

/* LF, CRLF and CR each end one line. */
static char take_byte(struct cursor *cursor)
{
    char c = *cursor->at++;
    cursor->line += c == '\n' || (c == '\r' && (cursor->at == cursor->end || *cursor->at != '\n'));
    return c;
}

/* Files that were joined have byte-order marks within, and DOS ends a file with Ctrl-Z. */
static void skip_space(struct cursor *cursor)
{
    while (cursor->at < cursor->end) {
        if (cursor->end - cursor->at >= 3 && !memcmp(cursor->at, "\xef\xbb\xbf", 3))
            cursor->at += 3;
        else if (is_blank(*cursor->at) || is_break(*cursor->at) || *cursor->at == '\x1a')
            (void)take_byte(cursor);
        else
            break;
    }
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
        char c = take_byte(cursor);
        if (c == '"' && (cursor->at == cursor->end || *cursor->at != '"')) {
            id->length = (size_t)(to - id->bytes);
            return take_plain(cursor).length == 0;
        }
        cursor->at += c == '"';
        *to++ = c;
    }
    return false;
}

/* No fewer than the ids, of which a quoted one may take several lines. */
static size_t count_filled_lines(struct cursor cursor)
{
    size_t count = 0;
    for (skip_space(&cursor); cursor.at < cursor.end; skip_space(&cursor), count++)
        (void)take_plain(&cursor);
    return count;
}

static quern_status split_lines(id_file *file, size_t size, const char *name, quern_error *err)
{
    struct cursor cursor = {file->text, file->text + size, 1};
    size_t lines = count_filled_lines(cursor);
    if (lines > MOST_IDS)
        return cli_fail(err, QUERN_ELIMIT, "%s: has more ids than the limit of %s", name,
                        cli_count(MOST_IDS).text);
    file->ids = calloc(lines + 1, sizeof *file->ids);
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

quern_status id_file_parse(const quern_stream *stream, id_file *file, quern_error *err)
{
    size_t size = 0;
    *file = (id_file){0};
    quern_stream text;
    quern_status st = quern_text_stream_open(stream, &text, err);
    if (st == QUERN_OK) st = read_all(&text, &file->text, &size, err);
    quern_text_stream_close(&text);
    CLI_CHECK(st);
    return split_lines(file, size, stream->name, err);
}

quern_status id_file_read(const char *path, id_file *file, quern_error *err)
{
    input_source *source = NULL;
    *file = (id_file){0};
    CLI_CHECK(input_source_open(path, &source, err));
    quern_status st = id_file_parse(input_source_stream(source), file, err);
    input_source_close(source);
    return st;
}

void id_file_release(id_file *file)
{
    free(file->text);
    free(file->ids);
    *file = (id_file){0};
}
