/* Arrow's format strings, and the buffers that each type must have. */
#include "import/arrow/cells.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* What follows "d:" is the precision, the scale and perhaps the bits. */
static struct quern_arrow_type decimal_of(const char *format)
{
    const char *comma = strchr(format, ',');
    char *end = NULL;
    const long scale = comma ? strtol(comma + 1, &end, 10) : 0;
    const long bits = end && *end == ',' ? strtol(end + 1, NULL, 10) : 128;
    if (!comma || scale < -999 || scale > 999 ||
        (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return (struct quern_arrow_type){QUERN_ARROW_OTHER};
    return (struct quern_arrow_type){QUERN_ARROW_DECIMAL, (size_t)bits / 8, (int)scale};
}

static struct quern_arrow_type fixed_of(enum quern_arrow_kind kind, const char *format)
{
    const long length = strtol(format, NULL, 10);
    if (length < 0 || length > INT32_MAX) return (struct quern_arrow_type){QUERN_ARROW_OTHER};
    return (struct quern_arrow_type){kind, (size_t)length};
}

static struct quern_arrow_type parse_format(const char *format)
{
    static const struct {
        const char *start;
        struct quern_arrow_type type;
    } types[] = {{"n", {QUERN_ARROW_NULL}},
                 {"b", {QUERN_ARROW_BOOLEAN}},
                 {"c", {QUERN_ARROW_SIGNED, 1}},
                 {"s", {QUERN_ARROW_SIGNED, 2}},
                 {"i", {QUERN_ARROW_SIGNED, 4}},
                 {"l", {QUERN_ARROW_SIGNED, 8}},
                 {"C", {QUERN_ARROW_UNSIGNED, 1}},
                 {"S", {QUERN_ARROW_UNSIGNED, 2}},
                 {"I", {QUERN_ARROW_UNSIGNED, 4}},
                 {"L", {QUERN_ARROW_UNSIGNED, 8}},
                 {"e", {QUERN_ARROW_FLOAT, 2}},
                 {"f", {QUERN_ARROW_FLOAT, 4}},
                 {"g", {QUERN_ARROW_FLOAT, 8}},
                 {"u", {QUERN_ARROW_STRING, 4}},
                 {"z", {QUERN_ARROW_STRING, 4}},
                 {"U", {QUERN_ARROW_STRING, 8}},
                 {"Z", {QUERN_ARROW_STRING, 8}},
                 {"vu", {QUERN_ARROW_STRING_VIEW}},
                 {"vz", {QUERN_ARROW_STRING_VIEW}},
                 {"tdD", {QUERN_ARROW_TIME, 4, .tick = INT64_C(86400000000)}},
                 {"tdm", {QUERN_ARROW_TIME, 8, .tick = 1000}},
                 {"tss:", {QUERN_ARROW_TIME, 8, .tick = 1000000}},
                 {"tsm:", {QUERN_ARROW_TIME, 8, .tick = 1000}},
                 {"tsu:", {QUERN_ARROW_TIME, 8, .tick = 1}},
                 {"tsn:", {QUERN_ARROW_TIME, 8, .tick = 0}},
                 {"+l", {QUERN_ARROW_LIST, 4}},
                 {"+L", {QUERN_ARROW_LIST, 8}}};
    if (!format) return (struct quern_arrow_type){QUERN_ARROW_OTHER};
    for (size_t i = 0; i < QUERN_LENGTH(types); i++) {
        const size_t length = strlen(types[i].start);
        if (strncmp(format, types[i].start, length) == 0 &&
            (!format[length] || format[length - 1] == ':'))
            return types[i].type;
    }
    if (strncmp(format, "d:", 2) == 0) return decimal_of(format + 2);
    if (strncmp(format, "w:", 2) == 0) return fixed_of(QUERN_ARROW_FIXED_STRING, format + 2);
    if (strncmp(format, "+w:", 3) == 0) return fixed_of(QUERN_ARROW_FIXED_LIST, format + 3);
    return (struct quern_arrow_type){QUERN_ARROW_OTHER};
}

/* Metadata is a count of pairs, and then each key and each value after its length. */
static quern_id next_text(const char **metadata)
{
    uint32_t length;
    memcpy(&length, *metadata, sizeof length);
    const quern_id text = {*metadata + sizeof length, length};
    *metadata = text.bytes + length;
    return text;
}

static bool is_text(quern_id text, const char *wanted)
{
    return text.length == strlen(wanted) && memcmp(text.bytes, wanted, text.length) == 0;
}

static bool is_uuid(const struct ArrowSchema *schema)
{
    int32_t pairs;
    if (!schema->metadata || !schema->format || strcmp(schema->format, "w:16") != 0) return false;
    memcpy(&pairs, schema->metadata, sizeof pairs);
    for (const char *at = schema->metadata + sizeof pairs; pairs > 0; pairs--) {
        const quern_id key = next_text(&at), value = next_text(&at);
        if (is_text(key, "ARROW:extension:name")) return is_text(value, "arrow.uuid");
    }
    return false;
}

static struct quern_arrow_type own_type(const struct ArrowSchema *schema)
{
    struct quern_arrow_type type = parse_format(schema->format);
    type.is_uuid = is_uuid(schema);
    return type;
}

struct quern_arrow_type quern_arrow_type_of(const struct ArrowSchema *schema)
{
    const struct quern_arrow_type own = own_type(schema);
    if (!schema->dictionary) return own;
    struct quern_arrow_type type = own_type(schema->dictionary);
    if (schema->dictionary->dictionary || type.kind >= QUERN_ARROW_LIST ||
        (own.kind != QUERN_ARROW_SIGNED && own.kind != QUERN_ARROW_UNSIGNED))
        return (struct quern_arrow_type){QUERN_ARROW_OTHER};
    type.index_kind = own.kind;
    type.index_width = own.width;
    return type;
}

static bool has_buffers(enum quern_arrow_kind kind, const struct ArrowArray *array, int64_t length)
{
    if (!array || array->offset < 0 || array->length < length) return false;
    if (kind >= QUERN_ARROW_LIST && (array->n_children != 1 || !array->children[0])) return false;
    const int64_t least = kind == QUERN_ARROW_STRING || kind == QUERN_ARROW_STRING_VIEW ? 3
                          : kind == QUERN_ARROW_FIXED_LIST                              ? 1
                                                                                        : 2;
    return array->n_buffers >= least && (least == 1 || !array->length || array->buffers[1]);
}

bool quern_arrow_is_sound(const struct quern_arrow_type *type, const struct ArrowArray *array,
                          int64_t length)
{
    if (type->kind <= QUERN_ARROW_NULL) return true;
    if (!type->index_kind) return has_buffers(type->kind, array, length);
    return has_buffers(type->index_kind, array, length) &&
           has_buffers(type->kind, array->dictionary, 0);
}
