/* Reading a binary array's values as doubles, whatever their type and order. */
#include "import/images/array.h"

#include "base/sizes.h"

#include <inttypes.h>
#include <math.h>

enum { BLOCK = 8192 };

struct quern_element quern_element_of(quern_npy_type type)
{
    static const struct quern_element elements[] = {
        [QUERN_NPY_BOOL] = {'b', 1}, [QUERN_NPY_U8] = {'u', 1},  [QUERN_NPY_I8] = {'i', 1},
        [QUERN_NPY_U16] = {'u', 2},  [QUERN_NPY_I16] = {'i', 2}, [QUERN_NPY_U32] = {'u', 4},
        [QUERN_NPY_I32] = {'i', 4},  [QUERN_NPY_U64] = {'u', 8}, [QUERN_NPY_I64] = {'i', 8},
        [QUERN_NPY_F16] = {'f', 2},  [QUERN_NPY_F32] = {'f', 4}, [QUERN_NPY_F64] = {'f', 8}};
    return elements[(size_t)type < QUERN_LENGTH(elements) ? type : 0];
}

quern_status quern_array_measure(struct quern_array *array, quern_error *err)
{
    quern_npy_info *info = &array->info;

    info->size = sizeof *info;
    info->count = 1;
    for (size_t d = 0; d < info->dimensions; d++)
        info->count = quern_mul(info->count, info->shape[d]);
    if (quern_mul(info->count, sizeof(double)) < UINT64_MAX) return QUERN_OK;
    return QUERN_BAD_FILE(array->feed->stream.name, err,
                          "its header claims more values than a file can hold");
}

static double from_half(uint16_t bits)
{
    int exponent = (bits >> 10) & 31, fraction = bits & 1023;
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

static double decode(const struct quern_array *array, const unsigned char *bytes, size_t size)
{
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {0};

    for (size_t i = 0; i < size; i++)
        value.bits = value.bits << 8 | bytes[array->big_endian ? i : size - 1 - i];
    switch (array->info.type) {
    case QUERN_NPY_BOOL: return value.bits != 0;
    case QUERN_NPY_I8: return (int8_t)value.bits;
    case QUERN_NPY_I16: return (int16_t)value.bits;
    case QUERN_NPY_I32: return (int32_t)value.bits;
    case QUERN_NPY_I64: return (double)(int64_t)value.bits;
    case QUERN_NPY_F16: return from_half((uint16_t)value.bits);
    case QUERN_NPY_F32: return value.f32;
    case QUERN_NPY_F64: return value.f64;
    default: return (double)value.bits;
    }
}

static quern_status cut_short(const struct quern_array *array, uint64_t values, quern_error *err)
{
    return QUERN_BAD_FILE(array->feed->stream.name, err,
                          "the file is cut short: it holds %" PRIu64 " of the %" PRIu64
                          " values that its header promises; copy or download it again",
                          values, array->info.count);
}

static quern_status read_in_order(struct quern_array *array, double *out, size_t count,
                                  quern_error *err)
{
    size_t size = quern_element_of(array->info.type).size;

    for (size_t done = 0; done < count; done += BLOCK) {
        size_t length = quern_min(BLOCK, count - done), got;
        const unsigned char *bytes;
        QUERN_CHECK(quern_feed_take(array->feed, length * size, &bytes, &got, err));
        if (got < length * size) return cut_short(array, array->next + done + got / size, err);
        if (array->info.type == QUERN_NPY_U8)
            for (size_t i = 0; i < length; i++)
                out[done + i] = bytes[i];
        else
            for (size_t i = 0; i < length; i++)
                out[done + i] = decode(array, bytes + i * size, size);
    }
    return QUERN_OK;
}

/* The whole array waits in the feed until its last value has been read. */
static quern_status read_transposed(struct quern_array *array, double *out, size_t count,
                                    quern_error *err)
{
    const quern_npy_info *info = &array->info;
    size_t size = quern_element_of(info->type).size, got;
    const unsigned char *bytes;

    if (array->next == 0)
        QUERN_CHECK(quern_require_memory(info->count * size, "an array in Fortran order", err));
    QUERN_CHECK(quern_feed_peek(array->feed, info->count * size, &bytes, &got, err));
    if (got < info->count * size) return cut_short(array, got / size, err);
    for (size_t i = 0; i < count; i++) {
        uint64_t rest = array->next + i, position = 0;
        for (size_t d = info->dimensions; d-- > 0; rest /= info->shape[d])
            position = position * info->shape[d] + rest % info->shape[d];
        out[i] = decode(array, bytes + position * size, size);
    }
    if (array->next + count < info->count) return QUERN_OK;
    return quern_feed_take(array->feed, info->count * size, &bytes, &got, err);
}

quern_status quern_array_read(void *user, double *out, size_t count, quern_error *err)
{
    struct quern_array *array = user;
    const char *name = array->feed->stream.name;
    const unsigned char *rest;
    size_t size;

    if (count > array->info.count - array->next)
        return QUERN_FAIL(err, QUERN_EINVAL, "%s has only %" PRIu64 " values left", name,
                          array->info.count - array->next);
    if (count == 0) return QUERN_OK;
    QUERN_CHECK(array->fortran ? read_transposed(array, out, count, err)
                               : read_in_order(array, out, count, err));
    array->next += count;
    if (array->next < array->info.count) return QUERN_OK;
    QUERN_CHECK(quern_feed_peek(array->feed, 1, &rest, &size, err));
    if (size == 0) return QUERN_OK;
    return QUERN_BAD_FILE(name, err,
                          "the file goes on after the %" PRIu64
                          " values that its header promises; keep one array to a file",
                          array->info.count);
}
