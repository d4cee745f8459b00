/* Changing a .qrn file by the names of its parts. */
#include "reliability/forge.h"

#include "reseal.h"
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct forgery forge_load(const char *path)
{
    struct forgery forgery = {0};
    forgery.bytes = read_file(path, &forgery.size);
    forgery.header = (void *)forgery.bytes;
    forgery.columns = (void *)(forgery.bytes + forgery.header->directory_offset);
    return forgery;
}

void forge_save(struct forgery *forgery, const char *path)
{
    reseal(forgery->bytes, forgery->size);
    write_anew(path, forgery->bytes, forgery->size);
    free(forgery->bytes);
}

struct quern_column_entry *forge_column(const struct forgery *forgery, const char *name)
{
    for (uint64_t i = 0; i < forgery->header->column_count; i++)
        if (strcmp(forgery->columns[i].name, name) == 0) return &forgery->columns[i];
    ck_abort_msg("there is no column %s", name);
    abort();
}

struct quern_property_entry *forge_property(const struct forgery *forgery, const char *name)
{
    const struct quern_column_entry *column = forge_column(forgery, QUERN_PROPERTIES);
    struct quern_property_entry *properties = (void *)(forgery->bytes + column->offset);

    for (uint64_t i = 0; i < column->bytes / sizeof *properties; i++)
        if (strcmp(properties[i].name, name) == 0) return &properties[i];
    ck_abort_msg("there is no property %s", name);
    abort();
}

static int64_t saturate(double value)
{
    if (isnan(value) || value >= 0x1p63) return INT64_MAX;
    return value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

void forge_element(const struct forgery *forgery, const struct quern_column_entry *column,
                   uint64_t index, double value)
{
    size_t size = quern_type_size(column->type);
    union {
        int64_t integer;
        float f32;
        double f64;
    } element = {saturate(value)};

    ck_assert((index + 1) * size <= column->stored_bytes);
    if (column->type == QUERN_F32) element.f32 = (float)value;
    if (column->type == QUERN_F64) element.f64 = value;
    memcpy(forgery->bytes + column->offset + index * size, &element, size);
}

void forge_number(struct quern_property_entry *property, double value)
{
    if (property->type == QUERN_I64)
        property->integer = saturate(value);
    else
        property->real = value;
}
