/* The header of an IDX file, as MNIST has: two zeros, a type, a count of dimensions, and their
 * sizes as big-endian 32-bit numbers. */
#include "import/images/array.h"

enum { WORD = 4 };

static quern_npy_type type_of(unsigned char code)
{
    switch (code) {
    case 0x08: return QUERN_NPY_U8;
    case 0x09: return QUERN_NPY_I8;
    case 0x0b: return QUERN_NPY_I16;
    case 0x0c: return QUERN_NPY_I32;
    case 0x0d: return QUERN_NPY_F32;
    case 0x0e: return QUERN_NPY_F64;
    default: return 0;
    }
}

bool quern_is_idx(const unsigned char *start, size_t size)
{
    return size >= WORD && start[0] == 0 && start[1] == 0 && type_of(start[2]) && start[3] >= 1 &&
           start[3] <= QUERN_NPY_MAX_DIMENSIONS;
}

quern_status quern_array_begin_idx(struct quern_array *array, quern_error *err)
{
    const char *name = array->feed->stream.name;
    quern_npy_info *info = &array->info;
    const unsigned char *bytes;
    size_t size;

    QUERN_CHECK(quern_feed_take(array->feed, WORD, &bytes, &size, err));
    if (!quern_is_idx(bytes, size)) return QUERN_BAD_FILE(name, err, "this is not an IDX file");
    array->big_endian = true;
    info->type = type_of(bytes[2]);
    info->dimensions = bytes[3];
    for (size_t d = 0; d < info->dimensions; d++) {
        QUERN_CHECK(quern_feed_take(array->feed, WORD, &bytes, &size, err));
        if (size < WORD)
            return QUERN_BAD_FILE(name, err, "the file is cut short in its IDX header");
        for (size_t i = 0; i < WORD; i++)
            info->shape[d] = info->shape[d] << 8 | bytes[i];
    }
    return quern_array_measure(array, err);
}
