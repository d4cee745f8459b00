/* Tells by its first bytes how a file is packed, and stacks the layers that unpack it. */
#include "input/layer.h"

#include "cli/cli.h"

#include <quern/output.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_COMPRESSIONS = 4 };

struct input_source {
    const char *name;
    input_layer *file, *archive, *top; /* `archive` may be NULL */
    const char *member;
    char *member_name; /* "PATH(MEMBER)" */
    bool unpacked;     /* the present member has the layers that it needs */
    quern_stream stream;
};

struct packing {
    const char *format;
    size_t offset, length;
    const char *magic;
    bool is_archive;
};

static const struct packing *packing_of(quern_id start)
{
    static const struct packing packings[] = {{"gzip", 0, 3, "\x1f\x8b\x08", false},
                                              {"bzip2", 4, 6, "1AY&SY", false},
                                              {"bzip2", 4, 6, "\x17rE8P\x90", false},
                                              {"xz", 0, 6,
                                               "\375"
                                               "7zXZ\0",
                                               false},
                                              {"zstd", 0, 4, "\x28\xb5\x2f\xfd", false},
                                              {"zstd", 0, 6, "P*M\x18\4\0", false},
                                              {"lz4", 0, 4, "\x04\x22\x4d\x18", false},
                                              {"legacy lz4", 0, 4, "\x02\x21\x4c\x18", false},
                                              {"zip", 0, 4, "PK\3\4", true},
                                              {"zip", 0, 4, "PK\5\6", true},
                                              {"tar", 257, 6, "ustar\0", true},
                                              {"tar", 257, 8, "ustar  \0", true},
                                              {"7z", 0, 6, "7z\xbc\xaf\x27\x1c", true}};
    for (size_t i = 0; i < sizeof packings / sizeof *packings; i++) {
        const struct packing *packing = &packings[i];
        if (start.length >= packing->offset + packing->length &&
            memcmp(start.bytes + packing->offset, packing->magic, packing->length) == 0)
            return packing;
    }
    return NULL;
}

static void pop_to(input_source *source, const input_layer *floor)
{
    while (source->top != floor) {
        input_layer *layer = source->top;
        source->top = layer->below;
        layer->close(layer);
        free(layer);
    }
}

/* Adds layers while the top one is compressed. *archive is the kind of archive it is then, or NULL.
 */
static quern_status decompress(input_source *source, const char **archive, quern_error *err)
{
    *archive = NULL;
    for (int depth = 0; depth <= MOST_COMPRESSIONS; depth++) {
        quern_id start;
        input_layer *below = source->top;
        CLI_CHECK(input_layer_peek(below, &start, err));
        const struct packing *packing = packing_of(start);
        if (!packing) return QUERN_OK;
        if (packing->is_archive) {
            *archive = packing->format;
            return QUERN_OK;
        }
        CLI_CHECK(input_decompress_open(below, packing->format, &source->top, err));
    }
    return cli_fail(err, QUERN_EINPUT, "%s: is compressed more than %d times over; unpack it first",
                    source->stream.name, MOST_COMPRESSIONS);
}

/* A member is unpacked only when it is wanted, so that a bad one elsewhere does no harm. */
static quern_status unpack_member(input_source *source, quern_error *err)
{
    const char *inner = NULL;
    if (source->unpacked) return QUERN_OK;
    source->unpacked = true;
    input_file_forget(source->file);
    quern_status st = decompress(source, &inner, err);
    if (st != QUERN_OK || !inner) return st;
    return cli_fail(err, QUERN_EINPUT, "%s: is a %s file within an archive; unpack that first",
                    source->stream.name, inner);
}

static quern_status stream_read(void *user, void *buffer, size_t capacity, size_t *got,
                                quern_error *err)
{
    input_source *source = user;
    quern_status st = unpack_member(source, err);
    return st == QUERN_OK ? input_layer_read(source->top, buffer, capacity, got, err) : st;
}

static bool is_clutter(const char *member)
{
    return *cli_base_name(member) == '.' || strstr(member, "__MACOSX/");
}

