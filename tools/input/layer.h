/* A source is a stack of layers: a file at the bottom, and above it whatever undoes its packing. */
#ifndef INPUT_LAYER_H
#define INPUT_LAYER_H

#include "input/source.h"

typedef struct input_layer input_layer;

/* The first member of each kind of layer. Free a layer with its `close`, then with free(). */
struct input_layer {
    quern_status (*read)(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                         quern_error *err);
    void (*close)(input_layer *layer);
    /* Like lseek(); NULL unless the layer is a regular file. */
    int64_t (*seek)(input_layer *layer, int64_t offset, int whence);
    input_layer *below;
    const char *name; /* for messages */

    /* What was peeked at, and how much of it has since been read. */
    char start[INPUT_PEEK_BYTES];
    size_t peeked, replayed;
    bool ended;
};

quern_status input_layer_read(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                              quern_error *err);
quern_status input_layer_peek(input_layer *layer, quern_id *start, quern_error *err);

/* Reads to the end, for the sake of a checksum there. */
quern_status input_layer_drain(input_layer *layer, quern_error *err);

/* Forgets what was peeked, once the layer has moved to other bytes. */
void input_layer_restart(input_layer *layer);

/* ---- file.c ---- */

quern_status input_file_open(const char *path, const char *name, input_layer **out,
                             quern_error *err);
/* Until this is called, a pipe's bytes are remembered so that it can still be spooled. */
void input_file_forget(input_layer *layer);
/* Makes a pipe a regular file, by copying all of it to one in `directory`. */
quern_status input_file_spool(input_layer *layer, const char *directory, quern_error *err);
bool input_file_is_named(const input_layer *layer); /* regular, and opened by its path */
double input_file_fraction(const input_layer *layer);

/* ---- decompress.c and archive.c. Without libarchive they say so. ---- */

quern_status input_decompress_open(input_layer *below, const char *format, input_layer **out,
                                   quern_error *err);
/* For the compressed formats that have no row in codec.c. */
quern_status input_filter_open(input_layer *below, const char *format, input_layer **out,
                               quern_error *err);
quern_status input_archive_open(input_layer *below, const char *format, input_layer **out,
                                quern_error *err);

/* Moves to the next regular file. *member, which lasts until the next call, is NULL at the end. */
quern_status input_archive_next(input_layer *layer, const char **member, quern_error *err);

/* The error for packed data that cannot be unpacked. */
quern_status input_damaged(const input_layer *layer, const char *format, const char *cause,
                           quern_error *err);

#endif
