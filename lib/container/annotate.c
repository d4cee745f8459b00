/* Saving a file with further properties. Its columns are copied chunk by chunk. */
#include "container/reader.h"
#include "container/writer.h"

#include <string.h>

static quern_status put_property(struct quern_writer *writer, const quern_property *property,
                                 quern_error *err)
{
    if (!property->name || !*property->name)
        return QUERN_FAIL(err, QUERN_EINVAL, "a property has no name");
    return property->is_integer
               ? quern_writer_integer(writer, property->name, property->integer, err)
               : quern_writer_real(writer, property->name, property->real, err);
}

/* The file has been verified, so its chunks lie within it, and no damage gets a sound checksum. */
static quern_status copy_column(struct quern_writer *writer, const struct quern_column *column,
                                quern_error *err)
{
    const struct quern_column_entry *entry = &column->entry;
    if (strcmp(entry->name, QUERN_PROPERTIES) == 0 || strcmp(entry->name, QUERN_CHUNK_TABLE) == 0)
        return QUERN_OK;
    QUERN_CHECK(quern_writer_begin(writer, entry->name, (enum quern_type)entry->type,
                                   (quern_codec)entry->codec, entry->chunk_bytes, err));
    for (uint64_t i = 0; i < entry->chunk_count; i++) {
        const struct quern_chunk_entry *chunk = &column->file->chunks[entry->first_chunk + i];
        const unsigned char *stored = column->stored + chunk->offset;
        const struct quern_packed packed = {stored, chunk->stored_bytes, chunk->bytes,
                                            quern_checksum(stored, chunk->stored_bytes)};
        QUERN_CHECK(quern_writer_chunk(writer, &packed, err));
    }
    return QUERN_OK;
}

quern_status quern_file_save_with(const quern_file *file, const char *path,
                                  const quern_property *properties, size_t count,
                                  quern_progress_fn progress, void *user, quern_error *err)
{
    quern_output *output = NULL;
    struct quern_writer *writer = NULL;
    quern_property own;
    quern_status st;
    if (count == 0) return quern_file_save(file, path, progress, user, err);
    QUERN_TRY(quern_file_verify(file, progress, user, err));
    QUERN_TRY(quern_output_create(path, &output, err));
    QUERN_TRY(quern_writer_create(quern_file_kind(file), output, 0, &writer, err));
    quern_writer_watch(writer, progress, user);
    quern_writer_require(writer, file->header.required_features);
    for (size_t i = 0; quern_file_property(file, i, &own); i++)
        QUERN_TRY(put_property(writer, &own, err));
    for (size_t i = 0; i < count; i++)
        QUERN_TRY(put_property(writer, &properties[i], err));
    for (size_t i = 0; i < file->header.column_count; i++)
        QUERN_TRY(copy_column(writer, &file->columns[i], err));
    QUERN_TRY(quern_writer_finish(writer, err));
    st = quern_output_commit(output, err);
done:
    quern_writer_free(writer);
    quern_output_free(output);
    return st;
}
