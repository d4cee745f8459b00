/* The header of a .npy file, read and written, and the public reader. After a magic string, a
 * version and a length comes a Python dictionary:
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (3, 28, 28), } */
#include "base/sizes.h"
#include "import/images/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HEADER_BYTES = 1 << 16, HEADER_ALIGNMENT = 64, PREAMBLE = QUERN_NPY_MAGIC_BYTES + 4 };

enum { DESCR_BYTES = 64 };

#define SPACE " \t\n"
#define QUOTE "%*1['\"]"

struct quern_npy {
    struct quern_feed feed;
    struct quern_array array;
};

/* Reads "(3, 28, 28)", whose numbers Python 2 ends with L. Returns what follows it, or NULL. */
static const char *parse_shape(const char *at, quern_npy_info *info)
{
    if (*at++ != '(') return NULL;
    for (info->dimensions = 0; quern_is_digit(*(at += strspn(at, SPACE))); at += *at == ',') {
        char *end;
        if (info->dimensions == QUERN_NPY_MAX_DIMENSIONS) return NULL;
        info->shape[info->dimensions++] = strtoull(at, &end, 10);
        at = end + strspn(end, "L" SPACE);
        if (*at != ',' && *at != ')') return NULL;
    }
    return *at == ')' ? at + 1 : NULL;
}

/* Leaves the type 0 if it is not a plain number. */
static void set_type(struct quern_array *array, quern_id descr)
{
    array->info.type = 0;
    if (descr.length != 3 || !descr.bytes[0] || !strchr("<>|=", descr.bytes[0])) return;
    array->big_endian = descr.bytes[0] == '>';
    for (quern_npy_type type = QUERN_NPY_BOOL; type <= QUERN_NPY_F64; type++) {
        struct quern_element element = quern_element_of(type);
        if (descr.bytes[1] == element.kind && descr.bytes[2] == '0' + element.size)
            array->info.type = type;
    }
}

static bool parse_dictionary(const char *at, struct quern_array *array, char descr[DESCR_BYTES])
{
    bool has_shape = false, has_order = false;
    at += strspn(at, SPACE);
    if (*at++ != '{') return false;
    while (at && *(at += strspn(at, "," SPACE)) != '}') {
        char key[16], word[8];
        int used = 0;
        if (sscanf(at, QUOTE "%15[a-z_]" QUOTE " : %n", key, &used) != 1 || !used) return false;
        at += used;
        used = 0;
        if (strcmp(key, "shape") == 0) {
            has_shape = (at = parse_shape(at, &array->info)) != NULL;
            continue;
        }
        if (strcmp(key, "descr") == 0 && !*descr) {
            (void)sscanf(at, QUOTE "%63[^'\"]" QUOTE "%n", descr, &used);
            if (*at == '[') (void)snprintf(descr, DESCR_BYTES, "records");
        } else if (strcmp(key, "fortran_order") == 0 &&
                   sscanf(at, "%7[A-Za-z]%n", word, &used) == 1) {
            array->fortran = strcmp(word, "True") == 0;
            has_order = array->fortran || strcmp(word, "False") == 0;
        }
        at = used ? at + used : NULL;
    }
    return at && *descr && has_shape && has_order;
}

bool quern_is_npy(const unsigned char *start, size_t size)
{
    return size >= QUERN_NPY_MAGIC_BYTES &&
           memcmp(start, QUERN_NPY_MAGIC, QUERN_NPY_MAGIC_BYTES) == 0;
}

static quern_status take_header_bytes(struct quern_feed *feed, size_t wanted,
                                      const unsigned char **bytes, quern_error *err)
{
    size_t size;
    QUERN_CHECK(quern_feed_take(feed, wanted, bytes, &size, err));
    if (size == wanted) return QUERN_OK;
    return QUERN_BAD_FILE(feed->stream.name, err, "the file is cut short in its .npy header");
}