quern_status input_source_next(input_source *source, bool *found, quern_error *err)
{
    input_layer *archive = source->archive;
    *found = false;
    if (!archive) return QUERN_OK;
    if (source->member) input_file_forget(source->file);
    pop_to(source, archive);
    source->stream.name = archive->name = source->name;
    do
        CLI_CHECK(input_archive_next(archive, &source->member, err));
    while (source->member && is_clutter(source->member));
    if (!source->member)
        return archive->below->seek ? QUERN_OK : input_layer_drain(archive->below, err);
    free(source->member_name);
    if (asprintf(&source->member_name, "%s(%s)", source->name, source->member) < 0) {
        source->member_name = NULL;
        return cli_out_of_memory(err);
    }
    source->stream.name = archive->name = source->member_name;
    source->unpacked = false;
    *found = true;
    return QUERN_OK;
}

static quern_status start(input_source *source, quern_error *err)
{
    const char *format;
    bool found;
    source->unpacked = true;
    quern_status st = decompress(source, &format, err);
    if (st != QUERN_OK || !format) {
        input_file_forget(source->file);
        return st;
    }
    CLI_CHECK(input_archive_open(source->top, format, &source->top, err));
    source->archive = source->top;
    st = input_source_next(source, &found, err);
    if (st != QUERN_OK || found) return st;
    return cli_fail(err, QUERN_EINPUT, "%s: the archive is empty", source->name);
}

quern_status input_source_open(const char *path, input_source **out, quern_error *err)
{
    input_source *source = calloc(1, sizeof *source);
    *out = NULL;
    if (!source) return cli_out_of_memory(err);
    source->name = cli_input_name(path);
    source->stream = (quern_stream){source->name, stream_read, source};
    quern_status st = input_file_open(path, source->name, &source->top, err);
    source->file = source->top;
    if (st == QUERN_OK) st = start(source, err);
    if (st == QUERN_OK)
        *out = source;
    else
        input_source_close(source);
    return st;
}

quern_status input_source_keep(input_source *source, const char *directory, quern_error *err)
{
    if (source->file->seek) return QUERN_OK;
    quern_status st = input_file_spool(source->file, directory, err);
    return st == QUERN_OK ? input_source_rewind(source, err) : st;
}

quern_status input_source_rewind(input_source *source, quern_error *err)
{
    input_layer *file = source->file;
    pop_to(source, file);
    source->archive = NULL;
    source->member = NULL;
    source->stream.name = source->name;
    errno = ESPIPE;
    if (file->seek && file->seek(file, 0, SEEK_SET) == 0) return start(source, err);
    return cli_fail(err, QUERN_EIO, "%s: cannot read again: %s", source->name, strerror(errno));
}

const quern_stream *input_source_stream(input_source *source)
{
    return &source->stream;
}

const char *input_source_member(const input_source *source)
{
    return source->member;
}

quern_status input_source_peek(input_source *source, quern_id *start, quern_error *err)
{
    quern_status st = unpack_member(source, err);
    return st == QUERN_OK ? input_layer_peek(source->top, start, err) : st;
}

const char *input_source_mappable(const input_source *source)
{
    if (source->top != source->file || !source->file->seek) return NULL;
    if (input_file_is_named(source->file)) return source->name;
    return access("/dev/stdin", R_OK) == 0 ? "/dev/stdin" : NULL;
}

quern_status input_source_copy(input_source *source, const char *directory, int *copy,
                               quern_error *err)
{
    char block[1 << 16];
    quern_status st = QUERN_OK;
    CLI_CHECK(quern_scratch_open(directory, copy, err));
    for (size_t got = 1; st == QUERN_OK && got;) {
        st = stream_read(source, block, sizeof block, &got, err);
        if (st == QUERN_OK && !cli_write(*copy, block, got))
            st =
                cli_fail(err, QUERN_EIO, "%s: cannot copy it to a temporary file (see $TMPDIR): %s",
                         source->stream.name, strerror(errno));
    }
    if (st == QUERN_OK) return st;
    (void)close(*copy);
    *copy = -1;
    return st;
}

bool input_source_can_reopen(const input_source *source)
{
    return input_file_is_named(source->file);
}

double input_source_fraction(const input_source *source)
{
    return input_file_fraction(source->file);
}

void input_source_close(input_source *source)
{
    if (!source) return;
    pop_to(source, NULL);
    free(source->member_name);
    free(source);
}
