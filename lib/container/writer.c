#include "container/writer.h"

#include "base/alloc.h"
#include "base/output.h"
#include "base/sizes.h"

#include <lz4.h>
#include <math.h>
#include <string.h>

struct quern_writer {
    quern_kind kind;
    uint32_t required_features;
    quern_output *output;
    bool in_memory; /* also for a pipe, since the header is known last */
    struct quern_buffer image;
    uint64_t size;
    quern_progress_fn progress;
    void *progress_user;

    struct quern_column_entry columns[QUERN_MAX_COLUMNS];
    size_t column_count;
    struct quern_property_entry properties[QUERN_MAX_PROPERTIES];
    size_t property_count;
    struct quern_chunk_entry *chunks;
    size_t chunk_count, chunk_capacity;

    struct quern_buffer pending; /* the start of an even chunk */
    struct quern_buffer scratch;
};

static const unsigned char zeros[QUERN_ALIGNMENT];

static quern_status put(struct quern_writer *writer, const void *data, size_t size,
                        quern_error *err)
{
    if (writer->size % QUERN_BYTES_PER_REPORT + size >= QUERN_BYTES_PER_REPORT)
        QUERN_CHECK(
            quern_report(writer->progress, writer->progress_user, "writing", writer->size, 0, err));
    writer->size += size;
    return writer->in_memory ? quern_buffer_append(&writer->image, data, size, err)
                             : quern_output_write(writer->output, data, size, err);
}

static quern_status pad_to(struct quern_writer *writer, size_t alignment, quern_error *err)
{
    return put(writer, zeros, quern_round_up(writer->size, alignment) - writer->size, err);
}

quern_status quern_writer_create(quern_kind kind, quern_output *output, uint64_t size_hint,
                                 struct quern_writer **out, quern_error *err)
{
    struct quern_writer *writer;
    quern_status st;
    *out = NULL;
    QUERN_CHECK(QUERN_NEW(writer, 1, err));
    writer->kind = kind;
    writer->output = output;
    writer->in_memory = !output || !quern_output_can_patch(output);
    if (writer->in_memory && size_hint > 0) {
        QUERN_TRY(QUERN_NEW_SEQUENTIAL(writer->image.data, size_hint, err));
        writer->image.capacity = size_hint;
    }
    QUERN_TRY(put(writer, zeros, sizeof(struct quern_header), err));
    *out = writer;
    writer = NULL;
done:
    quern_writer_free(writer);
    return st;
}

enum { PAGE_BYTES = 4096, TOUCHED_BYTES = 1 << 20 };

static quern_status touch_part(void *context, uint64_t part, unsigned worker, quern_error *err)
{
    (void)worker, (void)err;
    const struct quern_buffer *image = context;
    for (size_t at = part * TOUCHED_BYTES; at < (part + 1) * TOUCHED_BYTES; at += PAGE_BYTES)
        if (at >= image->size) image->data[at] = 0;
    return QUERN_OK;
}

quern_status quern_writer_touch(struct quern_writer *writer, struct quern_workers *workers,
                                quern_error *err)
{
    return quern_workers_for(workers, writer->image.capacity / TOUCHED_BYTES, touch_part,
                             &writer->image, err);
}

void quern_writer_watch(struct quern_writer *writer, quern_progress_fn progress, void *user)
{
    writer->progress = progress;
    writer->progress_user = user;
}

void quern_writer_require(struct quern_writer *writer, uint32_t features)
{
    writer->required_features |= features;
}

void quern_writer_free(struct quern_writer *writer)
{
    if (!writer) return;
    quern_free(writer->image.data);
    quern_free(writer->chunks);
    quern_free(writer->pending.data);
    quern_free(writer->scratch.data);
    quern_free(writer);
}

