/* The envelope's bytes. formats/container.md specifies them. */
#ifndef QUERN_CONTAINER_LAYOUT_H
#define QUERN_CONTAINER_LAYOUT_H

#include <quern/file.h>

#define QUERN_MAGIC "\x89QRN\r\n\x1a\n"
#define QUERN_CHUNK_TABLE "chunks"
#define QUERN_PROPERTIES "properties"

enum {
    QUERN_ALIGNMENT = 64,
    QUERN_MAX_COLUMNS = 256,
    QUERN_MAX_PROPERTIES = 256,
    QUERN_MAX_CHUNK_BYTES = 1 << 30,
    QUERN_MAX_LZ4_RATIO = 256 /* no LZ4 block expands further */
};

/* Between two reports of progress, in writing or saving. */
enum { QUERN_BYTES_PER_REPORT = 8 << 20 };

enum { QUERN_FEATURE_BLEND = 1 << 0 }; /* the model is a blend, as formats/blend.md specifies */

/* The required feature bits that this release understands in a file of this kind. */
static inline uint32_t quern_known_features(uint32_t kind)
{
    static const uint32_t known[QUERN_KIND_NETWORK + 1] = {[QUERN_KIND_MODEL] =
                                                               QUERN_FEATURE_BLEND};
    return kind <= QUERN_KIND_NETWORK ? known[kind] : 0;
}

enum quern_type {
    QUERN_U8 = 1,
    QUERN_U16 = 2,
    QUERN_U32 = 3,
    QUERN_U64 = 4,
    QUERN_I32 = 5,
    QUERN_I64 = 6,
    QUERN_F32 = 7,
    QUERN_F64 = 8
};

struct quern_header {
    char magic[QUERN_MAGIC_BYTES];
    uint32_t version;
    uint32_t kind;
    uint32_t required_features;
    uint32_t optional_features;
    uint64_t file_size;
    uint64_t directory_offset;
    uint64_t column_count;
    uint64_t directory_checksum;
    uint64_t checksum;
};

struct quern_column_entry {
    char name[16];
    uint16_t type;
    uint16_t codec;
    uint32_t chunk_bytes; /* decoded size of each chunk but the last; 0 if they vary */
    uint64_t offset;
    uint64_t stored_bytes;
    uint64_t bytes;
    uint64_t first_chunk;
    uint64_t chunk_count;
};

struct quern_chunk_entry {
    uint64_t offset; /* from the start of its column */
    uint32_t stored_bytes;
    uint32_t bytes; /* more than stored_bytes if, and only if, the chunk is an LZ4 block */
    uint64_t checksum;
};

struct quern_property_entry {
    char name[23];
    uint8_t type; /* QUERN_I64 or QUERN_F64 */
    union {
        int64_t integer;
        double real;
    };
};

_Static_assert(sizeof(struct quern_header) == 64 && sizeof(struct quern_column_entry) == 64 &&
                   sizeof(struct quern_chunk_entry) == 24 &&
                   sizeof(struct quern_property_entry) == 32,
               "the structs must have no padding");

/* The size of an element, or 0 for a type that this release does not know. */
size_t quern_type_size(unsigned type);
const char *quern_type_name(unsigned type);

uint64_t quern_checksum(const void *data, size_t size);

/* Binds the checksum of a chunk's stored bytes to its row of the chunk table, so that the table
 * needs no checksum of its own and opening a file need not read it. */
uint64_t quern_chunk_checksum(const struct quern_chunk_entry *entry, uint64_t row,
                              uint64_t data_checksum);

#endif
