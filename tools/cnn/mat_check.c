/* What matio does not check in a MATLAB file of version 5: it takes a missing end for zeros, and
 * stops inflating a variable before it reaches the checksum. */
#include "cnn/mat.h"

#include "cli/cli.h"
#include "input/optional.h"

#include <errno.h>
#include <matio.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#define ZLIB_FUNCTIONS(F) F(inflate) F(inflateEnd) F(inflateInit_)
INPUT_OPTIONAL(zlib, ZLIB, "zlib (on Debian, zlib1g)");

enum { HEADER_BYTES = 128, TAG_BYTES = 8, BLOCK_BYTES = 32 * 1024 };

static const char cut_short[] = "it is cut short";

struct checker {
    FILE *file;
    bool big_endian;
    const char *damage;
};

/* A tag is two words: an element's type and its length. */
static uint32_t tag_word(const struct checker *checker, const unsigned char *tag, int index)
{
    uint32_t word = 0;
    for (int i = 0; i < 4; i++)
        word = word << 8 | tag[4 * index + (checker->big_endian ? i : 3 - i)];
    return word;
}

/* Inflates the next `left` bytes, which hold one element with its tag. */
static quern_status check_compressed(struct checker *checker, uint32_t left, quern_error *err)
{
    unsigned char in[BLOCK_BYTES], out[BLOCK_BYTES], tag[TAG_BYTES] = {0};
    z_stream stream = {.next_out = tag, .avail_out = sizeof tag};
    int result = zlib.inflateInit_(&stream, ZLIB_VERSION, (int)sizeof stream);
    while (result == Z_OK && !cli_interrupted()) {
        if (!stream.avail_in) {
            stream.next_in = in;
            stream.avail_in =
                (uInt)fread(in, 1, left < sizeof in ? left : sizeof in, checker->file);
            left -= stream.avail_in;
        }
        if (!stream.avail_out) {
            stream.next_out = out;
            stream.avail_out = sizeof out;
        }
        result = zlib.inflate(&stream, Z_NO_FLUSH);
    }
    /* Some writers leave out the end of the stream, and the checksum with it. */
    bool unended = result == Z_BUF_ERROR && !left &&
                   stream.total_out == (uLong)TAG_BYTES + tag_word(checker, tag, 1);
    bool ended = result == Z_STREAM_END && left + stream.avail_in < TAG_BYTES;
    (void)zlib.inflateEnd(&stream);
    if (result == Z_OK) return cli_fail(err, QUERN_ECANCELLED, "interrupted");
    if (result == Z_MEM_ERROR) return cli_out_of_memory(err);
    if (feof(checker->file) || fread(in, 1, ended ? left : 0, checker->file) != (ended ? left : 0))
        checker->damage = cut_short;
    else if (!ended && !unended)
        checker->damage = "a compressed variable is not valid, or fails its checksum";
    return QUERN_OK;
}

static quern_status check_elements(struct checker *checker, quern_error *err)
{
    FILE *file = checker->file;
    unsigned char header[HEADER_BYTES] = {0}, tag[TAG_BYTES];
    if (fread(header, sizeof header, 1, file) != 1) checker->damage = cut_short;
    checker->big_endian = header[HEADER_BYTES - 1] == 'I';
    while (!checker->damage) {
        memset(tag, 0, sizeof tag);
        size_t got = fread(tag, 1, sizeof tag, file);
        uint32_t type = tag_word(checker, tag, 0), length = tag_word(checker, tag, 1);
        if (!got) break;
        if (!type && !length) continue; /* padding */
        if (got == sizeof tag && type == MAT_T_COMPRESSED)
            CLI_CHECK(check_compressed(checker, length, err));
        else if (got == sizeof tag && type != MAT_T_MATRIX)
            checker->damage = "a variable's tag is not valid";
        else if (got < sizeof tag || fseeko(file, (off_t)length - 1, SEEK_CUR) ||
                 fgetc(file) == EOF)
            checker->damage = cut_short;
    }
    return QUERN_OK;
}

quern_status cnn_check_mat(const char *path, const char *name, const char **damage,
                           quern_error *err)
{
    CLI_CHECK(input_load(&zlib_library, name, "MATLAB files", err));
    struct checker checker = {.file = fopen(path, "rbe")};
    quern_status st = checker.file ? check_elements(&checker, err) : QUERN_OK;
    if (!checker.file || ferror(checker.file))
        st = cli_fail(err, QUERN_EIO, "%s: cannot read: %s", name, strerror(errno));
    if (checker.file) (void)fclose(checker.file);
    *damage = checker.damage;
    return st;
}
