/* Where the bytes of a file come from and go to: a mapping, the heap or the caller's memory. */
#include "base/alloc.h"
#include "base/options.h"
#include "base/sizes.h"
#include "container/directory.h"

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

/* `expected` is only a hint. Stops early on what is no .qrn file, as it might never end. */
static quern_status read_all(quern_file *file, int fd, size_t expected, quern_error *err)
{
    enum { FIRST_READ = 4096 };
    struct quern_buffer bytes = {0};
    quern_status st = QUERN_OK;
    for (ssize_t got = -1; got != 0;) {
        if (bytes.size == bytes.capacity) {
            if (bytes.size > 0 && !quern_is_file(bytes.data, bytes.size)) break;
            uint64_t needed = bytes.size == 0 ? FIRST_READ : quern_max(bytes.size, expected) + 1;
            QUERN_TRY(quern_require_memory(needed, file->name, err));
            QUERN_TRY(QUERN_RESERVE(bytes.data, bytes.capacity, needed, err));
        }
        got = read(fd, bytes.data + bytes.size, bytes.capacity - bytes.size);
        if (got < 0 && errno != EINTR)
            QUERN_TRY(QUERN_FAIL_ERRNO(err, errno, "cannot read %s", file->name));
        if (got > 0) bytes.size += (size_t)got;
    }
done:
    file->storage = QUERN_ON_HEAP;
    file->bytes = file->owned = bytes.data;
    file->size = bytes.size;
    return st;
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
        st = read_all(file, fd, size, err);
    } else {
        file->storage = QUERN_MAPPED;
        file->bytes = file->owned = mapping;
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
    file->storage = QUERN_ON_HEAP;
    file->bytes = file->owned = quern_alloc_aligned(size, 1, err);
    if (!file->owned) return QUERN_ENOMEM;
    memcpy(file->owned, data, size);
    return QUERN_OK;
}

/* Opens `path`, or `data` if that is NULL. */
static quern_status open_file(const char *path, const void *data, size_t size,
                              const quern_open_options *given, quern_file **out, quern_error *err)
{
    quern_open_options options = {0};
    quern_file *file;
    quern_status st;
    *out = NULL;
    QUERN_CHECK(quern_struct_load(&options, sizeof options, given, err));
    QUERN_CHECK(QUERN_NEW(file, 1, err));
    file->name = quern_copy_string(options.name ? options.name : path ? path : "memory", err);
    QUERN_TRY(file->name ? QUERN_OK : QUERN_ENOMEM);
    QUERN_TRY(path ? load_path(file, path, options.copy, err)
                   : load_memory(file, data, size, options.copy, err));
    QUERN_TRY(quern_directory_load(file, err));
    if (options.verify) QUERN_TRY(quern_file_verify(file, NULL, NULL, err));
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
    if (st != QUERN_OK) {
        quern_free(bytes);
        return st;
    }
    quern_file *file = *out;
    file->storage = QUERN_ON_HEAP;
    file->owned = bytes;
    return QUERN_OK;
}

void quern_file_close(quern_file *file)
{
    if (!file) return;
    if (file->storage == QUERN_MAPPED) munmap(file->owned, file->size);
    if (file->storage == QUERN_ON_HEAP) quern_free(file->owned);
    quern_free(file->checked);
    quern_free(file->columns);
    quern_free(file->name);
    quern_free(file);
}

void quern_file_drop_pages(const quern_file *file)
{
    if (file->storage == QUERN_MAPPED) (void)madvise(file->owned, file->size, MADV_DONTNEED);
}

quern_status quern_file_save(const quern_file *file, const char *path, quern_error *err)
{
    quern_output *output;
    quern_status st;
    QUERN_CHECK(quern_output_create(path, &output, err));
    QUERN_TRY(quern_output_write(output, file->bytes, file->size, err));
    st = quern_output_commit(output, err);
done:
    quern_output_free(output);
    return st;
}
