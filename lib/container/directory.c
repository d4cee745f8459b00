/* Checking the header, directory and properties of a file that is being opened. */
#include "container/reader.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool quern_is_file(const void *start, size_t size)
{
    const char *bytes = start;
    size_t wrong = 0;
    for (size_t i = 0; i < size && i < QUERN_MAGIC_BYTES; i++)
        wrong += bytes[i] != QUERN_MAGIC[i];
    /* A flipped byte or converted line ends leave a damaged file, not text to be parsed. */
    if (size >= 4 && memcmp(bytes, QUERN_MAGIC, 4) == 0) return true;
    return size >= QUERN_MAGIC_BYTES ? wrong <= 1 : size > 0 && wrong == 0;
}

bool quern_header_is_sealed(const struct quern_header *header)
{
    return memcmp(header->magic, QUERN_MAGIC, sizeof header->magic) == 0 && header->version > 0 &&
           header->checksum == quern_checksum(header, offsetof(struct quern_header, checksum));
}

static quern_status load_header(quern_file *file, quern_error *err)
{
    struct quern_header *header = &file->header;
    if (file->size == 0)
        return QUERN_FAIL(err, QUERN_EKIND, "%s is empty, not a .qrn file", file->name);
    if (!quern_is_file(file->bytes, file->size))
        return QUERN_FAIL(err, QUERN_EKIND, "%s is not a .qrn file: offset 0 has no signature",
                          file->name);
    if (file->size < sizeof *header)
        return QUERN_DAMAGED(file, err, "it is cut short at offset %zu, inside its header",
                             file->size);
    memcpy(header, file->bytes, sizeof *header);
    /* The checksum comes first, so that a flipped version is not taken for a newer one. */
    if (!quern_header_is_sealed(header))
        return QUERN_DAMAGED(file, err, "the header at offset 0 fails its checksum");
    if (header->version > QUERN_FORMAT_VERSION ||
        (header->required_features & ~quern_known_features(header->kind)) ||
        header->kind > QUERN_KIND_NETWORK)
        return QUERN_FAIL(err, QUERN_ENEWER,
                          "%s was written by a newer quern (format version %" PRIu32
                          ", kind %" PRIu32 ", features 0x%" PRIx32 "): upgrade to read it",
                          file->name, header->version, header->kind, header->required_features);
    if (header->kind == 0) return QUERN_DAMAGED(file, err, "the header at offset 0 names no kind");
    if (file->size < header->file_size)
        return QUERN_DAMAGED(file, err, "it is cut short at offset %zu of %" PRIu64, file->size,
                             header->file_size);
    if (file->size > header->file_size)
        return QUERN_DAMAGED(file, err, "other bytes follow its end at offset %" PRIu64,
                             header->file_size);
    return QUERN_OK;
}

/* Printable, since names go into messages, and followed by NULs alone. */
static bool is_name(const char *name, size_t capacity)
{
    size_t length = 0;
    while (length < capacity && name[length] > ' ' && name[length] < 0x7f)
        length++;
    for (size_t i = length; i < capacity; i++)
        if (name[i] != '\0') return false;
    return length > 0 && length < capacity;
}

static bool sizes_agree(const struct quern_column_entry *entry, size_t element_size)
{
    if (entry->bytes % element_size != 0 || entry->chunk_bytes > QUERN_MAX_CHUNK_BYTES)
        return false;
    if (entry->chunk_bytes > 0 &&
        (entry->chunk_bytes % element_size != 0 ||
         entry->chunk_count != quern_div_up(entry->bytes, entry->chunk_bytes)))
        return false;
    if (entry->codec == QUERN_CODEC_NONE) return entry->bytes == entry->stored_bytes;
    return entry->codec == QUERN_CODEC_LZ4 &&
           entry->bytes <= quern_mul(entry->stored_bytes, QUERN_MAX_LZ4_RATIO);
}

