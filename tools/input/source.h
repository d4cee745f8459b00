/* A path, or "-", as streams of bytes: decompressed, and one for each file if it is an archive.
 * Reading fails with QUERN_ECANCELLED after Ctrl-C, and with QUERN_EINPUT if compressed data is cut
 * or damaged. Checksums come last, so read a stream to its end before trusting it. */
#ifndef INPUT_SOURCE_H
#define INPUT_SOURCE_H

#include <quern/core.h>

typedef struct input_source input_source;

enum { INPUT_PEEK_BYTES = 4096 };

/* Opens `path`, which must outlive the source, at its first file. An archive's directories, hidden
 * files and __MACOSX are passed over, and one with nothing else is an error. */
quern_status input_source_open(const char *path, input_source **out, quern_error *err);

/* Moves on to an archive's next file. *found is false if there is none, or no archive. */
quern_status input_source_next(input_source *source, bool *found, quern_error *err);

/* The four calls below describe the present file. Their results last until the source moves on. */

/* Its name is "PATH", "PATH(MEMBER)" or "standard input". */
const quern_stream *input_source_stream(input_source *source);

/* The name within the archive, or NULL if there is no archive. */
const char *input_source_member(const input_source *source);

/* The first INPUT_PEEK_BYTES, or all if there are fewer. Call it before reading from the stream,
 * which still begins with them. */
quern_status input_source_peek(input_source *source, quern_id *start, quern_error *err);

/* A path by which to map the stream, if that is just the bytes of a regular file; else NULL. */
const char *input_source_mappable(const input_source *source);

/* Reads the stream into a temporary file that has no name, for a library that must seek. The caller
 * closes *copy. A NULL `directory` means $TMPDIR, or else /var/tmp. */
quern_status input_source_copy(input_source *source, const char *directory, int *copy,
                               quern_error *err);

/* Whether opening the path again would start from the beginning again, unlike a pipe. */
bool input_source_can_reopen(const input_source *source);

/* Call this straight after opening an archive if it is to be rewound. A pipe is then copied to a
 * temporary file in `directory`; NULL means $TMPDIR, or else /var/tmp. */
quern_status input_source_keep(input_source *source, const char *directory, quern_error *err);

/* Goes back to the first file. */
quern_status input_source_rewind(input_source *source, quern_error *err);

/* How much of the path has been read, from 0 to 1, or -1 if that is unknown: for cli_bar(). */
double input_source_fraction(const input_source *source);

/* Accepts NULL. */
void input_source_close(input_source *source);

#endif