static quern_status add_property(struct quern_writer *writer, const char *name,
                                 struct quern_property_entry property, quern_error *err)
{
    size_t length = strlen(name), index = 0;
    while (index < writer->property_count && strcmp(writer->properties[index].name, name) != 0)
        index++;
    if (length >= sizeof property.name || index == QUERN_MAX_PROPERTIES)
        return QUERN_FAIL(err, QUERN_ELIMIT, "no room for the property %s", name);
    memcpy(property.name, name, length + 1);
    writer->properties[index] = property;
    writer->property_count += index == writer->property_count;
    return QUERN_OK;
}

quern_status quern_writer_integer(struct quern_writer *writer, const char *name, int64_t value,
                                  quern_error *err)
{
    struct quern_property_entry property = {.type = QUERN_I64, .integer = value};
    return add_property(writer, name, property, err);
}

quern_status quern_writer_real(struct quern_writer *writer, const char *name, double value,
                               quern_error *err)
{
    if (!isfinite(value)) return QUERN_FAIL(err, QUERN_EINVAL, "%s is not a finite number", name);
    struct quern_property_entry property = {.type = QUERN_F64, .real = value};
    return add_property(writer, name, property, err);
}

struct quern_packed quern_pack(quern_codec codec, const void *data, size_t bytes, void *scratch)
{
    struct quern_packed packed = {data, (uint32_t)bytes, (uint32_t)bytes, 0};
    if (codec == QUERN_CODEC_LZ4 && bytes > 1) {
        int size = LZ4_compress_default(data, scratch, (int)bytes, (int)bytes - 1);
        if (size > 0) {
            packed.stored = scratch;
            packed.stored_bytes = (uint32_t)size;
        }
    }
    packed.data_checksum = quern_checksum(packed.stored, packed.stored_bytes);
    return packed;
}

static struct quern_column_entry *last_column(struct quern_writer *writer)
{
    return &writer->columns[writer->column_count - 1];
}

quern_status quern_writer_chunk(struct quern_writer *writer, const struct quern_packed *chunk,
                                quern_error *err)
{
    struct quern_column_entry *column = last_column(writer);
    QUERN_CHECK(
        QUERN_RESERVE(writer->chunks, writer->chunk_capacity, writer->chunk_count + 1, err));
    QUERN_CHECK(pad_to(writer, quern_type_size(column->type), err));
    struct quern_chunk_entry entry = {writer->size - column->offset, chunk->stored_bytes,
                                      chunk->bytes, 0};
    entry.checksum = quern_chunk_checksum(&entry, writer->chunk_count, chunk->data_checksum);
    writer->chunks[writer->chunk_count++] = entry;
    column->chunk_count++;
    column->bytes += entry.bytes;
    column->stored_bytes = entry.offset + entry.stored_bytes;
    return put(writer, chunk->stored, chunk->stored_bytes, err);
}

static quern_status pack_chunk(struct quern_writer *writer, const void *data, size_t bytes,
                               quern_error *err)
{
    quern_codec codec = last_column(writer)->codec;
    if (codec != QUERN_CODEC_NONE)
        QUERN_CHECK(QUERN_RESERVE(writer->scratch.data, writer->scratch.capacity, bytes, err));
    struct quern_packed packed = quern_pack(codec, data, bytes, writer->scratch.data);
    return quern_writer_chunk(writer, &packed, err);
}

static quern_status pack_pending(struct quern_writer *writer, quern_error *err)
{
    size_t bytes = writer->pending.size;
    writer->pending.size = 0;
    return bytes > 0 ? pack_chunk(writer, writer->pending.data, bytes, err) : QUERN_OK;
}

quern_status quern_writer_append(struct quern_writer *writer, const void *data, size_t bytes,
                                 quern_error *err)
{
    const size_t chunk_bytes = last_column(writer)->chunk_bytes;
    if (chunk_bytes == 0) return QUERN_FAIL(err, QUERN_EINVAL, "this column has no even chunks");
    for (size_t done = 0, part; done < bytes; done += part) {
        const unsigned char *from = (const unsigned char *)data + done;
        part = quern_min(bytes - done, chunk_bytes - writer->pending.size);
        QUERN_CHECK(part == chunk_bytes ? pack_chunk(writer, from, part, err)
                                        : quern_buffer_append(&writer->pending, from, part, err));
        if (writer->pending.size == chunk_bytes) QUERN_CHECK(pack_pending(writer, err));
    }
    return QUERN_OK;
}

