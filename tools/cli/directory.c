#include "cli/directory.h"

#include "cli/flow.h"
#include "cli/paths.h"
#include "cli/report.h"
#include "cli/signals.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

quern_status cli_directory_begin(cli_directory *directory, const char *path, quern_error *err)
{
    struct stat found;
    *directory = (cli_directory){.path = path, .created = mkdir(path, 0777) == 0};
    if (directory->created) {
        cli_warn_of_directory_name(path);
        return QUERN_OK;
    }
    if (errno != EEXIST)
        return cli_fail(err, QUERN_EIO, "cannot create the directory %s: %s", path,
                        strerror(errno));
    if (stat(path, &found) == 0 && S_ISDIR(found.st_mode)) return QUERN_OK;
    return cli_fail(err, QUERN_EIO, "%s is not a directory, and there are several files to write",
                    path);
}

quern_status cli_directory_add(const cli_context *cli, cli_directory *directory, const char *name,
                               quern_output **out, quern_error *err)
{
    char path[PATH_MAX];
    *out = NULL;
    if (directory->count == CLI_DIRECTORY_FILES)
        return cli_fail(err, QUERN_ELIMIT, "too many files for %s", directory->path);
    if (snprintf(path, sizeof path, "%s/%s", directory->path, name) >= (int)sizeof path)
        return cli_fail(err, QUERN_EIO, "cannot write in %s: the path is too long",
                        directory->path);
    CLI_CHECK(cli_check_output(cli, path, err));
    CLI_CHECK(quern_output_create(path, out, err));
    directory->files[directory->count++] = *out;
    return QUERN_OK;
}

static quern_status commit_all(const cli_directory *directory, quern_error *err)
{
    for (size_t i = 0; i < directory->count && !cli_interrupted(); i++)
        CLI_CHECK(quern_output_sync(directory->files[i], err));
    if (cli_interrupted()) return cli_fail(err, QUERN_ECANCELLED, "interrupted");
    for (size_t i = 0; i < directory->count; i++)
        CLI_CHECK(quern_output_commit(directory->files[i], err));
    return QUERN_OK;
}

quern_status cli_directory_end(cli_directory *directory, quern_status status, quern_error *err)
{
    if (status == QUERN_OK) status = commit_all(directory, err);
    for (size_t i = 0; i < directory->count; i++)
        quern_output_free(directory->files[i]);
    if (status != QUERN_OK && directory->created) (void)rmdir(directory->path);
    return status;
}
