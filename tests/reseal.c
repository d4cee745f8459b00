/* Gives a changed .qrn image correct checksums again, for tests of what lies behind them. */
#include "reseal.h"

#include "base/sizes.h"
#include "container/layout.h"

#include <string.h>

static bool inside(uint64_t offset, uint64_t bytes, size_t size)
{
    return quern_add(offset, bytes) <= size;
}

static void reseal_chunks(unsigned char *bytes, size_t size,
                          const struct quern_column_entry *column, uint64_t table_offset)
{
    struct quern_chunk_entry chunk;
    for (uint64_t i = 0; i < column->chunk_count; i++) {
        uint64_t row = quern_add(column->first_chunk, i);
        uint64_t at = quern_add(table_offset, quern_mul(row, sizeof chunk));
        if (!inside(at, sizeof chunk, size)) return;
        memcpy(&chunk, bytes + at, sizeof chunk);
        uint64_t start = quern_add(column->offset, chunk.offset);
        if (!inside(start, chunk.stored_bytes, size)) continue;
        chunk.checksum =
            quern_chunk_checksum(&chunk, row, quern_checksum(bytes + start, chunk.stored_bytes));
        memcpy(bytes + at, &chunk, sizeof chunk);
    }
}

void reseal(void *image, size_t size)
{
    unsigned char *bytes = image;
    struct quern_header header;
    struct quern_column_entry column, table;
    if (size < sizeof header) return;
    memcpy(&header, bytes, sizeof header);
    uint64_t directory_bytes = quern_mul(header.column_count, sizeof column);
    if (header.column_count > 0 && inside(header.directory_offset, directory_bytes, size)) {
        const unsigned char *directory = bytes + header.directory_offset;
        memcpy(&table, directory + directory_bytes - sizeof table, sizeof table);
        for (uint64_t i = 0; i < header.column_count; i++) {
            memcpy(&column, directory + i * sizeof column, sizeof column);
            reseal_chunks(bytes, size, &column, table.offset);
        }
        header.directory_checksum = quern_checksum(directory, directory_bytes);
    }
    header.checksum = quern_checksum(&header, offsetof(struct quern_header, checksum));
    memcpy(bytes, &header, sizeof header);
}
