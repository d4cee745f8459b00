/* The names of users and items, shared by ratings and models. */
#ifndef QUERN_ID_H
#define QUERN_ID_H

#include <stddef.h>
#include <stdint.h>

/* The longest id in bytes, and the most users, or items, in one file. */
#define QUERN_ID_MAX_LENGTH 65535
#define QUERN_ID_MAX_COUNT INT32_MAX

/* The index of an id that a file does not have. */
#define QUERN_NO_INDEX UINT32_MAX

/* Any bytes, with no terminator, kept and compared exactly: "007" is not "7". The struct does not
 * own them. Each file numbers its ids from 0 in an order of its own, so match files by id. */
typedef struct quern_id {
    const char *bytes;
    size_t length;
} quern_id;

typedef enum quern_side { QUERN_USERS = 0, QUERN_ITEMS = 1 } quern_side;

#endif
