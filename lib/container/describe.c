/* What an open file says about itself: its kind, properties and directory. */
#include "container/reader.h"

#include <inttypes.h>
#include <string.h>

quern_kind quern_file_kind(const quern_file *file)
{
    return (quern_kind)file->header.kind;
}

uint32_t quern_file_version(const quern_file *file)
{
    return file->header.version;
}

const char *quern_file_name(const quern_file *file)
{
    return file->name;
}

const void *quern_file_bytes(const quern_file *file, size_t *size)
{
    *size = file->size;
    return file->bytes;
}

static const char *contents(quern_kind kind)
{
    return kind == QUERN_KIND_MODEL     ? "a model"
           : kind == QUERN_KIND_NETWORK ? "a network"
                                        : quern_kind_name(kind);
}

quern_status quern_file_expect(const quern_file *file, quern_kind kind, quern_error *err)
{
    if (quern_file_kind(file) == kind) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EKIND, "%s holds %s, not %s", file->name,
                      contents(quern_file_kind(file)), contents(kind));
}

bool quern_file_property(const quern_file *file, size_t index, quern_property *out)
{
    if (index >= file->property_count) return false;
    const struct quern_property_entry *entry = &file->properties[index];
    if (entry->type == QUERN_I64)
        *out = (quern_property){entry->name, true, entry->integer, (double)entry->integer};
    else
        *out = (quern_property){entry->name, false, 0, entry->real};
    return true;
}

static bool find_property(const quern_file *file, const char *name, quern_property *out)
{
    for (size_t i = 0; quern_file_property(file, i, out); i++)
        if (strcmp(out->name, name) == 0) return true;
    return false;
}

bool quern_file_has_property(const quern_file *file, const char *name)
{
    quern_property property;
    return find_property(file, name, &property);
}

quern_status quern_file_integer(const quern_file *file, const char *name, int64_t min, int64_t max,
                                int64_t *out, quern_error *err)
{
    quern_property property;
    if (!find_property(file, name, &property) || !property.is_integer)
        return QUERN_DAMAGED(file, err, "it lacks the integer property %s", name);
    if (property.integer < min || property.integer > max)
        return QUERN_DAMAGED(file, err,
                             "the property %s is %" PRId64 ", outside %" PRId64 " to %" PRId64,
                             name, property.integer, min, max);
    *out = property.integer;
    return QUERN_OK;
}

quern_status quern_file_u32(const quern_file *file, const char *name, uint32_t min, uint32_t max,
                            uint32_t *out, quern_error *err)
{
    int64_t value = 0;
    QUERN_CHECK(quern_file_integer(file, name, min, max, &value, err));
    *out = (uint32_t)value;
    return QUERN_OK;
}

quern_status quern_file_real(const quern_file *file, const char *name, double *out,
                             quern_error *err)
{
    quern_property property;
    if (!find_property(file, name, &property))
        return QUERN_DAMAGED(file, err, "it lacks the property %s", name);
    *out = property.real;
    return QUERN_OK;
}

bool quern_file_column_info(const quern_file *file, size_t index, quern_column_info *out)
{
    if (index >= file->header.column_count) return false;
    const struct quern_column *column = &file->columns[index];
    *out = (quern_column_info){.name = column->entry.name,
                               .type = quern_type_name(column->entry.type),
                               .codec = (quern_codec)column->entry.codec,
                               .count = column->count,
                               .stored_bytes = column->entry.stored_bytes,
                               .chunks = column->entry.chunk_count};
    return true;
}

const struct quern_column *quern_file_find(const quern_file *file, const char *name)
{
    for (size_t i = 0; i < file->header.column_count; i++)
        if (strcmp(file->columns[i].entry.name, name) == 0) return &file->columns[i];
    return NULL;
}

quern_status quern_file_column(const quern_file *file, const char *name, enum quern_type type,
                               uint64_t count, const struct quern_column **out, quern_error *err)
{
    const struct quern_column *column = quern_file_find(file, name);
    *out = NULL;
    if (!column || column->entry.type != type)
        return QUERN_DAMAGED(file, err, "it lacks the %s column %s", quern_type_name(type), name);
    if (count != QUERN_ANY_COUNT && column->count != count)
        return QUERN_DAMAGED(
            file, err, "the column %s at offset %" PRIu64 " has %" PRIu64 " elements, not %" PRIu64,
            name, column->entry.offset, column->count, count);
    *out = column;
    return QUERN_OK;
}