quern_status quern_writer_begin(struct quern_writer *writer, const char *name, enum quern_type type,
                                quern_codec codec, uint32_t chunk_bytes, quern_error *err)
{
    QUERN_CHECK(pack_pending(writer, err));
    QUERN_CHECK(pad_to(writer, QUERN_ALIGNMENT, err));
    struct quern_column_entry column = {.type = (uint16_t)type,
                                        .codec = (uint16_t)codec,
                                        .chunk_bytes = chunk_bytes,
                                        .offset = writer->size,
                                        .first_chunk = writer->chunk_count};
    size_t length = strlen(name);
    if (codec != QUERN_CODEC_NONE && codec != QUERN_CODEC_LZ4)
        return QUERN_FAIL(err, QUERN_EINVAL, "there is no codec number %d", (int)codec);
    if (length >= sizeof column.name || writer->column_count == QUERN_MAX_COLUMNS ||
        chunk_bytes > QUERN_MAX_CHUNK_BYTES)
        return QUERN_FAIL(err, QUERN_ELIMIT, "no room for the column %s", name);
    memcpy(column.name, name, length + 1);
    writer->columns[writer->column_count++] = column;
    return QUERN_OK;
}

quern_status quern_writer_array(struct quern_writer *writer, const char *name, enum quern_type type,
                                const void *data, uint64_t count, quern_error *err)
{
    QUERN_CHECK(
        quern_writer_begin(writer, name, type, QUERN_CODEC_NONE, QUERN_DEFAULT_CHUNK_BYTES, err));
    return quern_writer_append(writer, data, count * quern_type_size(type), err);
}

static quern_status write_header(struct quern_writer *writer, uint64_t directory_offset,
                                 quern_error *err)
{
    struct quern_header header = {
        .version = QUERN_FORMAT_VERSION,
        .kind = writer->kind,
        .required_features = writer->required_features,
        .file_size = writer->size,
        .directory_offset = directory_offset,
        .column_count = writer->column_count,
        .directory_checksum = quern_checksum(writer->columns, writer->size - directory_offset)};
    memcpy(header.magic, QUERN_MAGIC, sizeof header.magic);
    header.checksum = quern_checksum(&header, offsetof(struct quern_header, checksum));
    if (!writer->in_memory)
        return quern_output_patch(writer->output, 0, &header, sizeof header, err);
    memcpy(writer->image.data, &header, sizeof header);
    if (!writer->output) return QUERN_OK;
    return quern_output_write(writer->output, writer->image.data, writer->image.size, err);
}

quern_status quern_writer_finish(struct quern_writer *writer, quern_error *err)
{
    QUERN_CHECK(quern_writer_array(writer, QUERN_PROPERTIES, QUERN_U8, writer->properties,
                                   writer->property_count * sizeof *writer->properties, err));
    QUERN_CHECK(quern_writer_begin(writer, QUERN_CHUNK_TABLE, QUERN_U8, QUERN_CODEC_NONE, 0, err));
    struct quern_column_entry *table = last_column(writer);
    table->bytes = table->stored_bytes = writer->chunk_count * sizeof *writer->chunks;
    QUERN_CHECK(put(writer, writer->chunks, table->bytes, err));

    QUERN_CHECK(pad_to(writer, QUERN_ALIGNMENT, err));
    uint64_t directory_offset = writer->size;
    QUERN_CHECK(put(writer, writer->columns, writer->column_count * sizeof *writer->columns, err));
    return write_header(writer, directory_offset, err);
}

void *quern_writer_take(struct quern_writer *writer, size_t *size)
{
    void *bytes = writer->image.data;
    *size = writer->image.size;
    writer->image = (struct quern_buffer){0};
    return bytes;
}
