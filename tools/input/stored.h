/* Opening a .qrn file that the command line names. A plain file is mapped. Standard input ("-"), a
 * pipe or a compressed file is read into memory, and Ctrl-C stops that. The caller closes *out. */
#ifndef INPUT_STORED_H
#define INPUT_STORED_H

#include "cli/command.h"
#include "input/source.h"

#include <quern/images.h>
#include <quern/model.h>
#include <quern/network.h>
#include <quern/ratings.h>

/* The names of the ways in which a file may be compressed inside. */
extern const cli_choice input_codecs[];

quern_status input_open_envelope(const char *path, quern_file **out, quern_error *err);
quern_status input_open_ratings(const char *path, quern_ratings **out, quern_error *err);
quern_status input_open_images(const char *path, quern_images **out, quern_error *err);
quern_status input_open_model(const char *path, quern_model **out, quern_error *err);
quern_status input_open_network(const char *path, quern_network **out, quern_error *err);

/* The same for the present file of a source that is open already. */
quern_status input_source_ratings(input_source *source, quern_ratings **out, quern_error *err);

#endif
