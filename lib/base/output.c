/* Replacing a file in one step. quern/output.h states what is promised. */
#include "base/output.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 256 << 10,
    WRITEBACK_BYTES = 4 << 20,
    STICKY = -1, /* beside the values of errno */
    MOST_LINKS = 40,
    MOST_WRITERS = 1000,
    HIDDEN_STEM_BYTES = 200 /* leaves room for our additions within NAME_MAX */
};

struct quern_output {
    char *name;
    char target[PATH_MAX]; /* with links followed */
    char hidden[PATH_MAX]; /* empty once committed, or if the target is written directly */
    int fd;
    bool seekable, synced, failed;
    uint64_t written;
    size_t buffered;
    unsigned char buffer[BUFFER_BYTES];
};

static quern_status refuse(quern_output *output, int errnum, quern_error *err)
{
    output->failed = true;
    return QUERN_FAIL_ERRNO(err, errnum, "cannot write %s", output->name);
}

static size_t directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* Such as /dev/stdout: the shell has opened the file, and expects it to stay the same one. */
static bool names_open_file(const char *path)
{
    return strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/dev/fd/", 8) == 0;
}

/* Unlike realpath(), this also follows a link to a file that is yet to be made. Returns errno. */
static int follow_links(const char *path, char *target)
{
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
    for (int links = 0; links < MOST_LINKS; links++) {
        char link[PATH_MAX];
        ssize_t length = names_open_file(target) ? -1 : readlink(target, link, sizeof link);
        if (length <= 0) return 0;
        size_t kept = link[0] == '/' ? 0 : directory_length(target);
        if (kept + (size_t)length >= PATH_MAX) return ENAMETOOLONG;
        memcpy(target + kept, link, (size_t)length);
        target[kept + (size_t)length] = '\0';
    }
    return ELOOP;
}

static bool hidden_name(const char *target, int number, char *name)
{
    size_t directory = directory_length(target);
    size_t stem = strnlen(target + directory, HIDDEN_STEM_BYTES);
    return snprintf(name, PATH_MAX, "%.*s.%.*s.tmp%d", (int)directory, target, (int)stem,
                    target + directory, number) < PATH_MAX;
}

