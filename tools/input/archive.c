/* The layers that libarchive provides: xz and lz4's legacy format, and zip, tar and 7z. */
#include "input/layer.h"

#include "cli/cli.h"
#include "input/optional.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define LIBARCHIVE_FUNCTIONS(F) \
    F(archive_entry_filetype) F(archive_entry_hardlink) F(archive_entry_pathname) \
    F(archive_errno) F(archive_error_string) F(archive_filter_bytes) F(archive_filter_count) \
    F(archive_read_data) F(archive_read_free) F(archive_read_header_position) F(archive_read_new) \
    F(archive_read_next_header) F(archive_read_open) F(archive_read_set_seek_callback) \
    F(archive_read_support_filter_lz4) F(archive_read_support_filter_xz) \
    F(archive_read_support_format_7zip) F(archive_read_support_format_empty) \
    F(archive_read_support_format_raw) F(archive_read_support_format_tar) \
    F(archive_read_support_format_zip)
// clang-format on
INPUT_OPTIONAL(libarchive, LIBARCHIVE, "libarchive (on Debian, libarchive13)");

struct unpacker {
    input_layer layer;
    struct archive *archive;
    const char *format;
    quern_error failure; /* of the layer below, which libarchive cannot pass up */
    bool bare;           /* a compressed stream, not an archive */
    /* Offsets in the layer below: past what was read, and past the last byte of it that is not 0.
     */
    int64_t supplied, contents_end;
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
    if (st != QUERN_OK) return -1;
    size_t unpadded = got;
    while (unpadded && !unpacker->block[unpadded - 1])
        unpadded--;
    if (unpadded) unpacker->contents_end = unpacker->supplied + (int64_t)unpadded;
    unpacker->supplied += (int64_t)got;
    return (la_ssize_t)got;
}

static la_int64_t seek_below(struct archive *archive, void *user, la_int64_t offset, int whence)
{
    struct unpacker *unpacker = user;
    input_layer *below = unpacker->layer.below;
    (void)archive;
    int64_t position = below->seek(below, offset, whence);
    if (position < 0) return ARCHIVE_FATAL;
    unpacker->supplied = whence == SEEK_CUR ? unpacker->supplied + offset : position;
    return position;
}

static quern_status fail(const struct unpacker *unpacker, quern_error *err)
{
    const char *cause = libarchive.archive_error_string(unpacker->archive);
    if (unpacker->failure.status != QUERN_OK) {
        *err = unpacker->failure;
        return err->status;
    }
    if (libarchive.archive_errno(unpacker->archive) == ENOMEM) return cli_out_of_memory(err);
    if (cause && (strcasestr(cause, "passphrase") || strcasestr(cause, "encrypt") ||
                  strcasestr(cause, "unsupported")))
        return cli_fail(err, QUERN_EINPUT, "%s: cannot unpack this %s file (%s); unpack it first",
                        unpacker->layer.name, unpacker->format, cause);
    return input_damaged(&unpacker->layer, unpacker->format, cause, err);
}

/* libarchive ends a stream or a tar quietly, wherever the next part is missing or unlike one. So
 * this reads the rest, and sees that the end was really there. */
static quern_status check_end(struct unpacker *unpacker, quern_error *err)
{
    enum { TAR_BLOCK = 512, TAR_RECORD = 20 * TAR_BLOCK };
    const char *cause = NULL;
    const void *unused;
    int64_t taken = libarchive.archive_filter_bytes(unpacker->archive, -1);
    for (la_ssize_t got = 1; got;)
        if ((got = read_below(unpacker->archive, unpacker, &unused)) < 0)
            return fail(unpacker, err);
    if (unpacker->bare) {
        if (unpacker->supplied > taken) cause = "what follows a stream is not another";
    } else {
        /* Two blocks of zeros end a tar, or one from some writers. Old ones leave litter between
         * the two blocks and the end of their record. */
        int64_t mark = taken - libarchive.archive_read_header_position(unpacker->archive);
        int64_t litter = mark > TAR_BLOCK ? (TAR_RECORD - taken % TAR_RECORD) % TAR_RECORD : 0;
        if (mark < TAR_BLOCK)
            cause = "it stops between files, with no mark of its end";
        else if (unpacker->contents_end > taken + litter)
            cause = "more follows the mark of its end";
    }
    return cause ? input_damaged(&unpacker->layer, unpacker->format, cause, err) : QUERN_OK;
}

