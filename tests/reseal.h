/* Needs no Check, so fuzz targets and generators can use it. */
#ifndef QUERN_TESTS_RESEAL_H
#define QUERN_TESTS_RESEAL_H

#include <stddef.h>

/* Recomputes every checksum that the directory of a changed .qrn image still leads to, so that a
 * reader gets as far as its contents. Safe on any bytes. */
void reseal(void *image, size_t size);

#endif
