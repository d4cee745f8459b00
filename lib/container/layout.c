#include "container/layout.h"

#include "base/sizes.h"

#include <xxhash.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [QUERN_U8] = {"u8", 1},   [QUERN_U16] = {"u16", 2}, [QUERN_U32] = {"u32", 4},
    [QUERN_U64] = {"u64", 8}, [QUERN_I32] = {"i32", 4}, [QUERN_I64] = {"i64", 8},
    [QUERN_F32] = {"f32", 4}, [QUERN_F64] = {"f64", 8},
};

size_t quern_type_size(unsigned type)
{
    return type < QUERN_LENGTH(types) ? types[type].size : 0;
}

const char *quern_type_name(unsigned type)
{
    return quern_type_size(type) > 0 ? types[type].name : "unknown";
}

const char *quern_kind_name(quern_kind kind)
{
    switch (kind) {
    case QUERN_KIND_RATINGS: return "ratings";
    case QUERN_KIND_IMAGES: return "images";
    case QUERN_KIND_MODEL: return "model";
    case QUERN_KIND_NETWORK: return "network";
    }
    return "unknown";
}

uint64_t quern_checksum(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

uint64_t quern_chunk_checksum(const struct quern_chunk_entry *entry, uint64_t row,
                              uint64_t data_checksum)
{
    const uint64_t words[] = {row, entry->offset, entry->stored_bytes, entry->bytes, data_checksum};
    return quern_checksum(words, sizeof words);
}