/* Columns follow one another in the file and in the chunk table, so none can overlap. */
static quern_status load_columns(quern_file *file, quern_error *err)
{
    const struct quern_header *header = &file->header;
    uint64_t end = sizeof *header;
    for (size_t i = 0; i < header->column_count; i++) {
        struct quern_column *column = &file->columns[i];
        const struct quern_column_entry *entry = &column->entry;
        uint64_t at = header->directory_offset + i * sizeof *entry;
        memcpy(&column->entry, file->bytes + at, sizeof *entry);
        column->element_size = quern_type_size(entry->type);
        if (!is_name(entry->name, sizeof entry->name) ||
            quern_file_find(file, entry->name) != column || column->element_size == 0 ||
            !sizes_agree(entry, column->element_size) ||
            entry->offset != quern_round_up(end, QUERN_ALIGNMENT) ||
            quern_add(entry->offset, entry->stored_bytes) > header->directory_offset ||
            entry->first_chunk != file->chunk_count)
            return QUERN_DAMAGED(file, err,
                                 "the directory entry at offset %" PRIu64 " is impossible", at);
        column->file = file;
        column->stored = file->bytes + entry->offset;
        column->count = entry->bytes / column->element_size;
        end = entry->offset + entry->stored_bytes;
        file->chunk_count = quern_add(file->chunk_count, entry->chunk_count);
    }
    if (quern_round_up(end, QUERN_ALIGNMENT) != header->directory_offset)
        return QUERN_DAMAGED(file, err, "no column holds the bytes from offset %" PRIu64, end);
    return QUERN_OK;
}

static quern_status load_chunk_table(quern_file *file, quern_error *err)
{
    const struct quern_column *table = &file->columns[file->header.column_count - 1];
    if (strcmp(table->entry.name, QUERN_CHUNK_TABLE) != 0 || table->entry.chunk_count != 0 ||
        table->entry.codec != QUERN_CODEC_NONE ||
        table->entry.bytes != quern_mul(file->chunk_count, sizeof *file->chunks))
        return QUERN_DAMAGED(file, err, "the chunk table at offset %" PRIu64 " has the wrong shape",
                             table->entry.offset);
    file->chunks = (const void *)table->stored;
    QUERN_CHECK(QUERN_NEW(file->checked, file->chunk_count, err));
    for (size_t i = 0; i < file->header.column_count; i++) {
        struct quern_column *column = &file->columns[i];
        uint32_t chunk_bytes = column->entry.chunk_bytes;
        column->checked = file->checked + column->entry.first_chunk;
        if (column->entry.codec == QUERN_CODEC_NONE && __builtin_popcount(chunk_bytes) == 1)
            column->chunk_shift = (unsigned)__builtin_ctz(chunk_bytes);
    }
    return QUERN_OK;
}

static quern_status load_properties(quern_file *file, quern_error *err)
{
    const struct quern_column *column;
    const void *bytes;
    QUERN_CHECK(quern_file_column(file, QUERN_PROPERTIES, QUERN_U8, QUERN_ANY_COUNT, &column, err));
    size_t count = column->count / sizeof *file->properties;
    if (count > QUERN_MAX_PROPERTIES || column->count % sizeof *file->properties != 0)
        return QUERN_DAMAGED(file, err, "the properties at offset %" PRIu64 " have the wrong size",
                             column->entry.offset);
    QUERN_CHECK(quern_column_view(column, 0, column->count, &bytes, err));
    file->properties = bytes;
    for (; file->property_count < count; file->property_count++) {
        const struct quern_property_entry *property = &file->properties[file->property_count];
        if (!is_name(property->name, sizeof property->name) ||
            quern_file_has_property(file, property->name) ||
            !(property->type == QUERN_I64 ||
              (property->type == QUERN_F64 && isfinite(property->real))))
            return QUERN_DAMAGED(file, err, "the property at offset %" PRIu64 " is impossible",
                                 column->entry.offset + file->property_count * sizeof *property);
    }
    return QUERN_OK;
}

quern_status quern_directory_load(quern_file *file, quern_error *err)
{
    const struct quern_header *header = &file->header;
    QUERN_CHECK(load_header(file, err));
    uint64_t bytes = header->column_count * sizeof(struct quern_column_entry);
    if (header->column_count == 0 || header->column_count > QUERN_MAX_COLUMNS ||
        quern_add(header->directory_offset, bytes) != file->size)
        return QUERN_DAMAGED(file, err, "the header at offset 0 puts the directory out of place");
    if (quern_checksum(file->bytes + header->directory_offset, bytes) != header->directory_checksum)
        return QUERN_DAMAGED(file, err, "the directory at offset %" PRIu64 " fails its checksum",
                             header->directory_offset);
    QUERN_CHECK(QUERN_NEW(file->columns, header->column_count, err));
    QUERN_CHECK(load_columns(file, err));
    QUERN_CHECK(load_chunk_table(file, err));
    return load_properties(file, err);
}
