/* Writing several files into a directory, none of which is replaced until all are on disk. */
#ifndef CLI_DIRECTORY_H
#define CLI_DIRECTORY_H

#include "cli/command.h"

#include <quern/output.h>

enum { CLI_DIRECTORY_FILES = 48 };

typedef struct {
    const char *path;
    bool created;
    size_t count;
    quern_output *files[CLI_DIRECTORY_FILES];
} cli_directory;

/* Makes the directory if it is not there. On QUERN_OK, call cli_directory_end(). */
quern_status cli_directory_begin(cli_directory *directory, const char *path, quern_error *err);

/* Starts the file `name`, which stays the directory's, unless it is one of the run's inputs. */
quern_status cli_directory_add(const cli_context *cli, cli_directory *directory, const char *name,
                               quern_output **out, quern_error *err);

/* Commits the files if `status` is QUERN_OK and there was no Ctrl-C; otherwise leaves nothing new
 * behind. Returns the outcome of it all. */
quern_status cli_directory_end(cli_directory *directory, quern_status status, quern_error *err);

#endif
