/* The .qrn envelope that all four kinds of file share.
 *
 * Files are mapped, so:
 * - Replacing a file by renaming over it, as quern's writers do, never disturbs its readers.
 * - If another program truncates a mapped file, or its disk or network mount fails, the next access
 *   raises SIGBUS. Where that can happen, open with `copy`.
 * - After fork(), the child may use handles that no other thread was using at that moment. No
 *   thread of quern's outlives the call or the object that started it. */
#ifndef QUERN_FILE_H
#define QUERN_FILE_H

#include <quern/core.h>

QUERN_BEGIN_DECLS

typedef enum quern_kind {
    QUERN_KIND_RATINGS = 1,
    QUERN_KIND_IMAGES = 2,
    QUERN_KIND_MODEL = 3,
    QUERN_KIND_NETWORK = 4
} quern_kind;

typedef enum quern_codec { QUERN_CODEC_NONE = 0, QUERN_CODEC_LZ4 = 1 } quern_codec;

/* Opening checks the header and directory, and each chunk is checked when first used. */
typedef struct quern_open_options {
    size_t size;
    bool verify;      /* check everything now, which also loads the pages */
    bool copy;        /* read into the heap, and keep no tie to the file or the caller's memory */
    const char *name; /* for messages, in place of the path or "memory"; copied */
    /* Read the file from here into the heap, in place of a path, which may then be NULL. Reading
     * ends a byte past the size that the file states, and its failures are passed on. */
    const quern_stream *stream;
} quern_open_options;

typedef struct quern_file quern_file;

/* A named number that a file states about itself. */
typedef struct quern_property {
    const char *name;
    bool is_integer;
    int64_t integer; /* 0 unless is_integer */
    double real;     /* set for integers too */
} quern_property;

typedef struct quern_column_info {
    const char *name;
    const char *type; /* "u8", "f32" ... */
    quern_codec codec;
    uint64_t count; /* of elements */
    uint64_t stored_bytes;
    uint64_t chunks;
} quern_column_info;

enum { QUERN_MAGIC_BYTES = 8 };

/* Sets the defaults. Pass sizeof *options. */
void quern_open_options_init(quern_open_options *options, size_t size);

/* Whether data that starts with these bytes is meant as a .qrn file. Pass QUERN_MAGIC_BYTES or more
 * if there are that many. Cannot fail; safe from any thread. */
bool quern_is_file(const void *start, size_t size);

/* "ratings", "images", "model" or "network": a static string. Safe from any thread. */
const char *quern_kind_name(quern_kind kind);

/* Opens a file of any kind, as an envelope: `verify` checks every byte here, and what the bytes
 * mean in the open function of each kind. A pipe is read into the heap. The caller owns *out. Fails
 * with QUERN_EIO, QUERN_ENOMEM, QUERN_EKIND, QUERN_ECORRUPT or QUERN_ENEWER. */
quern_status quern_file_open(const char *path, const quern_open_options *options, quern_file **out,
                             quern_error *err);

/* The same for a file's bytes, which must stay unchanged until it is closed unless `copy` is set.
 * Bytes that are not aligned to 8 are copied in any case. */
quern_status quern_file_open_memory(const void *data, size_t size,
                                    const quern_open_options *options, quern_file **out,
                                    quern_error *err);

/* Accepts NULL. No other thread may be using the file. */
void quern_file_close(quern_file *file);

/* Threads may share a file in all the calls below. Returned pointers last until it is closed. */

quern_kind quern_file_kind(const quern_file *file);
uint32_t quern_file_version(const quern_file *file);

/* The name that messages use. */
const char *quern_file_name(const quern_file *file);

/* The whole file, unchecked: what to store or send to save it to memory. */
const void *quern_file_bytes(const quern_file *file, size_t *size);

/* Fills *out with entry `index`, or returns false when there are no more. */
bool quern_file_property(const quern_file *file, size_t index, quern_property *out);
bool quern_file_column_info(const quern_file *file, size_t index, quern_column_info *out);

/* Checks every byte against its checksum. Fails with QUERN_ECORRUPT, QUERN_ENOMEM or
 * QUERN_ECANCELLED. `progress` may be NULL. */
quern_status quern_file_verify(const quern_file *file, quern_progress_fn progress, void *user,
                               quern_error *err);

/* Writes the file to `path` as quern/output.h describes. `progress` may be NULL. Fails with
 * QUERN_EIO, QUERN_ENOMEM or QUERN_ECANCELLED. */
quern_status quern_file_save(const quern_file *file, const char *path, quern_progress_fn progress,
                             void *user, quern_error *err);

/* The same, with `count` properties added or replaced, for a program's own notes. Names have 1 to
 * 22 bytes, and readers pass over those that they do not know. Also fails with QUERN_EINVAL,
 * QUERN_ELIMIT or QUERN_ECORRUPT. */
quern_status quern_file_save_with(const quern_file *file, const char *path,
                                  const quern_property *properties, size_t count,
                                  quern_progress_fn progress, void *user, quern_error *err);

QUERN_END_DECLS
#endif
