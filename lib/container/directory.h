/* Checking the header, directory and properties of a file that is being opened. */
#ifndef QUERN_CONTAINER_DIRECTORY_H
#define QUERN_CONTAINER_DIRECTORY_H

#include "container/reader.h"

/* Whether it has the signature, a version and the right checksum. */
bool quern_header_is_sealed(const struct quern_header *header);

/* Fills in the rest of a file that has its name and bytes. */
quern_status quern_directory_load(quern_file *file, quern_error *err);

#endif
