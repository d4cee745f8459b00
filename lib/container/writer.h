/* Writing a .qrn file, one column after another, to an output or to memory. */
#ifndef QUERN_CONTAINER_WRITER_H
#define QUERN_CONTAINER_WRITER_H

#include "base/workers.h"
#include "container/layout.h"

#include <quern/output.h>

/* Small enough that a first look at one element is quick, large enough to keep the table small. */
enum { QUERN_DEFAULT_CHUNK_BYTES = 64 * 1024 };

struct quern_writer;

/* A chunk ready to be stored. */
struct quern_packed {
    const void *stored;
    uint32_t stored_bytes, bytes;
    uint64_t data_checksum;
};

/* Writes to `output`, which stays the caller's to commit; if that is NULL, to memory, where
 * `size_hint` bytes are set aside so that a large image is never moved. After any failure the
 * writer can only be freed. */
quern_status quern_writer_create(quern_kind kind, quern_output *output, uint64_t size_hint,
                                 struct quern_writer **out, quern_error *err);
void quern_writer_free(struct quern_writer *writer);

/* Has all the workers touch the memory that was set aside. The system's work to supply fresh pages
 * is most of the time that an image takes, and would otherwise fall on one thread. */
quern_status quern_writer_touch(struct quern_writer *writer, struct quern_workers *workers,
                                quern_error *err);

/* Reports every few megabytes from now on, so that any call below can be cancelled. */
void quern_writer_watch(struct quern_writer *writer, quern_progress_fn progress, void *user);

/* Makes a reader that does not know these feature bits refuse the file, as from a newer quern. */
void quern_writer_require(struct quern_writer *writer, uint32_t features);

/* Properties may be set at any time before finishing. Names have up to 22 bytes. */
quern_status quern_writer_integer(struct quern_writer *writer, const char *name, int64_t value,
                                  quern_error *err);
quern_status quern_writer_real(struct quern_writer *writer, const char *name, double value,
                               quern_error *err);

/* Ends the last column and starts another. Names have up to 15 bytes. With `chunk_bytes` above 0,
 * fill it with quern_writer_append(), which cuts even chunks; with 0, chunk by chunk. */
quern_status quern_writer_begin(struct quern_writer *writer, const char *name, enum quern_type type,
                                quern_codec codec, uint32_t chunk_bytes, quern_error *err);
quern_status quern_writer_append(struct quern_writer *writer, const void *data, size_t bytes,
                                 quern_error *err);
quern_status quern_writer_chunk(struct quern_writer *writer, const struct quern_packed *chunk,
                                quern_error *err);

/* Compresses and checksums up to QUERN_MAX_CHUNK_BYTES (0 is fine), on any thread. For LZ4,
 * `scratch` needs room for `bytes`. The result points into it, or at `data` if that is no larger.
 */
struct quern_packed quern_pack(quern_codec codec, const void *data, size_t bytes, void *scratch);

/* A whole raw column of `count` elements. */
quern_status quern_writer_array(struct quern_writer *writer, const char *name, enum quern_type type,
                                const void *data, uint64_t count, quern_error *err);

/* Writes the properties, chunk table, directory and header. */
quern_status quern_writer_finish(struct quern_writer *writer, quern_error *err);

/* Hands over the bytes of a finished file in memory, for quern_file_adopt() or quern_free(). */
void *quern_writer_take(struct quern_writer *writer, size_t *size);

#endif
