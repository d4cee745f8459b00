/* A text file of ids, one a line, as quern prints them. */
#ifndef SERVING_ID_FILE_H
#define SERVING_ID_FILE_H

#include <quern/core.h>

typedef struct {
    char *text;
    quern_id *ids; /* into the text */
    size_t count;
} id_file;

/* Blank lines are passed over, spaces around an id are dropped, and an id in double quotes is read
 * as in RFC 4180. UTF-16 becomes UTF-8. Release the file after a failure
 * too. */
quern_status id_file_read(const char *path, id_file *file, quern_error *err);
quern_status id_file_parse(const quern_stream *stream, id_file *file, quern_error *err);
void id_file_release(id_file *file);

#endif
