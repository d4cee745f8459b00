/* The bottom layer of a source: a file, or a pipe. */
#include "input/layer.h"

#include "cli/cli.h"

#include <quern/output.h>

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    input_layer layer;
    int fd;
    bool own;     /* not standard input */
    bool spooled; /* a temporary copy */
    uint64_t size;
    _Atomic uint64_t position; /* one thread may draw the bar while another reads */
    bool remembering;
    char *memory;
    size_t remembered;
};

static quern_status fail(const struct file *file, const char *action, quern_error *err)
{
    if (errno == ECANCELED || cli_interrupted())
        return cli_fail(err, QUERN_ECANCELLED, "interrupted");
    return cli_fail(err, QUERN_EIO, "%s: cannot %s: %s", file->layer.name, action, strerror(errno));
}

static quern_status file_read(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                              quern_error *err)
{
    struct file *file = (struct file *)layer;
    ssize_t length = cli_read(file->fd, buffer, capacity);
    if (length < 0) return fail(file, "read", err);
    *got = (size_t)length;
    file->position += *got;
    if (!file->remembering || !*got) return QUERN_OK;
    char *memory = realloc(file->memory, file->remembered + *got);
    if (!memory) return cli_out_of_memory(err);
    memcpy(memory + file->remembered, buffer, *got);
    file->memory = memory;
    file->remembered += *got;
    return QUERN_OK;
}

static int64_t file_seek(input_layer *layer, int64_t offset, int whence)
{
    struct file *file = (struct file *)layer;
    if (whence == SEEK_CUR) offset -= (int64_t)(layer->peeked - layer->replayed);
    int64_t position = lseek(file->fd, offset, whence);
    if (position < 0) return position;
    input_layer_restart(layer);
    file->position = (uint64_t)position;
    return position;
}

static void file_close(input_layer *layer)
{
    struct file *file = (struct file *)layer;
    if (file->own && file->fd >= 0) (void)close(file->fd);
    free(file->memory);
}

quern_status input_file_open(const char *path, const char *name, input_layer **out,
                             quern_error *err)
{
    struct file *file = calloc(1, sizeof *file);
    struct stat status;
    if (!file) return cli_out_of_memory(err);
    *out = &file->layer;
    file->layer.read = file_read;
    file->layer.close = file_close;
    file->layer.name = name;
    file->own = strcmp(path, "-") != 0;
    file->fd = file->own ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    if (file->fd < 0 || fstat(file->fd, &status) != 0) return fail(file, "open", err);
    if (S_ISREG(status.st_mode) && lseek(file->fd, 0, SEEK_CUR) == 0) {
        file->layer.seek = file_seek;
        file->size = (uint64_t)status.st_size;
    }
    file->remembering = !file->layer.seek;
    return QUERN_OK;
}

void input_file_forget(input_layer *layer)
{
    struct file *file = (struct file *)layer;
    free(file->memory);
    file->memory = NULL;
    file->remembering = false;
}

static bool copy_rest(struct file *file, int to)
{
    char block[1 << 16];
    ssize_t length;
    if (!cli_write(to, file->memory, file->remembered)) return false;
    while ((length = cli_read(file->fd, block, sizeof block)) > 0) {
        if (!cli_write(to, block, (size_t)length)) return false;
        file->position += (uint64_t)length;
    }
    return length == 0;
}

quern_status input_file_spool(input_layer *layer, const char *directory, quern_error *err)
{
    struct file *file = (struct file *)layer;
    int copy;
    CLI_CHECK(quern_scratch_open(directory, &copy, err));
    if (!copy_rest(file, copy)) {
        quern_status st = fail(file, "copy the archive to a temporary file (see --spill-dir)", err);
        (void)close(copy);
        return st;
    }
    input_file_forget(layer);
    if (file->own) (void)close(file->fd);
    file->fd = copy;
    file->own = file->spooled = true;
    file->size = file->position;
    layer->seek = file_seek;
    return QUERN_OK;
}

bool input_file_is_named(const input_layer *layer)
{
    const struct file *file = (const struct file *)layer;
    return layer->seek && file->own && !file->spooled;
}

double input_file_fraction(const input_layer *layer)
{
    const struct file *file = (const struct file *)layer;
    uint64_t position = file->position;
    return file->size && position <= file->size ? (double)position / (double)file->size : -1;
}
