/* The command's layers over a gzip file. How the reads are cut must not change what comes out. */
#include "input/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_BYTES = 1 << 18 };

/* Returns the length of all that `path` holds, or SIZE_MAX if that is damaged or too long. */
static size_t unpack(const char *path, size_t step, char *out)
{
    input_source *source;
    quern_error error;
    size_t length = 0, got = 1;
    quern_status st = input_source_open(path, &source, &error);
    for (; st == QUERN_OK && got && length < MOST_BYTES; length += got) {
        const quern_stream *stream = input_source_stream(source);
        st = stream->read(stream->user, out + length, step, &got, &error);
    }
    if (st != QUERN_OK && st != QUERN_EINPUT) abort();
    input_source_close(source);
    return st == QUERN_OK && length < MOST_BYTES ? length : SIZE_MAX;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char whole[2 * MOST_BYTES], pieces[2 * MOST_BYTES];
    char path[32];
    if (size < 3 || memcmp(data, "\x1f\x8b\x08", 3) != 0) return 0;
    int file = memfd_create("fuzz", MFD_CLOEXEC);
    if (file < 0 || write(file, data, size) != (ssize_t)size) abort();
    (void)snprintf(path, sizeof path, "/dev/fd/%d", file);
    size_t length = unpack(path, MOST_BYTES, whole);
    if (unpack(path, 61, pieces) != length) abort();
    if (length != SIZE_MAX && memcmp(whole, pieces, length) != 0) abort();
    (void)close(file);
    return 0;
}
