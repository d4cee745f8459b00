/* Temporary files that have no name, and so cannot be left behind. */
#include "base/output.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *quern_scratch_directory(const char *wanted)
{
    if (wanted) return wanted;
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/var/tmp"; /* /tmp is often memory */
}

static int open_nameless(const char *directory)
{
    int file = open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) return file;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/.quern-XXXXXX", directory) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    file = mkostemp(path, O_CLOEXEC);
    if (file >= 0) unlink(path);
    return file;
}

quern_status quern_scratch_open(const char *directory, int *fd, quern_error *err)
{
    directory = quern_scratch_directory(directory);
    *fd = open_nameless(directory);
    if (*fd >= 0) return QUERN_OK;
    return QUERN_FAIL_ERRNO(err, errno, "cannot make a temporary file in %s", directory);
}
