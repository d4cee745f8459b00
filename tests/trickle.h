/* Bytes in memory as a stream that gives at most `step` at a time. Needs no Check. */
#ifndef QUERN_TESTS_TRICKLE_H
#define QUERN_TESTS_TRICKLE_H

#include <quern/core.h>

#include <string.h>

struct trickle {
    const void *bytes;
    size_t left, step;
};

static inline quern_status trickle_read(void *user, void *buffer, size_t capacity, size_t *got,
                                        quern_error *error)
{
    struct trickle *trickle = user;
    (void)error;
    *got = trickle->left < capacity ? trickle->left : capacity;
    if (*got > trickle->step) *got = trickle->step;
    if (*got == 0) return QUERN_OK;
    memcpy(buffer, trickle->bytes, *got);
    trickle->bytes = (const char *)trickle->bytes + *got;
    trickle->left -= *got;
    return QUERN_OK;
}

#endif
