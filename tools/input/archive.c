/* The layers that libarchive provides: compressed streams other than gzip, and zip, tar and 7z. */
#include "input/layer.h"

#include "cli/cli.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct unpacker {
    input_layer layer;
    struct archive *archive;
    const char *format;
    quern_error failure; /* of the layer below, which libarchive cannot pass up */
    char block[1 << 16];
};

static la_ssize_t read_below(struct archive *archive, void *user, const void **block)
{
    struct unpacker *unpacker = user;
    size_t got;
    (void)archive;
    *block = unpacker->block;
    quern_status st = input_layer_read(unpacker->layer.below, unpacker->block,
                                       sizeof unpacker->block, &got, &unpacker->failure);
    return st == QUERN_OK ? (la_ssize_t)got : -1;
}

static la_int64_t seek_below(struct archive *archive, void *user, la_int64_t offset, int whence)
{
    input_layer *below = ((struct unpacker *)user)->layer.below;
    (void)archive;
    int64_t position = below->seek(below, offset, whence);
    return position < 0 ? ARCHIVE_FATAL : position;
}

static quern_status fail(const struct unpacker *unpacker, quern_error *err)
{
    const char *cause = archive_error_string(unpacker->archive);
    if (unpacker->failure.status != QUERN_OK) {
        *err = unpacker->failure;
        return err->status;
    }
    if (archive_errno(unpacker->archive) == ENOMEM) return cli_out_of_memory(err);
    if (cause && (strcasestr(cause, "passphrase") || strcasestr(cause, "encrypt") ||
                  strcasestr(cause, "unsupported")))
        return cli_fail(err, QUERN_EINPUT, "%s: cannot unpack this %s file (%s); unpack it first",
                        unpacker->layer.name, unpacker->format, cause);
    return input_damaged(&unpacker->layer, unpacker->format, cause, err);
}

static quern_status unpacker_read(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                                  quern_error *err)
{
    struct unpacker *unpacker = (struct unpacker *)layer;
    la_ssize_t length = archive_read_data(unpacker->archive, buffer, capacity);
    if (length < 0) return fail(unpacker, err);
    *got = (size_t)length;
    return QUERN_OK;
}

static void unpacker_close(input_layer *layer)
{
    (void)archive_read_free(((struct unpacker *)layer)->archive);
}

/* Only the one decoder is enabled, so that libarchive never turns to an outside program. */
static int enable(struct archive *archive, const char *format)
{
    static const struct {
        const char *format;
        int (*enable)(struct archive *);
    } decoders[] = {
        {"bzip2", archive_read_support_filter_bzip2}, {"xz", archive_read_support_filter_xz},
        {"zstd", archive_read_support_filter_zstd},   {"lz4", archive_read_support_filter_lz4},
        {"zip", archive_read_support_format_zip},     {"tar", archive_read_support_format_tar},
        {"7z", archive_read_support_format_7zip}};
    for (size_t i = 0; i < sizeof decoders / sizeof *decoders; i++)
        if (strcmp(decoders[i].format, format) == 0) return decoders[i].enable(archive);
    return ARCHIVE_FATAL;
}

static quern_status start(input_layer *below, const char *format, bool bare, input_layer **out,
                          quern_error *err)
{
    struct unpacker *unpacker = calloc(1, sizeof *unpacker);
    if (!unpacker) return cli_out_of_memory(err);
    *out = &unpacker->layer;
    unpacker->layer.read = unpacker_read;
    unpacker->layer.close = unpacker_close;
    unpacker->layer.below = below;
    unpacker->layer.name = below->name;
    unpacker->format = format;
    struct archive *archive = unpacker->archive = archive_read_new();
    if (!archive) return cli_out_of_memory(err);
    if (enable(archive, format) != ARCHIVE_OK)
        return cli_fail(err, QUERN_EINPUT, "%s: this libarchive cannot read %s; unpack it first",
                        below->name, format);
    if (bare && (archive_read_support_format_raw(archive) != ARCHIVE_OK ||
                 archive_read_support_format_empty(archive) != ARCHIVE_OK))
        return cli_out_of_memory(err);
    if (!bare && below->seek) (void)archive_read_set_seek_callback(archive, seek_below);
    if (archive_read_open(archive, unpacker, NULL, read_below, NULL) == ARCHIVE_OK) return QUERN_OK;
    return fail(unpacker, err);
}

quern_status input_archive_open(input_layer *below, const char *format, input_layer **out,
                                quern_error *err)
{
    return start(below, format, false, out, err);
}

quern_status input_decompress_open(input_layer *below, const char *format, input_layer **out,
                                   quern_error *err)
{
    const char *member;
    quern_status st = start(below, format, true, out, err);
    if (st != QUERN_OK) return st;
    struct unpacker *unpacker = (struct unpacker *)*out;
    if (archive_filter_count(unpacker->archive) < 2)
        return input_damaged(*out, format, "its header is not valid", err);
    st = input_archive_next(*out, &member, err);
    unpacker->layer.ended = !member;
    return st;
}

/* libarchive spells names in the locale's encoding, and gives none if that is ASCII and they are
 * not. */
static int next_header(struct archive *archive, struct archive_entry **entry, const char **name)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t saved = uselocale(utf8);
    int result = archive_read_next_header(archive, entry);
    *name = result == ARCHIVE_OK || result == ARCHIVE_WARN ? archive_entry_pathname(*entry) : NULL;
    (void)uselocale(saved);
    if (utf8) freelocale(utf8);
    return result;
}

quern_status input_archive_next(input_layer *layer, const char **member, quern_error *err)
{
    struct unpacker *unpacker = (struct unpacker *)layer;
    struct archive_entry *entry;
    input_layer_restart(layer);
    do {
        int result = next_header(unpacker->archive, &entry, member);
        if (result == ARCHIVE_EOF) return QUERN_OK;
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return fail(unpacker, err);
    } while (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry));
    if (!*member) *member = "unnamed";
    return QUERN_OK;
}
