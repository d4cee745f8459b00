/* Where the bytes of a file come from and go to: a mapping, the heap or the caller's memory. */
#include "base/alloc.h"
#include "base/options.h"
#include "base/sizes.h"
#include "container/reader.h"

#include <quern/output.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void quern_open_options_init(quern_open_options *options, size_t size)
{
    const quern_open_options defaults = {0};
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

/* Stops at the stream's end, or when `bytes` holds `limit`. `expected` is only a hint. */
static quern_status read_up_to(const quern_stream *stream, struct quern_buffer *bytes,
                               uint64_t limit, uint64_t expected, quern_error *err)
{
    enum { MOST_AT_ONCE = 16 << 20 }; /* so that the stream has its chances to cancel */
    for (size_t got = 1; got > 0 && bytes->size < limit; bytes->size += got) {
        quern_error failure = {QUERN_EIO, "cannot read"};
        QUERN_CHECK(QUERN_RESERVE(bytes->data, bytes->capacity,
                                  quern_min(limit, quern_max(bytes->size, expected) + 1), err));
        size_t room = quern_min(quern_min(limit, bytes->capacity) - bytes->size, MOST_AT_ONCE);
        quern_status st =
            stream->read(stream->user, bytes->data + bytes->size, room, &got, &failure);
        if (st != QUERN_OK) return QUERN_FAIL(err, st, "%s", failure.message);
    }
    return QUERN_OK;
}

/* A stream may never end, so it is read only as far as a sound header says, and a byte more. */
static quern_status load_stream(quern_file *file, const quern_stream *stream, size_t expected,
                                quern_error *err)
{
    struct quern_buffer bytes = {0};
    struct quern_header header;
    quern_status st;
    QUERN_TRY(read_up_to(stream, &bytes, sizeof header, sizeof header, err));
    if (bytes.size < sizeof header) goto done;
    memcpy(&header, bytes.data, sizeof header);
    if (!quern_header_is_sealed(&header) || header.version > QUERN_FORMAT_VERSION) goto done;
    QUERN_TRY(quern_require_memory(expected ? expected : header.file_size, file->name, err));
    st = read_up_to(stream, &bytes, quern_add(header.file_size, 1), expected, err);
done:
    file->bytes = file->heap = bytes.data;
    file->size = bytes.size;
    return st;
}

struct descriptor {
    int fd;
    const char *name;
};

static quern_status read_descriptor(void *user, void *buffer, size_t capacity, size_t *got,
                                    quern_error *err)
{
    const struct descriptor *from = user;
    ssize_t length;
    while ((length = read(from->fd, buffer, capacity)) < 0)
        if (errno != EINTR) return QUERN_FAIL_ERRNO(err, errno, "cannot read %s", from->name);
    *got = (size_t)length;
    return QUERN_OK;
}

static quern_status load_path(quern_file *file, const char *path, bool copy, quern_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) return QUERN_FAIL_ERRNO(err, errno, "cannot open %s", file->name);
    struct stat about;
    size_t size = fstat(fd, &about) == 0 && S_ISREG(about.st_mode) ? (size_t)about.st_size : 0;
    void *mapping = size > 0 && !copy ? mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    quern_status st = QUERN_OK;
    if (mapping == MAP_FAILED) {
        struct descriptor from = {fd, file->name};
        st = load_stream(file, &(quern_stream){file->name, read_descriptor, &from}, size, err);
    } else {
        file->bytes = file->mapping = mapping;
        file->size = size;
    }
    close(fd);
    return st;
}

static quern_status load_memory(quern_file *file, const void *data, size_t size, bool copy,
                                quern_error *err)
{
    file->bytes = data;
    file->size = size;
    if (size == 0 || (!copy && (uintptr_t)data % sizeof(uint64_t) == 0)) return QUERN_OK;
    file->bytes = file->heap = quern_alloc_aligned(size, 1, err);
    if (!file->heap) return QUERN_ENOMEM;
    memcpy(file->heap, data, size);
    return QUERN_OK;
}

/* Opens the options' stream, or else `path`, or else `data`. */
static quern_status open_file(const char *path, const void *data, size_t size,
                              const quern_open_options *given, quern_file **out, quern_error *err)
{
    quern_open_options options = {0};
    quern_file *file;
    quern_status st;
    *out = NULL;
    QUERN_CHECK(quern_struct_load(&options, sizeof options, given, err));
    QUERN_CHECK(QUERN_NEW(file, 1, err));
    const char *name = options.name;
    if (!name) name = options.stream ? options.stream->name : path;
    file->name = quern_copy_string(name ? name : "memory", err);
    QUERN_TRY(file->name ? QUERN_OK : QUERN_ENOMEM);
    if (options.stream)
        QUERN_TRY(load_stream(file, options.stream, 0, err));
    else if (path)
        QUERN_TRY(load_path(file, path, options.copy, err));
    else
        QUERN_TRY(load_memory(file, data, size, options.copy, err));
    QUERN_TRY(quern_directory_load(file, err));
    if (options.verify) QUERN_TRY(quern_file_verify(file, NULL, NULL, err));
    file->verified = options.verify;
    *out = file;
    file = NULL;
done:
    quern_file_close(file);
    return st;
}

quern_status quern_file_open(const char *path, const quern_open_options *options, quern_file **out,
                             quern_error *err)
{
    return open_file(path, NULL, 0, options, out, err);
}

quern_status quern_file_open_memory(const void *data, size_t size,
                                    const quern_open_options *options, quern_file **out,
                                    quern_error *err)
{
    return open_file(NULL, data, size, options, out, err);
}

quern_status quern_file_adopt(void *bytes, size_t size, const char *name, quern_file **out,
                              quern_error *err)
{
    const quern_open_options options = {.size = sizeof options, .name = name};
    quern_status st = open_file(NULL, bytes, size, &options, out, err);
    if (st == QUERN_OK)
        (*out)->heap = bytes;
    else
        quern_free(bytes);
    return st;
}

void quern_file_close(quern_file *file)
{
    if (!file) return;
    if (file->mapping) munmap(file->mapping, file->size);
    quern_free(file->heap);
    quern_free(file->checked);
    quern_free(file->columns);
    quern_free(file->name);
    quern_free(file);
}

void quern_file_drop_pages(const quern_file *file)
{
    if (file->mapping) (void)madvise(file->mapping, file->size, MADV_DONTNEED);
}

quern_status quern_file_save(const quern_file *file, const char *path, quern_progress_fn progress,
                             void *user, quern_error *err)
{
    quern_output *output;
    quern_status st;
    QUERN_CHECK(quern_output_create(path, &output, err));
    for (size_t at = 0; at < file->size; at += QUERN_BYTES_PER_REPORT) {
        const size_t size = quern_min(file->size - at, QUERN_BYTES_PER_REPORT);
        QUERN_TRY(quern_output_write(output, file->bytes + at, size, err));
        QUERN_TRY(quern_report(progress, user, "saving", at + size, file->size, err));
    }
    st = quern_output_commit(output, err);
done:
    quern_output_free(output);
    return st;
}