static bool still_named(int fd, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

/* A living writer holds a lock on its hidden file, so one that can be locked was abandoned. */
static void remove_abandoned(const char *target)
{
    enum { ALWAYS_TRIED = 4 };
    char name[PATH_MAX];
    for (int number = 0; number < MOST_WRITERS && hidden_name(target, number, name); number++) {
        int fd = open(name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (fd < 0 && number >= ALWAYS_TRIED) return;
        if (fd < 0) continue;
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 && still_named(fd, name)) unlink(name);
        close(fd);
    }
}

/* `old` is NULL for a new target. Returns errno. */
static int create_hidden(quern_output *output, const struct stat *old)
{
    char name[PATH_MAX];
    remove_abandoned(output->target);
    for (int number = 0; number < MOST_WRITERS; number++) {
        if (!hidden_name(output->target, number, name)) return ENAMETOOLONG;
        int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
        if (fd < 0 && errno != EEXIST) return errno;
        if (fd < 0) continue;
        /* Until it is locked, another writer may take the new file for an abandoned one. */
        bool taken = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (taken || !still_named(fd, name)) {
            close(fd);
            continue;
        }
        output->fd = fd;
        output->seekable = true;
        memcpy(output->hidden, name, strlen(name) + 1);
        if (old) { /* as far as the file system and our rights allow */
            bool same_group = fchown(fd, old->st_uid, old->st_gid) == 0 ||
                              fchown(fd, (uid_t)-1, old->st_gid) == 0;
            (void)fchmod(fd, old->st_mode & (same_group ? 0777U : 0707U));
        }
        return 0;
    }
    return EEXIST;
}

static int open_directory_of(const char *target, int flags)
{
    char directory[PATH_MAX + 1];
    (void)snprintf(directory, sizeof directory, "%.*s.", (int)directory_length(target), target);
    return open(directory, flags | O_DIRECTORY | O_CLOEXEC);
}

/* In a sticky directory, such as /tmp, a file can be replaced only by the owner of either, or with
 * privilege. O_NOATIME asks the kernel about the file's owner and that privilege. */
static bool sticky_directory_refuses(const char *target)
{
    struct stat about;
    int fd = open_directory_of(target, O_PATH);
    if (fd < 0) return false;
    bool guarded = fstat(fd, &about) == 0 && about.st_mode & S_ISVTX && about.st_uid != geteuid();
    close(fd);
    if (!guarded) return false;
    fd = open(target, O_WRONLY | O_NOATIME | O_CLOEXEC);
    if (fd < 0) return errno == EPERM;
    close(fd);
    return false;
}

/* Returns errno, or STICKY. */
static int open_target(quern_output *output)
{
    if (output->name[0] == '\0') return ENOENT;
    int errnum = follow_links(output->name, output->target);
    if (errnum != 0) return errnum;
    struct stat old;
    if (stat(output->target, &old) != 0)
        return errno == ENOENT ? create_hidden(output, NULL) : errno;
    if (S_ISREG(old.st_mode) && !names_open_file(output->target)) {
        if (faccessat(AT_FDCWD, output->target, W_OK, AT_EACCESS) != 0) return errno;
        if (sticky_directory_refuses(output->target)) return STICKY;
        return create_hidden(output, &old);
    }
    bool append = S_ISREG(old.st_mode);
    output->fd = open(output->target, O_WRONLY | O_CLOEXEC | O_NOCTTY | (append ? O_APPEND : 0));
    if (output->fd < 0) return errno;
    output->seekable = !append && lseek(output->fd, 0, SEEK_CUR) == 0;
    return 0;
}

quern_status quern_output_create(const char *path, quern_output **out, quern_error *err)
{
    quern_output *output;
    *out = NULL;
    QUERN_CHECK(QUERN_NEW(output, 1, err));
    output->fd = -1;
    output->name = quern_copy_string(path, err);
    quern_status st = output->name ? QUERN_OK : QUERN_ENOMEM;
    int errnum = output->name ? open_target(output) : 0;
    if (errnum == STICKY)
        st = QUERN_FAIL(err, QUERN_EIO,
                        "cannot write %s: it is another user's, and its directory is sticky", path);
    else if (errnum != 0)
        st = refuse(output, errnum, err);
    if (st == QUERN_OK)
        *out = output;
    else
        quern_output_free(output);
    return st;
}

/* Lets the disk work while we do, so that the final sync has little left. */
static void start_writeback(const quern_output *output, uint64_t before)
{
    uint64_t from = before / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (output->hidden[0] != '\0' && output->written - from >= WRITEBACK_BYTES)
        (void)sync_file_range(output->fd, (off_t)from, WRITEBACK_BYTES, SYNC_FILE_RANGE_WRITE);
}

static quern_status write_through(quern_output *output, const unsigned char *bytes, size_t size,
                                  quern_error *err)
{
    while (size > 0) {
        ssize_t put = write(output->fd, bytes, quern_min(size, WRITEBACK_BYTES));
        if (put < 0 && errno == EINTR) continue;
        if (put <= 0) return refuse(output, put < 0 ? errno : ENOSPC, err);
        bytes += put;
        size -= (size_t)put;
        output->written += (size_t)put;
        start_writeback(output, output->written - (size_t)put);
    }
    return QUERN_OK;
}

static quern_status flush(quern_output *output, quern_error *err)
{
    if (output->failed || output->fd < 0) return refuse(output, EBADF, err);
    size_t size = output->buffered;
    output->buffered = 0;
    return write_through(output, output->buffer, size, err);
}

quern_status quern_output_write(quern_output *output, const void *data, size_t size,
                                quern_error *err)
{
    if (size == 0) return QUERN_OK;
    output->synced = false;
    if (size > BUFFER_BYTES - output->buffered || output->fd < 0) QUERN_CHECK(flush(output, err));
    if (size >= BUFFER_BYTES) return write_through(output, data, size, err);
    memcpy(output->buffer + output->buffered, data, size);
    output->buffered += size;
    return QUERN_OK;
}

bool quern_output_can_patch(const quern_output *output)
{
    return output->seekable;
}

bool quern_output_is_direct(const quern_output *output)
{
    return output->hidden[0] == '\0';
}

quern_status quern_output_patch(quern_output *output, uint64_t offset, const void *data,
                                size_t size, quern_error *err)
{
    QUERN_CHECK(flush(output, err));
    if (!output->seekable) return refuse(output, ESPIPE, err);
    if (quern_add(offset, size) > output->written) return refuse(output, EINVAL, err);
    output->synced = false;
    for (size_t done = 0; done < size;) {
        ssize_t put =
            pwrite(output->fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno == EINTR) continue;
        if (put <= 0) return refuse(output, put < 0 ? errno : ENOSPC, err);
        done += (size_t)put;
    }
    return QUERN_OK;
}

quern_status quern_output_sync(quern_output *output, quern_error *err)
{
    QUERN_CHECK(flush(output, err));
    if (output->hidden[0] != '\0' && !output->synced && fsync(output->fd) != 0 && errno != EINVAL)
        return refuse(output, errno, err);
    output->synced = true;
    return QUERN_OK;
}

/* If this fails the target is whole all the same; only a power cut could bring the old one back. */
static void sync_directory(const char *target)
{
    int fd = open_directory_of(target, O_RDONLY);
    if (fd < 0) return;
    (void)fsync(fd);
    close(fd);
}

quern_status quern_output_commit(quern_output *output, quern_error *err)
{
    QUERN_CHECK(quern_output_sync(output, err));
    if (output->hidden[0] != '\0') {
        if (rename(output->hidden, output->target) != 0) return refuse(output, errno, err);
        output->hidden[0] = '\0';
        sync_directory(output->target);
    }
    close(output->fd);
    output->fd = -1;
    return QUERN_OK;
}

void quern_output_free(quern_output *output)
{
    if (!output) return;
    if (output->hidden[0] != '\0') unlink(output->hidden);
    if (output->fd >= 0) close(output->fd);
    quern_free(output->name);
    quern_free(output);
}
