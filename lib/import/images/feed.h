/* A stream with a buffer, so that a parser can look ahead and take bytes or lines. */
#ifndef QUERN_IMPORT_IMAGES_FEED_H
#define QUERN_IMPORT_IMAGES_FEED_H

#include "base/alloc.h"
#include "import/ascii.h"

/* Set `stream` and zero the rest to start. */
struct quern_feed {
    quern_stream stream;
    struct quern_buffer buffer;
    size_t taken; /* of the buffer */
    bool ended;
    uint64_t line;          /* the number of the last one taken */
    uint64_t since_row;     /* bytes of lines; a parser zeroes it when one has data */
    struct quern_feed *raw; /* the bytes that `stream` decodes, once it is text */
};

void quern_feed_release(struct quern_feed *feed);

/* At least `wanted` bytes, or all that are left. They last until the next call. */
quern_status quern_feed_peek(struct quern_feed *feed, size_t wanted, const unsigned char **bytes,
                             size_t *size, quern_error *err);

/* Takes `wanted` bytes, or all that are left. */
quern_status quern_feed_take(struct quern_feed *feed, size_t wanted, const unsigned char **bytes,
                             size_t *size, quern_error *err);

/* Drops a byte-order mark, and from here on turns UTF-16 into UTF-8. */
quern_status quern_feed_begin_text(struct quern_feed *feed, quern_error *err);

/* Takes the next line that is not blank, without its end or trailing blanks; its length is 0 when
 * there is none. Lines end in LF, CRLF or CR. Fails if `since_row` has passed its limit. */
quern_status quern_feed_line(struct quern_feed *feed, quern_id *line, quern_error *err);

/* Evaluate to QUERN_EINPUT, with the message "FILE: ..." or "FILE:LINE: ...". */
#define QUERN_BAD_FILE(name, err, ...)                                                             \
    (quern_error_set(err, QUERN_EINPUT, __VA_ARGS__), quern_error_prefix(err, "%s: ", name),       \
     QUERN_EINPUT)
#define QUERN_BAD_LINE(feed, err, ...)                                                             \
    (quern_error_set(err, QUERN_EINPUT, __VA_ARGS__), quern_feed_locate(feed, err), QUERN_EINPUT)
void quern_feed_locate(const struct quern_feed *feed, quern_error *err);

#endif
