/* Opens a .qrn file as whatever kind it turns out to be, for info and verify. */
#ifndef COMMANDS_ANY_FILE_H
#define COMMANDS_ANY_FILE_H

#include "cli/command.h"

#include <quern/file.h>
#include <quern/images.h>
#include <quern/model.h>
#include <quern/network.h>
#include <quern/ratings.h>

/* The envelope, and the one handle that suits its kind. */
typedef struct {
    quern_file *envelope;
    quern_ratings *ratings;
    quern_images *images;
    quern_model *model;
    quern_network *network;
} any_file;

/* `path` may be "-". With `verify`, checks every byte and what it means. Close `file` even after a
 * failure. */
quern_status any_file_open(cli_context *cli, const char *path, bool verify, any_file *file,
                           quern_error *err);
void any_file_close(any_file *file);

#endif
