/* Reading the columns and properties of an open file. Threads may share a file and its columns. */
#ifndef QUERN_CONTAINER_READER_H
#define QUERN_CONTAINER_READER_H

#include "base/error.h"
#include "container/layout.h"

#include <stdatomic.h>

#define QUERN_ANY_COUNT UINT64_MAX

/* Lives as long as its file. */
struct quern_column {
    const quern_file *file;
    struct quern_column_entry entry;
    const unsigned char *stored;
    size_t element_size;
    uint64_t count;        /* of elements */
    atomic_uchar *checked; /* per chunk */
    unsigned chunk_shift;  /* if it is raw, in chunks of 2^this bytes; else 0 */
};

struct quern_file {
    char *name;
    const unsigned char *bytes;
    size_t size;
    void *mapping, *heap; /* one has the same bytes, unless they are borrowed */
    struct quern_header header;
    struct quern_column *columns;
    const struct quern_chunk_entry *chunks;
    uint64_t chunk_count;
    atomic_uchar *checked;
    const struct quern_property_entry *properties;
    size_t property_count;
    bool verified; /* on opening, so its kind is to verify what the bytes mean */
};

/* Opens heap bytes, such as quern_writer_take() gives, and owns them even if it fails. */
quern_status quern_file_adopt(void *bytes, size_t size, const char *name, quern_file **out,
                              quern_error *err);

/* QUERN_EKIND, naming both kinds, unless the file is of `kind`. */
quern_status quern_file_expect(const quern_file *file, quern_kind kind, quern_error *err);

/* Evaluates to QUERN_ECORRUPT, with the message "FILE is damaged: ...". */
#define QUERN_DAMAGED(file, err, ...)                                                              \
    (quern_error_set(err, QUERN_ECORRUPT, __VA_ARGS__),                                            \
     quern_error_prefix(err, "%s is damaged: ", quern_file_name(file)), QUERN_ECORRUPT)

/* A property that must be there, and be in range or finite. */
bool quern_file_has_property(const quern_file *file, const char *name);
quern_status quern_file_integer(const quern_file *file, const char *name, int64_t min, int64_t max,
                                int64_t *out, quern_error *err);
quern_status quern_file_u32(const quern_file *file, const char *name, uint32_t min, uint32_t max,
                            uint32_t *out, quern_error *err);
quern_status quern_file_real(const quern_file *file, const char *name, double *out,
                             quern_error *err);

/* NULL if there is none. */
const struct quern_column *quern_file_find(const quern_file *file, const char *name);

/* A column that must be there, with this type and `count` elements (or QUERN_ANY_COUNT). A column
 * never decodes to more than QUERN_MAX_LZ4_RATIO times its size in the file. */
quern_status quern_file_column(const quern_file *file, const char *name, enum quern_type type,
                               uint64_t count, const struct quern_column **out, quern_error *err);

/* Chunk `index`, checked on first use. A raw chunk is returned where it lies, aligned to its
 * element; an LZ4 one is expanded into `scratch`. A chunk of more than `capacity` bytes is damage.
 */
quern_status quern_column_chunk(const struct quern_column *column, uint64_t index, void *scratch,
                                size_t capacity, const void **data, size_t *size, quern_error *err);

/* The part of quern_column_view() that checks. */
quern_status quern_column_check(const struct quern_column *column, uint64_t first, uint64_t count,
                                quern_error *err);

/* Elements [first, first + count) of a raw column with even chunks, where they lie. A range outside
 * the column is damage. Allocates nothing. */
static inline quern_status quern_column_view(const struct quern_column *column, uint64_t first,
                                             uint64_t count, const void **out, quern_error *why)
{
    /* Scoring a pair takes ten views, nearly always within one chunk that has been checked. */
    uint64_t start = first * column->element_size, last = start + count * column->element_size - 1;
    bool ready =
        column->chunk_shift && first < column->count && count - 1 < column->count - first &&
        (start ^ last) >> column->chunk_shift == 0 &&
        atomic_load_explicit(&column->checked[start >> column->chunk_shift], memory_order_relaxed);
    if (!ready) QUERN_CHECK(quern_column_check(column, first, count, why));
    *out = column->stored + start;
    return QUERN_OK;
}

/* quern_file_column() and a view of all of it. Takes time in proportion to the column. */
quern_status quern_file_array(const quern_file *file, const char *name, enum quern_type type,
                              uint64_t count, const void **out, quern_error *err);

/* Lets the system take back the pages of a mapped file; they are read again when next used. */
void quern_file_drop_pages(const quern_file *file);

/* Whether it has the signature, a version and the right checksum. */
bool quern_header_is_sealed(const struct quern_header *header);

/* Fills in the rest of a file that has its name and bytes. */
quern_status quern_directory_load(quern_file *file, quern_error *err);

#endif