static quern_status take_dictionary(struct quern_feed *feed, char **text, quern_error *err)
{
    const char *name = feed->stream.name;
    const unsigned char *bytes;
    size_t size, length = 0;

    QUERN_CHECK(quern_feed_take(feed, QUERN_NPY_MAGIC_BYTES, &bytes, &size, err));
    if (!quern_is_npy(bytes, size))
        return QUERN_BAD_FILE(name, err, "this is not a .npy file; write one with numpy.save");
    QUERN_CHECK(take_header_bytes(feed, 2, &bytes, err));
    if (bytes[0] < 1 || bytes[0] > 3)
        return QUERN_BAD_FILE(name, err, "only .npy versions 1 to 3 can be read, not %d", bytes[0]);
    size = bytes[0] == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    QUERN_CHECK(take_header_bytes(feed, size, &bytes, err));
    memcpy(&length, bytes, size);
    if (length > MOST_HEADER_BYTES)
        return QUERN_BAD_FILE(name, err, "its .npy header is too long, at %zu bytes", length);
    QUERN_CHECK(take_header_bytes(feed, length, &bytes, err));
    QUERN_CHECK(QUERN_NEW(*text, length + 1, err));
    memcpy(*text, bytes, length);
    return QUERN_OK;
}

quern_status quern_array_begin_npy(struct quern_array *array, quern_error *err)
{
    const char *name = array->feed->stream.name;
    char *text, descr[DESCR_BYTES] = "";

    QUERN_CHECK(take_dictionary(array->feed, &text, err));
    bool parsed = parse_dictionary(text, array, descr);
    quern_free(text);
    set_type(array, quern_id_of(descr));
    if (*descr && !array->info.type)
        return QUERN_BAD_FILE(name, err,
                              "it holds values of type '%s', not plain numbers; convert them with "
                              "astype before saving",
                              quern_quote(descr, strlen(descr)).text);
    if (!parsed)
        return QUERN_BAD_FILE(name, err, "its .npy header is damaged, or has over %d dimensions",
                              QUERN_NPY_MAX_DIMENSIONS);
    return quern_array_measure(array, err);
}

quern_status quern_npy_open(const quern_stream *stream, quern_npy **out, quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(*out, 1, err));
    (*out)->feed.stream = *stream;
    (*out)->array.feed = &(*out)->feed;
    quern_status st = quern_array_begin_npy(&(*out)->array, err);
    if (st != QUERN_OK) {
        quern_npy_close(*out);
        *out = NULL;
    }
    return st;
}

void quern_npy_close(quern_npy *npy)
{
    if (!npy) return;
    quern_feed_release(&npy->feed);
    quern_free(npy);
}

const quern_npy_info *quern_npy_describe(const quern_npy *npy)
{
    return &npy->array.info;
}

quern_status quern_npy_read(quern_npy *npy, double *out, size_t count, quern_error *err)
{
    return quern_array_read(&npy->array, out, count, err);
}

quern_status quern_npy_write_header(quern_output *output, quern_npy_type type,
                                    const uint64_t *shape, size_t dimensions, quern_error *err)
{
    struct quern_element element = quern_element_of(type);
    char header[5 * HEADER_ALIGNMENT] = QUERN_NPY_MAGIC "\x01"; /* room for the longest shape */
    size_t length = PREAMBLE;

    if (!element.size || dimensions > QUERN_NPY_MAX_DIMENSIONS)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "an array needs a known type and at most %d dimensions",
                          QUERN_NPY_MAX_DIMENSIONS);
    length += (size_t)snprintf(header + length, sizeof header - length,
                               "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                               element.size == 1 ? '|' : '<', element.kind, element.size);
    for (size_t d = 0; d < dimensions; d++)
        length += (size_t)snprintf(header + length, sizeof header - length, "%s%" PRIu64,
                                   d ? ", " : "", shape[d]);
    length += (size_t)snprintf(header + length, sizeof header - length, "%s), }",
                               dimensions == 1 ? "," : "");

    size_t padded = quern_round_up(length + 1, HEADER_ALIGNMENT);
    uint16_t stated = (uint16_t)(padded - PREAMBLE);
    memset(header + length, ' ', padded - length);
    header[padded - 1] = '\n';
    memcpy(header + PREAMBLE - sizeof stated, &stated, sizeof stated);
    return quern_output_write(output, header, padded, err);
}

quern_status quern_npy_write(quern_output *output, quern_npy_type type, const uint64_t *shape,
                             size_t dimensions, const void *values, quern_error *err)
{
    uint64_t bytes = quern_element_of(type).size;

    QUERN_CHECK(quern_npy_write_header(output, type, shape, dimensions, err));
    for (size_t d = 0; d < dimensions; d++)
        bytes = quern_mul(bytes, shape[d]);
    if (bytes == UINT64_MAX) return QUERN_FAIL(err, QUERN_EINVAL, "no array has so many values");
    return bytes ? quern_output_write(output, values, bytes, err) : QUERN_OK;
}
