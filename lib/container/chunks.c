/* Handing out the bytes of columns, each chunk checked when it is first used. */
#include "base/alloc.h"
#include "base/sizes.h"
#include "container/reader.h"

#include <inttypes.h>
#include <lz4.h>

static const struct quern_chunk_entry *chunk_at(const struct quern_column *column, uint64_t index)
{
    return &column->file->chunks[column->entry.first_chunk + index];
}

static bool fits_column(const struct quern_column *column, uint64_t index)
{
    const struct quern_column_entry *entry = &column->entry;
    const struct quern_chunk_entry *chunk = chunk_at(column, index);
    bool raw = entry->codec == QUERN_CODEC_NONE;
    if (quern_add(chunk->offset, chunk->stored_bytes) > entry->stored_bytes ||
        ((chunk->offset | chunk->bytes) & (column->element_size - 1)) != 0 ||
        chunk->bytes > QUERN_MAX_CHUNK_BYTES || chunk->stored_bytes > chunk->bytes ||
        chunk->bytes > (uint64_t)chunk->stored_bytes * (raw ? 1 : QUERN_MAX_LZ4_RATIO))
        return false;
    if (entry->chunk_bytes == 0) return true;
    uint64_t start = index * entry->chunk_bytes;
    return chunk->bytes == quern_min(entry->chunk_bytes, entry->bytes - start) &&
           (!raw || chunk->offset == start);
}

static quern_status damaged_chunk(const struct quern_column *column, uint64_t index,
                                  const char *problem, quern_error *err)
{
    uint64_t offset = quern_min(chunk_at(column, index)->offset, column->entry.stored_bytes);
    return QUERN_DAMAGED(column->file, err,
                         "chunk %" PRIu64 " of the column %s, at offset %" PRIu64 ", %s", index,
                         column->entry.name, column->entry.offset + offset, problem);
}

static quern_status check_chunk(const struct quern_column *column, uint64_t index, quern_error *err)
{
    const struct quern_chunk_entry *chunk = chunk_at(column, index);
    if (!fits_column(column, index))
        return damaged_chunk(column, index, "has an impossible place or size", err);
    uint64_t data_checksum = quern_checksum(column->stored + chunk->offset, chunk->stored_bytes);
    if (chunk->checksum !=
        quern_chunk_checksum(chunk, column->entry.first_chunk + index, data_checksum))
        return damaged_chunk(column, index, "fails its checksum", err);
    /* Relaxed is enough: the bytes never change, and two threads at worst both check them. */
    atomic_store_explicit(&column->checked[index], 1, memory_order_relaxed);
    return QUERN_OK;
}

static inline quern_status check_once(const struct quern_column *column, uint64_t index,
                                      quern_error *err)
{
    if (atomic_load_explicit(&column->checked[index], memory_order_relaxed)) return QUERN_OK;
    return check_chunk(column, index, err);
}

quern_status quern_column_chunk(const struct quern_column *column, uint64_t index, void *scratch,
                                size_t capacity, const void **data, size_t *size, quern_error *err)
{
    if (index >= column->entry.chunk_count)
        return QUERN_DAMAGED(column->file, err, "the column %s has no chunk %" PRIu64,
                             column->entry.name, index);
    QUERN_CHECK(check_once(column, index, err));
    const struct quern_chunk_entry chunk = *chunk_at(column, index);
    if (chunk.bytes > capacity) return damaged_chunk(column, index, "is too large", err);
    *data = column->stored + chunk.offset;
    *size = chunk.bytes;
    if (chunk.stored_bytes == chunk.bytes) return QUERN_OK;
    if (!scratch) return damaged_chunk(column, index, "must not be compressed", err);
    if (LZ4_decompress_safe(*data, scratch, (int)chunk.stored_bytes, (int)chunk.bytes) !=
        (int)chunk.bytes)
        return damaged_chunk(column, index, "is not an LZ4 block of its stated size", err);
    *data = scratch;
    return QUERN_OK;
}