static quern_status unpacker_read(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                                  quern_error *err)
{
    struct unpacker *unpacker = (struct unpacker *)layer;
    la_ssize_t length = libarchive.archive_read_data(unpacker->archive, buffer, capacity);
    if (length < 0) return fail(unpacker, err);
    *got = (size_t)length;
    return !length && unpacker->bare ? check_end(unpacker, err) : QUERN_OK;
}

static void unpacker_close(input_layer *layer)
{
    (void)libarchive.archive_read_free(((struct unpacker *)layer)->archive);
}

/* Only the one decoder is enabled, so that libarchive never turns to an outside program. */
static int enable(struct archive *archive, const char *format)
{
    const struct {
        const char *format;
        int (*enable)(struct archive *);
    } decoders[] = {{"xz", libarchive.archive_read_support_filter_xz},
                    {"legacy lz4", libarchive.archive_read_support_filter_lz4},
                    {"zip", libarchive.archive_read_support_format_zip},
                    {"tar", libarchive.archive_read_support_format_tar},
                    {"7z", libarchive.archive_read_support_format_7zip}};
    for (size_t i = 0; i < sizeof decoders / sizeof *decoders; i++)
        if (strcmp(decoders[i].format, format) == 0) return decoders[i].enable(archive);
    return ARCHIVE_FATAL;
}

static quern_status start(input_layer *below, const char *format, bool bare, input_layer **out,
                          quern_error *err)
{
    CLI_CHECK(input_load(&libarchive_library, below->name, format, err));
    struct unpacker *unpacker = calloc(1, sizeof *unpacker);
    if (!unpacker) return cli_out_of_memory(err);
    *out = &unpacker->layer;
    unpacker->layer.read = unpacker_read;
    unpacker->layer.close = unpacker_close;
    unpacker->layer.below = below;
    unpacker->layer.name = below->name;
    unpacker->format = format;
    unpacker->bare = bare;
    struct archive *archive = unpacker->archive = libarchive.archive_read_new();
    if (!archive) return cli_out_of_memory(err);
    if (enable(archive, format) != ARCHIVE_OK)
        return cli_fail(err, QUERN_EINPUT, "%s: this libarchive cannot read %s; unpack it first",
                        below->name, format);
    if (bare && (libarchive.archive_read_support_format_raw(archive) != ARCHIVE_OK ||
                 libarchive.archive_read_support_format_empty(archive) != ARCHIVE_OK))
        return cli_out_of_memory(err);
    if (!bare && below->seek) (void)libarchive.archive_read_set_seek_callback(archive, seek_below);
    if (libarchive.archive_read_open(archive, unpacker, NULL, read_below, NULL) == ARCHIVE_OK)
        return QUERN_OK;
    return fail(unpacker, err);
}

quern_status input_archive_open(input_layer *below, const char *format, input_layer **out,
                                quern_error *err)
{
    return start(below, format, false, out, err);
}

quern_status input_filter_open(input_layer *below, const char *format, input_layer **out,
                               quern_error *err)
{
    const char *member;
    CLI_CHECK(start(below, format, true, out, err));
    struct unpacker *unpacker = (struct unpacker *)*out;
    if (libarchive.archive_filter_count(unpacker->archive) < 2)
        return input_damaged(*out, format, "its header is not valid", err);
    quern_status st = input_archive_next(*out, &member, err);
    unpacker->layer.ended = !member;
    return st;
}

/* libarchive spells names in the locale's encoding, and gives none if that is ASCII and they are
 * not. */
static int next_header(struct archive *archive, struct archive_entry **entry, const char **name)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t saved = uselocale(utf8);
    int result = libarchive.archive_read_next_header(archive, entry);
    *name = result == ARCHIVE_OK || result == ARCHIVE_WARN
                ? libarchive.archive_entry_pathname(*entry)
                : NULL;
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
        if (result == ARCHIVE_EOF)
            return unpacker->bare || strcmp(unpacker->format, "tar") == 0 ? check_end(unpacker, err)
                                                                          : QUERN_OK;
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return fail(unpacker, err);
    } while (libarchive.archive_entry_filetype(entry) != AE_IFREG ||
             libarchive.archive_entry_hardlink(entry));
    if (!*member) *member = "unnamed";
    return QUERN_OK;
}
