/* Runs of small integers in 0, 4, 8, 16 or 32 bits each: what every column of ratings is made of.
 * Widths are whole bytes or halves, so that unpacking needs no shifts across words and LZ4 sees
 * repeats. */
#ifndef QUERN_RATINGS_PACKING_H
#define QUERN_RATINGS_PACKING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { QUERN_RUN_HEADER_BYTES = 4 };

struct quern_packed_run {
    uint32_t count;
    unsigned bits;
    const unsigned char *data;
};

/* Writes `count` numbers, at most 65535, in the least width that holds them. Returns the size,
 * which is at most the header and four bytes a number. */
size_t quern_run_pack(const uint32_t *numbers, uint32_t count, unsigned char *out);

/* Takes a run from the front of the `*size` bytes at `*bytes`. False if they do not start with one.
 */
bool quern_run_parse(const unsigned char **bytes, size_t *size, struct quern_packed_run *run);

/* out[k] = base + number k, modulo 2^32. */
void quern_run_unpack(const struct quern_packed_run *run, uint32_t base, uint32_t *out);

/* out[k] = base + the sum of numbers 0 to k. From a sum beyond 32 bits on, it is unspecified. */
void quern_run_accumulate(const struct quern_packed_run *run, uint32_t base, uint32_t *out);

#endif