quern_status quern_column_check(const struct quern_column *column, uint64_t first, uint64_t count,
                                quern_error *err)
{
    const uint32_t chunk_bytes = column->entry.chunk_bytes;
    if (column->entry.codec != QUERN_CODEC_NONE || chunk_bytes == 0)
        return QUERN_DAMAGED(column->file, err, "the column %s must be raw, in even chunks",
                             column->entry.name);
    if (quern_add(first, count) > column->count)
        return QUERN_DAMAGED(column->file, err,
                             "something points past the end of the column %s at offset %" PRIu64,
                             column->entry.name, column->entry.offset);
    uint64_t start = first * column->element_size, end = start + count * column->element_size;
    if (count > 0)
        for (uint64_t i = start / chunk_bytes; i * chunk_bytes < end; i++)
            QUERN_CHECK(check_once(column, i, err));
    return QUERN_OK;
}

quern_status quern_file_array(const quern_file *file, const char *name, enum quern_type type,
                              uint64_t count, const void **out, quern_error *err)
{
    const struct quern_column *column;
    QUERN_CHECK(quern_file_column(file, name, type, count, &column, err));
    return quern_column_view(column, 0, column->count, out, err);
}

struct verification {
    const quern_file *file;
    uint64_t end; /* of what has been verified */
    struct quern_buffer scratch;
    quern_progress_fn progress;
    void *user;
};

static quern_status verify_padding(struct verification *run, size_t alignment, quern_error *err)
{
    for (; run->end % alignment != 0; run->end++)
        if (run->file->bytes[run->end] != 0)
            return QUERN_DAMAGED(run->file, err, "the padding at offset %" PRIu64 " is not zero",
                                 run->end);
    return QUERN_OK;
}

static quern_status verify_column(struct verification *run, const struct quern_column *column,
                                  quern_error *err)
{
    enum { CHUNKS_PER_REPORT = 256 };
    const struct quern_column_entry *entry = &column->entry;
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < entry->chunk_count; i++) {
        const struct quern_chunk_entry *chunk = chunk_at(column, i);
        if (i % CHUNKS_PER_REPORT == 0)
            QUERN_CHECK(quern_report(run->progress, run->user, "verifying", run->end,
                                     run->file->size, err));
        QUERN_CHECK(check_chunk(column, i, err));
        QUERN_CHECK(verify_padding(run, column->element_size, err));
        if (entry->offset + chunk->offset != run->end)
            return damaged_chunk(column, i, "does not follow the one before", err);
        if (chunk->stored_bytes < chunk->bytes)
            QUERN_CHECK(QUERN_RESERVE(run->scratch.data, run->scratch.capacity, chunk->bytes, err));
        const void *data;
        size_t size;
        QUERN_CHECK(
            quern_column_chunk(column, i, run->scratch.data, chunk->bytes, &data, &size, err));
        run->end += chunk->stored_bytes;
        bytes += size;
    }
    if (bytes != entry->bytes || run->end != entry->offset + entry->stored_bytes)
        return QUERN_DAMAGED(run->file, err,
                             "the chunks of the column %s at offset %" PRIu64 " do not fill it",
                             entry->name, entry->offset);
    return QUERN_OK;
}

quern_status quern_file_verify(const quern_file *file, quern_progress_fn progress, void *user,
                               quern_error *err)
{
    struct verification run = {file, sizeof file->header, {0}, progress, user};
    const struct quern_column *table = &file->columns[file->header.column_count - 1];
    quern_status st;
    for (const struct quern_column *column = file->columns; column < table; column++) {
        QUERN_TRY(verify_column(&run, column, err));
        QUERN_TRY(verify_padding(&run, QUERN_ALIGNMENT, err));
    }
    run.end += table->entry.stored_bytes; /* each row was checked with its chunk */
    st = verify_padding(&run, QUERN_ALIGNMENT, err);
done:
    quern_free(run.scratch.data);
    return st;
}
